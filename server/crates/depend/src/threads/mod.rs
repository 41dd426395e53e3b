//! What a loop risks by running on other threads, though its iterations are independent.
//!
//! These leave the verdict alone. They count for each fix that starts threads, and for no other.

mod recursion;
mod stack;
mod state;

pub use self::stack::StackUse;
pub(crate) use self::stack::UNBOUNDED_BYTES;
pub(crate) use self::state::errno_risk;
use crate::safety::Risk;
use crate::traced::TracedLoop;

pub(crate) fn risks(traced: &mut TracedLoop) -> Vec<Risk> {
    state::risks(traced).into_iter().chain(stack::risk(traced)).collect()
}
