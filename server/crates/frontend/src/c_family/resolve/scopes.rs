//! Scopes, and the names that are bound in them.

use std::mem;

use looplens_ir::{Name, Place, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::SymbolTable;
use crate::c_family::types::{ClassId, DeclId, Kind, Nominal, TemplateId, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NameScopeId(pub(super) usize);

impl NameScopeId {
    pub const GLOBAL: Self = Self(0);
}

/// What a name means.
#[derive(Clone)]
pub enum Entity {
    /// With its value, if it is an integer constant.
    Variable(VariableId, Type, Option<i128>),
    /// A structured binding.
    Binding(Place, Type),
    Constant(i128, Type),
    Field(ClassId, usize),
    Functions(Vec<DeclId>),
    Type(Type),
    Template(TemplateId),
    Namespace(NameScopeId),
    /// A name of the standard library, without its `std::`.
    Library(String),
    /// A name that the program does not declare, and that may not be the standard library's.
    Foreign(String),
    /// Declared, but in a way that is not understood.
    Unknown,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ScopeKind {
    #[default]
    Namespace,
    Class(ClassId),
    /// A function's parameters.
    Function,
    Block,
}

#[derive(Clone)]
pub enum UsedNamespace {
    Own(NameScopeId),
    /// One of headers that are not parsed.
    Outside(String),
}

#[derive(Default)]
pub struct NameScope {
    pub(super) parent: Option<NameScopeId>,
    pub(super) kind: ScopeKind,
    /// What qualifies the names in it: `geometry::`.
    pub(super) prefix: String,
    /// It is in an unnamed namespace.
    pub(super) is_internal: bool,
    pub(super) names: FxHashMap<Name, Entity>,
    /// For a namespace, the offset from which each of its names is known.
    pub(super) since: FxHashMap<Name, usize>,
    /// Base classes, or the inline and unnamed namespaces in it.
    pub(super) imports: Vec<NameScopeId>,
    /// Each `using namespace`, with its offset.
    pub(super) directives: Vec<(usize, UsedNamespace)>,
    /// The names that `using` brings from headers that are not parsed, each with its namespace.
    pub(super) borrowed: Vec<(Name, String)>,
    /// It has a base class that is not known, which may hide any outer name.
    pub(super) is_uncertain: bool,
}

impl NameScope {
    pub(super) fn class(&self) -> Option<ClassId> {
        if let ScopeKind::Class(class) = self.kind { Some(class) } else { None }
    }
}

impl SymbolTable<'_> {
    pub(super) fn scope_mut(&mut self, id: NameScopeId) -> &mut NameScope {
        &mut self.scopes[id.0]
    }

    pub(super) fn new_scope(&mut self, parent: NameScopeId, kind: ScopeKind) -> NameScopeId {
        let (prefix, is_internal) = (self[parent].prefix.clone(), self[parent].is_internal);
        self.scopes.push(NameScope {
            parent: Some(parent),
            kind,
            prefix,
            is_internal,
            ..NameScope::default()
        });
        let id = NameScopeId(self.scopes.len() - 1);
        self.namespaces.extend((kind == ScopeKind::Namespace).then_some(id));
        id
    }

    /// A new block within the current scope.
    pub fn new_block(&mut self) -> NameScopeId {
        self.new_scope(self.current, ScopeKind::Block)
    }

    /// Makes the scope the current one, and gives the one that was.
    pub fn enter(&mut self, scope: NameScopeId) -> NameScopeId {
        mem::replace(&mut self.current, scope)
    }

    pub(super) fn enclosing(&self, from: NameScopeId) -> impl Iterator<Item = NameScopeId> {
        std::iter::successors(Some(from), |scope| self[*scope].parent)
    }

    pub fn bind(&mut self, name: &str, entity: Entity) {
        self.bind_in(self.current, name, entity);
    }

    pub fn bind_in(&mut self, scope: NameScopeId, name: &str, entity: Entity) {
        if let Entity::Type(Type { nominal: Nominal::Enumeration(own), .. }) = &entity {
            // Later bindings are aliases, unless the enumeration has no name to know it by.
            let homes = self.enumeration_homes.entry(own.clone()).or_default();
            homes.extend((homes.is_empty() || own.is_empty()).then_some(scope));
        }
        let (position, scope) = (self.position, self.scope_mut(scope));
        if scope.kind == ScopeKind::Namespace {
            scope.since.entry(name.into()).or_insert(position);
        }
        scope.names.insert(name.into(), entity);
    }

    /// The name is not understood, nor is what it meant under any other name.
    pub(super) fn poison(&mut self, scope: NameScopeId, name: &str) {
        self.poisoned.push(name.into());
        let known = self[scope].names.get(name).cloned();
        if let Some(class) = self[scope].class() {
            let constructs = matches!(&known, Some(Entity::Type(ty)) if ty.class() == Some(class));
            self.class_mut(class).has_unknown_makers |= constructs || name == "operator=";
            if constructs {
                return;
            }
        }
        match known {
            Some(Entity::Functions(decls)) => {
                decls.into_iter().for_each(|decl| self.decls[decl.0].has_unknown_rivals = true)
            }
            Some(Entity::Template(id)) => self.poison_template(id),
            _ => {}
        }
        self.bind_in(scope, name, Entity::Unknown);
    }

    pub fn is_in_current_scope(&self, name: &str) -> bool {
        self[self.current].names.contains_key(name)
    }

    pub fn is_in_some_block(&self, name: &str) -> bool {
        let mut scopes = self.enclosing(self.current).map(|scope| &self[scope]);
        scopes.any(|scope| scope.kind == ScopeKind::Block && scope.names.contains_key(name))
    }

    /// The locals and parameters that can be named here. Within a lambda, those from outside it
    /// count only if they are captured.
    pub fn locals(&self, is_captured: impl Fn(&str) -> bool) -> Vec<(VariableId, &Type)> {
        let (mut seen, mut locals, mut is_outside) = (FxHashSet::default(), Vec::new(), false);
        let scopes = self.enclosing(self.current).map(|scope| &self[scope]);
        for scope in
            scopes.take_while(|it| matches!(it.kind, ScopeKind::Block | ScopeKind::Function))
        {
            for (name, entity) in scope.names.iter().filter(|(name, _)| seen.insert(*name)) {
                if let Entity::Variable(id, ty, _) = entity
                    && (!is_outside || is_captured(name))
                {
                    locals.push((*id, ty));
                }
            }
            is_outside |= scope.kind == ScopeKind::Function;
        }
        locals
    }

    pub(super) fn scope_of(&self, entity: &Entity) -> Option<NameScopeId> {
        match entity {
            Entity::Namespace(scope) => Some(*scope),
            Entity::Type(Type { kind: Kind::Class(class), .. }) => Some(self[*class].scope),
            _ => None,
        }
    }
}
