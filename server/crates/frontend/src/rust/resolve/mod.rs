//! What names and types mean. This layer reads declarations, and knows nothing of lowering.
//!
//! [`ModuleTree`] finds a crate's files, and `macros` expands the calls in them. [`ItemIndex`]
//! lists the items and resolves paths. [`TypeResolver`] builds on it to answer questions about
//! types, and [`Inference`] solves those that the text leaves out.

mod files;
mod items;
mod macros;
#[cfg(test)]
mod tests;
mod types;

pub use files::{FileLoader, ModuleTree};
pub use items::{
    AdtId, Def, FnId, ItemData, ItemIndex, MacroDef, Mark, NamedId, TraitId, crate_of, is_ordinary,
    is_standard,
};
pub use macros::{MatchedRule, match_rule};
pub use types::{
    Ambiguous, AutoTrait, CallShape, Constructor, Dropping, FoundMethod, InferKind, Inference,
    KEY_TRAITS, Provider, ThreadSafety, TraitBounds, Ty, TyKind, TypeResolver, TypeScope,
    same_head,
};
