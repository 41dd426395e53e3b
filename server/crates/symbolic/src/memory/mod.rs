//! The model of memory: which accesses may alias, which objects have escaped, and what a load sees.

mod alias;
mod escapes;
mod write_log;

pub use alias::{Aliases, Equation, MemoryRef, Overlap, OverlapKind, Timeframe, path_overlap};
pub use escapes::Escapes;
pub use write_log::MemoryVersion;
pub(crate) use write_log::{Change, Clobber, WriteLog};
