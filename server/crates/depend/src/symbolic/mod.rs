//! Values and addresses in terms of symbols, the facts known about them, and proofs from those facts.

mod effort;
mod location;
mod poly;
mod prove;
mod scope;
mod symbols;

pub(crate) use effort::Effort;
pub(crate) use location::{Address, Location, Root, Step, Value};
pub(crate) use poly::{Poly, Sym};
pub(crate) use prove::{Answer, Constraint};
pub(crate) use scope::{Fact, ScopeId, Scopes};
pub(crate) use symbols::{Epoch, Meaning, Symbols, Time};
