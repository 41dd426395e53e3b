//! The parts of a call, before it is known what is called.

use super::value::Origin;
use crate::c_family::syntax::Node;
use crate::c_family::types::Type;

pub struct CallSyntax<'t> {
    pub node: Node<'t>,
    pub callee: Node<'t>,
    /// The arguments.
    pub list: Node<'t>,
    /// The last word of the callee.
    pub name: String,
    /// The template arguments that are written out.
    pub explicit: Vec<Type>,
    pub at: Origin,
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
