//! The runs behind a prediction. Samples say which loops matter, and counters say what they do.

use std::time::Duration;

use looplens_analysis::LoopRef;
use looplens_model::LoopCounts;
use looplens_profile::{ItemKind, Times};

use crate::run::{OnProgress, Progress};
use crate::scratch::{CountingBuild, RunOptions, ScratchArea};
use crate::survey::{Survey, SurveyError, survey_copy};

/// A loop with a smaller share of the time is not counted.
const SMALLEST_PERCENT: f64 = 0.3;
/// Counters slow down an entry shorter than this, and marks an iteration shorter than that.
const SHORT_ENTRY_SECONDS: f64 = 1e-6;
const SHORT_ITERATION_SECONDS: f64 = 2e-8;

pub struct CountedRun {
    pub survey: Survey,
    pub seconds: f64,
    pub loops: Vec<CountedLoop>,
}

pub struct CountedLoop {
    pub found: LoopRef,
    /// Its index among the survey's items.
    pub item: usize,
    pub counts: LoopCounts,
}

impl CountedRun {
    pub fn times(&self) -> &Times {
        &self.survey.profile.times
    }
}

pub fn observe(scratch: &ScratchArea, progress: OnProgress) -> Result<CountedRun, SurveyError> {
    let mut copy = scratch.copy()?;
    let survey = survey_copy(scratch.job, &mut copy, progress)?;
    let clocks = survey.profile.run.clocks.map_or(0, |clocks| clocks.wall);
    let loops = hot_loops(scratch, &survey.profile.times);
    let mut seen =
        CountedRun { seconds: Duration::from_nanos(clocks).as_secs_f64(), survey, loops };
    if !seen.loops.iter().any(|it| it.found.get().may_take_threads()) {
        return Ok(seen);
    }

    let mut counter = CountingBuild::on(scratch, copy);
    let all = Vec::from_iter(
        (0..seen.loops.len()).map(|index| (index, may_be_uneven(&seen.loops[index].found))),
    );
    progress(Progress::Stage("Counting iterations"));
    let counted_seconds = count(&mut counter, &mut seen, &all, progress)?;
    let lighter = unobtrusive(&seen, &all);
    let sampled_seconds = seen.seconds;
    seen.seconds = match &lighter[..] {
        same if *same == all => counted_seconds,
        [] => sampled_seconds,
        _ => {
            progress(Progress::Stage("Timing again, without the counters that got in the way"));
            count(&mut counter, &mut seen, &lighter, progress)?
        }
    };
    let is_timed = |index: usize| {
        lighter.iter().any(|(kept, _)| *kept == index)
            && seen.loops[index].counts.classes.iter().all(|it| it.timed)
    };
    for index in Vec::from_iter((0..seen.loops.len()).filter(|index| !is_timed(*index))) {
        let share = sampled_seconds_of(&seen, index) / sampled_seconds;
        seen.loops[index].counts.take_seconds(share * seen.seconds);
    }
    Ok(seen)
}

fn hot_loops(scratch: &ScratchArea, times: &Times) -> Vec<CountedLoop> {
    let items = times.items.iter().enumerate();
    let hot = items
        .filter(|(_, it)| it.kind == ItemKind::Loop && times.percent(it.total) >= SMALLEST_PERCENT);
    let loops = hot.filter_map(|(item, hot)| {
        let extent = hot.extent?;
        let analysis = scratch.job.workspace.analyze(&times.files[extent.file].path).ok()?;
        let starts = analysis.loops.iter().map(|it| analysis.source.position(it.span.start));
        let index = starts.into_iter().position(|start| start == extent.start)?;
        Some(CountedLoop {
            found: LoopRef { analysis, index },
            item,
            counts: LoopCounts::default(),
        })
    });
    let mut loops: Vec<_> = loops.collect();
    // Threads would fight over the counters of whatever a parallel loop runs.
    let items: Vec<_> = loops.iter().map(|it| it.item).collect();
    let nested = super::choice::nested_pairs(times, &items);
    let is_threaded: Vec<_> = (0..loops.len())
        .map(|own| nested.iter().any(|(a, b)| *a == own && loops[*b].found.get().is_parallel))
        .collect();
    let mut is_threaded = is_threaded.into_iter();
    loops.retain(|_| is_threaded.next() == Some(false));
    loops
}

/// A plain innermost loop is left to be vectorised.
fn may_be_uneven(found: &LoopRef) -> bool {
    let loops = &found.get().work.loops;
    let is_plain = matches!(&loops[..], [own] if own.unseen_calls.is_empty() && own.operations.maths_call == 0.0);
    found.get().may_take_threads() && !is_plain
}

/// Returns the run's wall time.
fn count(
    counter: &mut CountingBuild,
    seen: &mut CountedRun,
    wanted: &[(usize, bool)],
    progress: OnProgress,
) -> Result<f64, SurveyError> {
    let loops: Vec<_> =
        wanted.iter().map(|(index, apart)| (seen.loops[*index].found.clone(), *apart)).collect();
    counter.build(&loops, progress)?;
    let counted = counter.run(RunOptions::default())?;
    let wall = counted.outcome.completed(progress)?;
    for ((index, is_profiled), counts) in wanted.iter().zip(counted.loops) {
        let (earlier, mut counts) = (&mut seen.loops[*index].counts, counts.unwrap_or_default());
        if !is_profiled {
            counts.take_profiles(earlier);
        }
        *earlier = counts;
    }
    Ok(wall.as_secs_f64())
}

/// The marks that cannot have changed the times.
fn unobtrusive(seen: &CountedRun, marked: &[(usize, bool)]) -> Vec<(usize, bool)> {
    let kept = marked.iter().filter_map(|&(index, is_profiled)| {
        let counts = &seen.loops[index].counts;
        let is_few = |count: u64, least: f64| {
            count as f64 * least < sampled_seconds_of(seen, index).max(0.1 * seen.seconds)
        };
        let is_profiled = is_profiled && is_few(counts.iterations, SHORT_ITERATION_SECONDS);
        is_few(counts.entries, SHORT_ENTRY_SECONDS).then_some((index, is_profiled))
    });
    kept.collect()
}

fn sampled_seconds_of(seen: &CountedRun, index: usize) -> f64 {
    let (times, clocks) = (seen.times(), seen.survey.profile.run.clocks);
    let running = clocks.map_or(0, |it| it.wall.saturating_sub(it.system + it.blocked));
    times.percent(times.items[seen.loops[index].item].total) / 100.0 * running as f64 / 1e9
}
