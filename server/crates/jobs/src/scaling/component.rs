//! Fits one component of a time: that in one loop's own code, in a function outside all loops, or the rest.
//!
//! A component has a single constant in each region, which its own samples fix. A regression of a whole
//! nest's time on `n³`, `n²` and `n` would instead share the noise out among them.

use std::collections::BTreeSet;

use looplens_model::{
    Estimate, FittedFormula, Formula, Instruction, Machine, Measurement, RegionFit, Sizes,
};

use super::measured::{Measurements, SAMPLE_SECONDS};
use super::result::FitBasis;
use super::runs::TimedStack;

/// A component with less of the program's time has too few samples to choose an exponent of its own.
const LARGE_SHARE: f64 = 0.1;
/// Times that stray no further from a loop's counts are taken to follow them.
const FOLLOWS_COUNTS: f64 = 0.08;
/// Beyond these errors there is no fit.
const POOR_COUNTS: f64 = 0.15;
const POOR_TIMES: f64 = 0.3;
const STEEPEST_ROUGH_POWER: f64 = 4.0;
/// What an exponent that times chose may be out by.
const POWER_DOUBT: f64 = 0.15;
/// By this factor the ratio of two machines may be out.
const OTHER_MACHINE: f64 = 1.35;

pub(super) struct Component {
    /// The loop or function whose own time it is. `None` for the kernel's, and other time that is nobody's.
    pub owner: Option<usize>,
    pub times: Vec<Measurement>,
    pub fit: RegionFit,
    pub basis: FitBasis,
    /// How much of its owner's time it is.
    pub share: f64,
    /// The class model sees its work, which it does not where a library copies or allocates.
    pub is_modelled: bool,
}

