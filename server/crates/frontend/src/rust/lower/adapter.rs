//! The methods that start an iterator or adapt one, and the making of each item.

use std::rc::Rc;

use looplens_ir::syntax::rust::{Chain, Link, Source, Taken};
use looplens_ir::{BinaryOp, Expr, Jump, Label, Name, Statement};
use looplens_source::Span;

use super::stream::{Flow, Stream, no_chain};
use super::value::{INDEX, Location, Value, add, fold, less, subtract};
use super::{Lowerer, maybe};
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

#[derive(Clone)]
pub(super) enum Adapter<'a> {
    /// Takes the items at `offset + scale * k`, for each `k` below the count.
    Select {
        offset: Expr,
        scale: Expr,
        count: Option<Expr>,
    },
    /// As `Select`, where closures run for the items that are passed over too.
    Sift,
    /// Counts items that have no positions, in the variable.
    Count(Location<'a>),
    Enumerate,
    Copy(&'a Node),
    Append(Rc<Stream<'a>>, &'a Node),
    /// By the method's name, with its closure.
    Apply(&'static str, Value<'a>, &'a Node),
    Flatten(&'a Node),
}

const APPLYING: [&str; 8] = [
    "map",
    "inspect",
    "filter",
    "filter_map",
    "flat_map",
    "take_while",
    "map_while",
    "flat_map_iter",
];

/// They change nothing that the analysis sees.
const NEUTRAL: [&str; 8] = [
    "into_iter",
    "into_par_iter",
    "par_bridge",
    "with_min_len",
    "with_max_len",
    "by_exponential_blocks",
    "fuse",
    "clone",
];

const PIECES: [&str; 5] = ["chunks", "chunks_mut", "chunks_exact", "chunks_exact_mut", "windows"];

const LEAVING_OUT: [&str; 4] = ["skip", "take", "step_by", "zip"];

/// The call's own part of a chain: `.name(arguments)`, with the receiver before it.
pub fn link(call: &Node) -> Option<(&Node, Link)> {
    let function = call.field("function")?;
    let callee = function
        .field("function")
        .filter(|_| function.kind == "generic_function")
        .unwrap_or(function);
    let name = callee.field("field")?;
    let link = Link {
        name: name.text().into(),
        span: Span::new(callee.child(".")?.span.start, call.span.end),
        name_span: name.span,
        arguments: call.list("arguments").map(|argument| argument.span).collect(),
        other: None,
    };
    Some((callee.field("value")?, link))
}

/// The chain of a stream, if that is all of the node's text.
pub(super) fn chain_in(stream: &Stream, node: &Node) -> Result<Chain, Name> {
    let chain = stream.chain.clone()?;
    let end = chain.links.last().map_or(chain.root.end, |link| link.span.end);
    let node = if chain.links.is_empty() && matches!(chain.source, Source::Range(_)) {
        node.unparenthesized()
    } else {
        node
    };
    if node.span.end == end { Ok(chain) } else { no_chain("its iterator is made elsewhere") }
}

impl<'a> Stream<'a> {
    /// Each position has exactly one item.
    fn is_exact(&self) -> bool {
        !self.any(&mut |stage| match &stage.flow {
            Flow::Adapted(_, Adapter::Apply(name, ..)) => !matches!(*name, "map" | "inspect"),
            Flow::Adapted(_, adapter) => matches!(adapter, Adapter::Sift | Adapter::Flatten(_)),
            _ => false,
        })
    }

    /// The number of positions, unless there is no end to them.
    pub fn count(&self) -> Option<Expr> {
        match &self.flow {
            Flow::Range { start, end, .. } => Some(subtract(end.clone()?, start.clone())),
            Flow::Elements { view, .. } => Some(view.length.clone()),
            Flow::Stateful(_) | Flow::Unseen(_) => None,
            Flow::Zip(inputs) if self.is_exact() => {
                let counts =
                    inputs.iter().map(|input| input.count().unwrap_or_else(Expr::any_index));
                counts.reduce(|left, right| fold(BinaryOp::Min, INDEX, left, right))
            }
            Flow::Zip(_) | Flow::Adapted(_, Adapter::Append(..)) => None,
            Flow::Adapted(_, Adapter::Select { count, .. }) => count.clone(),
            Flow::Adapted(input, _) => input.count(),
        }
    }
}

impl<'a> Lowerer<'a> {
    /// The chain that starts with this method call.
    pub(super) fn source_call(&self, call: &Node, source: Source) -> Result<Chain, Name> {
        let (receiver, link) = link(call).ok_or("its iterator is made by a function")?;
        Ok(Chain { root: receiver.span, source, links: vec![link] })
    }

    pub(super) fn iterator_method(
        &mut self,
        receiver: &Value<'a>,
        name: &str,
        arguments: &[Value<'a>],
        node: &'a Node,
    ) -> Option<Value<'a>> {
        let ty = self.type_of(receiver).peeled();
        let is_range = self.is_named(&ty, "Range");
        let is_iterator = ty.kind == Kind::Iter
            || is_range && !matches!(name, "contains" | "len" | "is_empty" | "clone")
            || matches!(receiver, Value::Stream(_)) && name == "clone"
            || matches!(&ty.kind, Kind::Abstract(bounds) if bounds.item.is_some())
            || self.method_result(&ty, "next").is_some();
        if !is_iterator {
            return self.start(receiver, name, arguments, node);
        }
        let source = link(node).map_or(node, |(source, _)| source);
        let stream = self.stream_of(receiver.clone(), source);
        Some(match self.adapt(&stream, name, arguments, node) {
            Some(adapted) => Value::Stream(Rc::new(adapted)),
            None => self.finish(&stream, name, arguments.to_vec(), node),
        })
    }

    fn start(
        &mut self,
        receiver: &Value<'a>,
        name: &str,
        arguments: &[Value<'a>],
        node: &'a Node,
    ) -> Option<Value<'a>> {
        let serial = name.replace("par_", "");
        let types = std::iter::successors(Some(self.type_of(receiver)), |ty| self.deref_type(ty));
        let is_sequence = types.take(super::projection::MAX_DEREFS).any(|ty| self.is_sequence(&ty));
        let as_sequence = |this: &mut Self, mutable| {
            let found =
                this.deref_until(receiver.clone(), mutable, node, &Self::is_sequence).ok()?;
            this.view(found, node)
        };
        let by = match (serial.as_str(), receiver) {
            ("len", _) if is_sequence => {
                return Some(Value::Computed(as_sequence(self, false)?.length, Ty::usize()));
            }
            ("extend", _) if is_sequence => return self.extend(receiver, arguments.first()?, node),
            ("into_iter", Value::Record(_, parts)) if name != serial => {
                let inputs = parts.iter().zip(link(node)?.0.parts());
                let inputs =
                    inputs.map(|((_, part), node)| self.stream_of(part.clone(), node)).collect();
                let stream = self.stream(Flow::Zip(inputs), no_chain("it is parallel"), node);
                return Some(Value::Stream(Rc::new(Stream { is_parallel: true, ..stream })));
            }
            (piece, _) if is_sequence && PIECES.contains(&piece) => {
                let mutable = piece.ends_with("_mut");
                let view = as_sequence(self, mutable)?;
                arguments.iter().for_each(|size| self.unify(size, &Ty::usize()));
                arguments.iter().for_each(|size| self.discard(size.clone(), node));
                self.may_panic(node);
                let item = Ty::new(Kind::Slice, [view.element.clone()]).reference(mutable);
                let source = self.borrow(Value::Slice(view), mutable, node);
                let stream = self.pieces(
                    source,
                    item,
                    self.source_call(node, Source::Sequence(Taken::ByMethod)),
                    node,
                );
                return Some(Value::Stream(Rc::new(Stream {
                    is_parallel: name != serial,
                    ..stream
                })));
            }
            ("iter", _) => Some(false),
            ("iter_mut", _) => Some(true),
            ("into_iter", _) => {
                if let Kind::Ref(mutable) = self.type_of(receiver).kind {
                    Some(mutable)
                } else {
                    None
                }
            }
            _ => return None,
        };
        let mut stream =
            self.collection(receiver.clone(), by, Taken::ByMethod, node.span, node).ok()?;
        stream.chain = stream.chain.and_then(|chain| self.source_call(node, chain.source));
        Some(Value::Stream(Rc::new(Stream { is_parallel: name != serial, ..stream })))
    }

    fn adapt(
        &mut self,
        input: &Rc<Stream<'a>>,
        name: &str,
        arguments: &[Value<'a>],
        node: &'a Node,
    ) -> Option<Stream<'a>> {
        let mut other_chain = None;
        let mut second = |this: &mut Self, value: &Value<'a>| {
            let text = node.list("arguments").next().unwrap_or(node);
            let other = this.stream_of(value.clone(), text);
            other_chain = Some(chain_in(&other, text));
            other
        };
        let adapted = |input: &Rc<Stream<'a>>, adapter| Flow::Adapted(input.clone(), adapter);
        let flow = match (name, arguments) {
            _ if NEUTRAL.contains(&name) => input.flow.clone(),
            ("enumerate", []) => adapted(&self.positioned(input, node), Adapter::Enumerate),
            ("copied" | "cloned", []) => adapted(input, Adapter::Copy(node)),
            ("flatten", []) => adapted(input, Adapter::Flatten(node)),
            ("chain", [other]) => adapted(input, Adapter::Append(second(self, other), node)),
            ("zip" | "zip_eq", [other]) => {
                let other = second(self, other);
                Flow::Zip(vec![self.positioned(input, node), self.positioned(&other, node)])
            }
            ("rev", []) | ("skip" | "take" | "step_by", [_]) => {
                self.select(input, name, arguments.first(), node)
            }
            ("fold" | "fold_with", [first, step]) if input.is_parallel => {
                let initial = if name == "fold" {
                    self.invoke(first, Vec::new(), node)
                } else {
                    first.clone()
                };
                let initial = self.hold(initial, node);
                adapted(
                    input,
                    Adapter::Apply("fold", Value::tuple(vec![initial, step.clone()]), node),
                )
            }
            (_, [closure]) => {
                let name = APPLYING.into_iter().find(|known| *known == name)?;
                adapted(input, Adapter::Apply(name, closure.clone(), node))
            }
            _ => return None,
        };
        let changes_items = LEAVING_OUT.contains(&name)
            && match &flow {
                Flow::Zip(sides) => sides.iter().any(|side| self.may_change_items(side)),
                _ => self.may_change_items(input),
            };
        let chain = link(node).ok_or(Name::from("its iterator is made by a function")).and_then(
            |(receiver, mut link)| {
                let mut chain = chain_in(input, receiver)?;
                link.other = other_chain.transpose()?.map(Box::new);
                chain.links.push(link);
                if changes_items {
                    return no_chain(&format!(
                        "a closure before {name}() can change its item, and rayon would not run \
                         it on the same items"
                    ));
                }
                Ok(chain)
            },
        );
        let mut stream = self.stream(flow, chain, node);
        stream.is_parallel = input.is_parallel || name.contains("par_");
        if NEUTRAL.contains(&name) {
            stream.item = input.item.clone();
        }
        Some(stream)
    }

    /// Some closure of the stream is given a `&mut`.
    fn may_change_items(&self, stream: &Stream<'a>) -> bool {
        stream.any(&mut |stage| {
            let Flow::Adapted(input, Adapter::Apply(..)) = &stage.flow else { return false };
            let (item, mut found) = (self.inference.resolve(&input.item), false);
            self.items.walk_type(&item, &mut Vec::new(), &mut |part| {
                found |= part.kind == Kind::Ref(true);
                part.kind != Kind::Ref(false)
            });
            found
        })
    }

    /// After a filter, an item's position is a count that each iteration hands to the next.
    fn positioned(&mut self, input: &Rc<Stream<'a>>, node: &'a Node) -> Rc<Stream<'a>> {
        if input.is_exact() {
            return input.clone();
        }
        let count = self.temporary(Expr::Int(0), Ty::usize(), node);
        if let Some(variable) = self.unit.variables.last_mut() {
            variable.name = format!("the count of {}()", super::foreign::callee_name(node)).into();
        }
        Rc::new(Stream {
            flow: Flow::Adapted(input.clone(), Adapter::Count(count)),
            ..(**input).clone()
        })
    }

    fn select(
        &mut self,
        input: &Rc<Stream<'a>>,
        name: &str,
        amount: Option<&Value<'a>>,
        node: &'a Node,
    ) -> Flow<'a> {
        let amount = amount.map_or(Expr::Int(0), |amount| {
            self.unify(amount, &Ty::usize());
            let (amount, ty) = self.scalar(amount.clone(), node);
            self.settle(amount, ty, node)
        });
        let runs_code =
            input.any(&mut |stage| matches!(stage.flow, Flow::Adapted(_, Adapter::Apply(..))));
        if name != "rev" && (!input.is_exact() || runs_code && name != "take") {
            return Flow::Adapted(self.positioned(input, node), Adapter::Sift);
        }
        let count = input.count().unwrap_or_else(Expr::any_index);
        let count = self.settle(count, Ty::unknown(), node);
        let last = subtract(count.clone(), Expr::Int(1));
        let (offset, scale, count) = match name {
            "rev" => (last, Expr::Int(-1), count),
            "skip" => (amount.clone(), Expr::Int(1), subtract(count, amount)),
            "take" => (Expr::Int(0), Expr::Int(1), fold(BinaryOp::Min, INDEX, count, amount)),
            _ => {
                let abort = Statement::Jump(Jump::Abort, self.site(node));
                self.when(less(amount.clone(), Expr::Int(1)), |this| this.emit(abort));
                let steps =
                    fold(BinaryOp::Divide, INDEX, add(last, amount.clone()), amount.clone());
                (Expr::Int(0), amount, steps)
            }
        };
        Flow::Adapted(input.clone(), Adapter::Select { offset, scale, count: Some(count) })
    }

    /// Makes the item at a position, or goes on with the loop if there is none.
    pub(super) fn item(
        &mut self,
        stream: &Stream<'a>,
        position: Expr,
        repeat: Label,
        node: &'a Node,
    ) -> Value<'a> {
        let position_in = |this: &mut Self| match stream.is_exact() {
            true => position.clone(),
            false => this.settle(Expr::any_index(), Ty::usize(), node),
        };
        let item = match &stream.flow {
            Flow::Range { start, .. } => {
                Value::Computed(add(start.clone(), position), stream.item.clone())
            }
            Flow::Elements { view, by } => {
                let element = Value::Place(view.element(position));
                match by {
                    Some(mutable) => Value::Borrow(Rc::new(element), *mutable),
                    None => {
                        self.call_implicit(&view.element, &["Drop"], node);
                        self.read(element)
                    }
                }
            }
            Flow::Stateful(iterator) if self.inference.resolve(&iterator.ty).kind == Kind::Iter => {
                self.modify(iterator);
                Value::unknown(self.inference.resolve(&stream.item))
            }
            Flow::Stateful(iterator) => {
                let next = self.call_method(
                    Value::Place(iterator.clone()),
                    "next",
                    Vec::new(),
                    iterator.via.node,
                );
                Value::derived(
                    self.inference.resolve(&stream.item),
                    vec![self.release(next, node).0],
                )
            }
            Flow::Unseen(source) => {
                self.opaque(
                    format!("draws from {}, an iterator that is not modelled", source.summary()),
                    source,
                );
                Value::unknown(self.inference.resolve(&stream.item))
            }
            Flow::Zip(inputs) => {
                let parts = inputs.iter().map(|input| {
                    let position = position_in(self);
                    self.item(input, position, repeat, node)
                });
                Value::tuple(parts.collect())
            }
            Flow::Adapted(input, Adapter::Select { offset, scale, .. }) => {
                let moved =
                    add(offset.clone(), fold(BinaryOp::Multiply, INDEX, scale.clone(), position));
                self.item(input, moved, repeat, node)
            }
            Flow::Adapted(input, Adapter::Enumerate) => {
                let index = Value::Computed(position_in(self), Ty::usize());
                Value::tuple(vec![index, self.item(input, position, repeat, node)])
            }
            Flow::Adapted(input, Adapter::Append(other, call)) => {
                let [first, second] = [input, other].map(|side| {
                    self.nested(|this| {
                        let position = this.settle(Expr::any_index(), Ty::usize(), call);
                        this.item(side, position, repeat, node)
                    })
                });
                self.choose(maybe(Vec::new()), first, second, call)
            }
            Flow::Adapted(input, adapter) => {
                let item = self.item(input, position, repeat, node);
                self.transform(item, adapter, repeat, node)
            }
        };
        self.unify(&item, &stream.item);
        item
    }

    fn transform(
        &mut self,
        item: Value<'a>,
        adapter: &Adapter<'a>,
        repeat: Label,
        node: &'a Node,
    ) -> Value<'a> {
        match adapter {
            Adapter::Count(count) => {
                self.modify(count);
                item
            }
            Adapter::Copy(call) => {
                let target = self.deref(item, false, call);
                for name in ["Clone", "Drop"] {
                    self.call_implicit(&self.type_of(&target), &[name], call);
                }
                self.read(target)
            }
            Adapter::Flatten(call) => self.flattened(item, call),
            Adapter::Apply(name, closure, call) => self.apply(name, closure, item, repeat, call),
            _ => {
                let item = self.hold(item, node);
                self.unless(maybe(Vec::new()), Jump::Continue(repeat), node);
                item
            }
        }
    }

    pub(super) fn unless(&mut self, condition: Expr, jump: Jump, node: &'a Node) {
        self.when(condition.negated(), |this| this.emit(Statement::Jump(jump, this.site(node))));
    }

    fn apply(
        &mut self,
        name: &str,
        closure: &Value<'a>,
        item: Value<'a>,
        repeat: Label,
        call: &'a Node,
    ) -> Value<'a> {
        let skip =
            if name.ends_with("_while") { Jump::Break(repeat) } else { Jump::Continue(repeat) };
        if matches!(name, "inspect" | "filter" | "take_while") {
            let item = self.hold(item, call);
            let result = self.invoke(closure, vec![item.clone().shared()], call);
            let (kept, _) = self.release(result, call);
            self.unless(kept, skip, call);
            return item;
        }
        if let ("fold", Value::Record(_, parts)) = (name, closure) {
            return self.invoke(&parts[1].1, vec![parts[0].1.clone(), item], call);
        }
        let result = self.invoke(closure, vec![item], call);
        match name {
            "map" => result,
            "flat_map" | "flat_map_iter" => self.flattened(result, call),
            _ => {
                let option = self.locate(result, call);
                self.unless(maybe(vec![self.load(&option)]), skip, call);
                let payload = self.fresh(call, "payload", Class::Any);
                self.inference
                    .unify(&option.ty, &self.items.library_type("Option", [payload.clone()]));
                Value::Place(option.field("0", payload))
            }
        }
    }

    /// Stands for all the items of an inner iterator, so nothing is known of it but its type.
    fn flattened(&mut self, inner: Value<'a>, call: &'a Node) -> Value<'a> {
        let context = self.frame.context;
        self.frame.context = self.context_of(call, "inner");
        let inner = self.stream_of(inner, call);
        self.release_stream(&inner, call);
        self.frame.context = context;
        Value::unknown(self.inference.resolve(&inner.item))
    }
}
