//! The unchanged program's runs, and how another run differs from them.

use std::collections::BTreeSet;
use std::ops::Range;

use looplens_analysis::Workspace;

use super::run::{Channel, Output, RunOutput};
use super::text::{Given, MovedLines, ThreadCounts};
use super::tolerance::Tolerance;
use super::{Pattern, Samples};

/// Runs with real clocks, beyond which another teaches little.
const MOST_TIMED_RUNS: usize = 4;
const MOST_NAMES: usize = 5;

/// Stretches of a comparison's groups, which are: repeated, stalled, clocked, disturbed, rounded.
const PINNED: Range<usize> = 0..2;
const UNDISTURBED: Range<usize> = 0..3;
const CLOCKED: Range<usize> = 2..3;
const DISTURBED: usize = 3;

/// A run, with its counterpart of each output of the first.
type Paired<'a> = (&'a RunOutput, Vec<Option<&'a Output>>);

/// [`Samples`] says what each kind of run is for.
pub struct Reference<'a> {
    workspace: &'a Workspace,
    pub first: RunOutput,
    pub repeated: Vec<RunOutput>,
    /// With real clocks and seeds.
    timed: Vec<RunOutput>,
    /// With the seeds of the first, and clocks that leap.
    pub leaping: Vec<RunOutput>,
    pub rounded: Vec<RunOutput>,
}

/// What a comparison rests on beyond the reference, for one trial.
#[derive(Clone)]
pub struct Terms<'a> {
    pub tolerance: Option<Tolerance>,
    pub disturbed: Vec<&'a RunOutput>,
    pub stalled: Vec<&'a RunOutput>,
    pub threads: &'a ThreadCounts,
    pub moved: &'a MovedLines,
    /// Whether what changes with the seeds may differ, beside what changes with the clocks' pace.
    pub excuses_seeds: bool,
}

/// The reference on some terms, with the files of each run paired to those of the first.
pub struct OutputComparison<'a> {
    reference: &'a Reference<'a>,
    terms: Terms<'a>,
    groups: [Vec<Paired<'a>>; 5],
    /// The outputs that are not compared.
    excused: BTreeSet<usize>,
}

impl<'a> Reference<'a> {
    pub fn new(workspace: &'a Workspace, first: RunOutput) -> Self {
        let (repeated, timed, leaping, rounded) = Default::default();
        Self { workspace, first, repeated, timed, leaping, rounded }
    }

    pub fn add_timed(&mut self, run: RunOutput) {
        let is_known = self.timed.iter().chain([&self.first]).any(|it| it.is_same_as(&run));
        if self.timed.len() < MOST_TIMED_RUNS && !is_known {
            self.timed.push(run);
        }
    }

    pub fn is_noisy(&self) -> bool {
        self.repeated.iter().any(|run| !run.is_same_as(&self.first))
    }

    pub fn difference_in_status(&self, changed: &RunOutput) -> Option<String> {
        let words = |run: &RunOutput| run.outcome.failure().unwrap_or("succeeded".into());
        let mut runs = self.repeated.iter().chain(&self.timed).chain([&self.first]);
        (!runs.any(|run| words(run) == words(changed))).then(|| {
            let (before, after) = (words(&self.first), words(changed));
            format!("the program {before} before, and {after} with the fix")
        })
    }

    pub fn on<'b>(&'b self, terms: Terms<'b>) -> OutputComparison<'b> {
        let own = |runs: &'b [RunOutput]| Vec::from_iter(runs);
        let groups = [
            own(&self.repeated),
            terms.stalled.clone(),
            self.timed.iter().filter(|_| terms.excuses_seeds).chain(&self.leaping).collect(),
            terms.disturbed.clone(),
            own(&self.rounded),
        ];
        let paired = |run| (run, self.first.pair(run, |_| true).0);
        let groups = groups.map(|runs| runs.into_iter().map(paired).collect());
        OutputComparison { reference: self, terms, groups, excused: BTreeSet::new() }
    }

