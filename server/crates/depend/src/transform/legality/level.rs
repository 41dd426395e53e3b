//! One counted loop of a nest, as the trace of the nest's outermost loop saw it.

use std::ops::Range;

use looplens_ir::{BinaryOp, Comparison, Expr, Loop, Node, Statement, ValueType};
use looplens_symbolic::program::Var;
use looplens_symbolic::{Event, LoopPass, Meaning, Phase, Poly, Root};

use crate::judge::Judge;
use crate::plan::{Legality, Unproved};
use crate::traced::{TracedLoop, is_in_variable};

pub struct Level<'t, 'a> {
    pub ir_loop: &'a Loop,
    pub pass: &'t LoopPass,
    pub counter: Var,
    /// The counter's first value, and the number of the last iteration.
    pub first: Poly,
    pub last: Poly,
    pub step: Poly,
    /// The positions of its events in the trace.
    pub events: Range<usize>,
    /// The events that compute its range and step its counter.
    pub header: Vec<usize>,
}

impl<'t, 'a> Level<'t, 'a> {
    /// `ir_loop` is the traced loop, or one within it.
    pub fn new(traced: &TracedLoop<'t, '_, 'a>, ir_loop: &'a Loop) -> Legality<Self> {
        let (trace, is_traced) = (traced.trace, std::ptr::eq(ir_loop, traced.ir_loop));
        let (pass, events) = match trace.nested.get(&ir_loop.id) {
            _ if is_traced => (&trace.pass, 0..trace.events.len()),
            Some(nested) => (&nested.pass, nested.events.clone()),
            None => return Err(Unproved::NeverRuns(ir_loop.site)),
        };
        let record = &traced.cx.loops[&pass.iteration];
        let counted = || {
            let counter = traced.var(ir_loop.counter.as_ref()?.variable.place.variable()?);
            let count = pass.count.as_ref().filter(|_| record.is_complete)?;
            Some((counter, count.first.as_int()?.clone(), record.last.clone()?, count.step.clone()))
        };
        let (counter, first, last, step) = counted().ok_or(Unproved::NotCounted(ir_loop.site))?;
        let mut level =
            Self { ir_loop, pass, counter, first, last, step, events, header: Vec::new() };
        let is_header = |index: &usize| match &trace.events[*index] {
            event if is_traced => event.phase != Phase::Body,
            event if level.events.contains(index) => !level.has_in_body(traced, event),
            event => {
                event.phase == Phase::Body
                    && *index < level.events.start
                    && ir_loop.site.span.encloses(event.at.site.span)
            }
        };
        level.header = (0..trace.events.len()).filter(is_header).collect();
        Ok(level)
    }

    pub fn has_unit_step(&self) -> bool {
        self.step.as_constant() == Some(1)
    }

    /// The counter's value, if the step is 1.
    pub fn value(&self) -> Poly {
        &self.first + &self.pass.iteration.into()
    }

    /// The counter's last value, if the step is 1.
    pub fn top(&self) -> Poly {
        &self.first + &self.last
    }

    /// How many of this loop's iterations the second of two accesses is after the first.
    pub fn gap(&self, traced: &TracedLoop) -> Poly {
        traced.growth(&self.pass.iteration.into())
    }

    pub fn has_in_body(&self, traced: &TracedLoop, event: &Event) -> bool {
        traced.cx.scopes.common(event.scope, self.pass.inner) == self.pass.inner
    }

    /// It has the same range in every iteration of the traced loop.
    pub fn has_fixed_range(&self, traced: &TracedLoop) -> bool {
        ![&self.first, &self.last, &self.step].iter().any(|poly| traced.varies(poly))
    }

    pub fn is_sure_to_run(&self, traced: &TracedLoop) -> bool {
        traced.cx.is_non_negative(traced.trace.pass.outer, &self.last)
    }

    /// No branch or `continue` stands between the start of the body of `outer` and this loop.
    pub fn check_always_reached(&self, traced: &TracedLoop, outer: &Level) -> Legality<()> {
        match traced.is_guarded(self.pass.outer, outer.pass.inner) {
            true => Err(Unproved::Skipped(self.ir_loop.site)),
            false => Ok(()),
        }
    }

