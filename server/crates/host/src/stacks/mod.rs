//! From registers and stack memory to lists of addresses, for live and imported samples alike.

mod records;
mod space;
mod unwind;

use looplens_profile::Nanos;

pub use self::records::Records;
pub use self::space::{Mapping, Processes};
pub use self::unwind::{End, Registers, Walk};
use crate::symbols::CodeAddress;

#[derive(Clone)]
pub struct RawSample {
    pub process: i32,
    pub thread: i32,
    pub time: Nanos,
    pub weight: Nanos,
    /// The innermost first. A caller's address lies within its call, not after it.
    pub stack: Vec<CodeAddress>,
    pub is_cut: bool,
}
