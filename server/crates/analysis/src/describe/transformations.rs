//! The fixes that change a loop's order or its place: each that is legal, and whether it could pay.

mod offload;

use std::sync::{Arc, OnceLock};

use looplens_depend::Finding;
use looplens_host::Topology;
use looplens_ir::{Loop, Unit};
use looplens_model::{Caches, Core, Device, Machine, Work};
use looplens_rewrite::{Fix, FixKind, Refusal, Safety, nest, openmp};
use looplens_source::SourceFile;
use rustc_hash::FxHashMap;

pub use self::offload::OffloadEstimate;
use crate::{AnalyzedLoop, FileAnalysis, machine};

const KINDS: [FixKind; 5] =
    [FixKind::Interchange, FixKind::TimeTile, FixKind::Tile, FixKind::Simd, FixKind::Offload];

/// What is known of a loop's transformations beside the fixes themselves.
#[derive(Clone, Debug, Default)]
pub struct Outlook {
    /// Why there is no fix of a kind, as a clause.
    pub refusals: Vec<(FixKind, String)>,
    /// The kinds that could pay, the likeliest first, each with the reason as a clause.
    pub promising: Vec<(FixKind, String)>,
    pub offload: Option<OffloadEstimate>,
}

impl AnalyzedLoop {
    /// The transformation of a kind, or as a clause why there is none.
    pub fn transformation(&self, kind: FixKind) -> Result<&Fix, &str> {
        self.transformations.iter().find(|fix| fix.kind == kind).ok_or_else(|| {
            let refusal = self.outlook.refusals.iter().find(|(refused, _)| *refused == kind);
            refusal.map_or("the loop has no fix of that kind", |(_, why)| why)
        })
    }

    /// The transformations that could pay, each with the reason as a clause.
    pub fn promising_fixes(&self) -> impl Iterator<Item = (&Fix, &str)> {
        let promising = self.outlook.promising.iter();
        promising.filter_map(|(kind, why)| Some((self.transformation(*kind).ok()?, &**why)))
    }
}

/// The machine that tiles are sized for. An analysis never measures it.
pub(crate) struct Host {
    caches: Caches,
    core: Core,
}

impl Host {
    fn read(named: Option<&Machine>) -> Self {
        let machine = named.cloned().or_else(machine::stored);
        let caches = Caches::of(&match &machine {
            Some(machine) => machine.levels.iter().filter_map(|level| level.cache).collect(),
            None => Topology::read().caches,
        });
        Self { caches, core: Core::of(machine.as_ref(), caches.last) }
    }
}

pub(crate) struct Transformer<'a> {
    pub source: &'a Arc<SourceFile>,
    pub unit: &'a Unit,
    /// The project's own device, if it names one.
    pub device: Option<&'a Device>,
    /// The project's own machine, if it names one.
    pub machine: Option<Machine>,
    /// Adds the build change to a fix that has a pragma.
    pub with_openmp: &'a (dyn Fn(Fix) -> Fix + Sync),
    pub host: OnceLock<Host>,
}

/// A fix, with the reason if it could pay.
type Offer = Result<(Fix, Option<String>), Refusal>;

