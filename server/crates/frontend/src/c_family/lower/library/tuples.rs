//! `std::get` and `std::tie`. A tuple is a class with a member for each position.

use looplens_ir::{Expr, OpaqueConstruct};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::value::{CValue, Excerpt};
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::Kind;
use crate::c_family::unsupported::{Result, unsupported};

impl<'t> Lowerer<'t> {
    /// `std::get<position>(whole)`
    pub fn get(&mut self, position: i128, whole: &CValue, at: &Excerpt) -> Result<CValue> {
        if let Kind::StdArray(..) = whole.ty.kind {
            return self.element(whole, Expr::Int(position), at);
        }
        let members =
            if self.symbols.is_tuple(&whole.ty) { self.members_of(whole)? } else { Vec::new() };
        match members.into_iter().nth(position as usize).filter(|it| !it.ty.is_reference()) {
            Some(member) => Ok(CValue { at: at.clone(), ..member }),
            None => unsupported(OpaqueConstruct::call("get", &format!(" on {}", whole.at.text))),
        }
    }

    /// The `a` and `b` of `std::tie(a, b) = tuple`. `None` if the assignment is of another kind.
    pub fn tied(&mut self, left: CNode<'t>, value: &CValue) -> Option<Vec<CNode<'t>>> {
        let targets = left.field("arguments").filter(|_| left.is(CallExpression))?;
        let is_tie = self.names_library(left.field("function")?, "tie");
        (is_tie && self.symbols.is_tuple(&value.ty)).then(|| targets.parts())
    }

    pub fn assign_tied(
        &mut self,
        targets: Vec<CNode<'t>>,
        tuple: &CValue,
        at: &Excerpt,
    ) -> Result<CValue> {
        // The places are found before any is written.
        let mut pairs = Vec::new();
        for (target, member) in targets.into_iter().zip(self.members_of(tuple)?) {
            if !self.names_library(target, "ignore") {
                let target = self.expression(target)?;
                let may_move = target.place()?.variable().is_none();
                pairs.push((if may_move { self.pinned(target)? } else { target }, member));
            }
        }
        pairs.into_iter().try_for_each(|(target, member)| self.assign(&target, member, at))?;
        Ok(at.void())
    }

    fn names_library(&mut self, node: CNode<'t>, wanted: &str) -> bool {
        matches!(node.kind(), Identifier | QualifiedIdentifier)
            && matches!(self.resolver().resolve(node), Entity::Library(name) if name == wanted)
    }
}
