//! The fixes that change a loop's order or its place: each that is legal, and whether it could pay.

use std::sync::{Arc, OnceLock};

use looplens_depend::{Finding, Safety};
use looplens_host::Topology;
use looplens_ir::{Loop, Unit};
use looplens_model::{CacheSizes, Core, Device, Machine, Work};
use looplens_rewrite::{Fix, FixKind, Refusal, nest, openmp, proved};
use looplens_source::SourceFile;

use super::offload;
use super::verdicts::{Instances, common_fix};
use super::works::Works;
use crate::analyzed::AnalyzedLoop;
use crate::files::Inputs;
use crate::machine_file;

const KINDS: [FixKind; 5] =
    [FixKind::Interchange, FixKind::TimeTile, FixKind::Tile, FixKind::Simd, FixKind::Offload];

/// The machine that tiles are sized for. An analysis never measures it.
struct HostCore {
    caches: CacheSizes,
    core: Core,
}

impl HostCore {
    fn read(named: Option<&Machine>) -> Self {
        let machine = named.cloned().or_else(machine_file::stored);
        let caches = CacheSizes::of(&match &machine {
            Some(machine) => machine.levels.iter().filter_map(|level| level.cache).collect(),
            None => Topology::read().caches,
        });
        Self { caches, core: Core::of(machine.as_ref(), caches.last) }
    }
}

pub(crate) struct Transformer<'a> {
    source: &'a Arc<SourceFile>,
    unit: &'a Unit,
    /// The project's own device, if it names one.
    device: Option<&'a Device>,
    /// The project's own machine, if it names one.
    machine: Option<Machine>,
    host: OnceLock<HostCore>,
}

/// A fix, with the reason if it could pay.
type Proposal = Result<(Fix, Option<String>), Refusal>;

impl<'a> Transformer<'a> {
    pub fn new(
        inputs: &Inputs,
        source: &'a Arc<SourceFile>,
        unit: &'a Unit,
        device: Option<&'a Device>,
    ) -> Self {
        let machine = machine_file::named_for(inputs, source.path());
        Self { source, unit, device, machine, host: OnceLock::new() }
    }

    /// `earlier` has the loops before it.
    pub fn add_to(
        &self,
        found: &mut AnalyzedLoop,
        instances: &Instances,
        works: &Works,
        earlier: &[AnalyzedLoop],
    ) {
        for kind in KINDS {
            match self.common_offer(kind, instances, works.of(instances[0])) {
                Ok((fix, why)) => {
                    let why = why.filter(|_| fix.safety < Safety::Unsafe);
                    found.promising.extend(why.map(|why| (kind, why)));
                    found.transformations.push(fix);
                }
                Err(Refusal(why)) => found.refusals.push((kind, why)),
            }
        }
        if found.transformation(FixKind::Offload).is_ok() {
            let core = &self.host().core;
            found.offload = offload::estimate(instances[0], works, self.device, core);
        }
        let in_function = earlier.iter().rev().take_while(|it| it.function == found.function);
        let enclosing: Vec<_> = in_function.filter(|it| it.span.encloses(found.span)).collect();
        keep_one_cure(found, &enclosing);
    }

    fn host(&self) -> &HostCore {
        self.host.get_or_init(|| HostCore::read(self.machine.as_ref()))
    }

    /// All instances share one table of work, since one tile size must serve them all.
    fn common_offer(&self, kind: FixKind, instances: &Instances, work: &Work) -> Proposal {
        let offer = |finding| self.offer(kind, finding, work);
        let (first, why) = offer(instances[0])?;
        let others = instances[1..].iter().map(|finding| Ok(offer(finding)?.0));
        Ok((common_fix(first, others)?, why))
    }

    fn offer(&self, kind: FixKind, finding: &Finding, work: &Work) -> Proposal {
        let (source, unit, proofs) = (self.source, self.unit, &finding.transforms);
        let caches = || &self.host().caches;
        match kind {
            FixKind::Interchange => {
                let fix = nest::interchange(source, unit, finding)?;
                let band = positions(work, &proved(&proofs.interchange)?.band);
                let access = band.and_then(|band| work.mended_by_interchange(band[1], caches()));
                Ok((
                    fix,
                    access.map(|it| {
                        format!("`{}` takes a new cache line in each iteration", it.text)
                    }),
                ))
            }
            FixKind::Tile => {
                let band = positions(work, &proved(&proofs.tile)?.band);
                let (side, pays) = band.map_or((32, false), |band| work.tile_side(&band, caches()));
                let why =
                    pays.then(|| "data leave the cache before they are used again".to_owned());
                Ok((nest::tile(source, unit, finding, side)?, why))
            }
            FixKind::TimeTile => {
                let sweeps = proved(&proofs.time_tile)?.sweeps.iter();
                let pairs =
                    sweeps.filter_map(|it| positions(work, &it.loops[..2])?.try_into().ok());
                let (tile, pays) = work.time_tile(&pairs.collect::<Vec<_>>(), caches());
                let why = pays.then(|| "each step streams the whole grid from memory".to_owned());
                Ok((openmp::time_tile(source, unit, finding, tile)?, why))
            }
            FixKind::Simd => {
                let fix = openmp::vectorize(source, unit, finding)?;
                Ok((
                    fix,
                    work.suits_vectors().then(|| "the loop computes along its arrays".to_owned()),
                ))
            }
            _ => Ok((offload::with_flags(openmp::offload(source, unit, finding)?), None)),
        }
    }
}

/// Where the loops stand in the table.
fn positions(work: &Work, loops: &[&Loop]) -> Option<Vec<usize>> {
    loops.iter().map(|it| work.loop_at(it.site.span.start)).collect()
}

/// Leaves one cure for each ill of a nest, on its outermost loop.
fn keep_one_cure(found: &mut AnalyzedLoop, enclosing: &[&AnalyzedLoop]) {
    let promises = |found: &AnalyzedLoop, kinds: &[FixKind]| {
        found.promising.iter().any(|(kind, _)| kinds.contains(kind))
    };
    let is_cured = promises(found, &[FixKind::Interchange, FixKind::TimeTile])
        || enclosing.iter().any(|outer| promises(outer, &[FixKind::Tile, FixKind::TimeTile]));
    let is_safe = found.transformation(FixKind::Offload).is_ok_and(|it| it.safety < Safety::Unsafe);

    found.promising.retain(|(kind, _)| *kind != FixKind::Tile || !is_cured);
    if let Some(estimate) = &mut found.offload {
        estimate.is_outermost = enclosing.iter().all(|outer| outer.offload.is_none());
        let pays = is_safe && estimate.is_outermost && estimate.pays();
        found.promising.extend(pays.then(|| (FixKind::Offload, estimate.summary())));
    }
}
