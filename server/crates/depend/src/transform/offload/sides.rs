//! Sorts a loop's accesses into those of the device and those of the host.

use looplens_symbolic::{Event, Phase, Root};
use rustc_hash::FxHashSet;

use super::sections::DeviceArray;
use crate::aliasing::MayAliasPairs;
use crate::judge::Judge;
use crate::plan::{Legality, Unproved};
use crate::traced::{TracedLoop, array_of};
use crate::transform::legality::level::Level;
use crate::transform::legality::scratch::is_scalar;

pub(super) struct Sides<'t> {
    pub device: Vec<DeviceArray<'t>>,
    /// All other events. Scalars that the device gets by value or by a clause are among them.
    host: Vec<usize>,
}

impl<'t> Sides<'t> {
    pub fn sort(judge: &Judge<'t, '_, '_>, kernels: &[Level], first_twin: usize) -> Legality<Self> {
        let Judge { traced, roles, .. } = judge;
        let events = || traced.trace.events.iter().enumerate();
        let kernel_of = |at: usize, event: &Event| {
            kernels.iter().find(|it| {
                it.has_in_body(traced, event) || at < first_twin && it.header.contains(&at)
            })
        };
        let is_set_by_kernel = |root: &Root| {
            let mut writes = events().filter(|(_, it)| it.writes && it.location.root == *root);
            writes.any(|(at, write)| kernel_of(at, write).is_some() && !roles.has(at))
        };
        let (mut device, mut host) = (Vec::<DeviceArray>::new(), Vec::new());
        for (at, event) in events() {
            let root = &event.location.root;
            match kernel_of(at, event) {
                None if event.phase == Phase::Setup && !event.writes && is_scalar(event) => {}
                None => host.push(at),
                Some(_) if matches!(root, Root::Constant | Root::Null) => {}
                Some(_) if is_scalar(event) && !is_by_name(event) => {
                    return Err(Unproved::UnreachableScalar(traced.source_access(event)));
                }
                Some(_) if roles.has(at) || is_scalar(event) && !is_set_by_kernel(root) => {
                    host.push(at)
                }
                Some(kernel) => {
                    let (array, access) =
                        (array_of(&event.location), (at, event, kernel.pass.outer));
                    match device.iter_mut().find(|known| known.array == array) {
                        Some(known) => known.accesses.push(access),
                        None => device.push(DeviceArray { array, accesses: vec![access] }),
                    }
                }
            }
        }
        Ok(Self { device, host })
    }

    /// What is on the device is used by no other code, unless all only read it.
    pub fn check_host(&self, traced: &TracedLoop, may_alias: &mut MayAliasPairs) -> Legality<()> {
        let mut seen = FxHashSet::default();
        for &other in &self.host {
            let host = traced.event(other);
            if is_scalar(host) && !seen.insert((host.location.shape(), host.writes)) {
                continue;
            }
            let on_both_sides = || Err(Unproved::OnHostAndDevice(traced.source_access(host)));
            for used in self.device.iter().filter(|used| used.is_written() || host.writes) {
                // A range that is copied back overwrites the host's cells, even those left alone.
                if used.is_written() && used.array.encloses(&host.location) {
                    return on_both_sides();
                }
                for &(at, event, _) in &used.accesses {
                    for overlap in traced.overlaps(event, host) {
                        if overlap.kind.is_in_one_object() {
                            return on_both_sides();
                        }
                        may_alias.add(traced, at, other, &overlap.kind);
                    }
                }
            }
        }
        Ok(())
    }
}

/// The access to a variable comes from its name in the loop's own text.
fn is_by_name(event: &Event) -> bool {
    match (event.origin, &event.location.root) {
        (Some(origin), Root::Object(var, _)) => origin == *var,
        _ => event.phase == Phase::Setup && event.at.callee.is_none(),
    }
}
