//! Interchange and tiling: the loops of a band may run in any order if no dependence points
//! forwards in one of them and backwards in another.
//!
//! ```c
//! for (int i = 1; i < n; i++)
//!     for (int j = 0; j < n - 1; j++) a[i][j] = a[i - 1][j + 1];
//! ```
//!
//! What `(i, j)` writes is read at `(i + 1, j - 1)`, so the direction vector is `(<, >)`. With the
//! `j` loop outside, the read would come first. The vectors are never listed: the dependence test
//! is asked for each harmful one, here with `i' > i` and `j' < j`, and finds a point. For
//! `a[i - 1][j]`, whose vector is `(<, =)`, it finds none, and the band is proved.

mod carried_values;

use looplens_ir::{Loop, Node, ReductionOp, Statement};
use looplens_symbolic::Constraint;

use self::carried_values::CarriedValues;
use super::legality::level::Level;
use super::legality::order::{MayDepend, Reversal, accesses, check_invariant, negative, positive};
use super::legality::parts::{loop_of, perfect_nest};
use super::legality::scratch::privatize_scratch;
use super::legality::{check_only_computes, keep_apart};
use crate::aliasing::MayAliasPairs;
use crate::judge::Judge;
use crate::plan::{Legality, Plan, Reordering, Triangle, Unproved};
use crate::roles::reduce;
use crate::traced::TracedLoop;

/// Where an access stands in the outer loop's body. Each stage becomes a loop of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Stage {
    Before,
    Inside,
    After,
}

/// A band that is proved, with the loops that must run for an interchange.
struct Band<'a> {
    tiling: Reordering<'a>,
    must_run_to_interchange: Vec<usize>,
}

/// The interchange of the loop with the deepest one in its body, and the tiling of the two or of three.
pub(super) fn prove<'a>(
    traced: &mut TracedLoop<'_, '_, 'a>,
) -> Legality<(Reordering<'a>, Legality<Reordering<'a>>)> {
    let outer = traced.ir_loop;
    let parts = outer.parts.iter().enumerate().rev();
    let loops = parts.filter_map(|(position, part)| Some((position, loop_of(outer, part)?)));
    let (position, inner) = loops.max_by_key(|(_, it)| depth(it)).ok_or(Unproved::NoInnerLoop)?;
    let mut band = |loops: &[_]| prove_band(&mut Judge::new(traced.reborrow()), loops, position);
    let Band { tiling: pair, must_run_to_interchange } = band(&[outer, inner])?;
    let interchange = Reordering { must_run: must_run_to_interchange, ..pair.clone() };
    if pair.triangle.is_some() {
        return Ok((interchange, Err(Unproved::MovingRange(inner.site))));
    }
    let deeper = perfect_nest(inner).get(1).and_then(|third| band(&[outer, inner, third]).ok());
    // A deeper band is no better if it reorders a reduction that the pair keeps in order.
    let deeper = deeper.map(|it| it.tiling).filter(|deeper| {
        deeper.plan.reductions == pair.plan.reductions
            && deeper.plan.conditions.len() == pair.plan.conditions.len()
    });
    Ok((interchange, Ok(deeper.unwrap_or(pair))))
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

/// `position` is the second loop's among the parts of the first one's body.
fn prove_band<'a>(
    judge: &mut Judge<'_, '_, 'a>,
    loops: &[&'a Loop],
    position: usize,
) -> Legality<Band<'a>> {
    let evidence = check_only_computes(judge)?;
    let levels =
        loops.iter().map(|it| Level::new(&judge.traced, it)).collect::<Legality<Vec<_>>>()?;
    let triangle = shape(&judge.traced, &levels)?;

    let (mut moved_reads, mut may_alias) = (Vec::new(), MayAliasPairs::default());
    for (depth, level) in levels.iter().enumerate() {
        let outer = (triangle.is_some() && depth > 0).then_some(&levels[0]);
        moved_reads.extend(level.set_header_apart(judge, outer)?);
    }
    let stages = stages(&judge.traced, &levels);
    check_nothing_ends_late(&judge.traced, &stages, position)?;
    let values = CarriedValues::find(judge, &levels[1], position, &mut may_alias)?;
    check_invariant(judge, &[moved_reads, values.moved_reads].concat(), &mut may_alias)?;

    let (outer, innermost) = (levels[0].pass.inner, levels[levels.len() - 1].pass.inner);
    let scope = |stage| if stage == Stage::Inside { innermost } else { outer };
    let scratch = privatize_scratch(judge, |at| stages[at].map(|stage| (stage, scope(stage))));
    levels.iter().try_for_each(|level| level.check_counter_is_own(judge))?;
    let live = scratch.iter().find(|scratch| scratch.is_live);
    if let (Some(live), Some(_)) = (live, triangle) {
        return Err(Unproved::LastValueChanges(judge.traced.variable(live.named.var).name.clone()));
    }

    for dependence in MayDepend::among(judge, &accesses(judge, |at| stages[at])?, &mut may_alias) {
        check_is_kept(judge, &dependence, &levels, &stages)?;
    }
    let apart = keep_apart(judge, may_alias)?;

    let traced = &judge.traced;
    let doubtful = |count| (0..count).filter(|at| !levels[*at].is_sure_to_run(traced)).collect();
    let for_last_values = if live.is_some() { levels.len() } else { 0 };
    // A step that is not a constant may be 0 just when the outer loop does not run.
    let is_risky = levels[1].header_may_fault(traced)
        || levels[1].range_may_wrap(traced)
        || levels[1].step.as_constant().is_none();
    let must_run_to_interchange = doubtful(for_last_values.max(usize::from(is_risky)));
    let tiling = Reordering {
        must_run: doubtful(for_last_values),
        plan: Plan::reordered(judge, evidence, apart).on_one_thread(),
        band: loops.to_vec(),
        position,
        repeatable: values.repeatable,
        accumulators: values.accumulators,
        triangle,
    };
    Ok(Band { tiling, must_run_to_interchange })
}

