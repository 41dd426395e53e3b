//! `looplens rank`: what a launcher starts in place of each rank of an MPI program.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use looplens_host::{Cancel, Stream, run_rank};

/// Run and sample one MPI rank, for a batch script. `looplens import FOLDER` then merges the ranks
#[derive(Args)]
pub struct Arguments {
    /// A folder that every node can write in
    #[arg(long, value_name = "FOLDER")]
    output: PathBuf,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// The program's streams and its exit status pass through, so the launcher sees no difference.
pub fn run(Arguments { output, command }: Arguments) -> Result<u8> {
    let pass_on = &mut |stream, bytes: &[u8]| {
        let _ = match stream {
            Stream::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Stream::Stderr => io::stderr().write_all(bytes),
        };
    };
    Ok(run_rank(&output, (&command[0], &command[1..]), &Cancel::on_interrupt(), pass_on)?)
}
