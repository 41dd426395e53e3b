//! Puts polynomial constraints to the solver. A product of symbols becomes one variable, which
//! admits more points than there are, so only "impossible" is a proof.

use looplens_solver::{Outcome, Row, System};
use rustc_hash::{FxHashMap, FxHashSet};

use super::poly::Monomial;
use super::{Poly, Sym, Symbols};

/// A type's bound beyond this is given to the solver only when a goal speaks of such numbers.
const LARGE: i128 = 1 << 30;
const STEPS_PER_QUESTION: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Zero(Poly),
    NonZero(Poly),
    NonNegative(Poly),
}

impl Constraint {
    pub fn at_most(a: &Poly, b: &Poly) -> Self {
        Self::NonNegative(b - a)
    }

    pub fn below(a: &Poly, b: &Poly) -> Self {
        Self::NonNegative((b - a).plus(-1))
    }

    pub fn poly(&self) -> &Poly {
        let (Self::Zero(poly) | Self::NonZero(poly) | Self::NonNegative(poly)) = self;
        poly
    }

    pub fn with(&self, poly: Poly) -> Self {
        match self {
            Self::Zero(_) => Self::Zero(poly),
            Self::NonZero(_) => Self::NonZero(poly),
            Self::NonNegative(_) => Self::NonNegative(poly),
        }
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Zero(poly) => Self::NonZero(poly.clone()),
            Self::NonZero(poly) => Self::Zero(poly.clone()),
            Self::NonNegative(poly) => Self::NonNegative((-poly).plus(-1)),
        }
    }

    /// Its truth, if it has no symbols.
    pub fn decided(&self) -> Option<bool> {
        self.poly().as_constant().map(|value| match self {
            Self::Zero(_) => value == 0,
            Self::NonZero(_) => value != 0,
            Self::NonNegative(_) => value >= 0,
        })
    }
}

pub enum Answer {
    Impossible,
    Possible(Witness),
    Undecided,
}

pub struct Witness(FxHashMap<Monomial, usize>, Vec<i128>);

impl Witness {
    pub fn value(&self, sym: Sym) -> i128 {
        self.0
            .get(&Monomial::of(sym))
            .and_then(|variable| self.1.get(*variable))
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
        matches!(self.satisfy(goals, facts), Answer::Impossible)
    }

    /// Can the goals hold together? Only the facts linked to them through shared symbols are used.
    pub fn satisfy<'f>(
        &self,
        goals: &[Constraint],
        facts: impl IntoIterator<Item = &'f Constraint>,
    ) -> Answer {
        if !self.effort.spend(STEPS_PER_QUESTION) {
            return Answer::Undecided;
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
            Outcome::Empty => Answer::Impossible,
            Outcome::Point(point) => Answer::Possible(Witness(problem.variables, point)),
            Outcome::GaveUp => Answer::Undecided,
        }
    }

    fn solve(&self, system: &System) -> Outcome {
        let mut left = self.effort.left();
        let outcome = system.solve_within(&mut left);
        self.effort.spend(self.effort.left() - left);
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

impl Symbols {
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
}
