//! Builds a copy with some loops marked, and runs it once for each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use looplens_analysis::{Error, LoopRef, Workspace};
use looplens_depend::{Explanation, ObservedDependence, RunJudge};
use looplens_host::trace::TraceServer;
use looplens_ir::{FunctionId, Loop, Unit};
use looplens_probe::trace::{LOOP, SOCKET, TraceBudget};
use looplens_probe::{TRACE, TRACE_IN_C, TRACE_IN_RUST};
use looplens_project::BuildError;
use looplens_rewrite::Refusal;
use looplens_source::{Edit, FileEdit, Span};

use super::call_path::{CallPaths, lines_of};
use super::error::{CheckError, UncheckedLoop};
use super::marks::Marking;
use super::observation::Observation;
use super::stored::Record;
use super::{CheckBudget, reading};
use crate::run::{OnProgress, Progress, RunError};
use crate::scratch::{RunOptions, ScratchArea, ScratchCopy, Variation};

const SHADOW_BYTES: u64 = 1 << 30;
/// Once the budget is spent, a program that ends within this time gives the exact share.
const GRACE_MILLISECONDS: u64 = 1000;

/// The loop in each instantiation of its function.
type Instantiations<'a> = Vec<(FunctionId, &'a Loop)>;

pub(super) struct Checker<'a> {
    scratch: &'a ScratchArea<'a>,
    copy: ScratchCopy<'a>,
    /// The marks number them in this order, which the other lists share.
    loops: &'a [LoopRef],
    markings: Vec<Marking>,
    results: Vec<Result<Record, UncheckedLoop>>,
    budget: TraceBudget,
}

impl<'a> Checker<'a> {
    pub fn new(
        scratch: &'a ScratchArea<'a>,
        loops: &'a [LoopRef],
        budget: CheckBudget,
    ) -> Result<Self, CheckError> {
        let mut markings = vec![Marking::default(); loops.len()];
        let all: Vec<_> = (0..loops.len()).collect();
        for_each_loop(scratch.job.workspace, loops, &all, |number, judge, unit, instances| {
            let (function, subject) = instances[0];
            let watched = judge.watched(function, subject);
            markings[number] = Marking::new(
                loops[number].source(),
                unit,
                unit.function(function),
                subject,
                &watched,
            );
            Ok(())
        })?;
        let CheckBudget { accesses, entries } = budget;
        let budget = TraceBudget {
            accesses,
            entries,
            shadow_bytes: SHADOW_BYTES,
            grace_milliseconds: GRACE_MILLISECONDS,
        };
        let results = loops.iter().map(|_| Err(UncheckedLoop::NeverRan)).collect();
        Ok(Self { scratch, copy: scratch.copy()?, loops, markings, results, budget })
    }

    pub fn run(
        mut self,
        progress: OnProgress,
    ) -> Result<Vec<Result<Record, UncheckedLoop>>, CheckError> {
        progress(Progress::Stage("Building a marked copy"));
        let marked = self.build((0..self.loops.len()).collect(), true, progress)?;
        let obscured = self.trace_each(&marked, progress)?;
        if !obscured.is_empty() {
            progress(Progress::Stage(
                "Building again without vector instructions, which blur the accesses",
            ));
            let marked = self.build(obscured, false, progress)?;
            self.trace_each(&marked, progress)?;
        }
        Ok(self.results)
    }

