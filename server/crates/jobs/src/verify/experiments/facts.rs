//! Builds with the witness runtime, and reads what it has recorded.

use std::path::PathBuf;

use looplens_probe::{WITNESS, WITNESS_IN_C};
use looplens_project::BuildError;

use crate::run::RunError;
use crate::scratch::{RunOptions, ScratchArea, ScratchCopy, Variation};

#[derive(Clone, Copy)]
pub enum Witnessed {
    /// The file of the site is part of the program.
    Linked,
    /// That file was compiled with OpenMP.
    Openmp,
    Ran,
    /// Its iterations ran on several threads.
    Shared,
}

/// The folder in which one run records its facts.
pub struct WitnessLog(PathBuf);

impl WitnessLog {
    pub fn of_run(scratch: &ScratchArea, options: &mut RunOptions) -> Result<Self, RunError> {
        let folder = scratch.new_folder()?;
        options.environment.push(("LOOPLENS_WITNESS", folder.clone().into()));
        Ok(Self(folder))
    }

    pub fn hold(&self, site: usize, fact: Witnessed) -> bool {
        let name = match fact {
            Witnessed::Linked => "linked",
            Witnessed::Openmp => "openmp",
            Witnessed::Ran => "ran",
            Witnessed::Shared => "shared",
        };
        self.0.join(format!("{site}-{name}")).exists()
    }
}

/// Says whether it built. A compiler's complaint about our own marks is not shown.
pub fn build_marked(
    scratch: &ScratchArea,
    copy: &mut ScratchCopy,
    mut change: Variation,
) -> Result<bool, RunError> {
    change.link(&scratch.place(WITNESS)?);
    change.cflags.push(format!("-include{}", scratch.place(WITNESS_IN_C)?.display()));
    match copy.build(&change, &mut |_| {}) {
        Err(RunError::Build(BuildError::OurFault { .. })) => Ok(false),
        built => built.map(|()| true),
    }
}

/// A call of the runtime, as a Rust expression that needs nothing in scope.
pub fn rust_call(function: &str, arguments: &[&str], result: &str) -> String {
    let parameters = vec!["_: i32"; arguments.len()].join(", ");
    format!(
        "{{ unsafe extern \"C\" {{ fn {function}({parameters}) -> {result}; }} unsafe {{ {function}({}) }} }}",
        arguments.join(", ")
    )
}
