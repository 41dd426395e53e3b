//! Resolves a name as it is written: `geometry::Grid<3>::size`.
//!
//! System headers are not parsed, so a name that the program does not declare is the standard
//! library's if it can be nobody else's. `std::sqrt` and `sqrt` are then the same entity.

use super::lookup::Found;
use super::scopes::{Entity, NameScopeId};
use super::{Resolver, SymbolTable};
use crate::c_family::models::declarations::signatures;
use crate::c_family::models::{self, lists};
use crate::c_family::syntax::{CNode, NodeKind::*};

/// Words that the grammar takes for names, and that no header can give another meaning.
const RESERVED: &str = "std nullptr static_cast const_cast reinterpret_cast";
/// What the C library declares in lower case, besides functions and numeric types.
const GLOBALS: &str = "errno stdin stdout stderr assert timeval timespec rusage tm div_t";

pub struct Meaning {
    pub entity: Entity,
    /// Where headers that are not parsed may declare the name too. The global namespace is `""`.
    pub namespaces: Vec<String>,
}

impl<'t> Resolver<'_, 't> {
    pub fn resolve(&mut self, node: CNode<'t>) -> Entity {
        self.meaning(node).entity
    }

    pub fn meaning(&mut self, node: CNode<'t>) -> Meaning {
        let (outer, name) = self.qualifier(node);
        self.resolve_in(outer, name)
    }

    /// The scope or library namespace that qualifies a name, and the rest of the name.
    pub fn qualifier(&mut self, mut node: CNode<'t>) -> (Option<Entity>, CNode<'t>) {
        let mut outer = None;
        while let (QualifiedIdentifier, Some(name)) = (node.kind(), node.field("name")) {
            outer = Some(match node.field("scope") {
                Some(scope) => {
                    // An enumeration is an integer type, and keeps its names in a scope beside it.
                    let name = format!("{}::", scope.simple_name());
                    let enumerators = match &outer {
                        Some(outer) => self.scope_of(outer).and_then(|it| self.member(it, &name)),
                        None => self.lookup(&name),
                    };
                    enumerators.unwrap_or_else(|| self.resolve_in(outer, scope).entity)
                }
                None => Entity::Namespace(NameScopeId::GLOBAL),
            });
            node = name;
        }
        (outer, node)
    }

    pub(super) fn resolve_in(&mut self, outer: Option<Entity>, node: CNode<'t>) -> Meaning {
        let (name, at) = (node.simple_name(), node.start_byte());
        let known = |entity, namespace: &[&str]| Found {
            own: Some(entity),
            namespaces: namespace.iter().map(|it| (*it).to_owned()).collect(),
        };
        let Found { own, namespaces } = match &outer {
            None => self.find(self.enclosing(self.current), &name, at),
            Some(Entity::Library(std)) if std == "std" => {
                known(Entity::Library(name.clone()), &[std])
            }
            Some(Entity::Library(inner)) => known(Entity::Library(format!("{inner}::{name}")), &[]),
            Some(Entity::Foreign(outer)) => {
                known(Entity::Foreign(format!("{outer}::{name}")), &[outer])
            }
            Some(outer) if let Some(scope) = self.scope_of(outer) => self.find_in(scope, &name, at),
            Some(Entity::Type(ty)) => known(self.library_member(ty, &name), &[]),
            Some(_) => known(Entity::Unknown, &[]),
        };
        let entity = own.unwrap_or_else(|| self.outside_entity(name, &namespaces));
        let entity = match (node.kind(), node.field("arguments"), entity) {
            (TemplateType | TemplateFunction, Some(arguments), entity) => {
                self.apply_template(entity, arguments)
            }
            (.., Entity::Library(name)) => {
                self.library_type(&name, &[]).map_or(Entity::Library(name), Entity::Type)
            }
            (.., entity) => entity,
        };
        Meaning { entity, namespaces }
    }
}

impl SymbolTable<'_> {
    /// What a name means that the program does not declare in the namespaces that were searched.
    /// Whether a function is the library's depends on its arguments too, and is settled at the call.
    pub fn outside_entity(&self, name: String, namespaces: &[String]) -> Entity {
        let (headers, is_cpp) = (&self.file.headers, self.file.is_cpp);
        let sees_std = namespaces.iter().any(|it| it.split("::").next() == Some("std"));
        if namespaces.is_empty() {
            return Entity::Unknown;
        }
        let is_library = if !sees_std && !namespaces.iter().any(String::is_empty) {
            false
        } else if self.is_reserved(&name) {
            true
        } else if !signatures(&name, is_cpp).is_empty() {
            headers.foreign(&name, namespaces).iter().all(|it| it.is_function())
        } else {
            let is_global = lists(GLOBALS, &name) || !name.contains(char::is_lowercase);
            !is_cpp
                || (sees_std || is_global || !headers.has_unread)
                    && headers.foreign(&name, namespaces).is_empty()
        };
        if is_library { Entity::Library(name) } else { Entity::Foreign(name) }
    }

    fn is_reserved(&self, name: &str) -> bool {
        lists(RESERVED, name)
            || name.starts_with('_')
            || name.starts_with("MPI_")
            || models::standard::scalar(name).is_some()
            || self.file.integer_named(name).is_some()
    }
}
