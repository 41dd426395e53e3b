//! How each variable is used, which decides what a closure would have to capture.

use std::rc::Rc;

use crate::rust::lower::value::{Binding, Provenance, Val};
use crate::rust::resolve::Ty;
use crate::rust::syntax::{Ast, Syntax};

/// A variable, with the fields that follow it.
pub struct PathMention<'a> {
    pub binding: Rc<Binding<'a>>,
    pub node: &'a Ast,
    pub ty: Ty,
    /// The type of what a closure would capture, where that is less than the whole path.
    pub captured: Option<Ty>,
    /// A field of the path is reached by a call of `deref`.
    pub is_behind_deref: bool,
    pub mutates: bool,
    pub subscript: Option<&'a Ast>,
}

/// In the order of evaluation.
#[derive(Default)]
pub struct Mentions<'a> {
    list: Vec<PathMention<'a>>,
    mutations: usize,
}

/// The operand under any parentheses and stars.
fn bare(mut node: &Ast) -> &Ast {
    while let Some(inner) = node.first().filter(|_| {
        node.kind == Syntax::ParenthesizedExpr
            || node.has_token("*") && node.kind == Syntax::UnaryExpr
    }) {
        node = inner;
    }
    node
}

impl<'a> Mentions<'a> {
    pub fn all(&self) -> &[PathMention<'a>] {
        &self.list
    }

    /// The mention that a path starts from.
    pub fn of(&self, via: Provenance) -> Option<&PathMention<'a>> {
        Some(&self.list[via.mention?])
    }

    /// Counts the statements so far that can change a variable of the user's.
    pub fn mutations(&self) -> usize {
        self.mutations
    }

    pub fn add(&mut self, binding: Rc<Binding<'a>>, node: &'a Ast, ty: Ty) {
        self.list.push(PathMention {
            binding,
            node,
            ty,
            captured: None,
            is_behind_deref: false,
            mutates: false,
            subscript: None,
        });
    }

    /// Lengthens a mention by a field. `captured` is what a closure must take instead of that
    /// field.
    pub fn note_field(
        &mut self,
        base: Provenance,
        node: &'a Ast,
        ty: Ty,
        captured: Option<Ty>,
        calls_deref: bool,
    ) {
        if let Some(mention) = self.ending_at(base, node.field("value")) {
            mention.captured = mention.captured.take().or(captured);
            mention.is_behind_deref |= calls_deref;
            (mention.node, mention.ty) = (node, ty);
        }
    }

    pub fn note_subscript(&mut self, base: &Val<'a>, node: &'a Ast) {
        if let Some(mention) = base.via().and_then(|via| self.ending_at(via, node.first())) {
            mention.subscript = Some(node);
        }
    }

    fn ending_at(
        &mut self,
        via: Provenance,
        operand: Option<&Ast>,
    ) -> Option<&mut PathMention<'a>> {
        let mention = &mut self.list[via.mention?];
        std::ptr::eq(bare(operand?), mention.node).then_some(mention)
    }

    pub fn note_mutation(&mut self, via: impl Into<Option<Provenance<'a>>>) {
        if let Some(index) = via.into().and_then(|via| via.mention) {
            self.mutations += 1;
            self.list[index].mutates = true;
        }
    }

    pub fn note_unknown_mutation(&mut self) {
        self.mutations += 1;
    }
}
