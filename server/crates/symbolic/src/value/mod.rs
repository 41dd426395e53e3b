//! Values and addresses in terms of symbols, the facts known about them, and proofs from those facts.

mod budget;
mod constraint;
mod float;
mod location;
mod poly;
mod prove;
mod scope;
mod symbols;

pub use budget::Budget;
pub use constraint::Constraint;
pub use float::FloatFacts;
pub use location::{Address, Location, Root, Step, Value};
pub use poly::{Poly, Sym};
pub use prove::Satisfiability;
pub use scope::{Fact, ScopeId, Scopes};
pub use symbols::{Meaning, Symbols};

/// A tick of the clock that orders symbols, objects, writes and loops. What is born after a loop
/// starts can differ between its iterations. Time 0 is the entry to the function.
pub type Time = u32;
