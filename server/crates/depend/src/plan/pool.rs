//! What a loop risks on a pool whose workers split its range by recursion, and steal other jobs
//! while they wait.

use looplens_ir::{PoolHazard, PoolStacks, Surroundings};
use looplens_symbolic::{NoteKind, Phase};

use super::{Nesting, Plan};
use crate::safety::{Risk, Risks, Tested};
use crate::threads::UNBOUNDED_BYTES;
use crate::traced::TracedLoop;

/// Three quarters of the smallest stack that a worker thread gets by default on Linux.
pub const STACK_BYTES: u64 = 1536 << 10;

/// The frames of splitting that may lie on one worker's stack, those of stolen jobs included. The
/// body may be inlined into each.
const SPLITS: u64 = 96;

/// The copies of a result in each of them, in a build without optimisation.
const RESULT_COPIES: u64 = 16;

/// How a loop is to run on the pool.
pub struct PoolUse {
    /// The edit must give the workers large stacks.
    pub enlarges_stacks: bool,
    pub risks: Risks,
}

pub(super) fn may_panic(traced: &TracedLoop) -> bool {
    let mut notes = traced.trace.notes.iter().filter(|note| note.phase != Phase::Setup);
    notes.any(|note| matches!(note.kind, NoteKind::MayPanic(_)))
}

impl Plan {
    /// Some iteration may panic.
    pub fn may_panic(&self) -> bool {
        self.may_panic
    }

    /// For an edit that carries out the whole plan, and tests none of its conditions.
    pub fn on_pool(&self, around: &Surroundings) -> PoolUse {
        let needed = self.bytes_on_pool(around.joined_bytes);
        let is_usual = needed <= STACK_BYTES;
        let has_large = !matches!(around.stacks, PoolStacks::Usual);
        let fits = is_usual || has_large && needed <= (PoolStacks::LARGE_MIB << 20) / 4 * 3;
        let overflow = (!fits).then(|| match &self.stack.recursive {
            Some(name) if self.stack.is_unbounded || self.stack.recursive_bytes > needed / 2 => {
                Risk::DeepRecursion(name.clone())
            }
            _ => Risk::LargeValue(self.stack.largest.clone()),
        });
        let counts = |it: &&PoolHazard| self.may_panic || !matches!(it, PoolHazard::CaughtPanic(_));
        let hazards = around.hazards.iter().filter(counts).cloned().map(Risk::Pool);
        PoolUse {
            enlarges_stacks: fits
                && !is_usual
                && matches!(around.stacks, PoolStacks::Enlargeable(..)),
            risks: self.risks(Tested::Nothing).into_iter().chain(overflow).chain(hazards).collect(),
        }
    }

    fn bytes_on_pool(&self, joined_bytes: u64) -> u64 {
        let stack = &self.stack;
        // A worker that waits deep in a recursion may steal a job that recurses as deep again.
        let waits_in_recursion =
            stack.is_reentered || matches!(self.nesting, Some(Nesting::Around(_)));
        let recursion = match (stack.is_unbounded, waits_in_recursion) {
            (true, true) => return u64::MAX,
            (true, false) => UNBOUNDED_BYTES,
            (false, true) => stack.recursive_bytes.saturating_mul(SPLITS / 8),
            (false, false) => stack.recursive_bytes,
        };
        let split = stack.held_bytes.saturating_add(joined_bytes.saturating_mul(RESULT_COPIES));
        let once = stack.once_bytes.saturating_mul(RESULT_COPIES);
        split.saturating_mul(SPLITS).saturating_add(recursion).saturating_add(once)
    }
}
