//! Finds the subscripts that keep each iteration to a stretch of an array that is its own.
//!
//! In `image[y * w + x]` with `0 <= x < w`, iteration `y` stays within `w` elements from `y * w`.

use looplens_ir::{Observed, Site};
use looplens_symbolic::{NoteKind, Poly, ScopeId};

use super::Judge;
use super::bounds::Side;
use crate::{Lane, Width};

/// More factors than these are not tried in pairs.
const MAX_FACTORS: usize = 16;

impl Judge<'_, '_, '_> {
    pub(super) fn lanes(&mut self) -> Vec<Lane> {
        let mut factors: Vec<(Site, &Poly)> = Vec::new();
        let mut subscripts = Vec::new();
        let trace = self.trace;
        for note in &trace.notes {
            match &note.kind {
                NoteKind::Value(Observed::Subscript, index, scope) => {
                    subscripts.push((note.at.site, index, *scope))
                }
                NoteKind::Value(_, factor, _) if !self.varies(factor) => {
                    factors.push((note.at.site, factor))
                }
                _ => {}
            }
        }
        let lanes = subscripts.into_iter().map(|(site, index, scope)| {
            Some(Lane { site, width: self.width(index, scope, &factors)? })
        });
        lanes.flatten().collect()
    }

    fn is_never_negative(&mut self, value: &Poly, scope: ScopeId) -> bool {
        self.cx.is_non_negative(scope, value)
            || self
                .extreme(value, Side::Low, None)
                .is_some_and(|least| self.cx.is_non_negative(scope, &least))
    }

    fn width(&mut self, index: &Poly, scope: ScopeId, factors: &[(Site, &Poly)]) -> Option<Width> {
        let count =
            self.trace.pass.count.as_ref().filter(|count| count.step.as_constant() == Some(1))?;
        let (scale, at_first) = index.in_terms_of(self.trace.pass.iteration)?;
        let rest = &at_first - &count.first.as_int()?.times(&scale)?;
        if scale.as_constant() == Some(1) && !self.varies(&rest) {
            return Some(Width::One { offset: rest.as_constant() });
        }
        let room = (&scale - &rest).plus(-1);
        if self.varies(&scale)
            || !self.is_never_negative(&rest, scope)
            || !self.is_never_negative(&room, scope)
        {
            return None;
        }
        let singles: Vec<_> = factors
            .iter()
            .filter(|(_, factor)| **factor == scale)
            .map(|(site, _)| vec![*site])
            .collect();
        let few = &factors[..factors.len().min(MAX_FACTORS)];
        let pairs =
            few.iter().enumerate().flat_map(|(at, a)| few[at + 1..].iter().map(move |b| (a, b)));
        let pairs = pairs
            .filter(|(a, b)| a.1.times(b.1).as_ref() == Some(&scale))
            .map(|(a, b)| vec![a.0, b.0]);
        Some(Width::Row { spellings: singles.into_iter().chain(pairs).collect() })
    }
}
