//! Joins a stored profile with today's text and verdicts.

mod bound;
mod candidates;
mod device;
mod disclosure;
mod file_times;
mod items;
mod mpi;
mod notes;
mod tree;
mod types;

use std::cmp::Reverse;

use looplens_jobs::survey::Survey;
use looplens_profile::{Category, Nanos, Profile, Sampler};

pub use self::bound::{SpeedupBound, gain};
pub use self::device::{DeviceTime, DeviceTimes};
pub use self::disclosure::Disclosure;
pub use self::file_times::{FileTimes, LineTime};
use self::items::Items;
pub use self::mpi::{MpiView, RankSpread, RankView, SiteView};
use self::tree::Tree;
use self::types::ClocksView;
pub use self::types::{BestPlace, FilePosition, NextStep, ProfileItem, ProfileView, TimeShare};
pub(crate) use self::types::{LibraryShare, PreviousSurvey, QualityView, RunView};
use crate::reporter::Reporter;

impl ProfileView {
    /// For the user's own eyes.
    pub fn of(reporter: &Reporter, survey: &Survey) -> Self {
        Self::disclosing(reporter, survey, Disclosure::Arguments)
    }

    pub fn disclosing(reporter: &Reporter, survey: &Survey, disclosure: Disclosure) -> Self {
        let (workspace, profile, times) =
            (&reporter.workspace, &survey.profile, &survey.profile.times);
        let has_changed = |file: &looplens_profile::File| {
            !workspace.read(&file.path).is_ok_and(|today| !file.has_changed(&today))
        };
        let changed: Vec<_> = times.files.iter().map(has_changed).collect();
        let files: Vec<_> = survey.files().filter_map(|file| reporter.file(file).ok()).collect();
        let Items { shown, loops } = Items::new(profile, &files, &changed, disclosure);

        let mut shown: Vec<_> = shown.into_iter().enumerate().collect();
        shown.sort_by_key(|(stored, _)| Reverse(times.items[*stored].total));
        let mut rank = vec![0; shown.len()];
        shown.iter().enumerate().for_each(|(place, (stored, _))| rank[*stored] = place);

        let tree = Tree::new(times);
        let places = candidates::choose(&tree, &loops).into_iter().map(|place| BestPlace {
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
        Self {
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
            opencl: DeviceTimes::of(survey),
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

fn comparison(profile: &Profile, disclosure: Disclosure) -> Option<PreviousSurvey> {
    let previous = profile.previous.as_deref().filter(|_| profile.run.failure.is_none())?;
    let speedup = previous.run.clocks?.wall as f64 / profile.run.clocks?.wall as f64;
    Some(PreviousSurvey { run: run(previous, disclosure), speedup })
}
