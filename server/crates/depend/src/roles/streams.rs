//! Finds the draws of random numbers for which a fix can give each iteration a stream of its own.

use looplens_symbolic::{Event, Note, NoteKind, Phase};

use super::assignment::Roles;
use super::{Mention, RandomStream};
use crate::traced::TracedLoop;

/// Counts the note among the random streams, if it is a draw in the loop's own body.
pub(crate) fn take_draw(traced: &TracedLoop, roles: &mut Roles, note: &Note) -> Option<()> {
    let (NoteKind::Draw(function, state), Phase::Body) = (&note.kind, note.phase) else {
        return None;
    };
    let sites = vec![note.at.own_site()?];
    let generator = match state {
        Some(write) => Some(take_generator(traced, roles, traced.event(*write))?),
        None => None,
    };
    roles.add_stream(RandomStream { function: function.clone(), generator, sites });
    Some(())
}

/// The variable that `state` writes, if the loop uses it for nothing but draws, and by its name.
fn take_generator(traced: &TracedLoop, roles: &mut Roles, state: &Event) -> Option<Mention> {
    // A draw reads the generator, and its next event writes it.
    let is_draw = |index: usize| {
        traced.trace.notes.iter().any(|note| {
            matches!(note.kind, NoteKind::Draw(_, Some(write)) if write == index || write == index + 1)
        })
    };
    let uses: Vec<_> = traced.events().filter(|(_, it)| traced.may_touch(state, it)).collect();
    let named = traced.visible(state.origin?)?;
    let is_own = traced.storage(named).as_ref() == Some(&state.location)
        && uses.iter().all(|(index, event)| is_draw(*index) && event.origin == state.origin);
    is_own.then_some(())?;
    roles.mark_private(uses.iter().map(|(index, _)| *index));
    Some(Mention::new(traced, named, uses[0].1))
}
