//! Turns stacks from any sampler into a call tree whose nodes are functions and source loops,
//! and defines how that is stored. This crate does no I/O and knows no verdicts.

mod convert;
mod follow;
pub mod gprof;
mod library;
pub mod mpi;
mod outline;
mod sample;
mod stored;

pub use convert::Converter;
pub use follow::Alignment;
pub use library::{Category, is_named, short_name};
pub use outline::{Outline, OutlineEntry, Outlines};
pub use sample::{Code, Origin, Sample, SourceFrame};
pub use stored::{
    Binary, CallNode, Clocks, DeviceCommand, File, FormatError, Item, ItemKind, Line, Nanos,
    Profile, Quality, Run, Sampler, TextExtent, Times, VectorUse,
};
