//! Starts the programs that the user has installed, in such a way that no project can choose them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::Command;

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
    dump_no_core(&mut command);
    command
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

#[allow(unsafe_code)]
fn dump_no_core(command: &mut Command) {
    let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `setrlimit` is a plain system call, and the closure allocates nothing.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_CORE, &none);
            Ok(())
        });
    }
}
