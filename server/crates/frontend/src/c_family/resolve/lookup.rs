//! Looks a plain name up: in one scope, or from the current scope outwards.
//!
//! ```cpp
//! int f(int);
//! namespace a { int f(double); }
//! namespace b { void g() { using namespace a; using namespace std; f(1); }  int f(char); }
//! ```
//!
//! The search for `f` passes `b`, whose `f` comes too late. A `using namespace` takes effect in the
//! first namespace that encloses the one that it names, so the search ends in the global one with
//! both other functions. It also says that headers may declare more, there and in `std`.

use super::scopes::{Entity, NameScopeId, ScopeKind, UsedNamespace};
use super::{Resolver, SymbolTable};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::ClassId;

/// A position from which all declarations are in sight.
const END: usize = usize::MAX;

/// What a search has found.
#[derive(Default)]
pub(super) struct Found {
    pub own: Option<Entity>,
    /// The namespaces in which it ended, where headers that are not parsed may declare the name too.
    pub namespaces: Vec<String>,
}

impl SymbolTable<'_> {
    /// Looks in one scope, in its bases, and in the namespaces that it uses.
    pub fn member(&self, scope: NameScopeId, name: &str) -> Option<Entity> {
        self.find_in(scope, name, END).own
    }

    pub fn class_member(&self, class: ClassId, name: &str) -> Option<Entity> {
        self.member(self[class].scope, name)
    }

    /// What the name means in each scope around the current one, the innermost first.
    pub fn meanings(&self, name: &str) -> impl Iterator<Item = Entity> {
        self.enclosing(self.current).filter_map(move |scope| self.member(scope, name))
    }

    pub fn lookup(&self, name: &str) -> Option<Entity> {
        self.find(self.enclosing(self.current), name, END).own
    }

    /// The operators of this name that are in sight and are no members.
    pub fn free_operators(&self, name: &str) -> Option<Entity> {
        let scopes = self.enclosing(self.current).filter(|it| self[*it].class().is_none());
        self.find(scopes, name, self.position_in_body()).own
    }

    /// All that the current function can name is declared before this offset.
    pub fn position_in_body(&self) -> usize {
        let definition = self.function().and_then(|own| self[own].definition);
        definition.map_or(self.position, |(node, _)| node.end_byte())
    }

    /// Qualified lookup, for a name that stands at the offset `at`.
    pub(super) fn find_in(&self, scope: NameScopeId, name: &str, at: usize) -> Found {
        let mut found = Found::default();
        self.search(scope, name, at, &mut found);
        if found.own.is_none() {
            let mut used = Vec::new();
            self.follow_directives(scope, at, &mut used, &mut found.namespaces);
            used.into_iter().for_each(|it| self.search(it, name, at, &mut found));
        }
        found.namespaces.extend(self.namespace_name(scope));
        found
    }

    /// Unqualified lookup through these scopes, the innermost first.
    pub(super) fn find(
        &self,
        scopes: impl Iterator<Item = NameScopeId>,
        name: &str,
        at: usize,
    ) -> Found {
        let (mut used, mut outside) = (Vec::new(), Vec::new());
        for scope in scopes {
            let mut found = Found::default();
            self.follow_directives(scope, at, &mut used, &mut outside);
            self.search_unqualified(scope, name, at, &mut found);
            let mut searched = Vec::from_iter(self.namespace_name(scope));
            for inner in used.extract_if(.., |it| self.enclosing(*it).any(|outer| outer == scope)) {
                self.search(inner, name, at, &mut found);
                searched.extend(self.namespace_name(inner));
            }
            if scope == NameScopeId::GLOBAL {
                searched.append(&mut outside);
            } else if found.own.is_none()
                && found.namespaces.is_empty()
                && (searched.is_empty() || self.file.headers.foreign(name, &searched).is_empty())
            {
                continue;
            }
            found.namespaces.append(&mut searched);
            return found;
        }
        Found::default()
    }

    /// A plain name in a class template means nothing of a base that depends on its parameters.
    fn search_unqualified(&self, scope: NameScopeId, name: &str, at: usize, found: &mut Found) {
        let own = &self[scope];
        let dependent = own.class().map_or(&[][..], |class| &self[class].dependent_bases);
        if dependent.is_empty() || own.is_uncertain || own.names.contains_key(name) {
            return self.search(scope, name, at, found);
        }
        let bases = own.imports.iter().filter(|base| !dependent.contains(base));
        bases.for_each(|base| self.search(*base, name, at, found));
    }

    fn namespace_name(&self, scope: NameScopeId) -> Option<String> {
        let is_namespace = self[scope].kind == ScopeKind::Namespace;
        is_namespace.then(|| self[scope].prefix.trim_end_matches("::").to_owned())
    }

    pub(super) fn namespace_around(&self, scope: NameScopeId) -> NameScopeId {
        self.enclosing(scope).find(|it| self[*it].kind == ScopeKind::Namespace).unwrap_or_default()
    }

    /// Adds what the scope declares itself, with its bases or its inline namespaces.
    pub(super) fn search(&self, id: NameScopeId, name: &str, at: usize, found: &mut Found) {
        let (mut pending, mut seen) = (vec![id], 0);
        while let Some(&id) = pending.get(seen) {
            seen += 1;
            let (scope, own) = (&self[id], self.declared_in(id, name, at));
            let borrowed = scope.borrowed.iter().filter(|it| &*it.0 == name);
            found.namespaces.extend(borrowed.map(|it| it.1.clone()));
            // A class's own member hides those of its bases.
            if own.is_none() || scope.kind == ScopeKind::Namespace {
                let new = scope.imports.iter().filter(|import| !pending.contains(import));
                pending.extend(Vec::from_iter(new));
            }
            found.own = joined(found.own.take(), own);
        }
        if found.own.is_none() && pending.iter().any(|scope| self[*scope].is_uncertain) {
            found.own = Some(Entity::Unknown);
        }
    }

    /// In a namespace of C++, only what is declared before `at` counts.
    fn declared_in(&self, scope: NameScopeId, name: &str, at: usize) -> Option<Entity> {
        let entity = self[scope].names.get(name)?;
        if !self.file.is_cpp || self[scope].kind != ScopeKind::Namespace {
            return Some(entity.clone());
        }
        match entity {
            _ if self[scope].since.get(name).is_some_and(|since| *since > at) => None,
            Entity::Functions(decls) => {
                let early =
                    Vec::from_iter(decls.iter().copied().filter(|it| self[*it].offset <= at));
                (!early.is_empty()).then_some(Entity::Functions(early))
            }
            _ => Some(entity.clone()),
        }
    }

    /// Adds the namespaces that the scope uses, directly or not.
    fn follow_directives(
        &self,
        scope: NameScopeId,
        at: usize,
        own: &mut Vec<NameScopeId>,
        outside: &mut Vec<String>,
    ) {
        for (_, used) in self[scope].directives.iter().filter(|it| it.0 <= at) {
            match used {
                UsedNamespace::Outside(name) => outside.push(name.clone()),
                UsedNamespace::Own(used) if own.contains(used) => {}
                UsedNamespace::Own(used) => {
                    own.push(*used);
                    self.follow_directives(*used, at, own, outside);
                }
            }
        }
        if self[scope].kind == ScopeKind::Namespace {
            self[scope].imports.iter().for_each(|it| self.follow_directives(*it, at, own, outside));
        }
    }
}

