//! Finds a loop's counter, bound and step in its header.

use looplens_ir::form::c_family::{Counting, Header, Irregularities};
use looplens_ir::{Comparison, Counter, Expr, IntType, Place, ValueType, VariableId};
use looplens_source::Span;
use tree_sitter::Node;

use super::operators::{comparison, negative};
use super::scope::Entity;
use super::syntax::{Syntax, descendants};
use super::types::{Kind, LONG, Type};
use super::{Lower, Lowerer, unsupported};

/// `i < n` and `i++` in the syntax, before they are lowered.
pub(super) struct Counted<'t> {
    name: Node<'t>,
    pub id: VariableId,
    ty: Type,
    test: Node<'t>,
    comparison: Comparison,
    bound: Node<'t>,
    /// The `1` of `i + 1 < n`.
    pub lead: i128,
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
        if test.field("operator")?.kind() == "&&" {
            (test, more) = (test.field("left")?.without_parentheses(), test.field("right"));
        }
        let relation = comparison(
            test.field("operator").filter(|_| test.kind() == "binary_expression")?.kind(),
        )?;
        let (left, right) = (test.field("left")?, test.field("right")?);
        [(left, relation, right), (right, relation.mirrored(), left)].into_iter().find_map(
            |(side, comparison, bound)| {
                let (mut name, mut lead) = (side.without_parentheses(), 0);
                if name.kind() == "binary_expression" && name.field("operator")?.kind() == "+" {
                    (lead, name) = (self.constant_of(name.field("right")?)?, name.field("left")?);
                }
                let Entity::Variable(id, ty, None) =
                    self.lookup(&self.spelling(name)).filter(|_| name.kind() == "identifier")?
                else {
                    return None;
                };
                let counts = (matches!(ty.kind, Kind::Int(_))
                    || ty.target().is_some() && lead == 0)
                    && !ty.is_volatile
                    && !self.thread_locals.contains(&id);
                let (step, amount) =
                    steps.iter().filter(|step| self.check_text(**step).is_ok()).find_map(
                        |step| Some((*step, self.step_of(step.without_parentheses(), name)?)),
                    )?;
                let declarations = inside
                    .map(Syntax::parts)
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|part| part.kind() == "declaration");
                let mut declared = declarations
                    .flat_map(|part| part.fields("declarator"))
                    .filter_map(|declarator| {
                        descendants(declarator).find(|inner| inner.kind() == "identifier")
                    });
                let is_hidden = declared.any(|inner| {
                    descendants(step).any(|used| self.spelling(used) == self.spelling(inner))
                });
                (counts && !is_hidden).then_some(Counted {
                    name,
                    id,
                    ty,
                    test,
                    comparison,
                    bound,
                    lead,
                    more,
                    step,
                    amount,
                })
            },
        )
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
    fn whole_bound(&self, bound: Node<'t>) -> Option<i128> {
        let spelling = self.spelling(bound.without_parentheses());
        let value: f64 = spelling
            .parse()
            .ok()
            .filter(|_| spelling.contains(['.', 'e', 'E']) && !spelling.contains(['n', 'N']))?;
        (value.fract() == 0.0 && value.abs() < 1e15).then_some(value as i128)
    }

    pub(super) fn counter(&mut self, counted: &Counted<'t>) -> Lower<Counter> {
        let (bound, bound_type) = match self.whole_bound(counted.bound) {
            Some(whole) => (Expr::Int(whole), LONG.into()),
            None => self.rvalue(counted.bound)?,
        };
        let compared = match counted.ty.target() {
            Some(_) if bound_type.target().is_some() => counted.ty.unqualified(),
            None if bound_type.is_integer() => counted.ty.common(&bound_type),
            _ => return unsupported("compares its counter with another kind of value"),
        };
        let mut bound =
            if compared.is_integer() { self.convert(bound, &bound_type, &compared) } else { bound };
        if counted.lead != 0 {
            bound = Expr::binary(
                looplens_ir::BinaryOp::Subtract,
                ValueType::Int(IntType::INDEX),
                bound,
                Expr::Int(counted.lead),
            );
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
        let counting = Counting {
            header: self.text.site(Span::new(node.start_byte(), closing.end_byte())),
            start: start.map(|start| self.site(start)),
            declares_counter: start.is_some() && !declarators.is_empty(),
            condition: self.site(counted.test),
            bound: self.site(counted.bound),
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
        };
        let is_plain = start.is_some()
            && other_steps.is_empty()
            && irregularities.whole_bound.is_none()
            && node.field("condition") == Some(counted.test);
        if is_plain {
            Header::Canonical(counting)
        } else {
            Header::Irregular(counting, irregularities)
        }
    }
}
