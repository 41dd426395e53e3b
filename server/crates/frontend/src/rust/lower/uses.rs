//! Records how each variable is used, which decides what a closure would have to capture.

use std::rc::Rc;

use looplens_ir::syntax::rust::{Declaration, Shape, Subscript, Use};
use looplens_ir::{Effect, Expr, Name, Observed, Place};
use looplens_source::Span;

use super::Lowerer;
use super::pattern::Binding;
use super::stream::{Stream, no_chain};
use super::value::{Value, Via};
use crate::rust::syntax::Node;
use crate::rust::types::{Kind, Ty};

/// A variable, with the fields that follow it.
pub(super) struct Mention<'a> {
    pub binding: Rc<Binding<'a>>,
    pub node: &'a Node,
    pub ty: Ty,
    /// The type of what a closure would capture, where that is less than the whole path.
    pub captured: Option<Ty>,
    pub mutates: bool,
    pub subscript: Option<&'a Node>,
}

/// The operand under any parentheses and stars.
fn bare(mut node: &Node) -> &Node {
    while let Some(inner) = node.first().filter(|_| {
        node.kind == "parenthesized_expression" || node.has("*") && node.kind == "unary_expression"
    }) {
        node = inner;
    }
    node
}

fn terms(sum: &Node, found: &mut Vec<Span>) {
    match (sum.field("left"), sum.field("right")) {
        (Some(left), Some(right)) if sum.field_text("operator") == "+" => {
            terms(left, found);
            found.push(right.span);
        }
        _ => found.push(sum.span),
    }
}

fn is_receiver(node: &Node, parent: Option<&&Node>) -> bool {
    parent.is_some_and(|parent| {
        matches!(parent.kind, "field_expression" | "index_expression")
            && parent.span.start == node.span.start
    })
}

