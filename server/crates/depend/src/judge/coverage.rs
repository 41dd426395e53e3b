//! Proves that what an access touches has already been written in the same iteration.
//!
//! A write in a finished inner loop covers the access if some iteration of that loop has the right
//! index. Guessing that iteration is safe, since the guess is then checked like any other fact.

use looplens_symbolic::{
    Constraint, Event, Fact, Location, OverlapKind, Poly, ScopeId, Sym, Time, path_overlap,
};
use rustc_hash::FxHashMap;

use super::Judge;
use super::bounds::Side;
use super::clash::Proviso;
use super::conditions::push_new;

const MAX_COVERS: usize = 40;
const MIN_LIMIT: i128 = 8;

/// Constraints under which one write covers the access.
type Cover = Vec<Constraint>;

/// Which executions of a write may be used.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// Those before the access; the write comes earlier in the text.
    Before,
    /// Those in earlier iterations of an inner loop that holds both.
    EarlierRound,
    /// Those that every iteration of the traced loop makes alike.
    EveryIteration,
}

impl Judge<'_, '_, '_> {
    pub(super) fn is_covered<'e>(
        &mut self,
        location: &Location,
        scope: ScopeId,
        writes: impl Iterator<Item = (&'e Event, Reach)>,
        provisos: Option<&mut Vec<Proviso>>,
    ) -> bool {
        let mut covers = Vec::new();
        for (write, reach) in writes.filter(|(write, _)| write.is_certain) {
            for cover in self.covers(location, scope, write, reach).into_iter().flatten() {
                if cover.is_empty() {
                    return true;
                }
                if !covers.contains(&cover) {
                    covers.push(cover);
                }
            }
        }
        let mut facts: Vec<Constraint> = self.cx.scopes.constraints(scope).cloned().collect();
        for cover in &mut covers {
            cover.retain(|needed| !self.cx.symbols.proves(needed, &facts));
            if cover.is_empty() {
                return true;
            }
        }
        covers.retain(|cover| !self.cx.symbols.rules_out(cover, &facts));
        covers.truncate(MAX_COVERS);
        self.leaves_nothing(&covers, &mut facts)
            || provisos.is_some_and(|provisos| {
                self.bounds_needed(&covers, &facts).map(|needed| provisos.extend(needed)).is_some()
            })
    }

    /// Bounds on what does not vary, under which the covers leave nothing out.
    fn bounds_needed(&mut self, covers: &[Cover], facts: &[Constraint]) -> Option<Vec<Proviso>> {
        let mut bounds = Vec::new();
        for needed in
            covers.iter().flatten().filter(|needed| matches!(needed, Constraint::NonNegative(_)))
        {
            let Some(least) = self.extreme(needed.poly(), Side::Low, None) else { continue };
            // A bound that only the shortest of loops could meet is a dependence in disguise.
            let is_tiny = least.by_sign().1.as_constant().is_some_and(|limit| limit < MIN_LIMIT);
            let bound = Constraint::NonNegative(least);
            if !is_tiny
                && self.name_int(bound.poly(), &mut Some(Vec::new())).is_some()
                && !self
                    .cx
                    .symbols
                    .rules_out(std::slice::from_ref(&bound), facts.iter().chain(&bounds))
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
        Some(
            bounds
                .iter()
                .map(|bound| bound.poly().by_sign())
                .map(|(small, large)| Proviso::AtMost(small, large))
                .collect(),
        )
    }

    /// No point of `facts` lies outside all the covers.
    fn leaves_nothing(&mut self, covers: &[Cover], facts: &mut Vec<Constraint>) -> bool {
        let Some((cover, others)) = covers.split_first() else { return false };
        if self.cx.symbols.rules_out(cover, &*facts) {
            return self.leaves_nothing(others, facts);
        }
        let known = facts.len();
        let is_covered = cover.iter().all(|needed| {
            self.budget = self.budget.saturating_sub(1);
            let is_proved = self.cx.symbols.proves(needed, &*facts);
            facts.push(needed.negated());
            let is_covered = is_proved || self.budget > 0 && self.leaves_nothing(others, facts);
            facts.pop();
            facts.push(needed.clone());
            is_covered
        });
        facts.truncate(known);
        is_covered
    }

    fn covers(
        &self,
        location: &Location,
        scope: ScopeId,
        write: &Event,
        reach: Reach,
    ) -> Option<Vec<Cover>> {
        (write.location.root == location.root
            && write.location.steps.len() <= location.steps.len())
        .then_some(())?;
        let overlap = path_overlap(&write.location.steps, &location.steps)
            .filter(|overlap| overlap.kind == OverlapKind::Exact)?;
        let scopes = &self.cx.scopes;
        let inner = self.trace.pass.inner;
        let (shared, round) = match reach {
            Reach::Before => (scopes.common(scope, write.scope), None),
            Reach::EveryIteration => (inner, None),
            Reach::EarlierRound => {
                let mut common = scopes.below(scopes.common(scope, write.scope), inner);
                common.find_map(|(node, fact)| {
                    if let Fact::Loop(round) = fact {
                        Some((scopes.parent(node), Some(*round)))
                    } else {
                        None
                    }
                })?
            }
        };
        let free: Vec<Sym> = scopes.loops(write.scope, shared).collect();
        if free.iter().any(|iteration| !self.cx.loops[iteration].is_complete) {
            return None;
        }
        // Whatever else is born in the write's own loops has another value in the execution chosen.
        let hidden_from = match reach {
            Reach::EveryIteration => self.start,
            _ => free.last().map_or(Time::MAX, |outermost| self.cx.loops[outermost].start),
        };
        let own = |poly: &Poly| {
            let is_usable = poly
                .syms()
                .all(|sym| self.cx.symbols.born(sym) < hidden_from || free.contains(&sym));
            is_usable
                .then(|| poly.rename(|sym| if free.contains(&sym) { sym.primed() } else { sym }))
        };
        let mut needed = Vec::new();
        for (written, read) in &overlap.equations {
            needed.push(Constraint::Zero(&own(written)? - read));
        }
        for (_, fact) in scopes.below(write.scope, shared) {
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
            .zip(scopes.loops(scope, shared))
            .map(|(own, theirs)| (own.primed(), theirs.into()));
        let guesses = [solved(&needed, &free), by_position.collect()];
        Some(guesses.iter().filter_map(|chosen| chosen_cover(&needed, chosen)).collect())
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
