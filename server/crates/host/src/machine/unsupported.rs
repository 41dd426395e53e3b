//! The answer on systems that looplens cannot measure.

use looplens_model::Machine;

use super::MeasureError;
use crate::cancel::Cancel;

pub fn measure_machine(_: &Cancel) -> Result<Machine, MeasureError> {
    Err(MeasureError::Unsupported)
}
