//! Proofs about one function that need the rest of its program. Each says in the context's
//! reliance what it has used.

mod callers;
mod points_to;
