//! The methods that drain an iterator, each of which is a loop.

use std::rc::Rc;

use looplens_ir::syntax::rust::{Accumulator, Terminal};
use looplens_ir::{Effect, Expr, Label, ReductionOp, ValueType};

use super::Lowerer;
use super::adapter::{chain_in, link};
use super::form::Written;
use super::stream::Stream;
use super::value::{Location, Value};
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    ForEach,
    Arithmetic(ReductionOp),
    Count,
    Extreme(ReductionOp),
    Collect,
    Search,
    Fold,
}

const ENDINGS: [(Ending, &[&str]); 9] = [
    (Ending::ForEach, &["for_each"]),
    (Ending::Arithmetic(ReductionOp::Sum), &["sum"]),
    (Ending::Arithmetic(ReductionOp::Product), &["product"]),
    (Ending::Count, &["count"]),
    (Ending::Extreme(ReductionOp::Min), &["min", "min_by", "min_by_key"]),
    (Ending::Extreme(ReductionOp::Max), &["max", "max_by", "max_by_key"]),
    (Ending::Collect, &["collect", "unzip", "partition", "collect_into_vec"]),
    (
        Ending::Search,
        &[
            "any",
            "all",
            "find",
            "find_map",
            "position",
            "try_for_each",
            "find_first",
            "find_any",
            "find_map_first",
            "position_first",
        ],
    ),
    (Ending::Fold, &["fold", "reduce", "reduce_with"]),
];

fn ending(name: &str) -> Option<Ending> {
    ENDINGS.iter().find(|(_, names)| names.contains(&name)).map(|(ending, _)| *ending)
}

pub(super) fn method_name(call: &Node) -> &Node {
    let callee = call.field("function").map(|callee| callee.field("function").unwrap_or(callee));
    callee.and_then(|callee| callee.field("field")).unwrap_or(call)
}

pub(super) fn is_terminal(name: &str) -> bool {
    ending(name).is_some()
}

/// A comparison that orders all values, or panics: `a.cmp(b)`, `a.partial_cmp(b).unwrap()`.
fn is_total_order(comparator: &Node) -> bool {
    let mut methods = Vec::new();
    comparator.walk(&mut |part| {
        if matches!(part.kind, "field_identifier" | "scoped_identifier") {
            methods.extend(part.segments().pop());
        }
    });
    let has = |names: &[&str]| methods.iter().any(|method| names.contains(method));
    let branches =
        comparator.any(&mut |part| matches!(part.kind, "if_expression" | "match_expression"));
    has(&["cmp", "total_cmp", "partial_cmp"])
        && !branches
        && !methods.iter().any(|m| m.starts_with("unwrap_or"))
}

impl<'a> Lowerer<'a> {
    pub(super) fn finish(
        &mut self,
        stream: &Rc<Stream<'a>>,
        name: &str,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let ending = match ending(name) {
            Some(Ending::Fold) => return self.fold(stream, arguments, node),
            Some(ending) => ending,
            None => return self.drain_otherwise(stream, name, arguments, node),
        };
        let ty = self.fresh(node, "result", Class::Any);
        let written =
            node.field("function").and_then(|callee| callee.list("type_arguments").next());
        self.inference.unify(&ty, &self.written_type(written.filter(|_| name != "unzip")));
        let result = self.outcome(ty, node);
        let closure = arguments.last();
        let (repeated, opened) = self.over(stream, node, |this, item, repeat| {
            let ty = match ending {
                Ending::Search => this.search(name, closure, item, repeat, node),
                Ending::Extreme(op) => this.extreme(name, closure, item, (&result, op), node),
                Ending::Collect => this.collect(
                    closure.filter(|_| name == "partition"),
                    item,
                    &result,
                    repeat,
                    node,
                ),
                Ending::Arithmetic(op) => this.total(item, (&result, op), node),
                Ending::Count => {
                    this.discard(item, node);
                    this.accumulate(&result, ReductionOp::Sum, Expr::Int(1), node);
                    Ty::usize()
                }
                _ => {
                    let value = closure
                        .map_or_else(Value::unit, |body| this.invoke(body, vec![item], node));
                    this.discard(value, node);
                    Ty::unit()
                }
            };
            this.inference.unify(&result.ty, &ty);
        });
        let body = node.list("arguments").next().filter(|_| ending == Ending::ForEach);
        let terminal = self.terminal(node, &result.ty, Vec::new());
        let chain =
            link(node).map_or(stream.chain.clone(), |(receiver, _)| chain_in(stream, receiver));
        self.emit_shown(
            repeated,
            &opened,
            Written { node, stream: Some(stream), chain, terminal, body },
        );
        match (ending, closure) {
            (Ending::ForEach, _) => return Value::unit(),
            (Ending::Collect, Some(target)) if name != "partition" => {
                self.discard(target.clone(), node)
            }
            (Ending::Collect, _) => {
                self.call_implicit(&result.ty, &["FromIterator", "Extend"], node)
            }
            _ => {}
        }
        Value::derived(self.inference.resolve(&result.ty), vec![self.load(&result)])
    }

