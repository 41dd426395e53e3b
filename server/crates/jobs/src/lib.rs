//! The work that builds or runs the user's program, and the results that it stores in `.looplens/`.
//!
//! Each job has a module, and an error type for what can go wrong in it alone. They rest on `run`
//! (the target, and launching it), `scratch` (changed builds) and `store`. Between jobs the order is:
//!
//! ```text
//! tune -> verify -> predict -> survey
//! tune -> asking
//! check, roofline, scaling  -> survey
//! ```
//!
//! This crate does not know how a result is shown. It is synchronous, and neither prints nor exits.

/// Lets `?` put into a variant of a job's error whatever converts to the error in that variant.
macro_rules! wraps {
    ($error:ident::$variant:ident($inner:ident)) => {
        impl<E: Into<$inner>> From<E> for $error {
            fn from(cause: E) -> Self {
                Self::$variant(cause.into())
            }
        }
    };
}

pub mod asking;
pub mod check;
pub mod crosscheck;
pub mod doctor;
mod evidence;
pub mod machine;
pub mod predict;
pub mod roofline;
pub mod run;
pub mod scaling;
mod scratch;
mod store;
pub mod survey;
pub mod tune;
pub mod verify;
pub use crate::evidence::open_workspace;
