//! Whether two ranges of memory surely meet, whatever the program's sizes.
//!
//! A fault is reported only then. `u[n + 1]` meets `u[1]` when `n` is 0, which is no fault. So the
//! unknowns are given sets of unrelated values: small and rising, large and falling, and large but
//! for those that count a message's items, since `buffer[k * room]` is meant to lie beyond
//! `nx * ny` items. The solver must find iterations that meet under all three.

use looplens_symbolic::{Constraint, Context, Meaning, Poly, Satisfiability, Sym};
use rustc_hash::{FxHashMap, FxHashSet};

/// The first value of a series, and the step to the next.
type Series = (i128, i128);
const SMALL: Series = (7, 4);
const LARGE: Series = (100_003, -3001);

/// What is known of the symbols in a goal.
#[derive(Clone, Copy)]
pub(crate) struct Givens<'g> {
    pub facts: &'g [Constraint],
    /// Those that count within the ranges.
    pub offsets: &'g [Sym],
    /// Those by which a library function reaches an unknown stretch of an array.
    pub open_indices: &'g FxHashSet<Sym>,
}

/// `goals` can be met for any sizes that the facts allow.
pub(crate) fn holds_for_any_sizes(cx: &Context, goals: &[Constraint], givens: Givens) -> bool {
    let limits = goals.iter().filter(|goal| !matches!(goal, Constraint::Zero(_)));
    let counts: Vec<Sym> = limits.flat_map(|limit| limit.poly().syms()).collect();
    // Such an index, as after `if (...) slot++`, is tied to the others in ways that are not seen.
    let is_unfollowed = |sym: Sym| {
        matches!(cx.symbols.meaning(sym), Meaning::Unknown)
            && !counts.contains(&sym)
            && !givens.open_indices.contains(&sym.unprimed())
    };
    if goals.iter().flat_map(|goal| goal.poly().syms()).any(is_unfollowed) {
        return false;
    }
    [(SMALL, &[][..]), (LARGE, &[]), (LARGE, &counts)].into_iter().all(|(series, small)| {
        Valuation { cx, givens, values: FxHashMap::default(), series, small, chosen: 0 }
            .meets(goals)
    })
}

/// One set of values for the unknowns.
struct Valuation<'t, 'p, 'a> {
    cx: &'t Context<'p, 'a>,
    givens: Givens<'t>,
    /// `None` for a symbol that the solver chooses.
    values: FxHashMap<Sym, Option<i128>>,
    series: Series,
    /// These take small values whatever the series.
    small: &'t [Sym],
    chosen: i128,
}

impl Valuation<'_, '_, '_> {
    fn meets(&mut self, goals: &[Constraint]) -> bool {
        let mut syms: Vec<Sym> = goals.iter().flat_map(|goal| goal.poly().syms()).collect();
        syms.sort_unstable();
        syms.into_iter().all(|sym| self.settle(sym).is_some())
            && self.with_values(goals).is_some_and(|all| {
                let is_linear = all[..goals.len()].iter().all(|goal| goal.poly().is_linear());
                is_linear
                    && matches!(self.cx.symbols.satisfy(&all, []), Satisfiability::Possible(_))
            })
    }

    /// The constraints, then the facts, with the values chosen so far.
    fn with_values(&self, constraints: &[Constraint]) -> Option<Vec<Constraint>> {
        let value = |sym| Some(Poly::from((*self.values.get(&sym)?)?));
        let known = self
            .values
            .keys()
            .filter_map(|sym| Some(Some(Constraint::Zero(&Poly::from(*sym) - &value(*sym)?))));
        let given = constraints.iter().chain(self.givens.facts);
        given.map(|it| Some(it.with(it.poly().substitute(value)?))).chain(known).collect()
    }

    /// `None` if the solver could neither be given the symbol's value nor be trusted to choose it.
    fn settle(&mut self, sym: Sym) -> Option<()> {
        if self.values.contains_key(&sym) {
            return Some(());
        }
        let cx = self.cx;
        let value = match cx.symbols.meaning(sym) {
            _ if self.givens.offsets.contains(&sym.unprimed()) => None,
            _ if self.givens.open_indices.contains(&sym.unprimed()) => Some(0),
            Meaning::Iteration => {
                let last = cx.loops.get(&sym.unprimed()).and_then(|it| it.last.as_ref());
                // A bound that the loop itself moves leads back to this symbol.
                match last.filter(|last| cx.symbols.poly_born(last) < cx.symbols.born(sym)) {
                    Some(last) => last.syms().try_for_each(|it| self.settle(it)).map(|()| None)?,
                    // Only the first iteration of a loop that is not counted is sure to happen.
                    None => Some(0),
                }
            }
            Meaning::Floor(_, by) | Meaning::Quotient(_, by) if by.as_constant().is_none() => {
                Some(self.choose(sym)?)
            }
            Meaning::Unknown | Meaning::Entry(_) | Meaning::Load(..) | Meaning::Pure(..) => {
                Some(self.choose(sym)?)
            }
            computed => self.compute(sym, computed)?,
        };
        self.values.insert(sym, value);
        Some(())
    }

    fn compute(&mut self, sym: Sym, meaning: &Meaning) -> Option<Option<i128>> {
        let mut operands = Vec::new();
        for operand in meaning.operands() {
            operand.syms().try_for_each(|inner| self.settle(inner))?;
            let value = operand.substitute(|inner| Some(self.values[&inner]?.into()))?;
            operands.push(value.as_constant());
        }
        Some(match (meaning, &operands[..]) {
            (Meaning::Floor(..), &[Some(a), Some(b)]) => Some(a.checked_div_euclid(b)?),
            (Meaning::Quotient(..), &[Some(a), Some(b)]) => Some(a.checked_div(b)?),
            (Meaning::Min(..), &[Some(a), Some(b)]) => Some(a.min(b)),
            (Meaning::Max(..), &[Some(a), Some(b)]) => Some(a.max(b)),
            (Meaning::Wrapped(..), &[Some(a)]) => Some(a),
            // The solver knows what these mean.
            (Meaning::Floor(..) | Meaning::Min(..), _) if !sym.is_primed() => None,
            _ => return None,
        })
    }

    /// The set's next value, or one that the facts allow.
    fn choose(&mut self, sym: Sym) -> Option<i128> {
        let (first, step) = if self.small.contains(&sym) { SMALL } else { self.series };
        let wanted = first + step * self.chosen;
        self.chosen += 1;
        let at = |value: i128| Poly::from(sym).plus(-value);
        let wishes = [
            Constraint::Zero(at(wanted)),
            Constraint::NonNegative(at(wanted)),
            Constraint::NonNegative(at(1)),
            Constraint::NonZero(at(wanted)),
        ];
        wishes.into_iter().find_map(|wish| {
            match self.cx.symbols.satisfy(&self.with_values(&[wish])?, []) {
                Satisfiability::Possible(witness) => Some(witness.value(sym)),
                _ => None,
            }
        })
    }
}
