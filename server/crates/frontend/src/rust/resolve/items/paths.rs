//! Finds what a path names. A name that `cfg` defines several times has all its definitions.
//!
//! The first segment is looked up in the module's own items, its imports and then its globs, next
//! in the function or module around it, the prelude and the crates. Each later segment is a member
//! of the one before. After `use std::collections::HashMap as Map;`, the path `Map` leads to the
//! import, whose `std` and `collections` are foreign and whose `HashMap` is the library's model.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::crates::{is_ordinary, is_standard};
use super::{AdtId, Def, Glob, ItemIndex, LIBRARY, ModuleId};
use crate::rust::syntax::Syntax;

pub(super) const PRELUDE: [&str; 11] =
    ["Vec", "String", "Box", "Option", "Result", "Some", "None", "Ok", "Err", "drop", "size_of"];

/// For one path. Modules that all import from one another have more ways round than could be tried.
const MAX_LOOK_UPS: usize = 20_000;

type Lookup<'a> = (ModuleId, Vec<&'a str>);

/// Answers that are asked for again and again, kept once the index is complete.
#[derive(Default)]
pub struct PathCache<'a> {
    paths: RefCell<FxHashMap<Lookup<'a>, Vec<Def>>>,
    globs: RefCell<FxHashMap<ModuleId, Rc<GlobSources>>>,
}

/// Where the names of a module can come from, by way of any number of globs.
#[derive(Default)]
struct GlobSources {
    /// With the module itself.
    modules: Vec<ModuleId>,
    foreign: Vec<String>,
}

/// The search for one path.
struct Search<'a, 'i> {
    items: &'i ItemIndex<'a>,
    /// The look-ups in progress, which a cycle of imports must not repeat.
    open: Vec<(ModuleId, &'a str)>,
    begun: usize,
    /// Something that was found is there only in some builds or blocks, and so hides nothing.
    is_partial: bool,
}

impl<'a> ItemIndex<'a> {
    pub fn resolve(&self, module: ModuleId, path: &[&'a str]) -> Vec<Def> {
        let mut resolved = self.resolved.paths.borrow_mut();
        let entry = resolved.entry((module, path.to_vec()));
        entry.or_insert_with(|| Search::new(self).path(module, path)).clone()
    }

    /// A glob import of another crate can supply any name.
    pub fn foreign_glob(&self, module: ModuleId) -> Option<String> {
        let mut globs = self.foreign_globs(module).into_iter();
        globs.find(|path| !path.starts_with("rayon") && !is_standard(path))
    }

    /// The globs of other crates that are in scope.
    pub(super) fn foreign_globs(&self, module: ModuleId) -> Vec<String> {
        let scopes = std::iter::successors(Some(module), |id| self.modules[*id].outer());
        scopes.flat_map(|id| self.globs_of(id).foreign.clone()).collect()
    }

    /// The modules whose imports are in scope.
    pub(super) fn glob_sources(&self, module: ModuleId) -> Vec<ModuleId> {
        let scopes = std::iter::successors(Some(module), |id| self.modules[*id].outer());
        scopes.flat_map(|id| self.globs_of(id).modules.clone()).collect()
    }

    /// While they are being found, a module has none.
    fn globs_of(&self, module: ModuleId) -> Rc<GlobSources> {
        if let Some(known) = self.resolved.globs.borrow().get(&module) {
            return known.clone();
        }
        self.resolved.globs.borrow_mut().insert(module, Rc::default());
        let (mut found, mut next) = (GlobSources { modules: vec![module], foreign: vec![] }, 0);
        while let Some(&source) = found.modules.get(next) {
            next += 1;
            let globs = self.modules[source].globs.iter();
            for glob in globs.filter(|it| it.is_public || self.is_within(module, source)) {
                for target in Search::new(self).glob_targets(source, &glob.path) {
                    match target {
                        Def::Module(id) if !found.modules.contains(&id) => found.modules.push(id),
                        Def::Foreign(path) => found.foreign.push(path),
                        _ => {}
                    }
                }
            }
        }
        let found = Rc::new(found);
        self.resolved.globs.borrow_mut().insert(module, found.clone());
        found
    }

    /// A glob of the module that may hide any name of the scopes around it. That of an enum has
    /// only its variants.
    fn hiding_glob(&self, module: ModuleId) -> Option<String> {
        let may_hide = |path: &&String| !is_ordinary(path) && !path.contains(char::is_uppercase);
        self.globs_of(module).foreign.iter().find(may_hide).cloned()
    }

    /// Whether `use rayon::prelude::*` is in scope, perhaps by way of `use super::*`.
    pub fn sees_rayon(&self, module: ModuleId) -> bool {
        self.sees_rayon_within(module, 0)
    }

    fn sees_rayon_within(&self, module: ModuleId, depth: usize) -> bool {
        let scope = &self.modules[module];
        let leads_there = |glob: &Glob<'a>| match self.resolve(module, &glob.path).first() {
            Some(Def::Foreign(path)) => path == "rayon::prelude",
            Some(Def::Module(other)) => {
                glob.path == ["super"] && depth < 8 && self.sees_rayon_within(*other, depth + 1)
            }
            _ => false,
        };
        scope.globs.iter().any(leads_there)
            || scope.outer().is_some_and(|outer| self.sees_rayon_within(outer, depth))
    }

