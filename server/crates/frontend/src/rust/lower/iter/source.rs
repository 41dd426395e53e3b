//! Where an iterator starts: a range, a collection, or a value with a `next` of its own.

use std::rc::Rc;

use looplens_ir::syntax::rust::{ChainSource, IteratorChain, Range, RangeBound, Taken};
use looplens_ir::{Expr, Name};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{
    ChainText, Iter, IterKind, MADE_ELSEWHERE, MethodCall, SliceView, Val, add, aggregate, no_chain,
};
use crate::rust::resolve::{Mark, Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax, bare_bound, is_repeatable, link};

const PIECES: [&str; 5] = ["chunks", "chunks_mut", "chunks_exact", "chunks_exact_mut", "windows"];

/// The chain that starts with this method call.
fn source_call(call: &Ast, source: ChainSource) -> ChainText {
    let (receiver, link) = link(call).ok_or("its iterator is made by a function")?;
    Ok(IteratorChain { root: receiver.span, source, links: vec![link] })
}

impl<'a> Lowerer<'a> {
    pub fn new_iter(&self, kind: IterKind<'a>, chain: ChainText, node: &'a Ast) -> Iter<'a> {
        let is_inlined = self.env.call_site.is_some();
        let chain =
            if is_inlined { no_chain("its iterator is made in another function") } else { chain };
        Iter { kind, item: self.fresh(node, "item"), beside: Vec::new(), chain, is_parallel: false }
    }

    pub fn range(&mut self, node: &'a Ast) -> Val<'a> {
        let inclusive = node.has_token("..=");
        let operator =
            node.token("..").or(node.token("..=")).map_or(0, |operator| operator.span.start);
        let item = self.fresh(node, "bound");
        let mut bounds = [None, None];
        for (part, value) in node.parts().zip(self.operands(node.parts())) {
            self.inference.unify(&self.type_of(&value).peeled(), &item);
            let (written, _) = self.scalar(value, part);
            let constant = if let Expr::Int(known) = written { Some(known) } else { None };
            constant.inspect(|known| self.notes.add_constant(part, *known));
            let operand = RangeBound {
                span: bare_bound(part).span,
                constant,
                is_repeatable: is_repeatable(part),
            };
            bounds[usize::from(part.span.start > operator)] = Some((written, operand));
        }
        let item = self.inference.resolve(&item);
        if !matches!(item.kind, TyKind::Int(_)) {
            self.notes.add_open_operand(node.span);
        }
        let is_open = self.notes.is_open_operand(node.span);
        let [start, end] = bounds;
        let chain = match (&start, &end) {
            (Some((_, start)), Some((_, end))) => {
                let integer = self.types.standard_name(&item).map(Name::from);
                let range =
                    Range { start: start.clone(), end: end.clone(), inclusive, integer, is_open };
                Ok(IteratorChain {
                    root: node.span,
                    source: ChainSource::Range(range),
                    links: Vec::new(),
                })
            }
            _ => no_chain("rayon cannot split a range that has no end"),
        };
        let start = start.map_or(Expr::Int(0), |(start, _)| self.settle(start, item.clone(), node));
        let written_end = end.map(|(end, _)| end);
        let end = written_end.clone().map(|end| self.settle(end, item.clone(), node));
        let [end, written_end] =
            [end, written_end].map(|end| Some(add(end?, Expr::Int(inclusive.into()))));
        Iter { item, ..self.new_iter(IterKind::Range { start, end, written_end }, chain, node) }
            .into()
    }

    /// The methods that start an iterator, with their twins in rayon, and `len` and `extend`.
    pub fn collection_method(&mut self, call: &MethodCall<'a>) -> Option<Val<'a>> {
        let &MethodCall { ref receiver, name, node, .. } = call;
        let (serial, ty) = (name.replace("par_", ""), self.type_of(receiver));
        let is_sequence = self.types.autoderef(ty.clone()).any(|ty| self.types.is_sequence(&ty));
        let iter = match (serial.as_str(), receiver) {
            ("len", _) if is_sequence => {
                return Some(Val::Computed(self.receiver_view(call, false)?.length, Ty::usize()));
            }
            ("extend", _) if is_sequence => return self.extend(call),
            ("into_iter", Val::Record(_, parts)) if name != serial => {
                let inputs = parts.iter().zip(link(node)?.0.parts());
                let inputs =
                    inputs.map(|((_, part), node)| self.iter_of(part.clone(), node)).collect();
                self.new_iter(IterKind::Zip(inputs), no_chain("it is parallel"), node)
            }
            (piece, _) if is_sequence && PIECES.contains(&piece) => self.chunks(call)?,
            ("iter", _) => self.iterate(call, Some(false))?,
            ("iter_mut", _) => self.iterate(call, Some(true))?,
            ("into_iter", _) if name == serial && link(node).is_some() && self.lends_items(&ty) => {
                let mut iter = self.iterate(call, Some(false))?;
                iter.chain.iter_mut().for_each(|chain| chain.links[0].name = "iter".into());
                iter
            }
            ("into_iter", _) => self.iterate(call, ty.mutability())?,
            _ => return None,
        };
        Some(Iter { is_parallel: name != serial, ..iter }.into())
    }

    /// In older editions, `.into_iter()` on an array or a boxed slice means `.iter()`.
    fn lends_items(&self, ty: &Ty) -> bool {
        let is_boxed = self.types.is_named(ty, "Box") && ty.arg(0).kind == TyKind::Slice;
        let edition = self.items.edition();
        matches!(ty.kind, TyKind::Array(_)) && edition < 2021 || is_boxed && edition < 2024
    }

    /// The sequence that the receiver is, or leads to.
    pub fn sequence_behind(&mut self, call: &MethodCall<'a>, mutable: bool) -> Option<Val<'a>> {
        let (mut value, types) = (call.receiver.clone(), self.types);
        self.deref_until(&mut value, mutable, call.node, |ty| types.is_sequence(ty))
            .then_some(value)
    }

    fn receiver_view(&mut self, call: &MethodCall<'a>, mutable: bool) -> Option<SliceView<'a>> {
        self.sequence_behind(call, mutable).and_then(|found| self.view(found, call.node))
    }

    fn chunks(&mut self, call: &MethodCall<'a>) -> Option<Iter<'a>> {
        let (mutable, node) = (call.name.ends_with("_mut"), call.node);
        let view = self.receiver_view(call, mutable)?;
        call.arguments.iter().for_each(|size| self.unify(size, &Ty::usize()));
        call.arguments.iter().for_each(|size| self.discard(size.clone(), node));
        self.may_panic(node);
        let item = view.element.clone().slice().reference(mutable);
        let source = self.borrow(Val::Slice(view), mutable, node);
        Some(self.pieces(
            source,
            item,
            source_call(node, ChainSource::Sequence(Taken::ByMethod)),
            node,
        ))
    }

    fn iterate(&mut self, call: &MethodCall<'a>, by: Option<bool>) -> Option<Iter<'a>> {
        let iter = self.collection(call.receiver.clone(), by, Taken::ByMethod, call.node)?;
        Some(Iter { chain: iter.chain.and_then(|it| source_call(call.node, it.source)), ..iter })
    }

    /// What `into_iter` makes of the value of `node`.
    pub fn iter_of(&mut self, value: Val<'a>, node: &'a Ast) -> Rc<Iter<'a>> {
        if let Val::Iter(iter) = value {
            return iter;
        }
        let by = self.type_of(&value).mutability();
        let operand = node.field("value").filter(|_| node.kind == Syntax::ReferenceExpr);
        let taken = match (by, operand) {
            (Some(mutable), Some(operand)) => Taken::Borrowed { operand: operand.span, mutable },
            (Some(mutable), None) => Taken::Reference { mutable },
            (None, _) => Taken::Moved,
        };
        if self.types.is_own(&self.type_of(&value).peeled()) {
            return Rc::new(self.own_iter(value, node));
        }
        let value = self.peel(value, node);
        Rc::new(match (self.collection(value.clone(), by, taken, node), value) {
            (Some(iter), _) => iter,
            (None, Val::Iter(iter)) => iter.without_chain("its iterator is borrowed"),
            (None, other) => self.other_iter(other, node),
        })
    }

    /// The items of a sequence, a map or a set, by reference (mutable or not) or else by value.
    fn collection(
        &mut self,
        mut value: Val<'a>,
        by: Option<bool>,
        taken: Taken,
        node: &'a Ast,
    ) -> Option<Iter<'a>> {
        let (types, mutable) = (self.types, by == Some(true));
        let is_collection = |ty: &Ty| types.is_sequence(ty) || types.is_marked(ty, Mark::Members);
        self.deref_until(&mut value, mutable, node, is_collection).then_some(())?;
        let value = if by.is_none() { self.hold(value, node) } else { value };
        let ty = self.type_of(&value);
        let chain = |source| Ok(IteratorChain { root: node.span, source, links: Vec::new() });
        let referred = |ty: Ty, mutable| if by.is_some() { ty.reference(mutable) } else { ty };
        if let Some(mut view) = self.view(value.clone(), node) {
            self.note_iterators_in(&view.element, node);
            view.length = self.settle(view.length, Ty::usize(), node);
            self.mentions.note_mutation(mutable.then_some(view.via));
            let item = referred(view.element.clone(), mutable);
            let kind = IterKind::Elements { view, by };
            let iter = self.new_iter(kind, chain(ChainSource::Sequence(taken)), node);
            self.inference.unify(&iter.item, &item);
            return Some(iter);
        }
        let item = match ty.args.len() {
            2 => Ty::tuple([referred(ty.arg(0), false), referred(ty.arg(1), mutable)]),
            _ => referred(ty.arg(0), false),
        };
        let source = self.borrow(value, mutable, node);
        Some(self.pieces(source, item, chain(ChainSource::Unindexed(taken)), node))
    }

    /// Items that share nothing with one another: the entries of a map, the chunks of a slice.
    fn pieces(&mut self, of: Val<'a>, item: Ty, chain: ChainText, node: &'a Ast) -> Iter<'a> {
        let (expr, _) = self.release(of, node);
        let list = self.types.library_type("Vec", [item.clone()]);
        let holder = self.temporary(aggregate(vec![expr]), list, node);
        let kind = match self.view(Val::Place(holder), node) {
            Some(view) => IterKind::Elements { view, by: None },
            None => IterKind::Unseen(node),
        };
        Iter { item, ..self.new_iter(kind, chain, node) }
    }

    /// The iterator that a model such as `chars` or `values` returns.
    pub fn members(&mut self, owner: Option<&Ty>, made: Val<'a>, node: &'a Ast) -> Val<'a> {
        let item = self.type_of(&made).arg(0);
        let chain = source_call(node, ChainSource::Unindexed(Taken::ByMethod));
        let owner = owner.map(|owner| self.inference.resolve(owner)).unwrap_or(Ty::unit());
        let parts = owner.peeled();
        // With `values_mut` the value is the item itself.
        let shared = parts.args.iter().take(if owner.kind == TyKind::Ref(true) { 1 } else { 2 });
        let beside = shared.map(|part| part.clone().reference(false)).collect();
        Iter { beside, ..self.pieces(made, item, chain, node) }.into()
    }

    /// One of the crate's types has its own `into_iter`, whatever it dereferences to.
    fn own_iter(&mut self, value: Val<'a>, node: &'a Ast) -> Iter<'a> {
        let ty = self.type_of(&value);
        let functions = self.types.operator_functions(&ty, self.call_shape("into_iter", &[]));
        let iterator = match functions.is_empty() {
            true => value,
            false => self.call_functions(&functions, Some(ty), vec![value], node),
        };
        // What that returns is an iterator already, so a second `into_iter` is not followed.
        match self.peel(iterator, node) {
            Val::Iter(iter) => iter.without_chain(MADE_ELSEWHERE),
            other => self.other_iter(other, node),
        }
    }

    fn other_iter(&mut self, value: Val<'a>, node: &'a Ast) -> Iter<'a> {
        let ty = self.type_of(&value);
        let chain = no_chain(MADE_ELSEWHERE);
        let lvalue = self.locate(value, node);
        let (kind, item) = match (&ty.kind, self.types.standard_name(&ty)) {
            (_, Some("Range")) => {
                let [start, end] = ["start", "end"].map(|name| {
                    let bound = self.load(&lvalue.field(name, ty.arg(0)));
                    self.settle(bound, ty.arg(0), node)
                });
                if lvalue.via.mutable && lvalue.via.mention.is_some() {
                    self.modify(&lvalue);
                }
                (IterKind::Range { start, end: Some(end), written_end: None }, ty.arg(0))
            }
            (_, Some("Option" | "Result")) => {
                return self.pieces(Val::Place(lvalue), ty.arg(0), chain, node);
            }
            (TyKind::Iter, _) => (IterKind::Stateful(lvalue), ty.arg(0)),
            _ if let Some(next) = self.types.method_result(&ty, "next") => {
                (IterKind::Stateful(lvalue), next.arg(0))
            }
            (kind, _) => {
                self.discard(Val::Place(lvalue), node);
                let item =
                    if let TyKind::Abstract(bounds) = kind { bounds.item.clone() } else { None };
                (IterKind::Unseen(node), item.unwrap_or_else(|| self.fresh(node, "item")))
            }
        };
        Iter { item, ..self.new_iter(kind, chain, node) }
    }
}
