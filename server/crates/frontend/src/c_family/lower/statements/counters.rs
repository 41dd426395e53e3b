//! Recognises a loop's counter, bound and step in its header.
//!
//! For `for (k = 0; i + 1 < n && ok; k++, i += 2)`:
//!
//! 1. What follows `&&` is set aside, and will be a `break` at the top of the body.
//! 2. Each side of the comparison is tried as a variable plus a constant. `i + 1` is `i`, with a
//!    *lead* of 1.
//! 3. The steps are searched for one that adds to that variable: `i += 2`. The rest is the latch.
//! 4. The lead moves to the other side, which gives the counter `i < n - 1, step 2`.
//!
//! Only the syntax is matched here. Whether the body changes the counter or its bound is for the
//! analysis to find.

use looplens_ir::syntax::c_family::{Counting, Header, Irregularities};
use looplens_ir::{self as ir, Comparison, Counter, Expr, IntType, Place, ValueType, VariableId};
use looplens_source::Span;

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::constants::{comparison, negative, plus};
use crate::c_family::lower::value::has_node;
use crate::c_family::resolve::{Entity, Evaluator};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{INT, Kind, LONG, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// The function that gives the integer which ends a loop where a floating-point bound does.
const ROUNDED: &str = "rounded bound";

pub fn has_floating_bound(counter: &Counter) -> bool {
    let is_rounded =
        |it: ir::Node| matches!(it, ir::Node::Expr(Expr::Pure(name, ..)) if &**name == ROUNDED);
    has_node(ir::Node::Expr(&counter.bound), is_rounded)
}

/// `i < n` and `i++` in the syntax, before they are lowered.
pub struct CounterSyntax<'t> {
    name: CNode<'t>,
    pub id: VariableId,
    ty: Type,
    test: CNode<'t>,
    comparison: Comparison,
    /// `while (n--)` and `for (; n; n--)` have none, and compare with zero.
    bound: Option<CNode<'t>>,
    /// These two are those of [`Irregularities`].
    lead: i128,
    pub step_in_test: i128,
    /// The rest of `i < n && more`.
    pub more: Option<CNode<'t>>,
    pub step: CNode<'t>,
    stride: StepAmount<'t>,
}

