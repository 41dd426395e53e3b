//! Why a build gave no program. Every message gives the cause and the cure.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use looplens_host::{ConfineError, ProcessError};

pub type Result<T, E = BuildError> = std::result::Result<T, E>;

const ENOSPC: i32 = 28;
/// As gcc, its linker, make and Cargo say it.
const SIGNS_OF_A_KILL: [&str; 4] =
    ["Killed signal terminated", "terminated with signal 9", "] Killed", "signal: 9, SIGKILL"];
const SIGNS_OF_AN_ERROR: [&str; 8] = [
    "error:",
    "ERROR:",
    "error[",
    "undefined reference",
    "CMake Error",
    ": *** ",
    "not found",
    "No such file",
];

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("the build failed in {tool}{}\n{cure}", quoted(first_error))]
    Failed { tool: String, first_error: Option<String>, cure: &'static str },
    #[error(
        "the build with {change} failed in {tool}{}\nThis is looplens's fault: your program \
         builds as it is. Please report it",
        quoted(first_error)
    )]
    OurFault { change: &'static str, tool: String, first_error: Option<String> },
    #[error("the build was killed in {0}, perhaps for lack of memory. Run it again")]
    Killed(String),
    #[error(
        "the project in {} builds no program. Add one that calls its code, or name its goal \
         with `build-args` in looplens.toml",
        .0.display()
    )]
    NoProgram(PathBuf),
    #[error(
        "the project has several programs. Choose one with --program, or `program` in looplens.toml: {}",
        .0.join(", ")
    )]
    Ambiguous(Vec<String>),
    #[error("the project has no program named {name}. It has: {}", known.join(", "))]
    UnknownProgram { name: String, known: Vec<String> },
    #[error("cannot understand what {tool} says of the project: {cause}. Update {tool}")]
    Description { tool: &'static str, cause: serde_json::Error },
    #[error("cannot prepare {} for the build: {cause}. Check its permissions and the free space", path.display())]
    Files { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Confine(#[from] ConfineError),
    #[error(transparent)]
    Process(#[from] ProcessError),
}

fn quoted(line: &Option<String>) -> String {
    line.as_ref().map_or(".".into(), |line| format!(": {line}"))
}

impl BuildError {
    /// For a build that works without `change`, which looplens has made.
    pub fn caused_by(self, change: &'static str) -> Self {
        match self {
            Self::Failed { tool, first_error, .. } => Self::OurFault { change, tool, first_error },
            other => other,
        }
    }

    /// It is the build's own answer, which another try would only repeat.
    pub fn is_lasting(&self) -> bool {
        matches!(
            self,
            Self::Failed { .. }
                | Self::Description { .. }
                | Self::Process(ProcessError::Start { .. })
                | Self::Confine(ConfineError::Forbidden { .. })
        )
    }

    /// For a tool that has failed. A full disk and a kill are told apart, because the code is then
    /// not at fault, and a trial must not be told that its fix does not build.
    pub(super) fn of_tool(
        tool: String,
        status: ExitStatus,
        log: &str,
        cure: &'static str,
        output: &Path,
    ) -> Self {
        if log.contains("No space left on device") {
            return files_error(output)(io::Error::from_raw_os_error(ENOSPC));
        }
        if status.code().is_none() || SIGNS_OF_A_KILL.iter().any(|sign| log.contains(sign)) {
            return Self::Killed(tool);
        }
        // CMake tells of each check in a line that starts so, and most that find nothing are no error.
        let mut lines = log.lines().filter(|line| !line.starts_with("-- "));
        let line = lines.find(|line| SIGNS_OF_AN_ERROR.iter().any(|it| line.contains(it)));
        let rest = lines.next().filter(|_| line.is_some_and(|it| it.starts_with("CMake Error")));
        let line = line.map(|line| format!("{line} {}", rest.unwrap_or_default().trim()));
        Self::Failed {
            tool,
            first_error: line.map(|it| it.trim().chars().take(400).collect()),
            cure,
        }
    }
}

pub fn files_error(path: &Path) -> impl Fn(io::Error) -> BuildError {
    move |cause| BuildError::Files { path: path.to_owned(), cause }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    fn message(log: &str) -> String {
        let status = ExitStatus::from_raw(2 << 8);
        BuildError::of_tool("make".into(), status, log, "Mend it", Path::new("/out")).to_string()
    }

    #[test]
    fn a_failure_quotes_the_first_error() {
        let log = "a.c:1: warning: old\n a.c:2: error: no x\nmake: *** [a] Error 1\n";
        assert_eq!(message(log), "the build failed in make: a.c:2: error: no x\nMend it");
        let log = "-- Looking for x - not found\nCMake Error at a:1 (message):\n  No y\n";
        assert!(message(log).ends_with(": CMake Error at a:1 (message): No y\nMend it"));
        assert_eq!(message("stopped\n"), "the build failed in make.\nMend it");
    }

    #[test]
    fn the_code_is_not_blamed_for_a_full_disk_or_a_kill() {
        let full = message("a.c: fatal error: No space left on device");
        assert!(full.starts_with("cannot prepare /out for the build: No space left"), "{full}");
        let killed = message("cc: fatal error: Killed signal terminated program cc1");
        assert!(killed.starts_with("the build was killed in make"), "{killed}");
    }
}
