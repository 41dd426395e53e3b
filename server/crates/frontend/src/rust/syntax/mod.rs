//! An owned syntax tree without comments, in which the arguments of macros are parsed too.
//! This layer knows how code is spelled, and nothing of what a name means.

mod attributes;
mod constructs;
mod grammar;
mod kind;
mod node;
mod parse;

pub use attributes::Attribute;
pub use constructs::{
    binder, bounds_on, callee_name, const_parameters, generic_names, has_jump, has_receiver,
    in_own_code, is_repeatable, link, method_name, parameters,
};
pub use kind::Syntax;
pub use node::Ast;
pub use parse::ParsedFile;
