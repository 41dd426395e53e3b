//! Chooses the modules that make up the program of a file.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use looplens_analysis::LoweredFile;
use looplens_llvm::Module;
use looplens_project::{Project, nearness};
use looplens_source::{Language, is_translation_unit};

use super::CrosscheckError;
use super::compile::{Compiler, real_path};
use crate::run::OnProgress;

#[derive(Default)]
pub struct Program {
    /// The modules that may have the file's code.
    pub homes: Vec<Rc<Module>>,
    /// Those in which its symbols are looked for, the likeliest first.
    pub modules: Vec<Rc<Module>>,
    /// The files that the analysis has read.
    pub read: BTreeSet<PathBuf>,
}

impl Program {
    /// The analysis may have missed a definition, so each of the `candidates` that has no `main` of
    /// its own is taken in too.
    pub fn of(
        file: &Path,
        lowered: &LoweredFile,
        candidates: &[PathBuf],
        compiler: &mut Compiler,
        progress: OnProgress,
    ) -> Result<Self, CrosscheckError> {
        let read = lowered.paths().iter().map(|it| real_path(it)).collect();
        let linked = lowered.roots();
        if Language::of(file) == Some(Language::Rust) {
            let modules = match Project::owning(file) {
                Some(package) => compiler.package(&package, progress)?,
                None => compiler.file(&linked[0], progress)?,
            };
            return Ok(Self { homes: modules.clone(), modules, read });
        }
        let mut rest = Vec::from_iter(candidates.iter().filter(|it| !linked.contains(it)));
        rest.sort_by_cached_key(|it| Reverse(nearness(file, it)));
        let mut program = Self { read, ..Self::default() };
        for unit in linked.iter().chain(rest).filter(|it| is_translation_unit(it)) {
            for module in compiler.file(unit, progress)? {
                // The code of a header is in the files that include it.
                if *unit == linked[0] || !is_translation_unit(file) {
                    program.homes.push(module.clone());
                }
                if linked.contains(unit) || !module.has_main() {
                    program.modules.push(module);
                }
            }
        }
        Ok(program)
    }
}
