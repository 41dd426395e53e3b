//! What a proof must not assume: each fix here is built and run against the serial program.

mod arithmetic;
mod linking;
mod strict_builds;
mod thread_state;
mod workers;
