//! Describes a loop's uses of the variables from outside it.

use looplens_ir::syntax::rust::{Declaration, Subscript, TypeShape, VariableUse};
use looplens_ir::{Name, Place};
use looplens_source::Span;
use rustc_hash::FxHashMap;

use super::FormReader;
use crate::rust::lower::state::PathMention;
use crate::rust::lower::value::{Binding, Lvalue, Val};
use crate::rust::resolve::{Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax};

pub fn terms(sum: &Ast, found: &mut Vec<Span>) {
    match (sum.field("left"), sum.field("right")) {
        (Some(left), Some(right)) if sum.field_text("operator") == "+" => {
            terms(left, found);
            found.push(right.span);
        }
        _ => found.push(sum.span),
    }
}

/// `0`, `[0; n]` or `vec![0; n]`.
fn is_zeros(value: &Ast) -> bool {
    let list = value.field("arguments").filter(|_| value.field_text("macro") == "vec");
    match list.or(value.of_kind(Syntax::ArrayExpr)) {
        Some(list) => list.field("length").and(list.first()).is_some_and(is_zeros),
        None => value.kind == Syntax::IntegerLiteral && Ty::suffix_of(value.text()).1 == "0",
    }
}

fn repeats(node: &Ast) -> bool {
    node.is_loop() || node.kind == Syntax::ClosureExpr
}

fn is_receiver(node: &Ast, parent: Option<&&Ast>) -> bool {
    parent.is_some_and(|parent| {
        matches!(parent.kind, Syntax::FieldExpr | Syntax::IndexExpr)
            && parent.span.start == node.span.start
    })
}

fn subscript(node: &Ast, ancestors: &[&Ast], mentions: &[PathMention]) -> Option<Subscript> {
    let index = node.parts().nth(1).filter(|_| node.kind == Syntax::IndexExpr)?;
    let mut summands = Vec::new();
    terms(index, &mut summands);
    let may_change = |it: &PathMention| it.mutates || matches!(it.binding.value, Val::Closure(_));
    let is_plain = !mentions.iter().any(|it| index.span.encloses(it.node.span) && may_change(it));
    let is_receiver = is_receiver(node, ancestors.last());
    let outer = ancestors.split_last().filter(|_| is_receiver);
    let next = outer.and_then(|(parent, above)| subscript(parent, above, mentions)).map(Box::new);
    Some(Subscript {
        whole: node.span,
        index: index.span,
        is_receiver,
        is_plain,
        terms: summands,
        next,
    })
}

