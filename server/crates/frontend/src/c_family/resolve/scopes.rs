//! Scopes, and what a plain name means in them.

use std::mem;

use looplens_ir::{Name, Place, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::SymbolTable;
use crate::c_family::types::{ClassId, DeclId, Kind, TemplateId, Type};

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

#[derive(Default)]
pub struct NameScope {
    parent: Option<NameScopeId>,
    pub(super) kind: ScopeKind,
    /// What qualifies the names in it: `geometry::`.
    pub(super) prefix: String,
    /// It is in an unnamed namespace.
    pub(super) is_internal: bool,
    pub(super) names: FxHashMap<Name, Entity>,
    /// Base classes, and the namespaces that it uses.
    pub(super) imports: Vec<NameScopeId>,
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
        NameScopeId(self.scopes.len() - 1)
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
        self.scope_mut(scope).names.insert(name.into(), entity);
    }

    /// From here on the name is not understood.
    pub(super) fn poison(&mut self, scope: NameScopeId, name: &str) {
        self.bind_in(scope, name, Entity::Unknown);
        self.poisoned.push(name.into());
    }

    /// Looks in one scope and in what it imports.
    pub fn member(&self, scope: NameScopeId, name: &str) -> Option<Entity> {
        let (mut pending, mut seen) = (vec![scope], 0);
        let mut found: Option<Entity> = None;
        while let Some(next) = pending.get(seen).map(|next| &self[*next]) {
            seen += 1;
            match (next.names.get(name), &mut found) {
                (Some(Entity::Functions(more)), Some(Entity::Functions(known))) => {
                    known.extend(more)
                }
                (Some(entity), None) => found = Some(entity.clone()),
                _ => {}
            }
            // A class's own member hides those of its bases, while a namespace's functions join the
            // others.
            if found.is_none() || next.kind == ScopeKind::Namespace {
                let new = next.imports.iter().filter(|import| !pending.contains(import));
                pending.extend(Vec::from_iter(new));
            }
        }
        found.or_else(|| {
            pending.iter().any(|scope| self[*scope].is_uncertain).then_some(Entity::Unknown)
        })
    }

    pub fn class_member(&self, class: ClassId, name: &str) -> Option<Entity> {
        self.member(self[class].scope, name)
    }

    /// What the name means in each scope around the current one, the innermost first.
    pub fn meanings(&self, name: &str) -> impl Iterator<Item = Entity> {
        self.enclosing(self.current).filter_map(move |scope| self.member(scope, name))
    }

    pub fn lookup(&self, name: &str) -> Option<Entity> {
        self.meanings(name).next()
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