impl Measurements<'_> {
    /// The components of the time under a site, or of the whole program's.
    pub fn components(&self, within: Option<usize>) -> Vec<Component> {
        let is_within = |stack: &TimedStack| within.is_none_or(|site| stack.sites.contains(&site));
        let sampled: BTreeSet<usize> =
            self.stacks().filter(|it| is_within(it)).filter_map(|it| self.owner(it)).collect();
        let mut components: Vec<Component> =
            sampled.iter().map(|owner| self.sampled_component(*owner, &is_within)).collect();
        let unsampled = self
            .loops
            .keys()
            .filter(|site| !self.stacks().any(|it| self.owner(it) == Some(**site)));
        components.extend(
            unsampled
                .filter(|site| within.is_none_or(|it| it == **site))
                .filter_map(|site| self.unsampled_component(*site)),
        );
        if within.is_none() {
            let times = self.times(|it| {
                (it.cpu_seconds - it.stacks.iter().map(|it| it.seconds).sum::<f64>()).max(0.0)
            });
            let form = FittedFormula::among(&self.shapes(), &times);
            components.push(self.component(None, times, form, FitBasis::Times));
        }
        components
    }

    fn sampled_component(
        &self,
        owner: usize,
        is_within: &dyn Fn(&TimedStack) -> bool,
    ) -> Component {
        let is_own = |stack: &TimedStack| self.owner(stack) == Some(owner);
        let times = self.sampled(|stack| is_own(stack) && is_within(stack));
        let total = |times: &[Measurement]| {
            times.iter().map(|it| it.value).sum::<f64>().max(f64::MIN_POSITIVE)
        };
        let (seconds, share) = (total(&times), total(&times) / total(&self.sampled(is_own)));
        let it = self.loops.get(&owner);
        if let Some((it, counts)) = it.and_then(|it| it.counts.as_ref().map(|counts| (it, counts)))
        {
            let form = if share < 0.9 {
                one_callers(&counts.iterations, &times)
            } else {
                counts.iterations.clone()
            };
            let in_library =
                total(&self.sampled(|stack| is_own(stack) && is_within(stack) && stack.in_library));
            let is_open = it.hides_work() || in_library > 0.25 * seconds;
            if !is_open || RegionFit::single(form.clone(), &times).misfit < FOLLOWS_COUNTS {
                let calls_maths = it.found.get().work.loops[0].operations.maths_call > 0.0;
                let is_modelled = calls_maths || in_library < 0.6 * seconds;
                return Component {
                    share,
                    is_modelled,
                    ..self.component(Some(owner), times, form, FitBasis::Counts)
                };
            }
        }
        let form = match seconds > LARGE_SHARE * total(&self.times(|it| it.cpu_seconds)) {
            true => FittedFormula::of_times(&times),
            false => FittedFormula::among(&self.shapes(), &times),
        };
        Component { share, ..self.component(Some(owner), times, form, FitBasis::Times) }
    }

    /// A loop too quick for any sample may yet grow the fastest. Its operations give its constant,
    /// up to the most that could have gone unseen.
    fn unsampled_component(&self, site: usize) -> Option<Component> {
        let form = self.loops[&site].counts.as_ref()?.iterations.clone();
        let modelled = self.points.iter().map(|(sizes, run)| {
            Some((self.modelled(site, sizes, self.machine)?, run.timings.len()))
        });
        let modelled: Vec<(f64, usize)> = modelled.collect::<Option<_>>()?;
        let expected: f64 = modelled.iter().map(|(seconds, runs)| seconds * *runs as f64).sum();
        let observe = |((sizes, _), (seconds, _)): (&(&Sizes, _), (f64, _))| {
            let value = seconds * (SAMPLE_SECONDS / expected).min(1.0);
            Measurement { sizes: (*sizes).clone(), value, error: value }
        };
        Some(self.component(
            Some(site),
            self.points.iter().zip(modelled).map(observe).collect(),
            form,
            FitBasis::Operations,
        ))
    }

    /// A form that came from the times has taken in what the caches did to them, and has one region.
    pub fn component(
        &self,
        owner: Option<usize>,
        times: Vec<Measurement>,
        form: FittedFormula,
        basis: FitBasis,
    ) -> Component {
        let placed = owner.filter(|_| basis != FitBasis::Times);
        let fit = RegionFit::new(form, &times, |sizes, crowding| {
            placed
                .map_or(0, |site| level_for(self.working_set(site, sizes) * crowding, self.machine))
        });
        Component { owner, times, fit, basis, share: 1.0, is_modelled: placed.is_some() }
    }

    /// The leading terms of the loops' counts, and the parameters themselves.
    fn shapes(&self) -> Vec<Formula> {
        let counted = self
            .loops
            .values()
            .filter_map(|it| it.counts.as_ref())
            .filter(|it| it.iterations.error < POOR_COUNTS);
        let (first, last) = (self.points[0].0, self.points[self.points.len() - 1].0);
        let varied =
            first.iter().filter(|(name, size)| last[*name] != **size).map(|(name, _)| name);
        let powers = if counted.clone().next().is_some() { 1 } else { 3 };
        let plain = varied
            .flat_map(|name| (1..=powers).map(|power| Formula::factor(name, power.into(), 0)));
        let mut shapes = Vec::new();
        for shape in counted.map(|it| it.iterations.formula.order().leading()).chain(plain) {
            if shape.as_constant().is_none() && !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        shapes
    }
}

fn level_for(bytes: f64, machine: &Machine) -> usize {
    let level = machine.level_for(bytes, 1);
    machine.levels.iter().position(|it| std::ptr::eq(it, level)).unwrap_or(0)
}

/// Counts are summed over all callers, and those of one may be a single term of them.
fn one_callers(counts: &FittedFormula, times: &[Measurement]) -> FittedFormula {
    let terms = counts.formula.terms().iter().filter(|term| term.coefficient > 0.0);
    let forms =
        terms.map(|term| FittedFormula { formula: term.clone().into(), error: counts.error });
    let misfit = |form: &FittedFormula| RegionFit::single(form.clone(), times).misfit;
    let best = forms.min_by(|a, b| misfit(a).total_cmp(&misfit(b)));
    best.filter(|best| misfit(best) + FOLLOWS_COUNTS < misfit(counts))
        .unwrap_or_else(|| counts.clone())
}

