//! The runs that show what a comparison of output is worth: runs with the clocks pinned, with marks
//! in the fix, and with a loop skipped.

mod disturbance;
mod facts;
mod placement;
mod witness;
mod world;

pub use self::disturbance::{Disturber, Effect, Region};
pub use self::witness::{Testimony, testify};
pub use self::world::{World, Worlds};