    /// The nearest module that is not a function's.
    pub fn enclosing(&self, module: ModuleId) -> ModuleId {
        self.modules[module].outer().map_or(module, |outer| self.enclosing(outer))
    }

    pub fn variant(&self, adt: AdtId, name: &str) -> Option<usize> {
        let mut variants = self[adt].node.list("body");
        variants.position(|it| it.kind == Syntax::EnumVariant && it.field_text("name") == name)
    }
}

impl<'a, 'i> Search<'a, 'i> {
    fn new(items: &'i ItemIndex<'a>) -> Self {
        Self { items, open: Vec::new(), begun: 0, is_partial: false }
    }

    fn path(&mut self, from: ModuleId, path: &[&'a str]) -> Vec<Def> {
        let Some((&first, rest)) = path.split_first() else { return Vec::new() };
        if let ("", [name, ..]) = (first, rest) {
            let start = self.external(from, name);
            return self.members(start, &rest[1..]);
        }
        let defs = match first {
            "crate" => vec![Def::Module(self.items.modules[from].root)],
            "self" | "super" => self.member(&Def::Module(self.items.enclosing(from)), first),
            _ => self.lexical(from, first, !rest.is_empty()),
        };
        self.members(defs, rest)
    }

    fn members(&mut self, mut defs: Vec<Def>, segments: &[&'a str]) -> Vec<Def> {
        for segment in segments {
            defs = defs.iter().flat_map(|def| self.member(def, segment)).collect();
        }
        defs.dedup();
        defs
    }

    fn lexical(&mut self, module: ModuleId, name: &'a str, is_prefix: bool) -> Vec<Def> {
        let scope = &self.items.modules[module];
        let outer_is_partial = std::mem::take(&mut self.is_partial);
        let mut defs = self.in_module(module, name);
        let is_partial = std::mem::replace(&mut self.is_partial, outer_is_partial);
        let is_value = |def: &Def| match def {
            Def::Unseen => name.starts_with(char::is_lowercase),
            _ => matches!(def, Def::Function(_)),
        };
        defs.retain(|def| !(is_prefix && is_value(def)));
        if !defs.is_empty() && !is_partial {
            return defs;
        }
        let mut hidden = match scope.outer() {
            Some(outer) => self.lexical(outer, name, is_prefix),
            _ if PRELUDE.contains(&name) || scope.root == LIBRARY => self.in_module(LIBRARY, name),
            _ if self.items.crates.contains_key(name) => self.external(module, name),
            _ if is_prefix && name.starts_with(char::is_lowercase) => self.external(module, name),
            _ => Vec::new(),
        };
        let is_guess = |def: &Def| !defs.is_empty() && *def == Def::Foreign(name.into());
        hidden.retain(|def| !defs.contains(def) && !is_guess(def));
        defs.extend(hidden);
        let is_item = |def: &Def| !matches!(def, Def::Foreign(_) | Def::Module(_));
        if defs.iter().any(is_item)
            && let Some(glob) = self.items.hiding_glob(module)
        {
            defs.insert(0, Def::Foreign(format!("{glob}::{name}")));
        }
        defs
    }

    /// The crate of this name. In the 2015 edition, a path to one starts at the crate's root.
    fn external(&mut self, from: ModuleId, name: &'a str) -> Vec<Def> {
        let items = self.items;
        let at_root =
            (items.edition < 2018).then(|| self.in_module(items.modules[from].root, name));
        match items.crates.get(name) {
            _ if let Some(defs) = at_root.filter(|defs| !defs.is_empty()) => defs,
            Some(root) => vec![Def::Module(*root)],
            None if name == items.rayon_name => vec![Def::Foreign("rayon".into())],
            None => vec![Def::Foreign(name.into())],
        }
    }

    fn in_module(&mut self, module: ModuleId, name: &'a str) -> Vec<Def> {
        self.seen_from(module, module, name)
    }

    /// What the name means in a module, as far as code in `user` may import it.
    fn seen_from(&mut self, user: ModuleId, module: ModuleId, name: &'a str) -> Vec<Def> {
        let scope = &self.items.modules[module];
        let mut defs = scope.defs.get(name).cloned().unwrap_or_default();
        defs.extend(self.items.unseen.may_define(module, name).then_some(Def::Unseen));
        self.begun += 1;
        if self.open.contains(&(module, name)) {
            return defs;
        }
        if self.open.len() > 24 || self.begun > MAX_LOOK_UPS {
            return if defs.is_empty() { vec![Def::Unseen] } else { defs };
        }
        self.open.push((module, name));
        let was_partial = self.is_partial;
        for (_, path) in scope.imports.iter().filter(|(imported, _)| *imported == name) {
            defs.extend(self.path(module, path));
        }
        let (is_declared, is_partial) = (!defs.is_empty(), scope.partial.contains(&name));
        let sees_all = self.items.is_within(user, module) || self.items.is_library(module);
        // Two items of one scope cannot share a name, unless one is of another kind.
        if !is_partial && defs.iter().any(|def| *def != Def::Unseen) {
            defs.retain(|def| *def != Def::Unseen);
        }
        defs.retain(|def| sees_all || scope.public.contains(name) || *def == Def::Unseen);
        self.is_partial = was_partial || is_partial;
        let globs = scope.globs.iter().filter(|glob| glob.path.first() != Some(&name));
        for glob in globs.filter(|it| (!is_declared || is_partial) && (sees_all || it.is_public)) {
            let found = self.through_glob(module, &glob.path, name);
            self.is_partial |= glob.is_partial && !found.is_empty();
            defs.extend(found);
        }
        self.open.pop();
        // Nor can two globs supply one that is used.
        if !self.is_partial && defs.iter().any(|def| *def != Def::Unseen) {
            defs.retain(|def| *def != Def::Unseen);
        }
        defs.dedup();
        defs
    }

    /// Of another crate's glob, only the models are known.
    fn through_glob(&mut self, module: ModuleId, glob: &[&'a str], name: &'a str) -> Vec<Def> {
        let mut defs = Vec::new();
        for target in self.glob_targets(module, glob) {
            match target {
                Def::Module(source) if !self.items.is_library(source) => {
                    defs.extend(self.seen_from(module, source, name));
                }
                _ => defs
                    .extend(self.member(&target, name).into_iter().filter(|it| !it.is_foreign())),
            }
        }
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
        let is_partial = self.is_partial;
        let mut targets = self.path(module, glob);
        self.is_partial = is_partial || targets.len() > 1;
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
