//! Finds which trait each `impl` is for, and whether a trait's methods can be called in a module.

use super::{Def, ItemIndex, ModuleId, OwnerId};
use crate::rust::syntax::{Ast, Syntax};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TraitId {
    /// Its text is at hand.
    Own(OwnerId),
    /// One of the standard library or of another crate, by the name that it has there. Another
    /// crate's `Drop` may be the standard one exported again, so the two are not told apart.
    Library(String),
}

impl<'a> ItemIndex<'a> {
    /// The traits that a path may name.
    pub fn resolve_trait(&self, module: ModuleId, path: &[&'a str]) -> Vec<TraitId> {
        let library = |name: Option<&str>| TraitId::Library(name.unwrap_or_default().into());
        let found = self.resolve(module, path).into_iter().filter_map(|def| match def {
            Def::Trait(id) => Some(TraitId::Own(id)),
            Def::Foreign(path) => Some(library(path.rsplit("::").next())),
            _ => None,
        });
        let found = Vec::from_iter(found);
        if found.is_empty() { vec![library(path.last().copied())] } else { found }
    }

    /// Needs the whole index.
    pub(super) fn link_traits(&mut self) {
        for index in 0..self.owners.len() {
            let (id, owner) = (OwnerId(index), &self.owners[index]);
            let traits = match owner.node.field("trait").map(Ast::segments) {
                Some(path) => self.resolve_trait(owner.module, &path),
                None if owner.node.kind == Syntax::TraitItem => vec![TraitId::Own(id)],
                None => continue,
            };
            if owner.node.kind == Syntax::ImplItem && !self.templates.contains(&id) {
                for implemented in &traits {
                    self.implementations.entry(implemented.clone()).or_default().push(id);
                }
            }
            self.owners[index].traits = traits;
        }
    }

    pub fn implementations_of(&self, implemented: &TraitId) -> &[OwnerId] {
        self.implementations.get(implemented).map_or(&[], Vec::as_slice)
    }

    /// The `impl` blocks of the library's trait of this name, however they spell it.
    pub fn implementations(&self, name: &str) -> &[OwnerId] {
        self.implementations_of(&TraitId::Library(name.into()))
    }

    /// The module declares the trait or imports it, under any name.
    pub fn is_in_scope(&self, module: ModuleId, declared: OwnerId) -> bool {
        let leads_there =
            |id, path: &[&'a str]| self.resolve(id, path).contains(&Def::Trait(declared));
        leads_there(module, &[self[declared].name()])
            || self.glob_sources(module).into_iter().any(|id| {
                let mut imports = self.modules[id].imports.iter();
                imports.any(|(name, path)| path.last() != Some(name) && leads_there(id, path))
            })
    }
}
