//! Why no formulas were fitted. Every message gives the cause and the cure.

use looplens_model::FormulaError;

use crate::machine::MachineError;
use crate::survey::SurveyError;

/// Two points fit any power, and leave none to check it with.
pub(super) const FEWEST_VALUES: usize = 3;
pub(super) const MAX_PARAMETERS: usize = 3;
pub(super) const MAX_POINTS: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum ScaleError {
    #[error("cannot read `{0}`. Give a name and positive numbers, as in n=200,400,800")]
    Syntax(String),
    #[error("`{0}` is given twice. Put all its values in one list")]
    Repeated(String),
    #[error(
        "too few sizes: `{0}` has {1}, and a formula needs at least {FEWEST_VALUES} different values. Add more, each about twice the last"
    )]
    TooFew(String, usize),
    #[error("there are no sizes. Give at least {FEWEST_VALUES}, as in n=200,400,800")]
    NoSizes,
    #[error(
        "that is too many runs. Vary at most {MAX_PARAMETERS} parameters, with {MAX_POINTS} combinations in all"
    )]
    TooMany,
    #[error(
        "nothing takes the size `{0}`. Put {{{0}}} where it belongs in the program's arguments, or in the compiler flags as in -DN={{{0}}}"
    )]
    Unused(String),
    #[error(
        "`{0}` is not among the sizes that vary, so nothing is known of it. Give it at least {FEWEST_VALUES} values"
    )]
    NotVaried(String),
    #[error("a prediction takes one value of `{0}`. Ask again for another: the runs are kept")]
    SeveralTargets(String),
    #[error("cannot read the formula `{0}`: {1}")]
    Formula(String, FormulaError),
    #[error(
        "a formula is given for `{0}`, which is no loop or function that the runs spent time in. Name one as FILE:LINE, or by the function's name"
    )]
    NoSuchPlace(String),
    #[error(
        "the program {failure} at {sizes}, so no formula was fitted. {kept} Its output may say why; mend that, or leave the size out"
    )]
    RunFailed { failure: String, sizes: String, kept: String },
    #[error(
        "even the longest run took only {0:.3} s, which is too short to time its loops. Add sizes at which it computes for half a second or more: the finished runs are kept"
    )]
    TooShort(f64),
    #[error(transparent)]
    Machine(#[from] MachineError),
    #[error(transparent)]
    Survey(SurveyError),
}

wraps!(ScaleError::Survey(SurveyError));
