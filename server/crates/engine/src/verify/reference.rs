//! What the unchanged program writes, and which of that varies from run to run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use looplens_source::ContentHash;

use super::tolerance::Tolerance;
use super::{binary, text};
use crate::Workspace;
use crate::scratch::Outcome;

/// Runs that differ, beyond which another teaches little.
const MOST_RUNS: usize = 5;
const MOST_NAMES: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Channel {
    Stdout,
    File(PathBuf),
    /// Logs and progress go there, so a difference is only told of.
    Stderr,
}

struct Run {
    outcome: Outcome,
    channels: BTreeMap<Channel, (PathBuf, ContentHash)>,
}

/// How one channel is compared, by what the unchanged runs had in common.
pub trait Pattern {
    /// The first difference, as it goes on after the channel's name.
    fn difference(&self, changed: &[u8], tolerance: Option<Tolerance>) -> Option<String>;
    /// What varies anyway, in the same form.
    fn ignored(&self) -> Option<String>;
    fn is_mostly_ignored(&self) -> bool;
}

pub struct Reference<'a> {
    workspace: &'a Workspace,
    /// No two are the same.
    runs: Vec<Run>,
    stderr_difference: Option<String>,
}

impl Run {
    fn new(outcome: Outcome) -> Self {
        let files = outcome.written.iter().map(|(path, kept)| (Channel::File(path.clone()), kept));
        let all = [(Channel::Stdout, &outcome.stdout), (Channel::Stderr, &outcome.stderr)]
            .into_iter()
            .chain(files);
        let hashed = all
            .map(|(channel, kept)| (channel, (kept.clone(), ContentHash::of(&outcome.read(kept)))));
        Self { channels: hashed.collect(), outcome }
    }

    fn read(&self, channel: &Channel) -> Option<Vec<u8>> {
        Some(self.outcome.read(&self.channels.get(channel)?.0))
    }

    fn hash(&self, channel: &Channel) -> Option<ContentHash> {
        Some(self.channels.get(channel)?.1)
    }
}

impl<'a> Reference<'a> {
    pub fn new(workspace: &'a Workspace, first: Outcome) -> Self {
        Self { workspace, runs: vec![Run::new(first)], stderr_difference: None }
    }

    pub fn add(&mut self, outcome: Outcome) {
        if self.runs.len() < MOST_RUNS {
            self.add_always(outcome);
        }
    }

    pub fn add_always(&mut self, outcome: Outcome) {
        let run = Run::new(outcome);
        let hashes = |run: &Run| {
            Vec::from_iter(run.channels.iter().map(|(it, (_, hash))| (it.clone(), *hash)))
        };
        if self.runs.iter().all(|known| {
            hashes(known) != hashes(&run) || known.outcome.failure() != run.outcome.failure()
        }) {
            self.runs.push(run);
        }
    }

    pub fn difference_in_status(&self, changed: &Outcome) -> Option<String> {
        let words = |outcome: &Outcome| outcome.failure().unwrap_or("succeeded".into());
        let is_known = self.runs.iter().any(|run| run.outcome.failure() == changed.failure());
        (!is_known).then(|| {
            format!(
                "the program {} before, and {} with the fix",
                words(&self.runs[0].outcome),
                words(changed)
            )
        })
    }

    pub fn difference(
        &mut self,
        changed: &Outcome,
        tolerance: Option<Tolerance>,
    ) -> Option<String> {
        let (steady, unsteady) = self.channels();
        let of = |channel: &Channel| {
            let kept = match channel {
                Channel::Stdout => Some(&changed.stdout),
                Channel::Stderr => Some(&changed.stderr),
                Channel::File(path) => {
                    changed.written.iter().find(|(it, _)| it == path).map(|(_, kept)| kept)
                }
            };
            let Some(bytes) = kept.map(|kept| changed.read(kept)) else {
                return Some(format!("{} is no longer written", self.name(channel)));
            };
            let hash = Some(ContentHash::of(&bytes));
            self.runs.iter().all(|run| run.hash(channel) != hash).then_some(())?;
            Some(format!(
                "{}{}",
                self.name(channel),
                self.pattern(channel).difference(&bytes, tolerance)?
            ))
        };
        let files = changed.written.iter().map(|(path, _)| Channel::File(path.clone()));
        let mut new = files.filter(|file| unsteady.is_empty() && !steady.contains(file));
        let difference = (self.difference_in_status(changed))
            .or_else(|| steady.iter().filter(|it| **it != Channel::Stderr).find_map(of))
            .or_else(|| Some(format!("{} is written only with the fix", self.name(&new.next()?))));
        self.stderr_difference = of(&Channel::Stderr);
        difference
    }

