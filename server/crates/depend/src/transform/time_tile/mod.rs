//! Time tiling. Number the sweeps of all steps in the order in which they run. If no dependence
//! goes back by more than `skew` cells for each sweep that it spans, then tiles that move back by
//! `skew` after each sweep depend only on tiles with lower numbers.
//!
//! ```c
//! for (int t = 0; t < steps; t++) {
//!     for (i ...) for (j ...) b[i][j] = a[i - 1][j] + a[i + 1][j] + a[i][j + 2];
//!     for (i ...) for (j ...) a[i][j] = b[i][j];
//! }
//! ```
//!
//! What the second sweep writes at row `i` is read one sweep later at row `i - 1`, as `a[i + 1][j]`.
//! The skew of the rows starts at 0, and is raised until the dependence test finds no pair with
//! `(i' - i) + skew * (sweeps between them) < 0`, which is at 1. For the columns it ends at 2.

mod copy_back;
mod stencil;

use std::ops::Range;

use looplens_ir::{Loop, Statement};
use looplens_symbolic::Root;

use self::copy_back::CopiedBack;
use self::stencil::{Stencil, last_loop};
use super::legality::buffers::Swapped;
use super::legality::order::MayDepend;
use super::legality::parts::loop_of;
use super::legality::{check_only_computes, keep_apart};
use crate::aliasing::MayAliasPairs;
use crate::finding::Finding;
use crate::judge::Judge;
use crate::plan::{Legality, Plan, Swap, TimeTiling, Unproved};
use crate::traced::TracedLoop;

/// What the loop does besides its sweeps, which its trace leaves out.
#[derive(Clone, Copy)]
enum StepEnding<'e> {
    Nothing,
    Swap(&'e Swapped),
    Copy(&'e CopiedBack),
}

pub(super) fn prove<'a>(
    traced: &mut TracedLoop<'_, '_, 'a>,
    finding: &Finding,
) -> Legality<TimeTiling<'a>> {
    let (sweeps, rest) = sweeps_of(traced.ir_loop).ok_or(Unproved::NotAStencil)?;
    if finding.plan.is_some() {
        return Err(Unproved::NotATimeLoop);
    }
    if rest.is_empty() {
        return prove_stencil(&mut Judge::new(traced.reborrow()), &sweeps, StepEnding::Nothing);
    }
    if let ([sweep], true) = (&sweeps[..], rest.start > 0)
        && let Some(copied) = CopiedBack::trace(traced, rest.clone())?
    {
        let judge = &mut Judge::new(traced.with_trace(&copied.trace));
        return prove_stencil(judge, &[sweep, sweep], StepEnding::Copy(&copied));
    }
    let swapped = Swapped::trace(traced, rest.clone())?.ok_or(Unproved::NotAStencil)?;
    let judge = &mut Judge::new(traced.with_trace(&swapped.trace));
    let tiling = prove_stencil(judge, &sweeps, StepEnding::Swap(&swapped))?;
    let buffers = swapped.exchange.buffers.each_ref();
    let swap = Swap {
        names: buffers.map(|buffer| buffer.name.clone()),
        variables: buffers.map(|buffer| Some(buffer.origin?.id)),
        are_pointers: buffers[0].holder != buffers[0].array,
        comes_first: rest.start == 0,
    };
    Ok(TimeTiling { swap: Some(swap), ..tiling })
}

/// The sweeps, and the positions of the other statements, which all stand on one side of them.
fn sweeps_of(time: &Loop) -> Option<(Vec<&Loop>, Range<usize>)> {
    let nests: Vec<_> = (time.parts.iter())
        .map(|part| loop_of(time, part).filter(|outer| last_loop(outer).is_some()))
        .collect();
    let sweeps: Vec<&Loop> = nests.iter().flatten().copied().collect();
    let position = |sweep: &Loop| {
        time.body.iter().position(|it| matches!(it, Statement::Loop(it) if it.id == sweep.id))
    };
    let (first, end) = (position(sweeps.first()?)?, position(sweeps.last()?)? + 1);
    let rest = if nests[0].is_some() { end..time.body.len() } else { 0..first };
    let is_whole = end - first == sweeps.len() && rest.len() + sweeps.len() == time.body.len();
    (is_whole && rest.is_empty() == (nests.len() == sweeps.len())).then_some((sweeps, rest))
}

fn prove_stencil<'a>(
    judge: &mut Judge<'_, '_, 'a>,
    sweeps: &[&'a Loop],
    ending: StepEnding,
) -> Legality<TimeTiling<'a>> {
    let evidence = check_only_computes(judge)?;
    let mut may_alias = MayAliasPairs::default();
    let swapped = if let StepEnding::Swap(swapped) = ending { Some(swapped) } else { None };
    let mut stencil = Stencil::read(judge, sweeps, swapped, &mut may_alias)?;
    if let StepEnding::Copy(copied) = ending {
        stencil.move_to_second_sweep(copied.copy.clone());
    }
    let widest = [stencil.widest(&judge.traced, 0)?, stencil.widest(&judge.traced, 1)?];
    let scratch = stencil.privatize_scratch(judge)?;
    let copy_back = match ending {
        StepEnding::Copy(copied) => {
            Some(copied.check(judge, stencil.first_sweep(), &mut may_alias)?)
        }
        _ => None,
    };

    let dependences = MayDepend::among(judge, &stencil.accesses(judge)?, &mut may_alias);
    let mut skew = [0, 0];
    for dependence in &dependences {
        stencil.widen_skew(judge, dependence, &mut skew)?;
    }
    if skew == [0, 0] {
        return Err(Unproved::NoNeighbours);
    }
    let apart = keep_apart(judge, may_alias)?;

    let is_live = |root: &Root| matches!(root, Root::Object(var, _) if judge.traced.is_live(*var));
    let keeps_last_step = scratch.iter().any(|it| it.is_live)
        || swapped.is_some_and(|it| it.exchange.temporaries.iter().any(is_live));
    Ok(TimeTiling {
        sweeps: stencil.sweeps(judge, &dependences, &scratch),
        plan: Plan::reordered(judge, evidence, apart),
        skew,
        widest,
        swap: None,
        copy_back,
        privates: scratch.iter().map(|it| it.named.id).collect(),
        keeps_last_step,
    })
}
