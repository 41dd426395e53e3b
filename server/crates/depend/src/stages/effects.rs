//! The first stage: all that a loop does besides reading and writing memory.

use looplens_ir::{Label, Loop, Node, Statement};
use looplens_symbolic::{EarlyExit, Note, NoteKind, Phase};

use super::exceptions;
use crate::conditions::{Claim, Condition};
use crate::judge::Judge;
use crate::reason::{Reason, SideEffect};
use crate::roles::{Roles, take_draw};
use crate::traced::{Basis, TracedLoop};

/// Evidence that an iteration only computes, and draws from the random streams among the roles.
pub(crate) struct Effects(());

/// Evidence that all that a loop does can be seen, and that control leaves it at its end.
pub(crate) struct HostEffects(());

pub(crate) fn check(judge: &mut Judge) -> Result<Effects, Vec<Reason>> {
    let Judge { traced, roles, conditions, .. } = judge;
    let (mut reasons, stops_early) = (Vec::new(), traced.stops_early());
    for note in &traced.trace.notes {
        exceptions::condition(traced, note).into_iter().for_each(|it| conditions.add(it));
    }
    for note in traced.trace.notes.iter().filter(|note| note.phase != Phase::Setup) {
        match &note.kind {
            // That is the hypothesis, and it marks each plan that is made on it.
            NoteKind::Opaque(_) if traced.basis() == Basis::Hypothesis => {}
            NoteKind::Assumes(clause) => {
                conditions.add(Condition::essential(Claim::Stated(clause.clone()), None))
            }
            NoteKind::MayPanic(what) if stops_early => {
                conditions.add(Condition::essential(Claim::NoPanicPastStop(what.clone()), None))
            }
            _ if take_draw(traced, roles, note).is_some() => {}
            _ if let Some(reason) = reason_for(traced.ir_loop, note) => {
                reason.add_to(&mut reasons, roles.streams().len())
            }
            _ => {}
        }
    }
    if reasons.is_empty() { Ok(Effects(())) } else { Err(reasons) }
}

/// For a loop that the host runs as it is written, while its data stays on a device.
pub(crate) fn check_hosted(traced: &TracedLoop) -> Result<HostEffects, Box<Reason>> {
    let mut obstacles = traced.trace.notes.iter().filter(|note| match &note.kind {
        NoteKind::Opaque(_) | NoteKind::TooLarge | NoteKind::Unordered(_) => true,
        NoteKind::Leaves(how) => *how != EarlyExit::Break,
        _ => false,
    });
    let thrown = |note: &Note| {
        let how = EarlyExit::Exception(exceptions::caught(traced, note)?.call.clone());
        Some(Reason::Effect(SideEffect::Exit(how), note.at.clone()))
    };
    let reason = obstacles.find_map(|note| reason_for(traced.ir_loop, note));
    let reason = reason.or_else(|| traced.trace.notes.iter().find_map(thrown));
    reason.map_or(Ok(HostEffects(())), |reason| Err(reason.into()))
}

/// `None` for a note that does not order the iterations.
fn reason_for(ir_loop: &Loop, note: &Note) -> Option<Reason> {
    let effect = match &note.kind {
        NoteKind::TooLarge => return Some(Reason::TooLarge(note.at.site)),
        NoteKind::Opaque(cause) => SideEffect::Opaque(cause.clone()),
        NoteKind::Unordered(clause) => SideEffect::Unordered(clause.clone()),
        NoteKind::InputOutput(function) => SideEffect::InputOutput(function.clone()),
        NoteKind::HiddenState(function) => SideEffect::HiddenState(function.clone()),
        NoteKind::Draw(function, _) => SideEffect::Draw(function.clone()),
        NoteKind::Leaves(how) => SideEffect::Exit(how.clone()),
        NoteKind::ShortCircuit(label) if note.at.callee.is_none() && !holds(ir_loop, *label) => {
            SideEffect::Exit(EarlyExit::ShortCircuit)
        }
        NoteKind::ShortCircuit(_)
        | NoteKind::Assumes(_)
        | NoteKind::MayPanic(_)
        | NoteKind::MayThrow(_)
        | NoteKind::Region
        | NoteKind::Value(..)
        | NoteKind::Unmeasured => return None,
    };
    Some(Reason::Effect(effect, note.at.clone()))
}

/// A random stream leaves a loop its plan, but the loop as it is written stays dependent.
pub(super) fn stream_reasons(roles: &Roles) -> impl Iterator<Item = Reason> {
    roles.streams().iter().map(|stream| Reason::RandomStream {
        function: stream.function.clone(),
        generator: stream.generator.as_ref().map(|generator| generator.name.clone()),
        draws: stream.sites.clone(),
    })
}

/// The label is that of the loop, or of one within it.
fn holds(ir_loop: &Loop, label: Label) -> bool {
    let mut found = label == ir_loop.id;
    Node::walk_iteration(ir_loop, &mut |node| {
        found |= matches!(node, Node::Statement(Statement::Loop(inner)) if inner.id == label)
    });
    found
}
