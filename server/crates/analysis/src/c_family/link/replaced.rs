//! Finds the library's functions that the program defines itself. The linker prefers those, so no
//! file of the program may use the library's model of one. The same goes for a template's instance,
//! for an inline function of C, and for a global to which another file gives a second name.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use looplens_frontend::c_family::{ALLOCATORS, specialisation_of};
use looplens_ir::{Function, Linkage, Name, Unit};
use looplens_source::{ContentHash, Language, SourceFile};

use super::{Linker, definitions, identifier, is_external};
use crate::c_family::build::Ways;
use crate::c_family::lowering::Translation;
use crate::c_family::name_index::NameIndex;
use crate::c_family::source_tree::SourceTree;
use crate::error::Error;

/// The file's ways, without the models of what its program replaces.
pub fn ways_in_program(tree: &SourceTree, source: &SourceFile) -> Result<Arc<Ways>, Error> {
    let ways = Ways::of_text(tree, source)?;
    let replaced = replaced_in_ways(tree, &ways);
    if replaced.is_empty() {
        Ok(ways)
    } else {
        Ways::without_models(tree, source, replaced).map(Arc::new)
    }
}

/// Reads the program's other files, unless the ways use nothing that they could replace.
pub fn replaced_in_ways(tree: &SourceTree, ways: &Ways) -> Vec<Name> {
    let (neighbours, mut replaced) = (LazyCell::new(|| tree.neighbours()), Vec::new());
    for way in ways.all.iter().filter(|it| may_be_replaced(&it.translation)) {
        let mut linker = Linker::new(tree, &neighbours, &way.translation, &way.parts);
        replaced.extend(linker.replaced_in(tree.file, &way.translation));
    }
    replaced
}

/// The functions that the translation takes for the library's. A wrapper of MPI's is as good as MPI's own.
fn modelled(translation: &Translation) -> BTreeSet<&str> {
    let used = translation.unit.models.iter().map(|it| &*it.model);
    let allocators = ALLOCATORS.into_iter().filter(|_| translation.language == Language::Cpp);
    used.filter(|it| !it.starts_with("MPI_") && !it.contains("::")).chain(allocators).collect()
}

fn may_be_replaced(translation: &Translation) -> bool {
    let mut others = inline_functions(&translation.unit).chain(imported(&translation.unit));
    !modelled(translation).is_empty() || others.next().is_some()
}

fn inline_functions(unit: &Unit) -> impl Iterator<Item = &str> {
    definitions(unit).filter(|(_, it)| it.is_inline).map(|(key, _)| &**key)
}

fn imported(unit: &Unit) -> impl Iterator<Item = &str> {
    let variables = unit.variables.iter().filter(|it| it.is_imported && is_external(it));
    variables.map(|it| identifier(&it.name))
}

/// C++ knows an allocator by its parameters too, and any of them counts.
fn defines(unit: &Unit, name: &str) -> bool {
    definitions(unit)
        .any(|(key, it)| &**key == name || ALLOCATORS.contains(&name) && &*it.name == name)
}

impl<'a> Linker<'a> {
    /// The same translation of another file, without the models of what the program replaces.
    pub(super) fn in_program(
        &mut self,
        path: &Path,
        translation: Arc<Translation>,
    ) -> Option<Arc<Translation>> {
        let replaced = self.replaced_in(path, &translation);
        if replaced.is_empty() {
            return Some(translation);
        }
        let source = self.tree.inputs.read(path).ok()?;
        let ways = Ways::without_models(self.tree, &source, replaced).ok()?;
        ways.all.into_iter().map(|it| it.translation).find(|it| it.code == translation.code)
    }

    fn replaced_in(&mut self, path: &Path, translation: &Translation) -> Vec<Name> {
        let is_replaced =
            |name: &&str| defines(&self.first.unit, name) || self.is_defined_elsewhere(name, None);
        let foreign =
            modelled(translation).into_iter().filter(|it| !defines(&translation.unit, it));
        let mut replaced = Vec::from_iter(foreign.filter(is_replaced).map(Name::from));
        let unit = &translation.unit;
        replaced.extend(self.specialised_elsewhere(unit));
        replaced.extend(imported(unit).filter(|it| self.is_joined(it)).map(Name::from));
        for name in inline_functions(unit) {
            if self.has_rival_definition(name, path) {
                replaced.push(name.into());
            }
        }
        replaced
    }

    fn is_joined(&self, variable: &str) -> bool {
        let symbol = ContentHash::of(variable.as_bytes());
        self.neighbours.files.iter().any(|(_, names)| names.may_join(&symbol))
    }

    /// A file other than `own` writes a body for it. One that only includes a header does not.
    fn has_rival_definition(&mut self, name: &str, own: &Path) -> bool {
        let is_written = |(key, it): (&Name, &Function)| &**key == name && it.site.file == 0;
        own != self.tree.file && definitions(&self.first.unit).any(is_written)
            || self.is_defined_elsewhere(name, Some(own))
    }

    /// A specialisation that no header declares replaces an instance wherever that is not inlined.
    fn specialised_elsewhere(&self, unit: &Unit) -> impl Iterator<Item = Name> {
        let own =
            unit.functions.iter().filter(|it| it.linkage == Linkage::Internal && it.body.is_some());
        let names = BTreeSet::from_iter(own.map(|it| specialisation_of(identifier(&it.name))));
        names.into_iter().filter(|name| self.exporters(name).next().is_some()).map(Name::from)
    }

    /// The files that seem to define it, but for those of other programs.
    fn exporters(&self, name: &str) -> impl Iterator<Item = &'a Path> {
        let (files, name) = (self.neighbours.files.iter(), ContentHash::of(name.as_bytes()));
        let is_own = |names: &NameIndex| !(self.has_main && names.defines("main"));
        files
            .filter(move |(_, names)| names.may_export(&name) && is_own(names))
            .map(|(path, _)| &**path)
    }

    /// A file that cannot be lowered is taken to define what it seems to.
    fn is_defined_elsewhere(&mut self, name: &str, own: Option<&Path>) -> bool {
        Vec::from_iter(self.exporters(name).filter(|path| Some(*path) != own)).into_iter().any(
            |path| {
                self.lower(path).is_none_or(|ways| {
                    self.in_parts(&ways).iter().any(|way| defines(&way.translation.unit, name))
                })
            },
        )
    }
}
