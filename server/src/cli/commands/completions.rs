//! `looplens completions`: a shell's completion script.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use clap_complete::Shell;

use super::Status;
use crate::cli::command_line;

/// Print the script that lets a shell complete looplens's commands and options
#[derive(Args)]
pub struct Arguments {
    /// The shell that will read it
    shell: Shell,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command_line(), "looplens", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Done)
}