    /// The variable in which a terminal gathers its result.
    pub(super) fn outcome(&mut self, ty: Ty, node: &'a Node) -> Location<'a> {
        let start = Expr::Unknown(self.inference.resolve(&ty).value_type(), Vec::new());
        self.temporary(start, ty, method_name(node))
    }

    pub(super) fn terminal(
        &self,
        node: &'a Node,
        result: &Ty,
        accumulators: Vec<Accumulator>,
    ) -> Option<Terminal> {
        let result = self.items.standard_name(&self.inference.resolve(result)).map(Into::into);
        Some(Terminal { link: link(node)?.1, result, accumulators, extended: None })
    }

    fn total(
        &mut self,
        item: Value<'a>,
        (result, op): (&Location<'a>, ReductionOp),
        node: &'a Node,
    ) -> Ty {
        let (value, ty) = self.scalar(item, node);
        if !ty.is_scalar() {
            self.call_implicit(&ty, &["Sum", "Product"], node);
            self.assume(format!("{} is associative for its items", result.via.node.text()), node);
        }
        // With an `impl Sum<f64> for Mean`, the result need not have the type of the items.
        let owners = ["Sum", "Product"].iter().filter_map(|it| self.items.implementations.get(it));
        let takes_numbers = owners.flatten().any(|id| {
            let written = self.items.owners[*id].node.field("trait");
            written.is_some_and(|it| it.any(&mut |part| part.kind == "primitive_type"))
        });
        if takes_numbers {
            self.call_implicit(&result.ty, &["Sum", "Product"], node);
        }
        self.accumulate(result, op, value, node);
        if ty.is_scalar() && !takes_numbers { ty } else { Ty::unknown() }
    }

    fn extreme(
        &mut self,
        name: &str,
        closure: Option<&Value<'a>>,
        item: Value<'a>,
        (result, op): (&Location<'a>, ReductionOp),
        node: &'a Node,
    ) -> Ty {
        let item = self.hold(item, node);
        let count = if name.ends_with("_by") { 2 } else { 1 };
        let key = closure.map_or(item.clone().shared(), |closure| {
            self.invoke(closure, vec![item.clone().shared(); count], node)
        });
        self.call_implicit(&self.type_of(&key), &["PartialOrd", "Ord"], node);
        self.discard(key, node);
        if count == 2 && !node.list("arguments").all(is_total_order) {
            self.assume(format!("the comparison in {name}() is a total order"), node);
        }
        let (value, ty) = self.release(item, node);
        self.accumulate(result, op, value, node);
        self.items.library_type("Option", [ty])
    }

    fn collect(
        &mut self,
        test: Option<&Value<'a>>,
        item: Value<'a>,
        result: &Location<'a>,
        repeat: Label,
        node: &'a Node,
    ) -> Ty {
        let item = self.hold(item, node);
        if let Some(test) = test {
            let side = self.invoke(test, vec![item.clone().shared()], node);
            self.discard(side, node);
        }
        let (value, item) = self.release(item, node);
        self.accumulate(result, ReductionOp::Append, value, node);
        let target = self.inference.resolve(&result.ty);
        let is_fallible = |ty: &Ty| {
            ty.is_unknown() || matches!(self.items.standard_name(ty), Some("Result" | "Option"))
        };
        if is_fallible(&target) && is_fallible(&item) {
            self.effect(Effect::ShortCircuit(repeat), node);
        }
        self.infer_collection(&target, &item, test.is_some());
        Ty::unknown()
    }

    fn infer_collection(&mut self, target: &Ty, item: &Ty, is_partition: bool) {
        match self.items.standard_name(target) {
            Some("Result" | "Option") => {
                self.inference.unify(&target.arg(1), &item.arg(1));
                self.infer_collection(&target.arg(0), &item.arg(0), false);
            }
            Some("HashMap" | "BTreeMap") => {
                self.inference.unify(&Ty::new(Kind::Tuple, target.args.to_vec()), item)
            }
            Some("Box") => self.inference.unify(&target.arg(0).arg(0), item),
            Some(_) => self.inference.unify(&target.arg(0), item),
            None if target.kind == Kind::Tuple => {
                for (index, part) in target.args.iter().enumerate() {
                    self.infer_collection(
                        part,
                        &if is_partition { item.clone() } else { item.arg(index) },
                        false,
                    );
                }
            }
            None => {}
        }
    }

    fn search(
        &mut self,
        name: &str,
        closure: Option<&Value<'a>>,
        item: Value<'a>,
        repeat: Label,
        node: &'a Node,
    ) -> Ty {
        let item = self.hold(item, node);
        let keeps_item = name.starts_with("find") && !name.starts_with("find_map");
        let argument = if keeps_item { item.clone().shared() } else { item.clone() };
        let outcome =
            closure.map_or_else(Value::unit, |closure| self.invoke(closure, vec![argument], node));
        let ty = match name {
            _ if keeps_item => self.items.library_type("Option", [self.type_of(&item)]),
            "position" | "position_first" => self.items.library_type("Option", [Ty::usize()]),
            _ => self.type_of(&outcome),
        };
        self.discard(outcome, node);
        if keeps_item {
            self.discard(item, node);
        }
        self.effect(Effect::ShortCircuit(repeat), node);
        ty
    }

    /// `target.extend(items)`
    pub(super) fn extend(
        &mut self,
        target: &Value<'a>,
        items: &Value<'a>,
        node: &'a Node,
    ) -> Option<Value<'a>> {
        let Value::Stream(stream) = items else { return None };
        let ((receiver, _), source) = (link(node)?, node.list("arguments").next()?);
        let target = self.deref_until(target.clone(), true, node, &Self::is_sequence).ok()?;
        let target = self.locate(target, node);
        let (repeated, opened) = self.over(stream, source, |this, item, _| {
            let (value, ty) = this.release(item, node);
            if !matches!(ty.kind, Kind::Ref(_)) {
                this.inference.unify(&target.ty.arg(0), &ty);
            }
            this.accumulate(&target, ReductionOp::Append, value, node);
        });
        let terminal = self.terminal(node, &target.ty, Vec::new());
        let terminal =
            terminal.map(|terminal| Terminal { extended: Some(receiver.span), ..terminal });
        let chain = chain_in(stream, source);
        self.emit_shown(
            repeated,
            &opened,
            Written { node: source, stream: Some(stream), chain, terminal, body: None },
        );
        Some(Value::unit())
    }

    /// A method that is not modelled as a loop, such as `next` or `scan`.
    fn drain_otherwise(
        &mut self,
        stream: &Rc<Stream<'a>>,
        name: &str,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        self.release_stream(stream, node);
        let item = self.inference.resolve(&stream.item);
        let operands: Vec<Expr> =
            arguments.into_iter().map(|value| self.release(value, node).0).collect();
        let ty = match name {
            "next" | "next_back" | "nth" | "last" => self.items.library_type("Option", [item]),
            "peek" => self.items.library_type("Option", [item.reference(false)]),
            "peekable" | "cycle" | "skip_while" | "by_ref" => Ty::new(Kind::Iter, [item]),
            "len" => Ty::usize(),
            _ => {
                self.discard(
                    Value::Computed(Expr::Unknown(ValueType::Whole, operands), item),
                    node,
                );
                return self.opaque(format!("calls {name}()"), node);
            }
        };
        Value::derived(ty, operands)
    }
}
