//! What bears on a loop that moves to a pool of workers, which steal one another's jobs.

use std::sync::Arc;

use looplens_source::SourceFile;
use serde::Serialize;

use crate::Name;

/// What a value asks of the stack of the thread that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Holding {
    Bytes(u64),
    /// It is made at most once, in a frame of its own, as the value of a lazy static is.
    Once(u64),
    /// Its type holds itself, so that copying or dropping it recurses as deep as it is nested.
    Nested,
}

/// What the rest of the program does around a loop.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Surroundings {
    pub hazards: Vec<PoolHazard>,
    pub stacks: PoolStacks,
    /// The size of the result that is passed up each time that two pieces of the loop join.
    pub joined_bytes: u64,
}

/// Each name is the text of the cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum PoolHazard {
    /// The loop may run under a lock or a one-time initialiser that one of the pool's jobs may
    /// wait for.
    Held(Name),
    /// The loop may start a one-time initialiser that itself uses the pool.
    StartsInitializer(Name),
    /// The loop may run on a worker that is using this thread-local.
    ThreadLocal(Name),
    /// The pool's jobs may all be waiting for the thread that runs the loop.
    BlockedJobs(Name),
    /// The program may set the pool up later, which fails once the pool has been used.
    LaterSetUp(Name),

    /// The program may go on after a panic in the loop.
    CaughtPanic(Name),
    /// The loop fills a table whose order is fixed, and depends on how the table grew.
    TableOrder,
}

#[derive(Clone, Debug, Default, Serialize)]
pub enum PoolStacks {
    /// No edit is sure to give the workers more than they usually have.
    #[default]
    Usual,
    /// A statement here, just inside the brace of the program's entry, would give them
    /// [`Self::LARGE_MIB`].
    Enlargeable(#[serde(skip)] Arc<SourceFile>, #[serde(skip)] usize),
    /// The program has that statement.
    Enlarged,
}

impl PoolStacks {
    pub const LARGE_MIB: u64 = 64;
}
