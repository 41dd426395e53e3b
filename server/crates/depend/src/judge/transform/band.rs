//! Interchange and tiling: the loops of a band may run in any order if no dependence points
//! forwards in one of them and backwards in another.

use looplens_ir::{Loop, Node, ReductionOp, Statement};
use looplens_symbolic::{Constraint, Poly};

use super::super::Judge;
use super::super::overlap::Suspects;
use super::Study;
use super::level::{Level, loop_of, perfect_nest};
use super::order::{Meeting, Reversal};
use crate::{Proof, Reordering, Triangle};

/// Where an access stands in the outer loop's body. Each stage becomes a loop of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Stage {
    Before,
    Inside,
    After,
}

/// A band that is proved, with the loops that must run for an interchange.
struct Proved<'a> {
    tiling: Reordering<'a>,
    must_run_to_interchange: Vec<usize>,
}

impl<'a> Study<'_, '_, 'a> {
    /// The interchange of the loop with the deepest one in its body, and the tiling of the two or
    /// of three.
    pub(super) fn reorderings(&mut self) -> (Proof<Reordering<'a>>, Proof<Reordering<'a>>) {
        let outer = self.subject();
        let parts = outer.parts.iter().enumerate().rev();
        let loops = parts.filter_map(|(position, part)| Some((position, loop_of(outer, part)?)));
        let Some((position, inner)) = loops.max_by_key(|(_, inner)| depth(inner)) else {
            let why = "its body has no counted loop as a statement of its own".to_owned();
            return (Err(why.clone()), Err(why));
        };
        let pair = match self.judge(self.trace).band(&[outer, inner], position) {
            Ok(pair) => pair,
            Err(why) => return (Err(why.clone()), Err(why)),
        };
        let must_run = pair.must_run_to_interchange;
        let interchange = Ok(Reordering { must_run, ..pair.tiling.clone() });
        if pair.tiling.triangle.is_some() {
            return (interchange, Err(moving_range(inner)));
        }
        let third = perfect_nest(inner).get(1).copied();
        let deeper =
            third.and_then(|it| self.judge(self.trace).band(&[outer, inner, it], position).ok());
        // A deeper band is no better if it reorders a reduction that the pair keeps in order.
        let deeper = deeper.map(|it| it.tiling).filter(|deeper| {
            deeper.plan.reductions == pair.tiling.plan.reductions
                && deeper.plan.conditions.len() == pair.tiling.plan.conditions.len()
        });
        (interchange, Ok(deeper.unwrap_or(pair.tiling)))
    }
}

fn depth(repeated: &Loop) -> usize {
    let mut deepest = 0;
    for statement in &repeated.body {
        match statement {
            Statement::Loop(inner) => deepest = deepest.max(depth(inner)),
            other => Node::Statement(other).walk(&mut |node| {
                deepest =
                    deepest.max(usize::from(matches!(node, Node::Statement(Statement::Loop(_)))))
            }),
        }
    }
    deepest + 1
}

fn moving_range(inner: &Loop) -> String {
    format!(
        "the range of the loop on line {} changes from one iteration to the next",
        inner.site.line
    )
}

