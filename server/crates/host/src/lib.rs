//! Everything that touches the operating system: processes, confinement, the samplers, symbols, the
//! preprocessor and the measurement of the machine. It must not know build systems or verdicts.
//!
//! Code for one system lies in a module of that name: `os`, `confine`, `sampler` and `machine` each
//! have a `linux`, and another module with the same functions for all other systems.

mod cancel;
mod cleanup;
mod confine;
mod files;
mod machine;
mod os;
mod preprocess;
mod process;
mod sampler;
mod stacks;
mod symbols;
pub mod trace;

pub use cancel::Cancel;
pub use cleanup::{CleanupProcess, remove_abandoned, remove_tree};
pub use confine::{
    BuildTool, Changes, ConfineError, ForcedRebuild, Journal, STAND_IN, ToolCommand, View,
    ViewSettings, outside_copy, probe_confinement,
};
pub use files::{Replacement, Temporary, check_room, replace_entry, replace_together, write_whole};
pub use machine::{MeasureError, Topology, measure_machine};
pub use os::system::lower_thread_priority;
pub use os::unix::ProcessExit;
pub use preprocess::{
    Flags, PreprocessError, Preprocessed, Preprocessor, compiler_at, split_command,
};
pub use process::{
    Captured, Input, Preload, ProcessError, Stream, capture, compiler_from, find_installed,
    installed_tool, quote, run, run_into,
};
pub use sampler::{
    CALLS_EXTENSION, ProcessKind, RankError, SAMPLES_EXTENSION, Sampled, SamplerEvent,
    SamplingError, probe_samplers, run_rank, sample,
};
pub use stacks::{PERF_DATA_MAGIC, PerfData, PerfDataError, read_perf_data};
pub use symbols::{AddressResolver, SampledBinary, imports_function, is_program};