    /// Frees the loop's uses of its own counter from the order.
    pub fn privatize_counter(&self, Judge { traced, roles, .. }: &mut Judge) {
        roles.mark_private(
            self.events.clone().filter(|at| is_in_variable(traced.event(*at), self.counter)),
        );
    }

    /// Privatises the counter, and gives the reads of the header that must see the same values at
    /// any time. Those of the counter of `outer` are not among them.
    pub fn set_header_apart(
        &self,
        judge: &mut Judge,
        outer: Option<&Level>,
    ) -> Legality<Vec<usize>> {
        self.privatize_counter(judge);
        let mut reads = Vec::new();
        for &index in &self.header {
            match judge.traced.event(index) {
                event if event.writes && is_in_variable(event, self.counter) => {}
                event if event.writes => {
                    let write = judge.traced.source_access(event);
                    return Err(Unproved::HeaderWrites { header: self.ir_loop.site, write });
                }
                event if outer.is_some_and(|outer| is_in_variable(event, outer.counter)) => {}
                _ => reads.push(index),
            }
        }
        Ok(reads)
    }

    /// The loop's counter is used nowhere else, unless it has been set there first. That is known
    /// once the scratch variables have their roles.
    pub fn check_counter_is_own(&self, Judge { traced, roles, .. }: &Judge) -> Legality<()> {
        let other = traced.events().find(|(index, event)| {
            matches!(event.location.root.base(), Root::Object(var, _) if *var == self.counter)
                && !roles.has(*index)
                && !self.header.contains(index)
        });
        let Some((_, used)) = other else { return Ok(()) };
        let counter = traced.variable(self.counter).name.clone();
        Err(Unproved::CounterUsedOutside { counter, site: used.at.site })
    }

    /// Computing its range could crash where the serial program would not have got to it.
    pub fn header_may_fault(&self, traced: &TracedLoop) -> bool {
        let mut events = self.header.iter().map(|index| traced.event(*index));
        let mut may_fault = events.any(|it| !it.writes && !traced.is_always_there(&it.location));
        let mut visit = |node| {
            may_fault |= match node {
                Node::Expr(Expr::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, _, divisor)) => {
                    !matches!(**divisor, Expr::Int(1..))
                }
                Node::Statement(Statement::Call(_) | Statement::Jump(..)) => true,
                _ => false,
            }
        };
        Node::walk_range(self.ir_loop, &mut visit);
        may_fault
    }

    /// Its range may be vast just where the loop around it does not run, as that of `j < size - 1`.
    pub fn range_may_wrap(&self, traced: &TracedLoop) -> bool {
        let is_unsigned = |ty: &ValueType| matches!(ty, ValueType::Int(int) if !int.signed);
        let falls_below_zero = self.ir_loop.counter.as_ref().is_some_and(|counter| {
            let bound = self.top().plus(i128::from(counter.comparison != Comparison::LessOrEqual));
            is_unsigned(&counter.compared_as)
                && self.has_unit_step()
                && !traced.varies(&bound)
                && !traced.cx.is_non_negative(traced.trace.pass.outer, &bound)
        });
        let mut may_wrap = falls_below_zero || has_wrapped(traced, &self.last);
        Node::walk_range(self.ir_loop, &mut |node| {
            may_wrap |= match node {
                Node::Expr(Expr::Binary(BinaryOp::Subtract, ty, ..)) => is_unsigned(ty),
                Node::Expr(Expr::Convert(_, to, from)) => {
                    is_unsigned(to) && matches!(**from, Expr::Binary(BinaryOp::Subtract, ..))
                }
                _ => false,
            }
        });
        may_wrap
    }
}

fn has_wrapped(traced: &TracedLoop, value: &Poly) -> bool {
    value.syms().any(|sym| match traced.cx.symbols.meaning(sym) {
        Meaning::Wrapped(inner, ty) => !ty.signed && inner.constant_term() < 0,
        meaning => meaning.operands().into_iter().any(|it| has_wrapped(traced, it)),
    })
}
