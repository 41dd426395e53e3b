//! The survey of an MPI program: what each rank writes, and the merging of it all.

mod lateness;
mod log;
mod merge;
mod overlap;
mod samples;

pub use log::{Ending, LoggedCall, RankLog};
pub use merge::{CallLines, Merger, RankData};
pub use samples::{End, RankSamples, SampleSummer, is_mpi_library};

pub use crate::stored::communication::{
    CallSite, Communication, MessageOverlap, MessageTraffic, Rank, RankTime, Spread,
};
