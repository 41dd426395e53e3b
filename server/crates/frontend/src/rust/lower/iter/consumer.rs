//! The methods that drain an iterator, each of which is a loop.

use std::rc::Rc;

use looplens_ir::syntax::rust::Terminal;
use looplens_ir::{Effect, Expr, Label, ReductionOp};

use crate::rust::lower::form::{HANDED, LoopText};
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{
    Iter, IterKind, Lvalue, MADE_ELSEWHERE, MethodCall, Val, no_chain,
};
use crate::rust::resolve::{KEY_TRAITS, Mark, Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax, link, method_name};

/// The methods that show their result to be an iterator, whatever its type.
const CHAIN_LINKS: &str = "iter iter_mut into_iter map filter filter_map flat_map flatten copied \
    cloned zip chain enumerate rev skip take step_by chars bytes lines keys values windows chunks";

#[derive(Clone, Copy, PartialEq)]
enum Consumer {
    ForEach,
    Arithmetic(ReductionOp),
    Count,
    Extreme(ReductionOp),
    Collect,
    Search,
    Fold,
}

fn consumer(name: &str) -> Option<Consumer> {
    Some(match name {
        "for_each" => Consumer::ForEach,
        "sum" => Consumer::Arithmetic(ReductionOp::Sum),
        "product" => Consumer::Arithmetic(ReductionOp::Product),
        "count" => Consumer::Count,
        "min" | "min_by" | "min_by_key" => Consumer::Extreme(ReductionOp::Min),
        "max" | "max_by" | "max_by_key" => Consumer::Extreme(ReductionOp::Max),
        "collect" | "unzip" | "partition" | "collect_into_vec" => Consumer::Collect,
        "any" | "all" | "find" | "find_map" | "position" | "try_for_each" => Consumer::Search,
        "find_first" | "find_any" | "find_map_first" | "position_first" => Consumer::Search,
        "fold" | "reduce" | "reduce_with" => Consumer::Fold,
        _ => return None,
    })
}

pub fn is_consumer(name: &str) -> bool {
    consumer(name).is_some()
}

/// A comparison that orders all values, or panics: `a.cmp(b)`, `a.partial_cmp(b).unwrap()`.
fn is_total_order(comparator: &Ast) -> bool {
    let mut methods = Vec::new();
    comparator.walk(&mut |part| {
        if matches!(part.kind, Syntax::FieldIdentifier | Syntax::ScopedIdentifier) {
            methods.extend(part.segments().pop());
        }
    });
    methods.iter().any(|method| matches!(*method, "cmp" | "total_cmp" | "partial_cmp"))
        && !comparator.contains(&[Syntax::IfExpr, Syntax::MatchExpr])
        && !methods.iter().any(|m| m.starts_with("unwrap_or"))
}

/// A consumer's call, with what each iteration needs.
struct Draining<'a, 'c> {
    name: &'a str,
    closure: Option<&'c Val<'a>>,
    result: &'c Lvalue<'a>,
    label: Label,
    node: &'a Ast,
}

