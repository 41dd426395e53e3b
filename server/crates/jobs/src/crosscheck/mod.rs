//! Holds the front ends against the compilers. From each independent loop, every function and global
//! that clang's or rustc's own IR reaches must be one that the analysis accounted for.

mod compare;
mod compile;
mod harmless;
mod program;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use looplens_analysis::{Account, AnalyzedLoop, Need};
use looplens_depend::Verdict;
use looplens_llvm::{Location, Reached, Region, Visit, reach};
use looplens_source::{Position, SourceFile};
use schemars::JsonSchema;
use serde::Serialize;

use self::compare::Comparison;
use self::compile::{Compiler, real_path};
use self::program::Program;
use crate::run::{Job, OnProgress, RunError};

/// How the independent loops stand against the compilers' IR.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Crosscheck {
    /// The independent loops that were compared.
    pub held: usize,
    /// Those of which the compiler made no code, as in a template that nothing uses.
    pub without_code: usize,
    /// Those in files that could not be compiled.
    pub not_compiled: usize,
    pub discrepancies: Vec<Discrepancy>,
    /// The files that could not be read or compiled, each with the first error.
    pub failures: Vec<String>,
}

/// Something that the compiler reaches from a loop, and that the analysis did not account for.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Discrepancy {
    /// The loop's file, line and column.
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub kind: DiscrepancyKind,
    pub message: String,
    /// The calls from the loop to it, each with the place where it is made.
    pub path: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DiscrepancyKind {
    /// One of the project's functions.
    Function,
    /// A function that none of the compiled files defines.
    Outside,
    /// A use of a global that can change.
    Global,
    /// A store to a global.
    Store,
    /// A global that the analysis knows by a name which the compiler has not.
    Renamed,
    IndirectCall,
    Assembly,
}

#[derive(Debug, thiserror::Error)]
pub enum CrosscheckError {
    #[error("no clang was found, and only its IR can be read for C and C++. Install clang")]
    NoClang,
    #[error(transparent)]
    Run(RunError),
}

wraps!(CrosscheckError::Run(RunError));

/// The translation units among `files` are also those in which a definition is looked for.
pub fn crosscheck(
    job: &Job,
    files: &[PathBuf],
    progress: OnProgress,
) -> Result<Crosscheck, CrosscheckError> {
    let mut checker =
        Checker { job, files, compiler: Compiler::new(job), result: Crosscheck::default() };
    for file in files {
        if job.cancel.is_cancelled() {
            return Err(RunError::Cancelled.into());
        }
        match checker.check_file(file, progress) {
            Err(CrosscheckError::Run(RunError::Workspace(cause))) => {
                checker.compiler.failures.push(cause.to_string());
            }
            outcome => outcome?,
        }
        job.workspace.forget(file);
    }
    Ok(Crosscheck { failures: checker.compiler.failures, ..checker.result })
}

struct Checker<'a> {
    job: &'a Job<'a>,
    files: &'a [PathBuf],
    compiler: Compiler<'a>,
    result: Crosscheck,
}

impl Checker<'_> {
    fn check_file(&mut self, file: &Path, progress: OnProgress) -> Result<(), CrosscheckError> {
        let workspace = self.job.workspace;
        let analysis = workspace.analyze_for(file, &Need::Verdicts, None)?;
        let loops =
            Vec::from_iter(analysis.loops.iter().filter(|it| it.verdict == Verdict::Independent));
        if loops.is_empty() {
            return Ok(());
        }
        let Some(lowered) = workspace.lower(&analysis.source)? else { return Ok(()) };
        let program = Program::of(file, &lowered, self.files, &mut self.compiler, progress)?;
        if program.homes.is_empty() {
            self.result.not_compiled += loops.len();
            return Ok(());
        }
        let mut accounts = lowered.accounts();
        for found in loops {
            let account = with_real_paths(accounts.remove(&found.span).unwrap_or_default());
            self.check_loop(&analysis.source, found, &account, &program);
        }
        Ok(())
    }

    fn check_loop(
        &mut self,
        source: &SourceFile,
        found: &AnalyzedLoop,
        account: &Account,
        program: &Program,
    ) {
        let workspace = self.job.workspace;
        let [start, end] = [found.span.start, found.span.end].map(|it| source.position(it));
        let places = (start.line, start.column)..(end.line, end.column);
        let region = &Region { file: real_path(source.path()), places };
        let homes = Vec::from_iter(program.homes.iter().filter(|it| it.has_code(region)));
        let modules = &Vec::from_iter(program.modules.iter().map(AsRef::as_ref));
        self.result.held += usize::from(!homes.is_empty());
        self.result.without_code += usize::from(homes.is_empty());
        let mut all = Vec::new();
        for home in &homes {
            let visits = &reach(home, modules, region);
            let comparison = Comparison { workspace, account, read: &program.read, region, visits };
            for (at, kind) in comparison.discrepancies() {
                let mut path = Vec::from_iter(comparison.path(&visits[at]).map(|it| self.step(it)));
                path.reverse();
                all.push((kind, self.message(&visits[at], kind), path));
            }
            all.extend(comparison.renamed(modules).map(|name| {
                let message =
                    format!("has no global `{name}`, so that may be another one's second name");
                (DiscrepancyKind::Renamed, message, Vec::new())
            }));
        }
        let (mut seen, Position { line, column }) = (BTreeSet::new(), start);
        for (kind, message, path) in all.into_iter().filter(|it| seen.insert(it.1.clone())) {
            let file = workspace.display_path(source.path());
            self.result.discrepancies.push(Discrepancy { file, line, column, kind, message, path });
        }
    }

    fn message(&self, visit: &Visit, kind: DiscrepancyKind) -> String {
        let name = name(visit);
        match (kind, visit.reached) {
            (_, Reached::Function(symbol)) => {
                let place = self.place("of", symbol.origin.as_ref().map(|it| &it.at));
                format!("calls {name}{place}, which looplens did not follow")
            }
            (DiscrepancyKind::Outside, _) => {
                format!("calls {name}, for which looplens used no model")
            }
            (DiscrepancyKind::Store, _) => format!("writes {name}, and looplens saw no such write"),
            (DiscrepancyKind::Global, _) => format!("uses {name}, and looplens saw no such use"),
            _ => format!(
                "has {name}{}, which looplens did not account for",
                self.place("at", visit.at)
            ),
        }
    }

    fn step(&self, visit: &Visit) -> String {
        format!("{}{}", name(visit), self.place("from", visit.at))
    }

    fn place(&self, word: &str, at: Option<&Location>) -> String {
        // The standard library of Rust lies under the hash of its commit.
        let at = at.filter(|it| !it.file.starts_with("/rustc"));
        let show = |at: &Location| {
            format!(" {word} {}:{}", self.job.workspace.display_path(&at.file), at.line)
        };
        at.map(show).unwrap_or_default()
    }
}

fn name(visit: &Visit) -> String {
    match visit.reached {
        Reached::Function(symbol) | Reached::Outside(symbol) => format!("{}()", symbol.name()),
        Reached::Global { symbol, .. } => format!("`{}`", symbol.name()),
        Reached::IndirectCall { .. } => "a call through a pointer".into(),
        Reached::Assembly => "inline assembly".into(),
    }
}

fn with_real_paths(account: Account) -> Account {
    let real = |(file, line): (PathBuf, u32)| (real_path(&file), line);
    Account {
        followed: account.followed.into_iter().map(|(line, name)| (real(line), name)).collect(),
        resolved_calls: account.resolved_calls.into_iter().map(real).collect(),
        ..account
    }
}