    pub fn compared(&self, tolerance: Option<Tolerance>) -> String {
        let (steady, _) = self.channels();
        let names = steady.iter().filter(|it| **it != Channel::Stderr).map(|it| self.name(it));
        let how = tolerance.map_or("exactly".to_owned(), |it| it.words());
        format!("the exit status, {}; {how}", listed(names.collect()))
    }

    pub fn ignored(&self) -> Vec<String> {
        let (_, unsteady) = self.channels();
        let parts = self
            .varying()
            .filter_map(|it| Some(format!("{}{}", self.name(&it), self.pattern(&it).ignored()?)));
        let files = listed(unsteady.iter().map(|it| self.name(it)).collect());
        parts
            .chain((!files.is_empty()).then(|| format!("{files}, which not every run writes")))
            .collect()
    }

    /// What weakens the comparison.
    pub fn take_notes(&mut self) -> Vec<String> {
        let cure = "A `test` command in looplens.toml can judge instead";
        let (steady, _) = self.channels();
        let is_silent =
            steady.len() == 2 && self.runs[0].hash(&Channel::Stdout) == Some(ContentHash::of(b""));
        let silence = is_silent.then(|| format!("The program has no standard output and writes no file, so its results were not compared. {cure}"));
        let noisy = self.varying().filter(|it| self.pattern(it).is_mostly_ignored());
        let noise = noisy.map(|it| format!("Most of {} varies between unchanged runs, so little of it was compared. Fix the seed, if there is one. {cure}", self.name(&it)));
        let mut notes: Vec<_> = silence.into_iter().chain(noise).collect();
        notes.extend(
            self.stderr_difference.take().map(|it| format!("Not held against the fix: {it}")),
        );
        notes
    }

    /// Those that every run has, and those that some have.
    fn channels(&self) -> (BTreeSet<Channel>, BTreeSet<Channel>) {
        let all = self.runs.iter().flat_map(|run| run.channels.keys().cloned());
        all.partition(|channel| self.runs.iter().all(|run| run.channels.contains_key(channel)))
    }

    fn varying(&self) -> impl Iterator<Item = Channel> {
        let varies = |it: &Channel| {
            *it != Channel::Stderr
                && self.runs.iter().any(|run| run.hash(it) != self.runs[0].hash(it))
        };
        self.channels().0.into_iter().filter(varies)
    }

    fn pattern(&self, channel: &Channel) -> Box<dyn Pattern> {
        let mut seen = BTreeSet::new();
        let distinct =
            self.runs.iter().filter(|run| seen.insert(run.hash(channel).map(|it| it.to_string())));
        let contents: Vec<_> = distinct.filter_map(|run| run.read(channel)).collect();
        match contents.iter().any(|bytes| bytes.contains(&0)) {
            true => Box::new(binary::Bytes::learn(contents)),
            false => Box::new(text::Lines::learn(contents)),
        }
    }

    fn name(&self, channel: &Channel) -> String {
        match channel {
            Channel::Stdout => "standard output".into(),
            Channel::Stderr => "standard error".into(),
            Channel::File(path) => self.workspace.display_path(path),
        }
    }
}

fn listed(mut names: Vec<String>) -> String {
    if names.len() > MOST_NAMES + 1 {
        let more = names.drain(MOST_NAMES..).count();
        names.push(format!("{more} more files"));
    }
    names.join(", ")
}
