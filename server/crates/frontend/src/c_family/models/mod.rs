//! What the libraries of C, C++ and MPI declare and do, as tables. They stand in for the system
//! headers, which are never parsed. `lower::library` turns an entry into IR.

pub mod algorithms;
pub mod declarations;
pub mod exceptions;
pub mod functions;
pub mod mpi;
pub mod standard;
pub mod thread_state;

/// The name is one of the words of the list.
pub fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}
