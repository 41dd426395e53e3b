//! `looplens fix`: one loop's best fix, as a diff or written to disk.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, ValueEnum};
use looplens_engine::report::{EditEntry, FixEntry};
use looplens_engine::{AnalyzedLoop, Fix, FixKind, Report, Safety};

use super::Status;
use super::location::Location;
use super::options::CompilerFlags;
use super::output::{Format, print_json};
use super::verdicts::{printable, write_loop};

/// Print a loop's best fix as a diff, or apply it with its build change
#[derive(Args)]
pub struct Arguments {
    /// The loop, or a pragma that lacks a clause. FILE:LINE:COLUMN picks among loops on one line
    #[arg(value_name = "FILE:LINE")]
    location: Location,
    /// The kind of fix [default: openmp or rayon]
    #[arg(long, value_enum)]
    kind: Option<Kind>,
    /// Accept a fix that rests on an unchecked condition or changes a random stream
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    /// Change the files
    #[arg(long)]
    write: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    flags: CompilerFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Openmp,
    Rayon,
}

impl Kind {
    fn matches(self, fix: &Fix) -> bool {
        match self {
            Self::Openmp => fix.kind == FixKind::Openmp,
            Self::Rayon => fix.kind == FixKind::Rayon,
        }
    }
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let workspace = arguments.flags.workspace()?;
    let analysis = workspace.analyze(&arguments.location.file)?;
    let file = workspace.display_path(analysis.source.path());
    for note in &analysis.notes {
        writeln!(io::stderr(), "note: {}", printable(note))?;
    }
    let (found, offered) = match analysis.mend_at(arguments.location.line) {
        Some((found, mend)) => (found, std::slice::from_ref(mend)),
        None => {
            let found = arguments.location.find_loop(&analysis)?;
            (found, found.fixes.as_slice())
        }
    };
    let mut report = Report::of_loop(&workspace, &analysis, found);
    let fix = match choose(&arguments, found, offered) {
        Ok(fix) => &workspace.tidy(fix),
        Err(why) => {
            match arguments.format {
                Format::Json => print_json(&report)?,
                Format::Text => {
                    write_loop(&mut anstream::stdout(), &file, &analysis.source, found)?
                }
            }
            writeln!(io::stderr(), "No fix: {}.", printable(&why))?;
            return Ok(Status::Negative);
        }
    };

    let diff = workspace.diff(fix)?;
    if arguments.write {
        workspace.write(fix)?;
    }
    if arguments.format == Format::Json {
        let diff = String::from_utf8_lossy(&diff).into_owned();
        report.edit = Some(EditEntry { fix: FixEntry::new(fix), diff, written: arguments.write });
        print_json(&report)?;
    } else {
        io::stdout().write_all(&diff)?;
        let state = if arguments.write { "Written" } else { "Add --write to apply it" };
        writeln!(io::stderr(), "{}. {state}.", printable(&fix.title))?;
        fix.follow_up.iter().try_for_each(|step| writeln!(io::stderr(), "{}", printable(step)))?;
    }
    Ok(Status::Done)
}

/// The safest fix that the arguments allow, or why there is none.
fn choose<'a>(
    arguments: &Arguments,
    found: &AnalyzedLoop,
    offered: &'a [Fix],
) -> Result<&'a Fix, String> {
    match offered.iter().find(|fix| arguments.kind.is_none_or(|kind| kind.matches(fix))) {
        Some(fix) if fix.safety < Safety::Unsafe || arguments.allow_unsafe => Ok(fix),
        Some(_) => Err("the only one is unsafe. Add --unsafe to accept its risk".to_owned()),
        None if !offered.is_empty() => Err("none is of that kind. Leave out --kind".to_owned()),
        None if found.is_parallel => Err("the loop is parallel already".to_owned()),
        None => Err(found.no_fix.as_ref().unwrap_or(&found.summary).clone()),
    }
}