impl<'a> Lowerer<'a> {
    pub fn consume(&mut self, iter: &Rc<Iter<'a>>, call: &MethodCall<'a>) -> Val<'a> {
        let (name, closure, node) = (call.name, call.arguments.last(), call.node);
        let Some(consumer) = consumer(name).filter(|it| *it != Consumer::Fold) else {
            return self.fold(iter, call);
        };
        let ty = self.fresh(node, "result");
        let written = node.turbofish().next().filter(|_| name != "unzip");
        self.inference.unify(&ty, &self.annotated(written));
        let result = &self.outcome(ty, node);
        let built = self.loop_over(iter, node, |this, item, label| {
            let ty =
                this.take_item(consumer, item, Draining { name, closure, result, label, node });
            this.inference.unify(&result.ty, &ty);
        });
        let body = node.list("arguments").next().filter(|_| consumer == Consumer::ForEach);
        let terminal = self.terminal(node, &result.ty);
        self.emit_reported(built, LoopText { body, ..LoopText::of_consumer(node, iter, terminal) });
        match (consumer, closure) {
            (Consumer::ForEach, _) => return Val::unit(),
            (Consumer::Collect, Some(target)) if name != "partition" => {
                self.discard(target.clone(), node)
            }
            (Consumer::Collect, _) => self.build_collection(&result.ty, node),
            _ => {}
        }
        Val::derived(self.inference.resolve(&result.ty), vec![self.load(result)])
    }

    /// The collections in the result of `collect` or one of its kin.
    fn collections_in(&self, result: &Ty) -> Vec<Ty> {
        let result = self.inference.resolve(result);
        match self.types.standard_name(&result) {
            Some("Option" | "Result") => self.collections_in(&result.arg(0)),
            _ if result.kind == TyKind::Tuple => {
                result.args.iter().flat_map(|it| self.collections_in(it)).collect()
            }
            _ => vec![result],
        }
    }

    fn build_collection(&mut self, result: &Ty, node: &'a Ast) {
        for ty in self.collections_in(result) {
            self.note_allocation(&ty, node);
            if self.types.standard_name(&ty).is_none_or(|name| name == "String") {
                self.call_implicit(&ty, &["FromIterator", "Extend", "Default"], node);
            }
        }
    }

    /// This is a part of the loop, since rayon compares the keys in another order.
    fn place_key(&mut self, result: &Ty, node: &'a Ast) {
        for ty in self.collections_in(result) {
            if self.types.is_marked(&ty, Mark::Members) {
                self.call_implicit(&ty.arg(0), &KEY_TRAITS, node);
            }
        }
    }

    /// Lowers one iteration, and gives what that shows of the result's type.
    fn take_item(&mut self, consumer: Consumer, item: Val<'a>, call: Draining<'a, '_>) -> Ty {
        let node = call.node;
        match consumer {
            Consumer::Search => self.search(item, call),
            Consumer::Extreme(op) => self.extreme(item, op, call),
            Consumer::Collect => self.collect(item, call),
            Consumer::Arithmetic(op) => self.total(item, op, call),
            Consumer::Count => {
                self.discard(item, node);
                self.accumulate(call.result, ReductionOp::Sum, Expr::Int(1), node);
                Ty::usize()
            }
            Consumer::ForEach | Consumer::Fold => {
                let value = call.closure.map(|body| self.invoke(body, vec![item], node));
                self.discard(value.unwrap_or_else(Val::unit), node);
                Ty::unit()
            }
        }
    }

    /// The variable in which a consumer gathers its result.
    pub fn outcome(&mut self, ty: Ty, node: &'a Ast) -> Lvalue<'a> {
        let start = Expr::Unknown(self.inference.resolve(&ty).value_type(), Vec::new());
        self.temporary(start, ty, method_name(node))
    }

    pub fn terminal(&self, node: &'a Ast, result: &Ty) -> Option<Terminal> {
        let result = self.types.standard_name(&self.inference.resolve(result)).map(Into::into);
        Some(Terminal {
            link: link(node)?.1,
            result,
            accumulators: Vec::new(),
            extended: None,
            takes_references: None,
            result_bytes: 0,
            is_alike: false,
            grows_table: false,
        })
    }

    fn total(&mut self, item: Val<'a>, op: ReductionOp, call: Draining<'a, '_>) -> Ty {
        let Draining { result, node, .. } = call;
        let (value, ty) = self.scalar(item, node);
        if !ty.is_scalar() {
            self.call_implicit(&ty, &["Sum", "Product"], node);
            self.assume(format!("{} is associative for its items", result.via.node.text()), node);
        }
        let takes_numbers = self.types.has_sum_of_primitives();
        if takes_numbers {
            self.call_implicit(&result.ty, &["Sum", "Product"], node);
        }
        self.accumulate(result, op, value, node);
        if ty.is_scalar() && !takes_numbers { ty } else { Ty::unknown() }
    }

    fn extreme(&mut self, item: Val<'a>, op: ReductionOp, call: Draining<'a, '_>) -> Ty {
        let Draining { name, closure, result, node, .. } = call;
        let item = self.hold(item, node);
        let count = if name.ends_with("_by") { 2 } else { 1 };
        let key = closure.map_or(item.clone().shared(), |closure| {
            self.invoke(closure, vec![item.clone().shared(); count], node)
        });
        self.call_implicit(&self.type_of(&key), &["PartialOrd", "Ord"], node);
        self.unify(&key, &self.fresh(node, HANDED));
        self.discard(key, node);
        if count == 2 && !node.list("arguments").all(is_total_order) {
            self.assume(format!("the comparison in {name}() is a total order"), node);
        }
        let (value, ty) = self.release(item, node);
        self.accumulate(result, op, value, node);
        self.types.library_type("Option", [ty])
    }

    fn collect(&mut self, item: Val<'a>, call: Draining<'a, '_>) -> Ty {
        let Draining { name, closure, result, label, node } = call;
        let test = closure.filter(|_| name == "partition");
        let item = self.hold(item, node);
        if let Some(test) = test {
            let side = self.invoke(test, vec![item.clone().shared()], node);
            self.discard(side, node);
        }
        let (value, item) = self.release(item, node);
        self.accumulate(result, ReductionOp::Append, value, node);
        let target = self.inference.resolve(&result.ty);
        let is_fallible = |ty: &Ty| {
            ty.is_unknown() || matches!(self.types.standard_name(ty), Some("Result" | "Option"))
        };
        if is_fallible(&target) && is_fallible(&item) {
            self.effect(Effect::ShortCircuit(label), node);
        }
        self.infer_collection(&target, &item, test.is_some());
        self.place_key(&target, node);
        Ty::unknown()
    }

    fn infer_collection(&mut self, target: &Ty, item: &Ty, is_partition: bool) {
        match self.types.standard_name(target) {
            Some("Result" | "Option") => {
                self.inference.unify(&target.arg(1), &item.arg(1));
                self.infer_collection(&target.arg(0), &item.arg(0), false);
            }
            Some("HashMap" | "BTreeMap") => {
                self.inference.unify(&Ty::tuple(target.args.to_vec()), item)
            }
            Some("Box") => self.inference.unify(&target.arg(0).arg(0), item),
            Some(_) => self.inference.unify(&target.arg(0), item),
            None if target.kind == TyKind::Tuple => {
                for (index, part) in target.args.iter().enumerate() {
                    let item = if is_partition { item.clone() } else { item.arg(index) };
                    self.infer_collection(part, &item, false);
                }
            }
            None => {}
        }
    }

    fn search(&mut self, item: Val<'a>, call: Draining<'a, '_>) -> Ty {
        let Draining { name, closure, label, node, .. } = call;
        let item = self.hold(item, node);
        let keeps_item = name.starts_with("find") && !name.starts_with("find_map");
        let argument = if keeps_item { item.clone().shared() } else { item.clone() };
        let outcome =
            closure.map_or_else(Val::unit, |closure| self.invoke(closure, vec![argument], node));
        let ty = match name {
            _ if keeps_item => self.types.library_type("Option", [self.type_of(&item)]),
            "position" | "position_first" => self.types.library_type("Option", [Ty::usize()]),
            _ => self.type_of(&outcome),
        };
        self.unify(&outcome, &self.fresh(node, HANDED));
        self.discard(outcome, node);
        if keeps_item {
            self.discard(item, node);
        }
        self.effect(Effect::ShortCircuit(label), node);
        ty
    }

    /// `target.extend(items)`
    pub fn extend(&mut self, call: &MethodCall<'a>) -> Option<Val<'a>> {
        let (Val::Iter(iter), node) = (call.arguments.first()?, call.node) else { return None };
        let ((receiver, _), source) = (link(node)?, node.list("arguments").next()?);
        let target = self.sequence_behind(call, true)?;
        let target = self.locate(target, node);
        let built = self.loop_over(iter, source, |this, item, _| {
            let (value, ty) = this.release(item, node);
            if !ty.is_reference() {
                this.inference.unify(&target.ty.arg(0), &ty);
            }
            this.accumulate(&target, ReductionOp::Append, value, node);
        });
        let extended = Some(receiver.span);
        let terminal = self.terminal(node, &target.ty).map(|it| Terminal { extended, ..it });
        self.emit_reported(built, LoopText { terminal, ..LoopText::over(source, iter, source) });
        Some(Val::unit())
    }

    /// Gives a verdict to a call that is not understood, if it is spelled as the end of a chain.
    pub fn report_unseen_chain(&mut self, name: &str, node: &'a Ast) {
        let Some((source, last)) = link(node).and_then(|(it, _)| Some((it, link(it)?.1))) else {
            return;
        };
        let is_among = |name: &str, names: &str| names.split(' ').any(|it| it == name);
        let is_chain = is_among(name, "collect for_each try_fold rfold rposition")
            || is_consumer(name) && is_among(&last.name, CHAIN_LINKS);
        let mut links = std::iter::successors(link(source), |(receiver, _)| link(receiver));
        if is_chain && !links.any(|(_, it)| it.name.contains("par_")) {
            self.opaque_loop(name, node);
        }
    }

    /// A method that is not modelled as a loop, such as `next` or `scan`.
    pub fn drain_otherwise(&mut self, iter: &Rc<Iter<'a>>, call: &MethodCall<'a>) -> Val<'a> {
        let (name, node) = (call.name, call.node);
        self.release_iter(iter, node);
        let item = self.inference.resolve(&iter.item);
        let operands = self.release_each(call.arguments.clone(), node);
        let ty = match name {
            "next" | "next_back" | "nth" | "last" => self.types.library_type("Option", [item]),
            "peek" => self.types.library_type("Option", [item.reference(false)]),
            "peekable" | "cycle" | "skip_while" | "by_ref" => Ty::new(TyKind::Iter, [item]),
            "len" => Ty::usize(),
            "scan" => {
                self.opaque_call(name, operands, node);
                return self
                    .new_iter(IterKind::Unseen(node), no_chain(MADE_ELSEWHERE), node)
                    .into();
            }
            _ => {
                self.report_unseen_chain(name, node);
                return self.opaque_call(name, operands, node);
            }
        };
        Val::derived(ty, operands)
    }
}
