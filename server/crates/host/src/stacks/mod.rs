//! From registers and stack memory to call stacks, for live and imported samples alike.

mod perf_data;
mod records;
mod space;
mod symbolizer;
mod unwind;

use looplens_profile::Nanos;

pub use self::perf_data::{PERF_DATA_MAGIC, PerfData, PerfDataError, read_perf_data};
pub use self::records::Records;
pub use self::space::{CodeMapping, Processes};
pub use self::symbolizer::Symbolizer;
pub use self::unwind::{Backtrace, Registers, StackEnd};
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
