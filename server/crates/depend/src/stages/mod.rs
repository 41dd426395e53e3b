//! The three stages of a proof that a loop's iterations are independent.
//!
//! Each stage gives either its evidence or reasons. Only the stage can make its evidence, and a
//! plan cannot be made without it, so a stage that is skipped proves nothing.

pub(crate) mod control;
mod diagnosis;
pub(crate) mod effects;
mod exceptions;
pub(crate) mod memory;
pub(crate) mod overruns;
pub(crate) mod wrapping;

use self::control::Control;
use self::effects::Effects;
use self::memory::Memory;
use crate::judge::Judge;
use crate::reason::{Reason, SideEffect};
use crate::traced::Basis;

pub(crate) struct Staged {
    /// Present if every stage passed.
    pub evidence: Option<(Effects, Control, Memory)>,
    /// Without repeats, in the order in which they were found. Random streams are among them.
    pub reasons: Vec<Reason>,
    /// The pairs of events that certainly carry a dependence, each with the reason that tells of it.
    pub carried: Vec<((usize, usize), Reason)>,
}

pub(crate) fn check_all(judge: &mut Judge) -> Staged {
    let (effects, mut reasons) = split(effects::check(judge));
    reasons.extend(effects::stream_reasons(&judge.roles));
    let mut staged = Staged { evidence: None, reasons, carried: Vec::new() };
    // If the trace lacks some accesses, the others tell nothing. A run tests the roles itself.
    let hides_accesses =
        |it: &_| matches!(it, Reason::TooLarge(_) | Reason::Effect(SideEffect::Opaque(_), _));
    if staged.reasons.iter().any(hides_accesses) && judge.traced.basis() == Basis::Code {
        return staged;
    }
    let (control, of_control) = split(control::check(judge));
    let (memory, of_memory) = match (&effects, &control) {
        (Some(effects), Some(control)) => split(memory::check(judge, effects, control)),
        _ => (None, memory::further_reasons(judge)),
    };
    if let (Some(effects), Some(control), Some(memory)) = (effects, control, memory) {
        staged.evidence = Some((effects, control, memory));
    }
    for reason in of_control.into_iter().chain(of_memory) {
        let events =
            if let Reason::Carried(carried) = &reason { Some(carried.events) } else { None };
        reason.add_to(&mut staged.reasons, judge.roles.streams().len());
        staged.carried.extend(events.and_then(|it| Some((it, staged.reasons.last()?.clone()))));
    }
    staged
}

/// The first two stages, for a plan that has no place for random streams.
pub(crate) fn check_effects_and_control(
    judge: &mut Judge,
) -> Result<(Effects, Control), Box<Reason>> {
    let first = |mut reasons: Vec<Reason>| Box::new(reasons.swap_remove(0));
    let effects = effects::check(judge).map_err(first)?;
    if let Some(stream) = effects::stream_reasons(&judge.roles).next() {
        return Err(stream.into());
    }
    Ok((effects, control::check(judge).map_err(first)?))
}

fn split<E>(result: Result<E, Vec<Reason>>) -> (Option<E>, Vec<Reason>) {
    result.map_or_else(|reasons| (None, reasons), |evidence| (Some(evidence), Vec::new()))
}