impl Component {
    /// The loop whose data decide its region.
    pub fn placed(&self) -> Option<usize> {
        self.owner.filter(|_| self.basis != FitBasis::Times)
    }

    pub fn level(&self, measured: &Measurements, sizes: &Sizes, machine: &Machine) -> usize {
        self.placed().map_or(0, |site| {
            level_for(measured.working_set(site, sizes) * self.fit.crowding, machine)
        })
    }

    /// On the machine of the runs.
    pub fn predict(&self, measured: &Measurements, sizes: &Sizes) -> Estimate {
        let memory = |sizes: &Sizes| {
            let site = self.placed()?;
            let iterations =
                measured.loops.get(&site)?.counts.as_ref()?.iterations.formula.at(sizes);
            let per_unit = self.share * iterations / self.fit.form.formula.at(sizes);
            Some(measured.iteration_cost(site, sizes, measured.machine)?.memory * per_unit)
                .filter(|it| it.is_finite())
        };
        let fitted =
            self.fit.predict(sizes, self.level(measured, sizes, measured.machine), |sizes| {
                memory(sizes).unwrap_or(0.0)
            });
        let form = &self.fit.form.formula;
        let beyond = form.at(sizes) / form.at(measured.largest()).max(f64::MIN_POSITIVE);
        let doubt =
            if self.basis == FitBasis::Times { beyond.max(1.0).powf(POWER_DOUBT) } else { 1.0 };
        Estimate { low: fitted.low / doubt, high: fitted.high * doubt, ..fitted }
    }

    /// The time here, times the ratio in which the class model puts the two machines.
    pub fn predict_on(
        &self,
        measured: &Measurements,
        sizes: &Sizes,
        machine: &Machine,
    ) -> Estimate {
        let here = self.predict(measured, sizes);
        if machine == measured.machine {
            return here;
        }
        let cost = |machine: &Machine| match (
            self.owner
                .filter(|_| self.is_modelled)
                .and_then(|it| measured.iteration_cost(it, sizes, machine)),
            self.owner,
        ) {
            (Some(cost), _) => cost.seconds(),
            (None, Some(_)) => machine.cost(Instruction::Integer).latency,
            (None, None) => machine.first_touch.at(1) / machine.page_bytes as f64,
        };
        let there = here.scaled(cost(machine) / cost(measured.machine));
        Estimate { low: there.low / OTHER_MACHINE, high: there.high * OTHER_MACHINE, ..there }
    }

    /// Why it has no formula.
    pub fn fault(&self) -> Option<String> {
        let percent = |error: f64| {
            if error < 1.0 { format!("{:.0}%", 100.0 * error) } else { "more than 100%".to_owned() }
        };
        let (error, misfit) = (self.fit.form.error, self.fit.misfit);
        // Over a short range an exponential looks like a high power, though never exactly.
        let growths = self.fit.form.formula.terms().iter().flat_map(|term| &term.factors);
        let is_steep =
            growths.into_iter().any(|it| it.power > STEEPEST_ROUGH_POWER) && error > 0.01;
        match self.basis {
            FitBasis::Counts | FitBasis::Operations if error > POOR_COUNTS || is_steep => {
                Some(format!(
                    "the iteration counts follow no power or logarithm of the sizes: the best is off by {}. They may grow exponentially, or depend on more than the sizes",
                    percent(error)
                ))
            }
            FitBasis::Times if error > POOR_TIMES || is_steep => Some(format!(
                "the times follow no power or logarithm of the sizes: the best is off by {}. They may grow exponentially. If not, try more sizes, longer runs or an idle machine",
                percent(error)
            )),
            FitBasis::User if misfit > POOR_TIMES / 2.0 || error > 2.0 * POOR_TIMES => {
                Some(format!(
                    "your formula is off by {}. Check its terms, and give it fewer terms than there are sizes",
                    percent(error)
                ))
            }
            FitBasis::Counts if misfit > POOR_TIMES => Some(format!(
                "the times stray by {} from the iteration counts. Try longer runs or an idle machine",
                percent(misfit)
            )),
            _ => None,
        }
    }
}
