//! Proves that what an access touches has already been written in the same iteration.
//!
//! A write in a finished inner loop covers the access if some iteration of that loop has the right
//! index. Guessing that iteration is safe, since the guess is then checked like any other fact.
//!
//! ```c
//! for (int j = 0; j < n; j++) t[j] = a[i][j];
//! for (int k = 0; k < m; k++) b[i][k] = t[k];
//! ```
//!
//! The write covers the read if `j' = k` and `0 <= j' < n` for some `j'`. The equation gives the
//! guess `k`, which leaves the cover `0 <= k < n`. The facts at the read, `0 <= k < m`, prove that
//! only if `m` is `n`. Otherwise the greatest `k` gives the proviso `m <= n`.

use looplens_symbolic::{
    Constraint, Event, Fact, Location, OverlapKind, Poly, ScopeId, Sym, Time, path_overlap,
};
use rustc_hash::FxHashMap;

use super::Proviso;
use crate::list::push_new;
use crate::traced::{Side, TracedLoop};

const MAX_COVERS: usize = 40;
/// A bound that only the shortest of loops could meet is a dependence in disguise.
const MIN_LIMIT: i128 = 8;

/// Constraints under which one write covers the access.
type Cover = Vec<Constraint>;

/// Which executions of a write may be used.
#[derive(Clone, Copy)]
pub(crate) enum Executions {
    /// Those before the access; the write comes earlier in the text.
    Before,
    /// Those in earlier iterations of an inner loop that holds both.
    EarlierRound,
    /// Those that every iteration of the traced loop makes alike.
    EveryIteration,
}

/// The question whether `location` has been written whenever control gets to `scope`.
pub(super) struct Coverage<'c, 't, 'p, 'a> {
    pub traced: &'c mut TracedLoop<'t, 'p, 'a>,
    pub questions_left: &'c mut u32,
    pub location: &'c Location,
    pub scope: ScopeId,
}

impl Coverage<'_, '_, '_, '_> {
    pub fn holds<'e>(
        mut self,
        writes: impl Iterator<Item = (&'e Event, Executions)>,
        provisos: Option<&mut Vec<Proviso>>,
    ) -> bool {
        let mut covers = Vec::new();
        for (write, executions) in writes.filter(|(write, _)| write.is_certain) {
            for cover in self.covers(write, executions).into_iter().flatten() {
                if cover.is_empty() {
                    return true;
                }
                push_new(&mut covers, cover);
            }
        }
        let symbols = &self.traced.cx.symbols;
        let mut facts: Vec<_> = self.traced.cx.scopes.constraints(self.scope).cloned().collect();
        for cover in &mut covers {
            cover.retain(|needed| !symbols.proves(needed, &facts));
            if cover.is_empty() {
                return true;
            }
        }
        covers.retain(|cover| !symbols.rules_out(cover, &facts));
        covers.truncate(MAX_COVERS);
        self.leaves_nothing(&covers, &mut facts)
            || provisos.is_some_and(|provisos| {
                self.bounds_needed(&covers, &facts).map(|needed| provisos.extend(needed)).is_some()
            })
    }

    /// Bounds on what does not vary, under which the covers leave nothing out.
    fn bounds_needed(&mut self, covers: &[Cover], facts: &[Constraint]) -> Option<Vec<Proviso>> {
        let mut bounds = Vec::new();
        for needed in covers.iter().flatten() {
            let Constraint::NonNegative(needed) = needed else { continue };
            let Some(least) = self.traced.extreme(needed, Side::Low, None) else { continue };
            let is_tiny = least.by_sign().1.as_constant().is_some_and(|limit| limit < MIN_LIMIT);
            let (bound, symbols) = (Constraint::NonNegative(least), &self.traced.cx.symbols);
            if !is_tiny
                && self.traced.name_int(bound.poly(), &mut Some(Vec::new())).is_some()
                && !symbols.rules_out(std::slice::from_ref(&bound), facts.iter().chain(&bounds))
            {
                push_new(&mut bounds, bound);
            }
        }
        let mut suffice = |bounds: &[Constraint]| {
            !bounds.is_empty() && self.leaves_nothing(covers, &mut [facts, bounds].concat())
        };
        suffice(&bounds).then_some(())?;
        for position in (0..bounds.len()).rev() {
            let dropped = bounds.remove(position);
            if !suffice(&bounds) {
                bounds.insert(position, dropped);
            }
        }
        let sides = bounds.iter().map(|bound| bound.poly().by_sign());
        Some(sides.map(|(small, large)| Proviso::AtMost(small, large)).collect())
    }

