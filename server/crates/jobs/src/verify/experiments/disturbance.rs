//! Runs the unchanged program with one loop skipped, or delayed. What then changes rests on that
//! loop's result, or on its time.

use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::Duration;

use looplens_analysis::{LoopRef, PlacedFix};
use looplens_frontend::rust::{IterationStart, ParsedFile};
use looplens_rewrite::FixKind;
use looplens_source::c_text::tokens;
use looplens_source::{Edit, FileEdit, Language, SourceFile, Span};

use super::facts::{WitnessLog, Witnessed, build_marked, rust_call};
use super::pinning::{Pinner, Pinning};
use crate::run::RunError;
use crate::scratch::{RunOptions, ScratchArea, ScratchCopy, Variation, before_statement};
use crate::verify::compare::RunOutput;

/// As many as the runtime has room for.
const MOST_REGIONS: usize = 1024;
/// A delay is this many times the whole run, and this much more.
const DELAY_FACTOR: u32 = 3;
const DELAY_MARGIN: Duration = Duration::from_millis(1100);
const SIGABRT: i32 = 6;
/// A program that its standard library ends so has tripped over missing data, and has not judged a
/// result.
const ACCIDENTS: [&[&str]; 3] = [
    &["out of bounds", "out of range", "`None` value", "by zero", "divisor of zero", "overflow"],
    &["std::out_of_range", "std::length_error", "std::bad_", "include/c++/"],
    &["free(): ", "alloc(): ", "double free or corruption"],
];

/// The code whose effect a fix must keep.
#[derive(Clone)]
pub struct Region {
    pub source: Arc<SourceFile>,
    span: Span,
    is_kernel: bool,
}

/// What came of skipping a region.
pub struct SkippedRun {
    pub run: RunOutput,
    pub was_entered: bool,
}

pub struct Disturber<'a> {
    scratch: &'a ScratchArea<'a>,
    /// Made at the first need.
    copy: Option<ScratchCopy<'a>>,
    /// The regions of the last build, by site.
    built: Vec<Region>,
    /// Those that the next build takes along, so that a job needs only one.
    expected: Vec<Region>,
}

impl PartialEq for Region {
    fn eq(&self, other: &Self) -> bool {
        self.span == other.span && self.source.path() == other.source.path()
    }
}

impl From<&LoopRef> for Region {
    fn from(found: &LoopRef) -> Self {
        Self { source: found.source().clone(), span: found.get().span, is_kernel: false }
    }
}

impl From<&PlacedFix> for Region {
    /// A call's region is the loop that holds it.
    fn from(PlacedFix { analysis, span, fix }: &PlacedFix) -> Self {
        let around = analysis.loops.iter().map(|it| it.span).filter(|it| it.encloses(*span));
        Self {
            source: analysis.source.clone(),
            span: around.min_by_key(|it| it.range().len()).unwrap_or(*span),
            is_kernel: fix.kind == FixKind::OpenclVector,
        }
    }
}

impl Region {
    pub fn is_rust(&self) -> bool {
        Language::of(self.source.path()) == Some(Language::Rust)
    }

    fn marks(&self, site: usize) -> Option<Vec<Edit>> {
        let Self { source, span, .. } = self;
        if self.is_kernel {
            return Some(vec![Edit::insert(
                start_of_body(source.bytes(), span.start)?,
                " return;",
            )]);
        } else if !self.is_rust() {
            let test = format!("if (looplens_skips({site})) {{}} else");
            return Some(vec![before_statement(source, span.start, &test)]);
        }
        let (whole, begins) = ParsedFile::new(source).iteration_of(*span)?;
        let call = rust_call("looplens_skips", &[&site.to_string()], "i32");
        let (open, inner, close) = match begins {
            IterationStart::Block(at) => {
                ("{", Edit::insert(at, format!(" if looplens_{site} != 0 {{ break; }}")), "}")
            }
            IterationStart::Item(at) => {
                let link = format!(".take(if looplens_{site} != 0 {{ 0 }} else {{ !0 }})");
                ("({", Edit::insert(at, link), "})")
            }
        };
        let entry = Edit::insert(whole.start, format!("{open} let looplens_{site} = {call}; "));
        Some(vec![entry, inner, Edit::insert(whole.end, close)])
    }
}

