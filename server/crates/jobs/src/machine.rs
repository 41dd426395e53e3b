//! The machine that a prediction is for: a given file's, or this one, measured once for each user.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use looplens_host::{Cancel, MeasureError, Topology, measure_machine};
pub use looplens_model::{ByThreads, Instruction, Machine, Runtime, Traffic};

use crate::workspace::inputs::Inputs;
use crate::{Config, Error, JobError, Progress, RunRequest, Workspace};

/// For so long a disturbed measurement serves, since another would probably be no better.
const DISTURBED_LIFE: Duration = Duration::from_secs(600);

/// The file that a job was given, or else the one that its project names.
pub(crate) fn file_for(
    workspace: &Workspace,
    request: &RunRequest,
    given: Option<&Path>,
) -> Result<Option<PathBuf>, JobError> {
    let Config { folder, machine, .. } = workspace.config(&request.locate(workspace)?.0)?;
    Ok(given.map(Path::to_owned).or(folder.zip(machine).map(|(folder, file)| folder.join(file))))
}

/// The machine that the project of a source names. A faulty file does not hold up the verdicts:
/// the jobs that cannot do without it report it.
pub(crate) fn named_for(inputs: &Inputs, source: &Path) -> Option<Machine> {
    let Config { folder, machine, .. } = Config::find(inputs, source).ok()?;
    Machine::from_json(inputs.read(&folder?.join(machine?)).ok()?.bytes()).ok()
}

/// The machine in `file`, or else the stored one, or else this one as measured now.
pub(crate) fn obtain(
    file: Option<&Path>,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Result<Machine, JobError> {
    match file {
        Some(file) => Ok(read(file)?),
        None => stored().map_or_else(|| measure(cancel, progress), Ok),
    }
}

/// The machine that a job predicts for.
pub fn for_job(
    workspace: &Workspace,
    request: &RunRequest,
    given: Option<&Path>,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Result<Machine, JobError> {
    obtain(file_for(workspace, request, given)?.as_deref(), cancel, progress)
}

/// The last measurement, unless it is of another processor or another number of cores.
pub fn stored() -> Option<Machine> {
    let path = stored_path()?;
    let machine = read(&path).ok().filter(|machine| Topology::read().matches(machine))?;
    let age = fs::metadata(&path).ok()?.modified().ok()?.elapsed().unwrap_or_default();
    (!machine.disturbed || age < DISTURBED_LIFE).then_some(machine)
}

/// Measures this machine and stores the result, unless it was disturbed and the stored one was
/// not. A failure to store it is only told of.
pub fn measure(cancel: &Cancel, progress: &mut dyn FnMut(Progress)) -> Result<Machine, JobError> {
    progress(Progress::Stage("Measuring this machine"));
    let machine = measure_machine(cancel).map_err(|cause| match cause {
        MeasureError::Cancelled => JobError::Cancelled,
        cause => Error::Unmeasured(cause).into(),
    })?;
    if machine.disturbed {
        progress(Progress::Stage(
            "Other programs were busy meanwhile. Run `looplens machine` when they are idle",
        ));
    }
    let is_worse = machine.disturbed && stored().is_some_and(|stored| !stored.disturbed);
    if let Some(path) = stored_path().filter(|_| !is_worse) {
        // If the folder cannot be made, the write says why.
        let _ = fs::create_dir_all(path.parent().unwrap_or(&path));
        if let Err(error) = write(&machine, &path) {
            progress(Progress::Stage(&error.to_string()));
        }
    }
    Ok(machine)
}

/// Writes a machine file, laid out for a person to read and edit.
pub fn write(machine: &Machine, path: &Path) -> Result<(), Error> {
    let text = serde_json::to_string_pretty(machine).map_err(std::io::Error::from);
    let written = text.and_then(|text| looplens_host::write_whole(path, (text + "\n").as_bytes()));
    written.map_err(|cause| Error::Unwritable { path: path.to_owned(), cause })
}

fn read(path: &Path) -> Result<Machine, Error> {
    let bytes = crate::workspace::read_saved(path, crate::workspace::MAX_SOURCE_BYTES)?;
    Machine::from_json(&bytes).map_err(|cause| Error::InvalidMachine { path: path.into(), cause })
}

/// The name holds the format, so that two versions of looplens do not displace each other's.
fn stored_path() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(cache.join("looplens").join(format!("machine-{}.json", Machine::VERSION)))
}