    /// Returns those of the loops that could be marked.
    fn build(
        &mut self,
        mut numbers: Vec<usize>,
        may_vectorize: bool,
        progress: OnProgress,
    ) -> Result<Vec<usize>, CheckError> {
        let (mut change, module) = (self.flags(may_vectorize)?, self.scratch.place(TRACE_IN_RUST)?);
        numbers.sort_by_key(|number| self.loops[*number].index);
        let mut blanked = BTreeSet::new();
        numbers.retain(|&number| {
            let (found, marking) = (&self.loops[number], &self.markings[number]);
            let marked =
                marking.edits(found, number, &module).map(|FileEdit { source, mut edits }| {
                    let registers = marking
                        .registers
                        .iter()
                        .filter(|it| blanked.insert((found.source().path(), **it)));
                    edits.extend(
                        registers.map(|span| Edit::replace(*span, " ".repeat(span.range().len()))),
                    );
                    change.edit(FileEdit { source, edits });
                });
            marked
                .map_err(|Refusal(why)| self.results[number] = Err(UncheckedLoop::CannotMark(why)))
                .is_ok()
        });
        if numbers.is_empty() {
            return Ok(numbers);
        }
        match self.copy.build(&change, progress) {
            Err(RunError::Build(BuildError::OurFault { .. }))
                if self.markings.iter().any(Marking::names_variables) =>
            {
                progress(Progress::Stage("Building again without naming the loop's variables"));
                self.markings = self.markings.iter().map(Marking::without_variables).collect();
                self.build(numbers, may_vectorize, progress)
            }
            built => Ok(built.map(|()| numbers)?),
        }
    }

    fn flags(&self, may_vectorize: bool) -> Result<Variation, RunError> {
        let mut change = Variation::default();
        // Some builds put their flags before the objects that need the library.
        change.cflags.push("-Wl,--no-as-needed".into());
        change.link(&self.scratch.place(TRACE)?);
        change.cflags.push(format!("-include{}", self.scratch.place(TRACE_IN_C)?.display()));
        // A tail call would drop its caller from the call path.
        change.cflags.push("-fno-optimize-sibling-calls".into());
        change.rustflags.push("-Cdebuginfo=2".into());
        if !may_vectorize {
            change
                .cflags
                .extend(["-fno-tree-vectorize", "-fno-tree-slp-vectorize"].map(String::from));
            change
                .rustflags
                .extend(["-Cno-vectorize-loops", "-Cno-vectorize-slp"].map(String::from));
        }
        Ok(change)
    }

    /// Returns the loops whose traces vector instructions may have misled.
    fn trace_each(
        &mut self,
        numbers: &[usize],
        progress: OnProgress,
    ) -> Result<Vec<usize>, CheckError> {
        let (mut trace, mut obscured) = (TraceServer::default(), Vec::new());
        for_each_loop(
            self.scratch.job.workspace,
            self.loops,
            numbers,
            |number, judge, _, instances| {
                let failure = match self.trace(number, &mut trace, progress)? {
                    Ok(failure) => failure,
                    Err(silence) => {
                        self.results[number] = Err(silence);
                        return Ok(());
                    }
                };
                let (record, is_obscured) = self.read(number, &mut trace, failure, |observed| {
                    let each = instances
                        .iter()
                        .map(|(function, it)| judge.explain(*function, it, observed));
                    each.reduce(most_cautious).unwrap_or_default()
                });
                self.results[number] = Ok(record);
                obscured.extend(is_obscured.then_some(number));
                Ok(())
            },
        )?;
        Ok(obscured)
    }

    /// Returns how the program failed, if it did, or else why the run told nothing.
    fn trace(
        &mut self,
        number: usize,
        trace: &mut TraceServer,
        progress: OnProgress,
    ) -> Result<Result<Option<String>, UncheckedLoop>, CheckError> {
        let (copy, found) = (&mut self.copy, &self.loops[number]);
        let (file, lines) =
            (self.scratch.job.workspace.display_path(found.source().path()), lines_of(found));
        progress(Progress::Stage(&format!(
            "Running, and watching the loop at {file}:{}",
            lines.start()
        )));
        let run = |socket: &Path| {
            // A function that is bound at its first call would lead the trace into the dynamic linker.
            let environment = vec![
                (SOCKET, socket.into()),
                (LOOP, number.to_string().into()),
                ("LD_BIND_NOW", "1".into()),
            ];
            copy.run(&RunOptions { environment, ..RunOptions::default() })
        };
        let outcome = trace.serve(self.budget, lines, run).map_err(CheckError::Socket)??;
        if trace.findings.iter().all(|it| it.run.iterations == 0) {
            outcome.succeeded(progress)?;
            let is_silent = trace.findings.len() < trace.processes;
            return Ok(Err(if is_silent {
                UncheckedLoop::Silent
            } else {
                UncheckedLoop::NeverRan
            }));
        }
        Ok(Ok(outcome.failure().filter(|_| trace.findings.iter().all(|it| !it.is_stopped))))
    }

