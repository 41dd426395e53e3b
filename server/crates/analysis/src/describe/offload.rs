//! Models what offloading a loop would gain, from its proof and its table of work.

use looplens_depend::Finding;
use looplens_model::{Core, Device, Shipment};
use looplens_rewrite::{Fix, proved};

use super::works::Works;
use crate::analyzed::OffloadEstimate;

pub(super) fn estimate(
    finding: &Finding,
    works: &Works,
    own: Option<&Device>,
    core: &Core,
) -> Option<OffloadEstimate> {
    let proof = proved(&finding.transforms.offload).ok()?;
    let work = works.of_loop(finding.function, proof.region.unwrap_or(finding.ir_loop));
    let sizes = work.assumed_sizes(proof.region.is_some());
    let kernels = proof.kernels.iter().map(|kernel| {
        let outermost = work.loop_at(kernel.ir_loop.site.span.start);
        let nest = std::iter::successors(outermost, |outer| work.children(*outer).next());
        Some(nest.take(kernel.depth).collect::<Vec<_>>()).filter(|nest| !nest.is_empty())
    });
    let shipment = Shipment {
        work,
        trips: &sizes.trips,
        kernels: kernels.collect::<Option<_>>()?,
        arrays: proof.mappings.len(),
        overwrites: proof.mappings.iter().all(|it| !(it.is_read && it.is_written)),
    };
    let device = own.cloned().unwrap_or_default();
    Some(OffloadEstimate {
        gain: device.gain(core, &shipment)?,
        device: device.name,
        modelled: true,
        assumed_size: sizes.assumed,
        is_asked_for: own.is_some(),
        is_outermost: true,
    })
}

/// No build file is told of the device, since its flags depend on the compiler and the card.
pub(super) fn with_flags(fix: Fix) -> Fix {
    let flags = "To run on a GPU, add gcc's -foffload=nvptx-none -foffload-options='-lm -latomic' or \
                 clang's --offload-arch=native: without them the host runs the loop.";
    Fix { follow_up: Some(flags.into()), ..fix }
}
