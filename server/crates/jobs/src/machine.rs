//! The machine that a prediction is for: a given file's, or this one, measured once for each user.

use std::fs;
use std::path::{Path, PathBuf};

use looplens_analysis::machine_file;
use looplens_host::{Cancel, MeasureError, measure_machine};
use looplens_model::Machine;

use crate::run::{Job, OnProgress, Progress, RunError};

#[derive(Debug, thiserror::Error)]
pub enum MachineError {
    #[error("cannot measure this machine: {0}")]
    Unmeasured(MeasureError),
    #[error(transparent)]
    Run(#[from] RunError),
}

/// The file that a job was given, or else the one that its project names.
pub(crate) fn file_for(Job { config, .. }: &Job, given: Option<&Path>) -> Option<PathBuf> {
    given
        .map(Path::to_owned)
        .or_else(|| Some(config.folder.as_ref()?.join(config.machine.as_ref()?)))
}

/// The machine that a job predicts for.
pub(crate) fn for_job(
    job: &Job,
    given: Option<&Path>,
    progress: OnProgress,
) -> Result<Machine, MachineError> {
    match file_for(job, given) {
        Some(file) => Ok(machine_file::read(&file).map_err(RunError::from)?),
        None => this_one(job.cancel, progress),
    }
}

/// As it was last measured, or else as measured now.
pub(crate) fn this_one(cancel: &Cancel, progress: OnProgress) -> Result<Machine, MachineError> {
    machine_file::stored().map_or_else(|| measure(cancel, progress), Ok)
}

/// Measures this machine and stores the result, unless it was disturbed and the stored one was
/// not. A failure to store it is only told of.
pub fn measure(cancel: &Cancel, progress: OnProgress) -> Result<Machine, MachineError> {
    progress(Progress::Stage("Measuring this machine"));
    let machine = measure_machine(cancel).map_err(|cause| match cause {
        MeasureError::Cancelled => RunError::Cancelled.into(),
        cause => MachineError::Unmeasured(cause),
    })?;
    if machine.disturbed {
        progress(Progress::Stage(
            "Other programs were busy meanwhile. Run `looplens machine` when they are idle",
        ));
    }
    let is_worse =
        machine.disturbed && machine_file::stored().is_some_and(|stored| !stored.disturbed);
    if let Some(path) = machine_file::stored_path().filter(|_| !is_worse) {
        // If the folder cannot be made, the write says why.
        let _ = fs::create_dir_all(path.parent().unwrap_or(&path));
        if let Err(error) = machine_file::write(&machine, &path) {
            progress(Progress::Stage(&error.to_string()));
        }
    }
    Ok(machine)
}
