//! The answer on systems that looplens cannot sample.

use std::io;
use std::process::Command;

use super::{ProcessKind, Sampled, SamplerEvent, SamplingError};
use crate::cancel::Cancel;
use crate::process::Input;

fn unsupported() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "needs Linux on x86-64")
}

pub fn sample(
    _command: &mut Command,
    _workload: ProcessKind,
    _input: Input,
    _cancel: &Cancel,
    _on_event: &mut dyn FnMut(SamplerEvent),
) -> Result<Sampled, SamplingError> {
    Err(SamplingError::Refused { perf_event: unsupported(), ptrace: unsupported() })
}

pub fn probe_samplers() -> [io::Result<()>; 2] {
    [Err(unsupported()), Err(unsupported())]
}
