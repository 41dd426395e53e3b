//! The Rust front end. It reads a crate's text alone, and starts no compiler.
//!
//! Each of its three layers knows only those before it:
//!
//! 1. `syntax` parses a file.
//! 2. `resolve` says what names and types mean.
//! 3. `lower` turns function bodies into the IR.
//!
//! `surroundings` then reads the syntax of the whole program, for what a loop would meet on a pool.

mod iteration;
mod lower;
mod resolve;
mod surroundings;
mod syntax;

use std::path::Path;
use std::sync::Arc;

use looplens_ir::Unit;
use looplens_source::SourceFile;

pub use iteration::IterationStart;
pub use resolve::{FileLoader, ModuleTree};
use resolve::{ItemIndex, TypeResolver};
use surroundings::{ProgramScan, main_of};
pub use syntax::ParsedFile;

pub struct Crate {
    pub tree: ModuleTree,
    /// The crates that it uses whose text is at hand, by the names that it gives them.
    pub dependencies: Vec<(String, ModuleTree)>,
    /// For a library, the programs of its package.
    pub programs: Vec<ModuleTree>,
    pub edition: u32,
    /// The name by which its code knows rayon.
    pub rayon_name: String,
    /// Its manifest makes an error of a warning about unused code.
    pub denies_unused: bool,
}

impl Crate {
    /// A crate of one file and no dependencies, in the 2021 edition.
    pub fn of_file(source: &SourceFile) -> Self {
        let tree = ModuleTree::of(Arc::new(ParsedFile::new(source)));
        Self {
            tree,
            dependencies: Vec::new(),
            programs: Vec::new(),
            edition: 2021,
            rayon_name: "rayon".into(),
            denies_unused: false,
        }
    }

    /// Lowers the functions of one file and all that they call, and says which file of the unit
    /// that is.
    pub fn lower(&self, file: &Path) -> Option<(Unit, u32)> {
        let mut items = ItemIndex::new(&self.tree, &self.dependencies, self.edition);
        items.rayon_name = &self.rayon_name;
        items.denies_unused = self.denies_unused;
        let index = items.files().iter().position(|path| path == file)? as u32;
        let mut unit = lower::lower_file(&items, &TypeResolver::new(&items), index);
        self.add_surroundings(&mut unit, file);
        Some((unit, index))
    }

    fn add_surroundings(&self, unit: &mut Unit, file: &Path) {
        let own = || [&self.tree].into_iter().chain(&self.programs);
        let trees = own().chain(self.dependencies.iter().map(|(_, tree)| tree));
        let files = Vec::from_iter(trees.flat_map(ModuleTree::files));
        let entries = own().map(ModuleTree::root).filter(|root| main_of(root).next().is_some());
        let has_loops = unit.syntax.rust_loops_mut().next().is_some();
        if let Some(parsed) = files.iter().find(|it| has_loops && it.path() == file) {
            ProgramScan::new(&files, &Vec::from_iter(entries)).add_to(unit, parsed);
        }
    }
}
