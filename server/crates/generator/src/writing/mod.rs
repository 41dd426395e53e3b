//! From a seed to the text of a program.

mod case;
mod catalogue;
mod chain;
mod choice;
mod order;
mod program;
mod template;
#[cfg(test)]
mod tests;

pub use self::case::Case;
pub use self::catalogue::Label;
pub use self::order::Order;
pub use self::program::{Files, Program};
