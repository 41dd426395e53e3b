//! A call that passes a message, with the memory that it uses.

use looplens_ir::{Message, Name, ValueType};

use crate::memory::MemoryRef;
use crate::value::{Constraint, Location, Sym, Value};

/// A message's call, with the values of its arguments.
pub struct EvaluatedMessage<'a> {
    pub message: &'a Message,
    pub buffers: Vec<MemoryRange>,
    pub requests: Option<MemoryRange>,
    /// Its datatype may lead from a buffer to any memory whose address has been given away.
    pub is_scattered: bool,
    /// One for each of [`Message::expressions`].
    pub values: Vec<Value>,
}

impl EvaluatedMessage<'_> {
    /// The buffers, then the requests.
    pub fn ranges(&self) -> impl Iterator<Item = &MemoryRange> {
        self.buffers.iter().chain(&self.requests)
    }

    /// What holds if there is another process, where there may be none.
    pub fn has_peer(&self) -> Option<Constraint> {
        self.message.optional_peer.as_ref()?;
        let [peer, none] = self.values.last_chunk()?;
        Some(Constraint::NonZero(peer.minus(none)?))
    }
}

/// One element, or a run of them.
#[derive(Clone)]
pub struct MemoryRange {
    pub first: Location,
    /// Any of its elements.
    pub reach: Location,
    /// The symbol in `reach` that counts from `first`, and its bound.
    pub limit: Option<(Sym, Constraint)>,
    /// All of `reach` belongs to it. Otherwise only `first` is sure to.
    pub is_exact: bool,
    pub ty: ValueType,
    pub writes: bool,
    /// False where only some processes use it.
    pub is_certain: bool,
    pub text: Name,
}

impl MemoryRange {
    pub fn single(first: Location, ty: ValueType, writes: bool, text: Name) -> Self {
        let (reach, is_exact) = (first.clone(), !first.is_partial());
        Self { first, reach, limit: None, is_exact, ty, writes, is_certain: true, text }
    }

    pub fn memory(&self) -> MemoryRef<'_> {
        MemoryRef { location: &self.reach, ty: &self.ty }
    }
}
