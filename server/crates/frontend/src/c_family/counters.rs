//! Finds a loop's counter, bound and step in its header.

use looplens_ir::syntax::c_family::{Counting, Header, Irregularities};
use looplens_ir::{Comparison, Counter, Expr, IntType, Place, ValueType, VariableId};
use looplens_source::Span;
use tree_sitter::Node;

use super::operators::{comparison, negative, plus};
use super::scope::Entity;
use super::syntax::{Syntax, descendants};
use super::types::{INT, Kind, LONG, Type};
use super::{Lower, Lowerer, unsupported};

/// The function that gives the integer which ends a loop where a floating-point bound does.
const ROUNDED: &str = "rounded bound";

pub(super) fn has_floating_bound(counter: &Counter) -> bool {
    let mut found = false;
    looplens_ir::Node::Expr(&counter.bound).walk(&mut |node| {
        found |= matches!(node, looplens_ir::Node::Expr(Expr::Pure(name, ..)) if &**name == ROUNDED)
    });
    found
}

/// `i < n` and `i++` in the syntax, before they are lowered.
pub(super) struct Counted<'t> {
    name: Node<'t>,
    pub id: VariableId,
    ty: Type,
    test: Node<'t>,
    comparison: Comparison,
    /// `while (n--)` and `for (; n; n--)` have none, and compare with zero.
    bound: Option<Node<'t>>,
    /// These two are those of [`Irregularities`].
    lead: i128,
    pub step_in_test: i128,
    /// The rest of `i < n && more`.
    pub more: Option<Node<'t>>,
    pub step: Node<'t>,
    /// What is added, if not 1, and whether it is subtracted instead.
    amount: (Option<Node<'t>>, bool),
}

impl<'t> Lowerer<'t> {
    /// With `inside`, the step stands at the end of that body, which must not declare its names anew.
    pub(super) fn counted(
        &mut self,
        clause: Node<'t>,
        steps: &[Node<'t>],
        inside: Option<Node<'t>>,
    ) -> Option<Counted<'t>> {
        let mut test =
            if clause.kind() == "condition_clause" { clause.field("value")? } else { clause }
                .without_parentheses();
        let mut more = None;
        if test.field("operator").is_some_and(|operator| operator.kind() == "&&") {
            (test, more) = (test.field("left")?.without_parentheses(), test.field("right"));
        }
        let sides = match (test.kind(), test.field("left"), test.field("right")) {
            ("update_expression" | "identifier", ..) => vec![(test, Comparison::NotEqual, None)],
            ("binary_expression", Some(left), Some(right)) => {
                let relation = comparison(self.operator(test.field("operator")?))?;
                vec![(left, relation, Some(right)), (right, relation.mirrored(), Some(left))]
            }
            _ => return None,
        };
        sides.into_iter().find_map(|(side, comparison, bound)| {
            let side = side.without_parentheses();
            let (name, lead, step_in_test) = self.counter_in(side)?;
            let Entity::Variable(id, ty, None) =
                self.lookup(&self.spelling(name)).filter(|_| name.kind() == "identifier")?
            else {
                return None;
            };
            let counts = (matches!(ty.kind, Kind::Int(_))
                || ty.target().is_some() && lead == 0 && step_in_test == 0)
                && !ty.is_volatile
                && !self.thread_locals.contains(&id);
            let steps = if step_in_test == 0 { steps } else { &[side] };
            let mut steps = steps.iter().filter(|step| self.check_text(**step).is_ok());
            let (step, amount) = steps
                .find_map(|step| Some((*step, self.step_of(step.without_parentheses(), name)?)))?;
            let is_hidden =
                step_in_test == 0 && inside.is_some_and(|body| self.declares_any_of(body, step));
            (counts && !is_hidden).then_some(Counted {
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
                amount,
            })
        })
    }

    /// The `i` of `i`, `i + 1`, `i--` or `--i`, with its lead and the step that is taken there.
    fn counter_in(&mut self, side: Node<'t>) -> Option<(Node<'t>, i128, i128)> {
        let operator = side.field("operator");
        Some(match (side.kind(), operator.map(|it| it.kind())) {
            ("binary_expression", Some(sign @ ("+" | "-"))) => {
                let amount = self.constant_of(side.field("right")?)?;
                (side.field("left")?, if sign == "+" { amount } else { -amount }, 0)
            }
            ("update_expression", Some(sign)) => {
                let step = if sign == "++" { 1 } else { -1 };
                let is_prefix = operator?.start_byte() == side.start_byte();
                let name = side.field("argument")?.without_parentheses();
                (name, if is_prefix { 0 } else { -step }, step)
            }
            _ => (side, 0, 0),
        })
    }

