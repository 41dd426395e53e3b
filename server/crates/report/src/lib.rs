//! Joins analyses with the results that jobs have stored, for the JSON report, the editor, the
//! terminal and the page. [`Reporter`] is the way in.
//!
//! This crate starts no job, decides no verdict, and knows neither terminals nor the protocol.

pub mod json;
pub mod page;
pub mod profile;
mod reporter;
mod results;
mod roofline;
pub mod sentences;
pub use crate::reporter::{AnnotatedFile, Reporter};
pub use crate::results::{FileResults, LoopResults};
pub use crate::roofline::RooflineView;
