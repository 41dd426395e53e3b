//! Resolves a name as it is written: `geometry::Grid<3>::size`.
//!
//! System headers are not parsed, so a name that the program does not declare is the library's.
//! `std::sqrt` and `sqrt` are then the same entity.

use super::Resolver;
use super::scopes::{Entity, NameScopeId};
use crate::c_family::syntax::{CNode, NodeKind::*};

impl<'t> Resolver<'_, 't> {
    pub fn resolve(&mut self, node: CNode<'t>) -> Entity {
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
                    let enumerators = match outer.as_ref().and_then(|outer| self.scope_of(outer)) {
                        Some(within) => self.member(within, &name),
                        None => self.lookup(&name),
                    };
                    enumerators.unwrap_or_else(|| self.resolve_in(outer, scope))
                }
                None => Entity::Namespace(NameScopeId::GLOBAL),
            });
            node = name;
        }
        (outer, node)
    }

    fn resolve_in(&mut self, outer: Option<Entity>, node: CNode<'t>) -> Entity {
        let name = node.simple_name();
        let library = |name: String| {
            Entity::Library(name.strip_prefix("std::").map_or(name.clone(), str::to_owned))
        };
        let entity = match &outer {
            None => self.lookup(&name).unwrap_or_else(|| library(name)),
            Some(Entity::Library(namespace)) => library(format!("{namespace}::{name}")),
            Some(Entity::Namespace(NameScopeId::GLOBAL)) => {
                self.member(NameScopeId::GLOBAL, &name).unwrap_or_else(|| library(name))
            }
            Some(outer) => match (self.scope_of(outer), outer) {
                (Some(scope), _) => self.member(scope, &name).unwrap_or(Entity::Unknown),
                (None, Entity::Type(ty)) => self.library_member(ty, &name),
                _ => Entity::Unknown,
            },
        };
        match (node.kind(), node.field("arguments"), entity) {
            (TemplateType | TemplateFunction, Some(arguments), entity) => {
                self.apply_template(entity, arguments)
            }
            (.., Entity::Library(name)) => {
                self.library_type(&name, &[]).map_or(Entity::Library(name), Entity::Type)
            }
            (.., entity) => entity,
        }
    }
}
