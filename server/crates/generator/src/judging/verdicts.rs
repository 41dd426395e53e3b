//! Asks `looplens analyze` about a program's loops.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::writing::{Files, Program};

pub struct Answer {
    pub line: usize,
    pub column: usize,
    pub is_independent: bool,
    /// The title of the fix that `looplens fix` would apply without `--unsafe`.
    pub default_fix: Option<String>,
}

#[derive(Deserialize)]
struct Report {
    loops: Vec<Loop>,
}

#[derive(Deserialize)]
struct Loop {
    line: usize,
    column: usize,
    verdict: String,
    fixes: Vec<Fix>,
}

#[derive(Deserialize)]
struct Fix {
    kind: String,
    title: String,
    safety: String,
}

/// For each case, the first loop on its line.
pub fn ask(
    looplens: &Path,
    folder: &Path,
    program: &Program,
    files: &Files,
) -> Result<Vec<Option<Answer>>> {
    let mut command = Command::new(looplens);
    command
        .args(["analyze", program.language.sources()[0], "--format", "json"])
        .current_dir(folder);
    let done = command.output().with_context(|| format!("cannot start {}", looplens.display()))?;
    let said = String::from_utf8_lossy(&done.stderr);
    ensure!(done.status.success(), "looplens failed in {}: {said}", folder.display());
    let report: Report = serde_json::from_slice(&done.stdout)?;
    let answer = |line| report.loops.iter().find(|it| it.line == line).map(Answer::of);
    Ok(program.lines(files).into_iter().map(answer).collect())
}

impl Answer {
    fn of(found: &Loop) -> Self {
        let best = found.fixes.iter().find(|fix| ["openmp", "rayon"].contains(&&*fix.kind));
        Self {
            line: found.line,
            column: found.column,
            is_independent: found.verdict == "independent",
            default_fix: best.filter(|fix| fix.safety != "unsafe").map(|fix| fix.title.clone()),
        }
    }
}
