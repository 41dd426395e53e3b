//! Finds the variables that advance beside the counter, as `k` does in `b[k] = a[i]; k += 2;`.

use looplens_symbolic::{Event, Root};

use super::assignment::Roles;
use super::{Induction, Mention};
use crate::traced::TracedLoop;

/// Gives the variable that `write` changes the role of an induction, if it advances evenly.
pub(crate) fn make_induction(traced: &TracedLoop, roles: &mut Roles, write: &Event) -> Option<()> {
    let Root::Object(var, _) = write.location.root else { return None };
    let (_, step) = traced.trace.pass.inductions.iter().find(|(advancing, _)| *advancing == var)?;
    let named = traced.visible(var).filter(|_| traced.variable(var).is_copyable)?;
    let step = traced.name_int(step, &mut None)?;
    let uses: Vec<_> =
        traced.events().filter(|(_, event)| event.location.root == write.location.root).collect();
    let mention = Mention::new(traced, named, uses[0].1);
    roles.add_induction(Induction { mention, step, is_live: traced.is_live(var) }, &uses);
    Some(())
}
