//! Adds to the [`Dataflow`](crate::record::Dataflow) of a mode that keeps one, and costs the others nothing.

use std::ops::Range;

use looplens_ir::{Access, Expr, Place};

use super::paths::{Exit, JumpMark};
use super::{Executor, Mode};
use crate::program::Var;
use crate::record::{MemoryOp, Op, Operation, SideEnd};
use crate::value::{Fact, Location, Poly, Root, Step, Time, Value};

/// Stands for the register through which a callee returns its value.
const RESULT: Time = 0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MemoryUse {
    Read,
    Write,
    Append,
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    /// The position of the next operation.
    pub(super) fn flow_mark(&mut self) -> usize {
        self.mode.dataflow().map_or(0, |dataflow| dataflow.len())
    }

    fn flow_with(&mut self, inputs: Range<usize>, op: impl FnOnce(&Self) -> Op<'a>) {
        if self.mode.dataflow().is_some() {
            let operation = Operation { op: op(self), inputs };
            self.mode.dataflow().expect("a mode keeps one throughout").push(operation);
        }
    }

    /// Adds an operation whose inputs are all that were added since the mark `from`.
    pub(super) fn flow(&mut self, from: usize, op: impl FnOnce(&Self) -> Op<'a>) {
        let inputs = from..self.flow_mark();
        self.flow_with(inputs, op);
    }

    pub(super) fn flow_alone(&mut self, op: impl FnOnce(&Self) -> Op<'a>) {
        let from = self.flow_mark();
        self.flow(from, op);
    }

    pub(super) fn flow_operation(&mut self, from: usize, expr: &'a Expr, result: &Value) {
        if let Expr::Binary(..) | Expr::Pure(..) | Expr::Select(..) | Expr::Convert(..) = expr {
            self.flow(from, |executor| {
                let is_affine = result.as_int().is_some_and(|it| !executor.turns_on_data(it));
                Op::Compute { expr, is_affine }
            });
        }
    }

    fn turns_on_data(&self, value: &Poly) -> bool {
        let start = self.loops.innermost_start();
        start.is_some_and(|start| self.cx.symbols.data_in(value, start).is_some())
    }

    pub(super) fn flow_access(
        &mut self,
        from: usize,
        location: &Location,
        access: &Access,
        how: MemoryUse,
        value: &Value,
    ) {
        let integer = || value.as_int().cloned();
        self.flow(from, |executor| match (&location.root, executor.state.register_at(location)) {
            (Root::Object(_, declared), Some(_)) if how == MemoryUse::Read => Op::Get(*declared),
            (Root::Object(_, declared), Some(_)) => Op::Set(*declared, integer()),
            _ => Op::Memory(Box::new(MemoryOp {
                location: at_first_elements(location.clone(), &access.place),
                ty: access.ty.clone(),
                writes: how != MemoryUse::Read,
                appends: how == MemoryUse::Append,
                value: integer(),
                text: access.text.clone(),
                unit: executor.current().unit,
                site: access.site,
                call: executor.outermost_call(),
            })),
        });
    }

    /// A parameter takes its value from these operations.
    pub(super) fn flow_into(&mut self, inputs: Range<usize>, to: Var) {
        if let Some(slot) = self.state.slot(to) {
            self.flow_with(inputs, |Self { state, .. }| {
                Op::Set(
                    state.slots[slot].declared,
                    state.value(slot).and_then(Value::as_int).cloned(),
                )
            });
        }
    }

    pub(super) fn flow_return(&mut self, from: usize) {
        self.flow(from, |_| Op::Set(RESULT, None));
    }

    /// A variable takes what the last call returned.
    pub(super) fn flow_result(&mut self, to: Var) {
        let from = self.flow_mark();
        self.flow_alone(|_| Op::Get(RESULT));
        self.flow_into(from..from + 1, to);
    }

    /// Begins an `if`, on whose first side these facts hold.
    pub(super) fn flow_fork(&mut self, facts: &[Fact]) {
        let mut guards = facts.iter().filter_map(Fact::constraint);
        self.flow_alone(|executor| Op::Fork {
            on_data: guards.any(|it| executor.turns_on_data(it.poly())),
        });
    }

    /// Ends a side of an `if`, which began at the mark.
    pub(super) fn flow_side_end(&mut self, began: JumpMark) {
        self.flow_alone(|executor| {
            let loops = &executor.loops;
            Op::Side(match executor.jumps.since(began).last().map(|jump| jump.exit) {
                _ if executor.state.is_reachable => SideEnd::GoesOn,
                None => SideEnd::Fails,
                Some(Exit::Break(label)) if loops.contains(label) => SideEnd::LeavesLoop,
                Some(Exit::Return) if loops.any_in(executor.current()) => SideEnd::LeavesLoop,
                Some(_) => SideEnd::GoesOn,
            })
        });
    }
}

/// A model of a copy or a fill touches "any element". That is no gather, so the first stands for it.
fn at_first_elements(mut location: Location, mut place: &Place) -> Location {
    let mut steps = location.steps.iter_mut().rev().filter(|step| matches!(step, Step::Index(_)));
    loop {
        let (index, base) = match place {
            Place::Field(base, _) | Place::Owned(base, _) | Place::Part(base, _) => {
                (None, Some(base))
            }
            Place::Element(base, index) => (Some(index), Some(base)),
            Place::Deref(pointer) => {
                (if let Expr::Offset(_, index) = &**pointer { Some(index) } else { None }, None)
            }
            Place::Variable(_) => (None, None),
        };
        if let Some(index) = index
            && let Some(step) = steps.next()
            && **index == Expr::any_index()
        {
            *step = Step::Index(Poly::default());
        }
        let Some(base) = base else { return location };
        place = base;
    }
}
