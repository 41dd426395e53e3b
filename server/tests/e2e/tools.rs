//! The programs that some tests need.

use std::process::Command;

/// Whether a test that needs `program` can go on. With `CI` set, a missing one is a failure.
pub fn have(program: &str) -> bool {
    available(program, Command::new(program).arg("--version").output().is_ok())
}

/// The same, for a need that takes more than starting a program to test.
#[expect(clippy::print_stderr, reason = "a skipped test must say so")]
pub fn available(need: &str, is_present: bool) -> bool {
    if !is_present {
        assert!(std::env::var_os("CI").is_none(), "{need} is not installed");
        eprintln!("skipped: {need} is not installed");
    }
    is_present
}
