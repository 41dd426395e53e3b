//! Iterators, as a number of items and a way to make the item at each position.

use std::rc::Rc;

use looplens_ir::syntax::rust::{Chain, Operand, Range, Source, Taken};
use looplens_ir::{Expr, Name};

use super::Lowerer;
use super::adapter::Adapter;
use super::value::{Location, Value, View, add};
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

#[derive(Clone)]
pub(super) struct Stream<'a> {
    pub flow: Flow<'a>,
    pub item: Ty,
    /// What else rayon hands to the threads with each item: the rest of a map's entry.
    pub beside: Vec<Ty>,
    /// Its text, or why rayon has nothing like it.
    pub chain: Result<Chain, Name>,
    pub is_parallel: bool,
}

#[derive(Clone)]
pub(super) enum Flow<'a> {
    /// `written_end` is the end as the text computes it.
    Range {
        start: Expr,
        end: Option<Expr>,
        written_end: Option<Expr>,
    },
    /// By reference, mutable or not, or else by value.
    Elements {
        view: View<'a>,
        by: Option<bool>,
    },
    /// Each item comes from a call of `next`.
    Stateful(Location<'a>),
    /// Nothing is known of it.
    Unseen(&'a Node),
    Zip(Vec<Rc<Stream<'a>>>),
    Adapted(Rc<Stream<'a>>, Adapter<'a>),
}

impl<'a> Stream<'a> {
    pub fn inputs(&self) -> &[Rc<Stream<'a>>] {
        match &self.flow {
            Flow::Zip(inputs) => inputs,
            Flow::Adapted(input, _) => std::slice::from_ref(input),
            _ => &[],
        }
    }

    pub fn any(&self, test: &mut impl FnMut(&Stream<'a>) -> bool) -> bool {
        test(self) || self.inputs().iter().any(|input| input.any(test))
    }
}

pub(super) fn no_chain(why: &str) -> Result<Chain, Name> {
    Err(why.into())
}

/// A range of a place, a number or their arithmetic, with no call but `len()`.
pub(super) fn is_repeatable(node: &Node) -> bool {
    !node.any(&mut |part| match part.kind {
        "call_expression" => !part.field_text("function").ends_with(".len"),
        kind => matches!(kind, "block" | "macro_invocation" | "try_expression"),
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn stream(
        &self,
        flow: Flow<'a>,
        chain: Result<Chain, Name>,
        node: &'a Node,
    ) -> Stream<'a> {
        let chain = if self.frame.call_site.is_some() {
            no_chain("its iterator is made in another function")
        } else {
            chain
        };
        let item = self.fresh(node, "item", Class::Any);
        Stream { flow, item, beside: Vec::new(), chain, is_parallel: false }
    }

    pub(super) fn stream_type(&self, stream: &Stream<'a>) -> Ty {
        match stream.flow {
            Flow::Range { .. } => self.items.library_type("Range", [stream.item.clone()]),
            _ => Ty::new(Kind::Iter, [stream.item.clone()]),
        }
    }

    pub(super) fn range(&mut self, node: &'a Node) -> Value<'a> {
        let inclusive = node.has("..=");
        let operator =
            node.child("..").or(node.child("..=")).map_or(0, |operator| operator.span.start);
        let item = self.fresh(node, "bound", Class::Any);
        let mut bounds = [None, None];
        for (part, value) in node.parts().zip(self.operands(node.parts())) {
            self.inference.unify(&self.type_of(&value).peeled(), &item);
            let (written, _) = self.scalar(value, part);
            let constant = if let Expr::Int(known) = written { Some(known) } else { None };
            self.pass.constants.extend(constant.map(|known| (part.key(), known)));
            let operand = Operand { span: part.span, constant, is_repeatable: is_repeatable(part) };
            bounds[usize::from(part.span.start > operator)] = Some((written, operand));
        }
        let item = self.inference.resolve(&item);
        let [start, end] = bounds;
        let chain = match (&start, &end) {
            (Some((_, start)), Some((_, end))) => {
                let integer = self.items.standard_name(&item).map(Name::from);
                let range = Range { start: start.clone(), end: end.clone(), inclusive, integer };
                Ok(Chain { root: node.span, source: Source::Range(range), links: Vec::new() })
            }
            _ => no_chain("rayon cannot split a range that has no end"),
        };
        let start = start.map_or(Expr::Int(0), |(start, _)| self.settle(start, item.clone(), node));
        let written_end = end.map(|(end, _)| end);
        let end = written_end.clone().map(|end| self.settle(end, item.clone(), node));
        let [end, written_end] =
            [end, written_end].map(|end| Some(add(end?, Expr::Int(inclusive.into()))));
        Value::Stream(Rc::new(Stream {
            item,
            ..self.stream(Flow::Range { start, end, written_end }, chain, node)
        }))
    }

    /// What `into_iter` makes of the value of `node`.
    pub(super) fn stream_of(&mut self, value: Value<'a>, node: &'a Node) -> Rc<Stream<'a>> {
        if let Value::Stream(stream) = value {
            return stream;
        }
        let by = match self.type_of(&value).kind {
            Kind::Ref(mutable) => Some(mutable),
            _ => None,
        };
        let taken = match (by, node.field("value").filter(|_| node.kind == "reference_expression"))
        {
            (Some(mutable), Some(operand)) => Taken::Borrowed { operand: operand.span, mutable },
            (Some(mutable), None) => Taken::Reference { mutable },
            (None, _) => Taken::Moved,
        };
        let value = self.peel(value, node);
        Rc::new(match self.collection(value, by, taken, node.span, node) {
            Ok(stream) => stream,
            Err(Value::Stream(stream)) => {
                Stream { chain: no_chain("its iterator is borrowed"), ..(*stream).clone() }
            }
            Err(other) => self.other_stream(other, node),
        })
    }

    /// The items of a sequence, a map or a set. Any other value is given back.
    #[expect(clippy::result_large_err, reason = "the value is given back, and is no error")]
    pub(super) fn collection(
        &mut self,
        value: Value<'a>,
        by: Option<bool>,
        taken: Taken,
        root: looplens_source::Span,
        node: &'a Node,
    ) -> Result<Stream<'a>, Value<'a>> {
        let is_collection =
            |this: &Self, ty: &Ty| this.is_sequence(ty) || this.items.is_marked(ty, "members");
        let value = self.deref_until(value, by == Some(true), node, &is_collection)?;
        let value = if by.is_none() { self.hold(value, node) } else { value };
        let ty = self.type_of(&value);
        let chain = |source| Ok(Chain { root, source, links: Vec::new() });

        if let Some(mut view) = self.view(value.clone(), node) {
            self.note_iterators_in(&view.element, node);
            view.length = self.settle(view.length, Ty::usize(), node);
            if by == Some(true) {
                self.note_mutation(view.via);
            }
            let element = view.element.clone();
            let stream =
                self.stream(Flow::Elements { view, by }, chain(Source::Sequence(taken)), node);
            self.inference
                .unify(&stream.item, &by.map_or(element.clone(), |m| element.reference(m)));
            return Ok(stream);
        }
        let referred =
            |ty: Ty, mutable: bool| if by.is_some() { ty.reference(mutable) } else { ty };
        let item = match ty.args.len() {
            2 => Ty::new(
                Kind::Tuple,
                [referred(ty.arg(0), false), referred(ty.arg(1), by == Some(true))],
            ),
            _ => referred(ty.arg(0), false),
        };
        let source = self.borrow(value, by == Some(true), node);
        Ok(self.pieces(source, item, chain(Source::Unindexed(taken)), node))
    }

    /// Items that share nothing with one another: the entries of a map, the chunks of a slice.
    pub(super) fn pieces(
        &mut self,
        source: Value<'a>,
        item: Ty,
        chain: Result<Chain, Name>,
        node: &'a Node,
    ) -> Stream<'a> {
        let (expr, _) = self.release(source, node);
        let list = self.items.library_type("Vec", [item.clone()]);
        let holder =
            self.temporary(Expr::Unknown(looplens_ir::ValueType::Whole, vec![expr]), list, node);
        let flow = match self.view(Value::Place(holder), node) {
            Some(view) => Flow::Elements { view, by: None },
            None => Flow::Unseen(node),
        };
        Stream { item, ..self.stream(flow, chain, node) }
    }

    /// The iterator that a model such as `chars` or `values` returns.
    pub(super) fn members(
        &mut self,
        owner: Option<&Ty>,
        iterator: Value<'a>,
        node: &'a Node,
    ) -> Value<'a> {
        let item = self.type_of(&iterator).arg(0);
        let chain = self.source_call(node, Source::Unindexed(Taken::ByMethod));
        let owner = owner.map(|owner| self.inference.resolve(owner)).unwrap_or(Ty::unit());
        let parts = owner.peeled();
        // With `values_mut` the value is the item itself.
        let shared = parts.args.iter().take(if owner.kind == Kind::Ref(true) { 1 } else { 2 });
        let beside = shared.map(|part| part.clone().reference(false)).collect();
        Value::Stream(Rc::new(Stream { beside, ..self.pieces(iterator, item, chain, node) }))
    }

    fn other_stream(&mut self, value: Value<'a>, node: &'a Node) -> Stream<'a> {
        let ty = self.type_of(&value);
        let chain = no_chain("its iterator is made elsewhere");
        if self.method_result(&ty, "into_iter").is_some() {
            let iterator = self.call_method(value, "into_iter", Vec::new(), node);
            return Stream { chain, ..(*self.stream_of_made(iterator, node)).clone() };
        }
        let location = self.locate(value, node);
        let (flow, item) = match (&ty.kind, self.items.standard_name(&ty)) {
            (_, Some("Range")) => {
                let [start, end] = ["start", "end"].map(|name| {
                    let bound = self.load(&location.field(name, ty.arg(0)));
                    self.settle(bound, ty.arg(0), node)
                });
                if location.via.mutable && location.via.mention.is_some() {
                    self.modify(&location);
                }
                (Flow::Range { start, end: Some(end), written_end: None }, ty.arg(0))
            }
            (_, Some("Option" | "Result")) => {
                return self.pieces(Value::Place(location), ty.arg(0), chain, node);
            }
            (Kind::Iter, _) => (Flow::Stateful(location), ty.arg(0)),
            _ if let Some(next) = self.method_result(&ty, "next") => {
                (Flow::Stateful(location), next.arg(0))
            }
            (kind, _) => {
                self.discard(Value::Place(location), node);
                let item =
                    if let Kind::Abstract(bounds) = kind { bounds.item.clone() } else { None };
                (Flow::Unseen(node), item.unwrap_or_else(|| self.fresh(node, "item", Class::Any)))
            }
        };
        Stream { item, ..self.stream(flow, chain, node) }
    }

    /// As `stream_of`, for what a user's `into_iter` returned, which is an iterator already.
    fn stream_of_made(&mut self, iterator: Value<'a>, node: &'a Node) -> Rc<Stream<'a>> {
        if self.method_result(&self.type_of(&iterator), "into_iter").is_none() {
            return self.stream_of(iterator, node);
        }
        self.discard(iterator, node);
        Rc::new(self.stream(Flow::Unseen(node), no_chain("its iterator is made elsewhere"), node))
    }

    /// Accounts for drawing any of the items.
    pub(super) fn release_stream(&mut self, stream: &Rc<Stream<'a>>, node: &'a Node) -> (Expr, Ty) {
        if !matches!(stream.flow, Flow::Range { .. }) {
            let (mut repeated, _) =
                self.over(stream, node, |this, item, _| this.discard(item, node));
            self.make_uncertain(&mut repeated, node);
            self.emit_hidden(repeated);
        }
        (
            Expr::Unknown(looplens_ir::ValueType::Whole, Vec::new()),
            self.inference.resolve(&self.stream_type(stream)),
        )
    }
}
