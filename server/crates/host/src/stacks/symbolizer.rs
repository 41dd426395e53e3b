//! Gives a sample's addresses their functions and source positions.

use std::sync::Arc;

use looplens_profile::{Code, Origin, Sample};
use rustc_hash::FxHashMap;

use super::RawSample;
use crate::symbols::{AddressResolver, BinaryFile, SampledBinary};

#[derive(Default)]
pub struct Symbolizer(FxHashMap<*const BinaryFile, AddressResolver>);

impl Symbolizer {
    pub fn resolve(&mut self, raw: RawSample) -> Sample {
        let mut stack: Vec<Arc<Code>> = Vec::with_capacity(raw.stack.len() + 1);
        for (depth, at) in raw.stack.iter().enumerate().rev() {
            let new = || AddressResolver::new(at.binary.clone());
            let resolver = self.0.entry(Arc::as_ptr(&at.binary)).or_insert_with(new);
            stack.push(resolver.code(at.address));
            let callee = depth.checked_sub(1).map(|inner| &raw.stack[inner].binary);
            if callee.is_some_and(|callee| callee.is_system()) && !at.binary.is_system() {
                stack.extend(resolver.import_called_from(at.address));
            }
        }
        let RawSample { process, thread, time, weight, is_cut, .. } = raw;
        Sample { process, thread, time, weight, stack, is_cut }
    }

    /// The sampled binaries that are not the system's.
    pub fn binaries(&self) -> Vec<SampledBinary> {
        let own = self.0.values().filter(|resolver| resolver.tables.origin != Origin::System);
        let mut binaries: Vec<_> = own.map(AddressResolver::describe).collect();
        binaries.sort_by(|a, b| a.identity.path.cmp(&b.identity.path));
        binaries
    }
}