    /// In `i++, k = i` a later step sees the next value, where the IR steps the counter last.
    pub(super) fn is_read_after_its_step(&self, counted: &Counted<'t>, steps: &[Node<'t>]) -> bool {
        let later = steps.iter().skip_while(|step| **step != counted.step).skip(1);
        later
            .flat_map(|step| descendants(*step))
            .any(|it| self.spelling(it) == self.spelling(counted.name))
    }

    fn declares_any_of(&self, body: Node<'t>, step: Node<'t>) -> bool {
        let declarations = body.parts().into_iter().filter(|part| part.kind() == "declaration");
        declarations
            .flat_map(|part| part.fields("declarator"))
            .filter_map(|it| descendants(it).find(|inner| inner.kind() == "identifier"))
            .any(|name| descendants(step).any(|used| self.spelling(used) == self.spelling(name)))
    }

    /// What `i++`, `i -= s` or `i = i + s` adds to `name`.
    fn step_of(&self, step: Node<'t>, name: Node<'t>) -> Option<(Option<Node<'t>>, bool)> {
        let is_name = |node: Option<Node<'t>>| {
            node.is_some_and(|node| {
                self.spelling(node.without_parentheses()) == self.spelling(name)
            })
        };
        let (operator, right) = (step.field("operator")?.kind(), step.field("right"));
        is_name(step.field("argument").or(step.field("left"))).then_some(())?;
        match (operator, right.map(Syntax::without_parentheses)) {
            ("++" | "--", _) => Some((None, operator == "--")),
            ("+=" | "-=", _) => Some((right, operator == "-=")),
            ("=", Some(sum)) => {
                match sum.field("operator").filter(|_| sum.kind() == "binary_expression")?.kind() {
                    sign @ ("+" | "-") if is_name(sum.field("left")) => {
                        Some((sum.field("right"), sign == "-"))
                    }
                    "+" if is_name(sum.field("right")) => Some((sum.field("left"), false)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The value of `1e6` as a bound.
    fn whole_bound(&self, bound: Option<Node<'t>>) -> Option<i128> {
        let Some(bound) = bound else { return Some(0) };
        let spelling = self.spelling(bound.without_parentheses());
        let value: f64 = spelling
            .parse()
            .ok()
            .filter(|_| spelling.contains(['.', 'e', 'E']) && !spelling.contains(['n', 'N']))?;
        (value.fract() == 0.0 && value.abs() < 1e15).then_some(value as i128)
    }

    pub(super) fn counter(&mut self, counted: &Counted<'t>) -> Lower<Counter> {
        let (bound, bound_type) = match (counted.bound, self.whole_bound(counted.bound)) {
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
        let (code, step) = self.block(|lowerer| {
            counted
                .amount
                .0
                .map_or(Ok((Expr::Int(1), LONG.into())), |amount| lowerer.rvalue(amount))
        });
        let (step, step_type) = step?;
        if !code.is_empty() || !step_type.is_integer() {
            return unsupported("has a step that is not a plain integer");
        }
        Ok(Counter {
            variable: self
                .at(counted.name)
                .access(Place::Variable(counted.id), self.value_type(&counted.ty)),
            comparison: counted.comparison,
            compared_as: self.value_type(&compared),
            bound,
            step: if counted.amount.1 { negative(step) } else { step },
        })
    }

    /// The step that the test takes before the first iteration. If the test compares the value from
    /// before it, the loop runs only where this step does not wrap round.
    pub(super) fn first_step(&mut self, counted: &Counted<'t>, counter: &Counter) {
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
        self.store(variable.place.clone(), variable.ty.clone(), value, &at);
    }

    pub(super) fn header_form(
        &self,
        node: Node<'t>,
        counted: &Counted<'t>,
        other_steps: &[Node<'t>],
        step_statement: Option<Node<'t>>,
    ) -> Header {
        let first = node.field("initializer");
        let declarators = first.map(|first| first.fields("declarator")).unwrap_or_default();
        let setting = if let [only] = declarators[..] {
            Some(only)
        } else {
            first.filter(|first| first.kind() == "assignment_expression")
        };
        let sets_counter = |setting: &Node<'t>| {
            let target = setting
                .field("left")
                .or_else(|| descendants(*setting).find(|name| name.kind() == "identifier"));
            setting.part("=").is_some()
                && target.is_some_and(|target| self.spelling(target) == self.spelling(counted.name))
        };
        let start = setting
            .filter(sets_counter)
            .and_then(|setting| setting.field("value").or(setting.field("right")))
            .filter(|start| !start.kind().ends_with("_list"));
        let closing = node.field("body").and_then(|body| body.prev_sibling()).unwrap_or(node);
        let is_loose = |operand: Node| match operand.kind() {
            "binary_expression" => !operand
                .field("operator")
                .is_some_and(|it| matches!(it.kind(), "+" | "-" | "*" | "/" | "%")),
            kind => matches!(kind, "conditional_expression" | "assignment_expression"),
        };
        let counting = Counting {
            is_loose: [start, counted.bound].map(|operand| operand.is_some_and(is_loose)),
            header: self.text.site(Span::new(node.start_byte(), closing.end_byte())),
            start: start.map(|start| self.site(start)),
            declares_counter: start.is_some() && !declarators.is_empty(),
            condition: self.site(counted.test),
            bound: self.site(counted.bound.unwrap_or(counted.test)),
            step: self.site(counted.step),
        };
        let without_semicolon = |first: Node<'t>| {
            self.text.site(Span::new(
                first.start_byte(),
                first.part(";").map_or(first.end_byte(), |end| end.start_byte()),
            ))
        };
        let irregularities = Irregularities {
            initialisation: first.filter(|_| start.is_none()).map(without_semicolon),
            other_steps: other_steps.iter().map(|step| self.site(*step)).collect(),
            step_statement: step_statement.map(|statement| self.site(statement)),
            whole_bound: self.whole_bound(counted.bound),
            lead: counted.lead,
            step_in_test: counted.step_in_test,
        };
        let is_plain = start.is_some()
            && other_steps.is_empty()
            && (counted.lead, counted.step_in_test) == (0, 0)
            && irregularities.whole_bound.is_none()
            && node.field("condition") == Some(counted.test);
        if is_plain {
            Header::Canonical(counting)
        } else {
            Header::Irregular(counting, irregularities)
        }
    }
}
