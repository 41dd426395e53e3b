//! Lowers `if` and `switch`.

use looplens_ir::{BinaryOp, Block, Comparison, Effect, Expr, Jump, Statement, ValueType};

use super::jumps::Breakable;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::builder::if_then;
use crate::c_family::lower::value::{CValue, any_value};
use crate::c_family::resolve::Evaluator;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::unsupported::{Result, unsupported};

/// The cases of a `switch` that share their statements.
struct Case {
    test: Expr,
    is_default: bool,
    code: Block,
}

impl<'t> Lowerer<'t> {
    /// Lowers what the parentheses of an `if`, a `while` or a `switch` declare, and gives the
    /// expression that they test.
    fn tested(&mut self, clause: CNode<'t>) -> CNode<'t> {
        let Some(value) = clause.field("value").filter(|_| clause.is(ConditionClause)) else {
            return clause;
        };
        if clause.has_error() {
            return clause;
        }
        self.statements(clause.field("initializer").and_then(CNode::first_part));
        if !value.is(Declaration) {
            return value;
        }
        self.resolver().declaration(value);
        value.field("declarator").and_then(CNode::declared_name).unwrap_or(value)
    }

    /// Lowers the value that a clause tests with `finish`, or else the clause as opaque.
    fn with_tested<T>(
        &mut self,
        clause: CNode<'t>,
        finish: impl FnOnce(&mut Self, CValue) -> Result<T>,
    ) -> Option<T> {
        let tested = self.tested(clause);
        let whole = if self.file.check_text(clause).is_ok() { tested } else { clause };
        self.or_opaque(whole, |it| it.expression(tested).and_then(|value| finish(it, value)))
    }

    pub(super) fn condition_or_opaque(&mut self, clause: CNode<'t>) -> Expr {
        let truth = self.with_tested(clause, |lowerer, value| lowerer.truth(&value));
        truth.unwrap_or_else(|| any_value(ValueType::Bool))
    }

    pub(super) fn if_statement(&mut self, node: CNode<'t>) -> Result<()> {
        let clause = node.required("condition")?;
        let condition = self.condition_or_opaque(clause);
        let then = self.sub_block(node.field("consequence"));
        // The `else` of a guarded fix is the original loop, kept on purpose.
        let is_fallback = matches!(then.last(), Some(Statement::Loop(it)) if it.directive.is_some())
            || then.iter().any(|it| matches!(it, Statement::Effect(Effect::Region, _)))
            || self.tests_for_overlap(clause);
        let outer = self.frame.regions.set_fallback(is_fallback);
        let otherwise = self.sub_block(node.field("alternative").and_then(CNode::first_part));
        self.frame.regions.set_fallback(outer);
        self.out.push(Statement::If { condition, then, otherwise });
        Ok(())
    }

    /// The condition compares ranges of addresses, as the guard of a fix does.
    fn tests_for_overlap(&self, condition: CNode<'t>) -> bool {
        let (file, site) = (self.file, self.file.site(condition));
        let is_either_order = |it: CNode| {
            it.operator() == "||" && it.field("left").is_some_and(|left| left.operator() == "<=")
        };
        (file.mentions(condition, "uintptr_t")
            || site.file == 0 && file.source.text(site.span).contains("__UINTPTR_TYPE__"))
            && condition.descendants().any(is_either_order)
    }

    /// A chain of tests if no case falls into the next; otherwise each case may or may not run.
    pub(super) fn switch(&mut self, node: CNode<'t>) -> Result<()> {
        let (clause, body) = (node.required("condition")?, node.required("body")?.parts());
        if !body.iter().all(|case| self.is_plain_case(*case)) {
            return unsupported("has a switch that is not a list of cases");
        }
        let scrutinee = self.with_tested(clause, |lowerer, value| {
            let (value, ty) = lowerer.read(&value)?;
            Ok((lowerer.snapshot(value, &ty, &lowerer.at(clause)), lowerer.value_type(&ty)))
        });
        let label = self.out.label();
        let mut cases = self.within(label, Breakable::Switch, |it| it.cases(&body, scrutinee));
        // A variable declared under one case is in scope under the next.
        let mut code = Block::new();
        for case in &mut cases {
            code.extend(case.code.extract_if(.., |it| matches!(it, Statement::Declare(_))));
        }
        let falls_through = |case: &Case| !matches!(case.code.last(), Some(Statement::Jump(..)));
        if cases.iter().rev().skip(1).any(falls_through) {
            code.extend(cases.into_iter().map(|it| if_then(any_value(ValueType::Bool), it.code)));
        } else {
            let default = cases.iter().position(|it| it.is_default).map(|at| cases.remove(at).code);
            for mut case in cases {
                case.code.push(Statement::Jump(Jump::Break(label), self.file.site(node)));
                code.push(if_then(case.test, case.code));
            }
            code.extend(default.into_iter().flatten());
        }
        self.out.push(Statement::Labelled(label, code));
        Ok(())
    }

    /// It has one value, and no other case of its `switch` leads into the middle of it.
    fn is_plain_case(&self, case: CNode<'t>) -> bool {
        let is_inner_case = |it: CNode| {
            it.is(CaseStatement)
                && it != case
                && it
                    .ancestors()
                    .take_while(|outer| *outer != case)
                    .all(|it| !it.is(SwitchStatement))
        };
        let label = case.token(":").map_or(case.end_byte(), |colon| colon.end_byte());
        case.is(CaseStatement)
            && self.file.text.marks.refusal_at(case).is_none()
            && !case.all_parts().iter().any(|part| part.start_byte() < label && part.has_error())
            && !case.descendants().any(is_inner_case)
    }

    fn cases(&mut self, nodes: &[CNode<'t>], scrutinee: Option<(Expr, ValueType)>) -> Vec<Case> {
        let (mut cases, mut test, mut is_default) = (Vec::new(), Expr::Int(0), false);
        for node in nodes {
            let value = node.field("value");
            let small =
                value.and_then(|it| self.constant_of(it)).filter(|it| (0..128).contains(it));
            let equal = match small.zip(scrutinee.clone()) {
                Some((small, (tested, ty))) => {
                    Expr::compare(Comparison::Equal, ty, tested, Expr::Int(small))
                }
                None => any_value(ValueType::Bool),
            };
            test = Expr::binary(BinaryOp::Or, ValueType::Bool, test, equal);
            is_default |= value.is_none();
            let statements =
                Vec::from_iter(node.parts().into_iter().filter(|it| Some(*it) != value));
            if !statements.is_empty() || Some(node) == nodes.last() {
                let (code, ()) = self.block(|lowerer| lowerer.statements(statements));
                cases.push(Case { test, is_default, code });
                (test, is_default) = (Expr::Int(0), false);
            }
        }
        cases
    }
}
