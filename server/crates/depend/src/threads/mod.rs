//! What a loop risks by running on other threads, though its iterations are independent.
//!
//! These leave the verdict alone. They count for each fix that starts threads, and for no other.

mod state;

pub(crate) use self::state::errno_condition;
use crate::safety::Risk;
use crate::traced::TracedLoop;

pub(crate) fn risks(traced: &mut TracedLoop) -> Vec<Risk> {
    state::risks(traced)
}
