//! The parts of a call, on its way from the syntax to a function or to a model.

use super::value::{CValue, Excerpt};
use crate::c_family::syntax::CNode;
use crate::c_family::types::Type;

pub struct CallSyntax<'t> {
    pub node: CNode<'t>,
    pub callee: CNode<'t>,
    /// The arguments.
    pub list: CNode<'t>,
    /// The last word of the callee.
    pub name: String,
    /// The template arguments that are written out.
    pub explicit: Vec<Type>,
    pub at: Excerpt,
}

/// A call of the library's function, method or operator, with its arguments lowered.
#[derive(Clone, Copy)]
pub struct LibraryCall<'a> {
    pub name: &'a str,
    pub explicit: &'a [Type],
    pub arguments: &'a [CValue],
    pub at: &'a Excerpt,
}

impl<'a> LibraryCall<'a> {
    pub fn new(name: &'a str, arguments: &'a [CValue], at: &'a Excerpt) -> Self {
        Self { name, explicit: &[], arguments, at }
    }
}

/// A call of a virtual function is understood only if its object's class is certain.
#[derive(Clone, Copy, PartialEq)]
pub enum Dispatch {
    Static,
    Dynamic,
}

impl Dispatch {
    pub fn static_if(is_certain: bool) -> Self {
        if is_certain { Self::Static } else { Self::Dynamic }
    }
}
