//! The constraints under which two accesses are the same memory.

use looplens_symbolic::{Constraint, Equation, Meaning, Poly, Sym};

use super::{Pair, Proviso};
use crate::traced::{Side, TracedLoop};

/// Which pairs of iterations are meant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    Any,
    Different,
    /// The first access is in the earlier iteration.
    Forward,
}

/// The second access is in primed symbols.
#[derive(Clone)]
pub(super) struct PairSystem {
    /// The differences of the indices, which must all be zero.
    pub zeros: Vec<Poly>,
    /// How the two iterations stand to each other.
    pub order: Vec<Constraint>,
    /// The bounds and guards of both accesses.
    pub facts: Vec<Constraint>,
}

impl PairSystem {
    pub fn new(traced: &TracedLoop, pair: Pair, order: Order, window: Option<i128>) -> Self {
        let (symbols, scopes) = (&traced.cx.symbols, &traced.cx.scopes);
        let varies = |fact: &&Constraint| traced.varies(fact.poly());
        let second: Vec<&Constraint> = scopes.constraints(pair.second.scope).collect();
        let indices = pair.equations.iter().map(|(_, index)| index);
        let definitions = symbols.definitions(second.iter().map(|it| it.poly()).chain(indices));
        let varying = second.into_iter().chain(definitions).filter(varies);
        let own = scopes.below(pair.second.scope, traced.trace.pass.outer);
        let fixed = own.filter_map(|(_, fact)| fact.constraint()).filter(|fact| !varies(fact));
        let facts = (scopes.constraints(pair.first.scope).cloned())
            .chain(varying.map(|fact| fact.with(traced.primed(fact.poly()))))
            .chain(fixed.cloned());

        let gap = traced.iteration_gap();
        let within =
            |window: i128| [gap.clone(), -&gap].map(|it| Constraint::below(&it, &window.into()));
        let order = match order {
            Order::Any => Vec::new(),
            Order::Different => window
                .into_iter()
                .flat_map(within)
                .chain([Constraint::NonZero(gap.clone())])
                .collect(),
            Order::Forward => vec![Constraint::NonNegative(gap.plus(-1))],
        };
        let zeros = pair.equations.iter().map(|(i, j)| i - &traced.primed(j));
        Self {
            zeros: zeros.filter(|zero| !zero.is_zero()).collect(),
            order,
            facts: facts.collect(),
        }
    }

    pub fn and(mut self, constraints: &[Constraint]) -> Self {
        for constraint in constraints {
            match constraint {
                Constraint::Zero(zero) => self.zeros.push(zero.clone()),
                _ => self.order.push(constraint.clone()),
            }
        }
        self
    }

    /// Where one equation says that a symbol equals its twin, uses that inside the products of the others.
    pub fn with_twins_merged(&self) -> Option<Self> {
        let (position, twin) = self.zeros.iter().enumerate().find_map(|(position, zero)| {
            let twin = zero.syms().find(|sym| sym.is_primed())?;
            let difference = &Poly::from(twin) - &twin.unprimed().into();
            let is_in_product = self.zeros.iter().any(|it| !it.is_linear() && it.mentions(twin));
            (is_in_product && (*zero == difference || *zero == -&difference))
                .then_some((position, twin))
        })?;
        let mut merged = self.clone();
        for (_, zero) in merged.zeros.iter_mut().enumerate().filter(|(at, _)| *at != position) {
            *zero = zero.rename(|sym| if sym == twin { sym.unprimed() } else { sym });
        }
        Some(merged)
    }

    /// Takes the values that could wrap in a wide type not to, and adds what that needs to `provisos`.
    pub fn without_wrapping(
        self,
        traced: &mut TracedLoop,
        provisos: &mut Vec<Proviso>,
    ) -> Option<Self> {
        let exact = |traced: &TracedLoop, sym: Sym| match traced.cx.symbols.meaning(sym) {
            Meaning::Wrapped(value, ty) if ty.bits >= 32 => {
                Some((traced.as_seen_by(sym, value), *ty))
            }
            _ => None,
        };
        let bounds = self.facts.iter().map(Constraint::poly).filter(|it| traced.varies(it));
        let fixed = bounds.flat_map(Poly::syms).filter(|sym| !traced.sym_varies(*sym));
        let mut wrapped: Vec<Sym> = self.zeros.iter().flat_map(Poly::syms).chain(fixed).collect();
        wrapped.retain(|sym| exact(traced, *sym).is_some());
        wrapped.first()?;
        for sym in &wrapped {
            let (value, ty) = exact(traced, sym.unprimed())?;
            for side in [Side::Low, Side::High] {
                provisos.push(Proviso::Fits(traced.extreme(&value, side, None)?, side, ty));
            }
        }
        let value = |sym| Some(wrapped.contains(&sym).then(|| exact(traced, sym))??.0);
        let fact = |fact: &Constraint| Some(fact.with(fact.poly().substitute(value)?));
        Some(Self {
            zeros: self.zeros.iter().map(|zero| zero.substitute(value)).collect::<Option<_>>()?,
            facts: self.facts.iter().map(fact).collect::<Option<_>>()?,
            order: self.order,
        })
    }
}

/// The common cases, which need no solver: `a[k]` and `a[k + 1]`, or `a[i]` in two iterations.
pub(super) fn is_plainly_empty(traced: &TracedLoop, equations: &[Equation], order: Order) -> bool {
    let is_apart = |(i, j): &Equation| i.gap(j).is_some_and(|gap| gap != 0) && !traced.varies(i);
    let is_own_element = |(i, j): &Equation| {
        i == j
            && i.in_terms_of(traced.trace.pass.iteration).is_some_and(|(step, rest)| {
                step.as_constant().is_some_and(|step| step != 0) && !traced.varies(&rest)
            })
    };
    equations.iter().any(is_apart) || order != Order::Any && equations.iter().any(is_own_element)
}
