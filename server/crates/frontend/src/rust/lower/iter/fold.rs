//! `fold` and `reduce`, as assignments in which the analysis can look for reductions.

use std::rc::Rc;

use looplens_ir::syntax::rust::{Accumulator, Terminal};
use looplens_ir::{Expr, Node, Place, ReductionOp, Storage};

use crate::rust::lower::form::LoopText;
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{Iter, Lvalue, MethodCall, Val};
use crate::rust::resolve::{Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax, binder, method_name};

fn reads(expr: &Expr, place: &Place) -> bool {
    let mut found = false;
    Node::Expr(expr).walk(&mut |node| found |= matches!(node, Node::Place(read) if read == place));
    found
}

impl<'a> Lowerer<'a> {
    pub fn fold(&mut self, iter: &Rc<Iter<'a>>, call: &MethodCall<'a>) -> Val<'a> {
        let (mut arguments, node) = (call.arguments.clone(), call.node);
        let step = arguments.pop().unwrap_or_else(Val::unit);
        let (initial, is_optional) = (arguments.pop(), node.list("arguments").count() < 2);
        let ty = self.fresh(node, "state");
        let name = node.list("arguments").last().and_then(|step| step.list("parameters").next());
        let name = name.map(|it| it.of_kind(Syntax::Parameter).and_then(binder).unwrap_or(it));
        let states = match initial.filter(|_| !iter.is_parallel) {
            Some(initial) => self.states(initial, &ty, name.unwrap_or(method_name(node))),
            None => Vec::new(),
        };
        let combined = states.is_empty().then(|| self.outcome(ty.clone(), node));
        let mut built = self.loop_over(iter, node, |this, item, _| match &combined {
            Some(result) => this.combine(result, &step, item, iter.is_parallel, node),
            None => this.advance(&states, &step, item, node),
        });
        built.ir.visible.extend(states.iter().filter_map(|state| state.place.variable()));
        let start = node.list("arguments").next().unwrap_or(node);
        let starts = if states.len() > 1 { start.parts().collect() } else { vec![start] };
        let starts =
            starts.into_iter().filter(|_| states.len() == 1 || start.kind == Syntax::TupleExpr);
        let accumulators = states.iter().zip(starts).filter_map(|(state, start)| {
            let (variable, ty) = (state.place.variable()?, self.form_reader().shape(&state.ty));
            Some(Accumulator { variable, ty, initial: start.span })
        });
        let accumulators = accumulators.collect();
        let terminal = self.terminal(node, &ty).map(|it| Terminal { accumulators, ..it });
        self.emit_reported(built, LoopText::of_consumer(node, iter, terminal));
        let operands = states.iter().chain(&combined).map(|state| self.load(state)).collect();
        let ty = self.inference.resolve(&ty);
        let ty = if is_optional { self.types.library_type("Option", [ty]) } else { ty };
        Val::derived(ty, operands)
    }

    /// One variable for the state, or one for each part of a tuple.
    fn states(&mut self, initial: Val<'a>, ty: &Ty, name: &'a Ast) -> Vec<Lvalue<'a>> {
        self.unify(&initial, ty);
        let parts = match initial {
            Val::Record(Ty { kind: TyKind::Tuple, .. }, parts) if parts.len() > 1 => {
                parts.iter().map(|(_, part)| part.clone()).collect()
            }
            whole => vec![whole],
        };
        let mut names = name.parts().filter(|_| name.kind == Syntax::TuplePat);
        let made = parts.into_iter().map(|part| {
            let (expr, ty) = self.release(part, name);
            let name = names.next().unwrap_or(name);
            let name = name.first().filter(|_| name.kind == Syntax::MutPat).unwrap_or(name);
            let state = self.declare(ty, Storage::Automatic, name);
            self.initialise(&state, expr);
            state
        });
        made.collect()
    }

    fn advance(&mut self, states: &[Lvalue<'a>], step: &Val<'a>, item: Val<'a>, node: &'a Ast) {
        let mut parts: Vec<Val> = states.iter().cloned().map(Val::Place).collect();
        let state = if parts.len() == 1 { parts.remove(0) } else { Val::tuple(parts) };
        self.locals.set_accumulators(states);
        let result = self.invoke(step, vec![state, item], node);
        self.locals.set_accumulators(&[]);
        let mut values: Vec<Expr> = match result {
            whole if states.len() == 1 => vec![self.next_state(whole, &states[0])],
            Val::Record(_, parts) if parts.len() == states.len() => {
                let pairs = parts.iter().zip(states);
                pairs.map(|((_, part), state)| self.next_state(part.clone(), state)).collect()
            }
            whole => {
                let whole = self.locate(whole, node);
                let part = |state| Expr::Unknown(self.access(state).ty, vec![self.load(&whole)]);
                states.iter().map(part).collect()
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

    fn next_state(&mut self, value: Val<'a>, state: &Lvalue<'a>) -> Expr {
        let (expr, ty) = self.release(value, state.via.node);
        self.inference.unify(&ty, &state.ty);
        expr
    }

    /// `reduce`, which can be regrouped only if its closure is one associative operation.
    fn combine(
        &mut self,
        result: &Lvalue<'a>,
        step: &Val<'a>,
        item: Val<'a>,
        is_parallel: bool,
        node: &'a Ast,
    ) {
        let (value, ty) = self.release(item, node);
        self.inference.unify(&ty, &result.ty);
        let sides = [(); 2].map(|()| {
            self.temporary(Expr::Unknown(ty.value_type(), vec![value.clone()]), ty.clone(), node)
        });
        let loads = [self.load(&sides[0]), self.load(&sides[1])];
        self.locals.set_accumulators(&sides);
        let combined = self.invoke(step, sides.map(Val::Place).into(), node);
        self.locals.set_accumulators(&[]);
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
            None => {
                let value = Expr::Unknown(ty.value_type(), vec![self.load(result), combined]);
                self.assign(result, value, node);
            }
        }
    }
}
