//! Finds the subscripts that keep each iteration to a stretch of an array that is its own.
//!
//! In `image[y * w + x]` with `0 <= x < w`, iteration `y` stays within `w` elements from `y * w`.

use looplens_ir::{Observed, Site};
use looplens_symbolic::{NoteKind, Poly, ScopeId};

use crate::traced::{Side, TracedLoop};

/// More factors than these are not tried in pairs.
const MAX_FACTORS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// The subscript.
    pub site: Site,
    pub width: SliceWidth,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SliceWidth {
    /// The subscript is the counter plus an amount that does not vary, given here if it is a constant.
    One { offset: Option<i128> },
    /// The subscript is at least `counter * w` and less than `(counter + 1) * w`. Each spelling is a
    /// list of observed factors whose product is `w`.
    Row { spellings: Vec<Vec<Site>> },
}

pub(super) fn find(traced: &mut TracedLoop) -> Vec<Slice> {
    let (mut subscripts, mut factors) = (Vec::new(), Vec::new());
    for note in &traced.trace.notes {
        match &note.kind {
            NoteKind::Value(Observed::Subscript, index, scope) => {
                subscripts.push((note.at.site, index, *scope))
            }
            NoteKind::Value(_, factor, _) if !traced.varies(factor) => {
                factors.push((note.at.site, factor))
            }
            _ => {}
        }
    }
    let slice =
        |(site, index, scope)| Some(Slice { site, width: width(traced, index, scope, &factors)? });
    subscripts.into_iter().filter_map(slice).collect()
}

fn width(
    traced: &mut TracedLoop,
    index: &Poly,
    scope: ScopeId,
    factors: &[(Site, &Poly)],
) -> Option<SliceWidth> {
    let pass = &traced.trace.pass;
    let count = pass.count.as_ref().filter(|count| count.step.as_constant() == Some(1))?;
    let (scale, at_first) = index.in_terms_of(pass.iteration)?;
    let rest = &at_first - &count.first.as_int()?.times(&scale)?;
    if scale.as_constant() == Some(1) && !traced.varies(&rest) {
        return Some(SliceWidth::One { offset: rest.as_constant() });
    }
    let room = (&scale - &rest).plus(-1);
    if traced.varies(&scale) || ![rest, room].iter().all(|it| is_never_negative(traced, it, scope))
    {
        return None;
    }
    let singles =
        factors.iter().filter(|(_, factor)| **factor == scale).map(|(site, _)| vec![*site]);
    let few = &factors[..factors.len().min(MAX_FACTORS)];
    let pairs =
        few.iter().enumerate().flat_map(|(at, a)| few[at + 1..].iter().map(move |b| (a, b)));
    let pairs = pairs.filter(|(a, b)| a.1.times(b.1).as_ref() == Some(&scale));
    Some(SliceWidth::Row { spellings: singles.chain(pairs.map(|(a, b)| vec![a.0, b.0])).collect() })
}

fn is_never_negative(traced: &mut TracedLoop, value: &Poly, scope: ScopeId) -> bool {
    traced.cx.is_non_negative(scope, value)
        || (traced.extreme(value, Side::Low, None))
            .is_some_and(|it| traced.cx.is_non_negative(scope, &it))
}
