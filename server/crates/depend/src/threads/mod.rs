//! What a loop risks by running on other threads, though its iterations are independent.
//!
//! These leave the verdict alone. They count for each fix that starts threads, and for no other.

use crate::safety::Risk;
use crate::traced::TracedLoop;

pub(crate) fn risks(_traced: &mut TracedLoop) -> Vec<Risk> {
    Vec::new()
}
