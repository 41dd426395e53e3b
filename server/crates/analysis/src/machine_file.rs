//! Files that describe a machine: one that a project names, and the last measurement of this one.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use looplens_host::Topology;
use looplens_model::Machine;

use crate::error::Error;
use crate::files::{Config, Inputs, MAX_SOURCE_BYTES, read_saved};

/// For so long a disturbed measurement serves, since another would probably be no better.
const DISTURBED_LIFE: Duration = Duration::from_secs(600);

/// The machine that the project of a source names. A faulty file does not hold up the verdicts:
/// the jobs that cannot do without it report it.
pub(crate) fn named_for(inputs: &Inputs, source: &Path) -> Option<Machine> {
    let Config { folder, machine, .. } = Config::find(inputs, source).ok()?;
    Machine::from_json(inputs.read(&folder?.join(machine?)).ok()?.bytes()).ok()
}

/// The last measurement, unless it is of another processor or another number of cores.
pub fn stored() -> Option<Machine> {
    let path = stored_path()?;
    let machine = read(&path).ok().filter(|machine| Topology::read().matches(machine))?;
    let age = fs::metadata(&path).ok()?.modified().ok()?.elapsed().unwrap_or_default();
    (!machine.disturbed || age < DISTURBED_LIFE).then_some(machine)
}

/// Writes a machine file, laid out for a person to read and edit.
pub fn write(machine: &Machine, path: &Path) -> Result<(), Error> {
    let text = serde_json::to_string_pretty(machine).map_err(std::io::Error::from);
    let written = text.and_then(|text| looplens_host::write_whole(path, (text + "\n").as_bytes()));
    written.map_err(|cause| Error::Unwritable { path: path.to_owned(), cause })
}

pub fn read(path: &Path) -> Result<Machine, Error> {
    let bytes = read_saved(path, MAX_SOURCE_BYTES)?;
    Machine::from_json(&bytes).map_err(|cause| Error::InvalidMachine { path: path.into(), cause })
}

/// The name holds the format, so that two versions of looplens do not displace each other's.
pub fn stored_path() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(cache.join("looplens").join(format!("machine-{}.json", Machine::VERSION)))
}