/// What a step adds or subtracts, if that is not 1.
enum StepAmount<'t> {
    Up(Option<CNode<'t>>),
    Down(Option<CNode<'t>>),
}

impl<'t> Lowerer<'t> {
    /// `last` is the statement at the end of a `while`, which has no `steps`.
    pub(super) fn counted(
        &mut self,
        clause: CNode<'t>,
        steps: &[CNode<'t>],
        last: Option<CNode<'t>>,
    ) -> Option<CounterSyntax<'t>> {
        self.file.check_text(clause).ok()?;
        let test = if clause.is(ConditionClause) { clause.field("value")? } else { clause };
        let (mut test, mut more) = (test.without_parentheses(), None);
        if test.operator() == "&&" {
            (test, more) = (test.field("left")?.without_parentheses(), test.field("right"));
        }
        let sides = match (test.kind(), test.field("left"), test.field("right")) {
            (UpdateExpression | Identifier, ..) => vec![(test, Comparison::NotEqual, None)],
            (BinaryExpression, Some(left), Some(right)) => {
                let relation = comparison(test.operator())?;
                vec![(left, relation, Some(right)), (right, relation.mirrored(), Some(left))]
            }
            _ => return None,
        };
        let candidates =
            Vec::from_iter(steps.iter().copied().chain(last.and_then(CNode::first_part)));
        let found = sides.into_iter().find_map(|(side, comparison, bound)| {
            let side = side.without_parentheses();
            let (name, lead, step_in_test) = self.counter_in(side)?;
            let named = self.symbols.lookup(&name.spelling()).filter(|_| name.is(Identifier));
            let Entity::Variable(id, ty, None) = named? else { return None };
            let is_plain_pointer = ty.target().is_some() && (lead, step_in_test) == (0, 0);
            let counts = (matches!(ty.kind, Kind::Int(_)) || is_plain_pointer)
                && !ty.is_volatile
                && !self.thread_locals.contains(&id);
            let steps = if step_in_test == 0 { &candidates[..] } else { &[side] };
            let mut steps = steps.iter().filter(|step| self.file.check_text(**step).is_ok());
            let (step, stride) = steps.find_map(|it| Some((*it, stride_of(*it, name)?)))?;
            let body = last.and_then(CNode::parent).filter(|_| step_in_test == 0);
            (counts && !body.is_some_and(|body| declares_any_of(body, step))).then_some(())?;
            Some(CounterSyntax {
                name,
                id,
                ty,
                test,
                comparison,
                bound,
                lead,
                step_in_test,
                more,
                step,
                stride,
            })
        })?;
        // In `i++, k = i` a later step sees the next value, where the IR steps the counter last.
        let later = steps.iter().skip_while(|step| **step != found.step).skip(1);
        later
            .flat_map(|it| it.descendants())
            .all(|it| it.bytes() != found.name.bytes())
            .then_some(found)
    }

    /// The `i` of `i`, `i + 1`, `i--` or `--i`, with its lead and the step that is taken there.
    fn counter_in(&mut self, side: CNode<'t>) -> Option<(CNode<'t>, i128, i128)> {
        Some(match (side.kind(), side.operator()) {
            (BinaryExpression, sign @ ("+" | "-")) => {
                let amount = self.constant_of(side.field("right")?)?;
                (side.field("left")?, if sign == "+" { amount } else { -amount }, 0)
            }
            (UpdateExpression, sign) => {
                let step = if sign == "++" { 1 } else { -1 };
                let is_prefix = side.field("operator")?.start_byte() == side.start_byte();
                let name = side.field("argument")?.without_parentheses();
                (name, if is_prefix { 0 } else { -step }, step)
            }
            _ => (side, 0, 0),
        })
    }

    pub(super) fn counter(&mut self, counted: &CounterSyntax<'t>) -> Result<Counter> {
        let (bound, bound_type) = match (counted.bound, whole_bound(counted.bound)) {
            (None, _) => (Expr::Int(0), INT.into()),
            (_, Some(whole)) => (Expr::Int(whole), LONG.into()),
            (Some(bound), None) => self.rvalue(bound)?,
        };
        let is_ordered = !matches!(counted.comparison, Comparison::Equal | Comparison::NotEqual);
        let (bound, bound_type) = match bound_type.kind {
            Kind::Float(_) if is_ordered && (counted.lead, counted.step_in_test) == (0, 0) => {
                let ty = Type::from(LONG);
                (Expr::Pure(ROUNDED.into(), self.value_type(&ty), vec![bound]), ty)
            }
            _ => (bound, bound_type),
        };
        let compared = match counted.ty.target() {
            Some(_) if bound_type.target().is_some() => counted.ty.unqualified(),
            None if bound_type.is_integer() => counted.ty.common(&bound_type),
            _ => return unsupported("compares its counter with another kind of value"),
        };
        // Below zero, such a comparison would see a huge value.
        let is_unsigned = |ty: &Type| matches!(ty.kind, Kind::Int(int) if !int.signed);
        let may_wrap = match counted.step_in_test {
            0 => counted.lead < 0,
            _ => !is_unsigned(&counted.ty),
        };
        if may_wrap && is_unsigned(&compared) {
            return unsupported("compares a value that may be negative as unsigned");
        }
        let mut bound =
            if compared.is_integer() { self.convert(bound, &bound_type, &compared) } else { bound };
        if counted.lead != 0 {
            bound = plus(bound, -counted.lead);
        }
        let (StepAmount::Up(amount) | StepAmount::Down(amount)) = counted.stride;
        let (code, step) =
            self.block(|it| amount.map_or(Ok((Expr::Int(1), LONG.into())), |node| it.rvalue(node)));
        let (step, step_type) = step?;
        if !code.is_empty() || !step_type.is_integer() {
            return unsupported("has a step that is not a plain integer");
        }
        let variable = self.at(counted.name).place(Place::Variable(counted.id), counted.ty.clone());
        Ok(Counter {
            variable: self.access(&variable)?,
            comparison: counted.comparison,
            compared_as: self.value_type(&compared),
            bound,
            step: if let StepAmount::Down(_) = counted.stride { negative(step) } else { step },
        })
    }

    /// The step that the test takes before the first iteration. If the test compares the value from
    /// before it, the loop runs only where this step does not wrap round.
    pub(super) fn first_step(&mut self, counted: &CounterSyntax<'t>, counter: &Counter) {
        if counted.step_in_test == 0 {
            return;
        }
        let (variable, at) = (&counter.variable, self.at(counted.name));
        let mut value = plus(Expr::load(variable.clone()), counted.step_in_test);
        if counted.lead == 0
            && !matches!(variable.ty, ValueType::Int(int) if !int.wraps && int.bits >= 32)
        {
            value =
                Expr::Convert(ValueType::Int(IntType::INDEX), variable.ty.clone(), value.into());
        }
        self.out.store(variable.place.clone(), variable.ty.clone(), value, &at);
    }

    /// Where the parts of the header stand, for the code that rewrites it.
    pub(super) fn header_form(
        &self,
        node: CNode<'t>,
        counted: &CounterSyntax<'t>,
        counter: &Counter,
        other_steps: &[CNode<'t>],
        step_statement: Option<CNode<'t>>,
    ) -> Header {
        let site = |node: CNode<'t>| self.file.site(node);
        let from = |first: CNode, end| self.file.text.site(Span::new(first.start_byte(), end));
        let first = node.field("initializer");
        let start = first.and_then(|first| start_of(first, counted.name));
        let closing = node.field("body").and_then(CNode::prev_sibling).unwrap_or(node);
        let is_loose = |operand: CNode| match operand.kind() {
            BinaryExpression => !matches!(operand.operator(), "+" | "-" | "*" | "/" | "%"),
            kind => matches!(kind, ConditionalExpression | AssignmentExpression),
        };
        let counting = Counting {
            is_loose: [start, counted.bound].map(|operand| operand.is_some_and(is_loose)),
            header: from(node, closing.end_byte()),
            start: start.map(site),
            declares_counter: start.is_some() && first.is_some_and(|it| it.is(Declaration)),
            condition: site(counted.test),
            bound: site(counted.bound.unwrap_or(counted.test)),
            step: site(counted.step),
        };
        let without_semicolon =
            |it: CNode| from(it, it.token(";").map_or(it.end_byte(), |end| end.start_byte()));
        let irregularities = Irregularities {
            initialisation: first.filter(|_| start.is_none()).map(without_semicolon),
            other_steps: other_steps.iter().copied().map(site).collect(),
            step_statement: step_statement.map(site),
            whole_bound: whole_bound(counted.bound),
            lead: counted.lead,
            step_in_test: counted.step_in_test,
            computes_step: self.computes_step(counted),
            is_captured: self.is_captured(counted.id),
        };
        let is_plain = start.is_some()
            && other_steps.is_empty()
            && (counted.lead, counted.step_in_test) == (0, 0)
            && irregularities.whole_bound.is_none()
            && !(irregularities.is_captured || irregularities.computes_step)
            && node.field("condition") == Some(counted.test)
            && self.is_spelt_for_openmp(counted, counter);
        if is_plain {
            Header::Canonical(counting)
        } else {
            Header::Irregular(counting, irregularities)
        }
    }

    /// g++ takes no parentheses around the counter, and `!=` goes only with a step that is plainly 1.
    fn is_spelt_for_openmp(&self, counted: &CounterSyntax<'t>, counter: &Counter) -> bool {
        let is_wrapped = |it: CNode| {
            it.is(ParenthesizedExpression)
                && it.without_parentheses().bytes() == counted.name.bytes()
        };
        let (StepAmount::Up(amount) | StepAmount::Down(amount)) = counted.stride;
        let is_plainly_one = matches!(counter.step, Expr::Int(1 | -1))
            && amount.is_none_or(|it| it.without_parentheses().is(NumberLiteral));
        let mut parts = counted.test.descendants().chain(counted.step.descendants());
        !(self.file.is_cpp && parts.any(is_wrapped))
            && (counted.comparison != Comparison::NotEqual || is_plainly_one)
    }

    fn computes_step(&self, counted: &CounterSyntax<'t>) -> bool {
        let is_call = |it: CNode| matches!(it.kind(), CallExpression | SubscriptExpression);
        self.file.is_cpp && counted.step.descendants().any(is_call)
    }

    fn is_captured(&self, counter: VariableId) -> bool {
        let is_own = || self.symbols.locals(|_| false).iter().any(|(id, _)| *id == counter);
        self.file.is_cpp && self.out.is_automatic(counter) && !is_own()
    }
}

/// The `0` of `i = 0` or `int i = 0`, if that is all that a loop does first.
fn start_of<'t>(first: CNode<'t>, counter: CNode) -> Option<CNode<'t>> {
    let setting = match first.fields("declarator")[..] {
        [only] => only,
        _ => Some(first).filter(|first| first.is(AssignmentExpression))?,
    };
    let target = setting.field("left").or_else(|| setting.first_identifier())?;
    let start = setting.field("value").or(setting.field("right"))?;
    (setting.has("=") && target.bytes() == counter.bytes() && !start.is_list()).then_some(start)
}

