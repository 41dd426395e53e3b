//! Judges all but the loop's ordinary accesses: its effects, its exits, its counter and its bound.

use looplens_ir::{Label, Node, Statement, ValueType};
use looplens_symbolic::{EarlyExit, Event, Note, NoteKind, Phase, Root, Timeframe};

use super::{Judge, Role};
use crate::{Condition, Guard, RandomStream, Term};

impl Judge<'_, '_, '_> {
    /// False if the loop holds something opaque, so that its accesses tell nothing.
    pub(super) fn judge_effects(&mut self) -> bool {
        let trace = self.trace;
        let notes = || trace.notes.iter().filter(|note| note.phase != Phase::Setup);
        let stops_early = self.stops_early();
        for note in notes() {
            let assumed = match &note.kind {
                NoteKind::Assumes(condition) => condition.to_string(),
                NoteKind::MayPanic(what) if stops_early => {
                    format!("{what} cannot panic in the iterations after the loop stops")
                }
                NoteKind::ShortCircuit(label)
                    if note.at.callee.is_none() && !self.is_within(*label) =>
                {
                    self.refuse_note(&Note {
                        kind: NoteKind::Leaves(EarlyExit::ShortCircuit),
                        ..note.clone()
                    });
                    continue;
                }
                NoteKind::Draw(..) if self.take_stream(note) => continue,
                _ => {
                    self.refuse_note(note);
                    continue;
                }
            };
            self.add_condition(Condition { message: assumed, guards: None, needs_original: true });
        }
        for stream in self.random_streams.clone() {
            self.refuse_stream(&stream);
        }
        !notes().any(|note| matches!(note.kind, NoteKind::Opaque(_) | NoteKind::TooLarge))
    }

    pub(super) fn stops_early(&self) -> bool {
        self.trace.notes.iter().any(|note| {
            note.kind == NoteKind::ShortCircuit(self.subject.id) && note.at.callee.is_none()
        })
    }

    fn is_within(&self, label: Label) -> bool {
        let mut found = label == self.subject.id;
        Node::walk_iteration(self.subject, &mut |node| {
            found |= matches!(node, Node::Statement(Statement::Loop(inner)) if inner.id == label)
        });
        found
    }

    /// Counts a draw among the streams that a fix can give each iteration, if it is one.
    fn take_stream(&mut self, note: &Note) -> bool {
        let (NoteKind::Draw(function, state), Some(site), Phase::Body) =
            (&note.kind, note.at.own_site(), note.phase)
        else {
            return false;
        };
        let mut generator = None;
        if let Some(state) = state.map(|index| self.event(index)) {
            let is_draw = |index: usize| {
                let draws_at = |note: &Note| matches!(note.kind, NoteKind::Draw(_, Some(write)) if write == index || write == index + 1);
                self.trace.notes.iter().any(draws_at)
            };
            let uses: Vec<usize> = self
                .events()
                .filter(|(_, event)| self.may_touch(state, event))
                .map(|(index, _)| index)
                .collect();
            let is_own =
                |index: &usize| is_draw(*index) && self.event(*index).origin == state.origin;
            let named = state
                .origin
                .and_then(|var| self.named(var))
                .filter(|named| self.storage(named) == Some(state.location.clone()));
            let Some(named) = named.filter(|_| uses.iter().all(is_own)) else { return false };
            generator = Some(self.mention(named, self.event(uses[0])));
            self.roles.extend(uses.into_iter().map(|index| (index, Role::Private)));
        }
        match self.random_streams.iter_mut().find(|stream| {
            stream.generator == generator && (generator.is_some() || stream.function == *function)
        }) {
            Some(stream) => stream.sites.push(site),
            None => self.random_streams.push(RandomStream {
                function: function.clone(),
                generator,
                sites: vec![site],
            }),
        }
        true
    }

    /// The two may be the same memory without any two pointers overlapping.
    pub(super) fn may_touch(&self, a: &Event, b: &Event) -> bool {
        let overlaps = self.cx.overlaps(a.memory(), b.memory(), Timeframe::across(self.start));
        overlaps.iter().any(|overlap| overlap.kind.is_in_one_object())
    }

    /// The number of iterations must be fixed when the loop begins.
    pub(super) fn judge_control(&mut self) {
        let (Some(counter), Some(form)) = (self.counter(), &self.subject.counter) else {
            return self.refuse_uncounted();
        };
        let is_counter =
            |event: &Event| matches!(event.location.root, Root::Object(var, _) if var == counter);
        let uses: Vec<_> = self.events().filter(|(_, event)| is_counter(event)).collect();
        self.roles.extend(uses.iter().map(|(index, _)| (*index, Role::Private)));
        let is_register = self.cx.program.is_register(counter);
        if let Some((_, write)) =
            uses.iter().find(|(_, event)| event.writes && event.phase != Phase::Count)
        {
            return self.refuse_changed_counter(write);
        }
        if let Some((_, hidden)) =
            uses.iter().find(|(_, event)| !is_register && event.origin != Some(counter))
        {
            return self.refuse_hidden_use(hidden);
        }
        for (index, read) in self.events().filter(|(_, event)| event.phase == Phase::Control) {
            let mut writes = self.events().filter(|(_, write)| write.writes);
            let changed = if read.writes {
                Some((index, read))
            } else {
                writes.find(|(_, write)| self.meets(read, write))
            };
            if let Some((_, write)) = changed {
                return self.refuse_changed_bound(read, write);
            }
        }
        let Some(count) = &self.trace.pass.count else { return self.refuse_uncounted() };
        // A parallel loop converts the bound to the counter's type, in which a negative one is huge.
        if let (ValueType::Int(own), ValueType::Int(compared), Some(last)) = (
            &form.variable.ty,
            &form.compared_as,
            self.cx.loops[&self.trace.pass.iteration].last.clone(),
        ) && own.wraps
            && !own.signed
            && compared.signed
            && own.bits >= 32
            && !self.cx.is_non_negative(self.trace.pass.outer, &last.plus(1))
        {
            let guards = self
                .name_int(&last.plus(1), &mut None)
                .map(|trips| vec![Guard::AtMost(Term::Int(0), trips)]);
            self.add_condition(Condition {
                message: "the bound is not negative".to_owned(),
                guards,
                needs_original: true,
            });
        }
        // Compared as unsigned, a negative counter ends the serial loop at once.
        if let (ValueType::Int(own), ValueType::Int(compared), Some(first)) =
            (&form.variable.ty, &form.compared_as, count.first.as_int())
            && own.signed
            && !compared.signed
        {
            self.require_at_most(&0.into(), first, None);
        }
    }

    /// The setup does something that the threads must not repeat, or reads what they change.
    pub(super) fn must_hoist_start(&self) -> bool {
        let is_changed = |read: &Event| {
            let timeframe = Timeframe::across(self.start);
            self.events().any(|(_, write)| {
                write.writes
                    && !self.cx.overlaps(read.memory(), write.memory(), timeframe).is_empty()
            })
        };
        let is_own = |write: &Event| match write.location.root {
            Root::Object(var, _) => {
                Some(var) == self.counter()
                    || self.named(var).is_none() && write.location.root.made() > Some(0)
            }
            _ => false,
        };
        let mut is_counter_set = false;
        let mut setup = self.trace.events.iter().filter(|event| event.phase == Phase::Setup);
        self.trace.notes.iter().any(|note| note.phase == Phase::Setup) || setup.any(|event| {
            let is_counter =
                matches!(event.location.root, Root::Object(var, _) if Some(var) == self.counter());
            is_counter_set |= is_counter && event.writes;
            match event.writes {
                true => !is_own(event),
                false => !(is_counter && is_counter_set) && is_changed(event),
            }
        })
    }
}
