//! The times of one file's functions, loops, lines and MPI calls, laid over today's text.

use looplens_jobs::survey::{MatchedItem, Overlay, Survey, Vectorization};
use looplens_profile::mpi::Communication;
use looplens_profile::{Sampler, Times};
use schemars::JsonSchema;
use serde::Serialize;

use super::bound::SpeedupBound;
use super::mpi::{RankSpread, SiteView};
use super::seconds;
use super::types::TimeShare;
use crate::reporter::AnnotatedFile;

/// The times of one file, laid over today's text.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FileTimes {
    /// One for each of the analysis's loops; `None` for a loop written since the survey.
    pub loops: Vec<Option<TimeShare>>,
    /// The same, for those that were sampled in their own code and have not changed.
    pub vectors: Vec<Option<Vectorization>>,
    /// For each loop, the most that threads can gain, until a prediction says more.
    pub bounds: Vec<Option<SpeedupBound>>,
    /// One for each of the analysis's functions.
    pub functions: Vec<Option<TimeShare>>,
    /// The sampled lines that are unchanged, in order.
    pub lines: Vec<LineTime>,
    /// The MPI calls whose lines are unchanged, each with its line.
    pub sites: Vec<(u32, SiteView)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct LineTime {
    pub line: u32,
    /// With the user's functions that the line calls.
    pub total_percent: f64,
    pub self_percent: f64,
}

impl FileTimes {
    /// `None` if the file was not sampled.
    pub fn of(Survey { profile }: &Survey, file: &AnnotatedFile) -> Option<Self> {
        let (analysis, times) = (&file.analysis, &profile.times);
        let overlay = &Overlay::new(profile, analysis)?;
        let time_of = |found: &Option<MatchedItem>, span| match found {
            Some(found) => Some(time(times, found.item, found.stale)),
            None => overlay.was_surveyed(&analysis.source, span).then(TimeShare::default),
        };
        let knows_loops = profile.run.sampler != Sampler::Gprof;
        let loops = overlay.loops.iter().zip(&analysis.loops);
        let loops: Vec<_> =
            loops.map(|(found, it)| time_of(found, it.span).filter(|_| knows_loops)).collect();
        let bounds = (file.loops().zip(&loops))
            .map(|((found, results), time)| SpeedupBound::of(found, results, (*time)?, profile));
        let functions = overlay.functions.iter().zip(&analysis.functions);
        let lines = times.files[overlay.file()].lines.iter().filter_map(|line| {
            Some(LineTime {
                line: overlay.line(line.line)?,
                total_percent: times.percent(line.total),
                self_percent: times.percent(line.own),
            })
        });
        let sites = times.communication.iter().flat_map(|all| {
            all.sites.iter().filter_map(move |site| {
                let (_, line) = site.line.filter(|(file, _)| *file == overlay.file())?;
                Some((overlay.line(line)?, SiteView::new(all, site, None)))
            })
        });
        Some(Self {
            vectors: (0..loops.len()).map(|index| overlay.vectors(index)).collect(),
            bounds: bounds.collect(),
            functions: functions.map(|(found, it)| time_of(found, it.span)).collect(),
            lines: lines.collect(),
            sites: sites.collect(),
            loops,
        })
    }
}

pub(super) fn time(times: &Times, index: usize, stale: bool) -> TimeShare {
    let item = &times.items[index];
    let spread =
        |all: &Communication| RankSpread::new(all.items[index], item.total, all.ranks.len() as u32);
    TimeShare {
        total_percent: times.percent(item.total),
        self_percent: times.percent(item.own),
        total_seconds: seconds(item.total),
        stale,
        spread: times.communication.as_ref().map(spread),
    }
}
