//! Joins a stored profile with today's text and verdicts.

mod disclosure;
mod items;
mod messages;
mod overlay;
mod places;
mod tree;
mod types;

use std::cmp::Reverse;
use std::path::Path;

pub use disclosure::Disclosure;
use looplens_profile::{Category, Nanos, Profile, Sampler};
pub use messages::{MpiView, OverlapView, RankSeconds, RankSpread, RankView, SitePlace, SiteView};
pub use types::*;

use self::items::Items;
use self::overlay::Overlay;
use self::tree::Tree;
use crate::survey::notes;
use crate::{FileAnalysis, Survey, Workspace};

impl Survey {
    /// The user's files that have samples.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.profile.times.files.iter().map(|file| &*file.path)
    }

    /// `None` if the file was not sampled.
    pub fn file_times(&self, analysis: &FileAnalysis) -> Option<FileTimes> {
        Some(Overlay::new(&self.profile, analysis)?.file_times(analysis))
    }

    pub fn view(&self, workspace: &Workspace) -> ProfileView {
        self.view_with(workspace, Disclosure::Arguments)
    }

    pub fn view_with(&self, workspace: &Workspace, disclosure: Disclosure) -> ProfileView {
        let (profile, times) = (&self.profile, &self.profile.times);
        let has_changed = |file: &looplens_profile::File| {
            !workspace.read(&file.path).is_ok_and(|today| !file.has_changed(&today))
        };
        let changed: Vec<_> = times.files.iter().map(has_changed).collect();
        let analyses = items::analyses(workspace, profile);
        let Items { shown, loops } = Items::new(profile, &analyses, &changed, disclosure);

        let mut shown: Vec<_> = shown.into_iter().enumerate().collect();
        shown.sort_by_key(|(stored, _)| Reverse(times.items[*stored].total));
        let mut rank = vec![0; shown.len()];
        shown.iter().enumerate().for_each(|(place, (stored, _))| rank[*stored] = place);

        let tree = Tree::new(times);
        let places = places::places(&tree, &loops).into_iter().map(|place| Place {
            item: rank[place.item],
            path: place.path.iter().map(|item| rank[*item]).collect(),
            ..place
        });
        let library =
            tree.library_time(&tree.roots).into_iter().map(|(kind, time, _)| LibraryShare {
                category: kind.map_or("other", Category::name),
                percent: times.percent(time),
            });
        let library: Vec<_> = library.collect();
        ProfileView {
            run: run(profile, disclosure),
            quality: quality(profile),
            notes: notes::about_run(&profile.run, times),
            stale: changed.contains(&true),
            places: places.collect(),
            items: shown
                .into_iter()
                .map(|(_, item)| item)
                .take_while(|i| i.time.total_percent > 0.0)
                .collect(),
            tree: tree.view(&rank),
            library_percent: library.iter().fold(0.0, |sum, share| sum + share.percent),
            library,
            previous: comparison(profile, disclosure),
            opencl: self.device_times(),
            mpi: MpiView::new(workspace, times),
        }
    }
}

fn seconds(time: Nanos) -> f64 {
    time as f64 / 1e9
}

fn run(profile: &Profile, disclosure: Disclosure) -> RunView {
    let run = &profile.run;
    RunView {
        command: disclosure.command(&run.command, profile),
        finished_at: run.finished_at,
        failure: run.failure.clone(),
        cpu_seconds: seconds(profile.times.total),
        clocks: run.clocks.map(|clocks| ClocksView {
            wall_seconds: seconds(clocks.wall),
            user_seconds: seconds(clocks.user),
            system_seconds: seconds(clocks.system),
            blocked_seconds: seconds(clocks.blocked),
        }),
        threads: profile.times.quality.threads,
    }
}

fn quality(Profile { run, times, .. }: &Profile) -> QualityView {
    let (quality, lost) = (times.quality, run.lost_samples as f64);
    QualityView {
        sampler: match run.sampler {
            Sampler::PerfEvent => "perf-event",
            Sampler::Ptrace => "ptrace",
            Sampler::PerfData => "perf.data",
            Sampler::Gprof => "gprof",
        },
        samples: quality.samples,
        lost_percent: 100.0 * lost / (lost + quality.samples as f64).max(1.0),
        cut_percent: times.percent(quality.cut),
        unplaced_percent: times.percent(quality.unplaced),
        idle_percent: times.percent(quality.idle),
    }
}

fn comparison(profile: &Profile, disclosure: Disclosure) -> Option<Comparison> {
    let previous = profile.previous.as_deref().filter(|_| profile.run.failure.is_none())?;
    let speedup = previous.run.clocks?.wall as f64 / profile.run.clocks?.wall as f64;
    Some(Comparison { run: run(previous, disclosure), speedup })
}
