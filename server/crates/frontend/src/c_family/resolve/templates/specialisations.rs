//! Chooses among the specialisations of a class template.

use crate::c_family::resolve::scopes::NameScopeId;
use crate::c_family::syntax::CNode;
use crate::c_family::types::{Kind, Type};

/// `template <class T> struct Vec<3, T> {…}`
#[derive(Clone)]
pub struct Specialisation<'t> {
    pub parameters: Vec<CNode<'t>>,
    /// For each of the template's arguments: one of `parameters`, or what it must be.
    pub patterns: Vec<Type>,
    pub node: CNode<'t>,
    pub scope: NameScopeId,
}

impl Specialisation<'_> {
    /// Integer types are no patterns, since enumerations and `long long` are not told from them.
    pub fn is_understood(&self) -> bool {
        self.patterns.iter().all(|pattern| match pattern.kind {
            Kind::Parameter(_) => !pattern.is_const && !pattern.is_volatile,
            Kind::Number(_) | Kind::Float(32 | 64) | Kind::Bool | Kind::Class(_) => true,
            _ => false,
        })
    }

    /// Its own arguments, if it is for those of the template.
    pub fn arguments_for(&self, arguments: &[Type]) -> Option<Vec<Type>> {
        let mut bindings = vec![None; self.parameters.len()];
        for (pattern, argument) in self.patterns.iter().zip(arguments) {
            let wanted = match pattern.kind {
                Kind::Parameter(position) => bindings.get_mut(position)?.get_or_insert(argument),
                _ => pattern,
            };
            wanted.is_identical(argument).then_some(())?;
        }
        bindings.into_iter().map(|argument| argument.cloned()).collect()
    }
}
