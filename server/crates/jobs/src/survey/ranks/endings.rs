//! Which rank each file belongs to, how each ended, and what the reader must be told of that.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use looplens_profile::mpi::Ending;

use super::files::RankFiles;
use crate::run::exit;

const STOPPED: &str = "was stopped";
const MOST_FAILURES: usize = 6;
const MOST_RUNS_LISTED: usize = 8;

#[derive(Default)]
pub(super) struct Endings {
    pub notes: Vec<String>,
    seen: BTreeSet<u32>,
    /// The most ranks that a rank has said there are.
    most_ranks: u32,
    failures: BTreeMap<String, Vec<u32>>,
    without_calls: Vec<u32>,
    repeated: usize,
}

impl Endings {
    /// The files' rank, and how it failed. `None` for files that are to be left out.
    pub fn admit(
        &mut self,
        RankFiles { samples, log }: &RankFiles,
    ) -> Option<(u32, Option<String>)> {
        let told = samples.as_ref().map(|samples| samples.rank.unwrap_or(self.seen.len() as u32));
        // Under another library's launcher, every process takes itself for the only rank.
        let own = log.as_ref().map(|log| log.rank);
        let rank = if log.as_ref().is_some_and(|log| log.size > 1) { own } else { told.or(own) }?;
        if !self.seen.insert(rank) {
            self.repeated += 1;
            return None;
        }
        self.most_ranks = self.most_ranks.max(log.as_ref().map_or(0, |log| log.size));
        let end = samples.as_ref().and_then(|samples| samples.end.as_ref());
        let own_failure = end
            .filter(|end| !end.was_stopped)
            .map(|end| exit::failure(ExitStatus::from_raw(end.status)));
        let failure = match (log.as_ref().map(|log| log.ending), own_failure) {
            (Some(Ending::Aborted), _) => Some("called MPI_Abort".to_owned()),
            (_, Some(Some(failure))) => Some(failure),
            (Some(Ending::Finalized), _) | (None, Some(None)) => None,
            (Some(Ending::Unfinished), Some(None)) => {
                Some("exited without MPI_Finalize".to_owned())
            }
            (_, None) => Some(STOPPED.to_owned()),
        };
        self.without_calls.extend((log.is_none() && failure.is_none()).then_some(rank));
        Some((rank, failure))
    }

    pub fn record(&mut self, rank: u32, failure: Option<String>) {
        failure
            .into_iter()
            .for_each(|failure| self.failures.entry(failure).or_default().push(rank));
    }

    pub fn size(&self) -> Option<u32> {
        Some(self.seen.last()?.saturating_add(1).max(self.most_ranks))
    }

    /// How the program failed, and the notes. Ranks that failed by themselves come first.
    pub fn finish(mut self) -> (Option<String>, Vec<String>) {
        let mut failures: Vec<_> = std::mem::take(&mut self.failures).into_iter().collect();
        failures.sort_by_key(|(failure, _)| failure.starts_with(STOPPED));
        let said = failures.into_iter().take(MOST_FAILURES).map(|(failure, ranks)| {
            let failure =
                if ranks.len() > 1 { failure.replacen("was ", "were ", 1) } else { failure };
            format!("{} {failure}.", listed(ranks))
        });
        let mut notes: Vec<String> = said.collect();
        let failure = (!notes.is_empty()).then(|| "lost a rank".to_owned());
        let ends = self.seen.iter().copied().chain([self.size().unwrap_or(0)]);
        let starts = std::iter::once(0).chain(self.seen.iter().map(|rank| rank.saturating_add(1)));
        let gaps: Vec<_> = starts
            .zip(ends)
            .filter(|(start, end)| start < end)
            .map(|(start, end)| (start, end - 1))
            .collect();
        if !gaps.is_empty() {
            notes.push(format!(
                "{} left no file. Every node must see looplens and the project's folder under the same paths.",
                in_words(&gaps)
            ));
        }
        notes.extend(self.other_notes());
        (failure, notes)
    }

    fn other_notes(mut self) -> Vec<String> {
        if self.most_ranks == 1 && self.seen.len() > 1 {
            self.notes.push(
                "Each process took itself for the only rank: the launcher is not that of the MPI \
                 library that the program was built with. Use the two from one installation."
                    .into(),
            );
        }
        if !self.without_calls.is_empty() {
            self.notes.push(format!(
                "{} recorded no MPI calls. They are seen only through the C interface of a shared \
                 Open MPI or MPICH library.",
                listed(self.without_calls)
            ));
        }
        if self.repeated > 0 {
            self.notes.push(format!(
                "The files of {} older processes were left out, as newer ones have the same ranks. \
                 Give each run its own folder.",
                self.repeated
            ));
        }
        self.notes
    }
}

fn listed(mut ranks: Vec<u32>) -> String {
    ranks.sort_unstable();
    let runs = ranks.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1]));
    in_words(&runs.collect::<Vec<_>>())
}

/// "Rank 2", or "Ranks 0, 1, 4 to 9".
fn in_words(runs: &[(u32, u32)]) -> String {
    let run = |&(first, last): &(u32, u32)| match last - first {
        0 => first.to_string(),
        1 => format!("{first}, {last}"),
        _ => format!("{first} to {last}"),
    };
    let more = (runs.len() > MOST_RUNS_LISTED).then(|| "and more".to_owned());
    let all: Vec<_> = runs.iter().take(MOST_RUNS_LISTED).map(run).chain(more).collect();
    let noun = if matches!(runs, [(first, last)] if first == last) { "Rank" } else { "Ranks" };
    format!("{noun} {}", all.join(", "))
}
