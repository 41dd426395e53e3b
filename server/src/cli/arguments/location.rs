//! `FILE:LINE[:COLUMN]`, and the loop that it names.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, anyhow};
use looplens_analysis::{
    AnalyzedCall, AnalyzedKernel, AnalyzedLoop, FileAnalysis, LoopRef, Workspace,
};
use looplens_source::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopLocator {
    pub file: PathBuf,
    pub line: u32,
    column: Option<u32>,
}

impl FromStr for LoopLocator {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        fn split(text: &str) -> Option<(&str, u32)> {
            let (rest, number) = text.rsplit_once(':')?;
            Some((rest, number.parse().ok().filter(|number| *number > 0)?))
        }
        let (rest, last) = split(text).ok_or("name the loop's line, as in main.c:12")?;
        Ok(match split(rest) {
            Some((file, line)) => Self { file: file.into(), line, column: Some(last) },
            None => Self { file: rest.into(), line: last, column: None },
        })
    }
}

impl std::fmt::Display for LoopLocator {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file.display(), self.line)
    }
}

impl LoopLocator {
    pub fn saved_loop(&self, workspace: &Workspace) -> Result<LoopRef> {
        let analysis = workspace.analyze(&self.file)?;
        let span = self.find_loop(&analysis)?.span;
        let index = analysis.loops.iter().take_while(|found| found.span != span).count();
        Ok(LoopRef { analysis, index })
    }

    /// The MPI call that starts on the line. Where a loop does too, only a column picks the call.
    pub fn find_call<'a>(&self, analysis: &'a FileAnalysis) -> Option<&'a AnalyzedCall> {
        let start = |span: Span| analysis.source.position(span.start);
        let mut on_line = analysis.calls.iter().filter(|call| start(call.span).line == self.line);
        let has_loop = analysis.loops.iter().any(|found| start(found.span).line == self.line);
        let picked = on_line.clone().rfind(|call| Some(start(call.span).column) <= self.column);
        picked.or(on_line.next().filter(|_| !has_loop))
    }

    /// The kernel that holds the line.
    pub fn find_kernel<'a>(&self, analysis: &'a FileAnalysis) -> Result<&'a AnalyzedKernel> {
        let line = |offset| analysis.source.position(offset).line;
        let mut kernels = analysis.kernels.iter();
        kernels
            .find(|it| (line(it.span.start)..=line(it.span.end)).contains(&self.line))
            .ok_or_else(|| {
                let starts = analysis.kernels.iter().map(|it| line(it.span.start));
                let cure = match starts.min_by_key(|start| start.abs_diff(self.line)) {
                    Some(nearest) => format!("The nearest starts on line {nearest}"),
                    None => "The file has no function that is marked `__kernel`".to_owned(),
                };
                anyhow!("line {} of {} is in no kernel. {cure}", self.line, self.file.display())
            })
    }

    /// The first loop that starts on the line, or the last to start at or before the column.
    pub fn find_loop<'a>(&self, analysis: &'a FileAnalysis) -> Result<&'a AnalyzedLoop> {
        let start = |found: &AnalyzedLoop| analysis.source.position(found.span.start);
        let mut on_line = analysis.loops.iter().filter(|found| start(found).line == self.line);
        let first = on_line.next();
        let picked = on_line.rfind(|found| Some(start(found).column) <= self.column);
        picked.or(first).ok_or_else(|| {
            let lines = analysis.loops.iter().map(|found| start(found).line);
            let cure = match lines.min_by_key(|line| line.abs_diff(self.line)) {
                Some(nearest) => format!("The nearest starts on line {nearest}"),
                None => "The file has no loop in the current build configuration".to_owned(),
            };
            anyhow!("no loop starts on line {} of {}. {cure}", self.line, self.file.display())
        })
    }
}
