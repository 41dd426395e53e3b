//! One counted loop of a nest, as the trace of the nest's outermost loop saw it.

use std::ops::Range;

use looplens_ir::{BinaryOp, Expr, Loop, Node, Statement};
use looplens_ir::{BodyPart, BodyPartKind};
use looplens_symbolic::program::Var;
use looplens_symbolic::{Event, Fact, LoopPass, Phase, Poly, Root, ScopeId};

use super::super::{Judge, Role};
use crate::Proof;

pub(super) struct Level<'j, 'a> {
    pub subject: &'a Loop,
    pub pass: &'j LoopPass,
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

impl Level<'_, '_> {
    pub fn line(&self) -> u32 {
        self.subject.site.line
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
}

/// The loop that a part of a body is, if it is a counted one.
pub(super) fn loop_of<'a>(outer: &'a Loop, part: &BodyPart) -> Option<&'a Loop> {
    let found = outer.body.iter().rev().find_map(|statement| match statement {
        Statement::Loop(inner) if part.site.span.encloses(inner.site.span) => Some(&**inner),
        _ => None,
    });
    found.filter(|inner| part.kind == BodyPartKind::Loop && inner.counter.is_some())
}

/// The loop, and each that is the whole body of the one before.
pub(super) fn perfect_nest(outer: &Loop) -> Vec<&Loop> {
    let nest = std::iter::successors(Some(outer), |outer| match &outer.parts[..] {
        [only] => loop_of(outer, only),
        _ => None,
    });
    nest.collect()
}

impl<'j, 'a> Judge<'j, '_, 'a> {
    pub(super) fn level(&self, subject: &'a Loop) -> Proof<Level<'j, 'a>> {
        let (trace, line) = (self.trace, subject.site.line);
        let is_traced = std::ptr::eq(subject, self.subject);
        let (pass, events) = match trace.nested.get(&subject.id) {
            _ if is_traced => (&trace.pass, 0..trace.events.len()),
            Some(nested) => (&nested.pass, nested.events.clone()),
            None => return Err(format!("the loop on line {line} never runs")),
        };
        let record = &self.cx.loops[&pass.iteration];
        let counted = || {
            let id = subject.counter.as_ref()?.variable.place.variable()?;
            let count = pass.count.as_ref().filter(|_| record.is_complete)?;
            Some((id, count.first.as_int()?.clone(), record.last.clone()?, count.step.clone()))
        };
        let (id, first, last, step) = counted().ok_or_else(|| {
            format!("the loop on line {line} may not take an integer through a fixed range")
        })?;
        let is_header = |index: &usize| match &trace.events[*index] {
            event if is_traced => event.phase != Phase::Body,
            event if events.contains(index) => !self.is_in_body(event, pass),
            event => {
                event.phase == Phase::Body
                    && *index < events.start
                    && subject.site.span.encloses(event.at.site.span)
            }
        };
        let header = (0..trace.events.len()).filter(is_header).collect();
        let counter = self.cx.program.var(self.func.unit, id);
        Ok(Level { subject, pass, counter, first, last, step, events, header })
    }

    pub(super) fn is_in_body(&self, event: &Event, pass: &LoopPass) -> bool {
        self.cx.scopes.common(event.scope, pass.inner) == pass.inner
    }

    /// It has the same range in every iteration of the traced loop.
    pub(super) fn has_fixed_range(&self, level: &Level) -> bool {
        ![&level.first, &level.last, &level.step].iter().any(|poly| self.varies(poly))
    }

    pub(super) fn is_sure_to_run(&self, level: &Level) -> bool {
        self.cx.is_non_negative(self.trace.pass.outer, &level.last)
    }

    /// Not every path from the scope `outer` gets to `scope`.
    pub(super) fn is_guarded(&self, scope: ScopeId, outer: ScopeId) -> bool {
        self.cx.scopes.below(scope, outer).any(|(_, fact)| matches!(fact, Fact::Guard(_)))
    }

    /// No branch or `continue` stands between the start of one loop's body and the other loop.
    pub(super) fn check_always_reached(&self, outer: &Level, inner: &Level) -> Proof<()> {
        match self.is_guarded(inner.pass.outer, outer.pass.inner) {
            true => Err(format!("some iterations skip the loop on line {}", inner.line())),
            false => Ok(()),
        }
    }

    /// Frees a loop's uses of its own counter from the order, and gives the reads of its header
    /// that must see the same values at any time. The counters of `enclosing` are not among them.
    pub(super) fn set_header_apart(
        &mut self,
        level: &Level,
        enclosing: &[&Level],
    ) -> Proof<Vec<usize>> {
        let is_counter = |event: &Event, level: &Level| matches!(event.location.root, Root::Object(var, _) if var == level.counter);
        for index in level.events.clone() {
            if is_counter(self.event(index), level) {
                self.roles.insert(index, Role::Private);
            }
        }
        let mut reads = Vec::new();
        for &index in &level.header {
            match self.event(index) {
                event if event.writes && is_counter(event, level) => {}
                event if event.writes => {
                    return Err(format!(
                        "the header on line {} changes {}",
                        level.line(),
                        event.text
                    ));
                }
                event if enclosing.iter().any(|outer| is_counter(event, outer)) => {}
                _ => reads.push(index),
            }
        }
        Ok(reads)
    }

    /// The loop's counter is used nowhere else, unless it has been set there first. That is known
    /// once the scratch variables have their roles.
    pub(super) fn check_counter_is_own(&self, level: &Level) -> Proof<()> {
        let mut others = self.events().filter(|(index, event)| {
            matches!(event.location.root.base(), Root::Object(var, _) if *var == level.counter)
                && !self.roles.contains_key(index)
                && !level.header.contains(index)
        });
        match others.next() {
            Some((_, used)) => Err(format!(
                "line {} uses {} outside the loop that counts it",
                used.at.site.line,
                self.variable(level.counter).name
            )),
            None => Ok(()),
        }
    }

    /// Computing its range could crash where the serial program would not have got to it.
    pub(super) fn header_may_fault(&self, level: &Level) -> bool {
        let mut may_fault = level.header.iter().any(|index| {
            let event = self.event(*index);
            !event.writes && !self.is_always_there(&event.location)
        });
        let mut visit = |node| {
            may_fault |= match node {
                Node::Expr(Expr::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, _, divisor)) => {
                    !matches!(**divisor, Expr::Int(1..))
                }
                Node::Statement(Statement::Call(_) | Statement::Jump(..)) => true,
                _ => false,
            }
        };
        Node::walk_block(&level.subject.setup, &mut visit);
        Node::walk_block(&level.subject.test, &mut visit);
        level
            .subject
            .counter
            .iter()
            .for_each(|counter| Node::Expr(&counter.bound).walk(&mut visit));
        may_fault
    }
}
