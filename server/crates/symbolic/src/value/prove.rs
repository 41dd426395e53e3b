//! The prover: puts polynomial constraints to the solver, which knows only linear ones.
//!
//! To prove `i * n + j >= 0` from `j < n`, where `i` and `j` are iteration numbers:
//!
//! 1. The goal is negated: `i * n + j < 0`.
//! 2. Each fact that shares a symbol with what is there so far is added, with the range and the
//!    definition of each symbol: `j < n`, `i >= 0`, `j >= 0`. A fact about some `k` is left out.
//! 3. The product `i * n` becomes one variable, `p`. Neither factor can be negative, so `p >= 0`.
//! 4. No integers have `p + j < 0`, so the goal is proved.
//!
//! A variable in place of a product admits more points than there are, so only "impossible" is a
//! proof.

use looplens_solver::{Outcome, Row, System};
use rustc_hash::{FxHashMap, FxHashSet};

use super::poly::Monomial;
use super::{Constraint, Poly, Sym, Symbols};

/// A type's bound beyond this is given to the solver only when a goal speaks of such numbers.
const LARGE: i128 = 1 << 30;
const STEPS_PER_QUESTION: usize = 300;

pub enum Satisfiability {
    Impossible,
    Possible(Witness),
    /// The solver gave up, or the budget is spent.
    Undecided,
}

/// Values of the symbols that meet the constraints.
pub struct Witness {
    variables: FxHashMap<Monomial, usize>,
    point: Vec<i128>,
}

impl Witness {
    pub fn value(&self, sym: Sym) -> i128 {
        self.variables
            .get(&Monomial::of(sym))
            .and_then(|variable| self.point.get(*variable))
            .copied()
            .unwrap_or(0)
    }
}

impl Symbols {
    pub fn proves<'f>(
        &self,
        goal: &Constraint,
        facts: impl IntoIterator<Item = &'f Constraint>,
    ) -> bool {
        if let Constraint::NonNegative(poly) = goal
            && self.interval(poly).0 >= 0
        {
            return true;
        }
        goal.decided().unwrap_or_else(|| self.rules_out(&[goal.negated()], facts))
    }

    pub fn rules_out<'f>(
        &self,
        goals: &[Constraint],
        facts: impl IntoIterator<Item = &'f Constraint>,
    ) -> bool {
        matches!(self.satisfy(goals, facts), Satisfiability::Impossible)
    }

    /// Can the goals hold together? Only the facts linked to them through shared symbols are used.
    pub fn satisfy<'f>(
        &self,
        goals: &[Constraint],
        facts: impl IntoIterator<Item = &'f Constraint>,
    ) -> Satisfiability {
        if !self.budget().spend(STEPS_PER_QUESTION) {
            return Satisfiability::Undecided;
        }
        let mut problem = Problem {
            symbols: self,
            system: System::default(),
            variables: FxHashMap::default(),
            seen: FxHashSet::default(),
            non_negative: FxHashSet::default(),
            uses_large: goals.iter().any(|goal| goal.poly().constant_term().abs() >= LARGE),
        };
        goals.iter().for_each(|goal| problem.add(goal));
        let mut unused: Vec<&Constraint> = facts.into_iter().collect();
        while let Some(linked) =
            unused.iter().position(|fact| fact.poly().syms().any(|sym| problem.seen.contains(&sym)))
        {
            problem.add(unused.swap_remove(linked));
        }
        problem.sign_products();
        match self.solve(&problem.system) {
            Outcome::Empty => Satisfiability::Impossible,
            Outcome::Point(point) => {
                Satisfiability::Possible(Witness { variables: problem.variables, point })
            }
            Outcome::GaveUp => Satisfiability::Undecided,
        }
    }

    /// The definitions of the symbols in these constraints, and of those that they use in turn.
    pub fn definitions<'c>(&self, polys: impl Iterator<Item = &'c Poly>) -> Vec<&Constraint> {
        let mut pending: Vec<Sym> = polys.flat_map(Poly::syms).collect();
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(sym) = pending.pop() {
            if !self.facts(sym).is_empty() && seen.insert(sym) {
                found.extend(self.facts(sym));
                pending.extend(self.facts(sym).iter().flat_map(|fact| fact.poly().syms()));
            }
        }
        found
    }

    fn solve(&self, system: &System) -> Outcome {
        let mut left = self.budget().left();
        let outcome = system.solve_within(&mut left);
        self.budget().spend(self.budget().left() - left);
        outcome
    }
}

