//! Which fix a command is about: a location, and perhaps a kind.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use looplens_analysis::{AnalyzedLoop, FileAnalysis, PlacedFix, Workspace, is_kernel_file};
use looplens_depend::Safety;
use looplens_jobs::asking::AskOptions;
use looplens_report::Reporter;
use looplens_report::json::Report;
use looplens_rewrite::{Fix, FixKind};
use looplens_source::Span;
use serde_json::json;

use super::location::LoopLocator;
use crate::cli::asking;
use crate::cli::output::{Format, print_json};
use crate::cli::text::style::printable;
use crate::cli::text::verdicts::write_loop;

/// Which fix a command is about.
#[derive(Args)]
pub struct Choice {
    /// The loop, an MPI call, a kernel, or a pragma that lacks a clause or is ignored. FILE:LINE:COLUMN picks among loops on one line
    #[arg(value_name = "FILE:LINE")]
    location: LoopLocator,
    /// The kind of fix [default: openmp or rayon]
    #[arg(long, value_parser = kind_parser())]
    kind: Option<FixKind>,
}

/// Kinds go by their names in the JSON report.
fn kind_parser() -> impl TypedValueParser<Value = FixKind> {
    let names = FixKind::ALL.map(|kind| json!(kind).as_str().unwrap_or_default().to_owned());
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

/// What stands at a location, and its fixes or why it has none.
type Offered<'a> = (Span, Result<Vec<&'a Fix>, String>);

impl Choice {
    /// Asks the build all that bears on the fix.
    pub fn ask(&self, workspace: &Workspace, options: Option<AskOptions>) -> Result<()> {
        let (Some(options), file) = (options, &self.location.file) else { return Ok(()) };
        asking::learn_flags(workspace, Some(options.clone()), [file.as_path()])?;
        let analysis = workspace.analyze(file)?;
        let edits_build =
            |fix: &&Fix| fix.files.iter().any(|it| it.source.path() != analysis.source.path());
        if self.offered(&analysis, true)?.1.is_ok_and(|fixes| fixes.iter().any(edits_build)) {
            asking::prove_edit(workspace, options, file)?;
        }
        Ok(())
    }

    /// If there is no such fix, this prints the report and the reason.
    pub fn find(
        &self,
        reporter: &Reporter,
        allow_unsafe: bool,
        format: Format,
    ) -> Result<Option<PlacedFix>> {
        let (workspace, file) = (&reporter.workspace, reporter.file(&self.location.file)?);
        let analysis = &file.analysis;
        for note in &analysis.notes {
            writeln!(io::stderr(), "note: {}", printable(note))?;
        }
        let (span, offered) = self.offered(analysis, allow_unsafe)?;
        let chosen = offered.and_then(|fixes| self.among(&fixes, allow_unsafe));
        let why = match chosen {
            Ok(fix) => {
                return Ok(Some(PlacedFix { fix: fix.clone(), span, analysis: analysis.clone() }));
            }
            Err(why) => why,
        };
        match (format, file.loop_at(span)) {
            (Format::Json, _) => print_json(&Report::of_place(workspace, &file, span))?,
            (Format::Text, Some(found)) => {
                let name = workspace.display_path(analysis.source.path());
                write_loop(&mut anstream::stdout(), &name, &analysis.source, found)?
            }
            (Format::Text, None) => {}
        }
        writeln!(io::stderr(), "No fix: {}.", printable(&why))?;
        Ok(None)
    }

    fn offered<'a>(&self, analysis: &'a FileAnalysis, allow_unsafe: bool) -> Result<Offered<'a>> {
        let location = &self.location;
        if let Some(call) = location.find_call(analysis) {
            return Ok((call.span, call.fix().map(|fix| vec![fix]).map_err(str::to_owned)));
        }
        if is_kernel_file(analysis.source.path()) {
            let kernel = location.find_kernel(analysis)?;
            let mut fixes = kernel.fixes_at(&analysis.source, location.line).map_err(str::to_owned);
            // The unsafe one does the same with fewer work-items, so it is the better.
            fixes.iter_mut().for_each(|it| {
                it.sort_by_key(|fix| (fix.safety == Safety::Unsafe) != allow_unsafe)
            });
            return Ok((kernel.span, fixes));
        }
        if let Some((found, mend)) = analysis.mend_at(location.line) {
            return Ok((found.span, Ok(vec![mend])));
        }
        let found = location.find_loop(analysis)?;
        let fixes = match self.kind {
            None | Some(FixKind::Openmp | FixKind::Rayon) if found.fixes.is_empty() => {
                Err(why_none(found))
            }
            None | Some(FixKind::Openmp | FixKind::Rayon) => Ok(found.fixes.iter().collect()),
            Some(kind) => found.transformation(kind).map(|fix| vec![fix]).map_err(str::to_owned),
        };
        Ok((found.span, fixes))
    }

    /// The first fix that the arguments allow, or why there is none.
    fn among<'a>(&self, offered: &[&'a Fix], allow_unsafe: bool) -> Result<&'a Fix, String> {
        match offered.iter().find(|fix| self.kind.is_none_or(|kind| kind == fix.kind)) {
            Some(fix) if fix.safety < Safety::Unsafe || allow_unsafe => Ok(fix),
            Some(_) => Err("the only one is unsafe. Add --unsafe to accept its risk".to_owned()),
            None => Err("none is of that kind. Leave out --kind".to_owned()),
        }
    }
}

fn why_none(found: &AnalyzedLoop) -> String {
    match found.is_parallel {
        true if found.is_ignored => {
            "the loop has a pragma, which the build ignores. Compile and link with -fopenmp"
                .to_owned()
        }
        true => "the loop is parallel already".to_owned(),
        false => found.no_fix.as_ref().unwrap_or(&found.summary).clone(),
    }
}
