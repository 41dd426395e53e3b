//! Whether two ranges of memory may meet, and whether they surely do.
//!
//! A fault is reported only where they meet whatever the program's sizes. `u[n + 1]` meets `u[1]`
//! when `n` is 0, which is no fault. So the unknowns are given sets of unrelated values: small and
//! rising, large and falling, and large but for those that count a message's items, since
//! `buffer[k * room]` is meant to lie beyond `nx * ny` items. The solver must find iterations that
//! meet under all three.

use looplens_ir::ValueType;
use rustc_hash::FxHashMap;

use looplens_symbolic::alias::{Contact, Horizon, Overlap, Touch, along};
use looplens_symbolic::context::Context;
use looplens_symbolic::execute::Range;
use looplens_symbolic::values::{Answer, Constraint, Meaning, Poly, Root, ScopeId, Sym, Time};

/// The first value of a series, and the step to the next.
type Series = (i128, i128);
const SMALL: Series = (7, 4);
const LARGE: Series = (100_003, -3001);

/// Constraints that hold together.
pub(super) struct Clause(pub Vec<Constraint>);

fn limits<'r>(ranges: [&'r Range; 2]) -> impl Iterator<Item = Constraint> + use<'r> {
    ranges.into_iter().filter_map(|range| Some(range.limit.as_ref()?.1.clone()))
}

fn equalities(overlap: &Overlap) -> impl Iterator<Item = Constraint> {
    let is_closed = |(a, b): &&(Poly, Poly)| !a.mentions(Sym::ANY) && !b.mentions(Sym::ANY);
    overlap.equations.iter().filter(is_closed).map(|(a, b)| Constraint::Zero(a - b))
}

/// Asks whether two stretches of memory meet.
pub(super) trait Meeting {
    fn facts(&self, scopes: &[ScopeId]) -> Vec<Constraint>;
    fn may_hold(&self, facts: &[Constraint]) -> bool;
    fn contacts(&self, a: &Range, b: &Range, facts: &[Constraint]) -> Vec<Contact>;
    fn may_be_same(&self, a: &Range, b: &Range, facts: &[Constraint]) -> bool;
    fn may_share_array(&self, request: &Range, other: &Range) -> bool;
    fn same_memory(&self, a: &Range, b: &Range) -> Option<Clause>;
    fn same_memory_later(&self, a: &Range, b: &Range, since: Time) -> Option<Clause>;
    fn surely(&self, goals: &[Constraint], facts: &[Constraint], offsets: &[Sym]) -> bool;
}

impl Meeting for Context<'_, '_> {
    fn facts(&self, scopes: &[ScopeId]) -> Vec<Constraint> {
        let mut facts = Vec::new();
        for fact in scopes.iter().flat_map(|scope| self.scopes.constraints(*scope)) {
            if !facts.contains(fact) {
                facts.push(fact.clone());
            }
        }
        facts
    }

    fn may_hold(&self, facts: &[Constraint]) -> bool {
        !self.symbols.rules_out(facts, [])
    }

    /// The ways in which they can overlap, given the facts.
    fn contacts(&self, a: &Range, b: &Range, facts: &[Constraint]) -> Vec<Contact> {
        let is_possible = |overlap: &Overlap| {
            let needs = equalities(overlap).chain(limits([a, b])).chain(facts.iter().cloned());
            self.may_hold(&needs.collect::<Vec<_>>())
        };
        let overlaps = self.overlaps(a.touch(), b.touch(), Horizon::SAME_PASS);
        overlaps.into_iter().filter(is_possible).map(|overlap| overlap.contact).collect()
    }

    fn may_be_same(&self, a: &Range, b: &Range, facts: &[Constraint]) -> bool {
        self.may_share_array(a, b) && !self.contacts(a, b, facts).is_empty()
    }

    /// Whether `other` may lie in the same array as a request, whatever their indices.
    fn may_share_array(&self, request: &Range, other: &Range) -> bool {
        let (a, b) = (request.reach.shape(), other.reach.shape());
        let touch = |location| Touch { location, ty: &request.ty };
        (other.ty == request.ty || other.ty == ValueType::Whole && a.root.base() == b.root.base())
            && !self.overlaps(touch(&a), touch(&b), Horizon::SAME_PASS).is_empty()
    }

    /// What makes them the same memory, if they are in one object and their paths are understood.
    fn same_memory(&self, a: &Range, b: &Range) -> Option<Clause> {
        self.same_memory_later(a, b, Time::MAX)
    }

