//! Scopes, and what names mean in them.

use looplens_ir::{Name, Place, VariableId};
use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::Lowerer;
use super::syntax::Syntax;
use super::types::{ClassId, DeclId, Kind, TemplateId, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ScopeId(usize);

#[derive(Clone)]
pub(crate) enum Entity {
    /// With its value, if it is an integer constant.
    Variable(VariableId, Type, Option<i128>),
    /// A structured binding.
    Binding(Place, Type),
    Constant(i128, Type),
    Field(ClassId, usize),
    Functions(Vec<DeclId>),
    Type(Type),
    Template(TemplateId),
    Namespace(ScopeId),
    /// A name of the standard library, without its `std::`.
    Library(String),
    /// Declared, but in a way that is not understood.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ScopeKind {
    Namespace,
    Class(ClassId),
    /// A function's parameters.
    Function,
    Block,
}

pub(crate) struct Scope {
    pub parent: Option<ScopeId>,
    pub kind: ScopeKind,
    /// What qualifies the names in it: `geometry::`.
    pub prefix: String,
    /// It is in an unnamed namespace.
    pub is_internal: bool,
    pub names: FxHashMap<Name, Entity>,
    /// Base classes, and the namespaces that it uses.
    pub imports: Vec<ScopeId>,
    /// It has a base class that is not known, which may hide any outer name.
    pub is_uncertain: bool,
}

impl<'t> Lowerer<'t> {
    pub(super) fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0]
    }

    pub(super) fn scope_mut(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.scopes[id.0]
    }

    pub(super) fn new_scope(&mut self, parent: Option<ScopeId>, kind: ScopeKind) -> ScopeId {
        let (prefix, is_internal) = parent
            .map(|parent| (self.scope(parent).prefix.clone(), self.scope(parent).is_internal))
            .unwrap_or_default();
        self.scopes.push(Scope {
            parent,
            kind,
            prefix,
            is_internal,
            names: FxHashMap::default(),
            imports: Vec::new(),
            is_uncertain: false,
        });
        ScopeId(self.scopes.len() - 1)
    }

    pub(super) fn in_scope<T>(&mut self, scope: ScopeId, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.current, scope);
        let result = run(self);
        self.current = outer;
        result
    }

    pub(super) fn enclosing(&self, from: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(from), |scope| self.scope(*scope).parent)
    }

    pub(super) fn bind(&mut self, name: &str, entity: Entity) {
        self.scope_mut(self.current).names.insert(name.into(), entity);
    }

    /// Looks in one scope and in what it imports.
    pub(super) fn member(&self, scope: ScopeId, name: &str) -> Option<Entity> {
        let (mut pending, mut seen) = (vec![scope], 0);
        let mut found: Option<Entity> = None;
        while let Some(next) = pending.get(seen).map(|next| self.scope(*next)) {
            seen += 1;
            match (next.names.get(name), &mut found) {
                (Some(Entity::Functions(more)), Some(Entity::Functions(known))) => {
                    known.extend(more)
                }
                (Some(entity), None) => found = Some(entity.clone()),
                _ => {}
            }
            // A class's own member hides those of its bases, while a namespace's functions join the others.
            if found.is_none() || next.kind == ScopeKind::Namespace {
                let new: Vec<_> = next
                    .imports
                    .iter()
                    .filter(|import| !pending.contains(import))
                    .copied()
                    .collect();
                pending.extend(new);
            }
        }
        found.or_else(|| {
            pending.iter().any(|scope| self.scope(*scope).is_uncertain).then_some(Entity::Unknown)
        })
    }

    pub(super) fn lookup(&self, name: &str) -> Option<Entity> {
        self.enclosing(self.current).find_map(|scope| self.member(scope, name))
    }

    /// The last identifier of a name, as one word: `operator[]`, `~Matrix`.
    pub(super) fn simple_name(&self, node: Node<'t>) -> String {
        match (node.kind(), node.field("name")) {
            (
                "qualified_identifier" | "template_function" | "template_method" | "template_type",
                Some(name),
            ) => self.simple_name(name),
            ("dependent_name", _) => {
                node.named_child(0).map(|name| self.simple_name(name)).unwrap_or_default()
            }
            _ => self.spelling(node).split_whitespace().collect(),
        }
    }

    /// The scope or library namespace that qualifies a name, and the rest of the name.
    pub(super) fn qualifier(&mut self, mut node: Node<'t>) -> (Option<Entity>, Node<'t>) {
        let mut outer = None;
        while let ("qualified_identifier", Some(name)) = (node.kind(), node.field("name")) {
            outer = Some(match node.field("scope") {
                // An enumeration is an integer type, and keeps its names beside it.
                Some(scope) => {
                    let values = format!("{}::", self.simple_name(scope));
                    let within = outer.as_ref().and_then(|outer| self.scope_of(outer));
                    let values = within.map_or_else(
                        || self.lookup(&values),
                        |within| self.member(within, &values),
                    );
                    values.unwrap_or_else(|| self.resolve_in(outer, scope))
                }
                None => Entity::Namespace(ScopeId::default()),
            });
            node = name;
        }
        (outer, node)
    }

    pub(super) fn resolve(&mut self, node: Node<'t>) -> Entity {
        let (outer, name) = self.qualifier(node);
        self.resolve_in(outer, name)
    }

    pub(super) fn scope_of(&self, entity: &Entity) -> Option<ScopeId> {
        match entity {
            Entity::Namespace(scope) => Some(*scope),
            Entity::Type(Type { kind: Kind::Class(class), .. }) => {
                Some(self.classes[class.0].scope)
            }
            _ => None,
        }
    }

    fn resolve_in(&mut self, outer: Option<Entity>, node: Node<'t>) -> Entity {
        let name = self.simple_name(node);
        let library = |name: String| {
            Entity::Library(name.strip_prefix("std::").map_or(name.clone(), str::to_owned))
        };
        let entity = match &outer {
            None => self.lookup(&name).unwrap_or_else(|| library(name)),
            Some(Entity::Library(namespace)) => library(format!("{namespace}::{name}")),
            Some(Entity::Namespace(scope)) if *scope == ScopeId::default() => {
                self.member(*scope, &name).unwrap_or_else(|| library(name))
            }
            Some(outer) => match (self.scope_of(outer), outer) {
                (Some(scope), _) => self.member(scope, &name).unwrap_or(Entity::Unknown),
                (None, Entity::Type(ty)) => self.library_member(ty, &name),
                _ => Entity::Unknown,
            },
        };
        match (node.kind(), node.field("arguments"), entity) {
            ("template_type" | "template_function", Some(arguments), entity) => {
                self.apply_template(entity, arguments)
            }
            (.., Entity::Library(name)) => {
                self.library_type(&name, &[]).map_or(Entity::Library(name), Entity::Type)
            }
            (.., entity) => entity,
        }
    }
}