    /// "the exit status, standard output, out.ppm"
    pub fn compared(&self) -> String {
        let outputs = self.first.outputs.iter();
        let shown = outputs.filter(|it| it.channel != Channel::Stderr || !it.is_empty());
        let mut names: Vec<_> = shown.map(|it| it.channel.name(self.workspace)).collect();
        if names.len() > MOST_NAMES + 1 {
            let more = names.drain(MOST_NAMES..).count();
            names.push(format!("{more} more files"));
        }
        format!("the exit status, {}", names.join(", "))
    }
}

impl OutputComparison<'_> {
    /// For a run with the clocks and the seeds pinned.
    pub fn difference(&self, changed: &RunOutput) -> Option<String> {
        let peers: Vec<_> = self.runs(PINNED).collect();
        self.difference_by(changed, &peers, |pattern, bytes| pattern.difference(bytes))
    }

    /// For a run with real clocks.
    pub fn difference_when_timed(&self, changed: &RunOutput) -> Option<String> {
        let peers: Vec<_> = self.runs(UNDISTURBED).collect();
        self.difference_by(changed, &peers, |pattern, bytes| pattern.difference_in_results(bytes))
    }

    /// What varies by itself and could be a result. Those outputs are not compared from now on.
    pub fn excuse_variation(&mut self) -> Option<String> {
        let Reference { first, repeated, .. } = self.reference;
        let found = self.varying(PINNED).filter_map(|index| {
            Some((index, self.with_pattern(index, |pattern| pattern.variation())?))
        });
        let found: Vec<_> = found.collect();
        self.excused.extend(found.iter().map(|(index, _)| index));
        let differs =
            |by: fn(&RunOutput, &RunOutput) -> bool| repeated.iter().any(|run| !by(first, run));
        match found.first() {
            Some((index, place)) => Some(format!("{}{place}", self.name(*index))),
            None if differs(|a, b| a.outcome.failure() == b.outcome.failure()) => {
                Some("the exit status".into())
            }
            None => differs(|a, b| a.outputs.len() == b.outputs.len())
                .then(|| "the number of files".into()),
        }
    }

    pub fn is_seeded(&self) -> bool {
        self.varying(CLOCKED).any(|index| self.with_pattern(index, |pattern| pattern.is_seeded()))
    }

    /// Whether there is steady data beyond what is `given`, and what a `broken` run got to write.
    pub fn has_data(&self, mut given: Given, broken: &RunOutput) -> bool {
        broken.outputs.iter().for_each(|output| given.add(&broken.read(output)));
        let mut unreached = self.unlike(broken);
        unreached.any(|(index, _)| self.with_pattern(index, |pattern| pattern.has_data(&given)))
    }

    /// Whether a timing that escapes the pinned clocks could be all that differs.
    pub fn differs_faintly(&self, changed: &RunOutput) -> bool {
        let is_faint = |(index, pair): (usize, Option<&Output>)| {
            pair.is_some_and(|it| {
                self.with_pattern(index, |own| own.differs_faintly(&changed.read(it)))
            })
        };
        self.reference.difference_in_status(changed).is_none() && self.unlike(changed).all(is_faint)
    }

    /// The outputs that a run has written differently or not at all, each with its counterpart.
    fn unlike<'r>(&self, run: &'r RunOutput) -> impl Iterator<Item = (usize, Option<&'r Output>)> {
        let first = &self.reference.first;
        let pairs = first.pair(run, |_| true).0.into_iter().enumerate();
        pairs.filter(|(index, pair)| pair.is_none_or(|it| it.hash != first.outputs[*index].hash))
    }

    pub fn ignored(&self) -> Vec<String> {
        let parts = self.varying(UNDISTURBED).filter_map(|index| {
            let what = self.with_pattern(index, |pattern| pattern.ignored())?;
            Some(format!("{}{what}", self.name(index)))
        });
        let outputs = self.reference.first.outputs.iter().enumerate();
        let renamed = outputs.filter(|(_, it)| self.may_be_renamed(&it.channel));
        let renamed = renamed.map(|(index, _)| format!("the name of {}", self.name(index)));
        parts.take(MOST_NAMES).chain(renamed.take(MOST_NAMES)).collect()
    }

    /// `peers` ran as `changed` did, so the files that they write and remove may be its own too.
    fn difference_by(
        &self,
        changed: &RunOutput,
        peers: &[&RunOutput],
        differ: impl Fn(&dyn Pattern, &[u8]) -> Option<String>,
    ) -> Option<String> {
        let Reference { first, workspace, .. } = self.reference;
        let (pairs, new) = first.pair(changed, |channel| self.may_be_renamed(channel));
        let count_varies = peers.iter().any(|run| run.outputs.len() != first.outputs.len());
        let in_output = |(index, (own, pair)): (usize, (&Output, &Option<&Output>))| match pair {
            None if count_varies && self.may_be_renamed(&own.channel) => None,
            None => Some(format!("{} is no longer written", self.name(index))),
            Some(pair) if pair.hash == own.hash || self.excused.contains(&index) => None,
            Some(pair) => {
                let place = self.with_pattern(index, |it| differ(it, &changed.read(pair)))?;
                Some(format!("{}{place}", self.name(index)))
            }
        };
        let is_new = |it: &&Output| !count_varies && peers.iter().all(|run| !run.has(&it.channel));
        let in_new_files = || {
            let name = new.iter().copied().find(is_new)?.channel.name(workspace);
            Some(format!("{name} is written only with the fix"))
        };
        let in_removals = || {
            let (before, after) = (&first.outcome.removed, &changed.outcome.removed);
            peers.iter().all(|run| run.outcome.removed != *after).then_some(())?;
            let (path, how) = match after.iter().find(|path| !before.contains(path)) {
                Some(path) => (path, "is removed only with the fix"),
                None => (before.iter().find(|path| !after.contains(path))?, "is no longer removed"),
            };
            Some(format!("{} {how}", workspace.display_path(path)))
        };
        (self.reference.difference_in_status(changed))
            .or_else(|| first.outputs.iter().zip(&pairs).enumerate().find_map(in_output))
            .or_else(in_new_files)
            .or_else(in_removals)
    }

    fn runs(&self, groups: Range<usize>) -> impl Iterator<Item = &RunOutput> {
        self.groups[groups].iter().flatten().map(|(run, _)| *run)
    }

    fn may_be_renamed(&self, channel: &Channel) -> bool {
        self.runs(UNDISTURBED).any(|run| !run.has(channel))
    }

    /// The outputs that a run of these groups wrote differently.
    fn varying(&self, groups: Range<usize>) -> impl Iterator<Item = usize> {
        let (outputs, groups) = (&self.reference.first.outputs, &self.groups[groups]);
        (0..outputs.len()).filter(move |index| {
            let mut pairs = groups.iter().flatten().filter_map(|(_, pairs)| pairs[*index]);
            pairs.any(|pair| pair.hash != outputs[*index].hash)
        })
    }

    fn with_pattern<T>(&self, index: usize, ask: impl FnOnce(&dyn Pattern) -> T) -> T {
        let first = &self.reference.first;
        let read = |(run, pairs): &Paired| Some(run.read(pairs[index]?));
        let [repeated, stalled, clocked, _, rounded] =
            self.groups.each_ref().map(|runs| runs.iter().filter_map(read).collect());
        let samples = Samples {
            first: first.read(&first.outputs[index]),
            // A file that is not written without the loop rests on it as a whole.
            disturbed: self.groups[DISTURBED]
                .iter()
                .map(|run| read(run).unwrap_or_default())
                .collect(),
            repeated,
            stalled,
            clocked,
            rounded,
            moved: self.terms.moved.clone(),
            is_unordered: false,
        };
        ask(&*samples.with_order_settled().pattern(self.terms.tolerance, self.terms.threads))
    }

    fn name(&self, index: usize) -> String {
        self.reference.first.outputs[index].channel.name(self.reference.workspace)
    }
}
