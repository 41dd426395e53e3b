//! The answer on systems that looplens cannot sample.

use std::io;
use std::process::Command;

use super::{Event, Sampled, SamplingError, Workload};
use crate::cancel::Cancel;
use crate::process::Input;

fn unsupported() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "needs Linux on x86-64")
}

pub fn sample(
    _command: &mut Command,
    _workload: Workload,
    _input: Input,
    _cancel: &Cancel,
    _on_event: &mut dyn FnMut(Event),
) -> Result<Sampled, SamplingError> {
    Err(SamplingError::Refused { perf_event: unsupported(), ptrace: unsupported() })
}

pub fn probe_samplers() -> [io::Result<()>; 2] {
    [Err(unsupported()), Err(unsupported())]
}
