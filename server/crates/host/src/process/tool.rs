//! Starts the programs that the user has installed, in such a way that no project can choose them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use crate::os::unix::forbid_core_dumps;

/// What a shell searches where `PATH` is unset.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A command for a tool on the `PATH`.
///
/// It runs in the root folder, since rustup and other version managers take the program from a file
/// in or above the working folder. A caller that needs another working folder may set one: no search
/// path of the tool leads there, and the tool dumps no core.
pub fn installed_tool(name: &str) -> Command {
    let mut command = Command::new(name);
    // The program is looked for on the `PATH` that it is given.
    command.current_dir("/").env("PATH", DEFAULT_PATH);
    for (variable, list) in env::vars_os().filter(|(variable, _)| leads_to_code(variable)) {
        match absolute_entries(&list) {
            Some(list) => command.env(variable, list),
            None if variable == "PATH" => continue,
            None => command.env_remove(variable),
        };
    }
    forbid_core_dumps(&mut command);
    command
}

/// The file that [`installed_tool`] would start.
pub fn find_installed(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").and_then(|list| absolute_entries(&list));
    let folders = Vec::from_iter(env::split_paths(&path.unwrap_or(DEFAULT_PATH.into())));
    folders.iter().map(|folder| folder.join(name)).find(|file| file.is_file())
}

/// `PATH`, `LD_LIBRARY_PATH`, `COMPILER_PATH` and their like. gcc even takes its specs, which name
/// programs, from `LIBRARY_PATH`. Folders of headers are only read.
fn leads_to_code(variable: &OsStr) -> bool {
    let name = variable.to_string_lossy();
    let is_for_headers = name == "CPATH" || name.ends_with("_INCLUDE_PATH");
    name.ends_with("PATH") && !is_for_headers || name == "GCC_EXEC_PREFIX"
}

/// An empty entry, as `PATH=/opt/bin:$UNSET` leaves, stands for the working folder too.
fn absolute_entries(list: &OsStr) -> Option<OsString> {
    let kept = env::join_paths(env::split_paths(list).filter(|entry| entry.is_absolute()));
    kept.ok().filter(|list| !list.is_empty())
}

/// The command that an environment variable such as `CC` names.
pub fn compiler_from(variable: &str, default: &str) -> Command {
    let words = env::var(variable).ok().and_then(|line| shlex::split(&line));
    let words = words.filter(|words| !words.is_empty()).unwrap_or_else(|| vec![default.into()]);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// Words as a shell would read them back.
pub fn quote<S: AsRef<str>>(words: &[S]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}
