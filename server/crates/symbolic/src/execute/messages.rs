//! Runs the calls that pass messages: what they read and write, and how far their buffers reach.

use looplens_ir::{Buffer, Exchange, Extent, Habit, Message, Name, Requests, Site, ValueType};

use super::{Executor, Mode};
use crate::record::{EvaluatedMessage, MemoryRange, NoteKind, Op, OpaqueCause};
use crate::value::{Constraint, Location, Poly, Root, Step, Symbols, Value};

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    pub(super) fn message(&mut self, message: &'a Message, site: Site) {
        self.flow_alone(|_| Op::InputOutput);
        let values: Vec<Value> = message.expressions().map(|expr| self.evaluate(expr)).collect();
        let mut rest = &values[..];
        let (mut buffers, mut is_scattered) = (Vec::new(), false);
        for buffer in &message.buffers {
            let own;
            (own, rest) = rest.split_at(buffer.expressions().count());
            buffers.push(self.buffer(buffer, own));
            is_scattered |= !matches!(buffer.extent, Extent::One) && item_bytes(own).is_none();
        }
        is_scattered &= self.cx.program.habits().may_have(Habit::ScattersMessages);
        let requests = message.requests.as_ref().map(|requests| self.requests(requests, rest));
        if message.action == Exchange::Prepare {
            self.escape(&values[0]);
        }
        M::message(
            self,
            EvaluatedMessage { message, buffers, requests, is_scattered, values },
            site,
        );
    }

    /// To a loop, a message is input or output that reads and writes its buffers.
    pub(super) fn message_as_accesses(&mut self, call: &EvaluatedMessage, site: Site) {
        for MemoryRange { reach, ty, writes, text, .. } in call.ranges() {
            self.access_in_call(reach.clone().into(), ty, *writes, text, site);
        }
        let function = &call.message.function;
        self.note(NoteKind::InputOutput(format!("{function}()").into()), site);
        if self.fills_unseen_buffer(call) {
            self.note(NoteKind::Opaque(OpaqueCause::Undefined(function.clone())), site);
            self.forget_reachable();
        }
    }

    /// The call may write memory whose values are followed, by its datatype or by a request that
    /// was prepared elsewhere.
    pub fn fills_unseen_buffer(&self, call: &EvaluatedMessage) -> bool {
        let program = self.cx.program;
        let may_be_prepared = || {
            program.usage().may_prepare_tracked_buffer()
                || program.habits().sign(Habit::ScattersMessages).is_some()
        };
        call.is_scattered && call.buffers.iter().any(|buffer| buffer.writes)
            || call.message.action == Exchange::Activate && may_be_prepared()
    }

    fn buffer(&mut self, buffer: &Buffer, values: &[Value]) -> MemoryRange {
        let count = match (&buffer.extent, values) {
            (Extent::One, _) => Some(1.into()),
            (Extent::Items { element_bytes, .. }, [_, Value::Int(count), _]) => {
                let bytes = item_bytes(values).and_then(|bytes| count.times(&bytes.into()));
                let elements =
                    bytes.and_then(|bytes| bytes.divide(&i128::from(*element_bytes).into()));
                elements.filter(|(_, rest)| rest.is_zero()).map(|(elements, _)| elements)
            }
            _ => None,
        };
        let range = self.range(&values[0], count, &buffer.element, &buffer.text);
        MemoryRange { writes: buffer.is_written, is_certain: buffer.is_certain, ..range }
    }

    fn requests(&mut self, requests: &Requests, values: &[Value]) -> MemoryRange {
        let count = values[1].as_int().cloned();
        self.range(&values[0], count, &requests.handle, &requests.text)
    }

    /// `count` elements that are surely written.
    fn range(
        &mut self,
        start: &Value,
        count: Option<Poly>,
        ty: &ValueType,
        text: &Name,
    ) -> MemoryRange {
        let first = self.as_address(start.clone()).location;
        let mut range = MemoryRange::single(first, ty.clone(), true, text.clone());
        match count {
            Some(count) if count.as_constant() == Some(1) => {}
            Some(count) if self.stays_in_its_array(&range.first, &count) => {
                let offset = self.cx.symbols.unknown(Symbols::COUNT);
                range.reach.advance(&offset.into());
                range.limit = Some((offset, Constraint::below(&offset.into(), &count)));
            }
            _ => {
                range.is_exact = false;
                range.reach = self.whole_array(&range.first);
            }
        }
        range
    }

    /// A run that starts in a row of a larger array may be meant to go on into the next rows, and
    /// one that may be too long for a member into the next members.
    fn stays_in_its_array(&self, first: &Location, count: &Poly) -> bool {
        match (&first.root, &first.steps[..]) {
            (Root::Object(var, _), steps @ [.., Step::Index(_), Step::Index(column)]) => {
                let extents = &self.cx.program.variable(*var).extents;
                let room = |row: &u64| (-&(column + count)).plus(i128::from(*row));
                let row = extents.last().filter(|_| extents.len() == steps.len());
                row.is_some_and(|row| self.cx.is_non_negative(self.state.scope, &room(row)))
            }
            (_, [.., Step::Index(_), Step::Index(_)]) => false,
            (_, [.., Step::Field(member), Step::Index(start)]) => {
                let room = |elements: u64| (-&(start + count)).plus(elements.into());
                member
                    .elements
                    .is_none_or(|it| self.cx.is_non_negative(self.state.scope, &room(it)))
            }
            _ => first.last_index().is_some(),
        }
    }

    /// Anywhere in the block that holds `first`.
    fn whole_array(&mut self, first: &Location) -> Location {
        let mut whole = first.block();
        let within = &first.steps[whole.steps.len()..];
        if within.iter().all(|step| matches!(step, Step::Index(_))) {
            within.iter().for_each(|_| whole.push(Step::Index(self.unknown_index())));
        } else {
            whole.push(Step::Part("a message's layout is not known".into()));
        }
        whole
    }
}

/// The size of a buffer's items, if its datatype is a predefined one.
fn item_bytes(values: &[Value]) -> Option<i128> {
    values.get(2)?.as_int()?.as_constant().filter(|bytes| *bytes > 0)
}
