//! Predicts what threads would gain on each loop, from two or three serial runs in a scratch copy.

mod choice;
mod demand;
mod observe;
mod stored;

use std::collections::BTreeSet;
use std::path::Path;

use looplens_analysis::{Error, LoopRef, Workspace};
use looplens_depend::Safety;
use looplens_model::{Limit, Machine, ParallelTime, Speedup, Tuning};

use self::observe::{CountedLoop, CountedRun};
use self::stored::Predictions;
pub(crate) use self::stored::stored_tunings;
pub use self::stored::{Advice, Prediction};
use crate::machine::{self, MachineError};
use crate::run::{Job, OnProgress};
use crate::scratch::ScratchArea;
use crate::store;
use crate::survey::{Survey, SurveyError};

/// Every prediction has these, for the report's chart.
const CHARTED_THREADS: [u32; 6] = [2, 4, 8, 16, 32, 64];
/// A loop that gains less loses as easily.
const SMALLEST_LOOP_SPEEDUP: f64 = 1.1;

#[derive(Clone, Debug)]
pub struct PredictOptions {
    pub machine: Machine,
    /// Thread counts to predict, beside the machine's own.
    pub threads: Vec<u32>,
    pub allows_unsafe: bool,
}

pub struct Forecast {
    pub survey: Survey,
    /// The serial program's wall time.
    pub seconds: f64,
    /// The largest gain first.
    pub loops: Vec<PredictedLoop>,
    /// With all the recommended loops in parallel, for each thread count.
    pub together: Vec<Speedup>,
    /// The pairs of `loops` of which one runs inside the other.
    pub(crate) nested: BTreeSet<(usize, usize)>,
}

pub struct PredictedLoop {
    /// Its fixes follow the prediction.
    pub found: LoopRef,
    /// `None` if the file lies where the stored prediction is not looked for.
    pub prediction: Option<Prediction>,
}

impl PredictedLoop {
    pub fn is_recommended(&self) -> bool {
        self.prediction.as_ref().is_some_and(|it| it.advice == Advice::Recommended)
    }
}

impl Forecast {
    pub fn recommended(&self) -> impl Iterator<Item = &LoopRef> {
        self.loops.iter().filter(|it| it.is_recommended()).map(|it| &it.found)
    }
}

/// Stores the prediction, and the survey that it rests on.
pub fn predict(
    job: &Job,
    options: &PredictOptions,
    progress: OnProgress,
) -> Result<Forecast, SurveyError> {
    forecast(&ScratchArea::open(job, progress)?, options, progress)
}

pub(crate) fn forecast(
    scratch: &ScratchArea,
    options: &PredictOptions,
    progress: OnProgress,
) -> Result<Forecast, SurveyError> {
    let Job { workspace, root, .. } = scratch.job;
    let mut stored = store::load::<Predictions>(root)?.unwrap_or_default();
    let run = observe::observe(scratch, progress)?;
    let serial = run.loops.iter().filter(|it| it.found.get().may_take_threads());
    let mut loops: Vec<_> = serial.filter_map(|it| TunedLoop::new(it, &run, options)).collect();
    loops.sort_by(|a, b| b.saved(options).total_cmp(&a.saved(options)));

    let items: Vec<_> = loops.iter().map(|tuned| tuned.counted.item).collect();
    let nested = choice::nested_pairs(run.times(), &items);
    let gains = loops
        .iter()
        .map(|tuned| if tuned.is_eligible(options) { tuned.saved(options) } else { 0.0 });
    let chosen = choice::choose(run.times(), &items, &gains.collect::<Vec<_>>(), &nested);

    run.survey.files().for_each(|file| stored.loops.forget(root, file));
    for (index, tuned) in loops.iter().enumerate() {
        let rival = chosen.iter().find(|other| nested.contains(&(index, **other)));
        let advice = match rival.map(|rival| &loops[*rival].counted.found) {
            _ if chosen.contains(&index) => Advice::Recommended,
            _ if !tuned.pays(options) => tuned.why_not(options),
            Some(rival) => {
                Advice::Outdone { function: rival.get().function.clone(), line: rival.line() }
            }
            None => Advice::Possible,
        };
        stored.loops.set(
            root,
            &tuned.counted.found,
            tuned.prediction(advice, run.seconds, options),
        );
    }
    store::save(root, &stored)?;

    let together = options.all_threads().map(|threads| {
        let time = chosen.iter().map(|index| loops[*index].time(threads, options)).sum();
        Speedup::new(time, run.seconds, threads, &options.machine)
    });
    let again = |tuned: &TunedLoop| analyzed_again(workspace, &tuned.counted.found);
    let (loops, together) =
        (loops.iter().map(again).collect::<Result<_, _>>()?, together.collect());
    Ok(Forecast { seconds: run.seconds, survey: run.survey, loops, together, nested })
}