    /// The same, with `b` in a later iteration of the loop that began at `since`.
    fn same_memory_later(&self, a: &Range, b: &Range, since: Time) -> Option<Clause> {
        let sure = |range: &'_ Range| {
            if range.is_exact { range.reach.clone() } else { range.first.clone() }
        };
        let (first, second) = (sure(a), sure(b));
        let is_one_object = first.root == second.root
            && !matches!(first.root, Root::Null | Root::Constant)
            && self.symbols.root_born(&first.root) < since;
        let overlap = along(&first.steps, &second.steps).filter(|_| is_one_object)?;
        let prime = |poly: &Poly| self.symbols.prime(poly, since);
        let equations = overlap.equations.iter().map(|(i, j)| Constraint::Zero(i - &prime(j)));
        let later = b.limit.iter().map(|(_, limit)| limit.with(prime(limit.poly())));
        let own = a.limit.iter().map(|(_, limit)| limit.clone());
        (overlap.contact == Contact::Direct)
            .then(|| Clause(equations.chain(own).chain(later).collect()))
    }

    /// `goals` can be met for any sizes that `facts` allow. `offsets` count within the ranges.
    fn surely(&self, goals: &[Constraint], facts: &[Constraint], offsets: &[Sym]) -> bool {
        let limits = goals.iter().filter(|goal| !matches!(goal, Constraint::Zero(_)));
        let counts: Vec<Sym> = limits.flat_map(|limit| limit.poly().syms()).collect();
        // Such an index, as after `if (...) slot++`, is tied to the others in ways that are not seen.
        let is_unfollowed = |sym: Sym| {
            matches!(self.symbols.meaning(sym), Meaning::Unknown)
                && !counts.contains(&sym)
                && !self.open_indices.contains(&sym.unprimed())
        };
        if goals.iter().flat_map(|goal| goal.poly().syms()).any(is_unfollowed) {
            return false;
        }
        [(SMALL, &[][..]), (LARGE, &[]), (LARGE, &counts)].into_iter().all(|(series, small)| {
            let values = FxHashMap::default();
            Trial { cx: self, facts, offsets, values, series, small, chosen: 0 }.meets(goals)
        })
    }
}

/// One set of values for the unknowns.
struct Trial<'t, 'p, 'a> {
    cx: &'t Context<'p, 'a>,
    facts: &'t [Constraint],
    offsets: &'t [Sym],
    /// `None` for a symbol that the solver chooses.
    values: FxHashMap<Sym, Option<i128>>,
    series: Series,
    /// These take small values whatever the series.
    small: &'t [Sym],
    chosen: i128,
}

impl Trial<'_, '_, '_> {
    fn meets(&mut self, goals: &[Constraint]) -> bool {
        let mut syms: Vec<Sym> = goals.iter().flat_map(|goal| goal.poly().syms()).collect();
        syms.sort_unstable();
        syms.into_iter().all(|sym| self.settle(sym).is_some())
            && self.with_values(goals).is_some_and(|all| {
                let is_linear = all[..goals.len()].iter().all(|goal| goal.poly().is_linear());
                is_linear && matches!(self.cx.symbols.satisfy(&all, []), Answer::Possible(_))
            })
    }

    /// The constraints, then the facts, with the values chosen so far.
    fn with_values(&self, constraints: &[Constraint]) -> Option<Vec<Constraint>> {
        let value = |sym| Some(Poly::from((*self.values.get(&sym)?)?));
        let known = self
            .values
            .keys()
            .filter_map(|sym| Some(Some(Constraint::Zero(&Poly::from(*sym) - &value(*sym)?))));
        let given = constraints.iter().chain(self.facts);
        given.map(|it| Some(it.with(it.poly().substitute(value)?))).chain(known).collect()
    }

    /// `None` if the solver could neither be given the symbol's value nor be trusted to choose it.
    fn settle(&mut self, sym: Sym) -> Option<()> {
        if self.values.contains_key(&sym) {
            return Some(());
        }
        let cx = self.cx;
        let value = match cx.symbols.meaning(sym) {
            _ if self.offsets.contains(&sym.unprimed()) => None,
            _ if cx.open_indices.contains(&sym.unprimed()) => Some(0),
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
                Answer::Possible(witness) => Some(witness.value(sym)),
                _ => None,
            }
        })
    }
}
