//! Judges OpenCL kernels: how their work-items walk memory, and whether they can use vectors.
//!
//! This crate proves nothing about threads, and makes no edits. Its plans state their risks, and
//! `looplens-depend` says how safe those are.

mod lanes;
mod local_memory;
mod lock_step;
mod shape;
mod sharing;
mod slope;
mod traffic;
mod wording;

pub use lanes::{LaneGuard, LoopPlan, MergePlan, Opening, plan_loop, plan_merge};
pub use local_memory::LocalMemory;
pub use lock_step::Separation;
pub use shape::{LaneShape, Obstacle, Shapes, WIDTH};
pub use slope::Slope;
pub use traffic::{GlobalAccess, KernelTraffic};
