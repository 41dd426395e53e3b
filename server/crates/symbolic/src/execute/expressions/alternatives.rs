//! Remembers what a pointer that a condition chose may be, as with `k ? &a[i] : &b[i]`.

use rustc_hash::FxHashMap;

use crate::execute::{Executor, Mode};
use crate::value::{Address, Location, Root, Step, Sym, Symbols, Value};

const MAX_ALTERNATIVES: usize = 8;

#[derive(Default)]
pub struct Alternatives(FxHashMap<Sym, Vec<Address>>);

impl Alternatives {
    /// The addresses that this one may be, if it starts at a chosen pointer.
    pub fn of(&self, address: &Address) -> Option<Vec<Address>> {
        let Location { root: Root::Target(pointer), steps } = &address.location else {
            return None;
        };
        let [Step::Index(offset), rest @ ..] = &steps[..] else { return None };
        let mut all = self.0.get(pointer)?.clone();
        for Address { location, origin } in &mut all {
            location.advance(offset);
            rest.iter().for_each(|step| location.push(step.clone()));
            *origin = origin.or(address.origin);
        }
        Some(all)
    }
}

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    /// A new pointer, which is one of the two.
    pub(crate) fn either_address(&mut self, a: &Address, b: &Address) -> Value {
        let pointer = self.cx.symbols.unknown(Symbols::UNBOUNDED);
        let each = |address| self.alternatives.of(address).unwrap_or_else(|| vec![address.clone()]);
        let all = [each(a), each(b)].concat();
        if all.len() <= MAX_ALTERNATIVES && self.mode.follows_chosen_pointers() {
            self.alternatives.0.insert(pointer, all);
        }
        Value::pointer_to(Location::first(Root::Target(pointer)))
    }
}
