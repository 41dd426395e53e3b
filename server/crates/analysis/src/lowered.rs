//! A file as IR, with the rest of its program: what a verdict is made from.

use std::path::PathBuf;
use std::sync::Arc;

use looplens_depend::judged_loops;
use looplens_ir::{FunctionId, Habits, Loop, Unit};
use looplens_project::FlagGroup;
use looplens_source::without_dots;
use looplens_symbolic::program::Program;

pub struct LoweredFile {
    /// The unit that holds the file, and then those that were linked to it.
    pub units: Vec<Arc<Unit>>,
    /// The file's number in the first unit.
    pub file: u32,
    /// Code that is not among the units may call them, or change their variables.
    pub is_partial: bool,
    /// The habits of that code.
    pub outside: Vec<Arc<Habits>>,
    /// In the order in which they apply. Rust has none.
    pub flags: Vec<FlagGroup>,
}

impl LoweredFile {
    pub fn program(&self) -> Program<'_> {
        let others: Vec<&Unit> = self.units[1..].iter().map(Arc::as_ref).collect();
        let program = Program::linked(&self.units[0], &others);
        let program = program.with_outside(self.outside.iter().map(Arc::as_ref));
        if self.is_partial { program.partial() } else { program }
    }
}

/// Each loop of a file with its function, once for each instantiation.
pub(crate) fn loops_in(unit: &Unit, file: u32) -> impl Iterator<Item = (FunctionId, &Loop)> {
    unit.function_ids().flat_map(move |id| {
        judged_loops(unit.function(id), file).into_iter().map(move |found| (id, found))
    })
}

/// A header's path counts from the folder of the unit's first file.
pub(crate) fn path_of(unit: &Unit, file: u32) -> PathBuf {
    without_dots(&unit.files[0].with_file_name("").join(&unit.files[file as usize]))
}

pub(crate) fn paths_of(unit: &Unit) -> impl Iterator<Item = PathBuf> {
    (0..unit.files.len() as u32).map(|file| path_of(unit, file))
}