/// The body declares a name of the step anew, so that the step does not mean the counter.
fn declares_any_of(body: CNode, step: CNode) -> bool {
    let declarations = body.parts().into_iter().filter(|part| part.is(Declaration));
    let mut names =
        declarations.flat_map(|it| it.fields("declarator")).filter_map(CNode::first_identifier);
    names.any(|name| step.descendants().any(|used| used.bytes() == name.bytes()))
}

/// What `i++`, `i -= s` or `i = i + s` adds to `name`.
fn stride_of<'t>(step: CNode<'t>, name: CNode) -> Option<StepAmount<'t>> {
    let is_name = |node: Option<CNode>| {
        node.is_some_and(|it| it.without_parentheses().bytes() == name.bytes())
    };
    let step = step.without_parentheses();
    is_name(step.field("argument").or(step.field("left"))).then_some(())?;
    let right = step.field("right");
    let sum = right.map(CNode::without_parentheses).filter(|sum| sum.is(BinaryExpression));
    let (a, b) = sum.map_or((None, None), |sum| (sum.field("left"), sum.field("right")));
    match (step.operator(), sum.map(CNode::operator)) {
        ("++" | "+=", _) => Some(StepAmount::Up(right)),
        ("--" | "-=", _) => Some(StepAmount::Down(right)),
        ("=", Some("+")) if is_name(a) => Some(StepAmount::Up(b)),
        ("=", Some("+")) if is_name(b) => Some(StepAmount::Up(a)),
        ("=", Some("-")) if is_name(a) => Some(StepAmount::Down(b)),
        _ => None,
    }
}

/// The value of `1e6` as a bound.
fn whole_bound(bound: Option<CNode>) -> Option<i128> {
    let Some(bound) = bound else { return Some(0) };
    let spelling = bound.without_parentheses().spelling();
    let is_floating = spelling.contains(['.', 'e', 'E']) && !spelling.contains(['n', 'N']);
    let value = spelling.parse::<f64>().ok().filter(|_| is_floating)?;
    (value.fract() == 0.0 && value.abs() < 1e15).then_some(value as i128)
}
