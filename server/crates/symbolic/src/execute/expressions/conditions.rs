//! What the truth or falsehood of a condition tells.

use looplens_ir::{BinaryOp, Expr, ValueType};
use rustc_hash::FxHashMap;

use crate::execute::{Executor, Mode};
use crate::record::Op;
use crate::value::{Constraint, Fact, Sym, Value};

/// The facts on each side of a condition. `None` marks a side that is never taken.
#[derive(Clone)]
pub struct Branches {
    pub holds: Option<Vec<Fact>>,
    pub fails: Option<Vec<Fact>>,
}

impl Branches {
    fn of(constraint: Constraint) -> Self {
        match constraint.decided() {
            Some(truth) => Self { holds: truth.then(Vec::new), fails: (!truth).then(Vec::new) },
            None => Self {
                fails: Some(vec![Fact::Guard(constraint.negated())]),
                holds: Some(vec![Fact::Guard(constraint)]),
            },
        }
    }

    fn negated(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }
}

/// What the truth of each condition that was stored as 0 or 1 tells.
#[derive(Default)]
pub struct StoredConditions(FxHashMap<Sym, Branches>);

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(crate) fn branch_on(&mut self, condition: &'a Expr) -> Branches {
        match condition {
            Expr::Not(inner) => self.branch_on(inner).negated(),
            Expr::Binary(BinaryOp::And, _, left, right) => self.both(left, right, false),
            Expr::Binary(BinaryOp::Or, _, left, right) => self.both(left, right, true).negated(),
            Expr::Compare(comparison, ty, left, right) => {
                let from = self.flow_mark();
                let (left, right) = (self.evaluate(left), self.evaluate(right));
                self.flow(from, |_| Op::Compare);
                match (left, right, ty) {
                    (Value::Int(a), Value::Int(b), ValueType::Int(_) | ValueType::Bool) => {
                        let difference = &self.exact(&a, ty) - &self.exact(&b, ty);
                        Branches::of(Constraint::compare(*comparison, difference))
                    }
                    _ => self.unknown_condition(),
                }
            }
            _ => match self.evaluate(condition) {
                Value::Int(value) => {
                    match value.as_sym().and_then(|sym| self.conditions.0.get(&sym)) {
                        Some(stored) => stored.clone(),
                        None => Branches::of(Constraint::NonZero(value)),
                    }
                }
                _ => self.unknown_condition(),
            },
        }
    }

    fn unknown_condition(&mut self) -> Branches {
        Branches::of(Constraint::NonZero(self.cx.symbols.unknown((0, 1)).into()))
    }

    /// `left && right`, of their negations if `negate`.
    fn both(&mut self, left: &'a Expr, right: &'a Expr, negate: bool) -> Branches {
        let side = |executor: &mut Self, expr| {
            if negate { executor.branch_on(expr).negated() } else { executor.branch_on(expr) }
        };
        let first = side(self, left);
        let Some(facts) = &first.holds else { return first };
        let second = self.given(facts, |executor| side(executor, right));
        match (&first.fails, &second.holds, &second.fails) {
            (None, ..) | (_, None, _) => second,
            (.., None) => first,
            (_, Some(more), _) => {
                // The false side is a disjunction, which only a new symbol can stand for.
                let mut joined = self.unknown_condition();
                let implied = facts
                    .iter()
                    .chain(more)
                    .filter_map(Fact::constraint)
                    .cloned()
                    .map(Fact::Implied);
                joined.holds.get_or_insert_default().extend(implied);
                joined
            }
        }
    }

    fn given<T>(&mut self, facts: &[Fact], run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.state.scope;
        facts.iter().for_each(|fact| self.assume(fact.clone()));
        let result = run(self);
        self.state.scope = outer;
        result
    }

    /// A condition as a value of 0 or 1.
    pub(super) fn truth(&mut self, condition: &'a Expr) -> Value {
        let branches = self.branch_on(condition);
        self.stored_truth(branches)
    }

    pub(super) fn truth_of(&mut self, constraint: Constraint) -> Value {
        self.stored_truth(Branches::of(constraint))
    }

    fn stored_truth(&mut self, branches: Branches) -> Value {
        if branches.holds.is_none() || branches.fails.is_none() {
            return Value::Int(i128::from(branches.holds.is_some()).into());
        }
        let sym = self.cx.symbols.unknown((0, 1));
        self.conditions.0.insert(sym, branches);
        Value::Int(sym.into())
    }

    pub(super) fn select(
        &mut self,
        condition: &'a Expr,
        then: &'a Expr,
        otherwise: &'a Expr,
    ) -> Value {
        let Branches { holds, fails } = self.branch_on(condition);
        let mut value_of = |facts: Vec<Fact>, expr| {
            self.given(&facts, |executor| (executor.evaluate(expr), executor.state.scope))
        };
        match (holds.map(|it| value_of(it, then)), fails.map(|it| value_of(it, otherwise))) {
            (Some(a), Some(b)) => {
                self.choice(self.state.scope, [(&a.0, a.1), (&b.0, b.1)], &ValueType::Whole)
            }
            (a, b) => a.or(b).map_or(Value::Untracked, |(value, _)| value),
        }
    }
}
