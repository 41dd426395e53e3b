//! Everything that touches the operating system: processes, confinement, builds, the sampler and symbols.

mod build;
mod confine;
mod machine;
mod perf_data;
mod preload;
mod preprocess;
mod process;
mod rank;
mod sampler;
mod scratch;
mod stacks;
mod symbols;
mod tool;
pub mod trace;

pub use build::{
    BuildError, Builder, Built, InScratch, Program, Project, anchor_paths, is_mpi_launcher, quote,
};
pub use confine::{Afresh, Bounds, Changes, ConfineError, View, outside_copy, probe_confinement};
pub use machine::{MeasureError, Topology, measure_machine};
pub use perf_data::{PERF_DATA_MAGIC, PerfData, PerfDataError, read_perf_data};
pub use preload::Preload;
pub use preprocess::{Expansion, Flags, PreprocessError, Preprocessor};
pub use process::{
    Cancel, Captured, Exit, Input, ProcessError, Stream, Warden, capture, run, run_into,
};
pub use rank::{CALLS_EXTENSION, RankError, SAMPLES_EXTENSION, run_rank};
pub use sampler::{Event, Sampled, SamplingError, Subject, probe, sample};
pub use scratch::{
    Replacement, Temporary, check_room, remove_abandoned, remove_tree, replace_entry,
    replace_together, write_whole,
};
pub use symbols::{Resolver, SampledBinary, imports_function};
pub use tool::installed_tool;
