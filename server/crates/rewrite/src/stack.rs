//! What an iteration needs of a worker thread's stack, which is smaller than the main thread's.

use looplens_depend::Plan;
pub use looplens_depend::STACK_BYTES;

use crate::fix::Refusal;

/// What is left of a thread's stack after the variables of an iteration and of what it calls.
pub fn spare_stack(plan: &Plan) -> Result<u64, Refusal> {
    let left = STACK_BYTES.checked_sub(plan.stack.declared_bytes);
    left.map_or_else(|| too_large(&plan.stack.largest), Ok)
}

pub fn too_large<T>(variable: &str) -> Result<T, Refusal> {
    Err(Refusal(format!(
        "each thread needs its own {variable}, which could overflow its stack. \
         Allocate it on the heap, inside the loop"
    )))
}
