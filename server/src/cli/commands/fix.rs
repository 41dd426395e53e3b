//! `looplens fix`: one loop's best fix, as a diff or written to disk.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use looplens_engine::opencl::is_kernel_file;
use looplens_engine::report::EditEntry;
use looplens_engine::{
    AnalyzedLoop, FileAnalysis, Fix, FixKind, PlacedFix, Report, Safety, Span, Workspace,
};
use serde_json::json;

use super::Status;
use super::location::Location;
use super::options::Common;
use super::output::{Format, print_json};
use super::verdicts::{printable, write_loop};

/// Print a loop's best fix as a diff, or apply it with its build change
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// Accept a fix that rests on an unchecked condition or changes a random stream
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    /// Change the files
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    common: Common,
}

/// Which fix a command is about.
#[derive(Args)]
pub struct Choice {
    /// The loop, an MPI call, a kernel, or a pragma that lacks a clause. FILE:LINE:COLUMN picks among loops on one line
    #[arg(value_name = "FILE:LINE")]
    location: Location,
    /// The kind of fix [default: openmp or rayon]
    #[arg(long, value_parser = kind_parser())]
    kind: Option<FixKind>,
}

/// Kinds go by their names in the JSON report.
fn kind_parser() -> impl TypedValueParser<Value = FixKind> {
    let names = FixKind::ALL.map(|kind| json!(kind).as_str().unwrap_or_default().to_owned());
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

/// What stands at a location, the loop if it is one, and its fixes or why it has none.
type Offered<'a> = (Span, Option<&'a AnalyzedLoop>, Result<Vec<&'a Fix>, String>);

impl Choice {
    /// If there is no such fix, this prints the report and the reason.
    pub fn find(
        &self,
        workspace: &Workspace,
        allow_unsafe: bool,
        format: Format,
    ) -> Result<Option<PlacedFix>> {
        let analysis = workspace.analyze(&self.location.file)?;
        for note in &analysis.notes {
            writeln!(io::stderr(), "note: {}", printable(note))?;
        }
        let (span, found, offered) = self.offered(&analysis, allow_unsafe)?;
        let chosen = offered.and_then(|fixes| self.among(&fixes, allow_unsafe));
        let why = match chosen {
            Ok(fix) => {
                return Ok(Some(PlacedFix { fix: fix.clone(), span, analysis: analysis.clone() }));
            }
            Err(why) => why,
        };
        match (format, found) {
            (Format::Json, _) => print_json(&Report::of_place(workspace, &analysis, span))?,
            (Format::Text, Some(found)) => {
                let file = workspace.display_path(analysis.source.path());
                write_loop(&mut anstream::stdout(), &file, &analysis.source, found)?
            }
            (Format::Text, None) => {}
        }
        writeln!(io::stderr(), "No fix: {}.", printable(&why))?;
        Ok(None)
    }

    fn offered<'a>(&self, analysis: &'a FileAnalysis, allow_unsafe: bool) -> Result<Offered<'a>> {
        let location = &self.location;
        if let Some(call) = location.find_call(analysis) {
            return Ok((call.span, None, call.fix().map(|fix| vec![fix]).map_err(str::to_owned)));
        }
        if is_kernel_file(analysis.source.path()) {
            let kernel = location.find_kernel(analysis)?;
            let mut fixes = kernel.fixes_at(&analysis.source, location.line).map_err(str::to_owned);
            // The unsafe one does the same with fewer work-items, so it is the better.
            fixes.iter_mut().for_each(|it| {
                it.sort_by_key(|fix| (fix.safety == Safety::Unsafe) != allow_unsafe)
            });
            return Ok((kernel.span, None, fixes));
        }
        if let Some((found, mend)) = analysis.mend_at(location.line) {
            return Ok((found.span, Some(found), Ok(vec![mend])));
        }
        let found = location.find_loop(analysis)?;
        let fixes = match self.kind {
            None | Some(FixKind::Openmp | FixKind::Rayon) if found.fixes.is_empty() => {
                Err(why_none(found))
            }
            None | Some(FixKind::Openmp | FixKind::Rayon) => Ok(found.fixes.iter().collect()),
            Some(kind) => found.transformation(kind).map(|fix| vec![fix]).map_err(str::to_owned),
        };
        Ok((found.span, Some(found), fixes))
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
        true => "the loop is parallel already".to_owned(),
        false => found.no_fix.as_ref().unwrap_or(&found.summary).clone(),
    }
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let workspace = arguments.common.workspace()?;
    let Some(placed) =
        arguments.choice.find(&workspace, arguments.allow_unsafe, arguments.common.format)?
    else {
        return Ok(Status::Negative);
    };
    let (mut report, fix) =
        (Report::of_place(&workspace, &placed.analysis, placed.span), &workspace.tidy(&placed.fix));
    let diff = workspace.diff(fix)?;
    if arguments.write {
        workspace.write(fix)?;
    }
    if arguments.common.format == Format::Json {
        report.edit = Some(EditEntry::new(fix, &diff, arguments.write));
        print_json(&report)?;
    } else {
        io::stdout().write_all(&diff)?;
        let state = if arguments.write { "Written" } else { "Add --write to apply it" };
        writeln!(io::stderr(), "{}. {state}.", printable(&fix.title))?;
        let prediction = placed.found().and_then(|found| found.get().prediction.clone());
        if let Some(prediction) = prediction.filter(|it| it.advises_against() && fix.is_threading())
        {
            writeln!(
                io::stderr(),
                "note: {}",
                printable(&prediction.explanation()[1..].join(" "))
            )?;
        }
        fix.follow_up.iter().try_for_each(|step| writeln!(io::stderr(), "{}", printable(step)))?;
    }
    Ok(Status::Done)
}