    /// Also tells whether vector instructions may have misled the trace.
    fn read(
        &self,
        number: usize,
        trace: &mut TraceServer,
        failure: Option<String>,
        explain: impl FnOnce(&[ObservedDependence]) -> Vec<Explanation>,
    ) -> (Record, bool) {
        let (scratch, found, marking) = (self.scratch, &self.loops[number], &self.markings[number]);
        let mut call_paths = CallPaths::new(scratch.job.workspace, found, marking.is_chain);
        let sightings = reading::sightings(trace, &mut call_paths, marking);
        let observed: Vec<_> = sightings.iter().map(|it| it.observed.clone()).collect();
        let explanations = if observed.is_empty() { Vec::new() } else { explain(&observed) };
        let explained = || sightings.iter().zip(&explanations);
        let mut observation = Observation {
            dependences: reading::dependences(explained(), found.get().span),
            removable: reading::removable(explained()),
            unseen: reading::unseen(trace, &mut call_paths, marking),
            arguments: scratch.job.arguments().to_vec(),
            failure,
            ..reading::counts(&trace.findings)
        };
        observation.complete &=
            observation.unseen.is_empty() && trace.findings.len() == trace.processes;

        let mut obscure =
            trace.findings.iter().flat_map(|it| &it.unseen).filter_map(|it| it.path.last());
        let is_obscured = obscure.any(|instruction| trace.width(*instruction).is_masked)
            || explained()
                .any(|(sighting, it)| it.remedy.is_none() && sighting.may_be_overread(trace));
        let mut executed: BTreeMap<PathBuf, BTreeSet<u32>> = BTreeMap::new();
        for (recorded, lines) in &trace.lines {
            if let Some(file) = call_paths.user_file(recorded) {
                executed.entry(file).or_default().extend(lines);
            }
        }
        (
            Record::new(scratch.job.workspace, &scratch.job.root, found, observation, executed),
            is_obscured,
        )
    }
}

/// Visits the loops with these numbers, lowering each file once.
fn for_each_loop(
    workspace: &Workspace,
    loops: &[LoopRef],
    numbers: &[usize],
    mut visit: impl for<'a> FnMut(
        usize,
        &mut RunJudge<'_, 'a>,
        &'a Unit,
        Instantiations<'a>,
    ) -> Result<(), CheckError>,
) -> Result<(), CheckError> {
    let mut by_file: BTreeMap<&Path, Vec<usize>> = BTreeMap::new();
    for &number in numbers {
        by_file.entry(loops[number].source().path()).or_default().push(number);
    }
    for (path, numbers) in by_file {
        let changed = || Error::Changed(path.to_owned());
        let lowered = workspace.lower(loops[numbers[0]].source())?.ok_or_else(changed)?;
        let program = lowered.program();
        let (unit, mut judge) = (program.first_unit(), RunJudge::new(&program));
        for number in numbers {
            let instances = instances_at(unit, lowered.file, loops[number].get().span);
            instances.first().ok_or_else(changed)?;
            visit(number, &mut judge, unit, instances)?;
        }
    }
    Ok(())
}

fn instances_at(unit: &Unit, file: u32, span: Span) -> Instantiations<'_> {
    let loops_of = |id| unit.function(id).loops().into_iter().map(move |it| (id, it));
    let is_there = |it: &Loop| it.site.file == file && it.site.span == span && !it.is_synthetic;
    unit.function_ids().flat_map(loops_of).filter(|(_, it)| is_there(it)).collect()
}

fn most_cautious(first: Vec<Explanation>, second: Vec<Explanation>) -> Vec<Explanation> {
    first.into_iter().zip(second).map(|(a, b)| if b.remedy.is_none() { b } else { a }).collect()
}
