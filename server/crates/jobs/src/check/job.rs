//! Builds a copy with some loops marked, and runs it once for each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use looplens_depend::{Clash, Explanation, RunJudge};
use looplens_host::BuildError;
use looplens_host::trace::Trace;
use looplens_ir::{FunctionId, Loop, Unit};
use looplens_probe::trace::{Budget, LOOP, SOCKET};
use looplens_probe::{TRACE, TRACE_IN_C, TRACE_IN_RUST};
use looplens_rewrite::{FileEdit, Refusal};
use looplens_source::Edit;
use looplens_symbolic::program::Program;

use super::marks::Marking;
use super::places::{self, Places};
use super::stored::Record;
use super::{CheckBudget, CheckError, Observation, reading};
use crate::analysis::c_family;
use crate::analysis::rust;
use crate::scratch::{Change, LoopRef, OnProgress, RunOptions, Scratch, ScratchCopy};
use crate::workspace::inputs::Inputs;
use crate::{JobError, Progress, Workspace};

const SHADOW_BYTES: u64 = 1 << 30;
/// Once the budget is spent, a program that ends within this time gives the exact share.
const GRACE_MILLISECONDS: u64 = 1000;

/// The loop in each instantiation of its function.
type Instances<'a> = Vec<(FunctionId, &'a Loop)>;

pub(super) struct Job<'a> {
    scratch: &'a Scratch<'a>,
    copy: ScratchCopy<'a>,
    /// The marks number them in this order, which the other lists share.
    loops: &'a [LoopRef],
    markings: Vec<Marking>,
    results: Vec<Result<Record, CheckError>>,
    budget: Budget,
}

impl<'a> Job<'a> {
    pub fn new(
        scratch: &'a Scratch<'a>,
        loops: &'a [LoopRef],
        budget: CheckBudget,
    ) -> Result<Self, JobError> {
        let mut markings = vec![Marking::default(); loops.len()];
        let all: Vec<_> = (0..loops.len()).collect();
        for_each_loop(scratch.workspace, loops, &all, &mut |number, judge, unit, instances| {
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
        let budget = Budget {
            accesses,
            entries,
            shadow_bytes: SHADOW_BYTES,
            grace_milliseconds: GRACE_MILLISECONDS,
        };
        let results = loops.iter().map(|_| Err(CheckError::NeverRan)).collect();
        Ok(Self { scratch, copy: scratch.copy()?, loops, markings, results, budget })
    }

    pub fn run(
        mut self,
        progress: OnProgress,
    ) -> Result<Vec<Result<Record, CheckError>>, JobError> {
        progress(Progress::Stage("Building a marked copy"));
        let marked = self.build((0..self.loops.len()).collect(), true, progress)?;
        let blurred = self.trace_each(&marked, progress)?;
        if !blurred.is_empty() {
            progress(Progress::Stage(
                "Building again without vector instructions, which blur the accesses",
            ));
            let marked = self.build(blurred, false, progress)?;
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
    ) -> Result<Vec<usize>, JobError> {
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
                .map_err(|Refusal(why)| self.results[number] = Err(CheckError::CannotMark(why)))
                .is_ok()
        });
        if numbers.is_empty() {
            return Ok(numbers);
        }
        match self.copy.build(&change, progress) {
            Err(JobError::Build(BuildError::Failed { .. }))
                if self.markings.iter().any(Marking::names_variables) =>
            {
                progress(Progress::Stage("Building again without naming the loop's variables"));
                self.markings = self.markings.iter().map(Marking::without_variables).collect();
                self.build(numbers, may_vectorize, progress)
            }
            built => built.map(|()| numbers),
        }
    }

    fn flags(&self, may_vectorize: bool) -> Result<Change, JobError> {
        let mut change = Change::default();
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
    ) -> Result<Vec<usize>, JobError> {
        let (mut trace, mut blurred) = (Trace::default(), Vec::new());
        for_each_loop(
            self.scratch.workspace,
            self.loops,
            numbers,
            &mut |number, judge, _, instances| {
                let failure = match self.trace(number, &mut trace, progress)? {
                    Ok(failure) => failure,
                    Err(silence) => {
                        self.results[number] = Err(silence);
                        return Ok(());
                    }
                };
                let (record, is_blurred) = self.read(number, &mut trace, failure, |clashes| {
                    let each = instances
                        .iter()
                        .map(|(function, it)| judge.explain(*function, it, clashes));
                    each.reduce(most_cautious).unwrap_or_default()
                });
                self.results[number] = Ok(record);
                blurred.extend(is_blurred.then_some(number));
                Ok(())
            },
        )?;
        Ok(blurred)
    }

    /// Returns how the program failed, if it did, or else why the run told nothing.
    fn trace(
        &mut self,
        number: usize,
        trace: &mut Trace,
        progress: OnProgress,
    ) -> Result<Result<Option<String>, CheckError>, JobError> {
        let (copy, found) = (&mut self.copy, &self.loops[number]);
        let (file, lines) =
            (self.scratch.workspace.display_path(found.source().path()), places::lines_of(found));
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
            return Ok(Err(if is_silent { CheckError::Silent } else { CheckError::NeverRan }));
        }
        Ok(Ok(outcome.failure().filter(|_| trace.findings.iter().all(|it| !it.is_stopped))))
    }

