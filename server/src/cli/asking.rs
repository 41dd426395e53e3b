//! Asks the build before a command looks at verdicts, if that command may run it.

use std::path::Path;

use anyhow::Result;
use looplens_analysis::Workspace;
use looplens_jobs::asking::{AskOptions, Asker};

use super::text::progress;

/// Learns how the files are compiled. A build that fails leaves a note in their analyses.
pub fn learn_flags<'a>(
    workspace: &Workspace,
    options: Option<AskOptions>,
    files: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let Some(options) = options else { return Ok(()) };
    Ok(progress::run_first(|cancel, progress| {
        let mut asker = Asker::new(workspace, options, cancel);
        files.into_iter().try_for_each(|file| asker.learn_flags(file, progress))
    })?)
}

/// Proves the edit to the build that the file's fixes make.
pub fn prove_edit(workspace: &Workspace, options: AskOptions, file: &Path) -> Result<()> {
    Ok(progress::run_first(|cancel, progress| {
        Asker::new(workspace, options, cancel).prove_edit(file, progress)
    })?)
}