impl Transformer<'_> {
    pub fn add_to(&self, analysis: &mut FileAnalysis, findings: &[Finding]) {
        let mut instances: FxHashMap<_, Vec<&Finding>> = FxHashMap::default();
        for finding in findings {
            instances.entry(finding.subject.site.span).or_default().push(finding);
        }
        for index in 0..analysis.loops.len() {
            let (earlier, [found, ..]) = analysis.loops.split_at_mut(index) else { continue };
            let Some(instances) = instances.get(&found.span) else { continue };
            for kind in KINDS {
                match self.common_offer(kind, instances) {
                    Ok((fix, why)) => {
                        let why = why.filter(|_| fix.safety < Safety::Unsafe);
                        found.outlook.promising.extend(why.map(|why| (kind, why)));
                        found.transformations.push(fix);
                    }
                    Err(Refusal(why)) => found.outlook.refusals.push((kind, why)),
                }
            }
            if found.transformation(FixKind::Offload).is_ok() {
                let core = &self.host().core;
                found.outlook.offload =
                    OffloadEstimate::of(instances[0], findings, self.device, core);
            }
            let enclosing: Vec<_> = earlier
                .iter()
                .rev()
                .take_while(|it| it.function == found.function)
                .filter(|it| it.span.encloses(found.span))
                .collect();
            settle_outlook(found, &enclosing);
        }
    }

    fn host(&self) -> &Host {
        self.host.get_or_init(|| Host::read(self.machine.as_ref()))
    }

    /// The edit that suits every instantiation of a template, at the least safety that it has in any.
    fn common_offer(&self, kind: FixKind, instances: &[&Finding]) -> Offer {
        // One tile size must serve them all.
        let offer = |finding| self.offer(kind, finding, &instances[0].work);
        let (mut fix, why) = offer(instances[0])?;
        for instance in &instances[1..] {
            match offer(instance)?.0 {
                other if other.files != fix.files => {
                    return Err(Refusal(
                        "its instantiations would each need a different edit".into(),
                    ));
                }
                other if other.safety > fix.safety => fix = other,
                _ => {}
            }
        }
        Ok((fix, why))
    }

    fn offer(&self, kind: FixKind, finding: &Finding, work: &Work) -> Offer {
        let (source, unit, proofs) = (self.source, self.unit, &finding.transforms);
        let caches = || &self.host().caches;
        match kind {
            FixKind::Interchange => {
                let fix = nest::interchange(source, unit, finding)?;
                let band = positions(work, &nest::proved(&proofs.interchange)?.band);
                let access = band.and_then(|band| work.mended_by_interchange(band[1], caches()));
                Ok((
                    fix,
                    access.map(|it| {
                        format!("`{}` takes a new cache line in each iteration", it.text)
                    }),
                ))
            }
            FixKind::Tile => {
                let band = positions(work, &nest::proved(&proofs.tile)?.band);
                let (side, pays) = band.map_or((32, false), |band| work.tile_side(&band, caches()));
                let why =
                    pays.then(|| "data leave the cache before they are used again".to_owned());
                Ok((nest::tile(source, unit, finding, side)?, why))
            }
            FixKind::TimeTile => {
                let sweeps = nest::proved(&proofs.time_tile)?.sweeps.iter();
                let pairs =
                    sweeps.filter_map(|it| positions(work, &it.loops[..2])?.try_into().ok());
                let (tile, pays) = work.time_tile(&pairs.collect::<Vec<_>>(), caches());
                let why = pays.then(|| "each step streams the whole grid from memory".to_owned());
                Ok(((self.with_openmp)(openmp::time_tile(source, unit, finding, tile)?), why))
            }
            FixKind::Simd => {
                let fix = (self.with_openmp)(openmp::vectorize(source, unit, finding)?);
                Ok((
                    fix,
                    work.suits_vectors().then(|| "the loop computes along its arrays".to_owned()),
                ))
            }
            _ => Ok((
                offload::with_flags((self.with_openmp)(openmp::offload(source, unit, finding)?)),
                None,
            )),
        }
    }
}

/// Where the loops stand in the table.
fn positions(work: &Work, loops: &[&Loop]) -> Option<Vec<usize>> {
    loops.iter().map(|it| work.loop_at(it.site.span.start)).collect()
}

/// Leaves one cure for each ill of a nest, on its outermost loop.
fn settle_outlook(found: &mut AnalyzedLoop, enclosing: &[&AnalyzedLoop]) {
    let promises = |found: &AnalyzedLoop, kinds: &[FixKind]| {
        found.outlook.promising.iter().any(|(kind, _)| kinds.contains(kind))
    };
    let is_cured = promises(found, &[FixKind::Interchange, FixKind::TimeTile])
        || enclosing.iter().any(|outer| promises(outer, &[FixKind::Tile, FixKind::TimeTile]));
    let is_safe = found.transformation(FixKind::Offload).is_ok_and(|it| it.safety < Safety::Unsafe);
    let outlook = &mut found.outlook;
    outlook.promising.retain(|(kind, _)| *kind != FixKind::Tile || !is_cured);
    if let Some(estimate) = &mut outlook.offload {
        estimate.is_outermost = enclosing.iter().all(|outer| outer.outlook.offload.is_none());
        let pays = is_safe && estimate.is_outermost && estimate.pays();
        outlook.promising.extend(pays.then(|| (FixKind::Offload, estimate.summary())));
    }
}
