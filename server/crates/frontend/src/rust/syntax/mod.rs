//! An owned syntax tree without comments, in which the arguments of macros are parsed too.
//! This layer knows how code is spelled, and nothing of what a name means.

mod constructs;
mod kind;
mod node;
mod parse;

pub use constructs::{
    binder, bounds_on, callee_name, generic_names, has_jump, has_receiver, in_own_code,
    is_repeatable, link, method_name, parameters,
};
pub use kind::Syntax;
pub use node::Ast;
pub use parse::ParsedFile;
