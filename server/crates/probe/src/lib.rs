//! What goes into the user's program in a scratch build. `cargo install` keeps only the executable,
//! so all of it is embedded.

#[path = "../runtimes/trace/src/protocol.rs"]
pub mod trace;
#[path = "../runtimes/trace/src/wire.rs"]
mod wire;

/// A file to be written beside a scratch build.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub name: &'static str,
    pub bytes: &'static [u8],
}

/// A runtime that `build.rs` has compiled.
macro_rules! runtime {
    ($file:literal) => {
        Part { name: $file, bytes: include_bytes!(concat!(env!("OUT_DIR"), "/", $file)) }
    };
}

/// Source text that the user's compiler inlines into a marked loop.
macro_rules! marks {
    ($file:literal) => {
        Part { name: $file, bytes: include_bytes!(concat!("../marks/", $file)) }
    };
}

pub const COUNTS: Part = runtime!("looplens_counts.o");
pub const COUNTS_IN_C: Part = marks!("counts.h");
pub const COUNTS_IN_RUST: Part = marks!("counts.rs");
pub const OPENCL: Part = runtime!("liblooplens_opencl.so");
pub const MPI: Part = runtime!("liblooplens_mpi.so");
pub const PINNED: Part = runtime!("liblooplens_pinned.so");
pub const TRACE: Part = runtime!("liblooplens_trace.so");
pub const TRACE_IN_C: Part = marks!("trace.h");
pub const TRACE_IN_RUST: Part = marks!("trace.rs");
pub const WITNESS: Part = runtime!("looplens_witness.o");
pub const WITNESS_IN_C: Part = marks!("witness.h");
