//! The finished runs, which are stored after each one, so that no failure or later job repeats them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use looplens_analysis::{LoopRef, Workspace};
use looplens_profile::ItemKind;
use looplens_profile::mpi::Communication;
use looplens_source::ContentHash;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::Stored;
use crate::survey::SampledRun;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Runs {
    /// The sampled files, as they were.
    pub files: BTreeMap<PathBuf, ContentHash>,
    pub sites: Vec<CodeItem>,
    /// By a hash of the executable and of the command that ran it.
    pub runs: BTreeMap<String, SizeRuns>,
}

impl Stored for Runs {
    const FILE: &str = "scaling-runs.json";
    const VERSION: u32 = 1;
}

/// A loop or a function of the user's.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct CodeItem {
    /// `None` for a loop.
    pub function: Option<String>,
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

/// All that was measured at one point.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SizeRuns {
    pub timings: Vec<Timing>,
    /// The entries and the iterations of each loop that can be counted, by its site.
    pub counts: Vec<(usize, u64, u64)>,
    /// How many loops were known at the count. A later run may find time in further files.
    pub loops: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Timing {
    /// With the kernel's, which is not sampled.
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub stacks: Vec<TimedStack>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ranks: Option<RankSplit>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TimedStack {
    /// The outermost first.
    pub sites: Vec<usize>,
    pub in_library: bool,
    pub seconds: f64,
}

impl Runs {
    /// No file has changed, and every index points at something.
    pub fn is_current(&self, workspace: &Workspace) -> bool {
        let mut named = self.runs.values().flat_map(|run| {
            let sampled =
                run.timings.iter().flat_map(|it| &it.stacks).flat_map(|stack| &stack.sites);
            sampled.chain(run.counts.iter().map(|(site, ..)| site))
        });
        named.all(|site| *site < self.sites.len())
            && self
                .files
                .iter()
                .all(|(path, hash)| workspace.read(path).is_ok_and(|it| it.hash() == *hash))
    }

    pub fn site(&mut self, site: CodeItem) -> usize {
        self.sites.iter().position(|known| *known == site).unwrap_or_else(|| {
            self.sites.push(site);
            self.sites.len() - 1
        })
    }

    pub fn timing(
        &mut self,
        workspace: &Workspace,
        SampledRun { run, times }: &SampledRun,
    ) -> Timing {
        let hashes = times
            .files
            .iter()
            .filter_map(|it| Some((it.path.clone(), workspace.read(&it.path).ok()?.hash())));
        self.files.extend(hashes);
        let mut stacks: Vec<TimedStack> = Vec::new();
        for node in &times.nodes {
            let (item, seconds) = (&times.items[node.item], node.total as f64 / 1e9);
            let mut sites = node.parent.map_or_else(Vec::new, |parent| {
                stacks[parent].seconds -= seconds;
                stacks[parent].sites.clone()
            });
            sites.extend(item.extent.map(|extent| {
                self.site(CodeItem {
                    function: (item.kind != ItemKind::Loop).then(|| item.name.clone()),
                    file: times.files[extent.file].path.clone(),
                    line: extent.start.line,
                    column: extent.start.column,
                })
            }));
            stacks.push(TimedStack { sites, in_library: item.kind == ItemKind::Library, seconds });
        }
        stacks.retain(|stack| stack.seconds > 1e-7 && !stack.sites.is_empty());
        let (all, wall) = run.clocks.map_or((0, 0), |it| (it.user + it.system, it.wall));
        // The time in which ranks poll follows the machine's load, not the size.
        let cpu_seconds = match times.communication {
            Some(_) => stacks.iter().map(|stack| stack.seconds).sum(),
            None => all as f64 / 1e9,
        };
        let ranks = times.communication.as_ref().and_then(RankSplit::of);
        Timing { cpu_seconds, wall_seconds: wall as f64 / 1e9, stacks, ranks }
    }

    /// Every loop of the sampled files, with its site.
    pub fn loops(&mut self, workspace: &Workspace) -> Vec<(usize, LoopRef)> {
        let analyses: Vec<_> =
            self.files.keys().filter_map(|file| workspace.analyze(file).ok()).collect();
        let loops = analyses.iter().flat_map(|it| {
            (0..it.loops.len()).map(|index| LoopRef { analysis: it.clone(), index })
        });
        loops.map(|found| (self.site(CodeItem::of(&found)), found)).collect()
    }
}

impl CodeItem {
    fn of(found: &LoopRef) -> Self {
        let (file, start): (&Path, _) =
            (found.source().path(), found.source().position(found.get().span.start));
        Self { function: None, file: file.to_owned(), line: start.line, column: start.column }
    }
}

/// One run's wall time, as the mean over its ranks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RankSplit {
    pub compute_seconds: f64,
    pub transfer_seconds: f64,
    pub wait_seconds: f64,
    pub overlap_speedup_bound: f64,
}

impl RankSplit {
    fn of(all: &Communication) -> Option<Self> {
        let overlap = all.overlap?;
        let mean = |sum: u64| sum as f64 / 1e9 / all.ranks.len() as f64;
        Some(Self {
            compute_seconds: mean(all.ranks.iter().map(|rank| rank.computing).sum()),
            transfer_seconds: mean(all.ranks.iter().map(|rank| rank.transferring).sum()),
            wait_seconds: mean(all.ranks.iter().map(|rank| rank.waiting).sum()),
            overlap_speedup_bound: overlap.span as f64 / overlap.floor as f64,
        })
    }

    pub(super) fn total(&self) -> f64 {
        self.compute_seconds + self.transfer_seconds + self.wait_seconds
    }
}
