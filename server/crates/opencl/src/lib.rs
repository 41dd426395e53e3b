//! Judges OpenCL kernels: how their work-items walk memory, and whether they can use vectors.

mod lanes;
mod local_memory;
mod lock_step;
mod shape;
mod slope;
mod traffic;

pub use lanes::{Guard, LoopPlan, MergePlan, plan_loop, plan_merge};
pub use local_memory::LocalMemory;
pub use shape::{Obstacle, Shape, Shapes, WIDTH};
pub use slope::Slope;
pub use traffic::{GlobalAccess, Traffic};
