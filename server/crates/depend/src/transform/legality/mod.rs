//! The checks that the proofs of all transformations are made of.

pub(super) mod buffers;
pub(super) mod level;
pub(super) mod order;
pub(super) mod parts;
pub(super) mod scratch;

use crate::aliasing::{Apart, MayAliasPairs};
use crate::judge::Judge;
use crate::plan::{Legality, Unproved};
use crate::stages::control::Control;
use crate::stages::effects::Effects;
use crate::stages::{check_effects_and_control, overruns};

/// The loop runs a number of times that is fixed at its start, and does nothing but compute.
pub(super) fn check_only_computes(judge: &mut Judge) -> Legality<(Effects, Control)> {
    let evidence = check_effects_and_control(judge)?;
    let traced = &mut judge.traced;
    if traced.stops_early() {
        return Err(Unproved::StopsEarly);
    }
    if let Some(overrun) = overruns::mixing_rows(traced) {
        return Err(Unproved::LeavesRow(traced.source_access(overrun)));
    }
    if let Some(site) = traced.parallel_code() {
        return Err(Unproved::ParallelCode(site));
    }
    match traced.events().find(|(_, event)| event.is_synchronized) {
        Some((_, event)) => Err(Unproved::SynchronizedCode(event.at.site)),
        None => Ok(evidence),
    }
}

/// The last step of a proof, which makes conditions of the pointers that may alias.
pub(super) fn keep_apart(judge: &mut Judge, may_alias: MayAliasPairs) -> Legality<Apart> {
    let Judge { traced, roles, conditions, resolutions, .. } = judge;
    let apart = may_alias.keep_apart(traced, roles, conditions, resolutions);
    conditions.make_all_essential();
    apart.map_err(|reasons| Unproved::from(&reasons[..]))
}
