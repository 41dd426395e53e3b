//! Finds the other files of the program that a file belongs to, as a linker would: by definitions.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use looplens_ir::{Function, Linkage, Name, Node, Statement, Unit};
use rustc_hash::FxHashSet;

use super::lowering::Translation;
use super::outline::Outline;
use super::project::{Neighbours, Project};
use crate::inputs::Inputs;

const MAX_LOWERED_FILES: usize = 32;

pub struct Linked {
    pub others: Vec<Arc<Translation>>,
    /// A file that was left out may use the first unit's functions or variables.
    pub is_partial: bool,
}

struct Linker<'a> {
    project: &'a Project<'a>,
    neighbours: &'a Neighbours,
    lowered: FxHashSet<&'a Path>,
    linked: FxHashSet<&'a Path>,
    others: Vec<Arc<Translation>>,
    defined: FxHashSet<Name>,
    /// The key and the identifier of each function called, the first unit's callees first.
    wanted: VecDeque<(Name, String)>,
}

/// The files that define what `unit` calls, then the project's one `main` with all that it calls.
pub fn rest_of_program(project: &Project, unit: &Unit) -> Linked {
    let neighbours = project.neighbours();
    let (lowered, linked, others, defined, wanted) = Default::default();
    let mut linker =
        Linker { project, neighbours: &neighbours, lowered, linked, others, defined, wanted };
    linker.take_in(unit);
    linker.resolve_calls();

    let has_main = definitions(unit).any(|(_, function)| &*function.name == "main");
    let mut mains = neighbours.files.iter().filter(|(_, outline)| outline.defines("main"));
    if let (false, Some((path, _)), None) = (has_main, mains.next(), mains.next())
        && let Some(main) = linker.lower(path)
    {
        linker.link(path, main);
        linker.resolve_calls();
    }

    let exported = exported_names(unit);
    let is_user = |outline: &Outline| {
        !outline.defines("main") && exported.iter().any(|name| outline.names(name))
    };
    let mut left_out = neighbours.files.iter().filter(|it| !linker.linked.contains(&*it.0));
    let is_partial = !neighbours.is_complete || left_out.any(|(_, outline)| is_user(outline));
    Linked { others: linker.others, is_partial }
}

impl<'a> Linker<'a> {
    fn take_in(&mut self, unit: &Unit) {
        self.defined.extend(definitions(unit).map(|(key, _)| key.clone()));
        for body in unit.functions.iter().filter_map(|function| function.body.as_ref()) {
            Node::walk_block(body, &mut |node| {
                if let Node::Statement(Statement::Call(call)) = node
                    && let callee = unit.function(call.callee)
                    && let (Linkage::External(key), None) = (&callee.linkage, &callee.body)
                {
                    self.wanted.push_back((key.clone(), identifier(&callee.name).to_owned()));
                }
            });
        }
    }

    fn link(&mut self, path: &'a Path, translation: Arc<Translation>) {
        self.linked.insert(path);
        self.take_in(&translation.unit);
        self.others.push(translation);
    }

    fn resolve_calls(&mut self) {
        while let Some((key, name)) = self.wanted.pop_front() {
            if self.defined.insert(key.clone())
                && let Some((path, translation)) = self.definer(&key, &name)
            {
                self.link(path, translation);
            }
        }
    }

    /// The nearest file that defines a function. Of two as near, the build might use either.
    fn definer(&mut self, key: &Name, name: &str) -> Option<(&'a Path, Arc<Translation>)> {
        let mut found: Option<(&Path, Arc<Translation>)> = None;
        for (path, outline) in &self.neighbours.files {
            let nearness = |path| self.project.nearness(path);
            if found.as_ref().is_some_and(|(first, _)| nearness(first) > nearness(path)) {
                break;
            }
            if !outline.defines(name) || outline.defines("main") || self.linked.contains(&**path) {
                continue;
            }
            let translation = self.lower(path)?;
            let defines = definitions(&translation.unit).any(|(defined, _)| defined == key);
            if defines && found.replace((path, translation)).is_some() {
                return None;
            }
        }
        found
    }

    fn lower(&mut self, path: &'a Path) -> Option<Arc<Translation>> {
        if self.lowered.len() >= MAX_LOWERED_FILES && !self.lowered.contains(path) {
            return None;
        }
        self.lowered.insert(path);
        let compute =
            |inputs: &Inputs| Translation::of(&Project::of(inputs, path)?, &*inputs.read(path)?);
        let cache = &self.project.caches().translations;
        cache.get_or_compute(self.project.inputs, &path.to_owned(), compute).ok()
    }
}

fn definitions(unit: &Unit) -> impl Iterator<Item = (&Name, &Function)> {
    unit.functions.iter().filter_map(|function| match (&function.linkage, &function.body) {
        (Linkage::External(key), Some(_)) => Some((key, function)),
        _ => None,
    })
}

/// The identifiers by which another file could reach what the unit's own text defines.
fn exported_names(unit: &Unit) -> FxHashSet<&str> {
    let functions = definitions(unit).filter(|(_, it)| it.site.file == 0).map(|(_, it)| &it.name);
    let variables = unit.variables.iter().filter(|variable| {
        matches!(variable.storage, looplens_ir::Storage::Static(Linkage::External(_)))
    });
    functions.chain(variables.map(|it| &it.name)).map(|name| identifier(name)).collect()
}

/// The last word of a qualified name: `predict` for `Knn::predict`, `Grid` for `Grid::~Grid`.
fn identifier(name: &str) -> &str {
    let last = name.rsplit("::").next().unwrap_or(name).trim_start_matches('~');
    last.split(|c: char| !(c.is_alphanumeric() || c == '_')).next().unwrap_or(last)
}
