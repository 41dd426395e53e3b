//! `looplens completions`: a shell's completion script.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Arg, Args};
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
    let mut commands =
        command_line().mut_subcommand("schema", |it| it.mut_arg("of", without_hidden));
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut commands, "looplens", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Done)
}

/// The script for bash would offer hidden values too.
fn without_hidden(argument: Arg) -> Arg {
    let mut values = argument.get_possible_values();
    values.retain(|value| !value.is_hide_set());
    argument.value_parser(values)
}
