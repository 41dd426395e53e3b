//! A C or C++ file in its real build: the ways in which it is compiled, and the edit that turns
//! OpenMP on for it.

mod answers;
mod includers;
mod meet;
mod openmp;
mod skipped;
mod waking;
mod ways;

pub use self::answers::{AnswerCaches, Answers};
pub use self::meet::meet;
pub use self::openmp::OpenMpInBuild;
pub use self::waking::Outline;
pub use self::ways::{Way, Ways};