impl<'j, 'a> Judge<'j, '_, 'a> {
    fn band(mut self, loops: &[&'a Loop], position: usize) -> Proof<Proved<'a>> {
        self.check_effects_and_control()?;
        let levels = loops.iter().map(|it| self.level(it)).collect::<Proof<Vec<_>>>()?;
        let triangle = self.shape(&levels)?;
        let (mut steady, mut suspects) = (Vec::new(), Suspects::default());
        for (depth, level) in levels.iter().enumerate() {
            let enclosing = Vec::from_iter((triangle.is_some() && depth > 0).then_some(&levels[0]));
            steady.extend(self.set_header_apart(level, &enclosing)?);
        }
        let stages = self.stages(&levels);
        self.check_nothing_ends_late(&stages, position)?;
        let values = self.carried_values(&levels[1], position, &mut steady, &mut suspects)?;
        self.check_steady(&steady, &mut suspects)?;
        let (outer, innermost) = (levels[0].pass.inner, levels[levels.len() - 1].pass.inner);
        let scratch = self.find_scratch(|index| {
            stages[index]
                .map(|stage| (stage, if stage == Stage::Inside { innermost } else { outer }))
        });
        levels.iter().try_for_each(|level| self.check_counter_is_own(level))?;
        let live = scratch.iter().find(|scratch| scratch.is_live);
        if let (Some(live), Some(_)) = (live, triangle) {
            let name = &self.variable(live.named.var).name;
            return Err(format!(
                "code after the loop may read {name}, whose last value would change"
            ));
        }
        let accesses = self.accesses(|index| stages[index])?;
        for meeting in self.meetings(&accesses, &mut suspects) {
            self.check_band_meeting(&meeting, &levels, &stages)?;
        }
        self.settle(suspects)?;

        let doubtful = |count| (0..count).filter(|at| !self.is_sure_to_run(&levels[*at])).collect();
        let for_last_values = if live.is_some() { levels.len() } else { 0 };
        // A step that is not a constant may be 0 just when the outer loop does not run.
        let is_risky = self.header_may_fault(&levels[1]) || levels[1].step.as_constant().is_none();
        let must_run_to_interchange = doubtful(for_last_values.max(usize::from(is_risky)));
        let must_run = doubtful(for_last_values);
        let tiling = Reordering {
            plan: self.plan(),
            band: loops.to_vec(),
            position,
            repeatable: values.repeatable,
            accumulators: values.accumulators,
            must_run,
            triangle,
        };
        Ok(Proved { tiling, must_run_to_interchange })
    }

    /// Nothing for a rectangle or a box.
    fn shape(&self, levels: &[Level]) -> Proof<Option<Triangle>> {
        levels.windows(2).try_for_each(|pair| self.check_always_reached(&pair[0], &pair[1]))?;
        match (levels.iter().find(|level| !self.has_fixed_range(level)), levels) {
            (None, _) => Ok(None),
            (_, [outer, inner]) if let Some(triangle) = self.triangle(outer, inner) => {
                Ok(Some(triangle))
            }
            (Some(moving), _) => Err(moving_range(moving.subject)),
        }
    }

    fn triangle(&self, outer: &Level, inner: &Level) -> Option<Triangle> {
        let ty = |level: &Level| &self.variable(level.counter).ty;
        (outer.has_unit_step() && inner.has_unit_step() && ty(outer) == ty(inner)).then_some(())?;
        let holds = |small: &Poly, large: &Poly| {
            self.cx.proves(self.trace.pass.outer, &Constraint::at_most(small, large))
        };
        match (inner.first.gap(&outer.value()), inner.top().gap(&outer.value())) {
            (Some(gap @ (0 | 1)), _) if !self.varies(&inner.top()) => {
                holds(&inner.top().plus(-gap), &outer.top())
                    .then_some(Triangle::Above { with_diagonal: gap == 0 })
            }
            (_, Some(gap @ (0 | -1))) if !self.varies(&inner.first) => {
                holds(&outer.first, &inner.first.plus(-gap))
                    .then_some(Triangle::Below { with_diagonal: gap == 0 })
            }
            _ => None,
        }
    }

    /// An object that is made before the inner loop is destroyed after it, which its own loop would not do.
    fn check_nothing_ends_late(&self, stages: &[Option<Stage>], position: usize) -> Proof<()> {
        let later = &self.subject.parts[position + 1..];
        let mut after = self.events().filter(|(at, it)| {
            let is_in_text = self.subject.site.span.encloses(it.at.site.span);
            stages[*at] == Some(Stage::After) && (it.writes || is_in_text)
        });
        match after
            .find(|(_, it)| !later.iter().any(|part| part.site.span.encloses(it.at.site.span)))
        {
            Some((_, event)) => {
                Err(format!("the end of each iteration uses `{}`, in a destructor", event.text))
            }
            None => Ok(()),
        }
    }

    /// By the event's index. A header has none.
    fn stages(&self, levels: &[Level]) -> Vec<Option<Stage>> {
        let inner = &levels[1];
        let stage = |index: usize| match index {
            _ if inner.events.contains(&index) => Stage::Inside,
            _ if index < inner.events.start => Stage::Before,
            _ => Stage::After,
        };
        let mut stages: Vec<_> = (0..self.trace.events.len()).map(stage).map(Some).collect();
        levels.iter().flat_map(|level| &level.header).for_each(|index| stages[*index] = None);
        stages
    }

    fn check_band_meeting(
        &mut self,
        meeting: &Meeting,
        levels: &[Level],
        stages: &[Option<Stage>],
    ) -> Proof<()> {
        let (first, second) = meeting.pair;
        let reversals = match (stages[first], stages[second]) {
            (Some(Stage::Inside), Some(Stage::Inside)) => self.backward_steps(levels),
            (earlier, later) if later < earlier => vec![Reversal::later(Vec::new())],
            _ => return Ok(()),
        };
        if self.share_a_role(meeting) || self.is_kept(meeting, &reversals) {
            return Ok(());
        }
        let write = self.event(if self.event(first).writes { first } else { second });
        let may_commute = write.update.is_some_and(|update| update.op != ReductionOp::Append);
        if may_commute && self.reduce(write).is_ok() && self.share_a_role(meeting) {
            return Ok(());
        }
        let meeting = self.describe_meeting(meeting);
        Err(format!("{meeting} in an earlier iteration, and the new order would put it first"))
    }

    /// The direction vectors that have a `<` and then a `>`.
    fn backward_steps(&self, levels: &[Level]) -> Vec<Reversal> {
        let growth = |level: &Level| match self.varies(&level.first) {
            true => self.growth(&level.value()),
            false => self.growth(&level.pass.iteration.into()),
        };
        let falls = |level: &Level| Constraint::below(&growth(level), &0.into());
        let mut reversals: Vec<_> =
            levels[1..].iter().map(|level| Reversal::later(vec![falls(level)])).collect();
        if let [outer, middle, inner] = levels {
            let rises = Constraint::below(&0.into(), &growth(middle));
            reversals.push(Reversal::any(vec![
                Constraint::Zero(growth(outer)),
                rises,
                falls(inner),
            ]));
        }
        reversals
    }
}
