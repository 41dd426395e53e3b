//! `std::tuple`, as a class with a member for each position.

use looplens_ir::Expr;
use tree_sitter::Node;

use crate::c_family::emit::{At, Val, deref};
use crate::c_family::scope::Entity;
use crate::c_family::syntax::Syntax;
use crate::c_family::types::{Kind, Type};
use crate::c_family::{Lower, Lowerer, unsupported};

const MAX_MEMBERS: usize = 32;

impl<'t> Lowerer<'t> {
    /// One of references assigns through them, and one of a single member converts in two ways.
    pub(super) fn tuple_type(&mut self, members: &[Type]) -> Option<Kind> {
        let is_modelled =
            (2..=MAX_MEMBERS).contains(&members.len()) && !members.iter().any(Type::is_reference);
        let names = Vec::from_iter((0..members.len()).map(|position| format!("<{position}>")));
        let members = Vec::from_iter(names.iter().map(String::as_str).zip(members));
        is_modelled.then(|| self.library_class("tuple", &members))
    }

    fn is_tuple(&self, ty: &Type) -> bool {
        let key = self.key(&ty.unqualified());
        self.library_classes.contains_key(&key)
            && ["tuple<", "pair<"].iter().any(|start| key.starts_with(start))
    }

    /// `std::get<position>(whole)`
    pub(super) fn get(&mut self, position: i128, whole: &Val, at: &At) -> Lower<Val> {
        if let Kind::StdArray(..) = whole.ty.kind {
            return self.element(whole, Expr::Int(position), at);
        }
        let members = if self.is_tuple(&whole.ty) { self.members_of(whole)? } else { Vec::new() };
        match members.into_iter().nth(position as usize).filter(|it| !it.ty.is_reference()) {
            Some(member) => Ok(Val { at: at.clone(), ..member }),
            None => unsupported(format!("calls get() on {}", whole.at.text)),
        }
    }

    /// `std::tie(a, b) = value`. `None` if the left side is something else.
    pub(in crate::c_family) fn assign_tied(
        &mut self,
        left: Node<'t>,
        value: &Val,
        at: &At,
    ) -> Option<Lower<Val>> {
        let names = |lowerer: &mut Self, node: Node<'t>, wanted: &str| {
            matches!(node.kind(), "identifier" | "qualified_identifier")
                && matches!(lowerer.resolve(node), Entity::Library(name) if name == wanted)
        };
        let targets = left.field("arguments").filter(|_| left.kind() == "call_expression")?.parts();
        (names(self, left.field("function")?, "tie") && self.is_tuple(&value.ty)).then_some(())?;
        let assign = || {
            // The places are found before any is written.
            let mut pairs = Vec::new();
            for (target, member) in targets.into_iter().zip(self.members_of(value)?) {
                if !names(self, target, "ignore") {
                    let target = self.expression(target)?;
                    pairs.push((self.pinned(target)?, member));
                }
            }
            pairs.into_iter().try_for_each(|(target, member)| self.assign(&target, member, at))?;
            Ok(at.void())
        };
        Some({ assign }())
    }

    /// The place, wherever later writes move its subscripts.
    fn pinned(&mut self, target: Val) -> Lower<Val> {
        let place = target.place()?;
        if place.variable().is_some() {
            return Ok(target);
        }
        let pointer = target.ty.clone().pointer();
        let address = self.snapshot(Expr::address_of(place), &pointer, &target.at);
        Ok(target.at.place(deref(address), target.ty.clone()))
    }
}