/// The loop as it is analysed once its prediction has been stored.
fn analyzed_again(workspace: &Workspace, found: &LoopRef) -> Result<PredictedLoop, Error> {
    let analysis = workspace.analyze(found.source().path())?;
    if analysis.source.bytes() != found.source().bytes() {
        return Err(Error::Changed(found.source().path().to_owned()));
    }
    let found = LoopRef { analysis, index: found.index };
    Ok(PredictedLoop { prediction: Prediction::of_loop(workspace, &found), found })
}

impl PredictOptions {
    /// For the machine in a file, or else the project's, or else this one.
    pub fn new(
        job: &Job,
        machine_file: Option<&Path>,
        progress: OnProgress,
    ) -> Result<Self, MachineError> {
        let machine = machine::for_job(job, machine_file, progress)?;
        Ok(Self { machine, threads: Vec::new(), allows_unsafe: false })
    }

    /// What advice is given for. One core would make every loop look useless.
    pub fn cores(&self) -> u32 {
        self.machine.cores.max(2)
    }

    fn all_threads(&self) -> impl Iterator<Item = u32> + use<> {
        let all = CHARTED_THREADS.into_iter().chain(self.threads.iter().copied());
        all.chain([self.cores()]).collect::<BTreeSet<_>>().into_iter()
    }
}

/// A loop with the form that its fix should take.
struct TunedLoop<'a> {
    counted: &'a CountedLoop,
    serial: looplens_model::SerialLoop,
    tuning: Tuning,
}

impl<'a> TunedLoop<'a> {
    fn new(counted: &'a CountedLoop, all: &CountedRun, options: &PredictOptions) -> Option<Self> {
        let serial = demand::serial_loop(counted, all, &options.machine)?;
        let loops = &counted.found.get().work.loops;
        let is_open = |it: &looplens_model::LoopWork| {
            it.trips.names().contains(&*looplens_model::LoopWork::open_count(it.place.line))
        };
        let may_vary = loops.iter().skip(1).any(|inner| inner.may_stop_early || is_open(inner));
        let may_shrink = loops.first().is_none_or(|own| own.trips.as_constant().is_none());
        let tuning = serial.tune(&options.machine, options.cores(), may_vary, may_shrink);
        Some(Self { counted, serial, tuning })
    }

    /// A loop that does not pay is shown as it would be without its threshold.
    fn time(&self, threads: u32, options: &PredictOptions) -> ParallelTime {
        let threshold = self.tuning.threshold.filter(|_| self.pays(options));
        self.serial.on(&options.machine, threads, Tuning { threshold, ..self.tuning })
    }

    fn pays(&self, options: &PredictOptions) -> bool {
        let time = self.serial.on(&options.machine, options.cores(), self.tuning);
        time.serial > SMALLEST_LOOP_SPEEDUP * time.seconds()
    }

    fn saved(&self, options: &PredictOptions) -> f64 {
        self.time(options.cores(), options).saved()
    }

    fn is_eligible(&self, options: &PredictOptions) -> bool {
        let fix = self.counted.found.get().fixes.first();
        self.pays(options)
            && fix.is_some_and(|fix| options.allows_unsafe || fix.safety < Safety::Unsafe)
    }

    fn why_not(&self, options: &PredictOptions) -> Advice {
        let time = self.time(options.cores(), options);
        match Speedup::new(time, time.serial, options.cores(), &options.machine).limit {
            Limit::Overhead if self.serial.atomics == 0.0 => Advice::TooSmall,
            _ => Advice::NoGain,
        }
    }

    fn prediction(&self, advice: Advice, seconds: f64, options: &PredictOptions) -> Prediction {
        let speedup =
            |threads| Speedup::new(self.time(threads, options), seconds, threads, &options.machine);
        Prediction {
            advice,
            entries: self.counted.counts.entries,
            iterations: self.counted.counts.iterations,
            seconds: self.counted.counts.seconds(),
            tuning: self.tuning,
            cores: options.cores(),
            speedups: options.all_threads().map(speedup).collect(),
            stale: false,
        }
    }
}
