//! Finds what a path names. A name that `cfg` defines several times has all its definitions.
//!
//! The first segment is looked up in the module's own items, its imports and then its globs, next
//! in the function or module around it, the prelude and the crates. Each later segment is a member
//! of the one before. After `use std::collections::HashMap as Map;`, the path `Map` leads to the
//! import, whose `std` and `collections` are foreign and whose `HashMap` is the library's model.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{AdtId, Def, ItemIndex, LIBRARY, ModuleId};
use crate::rust::syntax::Syntax;

const PRELUDE: [&str; 11] =
    ["Vec", "String", "Box", "Option", "Result", "Some", "None", "Ok", "Err", "drop", "size_of"];

/// For one path. Modules that all import from one another have more ways round than could be tried.
const MAX_LOOK_UPS: usize = 20_000;

type Lookup<'a> = (ModuleId, Vec<&'a str>);

/// Answers that are asked for again and again, kept once the index is complete.
#[derive(Default)]
pub struct PathCache<'a>(RefCell<FxHashMap<Lookup<'a>, Vec<Def>>>);

/// The search for one path.
struct Search<'a, 'i> {
    items: &'i ItemIndex<'a>,
    /// The look-ups in progress, which a cycle of imports must not repeat.
    open: Vec<(ModuleId, &'a str)>,
    begun: usize,
}

pub fn is_standard(path: &str) -> bool {
    matches!(path.split("::").next(), Some("std" | "core" | "alloc"))
}

impl<'a> ItemIndex<'a> {
    pub fn resolve(&self, module: ModuleId, path: &[&'a str]) -> Vec<Def> {
        let mut resolved = self.resolved.0.borrow_mut();
        let entry = resolved.entry((module, path.to_vec()));
        let mut search = Search { items: self, open: Vec::new(), begun: 0 };
        entry.or_insert_with(|| search.path(module, path)).clone()
    }

    /// A glob import of another crate can supply any name.
    pub fn foreign_glob(&self, module: ModuleId) -> Option<String> {
        let scope = &self.modules[module];
        let mut targets = scope.globs.iter().flat_map(|glob| self.resolve(module, glob));
        let found = targets.find_map(|def| match def {
            Def::Foreign(path) if !path.starts_with("rayon") && !is_standard(&path) => Some(path),
            _ => None,
        });
        found.or_else(|| self.foreign_glob(scope.outer()?))
    }

    /// Whether `use rayon::prelude::*` is in scope, perhaps by way of `use super::*`.
    pub fn sees_rayon(&self, module: ModuleId) -> bool {
        self.sees_rayon_within(module, 0)
    }

    fn sees_rayon_within(&self, module: ModuleId, depth: usize) -> bool {
        let scope = &self.modules[module];
        let leads_there = |glob: &Vec<&'a str>| match self.resolve(module, glob).first() {
            Some(Def::Foreign(path)) => path == "rayon::prelude",
            Some(Def::Module(other)) => {
                glob == &["super"] && depth < 8 && self.sees_rayon_within(*other, depth + 1)
            }
            _ => false,
        };
        scope.globs.iter().any(leads_there)
            || scope.outer().is_some_and(|outer| self.sees_rayon_within(outer, depth))
    }

    /// The nearest module that is not a function's.
    pub(super) fn enclosing(&self, module: ModuleId) -> ModuleId {
        self.modules[module].outer().map_or(module, |outer| self.enclosing(outer))
    }

