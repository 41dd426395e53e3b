//! Makes it a condition that the library does not throw, wherever a handler could tell.
//!
//! ```cpp
//! for (int i = 0; i < n; i++) a[i] = b.at(i + 1);
//! ```
//!
//! No exception may leave a parallel loop, and a handler could read what later iterations wrote. The
//! index runs from 1 to `n`, so the parallel loop is right if `n + 1 <= b.size()`, and the original
//! runs otherwise. Without a handler, both loops end the program.

use looplens_symbolic::program::Catching;
use looplens_symbolic::{CheckedRange, Note, NoteKind, Phase, Poly, Throw};

use crate::conditions::{Claim, Condition};
use crate::list::push_new;
use crate::term::Guard;
use crate::traced::TracedLoop;

/// What the note says may throw, if a handler may get the exception.
pub(super) fn caught<'n>(traced: &TracedLoop, note: &'n Note) -> Option<&'n Throw> {
    let NoteKind::MayThrow(throw) = &note.kind else { return None };
    // To callers that are not seen, a size beyond all memory counts as running out of it.
    let least = if throw.is_for_size { Catching::Handler } else { Catching::Unseen };
    (traced.cx.program.habits().catching(traced.func, traced.ir_loop) >= least).then_some(throw)
}

/// `None` if the note is of no exception that matters, or if that cannot happen.
pub(super) fn condition(traced: &mut TracedLoop, note: &Note) -> Option<Condition> {
    let Throw { call, range, .. } = caught(traced, note)?;
    let guards = range.as_ref().and_then(|range| guards_for(traced, range, note.phase));
    let is_proved = guards.as_ref().is_some_and(Vec::is_empty);
    (!is_proved).then(|| Condition::essential(Claim::DoesNotThrow(call.clone()), guards))
}

/// The tests under which an index is in its range in every iteration.
fn guards_for(traced: &mut TracedLoop, range: &CheckedRange, phase: Phase) -> Option<Vec<Guard>> {
    // The header runs even if the body never does.
    let pass = &traced.trace.pass;
    let scope = if phase == Phase::Body { pass.inner } else { pass.outer };
    let mut guards = Some(Vec::new());
    for (small, large) in inequalities(traced, range, phase)? {
        let slack = &large - &small;
        if traced.cx.is_non_negative(scope, &slack) || traced.cx.callers_prove(traced.func, &slack)
        {
            continue;
        }
        // A test that always fails would only add dead code.
        slack.as_constant().is_none().then_some(())?;
        let (small, large) =
            traced.name_int(&small, &mut guards).zip(traced.name_int(&large, &mut guards))?;
        push_new(guards.as_mut()?, Guard::AtMost(small, large));
    }
    guards
}

/// Pairs of values that are fixed before the loop. The first of each must not exceed the second.
fn inequalities(
    traced: &mut TracedLoop,
    CheckedRange { index, last, scope }: &CheckedRange,
    phase: Phase,
) -> Option<Vec<(Poly, Poly)>> {
    let mut signs = Vec::new();
    let ends = match traced.varies(index) {
        false => vec![[index.clone(), index.clone()]],
        true if phase == Phase::Body => traced.index_ranges(index, *scope, &mut signs)?,
        true => return None,
    };
    let mut pairs = Vec::from_iter(signs.into_iter().map(|sign| (Poly::default(), sign)));
    if !traced.cx.is_non_negative(*scope, index) {
        pairs.extend(ends.iter().map(|[least, _]| (Poly::default(), least.clone())));
    }
    if let Some(last) = last
        && !traced.cx.is_non_negative(*scope, &(last - index))
    {
        (!traced.varies(last)).then_some(())?;
        pairs.extend(ends.iter().map(|[_, most]| (most.plus(1), last.plus(1))));
    }
    Some(pairs)
}
