//! Each loop's trip count, and its iterations in all: the sum of that over the loops around it.
//!
//! ```c
//! for (int i = 0; i < n; i++)         // n trips
//!     for (int j = 0; j < i; j++)     // #0 trips, where #0 is the outer loop's iteration number
//! ```
//!
//! The sum of `#0` below `n` gives the inner loop `n (n - 1) / 2` iterations, and a mean of
//! `(n - 1) / 2` trips. A loop without a counter is measured by the test that keeps it going:
//! `while (s < n) s *= 2` makes `log2 n` trips.

use looplens_model::{Formula, LoopWork};
use looplens_symbolic::{Constraint, Fact, Poly};

use crate::WorkTable;
use crate::nest::MotionKind;
use crate::spelling::{geometric_name, iteration_name};

/// Each level of a nest can double the terms of a count. Of more than these, the leading ones stay.
const MAX_TERMS: usize = 256;
const STEPS_PER_TERM: usize = 3_000;

pub(crate) struct Count {
    pub mean: Formula,
    pub total: Formula,
    pub may_stop_early: bool,
}

/// The trip count of one entry, which may depend on the loops around it.
struct Trips {
    count: Formula,
    /// The largest value of what the loop doubles or halves.
    span: Option<Formula>,
    may_stop_early: bool,
}

impl WorkTable<'_, '_, '_> {
    pub(crate) fn counts(&self) -> Vec<Count> {
        let all: Vec<Trips> = (0..self.nest.loops.len()).map(|level| self.trips(level)).collect();
        let is_long = |formula: &Formula| formula.terms().len() > MAX_TERMS;
        let count = |(level, trips): (usize, &Trips)| {
            let (mut mean, mut total) = (trips.count.clone(), trips.count.clone());
            for outer in self.nest.outwards(level).skip(1) {
                if !self.cx.budget().spend(STEPS_PER_TERM * total.terms().len()) {
                    break;
                }
                total = all[outer].sum(outer, &total);
                mean = all[outer].mean(outer, mean);
                for formula in [&mut total, &mut mean].into_iter().filter(|it| is_long(it)) {
                    *formula = formula.leading();
                }
            }
            Count { mean, total, may_stop_early: trips.may_stop_early }
        };
        all.iter().enumerate().map(count).collect()
    }

    fn trips(&self, level: usize) -> Trips {
        let it = &self.nest.loops[level];
        let record = &self.cx.loops[&it.iteration];
        let counted = record
            .last
            .as_ref()
            .filter(|last| self.cx.symbols.poly_born(last) < it.start || it.exits == 0);
        let counted = counted.and_then(|last| self.formula(&last.plus(1))).map(|count| Trips {
            count,
            span: None,
            may_stop_early: it.exits > 0,
        });
        counted.or_else(|| self.guarded(level)).unwrap_or_else(|| Trips {
            count: Formula::variable(&LoopWork::open_count(it.repeated.site.line)),
            span: None,
            may_stop_early: false,
        })
    }

    /// From the first of the tests that keep the loop going which says how long it can.
    fn guarded(&self, level: usize) -> Option<Trips> {
        let it = &self.nest.loops[level];
        let back_edge = it.back_edge.filter(|_| it.exits > 0)?;
        let facts: Vec<_> = self.cx.scopes.below(back_edge.end, back_edge.outer).collect();
        facts.into_iter().rev().find_map(|(_, fact)| {
            let room = self.cx.symbols.modulo(fact.constraint()?.poly(), 1);
            let trips = match fact.constraint()? {
                Constraint::Zero(_) => None,
                Constraint::NonNegative(_) => {
                    self.geometric(level, &room).or_else(|| self.even(level, &room.plus(1)))
                }
                Constraint::NonZero(_) => self
                    .geometric(level, &room)
                    .or_else(|| self.even(level, &room))
                    .or_else(|| self.even(level, &-&room)),
            };
            Some(Trips {
                may_stop_early: it.exits > 1 || matches!(fact, Fact::Implied(_)),
                ..trips?
            })
        })
    }

    /// `for (step = 1; step < n; step *= 2)`, or a binary search.
    fn geometric(&self, level: usize, room: &Poly) -> Option<Trips> {
        let motion = |sym| self.nest.motions.get(&sym).filter(|motion| motion.level == level);
        let ratio = room.syms().find_map(|sym| match motion(sym)?.kind {
            MotionKind::Geometric(ratio) => Some(ratio as f64),
            MotionKind::Cursor(_) => None,
        })?;
        let span = self.formula(&room.substitute(|sym| Some(motion(sym)?.first.clone()))?)?;
        let span =
            span.as_constant().map_or_else(|| span.order().leading(), |it| (it.abs() + 2.0).into());
        let count = span.logarithm().scaled(1.0 / ratio.log2());
        Some(Trips { count, span: Some(span), may_stop_early: false })
    }

    /// The iterations until `room`, which falls with them or with their square, is used up.
    fn even(&self, level: usize, room: &Poly) -> Option<Trips> {
        let name = iteration_name(level);
        let room = self.formula(&self.with_cursors(room)?)?;
        let power = room.terms().iter().map(|term| term.growth_in(&name).0).fold(0.0, f64::max);
        let part = |wanted: f64| {
            room.replace(&name, |power, _| f64::from(u8::from(power == wanted)).into())
        };
        let fall = part(power).scaled(-1.0).leading();
        (power > 0.0 && fall.terms().first()?.coefficient > 0.0).then_some(())?;
        let count = &part(0.0) * &fall.raised(-1.0)?;
        let count = if power == 1.0 { count } else { count.leading().raised(1.0 / power)? };
        Some(Trips { count, span: None, may_stop_early: false })
    }

    /// Takes each cursor to move in every iteration.
    pub(crate) fn with_cursors(&self, poly: &Poly) -> Option<Poly> {
        poly.substitute(|sym| {
            let motion = self.nest.motions.get(&sym)?;
            let MotionKind::Cursor(step) = motion.kind else { return None };
            let moved = Poly::from(self.nest.loops[motion.level].iteration).times(&step.into())?;
            Some(&self.with_cursors(motion.first)? + &moved)
        })
    }
}

