//! Stands in for the confinement on the systems that have none.

use std::process::Command;

use super::ConfineError;
use super::layers::Layers;
use crate::cancel::Cancel;

const WHY: &str = "looplens can do that only on Linux on x86-64";

pub fn probe_confinement() -> Result<String, String> {
    Err(WHY.into())
}

pub(super) fn run<T>(
    _: &mut Layers,
    _: Command,
    _: &Cancel,
    _: impl FnOnce(&mut Command) -> T,
) -> Result<T, ConfineError> {
    Err(ConfineError::Unavailable(WHY.into()))
}
