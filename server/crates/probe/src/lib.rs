//! What goes into the user's program in a scratch build. `cargo install` keeps only the executable,
//! so all of it is embedded.

#[path = "../runtimes/trace/src/protocol.rs"]
pub mod trace;
#[path = "../runtimes/trace/src/wire.rs"]
mod wire;

/// A file to be written beside a scratch build.
#[derive(Clone, Copy, Debug)]
pub struct EmbeddedFile {
    pub name: &'static str,
    pub bytes: &'static [u8],
}

/// A runtime that `build.rs` has compiled.
macro_rules! runtime {
    ($file:literal) => {
        EmbeddedFile { name: $file, bytes: include_bytes!(concat!(env!("OUT_DIR"), "/", $file)) }
    };
}

/// Source text that the user's compiler inlines into a marked loop.
macro_rules! marks {
    ($file:literal) => {
        EmbeddedFile { name: $file, bytes: include_bytes!(concat!("../marks/", $file)) }
    };
}

pub const COUNTS: EmbeddedFile = runtime!("looplens_counts.o");
pub const COUNTS_IN_C: EmbeddedFile = marks!("counts.h");
pub const COUNTS_IN_RUST: EmbeddedFile = marks!("counts.rs");
pub const OPENCL: EmbeddedFile = runtime!("liblooplens_opencl.so");
pub const MPI: EmbeddedFile = runtime!("liblooplens_mpi.so");
pub const PINNED: EmbeddedFile = runtime!("liblooplens_pinned.so");
pub const TRACE: EmbeddedFile = runtime!("liblooplens_trace.so");
pub const TRACE_IN_C: EmbeddedFile = marks!("trace.h");
pub const TRACE_IN_RUST: EmbeddedFile = marks!("trace.rs");
pub const WITNESS: EmbeddedFile = runtime!("looplens_witness.o");
pub const WITNESS_IN_C: EmbeddedFile = marks!("witness.h");
