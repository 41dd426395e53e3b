//! Everything that touches the operating system: processes, builds, the sampler and symbols.

mod build;
mod perf_data;
mod preprocess;
mod process;
mod sampler;
mod stacks;
mod symbols;

pub use build::{BuildError, Builder, Built, Program, Project, anchor_paths, quote};
pub use perf_data::{PERF_DATA_MAGIC, PerfData, PerfDataError, read_perf_data};
pub use preprocess::{Expansion, Flags, PreprocessError, Preprocessor};
pub use process::{Cancel, Captured, Exit, Input, ProcessError, Stream, capture, run};
pub use sampler::{Event, Sampled, SamplingError, probe, sample};
pub use symbols::{Resolver, SampledBinary};