/// Just inside the first function that ends after an offset.
fn start_of_body(text: &[u8], offset: usize) -> Option<usize> {
    let (mut depth, mut start) = (0, 0);
    tokens(text).find_map(|(_, span)| {
        let step = i32::from(&text[span.range()] == b"{") - i32::from(&text[span.range()] == b"}");
        start = if depth == 0 { span.end } else { start };
        depth += step;
        (step < 0 && depth == 0 && span.end > offset).then_some(start)
    })
}

impl SkippedRun {
    /// It crashed or hung for want of the loop, which does not show that a result is compared.
    pub fn is_accident(&self) -> bool {
        let outcome = &self.run.outcome;
        let Some(status) = outcome.exit.map(|exit| exit.status) else { return true };
        // A shell passes a signal on in its own status.
        let signal = status.signal().or(status.code().filter(|it| *it > 128).map(|it| it - 128));
        let stderr = String::from_utf8_lossy(&outcome.read(&outcome.stderr)).into_owned();
        signal.is_some_and(|it| it != SIGABRT)
            || !status.success() && ACCIDENTS.concat().iter().any(|it| stderr.contains(it))
    }
}

impl<'a> Disturber<'a> {
    pub fn new(scratch: &'a ScratchArea<'a>, expected: Vec<Region>) -> Self {
        Self { scratch, copy: None, built: Vec::new(), expected }
    }

    /// `None` if the program does not build with a mark there.
    pub fn skip(
        &mut self,
        region: &Region,
        pinner: &Pinner,
        limit: Duration,
    ) -> Result<Option<SkippedRun>, RunError> {
        let scratch = self.scratch;
        let Some((site, copy)) = self.build_for(region)? else { return Ok(None) };
        let environment = vec![("LOOPLENS_SKIP", site.to_string().into())];
        let mut options = RunOptions { environment, limit: Some(limit), ..RunOptions::default() };
        let facts = WitnessLog::of_run(scratch, &mut options)?;
        let run = pinner.run(copy, Pinning::Usual, &options)?;
        Ok(Some(SkippedRun {
            run,
            was_entered: region.is_kernel || facts.hold(site, Witnessed::Ran),
        }))
    }

    /// `usual` is how long the program takes.
    pub fn stall(
        &mut self,
        region: &Region,
        pinner: &Pinner,
        usual: Duration,
        limit: Duration,
    ) -> Result<Option<RunOutput>, RunError> {
        let built = if region.is_kernel { None } else { self.build_for(region)? };
        let Some((site, copy)) = built else { return Ok(None) };
        let delay = usual * DELAY_FACTOR + DELAY_MARGIN;
        let environment = vec![
            ("LOOPLENS_STALL", site.to_string().into()),
            ("LOOPLENS_DELAY", delay.as_millis().to_string().into()),
        ];
        let options =
            RunOptions { environment, limit: Some(limit + delay), ..RunOptions::default() };
        pinner.run(copy, Pinning::Usual, &options).map(Some)
    }

    /// A mark in one of the other regions may break the build, as it does in a `const fn`.
    fn build_for(
        &mut self,
        region: &Region,
    ) -> Result<Option<(usize, &mut ScratchCopy<'a>)>, RunError> {
        if !self.built.contains(region) {
            let mut all = vec![region.clone()];
            for other in std::mem::take(&mut self.expected) {
                if !all.contains(&other) && all.len() < MOST_REGIONS {
                    all.push(other);
                }
            }
            if !self.build(&all)? && all.len() > 1 {
                self.build(&all[..1])?;
            }
        }
        Ok(self.built.iter().position(|it| it == region).zip(self.copy.as_mut()))
    }

    fn build(&mut self, regions: &[Region]) -> Result<bool, RunError> {
        let (mut change, mut marked) = (Variation::default(), Vec::new());
        let mut outer_first = regions.to_vec();
        outer_first.sort_by_key(|it| (it.span.start, std::cmp::Reverse(it.span.end)));
        for region in outer_first {
            if let Some(edits) = region.marks(marked.len()) {
                change.edit(FileEdit { source: region.source.clone(), edits });
                marked.push(region);
            }
        }
        let copy = match &mut self.copy {
            Some(copy) => copy,
            none => none.insert(self.scratch.copy()?),
        };
        let has_built = !marked.is_empty() && build_marked(self.scratch, copy, change)?;
        self.built = if has_built { marked } else { Vec::new() };
        Ok(has_built)
    }
}
