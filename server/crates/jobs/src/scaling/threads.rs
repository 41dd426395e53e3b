//! The time on several threads at the predicted size, with the fixes that would gain there.

use looplens_depend::Safety;
use looplens_model::{EntryClass, Estimate, ParallelTime, SerialLoop, Threading, Tuning};

use super::component::Component;
use super::fitter::Fitter;
use super::measured::Measurements;
use super::result::OnThreads;

/// For each thread count: what each loop that is parallel or has a fix would take, by its site, the most saved first.
pub(super) struct ThreadGains(Vec<(u32, Vec<(usize, ParallelTime)>)>);

impl Fitter<'_> {
    pub fn gains(&self, items: &[(usize, Vec<Component>)]) -> ThreadGains {
        let serial: Vec<_> = items
            .iter()
            .filter_map(|(site, components)| Some((*site, self.serial(*site, components)?)))
            .collect();
        let on = |threads: &u32| {
            let times = serial
                .iter()
                .map(|(site, it)| (*site, it.on(self.machine, *threads, Tuning::default())));
            let mut times: Vec<_> = times.collect();
            times.sort_by(|a, b| b.1.saved().total_cmp(&a.1.saved()));
            (*threads, times)
        };
        ThreadGains(self.threads.iter().map(on).collect())
    }

    /// The iterations are taken to be shared out evenly, as a dynamic schedule would.
    fn serial(&self, site: usize, components: &[Component]) -> Option<SerialLoop> {
        let (it, at) = (self.measured.loops.get(&site)?, self.at());
        let has_fix = it.found.get().fixes.first().is_some_and(|fix| fix.safety != Safety::Unsafe);
        (has_fix || it.found.get().is_parallel).then_some(())?;
        let counts = it.counts.as_ref()?;
        let class = EntryClass {
            entries: counts.entries.formula.at(at).max(1.0),
            iterations: counts.iterations.formula.at(at).max(1.0),
            seconds: components
                .iter()
                .map(|component| component.predict_on(self.measured, at, self.machine).seconds)
                .sum(),
            ..EntryClass::default()
        };
        let nest = self.measured.nest(&it.found.get().work, at);
        let (bytes_per_second, traffic) = nest.demand(self.machine, class.seconds / class.entries);
        let threading = if it.found.is_rust() { Threading::Rayon } else { Threading::Openmp };
        Some(SerialLoop {
            threading,
            classes: vec![class],
            gap_seconds: 0.0,
            bytes_per_second,
            traffic,
            atomics: 0.0,
        })
    }
}

impl ThreadGains {
    /// Of the time under a site, or of the whole program's.
    pub fn on(
        &self,
        within: Option<usize>,
        serial: Estimate,
        measured: &Measurements,
    ) -> Vec<OnThreads> {
        let follows = |outer: usize, inner: usize| {
            measured.stacks().any(|stack| {
                stack.sites.iter().skip_while(|site| **site != outer).any(|site| *site == inner)
            })
        };
        let on = |(threads, times): &(u32, Vec<(usize, ParallelTime)>)| {
            let mut chosen: Vec<&(usize, ParallelTime)> = Vec::new();
            for it @ (site, time) in times {
                let is_apart = chosen
                    .iter()
                    .all(|(other, _)| !follows(*site, *other) && !follows(*other, *site));
                if time.saved() > 0.0
                    && is_apart
                    && within.is_none_or(|outer| follows(outer, *site))
                {
                    chosen.push(it);
                }
            }
            let time: ParallelTime = chosen.iter().map(|(_, time)| *time).sum();
            // A loop that is called from elsewhere too saves only on its share here.
            let share = (serial.seconds / time.serial).min(1.0);
            let left = |extra: f64| {
                1.0 - share * (time.saved() - extra) / serial.seconds.max(f64::MIN_POSITIVE)
            };
            OnThreads {
                threads: *threads,
                seconds: serial.seconds * left(0.0),
                low: serial.low * left(-time.leeway.0),
                high: serial.high * left(time.leeway.1),
            }
        };
        self.0.iter().map(on).collect()
    }
}
