//! Proves that a loop may run in another order, or in another place.
//!
//! Each proof names the pairs of executions whose order it would change, and puts each such pair of
//! accesses to the one dependence test.

mod band;
mod legality;
mod offload;
mod simd;
mod time_tile;

pub(crate) use self::offload::share_regions;
use crate::finding::Finding;
use crate::plan::{Legality, Transforms, Unproved};
use crate::traced::TracedLoop;

/// Which proofs an analysis looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AnalysisLevel {
    Verdicts,
    /// Also interchange and tiling.
    Reorderings,
    All,
}

/// `findings` begins with the loop's own, and goes on with those of the loops in it and after it.
pub(crate) fn prove<'a>(
    traced: &mut TracedLoop<'_, '_, 'a>,
    findings: &[Finding<'a>],
    level: AnalysisLevel,
) -> Transforms<'a> {
    let (interchange, tile) = match attempt(traced, band::prove) {
        Ok((interchange, tile)) => (Ok(interchange), tile),
        Err(why) => (Err(why.clone()), Err(why)),
    };
    let (own, is_wanted) = (&findings[0], level == AnalysisLevel::All);
    Transforms {
        interchange: Some(interchange),
        tile: Some(tile),
        simd: is_wanted.then(|| attempt(traced, |traced| simd::prove(traced, own))),
        time_tile: is_wanted.then(|| attempt(traced, |traced| time_tile::prove(traced, own))),
        offload: is_wanted.then(|| attempt(traced, |traced| offload::prove(traced, findings))),
    }
}

/// A proof counts only if the budget lasted to its end.
fn attempt<'t, 'p, 'a, T>(
    traced: &mut TracedLoop<'t, 'p, 'a>,
    prove: impl FnOnce(&mut TracedLoop<'t, 'p, 'a>) -> Legality<T>,
) -> Legality<T> {
    let proof = (!traced.is_exhausted()).then(|| prove(traced));
    proof.filter(|_| !traced.is_exhausted()).unwrap_or(Err(Unproved::TooLarge))
}
