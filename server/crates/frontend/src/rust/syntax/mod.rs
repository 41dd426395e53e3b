//! An owned syntax tree without comments, in which the arguments of macros are parsed too.
//! This layer knows how code is spelled, and nothing of what a name means.

mod attributes;
mod constructs;
mod grammar;
mod kind;
mod node;
mod parse;
mod recovery;

pub use attributes::Attribute;
pub use constructs::{
    bare_bound, binder, bounds_on, callee_name, const_parameters, generic_names, has_jump,
    has_receiver, in_own_code, is_body_around, is_repeatable, link, method_name, parameters,
};
pub use kind::Syntax;
pub use node::Ast;
pub use parse::ParsedFile;
