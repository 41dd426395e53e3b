//! How a program ended.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// Completes "The program ...".
pub(crate) fn failure(status: ExitStatus) -> Option<String> {
    let Some(signal) = status.signal() else {
        return status
            .code()
            .filter(|code| *code != 0)
            .map(|code| format!("exited with status {code}"));
    };
    let names = [(4, "SIGILL"), (6, "SIGABRT"), (7, "SIGBUS"), (8, "SIGFPE"), (11, "SIGSEGV")];
    Some(match names.iter().find(|(number, _)| *number == signal) {
        Some((_, name)) => format!("crashed with {name}"),
        None => format!("was ended by signal {signal}"),
    })
}