impl<'t> Resolver<'_, 't> {
    /// `using namespace a;`, `using a::f;` and `namespace b = a;`
    pub(super) fn using(&mut self, node: CNode<'t>) {
        let (Some(path), current) = (node.last_part(), self.current) else { return };
        if node.has("enum") {
            let (outer, name) = self.qualifier(path);
            let tag = format!("{}::", name.simple_name());
            let home = outer.and_then(|it| self.scope_of(&it));
            return match home.map_or_else(|| self.lookup(&tag), |it| self.member(it, &tag)) {
                Some(Entity::Namespace(scope)) => self[scope]
                    .names
                    .clone()
                    .into_iter()
                    .for_each(|(name, it)| self.bind(&name, it)),
                _ => self.scope_mut(current).is_uncertain = true,
            };
        }
        let meaning = self.meaning(path);
        if node.is(UsingDeclaration) && node.has("namespace") {
            let used = match meaning.entity {
                Entity::Namespace(scope) => UsedNamespace::Own(scope),
                Entity::Library(name) if name != "std" => {
                    UsedNamespace::Outside(format!("std::{name}"))
                }
                Entity::Library(name) | Entity::Foreign(name) => UsedNamespace::Outside(name),
                _ => return self.scope_mut(current).is_uncertain = true,
            };
            return self.scope_mut(current).directives.push((node.start_byte(), used));
        }
        let name = node.field("name").unwrap_or(path).simple_name();
        let borrowed = meaning.namespaces.into_iter().map(|it| (name.as_str().into(), it));
        match meaning.entity {
            Entity::Library(full) if full == name => {
                self.scope_mut(current).borrowed.extend(borrowed)
            }
            // `using Base::Base;` inherits its constructors.
            _ if let Some(class) = self[current].class().filter(|_| names_constructor(path)) => {
                self.class_mut(class).has_unknown_makers = true
            }
            Entity::Unknown => self.poison(current, &name),
            entity => {
                if matches!(entity, Entity::Functions(_) | Entity::Foreign(_)) {
                    self.scope_mut(current).borrowed.extend(borrowed);
                }
                let known = self[current].names.get(&*name).cloned();
                self.bind(&name, joined(Some(entity), known).unwrap_or(Entity::Unknown));
            }
        }
    }
}

fn names_constructor(path: CNode) -> bool {
    let owner = path.descendants().filter_map(|it| it.field("scope")).last();
    owner.is_some_and(|it| it.simple_name() == path.simple_name())
}

/// What a name means where two declarations of it meet.
fn joined(first: Option<Entity>, second: Option<Entity>) -> Option<Entity> {
    Some(match (first, second) {
        (Some(Entity::Functions(mut all)), Some(Entity::Functions(more))) => {
            all.extend(Vec::from_iter(more.into_iter().filter(|it| !all.contains(it))));
            Entity::Functions(all)
        }
        (Some(Entity::Unknown), _) | (_, Some(Entity::Unknown)) => Entity::Unknown,
        (_, Some(functions @ Entity::Functions(_))) => functions,
        (first, second) => first.or(second)?,
    })
}