/// Nothing for a rectangle or a box.
fn shape(traced: &TracedLoop, levels: &[Level]) -> Legality<Option<Triangle>> {
    levels.windows(2).try_for_each(|pair| pair[1].check_always_reached(traced, &pair[0]))?;
    match (levels.iter().find(|level| !level.has_fixed_range(traced)), levels) {
        (None, _) => Ok(None),
        (_, [outer, inner]) if let Some(found) = triangle(traced, outer, inner) => Ok(Some(found)),
        (Some(moving), _) => Err(Unproved::MovingRange(moving.ir_loop.site)),
    }
}

fn triangle(traced: &TracedLoop, outer: &Level, inner: &Level) -> Option<Triangle> {
    let ty = |level: &Level| &traced.variable(level.counter).ty;
    (outer.has_unit_step() && inner.has_unit_step() && ty(outer) == ty(inner)).then_some(())?;
    match (inner.first.gap(&outer.value()), inner.top().gap(&outer.value())) {
        (Some(gap @ (0 | 1)), _) if !traced.varies(&inner.top()) => traced
            .is_at_most(&inner.top().plus(-gap), &outer.top())
            .then_some(Triangle::Above { with_diagonal: gap == 0 }),
        (_, Some(gap @ (0 | -1))) if !traced.varies(&inner.first) => traced
            .is_at_most(&outer.first, &inner.first.plus(-gap))
            .then_some(Triangle::Below { with_diagonal: gap == 0 }),
        _ => None,
    }
}

/// By the event's index. A header has none.
fn stages(traced: &TracedLoop, levels: &[Level]) -> Vec<Option<Stage>> {
    let inner = &levels[1];
    let stage = |index: usize| match index {
        _ if inner.events.contains(&index) => Stage::Inside,
        _ if index < inner.events.start => Stage::Before,
        _ => Stage::After,
    };
    let mut stages: Vec<_> = (0..traced.trace.events.len()).map(stage).map(Some).collect();
    levels.iter().flat_map(|level| &level.header).for_each(|index| stages[*index] = None);
    stages
}

/// An object that is made before the inner loop is destroyed after it, which its own loop would not do.
fn check_nothing_ends_late(
    traced: &TracedLoop,
    stages: &[Option<Stage>],
    position: usize,
) -> Legality<()> {
    let later = &traced.ir_loop.parts[position + 1..];
    let unwritten = traced.events().find(|(at, event)| {
        let span = event.at.site.span;
        stages[*at] == Some(Stage::After)
            && (event.writes || traced.ir_loop.site.span.encloses(span))
            && !later.iter().any(|part| part.site.span.encloses(span))
    });
    unwritten.map_or(Ok(()), |(_, event)| Err(Unproved::InDestructor(traced.source_access(event))))
}

fn check_is_kept(
    judge: &mut Judge,
    dependence: &MayDepend,
    levels: &[Level],
    stages: &[Option<Stage>],
) -> Legality<()> {
    let reversals = match (stages[dependence.source], stages[dependence.sink]) {
        (Some(Stage::Inside), Some(Stage::Inside)) => harmful_directions(&judge.traced, levels),
        (earlier, later) if later < earlier => vec![Reversal::later(Vec::new())],
        _ => return Ok(()),
    };
    if dependence.is_freed_by_role(judge) || dependence.is_kept(judge, &reversals) {
        return Ok(());
    }
    let Judge { traced, test, roles, .. } = judge;
    let write = dependence.write(traced);
    let may_commute = write.update.is_some_and(|update| update.op != ReductionOp::Append);
    if may_commute
        && reduce(traced, test, roles, write).is_ok()
        && dependence.is_freed_by_role(judge)
    {
        return Ok(());
    }
    Err(Unproved::Reversed(dependence.describe(&judge.traced)))
}

/// The direction vectors that have a `<` and then a `>`.
fn harmful_directions(traced: &TracedLoop, levels: &[Level]) -> Vec<Reversal> {
    let growth = |level: &Level| match traced.varies(&level.first) {
        true => traced.growth(&level.value()),
        false => level.gap(traced),
    };
    let falls = |level: &Level| negative(&growth(level));
    let mut reversals: Vec<_> =
        levels[1..].iter().map(|it| Reversal::later(vec![falls(it)])).collect();
    if let [outer, middle, inner] = levels {
        let directions =
            vec![Constraint::Zero(growth(outer)), positive(&growth(middle)), falls(inner)];
        reversals.push(Reversal::any(directions));
    }
    reversals
}
