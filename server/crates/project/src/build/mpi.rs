//! Finds the MPI compiler that goes with a launcher.

use std::path::{Path, PathBuf};
use std::process::Command;

use looplens_host::compiler_from;
use looplens_source::Language;

const LAUNCHERS: [&str; 4] = ["mpirun", "mpiexec", "orterun", "prterun"];
/// These start MPI programs too, but their names say nothing of the compiler.
const SCHEDULERS: [&str; 7] = ["srun", "sbatch", "salloc", "aprun", "jsrun", "ibrun", "flux"];

/// The launcher's own program, and what follows its usual name: `.mpich` for `mpirun.mpich`.
fn find(launcher: &[String]) -> Option<(&Path, &str)> {
    launcher.iter().map(Path::new).find_map(|word| {
        let name = word.file_name()?.to_str()?;
        Some((word, LAUNCHERS.iter().find_map(|usual| name.strip_prefix(usual))?))
    })
}

pub fn is_mpi_launcher(launcher: &[String]) -> bool {
    let is_scheduler =
        |word: &String| SCHEDULERS.iter().any(|name| Path::new(word).ends_with(name));
    find(launcher).is_some() || launcher.iter().any(is_scheduler)
}

/// A program must be built with the library that its launcher belongs to.
pub fn compiler_beside(launcher: &[String], language: Language) -> Option<PathBuf> {
    let (program, suffix) = find(launcher)?;
    let name = format!("{}{suffix}", if language == Language::C { "mpicc" } else { "mpicxx" });
    let path = program.with_file_name(name);
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).map(|folder| folder.join(&path)).find(|it| it.is_file())
}

pub fn compiler(launcher: &[String], language: Language) -> Command {
    let (own, general, usual) = match language {
        Language::C => ("MPICC", "CC", "mpicc"),
        _ => ("MPICXX", "CXX", "mpicxx"),
    };
    let is_wrapper = std::env::var(general).is_ok_and(|command| command.contains("mpi"));
    let default = compiler_beside(launcher, language).unwrap_or(usual.into());
    let mut command =
        compiler_from(if is_wrapper { general } else { own }, &default.to_string_lossy());
    // A call that ends a function would otherwise be counted at that function's caller.
    command.arg("-fno-optimize-sibling-calls");
    command
}