impl<'a> FormReader<'a, '_> {
    /// `mentions` has those in the closures that the loop calls too. Only its own become uses.
    pub fn uses(
        &self,
        mentions: &[&PathMention<'a>],
        earlier: &[PathMention<'a>],
        whole: Span,
    ) -> Vec<VariableUse> {
        let mut declarations = FxHashMap::default();
        let own = mentions.iter().filter(|mention| whole.encloses(mention.node.span));
        let described = own.map(|mention| {
            let serial = mention.binding.serial;
            let is_changed = mentions.iter().any(|it| it.mutates && it.binding.serial == serial);
            let declare = || self.declaration_of(&mention.binding, whole);
            let declaration =
                is_changed.then(|| declarations.entry(serial).or_insert_with(declare).clone());
            VariableUse {
                declaration: declaration.flatten(),
                is_beside_loan: self.is_beside_loan(mention, earlier),
                ..self.describe(mention, whole)
            }
        });
        described.collect()
    }

    /// `earlier` are the mentions that come before the loop's first iteration.
    fn is_beside_loan(&self, field: &PathMention<'a>, earlier: &[PathMention<'a>]) -> bool {
        if self.items.edition() >= 2021 || field.captured.is_none() {
            return false;
        }
        let is_owned = !field.binding.value.ty(self.types, self.inference).is_reference();
        let may_lend = |other: &PathMention<'a>| {
            let ancestors = self.function().ancestors_of(other.node);
            let is_lent =
                ancestors.iter().any(|it| it.kind == Syntax::ReferenceExpr && it.is_mut());
            let is_matched = ancestors.last().is_some_and(|it| {
                matches!(it.kind, Syntax::LetDeclaration | Syntax::LetCondition | Syntax::MatchExpr)
            });
            is_lent
                || !self.inference.resolve(&other.ty).is_scalar()
                    && (other.mutates || is_owned || is_matched)
        };
        let is_other_part = |it: &&PathMention<'a>| {
            it.binding.serial == field.binding.serial && it.node.text() != field.node.text()
        };
        earlier.iter().filter(is_other_part).any(may_lend)
    }

    pub fn shape(&self, ty: &Ty) -> TypeShape {
        let ty = self.inference.resolve(ty).peeled();
        let name = self.types.standard_name(&ty);
        let element = || match self.inference.resolve(&ty.arg(0)) {
            held if held.is_reference() && held.peeled().is_scalar() => TypeShape::Other,
            held => self.shape(&held),
        };
        let sequence = |length| TypeShape::Sequence {
            element: Box::new(element()),
            is_vec: name.is_some(),
            length,
            coercion: self.types.coercion(&ty.arg(0)),
        };
        match (&ty.kind, name) {
            _ if ty.is_int() => TypeShape::Int(name.map(Name::from)),
            _ if ty.is_float() => TypeShape::Float(name.map(Name::from)),
            (TyKind::Bool, _) => TypeShape::Bool,
            (TyKind::Array(length), _) => sequence(*length),
            (TyKind::Slice, _) | (_, Some("Vec")) => sequence(None),
            (_, Some("Box")) if ty.arg(0).kind == TyKind::Slice => self.shape(&ty.arg(0)),
            (_, Some("String")) => TypeShape::String,
            _ => TypeShape::Other,
        }
    }

    pub fn describe(&self, mention: &PathMention<'a>, whole: Span) -> VariableUse {
        let function = self.function();
        let ancestors = function.ancestors_of(mention.node);
        let mut parents = ancestors.iter().rev();
        let (parent, grandparent) = (parents.next(), parents.next());
        let is_length = parent.is_some_and(|parent| parent.field_text("field") == "len");
        let subscript = mention
            .subscript
            .and_then(|node| subscript(node, &function.ancestors_of(node), self.mentions));
        let holder = ancestors.iter().rfind(|it| it.kind != Syntax::TupleExpr);
        let assigned = holder.and_then(|it| it.of_kind(Syntax::AssignmentExpr)?.field("left"));
        let moves = |it: &&Ast| whole.encloses(it.span) && it.has_token("move");
        let root = mention.binding.name.text();
        let path = if mention.node.is_string() { root } else { mention.node.text() };
        VariableUse {
            root: root.into(),
            variable: mention.binding.variable(),
            path: path.replace(|c: char| c.is_whitespace() || "*()".contains(c), "").into(),
            span: mention.node.span,
            shape: self.shape(&mention.ty),
            is_reference: self.inference.resolve(&mention.ty).is_reference(),
            is_behind_deref: mention.is_behind_deref,
            is_beside_loan: false,
            mutates: mention.mutates,
            is_assigned: assigned.is_some_and(|left| left.span.encloses(mention.node.span)),
            is_repeated: ancestors
                .iter()
                .filter(|it| whole.encloses(it.span) && repeats(it))
                .count()
                > 1,
            is_in_move_closure: ancestors.iter().any(moves),
            is_receiver: is_receiver(mention.node, parent),
            is_shorthand: parent.is_some_and(|it| it.kind == Syntax::ShorthandFieldInitializer),
            length_call: grandparent
                .filter(|call| is_length && call.kind == Syntax::CallExpr)
                .map(|call| call.span),
            subscript,
            reached_within: None,
            declaration: None,
        }
    }

    fn declaration_of(&self, binding: &Binding<'a>, whole: Span) -> Option<Declaration> {
        let Val::Place(Lvalue { place: Place::Variable(_), .. }) = binding.value else {
            return None;
        };
        let ancestors = self.function().ancestors_of(binding.name);
        let statement = ancestors.iter().rev().find(|node| !node.is_pattern())?;
        let value = statement.field("value");
        let block = ancestors.iter().rev().find(|node| node.kind == Syntax::Block)?;
        let name = binding.name.text();
        let is_named_in = |node: &Ast| node.names().any(|it| it == name);
        let is_outside =
            |node: &Ast| node.span.start >= statement.span.end && !whole.encloses(node.span);
        // What follows the loop comes before it too, if another loop or a closure is round both.
        let mut last_before = whole.start;
        block.walk(&mut |node| {
            if repeats(node) && node.span.encloses(whole) {
                last_before = last_before.max(node.span.end);
            }
        });
        let is_before = |node: &Ast| is_outside(node) && node.span.start < last_before;
        let is_alone = statement.field_text("pattern") == name;
        (statement.kind == Syntax::LetDeclaration).then(|| Declaration {
            statement: (is_alone && statement.has(Syntax::Identifier)).then_some(statement.span),
            is_initialised: value.is_some(),
            is_literal: value
                .is_some_and(|it| !it.contains(&[Syntax::Identifier, Syntax::SelfValue])),
            is_typed: statement.field("type").is_some(),
            is_zeroed: is_alone
                && value.is_some_and(is_zeros)
                && !block.any(&mut |node| is_before(node) && is_named_in(node)),
            length: value.filter(|_| is_alone).and_then(|it| self.fixed_length(it, name, block)),
            is_loop_only: !block.any(&mut |node| is_outside(node) && is_named_in(node)),
        })
    }

    /// The `n` of `vec![x; n]`, where the rest of the block only indexes the vector or reads it,
    /// and the names in `n` are immutable and not declared again.
    fn fixed_length(&self, value: &'a Ast, name: &str, block: &'a Ast) -> Option<Name> {
        let arguments = value.field("arguments").filter(|_| value.field_text("macro") == "vec")?;
        let length = arguments.field("length")?;
        let is_fixed = |part: &Ast| match part.kind {
            Syntax::Identifier => match self.env.bindings.find(part.text()) {
                Some(it) => it.name.span.start < value.span.start && !it.value.is_mutable(),
                None => !block.named().any(|statement| {
                    !statement.is_item()
                        && statement
                            .any(&mut |it| it.is_item() && it.field_text("name") == part.text())
                }),
            },
            Syntax::CallExpr | Syntax::FieldExpr | Syntax::IndexExpr | Syntax::UnaryExpr => false,
            _ => true,
        };
        let is_resized = self.mentions.iter().any(|mention| {
            mention.binding.name.text() == name && mention.mutates && mention.subscript.is_none()
        });
        let last = self.mentions.last()?.node;
        // A change further down comes before this loop too, if another loop is round both.
        let is_repeated =
            block.ancestors_of(last).into_iter().filter(|it| repeats(it)).any(|outer| {
                outer.any(&mut |node| {
                    node.named().any(|child| child.text() == name) && node.kind != Syntax::IndexExpr
                })
            });
        (!length.any(&mut |part| !is_fixed(part)) && !is_resized && !is_repeated)
            .then(|| length.text().into())
    }
}
