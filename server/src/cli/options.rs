//! The options that several commands share.

use anyhow::{Context, Result, anyhow};
use clap::Args;
use looplens_engine::{Settings, Workspace, split_words};

#[derive(Args)]
pub struct CompilerFlags {
    /// Compiler flags for C and C++, such as "-Iinclude -DN=100"
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Vec<String>,
}

impl CompilerFlags {
    /// A workspace on the working directory, with these flags.
    pub fn workspace(&self) -> Result<Workspace> {
        let cflags = split_words(&self.cflags.join(" "))
            .map_err(|cause| anyhow!("cannot read --cflags: {cause}"))?;
        let root = std::env::current_dir().context("cannot find the working directory")?;
        Ok(Workspace::new(&root, Settings { cflags, ..Settings::default() }))
    }
}
