//! Everything that touches the operating system: processes, builds, the sampler and symbols.

mod process;

pub use process::{Cancel, Captured, Exit, Input, ProcessError, Stream, capture, run};