    pub fn variant(&self, adt: AdtId, name: &str) -> Option<usize> {
        let mut variants = self[adt].node.list("body");
        variants.position(|it| it.kind == Syntax::EnumVariant && it.field_text("name") == name)
    }
}

impl<'a> Search<'a, '_> {
    fn path(&mut self, from: ModuleId, path: &[&'a str]) -> Vec<Def> {
        let Some((&first, rest)) = path.split_first() else { return Vec::new() };
        let mut defs = match first {
            "crate" => vec![Def::Module(self.items.modules[from].root)],
            "self" | "super" => self.member(&Def::Module(self.items.enclosing(from)), first),
            _ => self.lexical(from, first, !rest.is_empty()),
        };
        for segment in rest {
            defs = defs.iter().flat_map(|def| self.member(def, segment)).collect();
        }
        defs.dedup();
        defs
    }

    fn lexical(&mut self, module: ModuleId, name: &'a str, is_prefix: bool) -> Vec<Def> {
        let scope = &self.items.modules[module];
        let mut defs = self.in_module(module, name);
        defs.retain(|def| !(is_prefix && matches!(def, Def::Function(_) | Def::Unseen)));
        if !defs.is_empty() {
            if let Some(outer) = scope.outer().filter(|_| scope.partial.contains(&name)) {
                let mut hidden = self.lexical(outer, name, is_prefix);
                hidden.retain(|def| !defs.contains(def) && *def != Def::Foreign(name.into()));
                defs.extend(hidden);
            }
            return defs;
        }
        match scope.outer() {
            Some(outer) => self.lexical(outer, name, is_prefix),
            _ if PRELUDE.contains(&name) || scope.root == LIBRARY => self.in_module(LIBRARY, name),
            _ => match self.items.crates.get(name) {
                Some(root) => vec![Def::Module(*root)],
                None if is_prefix && name == self.items.rayon_name => {
                    vec![Def::Foreign("rayon".into())]
                }
                None if is_prefix && name.starts_with(char::is_lowercase) => {
                    // In the 2015 edition an import starts at the crate's root.
                    let mut at_root = self.in_module(scope.root, name);
                    at_root.retain(|def| matches!(def, Def::Module(_)));
                    if at_root.is_empty() { vec![Def::Foreign(name.into())] } else { at_root }
                }
                None => Vec::new(),
            },
        }
    }

    fn in_module(&mut self, module: ModuleId, name: &'a str) -> Vec<Def> {
        let scope = &self.items.modules[module];
        let mut defs = scope.defs.get(name).cloned().unwrap_or_default();
        defs.extend(self.items.unseen.is_unread(module).then_some(Def::Unseen));
        self.begun += 1;
        if self.open.contains(&(module, name)) || self.open.len() > 24 || self.begun > MAX_LOOK_UPS
        {
            return defs;
        }
        self.open.push((module, name));
        for (_, path) in scope.imports.iter().filter(|(imported, _)| *imported == name) {
            defs.extend(self.path(module, path));
        }
        if defs.is_empty() || scope.partial.contains(&name) {
            for glob in scope.globs.iter().filter(|glob| glob.first() != Some(&name)) {
                for target in self.glob_targets(module, glob) {
                    let is_own = !matches!(target, Def::Foreign(_));
                    let found = self.member(&target, name).into_iter();
                    defs.extend(found.filter(|def| is_own || !matches!(def, Def::Foreign(_))));
                }
            }
        }
        self.open.pop();
        // Two items of one scope cannot share a name, unless one is of another kind.
        if defs.iter().any(|def| *def != Def::Unseen) {
            defs.retain(|def| *def != Def::Unseen);
        }
        defs.dedup();
        defs
    }

    /// The path of a glob is looked up without the module's other globs, but for a lone name.
    fn glob_targets(&mut self, module: ModuleId, glob: &[&'a str]) -> Vec<Def> {
        let scope = &self.items.modules[module];
        let Some(&first) = glob.first() else { return Vec::new() };
        let is_imported = scope.imports.iter().any(|(name, _)| *name == first);
        let depth = self.open.len();
        if !is_imported && first.starts_with(char::is_lowercase) {
            self.open.push((module, first));
        }
        let mut targets = self.path(module, glob);
        self.open.truncate(depth);
        if targets.is_empty() && glob.len() == 1 {
            targets.push(Def::Foreign(first.into()));
        }
        targets
    }

    fn member(&mut self, of: &Def, name: &'a str) -> Vec<Def> {
        match of {
            Def::Module(module) => match name {
                "self" => vec![of.clone()],
                "super" => {
                    let parent = self.items.modules[*module].parent;
                    parent.map(|id| Def::Module(self.items.enclosing(id))).into_iter().collect()
                }
                _ => match self.in_module(*module, name) {
                    defs if defs.is_empty() && self.items.is_library(*module) => {
                        self.member(&Def::Foreign("std".into()), name)
                    }
                    defs => defs,
                },
            },
            Def::Adt(adt) => {
                let variant = self.items.variant(*adt, name);
                variant.map(|index| Def::Variant(*adt, index)).into_iter().collect()
            }
            Def::Foreign(path) => {
                // The models are one flat list, so the modules on the way to one are passed over.
                let is_module = !path.contains(char::is_uppercase);
                let modelled = self.items.modules[LIBRARY].defs.get(name);
                let modelled = modelled.filter(|_| is_standard(path) && is_module).cloned();
                modelled.unwrap_or_else(|| vec![Def::Foreign(format!("{path}::{name}"))])
            }
            _ => Vec::new(),
        }
    }
}
