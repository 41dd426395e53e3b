//! The methods that make one iterator from another.

use std::rc::Rc;

use looplens_ir::syntax::rust::Link;
use looplens_ir::{BinaryOp, Expr, Jump};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{
    Adapter, Application, ChainText, INDEX, Iter, IterKind, MethodCall, Val, add, const_fold, less,
    no_chain, subtract,
};
use crate::rust::resolve::{Ty, TyKind};
use crate::rust::syntax::{Ast, callee_name, link};

fn application(name: &str) -> Option<Application> {
    Some(match name {
        "map" => Application::Map,
        "inspect" => Application::Inspect,
        "filter" => Application::Filter,
        "filter_map" => Application::FilterMap,
        "flat_map" | "flat_map_iter" => Application::FlatMap,
        "take_while" => Application::TakeWhile,
        "map_while" => Application::MapWhile,
        _ => return None,
    })
}

/// It changes nothing that the analysis sees.
fn is_neutral(name: &str) -> bool {
    matches!(name, "into_iter" | "into_par_iter" | "par_bridge" | "fuse" | "clone")
        || matches!(name, "with_min_len" | "with_max_len" | "by_exponential_blocks")
}

/// They may leave out items for which a serial chain has run its closures.
const LEAVING_OUT: [&str; 4] = ["skip", "take", "step_by", "zip"];

/// The chain of `input` with the call added. `other` is that of the iterator in its argument.
fn lengthened(input: &Iter, call: &Ast, other: Option<ChainText>) -> ChainText {
    let (receiver, link) = link(call).ok_or("its iterator is made by a function")?;
    let mut chain = input.chain_in(receiver)?;
    chain.links.push(Link { other: other.transpose()?.map(Box::new), ..link });
    Ok(chain)
}

impl<'a> Lowerer<'a> {
    /// `None` if the method is no adapter.
    pub fn adapt(&mut self, input: &Rc<Iter<'a>>, call: &MethodCall<'a>) -> Option<Iter<'a>> {
        let &MethodCall { name, ref arguments, node, .. } = call;
        let mut other_chain = None;
        let mut second = |this: &mut Self, value: &Val<'a>| {
            let text = node.list("arguments").next().unwrap_or(node);
            let other = this.iter_of(value.clone(), text);
            other_chain = Some(other.chain_in(text));
            other
        };
        let adapted = |input: &Rc<Iter<'a>>, adapter| IterKind::Adapted(input.clone(), adapter);
        let kind = match (name, &arguments[..]) {
            _ if is_neutral(name) => input.kind.clone(),
            ("enumerate", []) => adapted(&self.positioned(input, node), Adapter::Enumerate),
            ("copied" | "cloned", []) => adapted(input, Adapter::Copy(node)),
            ("flatten", []) => adapted(input, Adapter::Flatten(node)),
            ("chain", [other]) => adapted(input, Adapter::Append(second(self, other), node)),
            ("zip" | "zip_eq", [other]) => {
                let other = second(self, other);
                IterKind::Zip(vec![self.positioned(input, node), self.positioned(&other, node)])
            }
            ("rev", []) | ("skip" | "take" | "step_by", [_]) => self.select(input, call),
            ("fold" | "fold_with", [first, step]) if input.is_parallel => {
                let initial = match name {
                    "fold" => self.invoke(first, Vec::new(), node),
                    _ => first.clone(),
                };
                let pair = Val::tuple(vec![self.hold(initial, node), step.clone()]);
                adapted(input, Adapter::Apply(Application::Fold, pair, node))
            }
            (_, [step]) => adapted(input, Adapter::Apply(application(name)?, step.clone(), node)),
            _ => return None,
        };
        let changes_items = LEAVING_OUT.contains(&name)
            && match &kind {
                IterKind::Zip(sides) => sides.iter().any(|side| self.may_change_items(side)),
                _ => self.may_change_items(input),
            };
        let mut chain = lengthened(input, node, other_chain);
        if changes_items && chain.is_ok() {
            chain = no_chain(&format!(
                "a closure before {name}() can change its item, and rayon would not run it on the \
                 same items"
            ));
        }
        let mut iter = self.new_iter(kind, chain, node);
        iter.is_parallel = input.is_parallel || name.contains("par_");
        if is_neutral(name) {
            iter.item = input.item.clone();
        }
        Some(iter)
    }

    /// Some closure of the iterator is given a `&mut`.
    fn may_change_items(&self, iter: &Iter<'a>) -> bool {
        iter.any(&mut |stage| {
            let IterKind::Adapted(input, Adapter::Apply(..)) = &stage.kind else { return false };
            let (item, mut found) = (self.inference.resolve(&input.item), false);
            self.types.walk_type(&item, &mut |part| {
                found |= part.kind == TyKind::Ref(true);
                part.kind != TyKind::Ref(false)
            });
            found
        })
    }

    /// After a filter, an item's position is a count that each iteration hands to the next.
    fn positioned(&mut self, input: &Rc<Iter<'a>>, node: &'a Ast) -> Rc<Iter<'a>> {
        if input.is_exact() {
            return input.clone();
        }
        let count = self.temporary(Expr::Int(0), Ty::usize(), node);
        self.ir.newest_variable().1.name = format!("the count of {}()", callee_name(node)).into();
        let kind = IterKind::Adapted(input.clone(), Adapter::Count(count));
        Rc::new(Iter { kind, ..(**input).clone() })
    }

    /// `rev`, `skip`, `take` and `step_by`, as arithmetic on the position.
    fn select(&mut self, input: &Rc<Iter<'a>>, call: &MethodCall<'a>) -> IterKind<'a> {
        let (name, node) = (call.name, call.node);
        let amount = call.arguments.first().map_or(Expr::Int(0), |amount| {
            self.unify(amount, &Ty::usize());
            let (amount, ty) = self.scalar(amount.clone(), node);
            self.settle(amount, ty, node)
        });
        let runs_code =
            input.any(&mut |stage| matches!(stage.kind, IterKind::Adapted(_, Adapter::Apply(..))));
        if name != "rev" && (!input.is_exact() || runs_code && name != "take") {
            return IterKind::Adapted(self.positioned(input, node), Adapter::Sift);
        }
        let count = input.count().unwrap_or_else(Expr::any_index);
        let count = self.settle(count, Ty::unknown(), node);
        let last = subtract(count.clone(), Expr::Int(1));
        let (offset, scale, count) = match name {
            "rev" => (last, Expr::Int(-1), count),
            "skip" => (amount.clone(), Expr::Int(1), subtract(count, amount)),
            "take" => (Expr::Int(0), Expr::Int(1), const_fold(BinaryOp::Min, INDEX, count, amount)),
            _ => {
                self.when(less(amount.clone(), Expr::Int(1)), |it| it.emit_jump(Jump::Abort, node));
                let steps =
                    const_fold(BinaryOp::Divide, INDEX, add(last, amount.clone()), amount.clone());
                (Expr::Int(0), amount, steps)
            }
        };
        IterKind::Adapted(input.clone(), Adapter::Select { offset, scale, count: Some(count) })
    }
}