    /// Also tells whether vector instructions may have misled the trace.
    fn read(
        &self,
        number: usize,
        trace: &mut Trace,
        failure: Option<String>,
        explain: impl FnOnce(&[Clash]) -> Vec<Explanation>,
    ) -> (Record, bool) {
        let (scratch, found, marking) = (self.scratch, &self.loops[number], &self.markings[number]);
        let mut places = Places::new(scratch.workspace, found, marking.is_chain);
        let sightings = reading::sightings(trace, &mut places, marking);
        let clashes: Vec<_> = sightings.iter().map(|it| it.clash.clone()).collect();
        let explanations = if clashes.is_empty() { Vec::new() } else { explain(&clashes) };
        let explained = || sightings.iter().zip(&explanations);
        let mut observation = Observation {
            dependences: reading::dependences(explained(), found.get().span),
            removable: reading::removable(explained()),
            unseen: reading::unseen(trace, &mut places, marking),
            arguments: scratch.request.arguments(&scratch.config).to_vec(),
            failure,
            ..reading::counts(&trace.findings)
        };
        observation.complete &=
            observation.unseen.is_empty() && trace.findings.len() == trace.processes;

        let mut obscure =
            trace.findings.iter().flat_map(|it| &it.unseen).filter_map(|it| it.path.last());
        let is_blurred = obscure.any(|instruction| trace.reach(*instruction).is_masked)
            || explained()
                .any(|(sighting, it)| it.remedy.is_none() && sighting.may_be_overread(trace));
        let mut executed: BTreeMap<PathBuf, BTreeSet<u32>> = BTreeMap::new();
        for (recorded, lines) in &trace.lines {
            if let Some(file) = places.user_file(recorded) {
                executed.entry(file).or_default().extend(lines);
            }
        }
        (Record::new(scratch.workspace, &scratch.root, found, observation, executed), is_blurred)
    }
}

type Visit<'v> = &'v mut dyn for<'a> FnMut(
    usize,
    &mut RunJudge<'_, 'a>,
    &'a Unit,
    Instances<'a>,
) -> Result<(), JobError>;

/// Visits the loops with these numbers, lowering each file once.
fn for_each_loop(
    workspace: &Workspace,
    loops: &[LoopRef],
    numbers: &[usize],
    visit: Visit,
) -> Result<(), JobError> {
    let mut by_file: BTreeMap<&Path, Vec<usize>> = BTreeMap::new();
    for &number in numbers {
        by_file.entry(loops[number].source().path()).or_default().push(number);
    }
    for (path, numbers) in by_file {
        let (inputs, first) = (Inputs::new(workspace), &loops[numbers[0]]);
        let changed = || JobError::from(crate::Error::Changed(path.to_owned()));
        let mut in_file = InFile { loops, numbers: &numbers, visit: &mut *visit };
        let visited = match first.is_rust() {
            true => rust::with_program(&inputs, first.source(), |program, unit, file| {
                in_file.visit(program, unit, file)
            })
            .flatten(),
            false => c_family::with_program(&inputs, first.source(), |program, unit, file| {
                in_file.visit(program, unit, file)
            })?,
        };
        visited.ok_or_else(changed)??;
    }
    Ok(())
}

struct InFile<'v> {
    loops: &'v [LoopRef],
    numbers: &'v [usize],
    visit: Visit<'v>,
}

impl InFile<'_> {
    /// `None` if the unit lacks one of the loops.
    fn visit<'a>(
        &mut self,
        program: &Program<'a>,
        unit: &'a Unit,
        file: u32,
    ) -> Option<Result<(), JobError>> {
        let all = unit
            .function_ids()
            .flat_map(|id| unit.function(id).loops().into_iter().map(move |it| (id, it)));
        let all: Instances =
            all.filter(|(_, it)| it.site.file == file && !it.is_synthetic).collect();
        let mut judge = RunJudge::new(program);
        for &number in self.numbers {
            let span = self.loops[number].get().span;
            let instances: Instances =
                all.iter().copied().filter(|(_, it)| it.site.span == span).collect();
            instances.first()?;
            if let Err(error) = (self.visit)(number, &mut judge, unit, instances) {
                return Some(Err(error));
            }
        }
        Some(Ok(()))
    }
}

fn most_cautious(first: Vec<Explanation>, second: Vec<Explanation>) -> Vec<Explanation> {
    first.into_iter().zip(second).map(|(a, b)| if b.remedy.is_none() { b } else { a }).collect()
}
