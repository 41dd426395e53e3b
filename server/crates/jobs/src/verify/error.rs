//! Why a fix could not be tried at all. A fix that fails its trial is a result, and no error.

use crate::machine::MachineError;
use crate::survey::SurveyError;

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error(
        "the `test` command {failure} on the unchanged program, so it cannot judge a fix. Mend it in looplens.toml"
    )]
    TestFails { failure: String },
    #[error(transparent)]
    Machine(#[from] MachineError),
    #[error(transparent)]
    Survey(SurveyError),
}

wraps!(VerifyError::Survey(SurveyError));
