//! Headers whose test does not compare the counter itself: `i + 1 < n`, `i-- > 0`, `--i >= 0`.
//!
//! With signed types the difference moves to the bound: `i < n - 1`. An unsigned bound could wrap
//! round there, so a new counter takes the value that is compared, and the body derives the old one.

use looplens_ir::syntax::c_family::Irregularities;
use looplens_ir::{Expr, Node, Place, Statement, ValueType};
use looplens_source::c_text::occurrences;

use super::start::declares;
use super::{LoopHeader, declaration};
use crate::c_family::body;
use crate::c_family::draft::Draft;
use crate::fix::{Refusal, refuse};
use crate::text::enclosed;

impl LoopHeader<'_> {
    pub(super) fn shifted(
        &self,
        draft: &mut Draft,
        irregular: &Irregularities,
    ) -> Result<String, Refusal> {
        let bound = match irregular.whole_bound {
            Some(bound) => bound.to_string(),
            None => enclosed(self.c_loop.text(&self.counting.bound)?, self.counting.is_loose[1]),
        };
        let keeps_counter = irregular.lead == 0 || self.can_move_lead(irregular);
        let start = self.start(draft, irregular, keeps_counter)?;
        match keeps_counter {
            true => self.with_moved_bound(draft, irregular, &start, &bound),
            false => self.with_new_counter(draft, irregular, &start, &bound),
        }
    }

    fn can_move_lead(&self, irregular: &Irregularities) -> bool {
        let is_signed =
            |ty: &ValueType| matches!(ty, ValueType::Int(int) if int.signed && !int.wraps);
        let mut is_bound_signed = is_signed(&self.counter.compared_as);
        Node::Expr(&self.counter.bound).walk(&mut |node| {
            is_bound_signed &=
                !matches!(node, Node::Expr(Expr::Convert(from, ..)) if !is_signed(from));
        });
        let only_rises = irregular.step_in_test == 0 && self.c_loop.plan.step > Some(0);
        is_bound_signed && (is_signed(&self.counter.variable.ty) || only_rises)
    }

    /// The counter's value before the first test, as an expression of its own type.
    fn start(
        &self,
        draft: &mut Draft,
        irregular: &Irregularities,
        keeps_counter: bool,
    ) -> Result<String, Refusal> {
        let c_loop = self.c_loop;
        if let Some(whole) = &irregular.initialisation {
            let whole = c_loop.text(whole)?;
            draft.needs_scope |= declares(whole);
            draft.prologue.push(format!("{whole};"));
        }
        let Some(start) = &self.counting.start else {
            return Ok(if keeps_counter { self.hoist(draft, self.name) } else { self.name.into() });
        };
        let is_converted = c_loop.ir_loop.setup.iter().any(|statement| {
            matches!(statement, Statement::Assign { value: Expr::Convert(..), .. })
        });
        match c_loop.plan.hoists_start || is_converted {
            true => Ok(self.hoist(draft, c_loop.text(start)?)),
            false => Ok(enclosed(c_loop.text(start)?, self.counting.is_loose[0])),
        }
    }

    fn with_moved_bound(
        &self,
        draft: &mut Draft,
        irregular: &Irregularities,
        start: &str,
        bound: &str,
    ) -> Result<String, Refusal> {
        let (name, first) = (self.name, plus(start, irregular.step_in_test));
        let operator = match (self.operator()?, irregular.lead, self.c_loop.plan.step) {
            ("!=", lead, Some(1..)) if lead != 0 => "<",
            ("!=", lead, _) if lead != 0 => ">",
            (operator, ..) => operator,
        };
        let (operator, lead) = match (operator, irregular.lead) {
            (">", lead @ 1..) => (">=", lead - 1),
            ("<=", lead @ 1..) => ("<", lead - 1),
            ("<", lead @ ..0) => ("<=", lead + 1),
            (">=", lead @ ..0) => (">", lead + 1),
            unchanged => unchanged,
        };
        let condition = format!("{name} {operator} {}", plus(bound, -lead));
        if self.is_live() {
            draft.prologue.push(format!("{name} = {first};"));
            self.keep_last_value(draft, name, &condition);
        }
        let (declared, step) = (self.counter_declaration(irregular)?, self.step(draft, irregular)?);
        Ok(format!("for ({declared} = {first}; {condition}; {step})"))
    }

    fn with_new_counter(
        &self,
        draft: &mut Draft,
        irregular: &Irregularities,
        start: &str,
        bound: &str,
    ) -> Result<String, Refusal> {
        let (c_loop, name, ty) = (self.c_loop, self.name, self.counter_type()?);
        if !matches!(self.counter.variable.ty, ValueType::Int(int) if int.bits >= 32) {
            return refuse(format!("{name} could wrap round in OpenMP's form. Use a wider type"));
        }
        let new =
            draft.fresh_name(c_loop, name, if irregular.lead > 0 { "after" } else { "before" });
        let first = plus(start, irregular.step_in_test + irregular.lead);
        let old = format!("{name} = {};", plus(&new, -irregular.lead));
        if self.is_used_in_body() {
            // A counter from before the loop stays in use, or the compiler would warn of it.
            let is_outer = !self.counting.declares_counter
                && !irregular.is_captured
                && self.counting.start.is_some();
            if is_outer && matches!(draft.directive, Some("parallel for" | "simd")) {
                draft.list("private(", name);
                draft.body_start.push(old.clone());
            } else {
                draft.shadows |= !self.counting.declares_counter;
                draft.body_start.push(declaration(ty, &old));
            }
            body::check_for_hidden_names(c_loop, std::slice::from_ref(&old))?;
        }
        let condition = format!("{new} {} {bound}", self.operator()?);
        let declared = if self.is_live() {
            draft.prologue.push(format!("{} = {first};", declaration(ty, &new)));
            draft.epilogue.push(old);
            self.keep_last_value(draft, &new, &condition);
            new.clone()
        } else {
            c_loop.declare_counter(ty, &new, &mut draft.prologue)
        };
        let mut step = self.step(draft, irregular)?;
        let uses: Vec<_> = occurrences(step.as_bytes(), name).collect();
        uses.into_iter().rev().for_each(|at| step.replace_range(at.range(), &new));
        Ok(format!("for ({declared} = {first}; {condition}; {step})"))
    }

    fn is_used_in_body(&self) -> bool {
        let ir_loop = self.c_loop.ir_loop;
        let mut is_used = !self.c_loop.plan.random_streams.is_empty()
            || self.c_loop.mentions(self.c_loop.form.body.span, self.name);
        for block in [&ir_loop.body, &ir_loop.latch] {
            Node::walk_block(block, &mut |node| {
                is_used |= matches!(node, Node::Place(place @ Place::Variable(_)) if *place == self.counter.variable.place);
            });
        }
        is_used
    }
}

fn plus(operand: &str, amount: i128) -> String {
    let is_decimal = operand == "0" || !operand.starts_with('0');
    match operand.parse::<i128>() {
        Ok(value) if is_decimal => value.saturating_add(amount).to_string(),
        _ if amount == 0 => operand.to_owned(),
        _ => format!("{operand} {} {}", if amount > 0 { '+' } else { '-' }, amount.abs()),
    }
}