impl Trips {
    /// The sum of `each` over the iterations of this loop, which is at `level`.
    fn sum(&self, level: usize, each: &Formula) -> Formula {
        let (iteration, geometric) = (iteration_name(level), geometric_name(level));
        let names = each.names();
        if !names.contains(&*iteration) && !names.contains(&*geometric) {
            return each * &self.count;
        }
        let sums = each.terms().iter().map(|term| {
            let rest = Formula::from(term.without(&geometric));
            let rest = rest.replace(&iteration, |power, logs| self.sum_of_power(power, logs));
            // A geometric series is about its largest term, not that times its length.
            let span = self.span.clone().unwrap_or_else(|| 1.0.into());
            let series =
                |largest: Option<Formula>| Some(&largest? * &self.count.leading().raised(-1.0)?);
            let factor = match term.growth_in(&geometric) {
                (0.0, logs) => span.logarithm().raised(logs.into()),
                (power, _) => series(span.raised(power.max(0.0))),
            };
            &rest * &factor.unwrap_or_else(|| 1.0.into())
        });
        sums.flat_map(|part| part.terms().to_vec()).collect()
    }

    /// Of `i^power * log(i)^logs` for `i` below the count: exact for whole powers up to 2.
    fn sum_of_power(&self, power: f64, logs: i32) -> Formula {
        let (count, less) = (&self.count, |by: f64| &self.count + &(-by).into());
        let leading = count.order().leading();
        let sum = match power {
            0.0 => Some(count.clone()),
            1.0 => Some((count * &less(1.0)).scaled(0.5)),
            2.0 => Some((&(count * &less(1.0)) * &less(0.5)).scaled(1.0 / 3.0)),
            -1.0 => Some(leading.logarithm().scaled(std::f64::consts::LN_2)),
            ..-1.0 => None,
            _ => count.leading().raised(power + 1.0).map(|it| it.scaled(1.0 / (power + 1.0))),
        };
        let one = || Formula::from(1.0);
        &sum.unwrap_or_else(one) * &leading.logarithm().raised(logs.into()).unwrap_or_else(one)
    }

    fn mean(&self, level: usize, each: Formula) -> Formula {
        let (iteration, names) = (iteration_name(level), each.names());
        if !names.contains(&*iteration) && !names.contains(&*geometric_name(level)) {
            return each;
        }
        let is_linear =
            each.terms().iter().all(|term| matches!(term.growth_in(&iteration), (0.0 | 1.0, 0)));
        if is_linear && !names.contains(&*geometric_name(level)) {
            let middle = (&self.count + &(-1.0).into()).scaled(0.5);
            return each.replace(&iteration, |power, _| {
                if power == 0.0 { 1.0.into() } else { middle.clone() }
            });
        }
        &self.sum(level, &each) * &self.count.leading().raised(-1.0).unwrap_or_default()
    }
}
