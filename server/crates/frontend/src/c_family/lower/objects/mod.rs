//! The life of an object: how it is made, copied, read, overwritten and destroyed. The IR has only
//! scalars, so each of these is done member by member.

mod construction;
mod copies;
mod destruction;
mod lists;
mod parts;

pub use self::copies::Transfer;
pub use self::destruction::Cleanups;
pub use self::parts::{Fill, PartBudget};
