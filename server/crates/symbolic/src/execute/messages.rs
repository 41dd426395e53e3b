//! Runs the calls that pass messages: what they read and write, and how far their buffers reach.

use looplens_ir::{
    Access, Buffer, Exchange, Extent, Message, Name, Place, Requests, Site, ValueType, VariableId,
};

use super::timeline::{Passed, Range};
use super::{Machine, NoteKind};
use crate::values::{Address, Constraint, Location, Poly, Root, Step, Value};

impl<'a> Machine<'_, '_, 'a> {
    pub(super) fn message(&mut self, message: &'a Message, site: Site) {
        let values: Vec<Value> = message.expressions().map(|expr| self.evaluate(expr)).collect();
        let mut rest = &values[..];
        let mut buffers = Vec::new();
        for buffer in &message.buffers {
            let own;
            (own, rest) = rest.split_at(buffer.expressions().count());
            buffers.push(self.buffer(buffer, own));
        }
        let requests = message.requests.as_ref().map(|requests| self.requests(requests, rest));
        if message.action == Exchange::Prepare {
            self.escape(&values[0]);
        }
        let passed = Passed { message, buffers, requests, values, same_before: Vec::new() };
        if self.timeline.is_some() {
            return self.watch_message(passed, site);
        }
        passed.buffers.iter().chain(&passed.requests).for_each(|range| self.touch(range, site));
        self.note(NoteKind::InputOutput(format!("{}()", message.function).into()), site);
        if self.fills_unseen_buffer(message) {
            self.note(NoteKind::Opaque(format!("calls {}()", message.function).into()), site);
            self.forget_reachable();
        }
    }

    /// The call may start a prepared receive into memory whose values are followed.
    pub(super) fn fills_unseen_buffer(&self, message: &Message) -> bool {
        message.action == Exchange::Activate
            && (self.cx.usage.prepares_tracked_buffer || !self.cx.usage.is_whole)
    }

    fn touch(&mut self, range: &Range, site: Site) {
        let place = Place::Variable(VariableId(0));
        let access = Access { place, ty: range.ty.clone(), site, text: range.text.clone() };
        let address = Address::from(range.reach.clone());
        if range.writes {
            self.write_at(address, &access, None);
        } else {
            self.read_at(address, &access);
        }
    }

    fn buffer(&mut self, buffer: &Buffer, values: &[Value]) -> Range {
        let count = match (&buffer.extent, values) {
            (Extent::One, _) => Some(1.into()),
            (Extent::Items { element_bytes, .. }, [_, Value::Int(count), Value::Int(item)]) => {
                let bytes = item.as_constant().filter(|bytes| *bytes > 0);
                let bytes = bytes.and_then(|bytes| count.times(&bytes.into()));
                let elements =
                    bytes.and_then(|bytes| bytes.divide(&i128::from(*element_bytes).into()));
                elements.filter(|(_, rest)| rest.is_zero()).map(|(elements, _)| elements)
            }
            _ => None,
        };
        let range = self.range(&values[0], count, &buffer.element, &buffer.text);
        Range { writes: buffer.is_written, is_certain: buffer.is_certain, ..range }
    }

    fn requests(&mut self, requests: &Requests, values: &[Value]) -> Range {
        let count = values[1].as_int().cloned();
        self.range(&values[0], count, &requests.handle, &requests.text)
    }

    /// `count` elements that are surely written.
    fn range(&mut self, start: &Value, count: Option<Poly>, ty: &ValueType, text: &Name) -> Range {
        let first = self.as_address(start.clone()).location;
        let mut range = Range::of(first, ty.clone(), true, text.clone());
        match count {
            Some(count) if count.as_constant() == Some(1) => {}
            Some(count) if self.stays_in_its_array(&range.first, &count) => {
                let offset = self.cx.symbols.unknown(crate::values::Symbols::COUNT);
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
    /// one that is too long for a member into the next members.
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
                let end = (start + count).as_constant();
                member.elements.zip(end).is_none_or(|(room, end)| end <= room.into())
            }
            _ => first.last_index().is_some(),
        }
    }

    /// Anywhere in the block that holds `first`.
    fn whole_array(&mut self, first: &Location) -> Location {
        let owner = first.steps.iter().rposition(|step| matches!(step, Step::Owned(_)));
        let mut whole = first.prefix(owner.map_or(0, |owner| owner + 1));
        let within = &first.steps[whole.steps.len()..];
        if within.iter().all(|step| matches!(step, Step::Index(_))) {
            within.iter().for_each(|_| whole.push(Step::Index(self.unknown_index())));
        } else {
            whole.push(Step::Part("a message's layout is not known".into()));
        }
        whole
    }
}