    /// No point of `facts` lies outside all the covers.
    fn leaves_nothing(&mut self, covers: &[Cover], facts: &mut Vec<Constraint>) -> bool {
        let Some((cover, others)) = covers.split_first() else { return false };
        if self.traced.cx.symbols.rules_out(cover, &*facts) {
            return self.leaves_nothing(others, facts);
        }
        let known = facts.len();
        let is_covered = cover.iter().all(|needed| {
            *self.questions_left = self.questions_left.saturating_sub(1);
            let is_proved = self.traced.cx.symbols.proves(needed, &*facts);
            facts.push(needed.negated());
            let is_covered =
                is_proved || *self.questions_left > 0 && self.leaves_nothing(others, facts);
            facts.pop();
            facts.push(needed.clone());
            is_covered
        });
        facts.truncate(known);
        is_covered
    }

    fn covers(&self, write: &Event, executions: Executions) -> Option<Vec<Cover>> {
        let (cx, written) = (&*self.traced.cx, &write.location);
        (written.root == self.location.root && written.steps.len() <= self.location.steps.len())
            .then_some(())?;
        let overlap = path_overlap(&written.steps, &self.location.steps)
            .filter(|overlap| overlap.kind == OverlapKind::Exact)?;
        let (shared, round) = self.shared_scope(write, executions)?;
        let free: Vec<Sym> = cx.scopes.loops(write.scope, shared).collect();
        if free.iter().any(|iteration| !cx.loops[iteration].is_complete) {
            return None;
        }
        // Whatever else is born in the write's own loops has another value in the execution chosen.
        let hidden_from = match executions {
            Executions::EveryIteration => self.traced.start(),
            _ => free.last().map_or(Time::MAX, |outermost| cx.loops[outermost].start),
        };
        let own = |poly: &Poly| {
            let is_usable =
                poly.syms().all(|sym| cx.symbols.born(sym) < hidden_from || free.contains(&sym));
            is_usable
                .then(|| poly.rename(|sym| if free.contains(&sym) { sym.primed() } else { sym }))
        };
        let mut needed = Vec::new();
        for (written, read) in &overlap.equations {
            needed.push(Constraint::Zero(&own(written)? - read));
        }
        for (_, fact) in cx.scopes.below(write.scope, shared) {
            match fact {
                Fact::Guard(guard) | Fact::Bound(guard) => {
                    needed.push(guard.with(own(guard.poly())?))
                }
                Fact::Loop(iteration) => {
                    needed.push(Constraint::NonNegative(iteration.primed().into()))
                }
                Fact::Implied(_) => {}
            }
        }
        needed.extend(round.map(|round| Constraint::below(&round.primed().into(), &round.into())));

        // A flattened index cannot be solved, so the write's loops are also tried as the access's own.
        let by_position = free
            .iter()
            .zip(cx.scopes.loops(self.scope, shared))
            .map(|(own, theirs)| (own.primed(), theirs.into()));
        let guesses = [solved(&needed, &free), by_position.collect()];
        Some(guesses.iter().filter_map(|chosen| chosen_cover(&needed, chosen)).collect())
    }

    /// The scope whose facts hold alike for the write and the access, and for an earlier round the
    /// iteration number of the innermost loop that holds both.
    fn shared_scope(
        &self,
        write: &Event,
        executions: Executions,
    ) -> Option<(ScopeId, Option<Sym>)> {
        let (scopes, body) = (&self.traced.cx.scopes, self.traced.trace.pass.inner);
        let common = || scopes.common(self.scope, write.scope);
        match executions {
            Executions::Before => Some((common(), None)),
            Executions::EveryIteration => Some((body, None)),
            Executions::EarlierRound => scopes.below(common(), body).find_map(|(scope, fact)| {
                let Fact::Loop(round) = fact else { return None };
                Some((scopes.parent(scope), Some(*round)))
            }),
        }
    }
}

/// Values for the free iteration numbers that make the indices equal.
fn solved(needed: &[Constraint], free: &[Sym]) -> FxHashMap<Sym, Poly> {
    let mut chosen: FxHashMap<Sym, Poly> = FxHashMap::default();
    for zero in needed.iter().filter(|needed| matches!(needed, Constraint::Zero(_))) {
        let Some(zero) = zero.poly().substitute(|sym| chosen.get(&sym).cloned()) else { continue };
        let solution = free.iter().find_map(|iteration| {
            let (scale, rest) = zero.in_terms_of(iteration.primed())?;
            let scale = scale
                .as_constant()
                .filter(|scale| scale.abs() == 1 && !rest.syms().any(Sym::is_primed))?;
            Some((iteration.primed(), rest.times(&(-scale).into())?))
        });
        chosen.extend(solution);
    }
    chosen
}

/// The constraints with the free numbers chosen, 0 where nothing else is. `None` if one is false.
fn chosen_cover(needed: &[Constraint], chosen: &FxHashMap<Sym, Poly>) -> Option<Cover> {
    let mut cover = Vec::new();
    for constraint in needed {
        let value =
            |sym: Sym| sym.is_primed().then(|| chosen.get(&sym).cloned().unwrap_or_default());
        let constraint = constraint.with(constraint.poly().substitute(value)?);
        match constraint.decided() {
            Some(truth) => truth.then_some(())?,
            None => cover.push(constraint),
        }
    }
    Some(cover)
}
