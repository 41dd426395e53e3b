//! An MPI survey as it is drawn, and as the JSON report has it. Seconds are wall time.

use std::path::PathBuf;

use looplens_analysis::Workspace;
use looplens_profile::mpi::{
    CallSite, Communication, MessageOverlap, MessageTraffic, RankTime, Spread,
};
use looplens_profile::{Alignment, Nanos, Times};
use schemars::JsonSchema;
use serde::Serialize;

use super::seconds;

/// A speed-up below this is lost in the noise of most runs.
const WORTHWHILE: f64 = 1.05;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MpiView {
    pub ranks: u32,
    #[serde(flatten)]
    pub overlap: Option<OverlapView>,
    /// The longest first.
    pub sites: Vec<SiteView>,
    pub per_rank: Vec<RankView>,
    pub traffic: Vec<MessageTraffic>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OverlapView {
    /// From `MPI_Init` to `MPI_Finalize`.
    pub seconds: f64,
    pub overlap_speedup_bound: f64,
    pub overlap_speedup_estimate: f64,
    /// Some host had more ranks than cores.
    pub oversubscribed: bool,
    pub advice: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RankView {
    pub rank: u32,
    pub host: String,
    pub compute_seconds: f64,
    pub transfer_seconds: f64,
    pub wait_seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// Summed over the ranks.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SiteView {
    #[serde(flatten)]
    pub place: Option<SitePlace>,
    pub call: String,
    pub calls: u64,
    pub bytes: u64,
    pub seconds: f64,
    pub transfer_seconds: f64,
    pub wait_seconds: f64,
    /// Of all ranks' time.
    pub percent: f64,
    /// Over the ranks that make the call.
    pub spread: RankSpread,
    /// The rank that waited longest here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<RankSeconds>,
    /// The ranks that were waited for, the latest first.
    pub late: Vec<RankSeconds>,
    /// The CPU time of the statements that a blocking call could overlap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub independent_seconds: Option<f64>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SitePlace {
    #[serde(skip)]
    pub path: PathBuf,
    pub file: String,
    pub line: u32,
    /// The line has changed since the survey, so this is where it was.
    pub stale: bool,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct RankSeconds {
    pub rank: u32,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RankSpread {
    pub ranks: u32,
    pub mean_seconds: f64,
    pub min_seconds: f64,
    pub max_seconds: f64,
    pub max_rank: u32,
}

impl RankSpread {
    /// Of `ranks` ranks, some of which may have no time.
    pub(super) fn new(spread: Spread, total: Nanos, ranks: u32) -> Self {
        Self {
            ranks,
            mean_seconds: seconds(total) / f64::from(ranks.max(1)),
            min_seconds: if spread.ranks < ranks { 0.0 } else { seconds(spread.least) },
            max_seconds: seconds(spread.most.time),
            max_rank: spread.most.rank,
        }
    }
}

impl MpiView {
    pub(super) fn new(workspace: &Workspace, times: &Times) -> Option<Self> {
        let all = times.communication.as_ref()?;
        let today = |file| Some(Alignment::new(file, &*workspace.read(&file.path).ok()?));
        let alignments: Vec<_> = times.files.iter().map(today).collect();
        let site = |site: &CallSite| {
            let place = site.line.map(|(file, old)| {
                let (path, now) = (
                    &times.files[file].path,
                    alignments[file].as_ref().and_then(|it| it.line(old)),
                );
                SitePlace {
                    path: path.clone(),
                    file: workspace.display_path(path),
                    line: now.unwrap_or(old),
                    stale: now.is_none(),
                }
            });
            SiteView::new(all, site, place)
        };
        let per_rank = all.ranks.iter().map(|rank| RankView {
            rank: rank.rank,
            host: rank.host.clone(),
            compute_seconds: seconds(rank.computing),
            transfer_seconds: seconds(rank.transferring),
            wait_seconds: seconds(rank.waiting),
            failure: rank.failure.clone(),
        });
        Some(Self {
            ranks: all.size,
            overlap: all.overlap.map(|overlap| OverlapView::new(overlap, all)),
            sites: all.sites.iter().map(site).collect(),
            per_rank: per_rank.collect(),
            traffic: all.traffic.clone(),
        })
    }
}

impl SiteView {
    pub(super) fn new(all: &Communication, site: &CallSite, place: Option<SitePlace>) -> Self {
        let whole: Nanos = all.ranks.iter().map(|rank| rank.span()).sum();
        let timed = |it: &RankTime| RankSeconds { rank: it.rank, seconds: seconds(it.time) };
        Self {
            place,
            call: site.call.clone(),
            calls: site.calls,
            bytes: site.bytes,
            seconds: seconds(site.time),
            transfer_seconds: seconds(site.time.saturating_sub(site.waiting)),
            wait_seconds: seconds(site.waiting),
            percent: 100.0 * site.time as f64 / whole.max(1) as f64,
            spread: RankSpread::new(site.spread, site.time, site.spread.ranks),
            waiting: Some(&site.most_waiting).filter(|it| it.time > 0).map(timed),
            late: site.late.iter().map(timed).collect(),
            independent_seconds: site.independent.map(seconds),
        }
    }

    /// "80% waiting for rank 2", where waiting matters.
    pub fn lateness(&self) -> Option<String> {
        let share = 100.0 * self.wait_seconds / self.seconds;
        let main = self.late.first().filter(|late| late.seconds >= self.wait_seconds / 2.0);
        let whom = main.map_or(String::new(), |late| format!(" for rank {}", late.rank));
        (share >= 10.0).then(|| format!("{share:.0}% waiting{whom}"))
    }
}

impl OverlapView {
    fn new(overlap: MessageOverlap, all: &Communication) -> Self {
        let [bound, estimate] =
            [overlap.floor, overlap.estimate].map(|time| overlap.span as f64 / time.max(1) as f64);
        let sum = |part: fn(&looplens_profile::mpi::Rank) -> Nanos| {
            all.ranks.iter().map(part).sum::<Nanos>()
        };
        let has_blocking = all.sites.iter().any(|site| site.independent.is_some());
        let advice = if bound < WORTHWHILE
            && sum(|rank| rank.waiting) > sum(|rank| rank.span()) / 5
            && !overlap.is_oversubscribed
        {
            "Overlap would not pay: one rank computes nearly all the time, and the others wait for it. Share the work more evenly."
        } else if bound < WORTHWHILE {
            "Overlap would not pay: the computing alone takes nearly all of the time."
        } else if estimate >= WORTHWHILE {
            "Overlap may pay. Time it with `looplens verify --kind mpi-persistent` on the loop that holds the calls."
        } else if has_blocking {
            "Non-blocking calls alone would gain little: too little of their time could pass under independent work. \
             Reorder the work to start messages earlier, or send fewer."
        } else {
            "No blocking send or receive is left to overlap. Start messages earlier, share the work more evenly, or send fewer."
        };
        Self {
            seconds: seconds(overlap.span),
            overlap_speedup_bound: bound,
            overlap_speedup_estimate: estimate,
            oversubscribed: overlap.is_oversubscribed,
            advice: advice.to_owned(),
        }
    }
}
