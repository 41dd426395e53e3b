//! Reads through a pointer that a condition chose, as with `k ? &a[i] : &b[i]`.

use looplens_ir::Access;

use super::{Machine, Phase};
use crate::values::{Address, Location, Root, Step, Symbols, Value};

const MAX_ALTERNATIVES: usize = 8;

impl Machine<'_, '_, '_> {
    /// A new pointer, which is one of the two.
    pub(super) fn either_address(&mut self, a: &Address, b: &Address) -> Value {
        let pointer = self.cx.symbols.unknown(Symbols::UNBOUNDED);
        let each = |address| self.alternatives_of(address).unwrap_or_else(|| vec![address.clone()]);
        let all = [each(a), each(b)].concat();
        // A pointer from before the traced loop is known by its own name, in conditions and clauses.
        let is_nameable = self.focus.is_some() && self.phase == Phase::Setup;
        if all.len() <= MAX_ALTERNATIVES && !is_nameable {
            self.alternatives.insert(pointer, all);
        }
        Value::pointer_to(Location::first(Root::Target(pointer)))
    }

    /// The addresses that this one may be, if it starts at a chosen pointer.
    pub(super) fn alternatives_of(&self, address: &Address) -> Option<Vec<Address>> {
        let Location { root: Root::Target(pointer), steps } = &address.location else {
            return None;
        };
        let [Step::Index(offset), rest @ ..] = &steps[..] else { return None };
        let mut all = self.alternatives.get(pointer)?.clone();
        for Address { location, origin } in &mut all {
            location.advance(offset);
            rest.iter().for_each(|step| location.push(step.clone()));
            *origin = origin.or(address.origin);
        }
        Some(all)
    }

    /// Perhaps reads each of the addresses, and surely one.
    pub(super) fn read_any(&mut self, addresses: Vec<Address>, access: &Access) -> Value {
        let values = addresses.into_iter().map(|address| self.read_one(address, access, false));
        let values = Vec::from_iter(values);
        values
            .into_iter()
            .reduce(|a, b| self.either(&a, &b, &access.ty))
            .unwrap_or(Value::Untracked)
    }
}
