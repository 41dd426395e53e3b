//! The runs that show what a comparison of output is worth: runs with the clocks pinned, with marks
//! in the fix, and with a loop skipped.

mod disturbance;
mod facts;
mod pinning;
mod placement;
mod witness;

pub use self::disturbance::{Disturber, Region, SkippedRun};
pub use self::pinning::{Pinner, Pinning};
pub use self::witness::{FixCoverage, coverage_of_fixes};
