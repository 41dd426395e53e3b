//! What lowering keeps track of, one type for each concern.

mod builder;
mod inlining;
mod locals;
mod loops;
mod mentions;

pub use builder::UnitBuilder;
pub use inlining::InlineBudget;
pub use locals::Locals;
pub use loops::{OpenLoop, OpenLoops};
pub use mentions::{Mentions, PathMention};
