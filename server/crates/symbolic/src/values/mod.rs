//! Values and addresses in terms of symbols, the facts known about them, and proofs from those facts.

mod effort;
mod location;
mod poly;
mod prove;
mod scope;
mod symbols;

pub use effort::Effort;
pub use location::{Address, Location, Root, Step, Value};
pub use poly::{Poly, Sym};
pub use prove::{Answer, Constraint};
pub use scope::{Fact, ScopeId, Scopes};
pub use symbols::{Epoch, Meaning, Symbols, Time};