fn subscript(node: &Node, ancestors: &[&Node]) -> Option<Subscript> {
    let index = node.parts().nth(1).filter(|_| node.kind == "index_expression")?;
    let mut summands = Vec::new();
    terms(index, &mut summands);
    let is_receiver = is_receiver(node, ancestors.last());
    let next = ancestors
        .split_last()
        .filter(|_| is_receiver)
        .and_then(|(parent, above)| subscript(parent, above));
    Some(Subscript {
        whole: node.span,
        index: index.span,
        is_receiver,
        terms: summands,
        next: next.map(Box::new),
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn mention(&mut self, binding: Rc<Binding<'a>>, node: &'a Node) -> Value<'a> {
        let index = self.pass.mentions.len();
        let value = match &binding.value {
            Value::Stream(stream) => Value::Stream(Rc::new(Stream {
                chain: no_chain("its iterator is made elsewhere"),
                ..(**stream).clone()
            })),
            value => value.clone().reached(&|via| (via.node, via.mention) = (node, Some(index))),
        };
        let ty = if matches!(value, Value::Closure(_)) { Ty::unit() } else { self.type_of(&value) };
        let mention =
            Mention { binding, node, ty, captured: None, mutates: false, subscript: None };
        self.pass.mentions.push(mention);
        value
    }

    pub(super) fn extend_mention(
        &mut self,
        index: Option<usize>,
        node: &'a Node,
        field: &Value<'a>,
    ) {
        let (Some(index), Some(base)) = (index, node.field("value")) else { return };
        let (ty, mention) = (self.type_of(field), &self.pass.mentions[index]);
        let mut owner = self.inference.resolve(&mention.ty);
        while owner.kind == Kind::Ref(true) {
            owner = owner.arg(0);
        }
        let is_split = self.edition >= 2021
            && !matches!(owner.kind, Kind::Ref(_))
            && self.deref_type(&owner).is_none();
        let mention = &mut self.pass.mentions[index];
        if std::ptr::eq(bare(base), mention.node) {
            if !is_split {
                mention.captured.get_or_insert(owner);
            }
            (mention.node, mention.ty) = (node, ty);
        }
    }

    pub(super) fn note_subscript(&mut self, base: &Value<'a>, node: &'a Node) {
        if let Some(index) = base.via().and_then(|via| via.mention) {
            let mention = &mut self.pass.mentions[index];
            if node.first().is_some_and(|base| std::ptr::eq(bare(base), mention.node)) {
                mention.subscript = Some(node);
            }
        }
    }

    pub(super) fn note_mutation(&mut self, via: Via<'a>) {
        if let Some(index) = via.mention {
            self.pass.mutations += 1;
            self.pass.mentions[index].mutates = true;
        }
    }

    /// Shows the analysis a subscript or a factor in a loop that may be rewritten.
    pub(super) fn observe(&mut self, role: Observed, integer: &Expr, node: Option<&'a Node>) {
        let is_shown = !self.frame.is_hidden && !self.pass.open_loops.is_empty();
        if let Some(node) = node.filter(|_| is_shown) {
            self.effect(Effect::Observe(role, integer.clone()), node);
        }
    }

    pub(super) fn shape(&self, ty: &Ty) -> Shape {
        let ty = self.inference.resolve(ty).peeled();
        let name = self.items.standard_name(&ty);
        let element = || match self.inference.resolve(&ty.arg(0)) {
            held if matches!(held.kind, Kind::Ref(_)) && held.peeled().is_scalar() => Shape::Other,
            held => self.shape(&held),
        };
        let sequence = |length| Shape::Sequence {
            element: Box::new(element()),
            is_vec: name.is_some(),
            length,
            coercion: self.items.coercion(&ty.arg(0)),
        };
        match (&ty.kind, name) {
            _ if ty.is_int() => Shape::Int(name.map(Name::from)),
            _ if ty.is_float() => Shape::Float(name.map(Name::from)),
            (Kind::Bool, _) => Shape::Bool,
            (Kind::Array(length), _) => sequence(*length),
            (Kind::Slice, _) | (_, Some("Vec")) => sequence(None),
            (_, Some("Box")) if ty.arg(0).kind == Kind::Slice => self.shape(&ty.arg(0)),
            (_, Some("String")) => Shape::String,
            _ => Shape::Other,
        }
    }

    pub(super) fn describe(&self, mention: &Mention<'a>, function: &'a Node) -> Use {
        let ancestors = function.ancestors_of(mention.node);
        let mut parents = ancestors.iter().rev();
        let (parent, grandparent) = (parents.next(), parents.next());
        let is_length = parent.is_some_and(|parent| parent.field_text("field") == "len");
        let subscript =
            mention.subscript.and_then(|node| subscript(node, &function.ancestors_of(node)));
        let root = mention.binding.name.text();
        let path =
            if mention.node.kind.ends_with("string_literal") { root } else { mention.node.text() };
        Use {
            root: root.into(),
            variable: mention.binding.variable(),
            path: path.replace(|c: char| c.is_whitespace() || "*()".contains(c), "").into(),
            span: mention.node.span,
            shape: self.shape(&mention.ty),
            is_reference: matches!(self.inference.resolve(&mention.ty).kind, Kind::Ref(_)),
            mutates: mention.mutates,
            is_receiver: is_receiver(mention.node, parent),
            is_shorthand: parent.is_some_and(|it| it.kind == "shorthand_field_initializer"),
            length_call: grandparent
                .filter(|call| is_length && call.kind == "call_expression")
                .map(|call| call.span),
            subscript,
            reached_within: None,
            declaration: None,
        }
    }

    pub(super) fn declaration_of(
        &self,
        binding: &Binding<'a>,
        function: &'a Node,
        whole: Span,
    ) -> Option<Declaration> {
        matches!(&binding.value, Value::Place(at) if matches!(at.place, Place::Variable(_)))
            .then_some(())?;
        let ancestors = function.ancestors_of(binding.name);
        let statement = ancestors.iter().rev().find(|node| !node.kind.ends_with("_pattern"))?;
        let value = statement.field("value");
        let block = ancestors.iter().rev().find(|node| node.kind == "block")?;
        let name = binding.name.text();
        let is_named_in = |node: &Node| {
            node.kind == "identifier" && node.text() == name
                || node.kind == "string_content" && node.text().contains(&format!("{{{name}"))
        };
        let is_outside =
            |node: &Node| node.span.start >= statement.span.end && !whole.encloses(node.span);
        let is_literal =
            |value: &Node| !value.any(&mut |part| matches!(part.kind, "identifier" | "self"));
        (statement.kind == "let_declaration").then(|| Declaration {
            statement: statement
                .has("identifier")
                .then_some(statement.span)
                .filter(|_| statement.field_text("pattern") == name),
            is_initialised: value.is_some(),
            is_literal: value.is_some_and(is_literal),
            is_typed: statement.field("type").is_some(),
            length: value
                .filter(|_| statement.field_text("pattern") == name)
                .and_then(|value| self.fixed_length(value, name, block)),
            is_loop_only: !block.any(&mut |node| is_outside(node) && is_named_in(node)),
        })
    }

    /// The `n` of `vec![x; n]`, where the rest of the block only indexes the vector or reads it, and
    /// the names in `n` are immutable and not declared again.
    fn fixed_length(&self, value: &'a Node, name: &str, block: &'a Node) -> Option<Name> {
        let length = value
            .field("arguments")
            .filter(|_| value.field_text("macro") == "vec")?
            .field("length")?;
        let is_fixed = |part: &Node| match part.kind {
            "identifier" => self.frame.bindings.find(part.text()).is_none_or(|binding| {
                binding.name.span.start < value.span.start && !binding.value.is_mutable()
            }),
            kind => !matches!(
                kind,
                "call_expression" | "field_expression" | "index_expression" | "unary_expression"
            ),
        };
        let is_resized = self.pass.mentions.iter().any(|mention| {
            mention.binding.name.text() == name && mention.mutates && mention.subscript.is_none()
        });
        let repeats = |node: &&Node| {
            matches!(
                node.kind,
                "for_expression" | "while_expression" | "loop_expression" | "closure_expression"
            )
        };
        let last = self.pass.mentions.last()?.node;
        // A change further down comes before this loop too, if another loop is round both.
        let is_repeated = block.ancestors_of(last).into_iter().filter(repeats).any(|outer| {
            outer.any(&mut |node| {
                node.named().any(|child| child.text() == name) && node.kind != "index_expression"
            })
        });
        (!length.any(&mut |part| !is_fixed(part)) && !is_resized && !is_repeated)
            .then(|| length.text().into())
    }
}
