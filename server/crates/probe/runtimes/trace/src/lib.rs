//! Finds the dependences between a marked loop's iterations, as the program runs.
//!
//! The program is built as usual and runs at its own speed. When a thread enters the loop, the mark
//! returns into a copy of the machine code that logs each access (`switch`). looplens translates that
//! copy on request (`session`), over the socket that `LOOPLENS_TRACE` names. The log is replayed
//! against shadow memory (`tracer`), and the mark at the loop's exit returns to the original code.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(unsafe_code)]

mod conflicts;
mod entry;
mod library;
#[path = "../../loader.rs"]
mod loader;
mod marks;
mod paths;
pub mod protocol;
mod session;
mod shadow;
mod switch;
mod system;
mod tracer;
mod wire;
