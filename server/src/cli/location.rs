//! `FILE:LINE[:COLUMN]`, and the loop that it names.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, anyhow};
use looplens_engine::{AnalyzedLoop, FileAnalysis};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: PathBuf,
    pub line: u32,
    column: Option<u32>,
}

impl FromStr for Location {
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

impl Location {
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