struct Problem<'s> {
    symbols: &'s Symbols,
    system: System,
    variables: FxHashMap<Monomial, usize>,
    seen: FxHashSet<Sym>,
    non_negative: FxHashSet<Sym>,
    uses_large: bool,
}

impl Problem<'_> {
    fn add(&mut self, constraint: &Constraint) {
        let poly = constraint.poly();
        let mut row = Row::constant(poly.constant_term());
        for (monomial, coefficient) in poly.terms() {
            let next = self.variables.len();
            row.set(*self.variables.entry(*monomial).or_insert(next), *coefficient);
        }
        match constraint {
            Constraint::Zero(_) => self.system.equalities.push(row),
            Constraint::NonZero(_) => self.system.disequalities.push(row),
            Constraint::NonNegative(_) => self.system.inequalities.push(row),
        }
        poly.syms().for_each(|sym| self.define(sym));
    }

    fn define(&mut self, sym: Sym) {
        if !self.seen.insert(sym) {
            return;
        }
        let symbols = self.symbols;
        let (low, high) = symbols.range(sym);
        let matters =
            |bound: i128, uses_large: bool| bound.abs() < if uses_large { 1 << 65 } else { LARGE };
        if matters(low, self.uses_large) {
            self.add(&Constraint::at_most(&low.into(), &sym.into()));
        }
        if matters(high, self.uses_large) {
            self.add(&Constraint::at_most(&sym.into(), &high.into()));
        }
        if low >= 0 {
            self.non_negative.insert(sym);
        }
        // Only the caller knows which operands of a primed symbol vary: see `Symbols::definitions`.
        if !sym.is_primed() {
            symbols.facts(sym).iter().for_each(|fact| self.add(fact));
        }
    }

    /// A product of factors that cannot be negative is not negative.
    fn sign_products(&mut self) {
        let products: Vec<_> =
            self.variables.iter().filter(|(m, _)| m.degree() > 1).map(|(m, v)| (*m, *v)).collect();
        let mut doubted = FxHashSet::default();
        for (product, variable) in products {
            if product.factors().all(|factor| self.is_non_negative(factor, &mut doubted)) {
                let mut row = Row::default();
                row.set(variable, 1);
                self.system.inequalities.push(row);
            }
        }
    }

    fn is_non_negative(&mut self, sym: Sym, doubted: &mut FxHashSet<Sym>) -> bool {
        if !self.non_negative.contains(&sym)
            && doubted.insert(sym)
            && let Some(variable) = self.variables.get(&Monomial::of(sym))
        {
            let mut negative = Row::constant(-1);
            negative.set(*variable, -1);
            let mut system = self.system.clone();
            system.inequalities.push(negative);
            if self.symbols.solve(&system) == Outcome::Empty {
                self.non_negative.insert(sym);
            }
        }
        self.non_negative.contains(&sym)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Budget;

    /// `i * n + j >= 0`, and the fact `j < n`.
    fn flat_index(symbols: &mut Symbols) -> (Constraint, Constraint) {
        let syms = [symbols.iteration(), symbols.iteration(), symbols.unknown(Symbols::UNBOUNDED)];
        let [i, j, n] = syms.map(Poly::from);
        (Constraint::NonNegative(&i.times(&n).unwrap() + &j), Constraint::below(&j, &n))
    }

    #[test]
    fn a_product_is_not_negative_once_its_factors_are_not() {
        let mut symbols = Symbols::new();
        let (goal, fact) = flat_index(&mut symbols);
        assert!(symbols.proves(&goal, [&fact]));
        assert!(!symbols.proves(&goal, []));
    }

    #[test]
    fn nothing_is_proved_without_a_budget() {
        let mut symbols = Symbols::new();
        let (goal, fact) = flat_index(&mut symbols);
        symbols.replace_budget(Budget::of(0));
        assert!(!symbols.proves(&goal, [&fact]));
    }
}
