//! Predicts what threads would gain on each loop, from two or three serial runs in a scratch copy.

mod bound;
mod choice;
mod demand;
mod observe;
mod stored;

use std::collections::BTreeSet;

use looplens_host::Cancel;
use looplens_model::{Limit, Machine, ParallelTime, Speedup, Tuning};

pub use self::bound::Bound;
use self::observe::{Observation, Observed};
pub(crate) use self::stored::FilePredictions;
use self::stored::Predictions;
pub use self::stored::{Advice, Prediction};
use crate::scratch::{LoopRef, OnProgress, Scratch};
use crate::{JobError, Progress, RunRequest, Safety, Survey, Workspace, store};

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
    /// The largest gain first. Their analyses have the prediction, and fixes that follow it.
    pub loops: Vec<LoopRef>,
    /// With all the recommended loops in parallel, for each thread count.
    pub together: Vec<Speedup>,
    /// The pairs of `loops` of which one runs inside the other.
    pub(crate) nested: BTreeSet<(usize, usize)>,
}

/// Stores the prediction, and the survey that it rests on.
pub fn predict(
    workspace: &Workspace,
    request: &RunRequest,
    options: &PredictOptions,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Result<Forecast, JobError> {
    forecast(&Scratch::open(workspace, request, cancel, progress)?, options, progress)
}

pub(crate) fn forecast(
    scratch: &Scratch,
    options: &PredictOptions,
    progress: OnProgress,
) -> Result<Forecast, JobError> {
    let mut stored = store::load::<Predictions>(&scratch.root)?.unwrap_or_default();
    let observation = observe::observe(scratch, progress)?;
    let candidates = observation.loops.iter().filter(|it| it.found.get().may_take_threads());
    let mut plans: Vec<_> =
        candidates.filter_map(|it| Plan::new(it, &observation, options)).collect();
    plans.sort_by(|a, b| b.saved(options).total_cmp(&a.saved(options)));

    let items: Vec<_> = plans.iter().map(|plan| plan.observed.item).collect();
    let nested = choice::nested_pairs(observation.times(), &items);
    let gains =
        plans.iter().map(|plan| if plan.is_eligible(options) { plan.saved(options) } else { 0.0 });
    let chosen = choice::choose(observation.times(), &items, &gains.collect::<Vec<_>>(), &nested);

    observation.survey.files().for_each(|file| stored.loops.forget(&scratch.root, file));
    for (index, plan) in plans.iter().enumerate() {
        let rival = chosen.iter().find(|other| nested.contains(&(index, **other)));
        let advice = match rival.map(|rival| &plans[*rival].observed.found) {
            _ if chosen.contains(&index) => Advice::Recommended,
            _ if !plan.pays(options) => plan.why_not(options),
            Some(rival) => {
                Advice::Outdone { function: rival.get().function.clone(), line: rival.line() }
            }
            None => Advice::Possible,
        };
        stored.loops.set(
            &scratch.root,
            &plan.observed.found,
            plan.prediction(advice, observation.seconds, options),
        );
    }
    store::save(&scratch.root, &stored)?;

    let together = options.all_threads().map(|threads| {
        let time = chosen.iter().map(|index| plans[*index].time(threads, options)).sum();
        Speedup::new(time, observation.seconds, threads, &options.machine)
    });
    let again = |plan: &Plan| {
        let found = &plan.observed.found;
        let analysis = scratch.workspace.analyze(found.source().path())?;
        match analysis.source.bytes() == found.source().bytes() {
            true => Ok(LoopRef { analysis, index: found.index }),
            false => Err(crate::Error::Changed(found.source().path().to_owned())),
        }
    };
    let (loops, together) =
        (plans.iter().map(again).collect::<Result<_, _>>()?, together.collect());
    Ok(Forecast {
        seconds: observation.seconds,
        survey: observation.survey,
        loops,
        together,
        nested,
    })
}

impl PredictOptions {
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
struct Plan<'a> {
    observed: &'a Observed,
    serial: looplens_model::SerialLoop,
    tuning: Tuning,
}

impl<'a> Plan<'a> {
    fn new(observed: &'a Observed, all: &Observation, options: &PredictOptions) -> Option<Self> {
        let serial = demand::serial_loop(observed, all, &options.machine)?;
        let loops = &observed.found.get().work.loops;
        let is_open = |it: &looplens_model::LoopWork| {
            it.trips.names().contains(&*looplens_model::LoopWork::open_count(it.place.line))
        };
        let may_vary = loops.iter().skip(1).any(|inner| inner.may_stop_early || is_open(inner));
        let may_shrink = loops.first().is_none_or(|own| own.trips.as_constant().is_none());
        let tuning = serial.tune(&options.machine, options.cores(), may_vary, may_shrink);
        Some(Self { observed, serial, tuning })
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
        let fix = self.observed.found.get().fixes.first();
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
            entries: self.observed.counts.entries,
            iterations: self.observed.counts.iterations,
            seconds: self.observed.counts.seconds(),
            tuning: self.tuning,
            cores: options.cores(),
            speedups: options.all_threads().map(speedup).collect(),
            stale: false,
        }
    }
}
