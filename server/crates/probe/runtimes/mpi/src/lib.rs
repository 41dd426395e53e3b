//! Preloaded into an MPI rank: times each call through the PMPI interface, and keeps the figures in
//! the file that `LOOPLENS_MPI` names.
//!
//! It is built without `mpi.h`. Every argument passes through as a machine word, and `library.rs`
//! knows how Open MPI and the MPICH family lay out the few that are read.
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(unsafe_code, clippy::too_many_arguments, reason = "the interface is MPI's")]

#[macro_use]
mod entry;

mod clocks;
mod collectives;
mod completion;
mod library;
#[path = "../../loader.rs"]
mod loader;
mod log;
mod point_to_point;
mod recorder;
mod system;

use library::Word;
use recorder::Ending;

wrap! { MPI_Init(argc, argv) |_call, real| recorder::begin(real(argc, argv)) }
wrap! { MPI_Init_thread(argc, argv, wanted, given) |_call, real|
    recorder::begin(real(argc, argv, wanted, given))
}
wrap! { MPI_Finalize() |_call, real| {
    recorder::end(Ending::Finalized);
    real()
}}
wrap! { MPI_Abort(comm, code) |_call, real| {
    recorder::end(Ending::Aborted);
    real(comm, code)
}}
wrap! { MPI_Comm_free(cell) |_call, real| {
    recorder::with(|recorder| recorder.forget_group(cell));
    real(cell)
}}
