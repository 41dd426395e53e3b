//! `fold` and `reduce`, as assignments in which the analysis can look for reductions.

use std::rc::Rc;

use looplens_ir::syntax::rust::Accumulator;
use looplens_ir::{Expr, Node as IrNode, Place, ReductionOp, Storage};

use super::Lowerer;
use super::adapter::{chain_in, link};
use super::form::Written;
use super::stream::Stream;
use super::terminal::method_name;
use super::value::{Location, Value};
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

fn reads(expr: &Expr, place: &Place) -> bool {
    let mut found = false;
    IrNode::Expr(expr)
        .walk(&mut |node| found |= matches!(node, IrNode::Place(read) if read == place));
    found
}

impl<'a> Lowerer<'a> {
    pub(super) fn fold(
        &mut self,
        stream: &Rc<Stream<'a>>,
        mut arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let step = arguments.pop().unwrap_or_else(Value::unit);
        let (initial, is_optional) = (arguments.pop(), node.list("arguments").count() < 2);
        let ty = self.fresh(node, "state", Class::Any);
        let name = node.list("arguments").last().and_then(|step| step.list("parameters").next());
        let states = match initial.filter(|_| !stream.is_parallel) {
            Some(initial) => self.states(initial, &ty, name.unwrap_or(method_name(node))),
            None => Vec::new(),
        };
        let combined = states.is_empty().then(|| self.outcome(ty.clone(), node));
        let (mut repeated, opened) = self.over(stream, node, |this, item, _| match &combined {
            Some(result) => this.combine(result, &step, item, stream.is_parallel, node),
            None => this.advance(&states, &step, item, node),
        });
        repeated.visible.extend(states.iter().filter_map(|state| state.place.variable()));
        let start = node.list("arguments").next().unwrap_or(node);
        let starts = if states.len() > 1 { start.parts().collect() } else { vec![start] };
        let starts =
            starts.into_iter().filter(|_| states.len() == 1 || start.kind == "tuple_expression");
        let accumulators = states.iter().zip(starts).filter_map(|(state, start)| {
            Some(Accumulator {
                variable: state.place.variable()?,
                ty: self.shape(&state.ty),
                initial: start.span,
            })
        });
        let terminal = self.terminal(node, &ty, accumulators.collect());
        let chain =
            link(node).map_or(stream.chain.clone(), |(receiver, _)| chain_in(stream, receiver));
        self.emit_shown(
            repeated,
            &opened,
            Written { node, stream: Some(stream), chain, terminal, body: None },
        );
        let operands = states.iter().chain(&combined).map(|state| self.load(state)).collect();
        let ty = self.inference.resolve(&ty);
        Value::derived(
            if is_optional { self.items.library_type("Option", [ty]) } else { ty },
            operands,
        )
    }

    /// One variable for the state, or one for each part of a tuple.
    fn states(&mut self, initial: Value<'a>, ty: &Ty, name: &'a Node) -> Vec<Location<'a>> {
        self.unify(&initial, ty);
        let parts = match initial {
            Value::Record(Ty { kind: Kind::Tuple, .. }, parts) if parts.len() > 1 => {
                parts.iter().map(|(_, part)| part.clone()).collect()
            }
            whole => vec![whole],
        };
        let mut names = name.parts().filter(|_| name.kind == "tuple_pattern");
        let made = parts.into_iter().map(|part| {
            let (expr, ty) = self.release(part, name);
            let name = names.next().unwrap_or(name);
            let name = name.first().filter(|_| name.kind == "mut_pattern").unwrap_or(name);
            let state = self.declare(ty, Storage::Automatic, name);
            self.initialise(&state, expr);
            state
        });
        made.collect()
    }

    fn advance(
        &mut self,
        states: &[Location<'a>],
        step: &Value<'a>,
        item: Value<'a>,
        node: &'a Node,
    ) {
        let mut parts: Vec<Value> = states.iter().cloned().map(Value::Place).collect();
        let state = if parts.len() == 1 { parts.remove(0) } else { Value::tuple(parts) };
        let places = states.iter().map(|state| state.place.clone()).collect();
        self.pass.fold_states = places;
        let result = self.invoke(step, vec![state, item], node);
        self.pass.fold_states.clear();
        let mut values: Vec<Expr> = match result {
            Value::Record(_, parts) if states.len() > 1 && parts.len() == states.len() => parts
                .iter()
                .zip(states)
                .map(|((_, part), state)| self.next_state(part.clone(), state))
                .collect(),
            whole if states.len() == 1 => vec![self.next_state(whole, &states[0])],
            whole => {
                let whole = self.locate(whole, node);
                states
                    .iter()
                    .map(|state| Expr::Unknown(self.access(state).ty, vec![self.load(&whole)]))
                    .collect()
            }
        };
        // The parts change at once, so one that reads an earlier part must do so first.
        for (index, value) in values.iter_mut().enumerate() {
            if states[..index].iter().any(|earlier| reads(value, &earlier.place)) {
                let copy = self.temporary(value.clone(), states[index].ty.clone(), node);
                *value = self.load(&copy);
            }
        }
        for (state, value) in states.iter().zip(values) {
            if value != self.load(state) {
                self.assign(state, value, node);
            }
        }
    }

    fn next_state(&mut self, value: Value<'a>, state: &Location<'a>) -> Expr {
        let (expr, ty) = self.release(value, state.via.node);
        self.inference.unify(&ty, &state.ty);
        expr
    }

    /// `reduce`, which can be regrouped only if its closure is one associative operation.
    fn combine(
        &mut self,
        result: &Location<'a>,
        step: &Value<'a>,
        item: Value<'a>,
        is_parallel: bool,
        node: &'a Node,
    ) {
        let (value, ty) = self.release(item, node);
        self.inference.unify(&ty, &result.ty);
        let sides = [(); 2].map(|()| {
            self.temporary(Expr::Unknown(ty.value_type(), vec![value.clone()]), ty.clone(), node)
        });
        let loads = [self.load(&sides[0]), self.load(&sides[1])];
        let places = sides.iter().map(|side| side.place.clone()).collect();
        self.pass.fold_states = places;
        let combined = self.invoke(step, sides.map(Value::Place).into(), node);
        self.pass.fold_states.clear();
        let (combined, _) = self.release(combined, node);
        let op = match &combined {
            Expr::Binary(op, _, a, b) if loads.contains(a) && loads.contains(b) && a != b => {
                op.reduction()
            }
            _ => None,
        };
        match op {
            Some(op) => self.accumulate(result, op, value, node),
            // rayon's `reduce` is associative by contract.
            None if is_parallel => self.accumulate(result, ReductionOp::Append, combined, node),
            None if !matches!(combined, Expr::Binary(..)) => {
                self.assume("the operation in reduce() is associative".into(), node);
                self.accumulate(result, ReductionOp::Append, combined, node);
            }
            None => self.assign(
                result,
                Expr::Unknown(ty.value_type(), vec![self.load(result), combined]),
                node,
            ),
        }
    }
}
