//! One module for each command.

mod analyze;
mod check;
mod completions;
mod crosscheck;
mod doctor;
mod explain;
mod fix;
mod lsp;
mod machine;
mod predict;
mod roofline;
mod scale;
mod schema;
mod survey;
mod tune;
mod verify;

use anyhow::Result;
use clap::Subcommand;

use self::survey::{import, rank, report};

#[derive(Subcommand)]
pub enum CliCommand {
    Analyze(analyze::Arguments),
    Survey(survey::Arguments),
    Report(report::Arguments),
    Fix(fix::Arguments),
    Explain(explain::Arguments),
    Crosscheck(crosscheck::Arguments),
    Check(check::Arguments),
    Predict(predict::Arguments),
    Verify(verify::Arguments),
    Tune(tune::Arguments),
    Scale(scale::Arguments),
    Roofline(roofline::Arguments),
    Import(import::Arguments),
    Rank(rank::Arguments),
    Machine(machine::Arguments),
    Doctor(doctor::Arguments),
    Schema(schema::Arguments),
    Completions(completions::Arguments),
    Lsp(lsp::Arguments),
}

/// How a command ended. An error is [`Status::Failed`] too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    /// The answer is no: there is no fix, say.
    Negative,
    /// The command could not do all of its job, and has said why.
    Failed,
    /// The command stands in for a program, which ended so.
    OfProgram(u8),
}

impl CliCommand {
    pub fn run(self) -> Result<Status> {
        match self {
            Self::Analyze(arguments) => analyze::run(arguments),
            Self::Survey(arguments) => survey::run(arguments),
            Self::Import(arguments) => import::run(arguments),
            Self::Rank(arguments) => rank::run(arguments).map(Status::OfProgram),
            Self::Report(arguments) => report::run(arguments),
            Self::Fix(arguments) => fix::run(arguments),
            Self::Explain(arguments) => explain::run(arguments),
            Self::Crosscheck(arguments) => crosscheck::run(arguments),
            Self::Check(arguments) => check::run(arguments),
            Self::Roofline(arguments) => roofline::run(arguments),
            Self::Scale(arguments) => scale::run(arguments),
            Self::Predict(arguments) => predict::run(arguments),
            Self::Verify(arguments) => verify::run(arguments),
            Self::Tune(arguments) => tune::run(arguments),
            Self::Machine(arguments) => machine::run(arguments),
            Self::Doctor(arguments) => doctor::run(arguments),
            Self::Schema(arguments) => schema::run(arguments),
            Self::Completions(arguments) => completions::run(arguments),
            Self::Lsp(_) => lsp::run(),
        }
    }
}
