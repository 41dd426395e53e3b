//! Reads each kind of declaration into the current scope.

use std::mem;

use super::declarators::Declared;
use super::scopes::{Entity, NameScopeId, ScopeKind};
use super::{Resolver, SymbolTable};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::Kind;

impl<'t> Resolver<'_, 't> {
    /// False if the node is no declaration, or is one that holds a list of others.
    pub fn declare(&mut self, node: CNode<'t>) -> bool {
        match node.kind() {
            Declaration => self.declaration(node),
            FunctionDefinition => self.function_definition(node, None),
            TemplateDeclaration => self.template_declaration(node),
            TypeDefinition | AliasDeclaration => self.alias(node),
            StructSpecifier | ClassSpecifier | UnionSpecifier | EnumSpecifier => {
                drop(self.specifier(node))
            }
            UsingDeclaration | NamespaceAliasDefinition => self.using(node),
            StaticAssertDeclaration | ConceptDefinition | AccessSpecifier => {}
            ExpressionStatement => {
                return node.named_child_count() == 0 || self.misread_declaration(node).is_some();
            }
            _ => return false,
        }
        true
    }

    fn alias(&mut self, node: CNode<'t>) {
        let file = self.file;
        let is_sure = |name: CNode<'t>| file.is_reliable(name) && !node.has_error();
        if let Some((name, ty)) = node.field("name").zip(node.field("type")) {
            let ty = is_sure(name).then(|| self.type_descriptor(ty));
            return self.bind(&name.spelling(), ty.map_or(Entity::Unknown, Entity::Type));
        }
        let base = self.base_type(node);
        for declarator in node.fields("declarator") {
            let Declared { ty, name, function, .. } =
                self.declarator(base.clone(), Some(declarator));
            let Some(name) = name.map(CNode::spelling) else { continue };
            if let Kind::Class(class) = ty.kind {
                self.name_class(class, &name);
            }
            let ty = if function.is_some() { Kind::Function.into() } else { ty };
            self.bind(&name, if is_sure(declarator) { Entity::Type(ty) } else { Entity::Unknown });
        }
    }
}

impl SymbolTable<'_> {
    /// The scope of a namespace's definition, which is new unless it was opened before.
    pub fn namespace(&mut self, definition: CNode) -> NameScopeId {
        let path = definition.field("name").map(CNode::spelling).unwrap_or_default();
        path.split("::").map(str::trim).fold(self.current, |outer, name| {
            if let Some(Entity::Namespace(known)) = self[outer].names.get(name) {
                return *known;
            }
            let scope = self.new_scope(outer, ScopeKind::Namespace);
            if name.is_empty() || name == "std" || definition.has("inline") {
                self.scope_mut(outer).imports.push(scope);
            }
            // What a user adds to `std` must not hide the library.
            if name != "std" {
                self.bind_in(outer, name, Entity::Namespace(scope));
            }
            match name {
                "" => self.scope_mut(scope).is_internal = true,
                _ => self.scope_mut(scope).prefix += &format!("{name}::"),
            }
            scope
        })
    }

    /// Says whether what follows is `extern "C"`, and gives what held before.
    pub fn set_c_linkage(&mut self, has_c_linkage: bool) -> bool {
        mem::replace(&mut self.has_c_linkage, has_c_linkage)
    }
}
