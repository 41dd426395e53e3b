//! Runs a whole function, calls expanded, and keeps all that it does in order, to follow its messages.

use looplens_ir::{Exchange, Expr, Loop, Message, Name, Node, Site, ValueType};

use super::{Machine, NoteKind, Place};
use crate::alias::Touch;
use crate::context::Context;
use crate::program::Func;
use crate::values::{Constraint, Location, Poly, ScopeId, Sym, Value};

/// The largest callee that is expanded: at first, and if that takes too long.
const EXPANSION_LIMITS: [u64; 2] = [4000, 120];

/// Where something that happens in a callee is said to stand.
#[derive(Clone, Copy, PartialEq)]
pub enum Placing {
    AtTheCall,
    /// In the callee's text if that is in this file of the first unit, and otherwise at the call.
    InFile(u32),
}

pub(super) struct Timeline<'a> {
    pub moments: Vec<Moment<'a>>,
    pub placing: Placing,
    pub expansion_limit: u64,
}

pub struct Moment<'a> {
    pub what: What<'a>,
    pub scope: ScopeId,
    pub place: Place,
}

pub enum What<'a> {
    Access(Range),
    Message(Passed<'a>),
    Effect(NoteKind),
    /// Containers exchange their storage.
    Relocation,
}

/// One element, or a run of them.
#[derive(Clone)]
pub struct Range {
    pub first: Location,
    /// Any of its elements.
    pub reach: Location,
    /// The symbol in `reach` that counts from `first`, and its bound.
    pub limit: Option<(Sym, Constraint)>,
    /// All of `reach` belongs to it. Otherwise only `first` is sure to.
    pub is_exact: bool,
    pub ty: ValueType,
    pub writes: bool,
    pub is_certain: bool,
    pub text: Name,
}

/// A message's call, with the values of its arguments.
pub struct Passed<'a> {
    pub message: &'a Message,
    pub buffers: Vec<Range>,
    pub requests: Option<Range>,
    pub values: Vec<Value>,
    /// The loops around it before which its arguments have these values already.
    pub same_before: Vec<&'a Loop>,
}

impl Range {
    pub(super) fn of(first: Location, ty: ValueType, writes: bool, text: Name) -> Self {
        let (reach, is_exact) = (first.clone(), !first.is_partial());
        Self { first, reach, limit: None, is_exact, ty, writes, is_certain: true, text }
    }

    pub fn touch(&self) -> Touch<'_> {
        Touch { location: &self.reach, ty: &self.ty }
    }
}

impl Passed<'_> {
    /// What holds if there is another process, where there may be none.
    pub fn has_peer(&self) -> Option<Constraint> {
        self.message.optional_peer.as_ref()?;
        let [peer, none] = self.values.last_chunk()?;
        Some(Constraint::NonZero(peer.minus(none)?))
    }
}

impl<'a> Moment<'a> {
    pub fn message(&self) -> Option<&Passed<'a>> {
        if let What::Message(passed) = &self.what { Some(passed) } else { None }
    }

    pub fn action(&self) -> Option<Exchange> {
        self.message().map(|passed| passed.message.action)
    }
}

impl<'c, 'p, 'a> Machine<'c, 'p, 'a> {
    /// `None` if the function is too large.
    pub fn timeline(
        cx: &'c mut Context<'p, 'a>,
        home: Func,
        placing: Placing,
    ) -> Option<Vec<Moment<'a>>> {
        EXPANSION_LIMITS.into_iter().find_map(|expansion_limit| {
            let mut machine = Machine::new(cx, home);
            machine.timeline = Some(Timeline { moments: Vec::new(), placing, expansion_limit });
            machine.run_function();
            let is_complete = !machine.is_exhausted();
            machine.timeline.filter(|_| is_complete).map(|timeline| timeline.moments)
        })
    }

    /// Remembers an index that stands for "this element or any after it".
    pub(super) fn note_open_index(&mut self, written: &Expr, index: &Poly) {
        if self.timeline.is_some() && *written == Expr::any_index() {
            self.cx.open_indices.extend(index.as_sym());
        }
    }

    /// Does nothing unless a timeline is being kept.
    pub(super) fn happen(&mut self, site: Site, what: impl FnOnce() -> What<'a>) {
        let Some(timeline) = &self.timeline else { return };
        let place = match timeline.placing == Placing::InFile(site.file) && self.current.unit == 0 {
            true => Place { site, callee: None },
            false => self.place(site),
        };
        let moment = Moment { what: what(), scope: self.state.scope, place };
        self.timeline.iter_mut().zip([moment]).for_each(|(all, moment)| all.moments.push(moment));
    }

    pub(super) fn moment_count(&self) -> usize {
        self.timeline.as_ref().map_or(0, |timeline| timeline.moments.len())
    }

    pub(super) fn watch_message(&mut self, mut passed: Passed<'a>, site: Site) {
        if self.via.is_none() && passed.message.form.is_some() {
            let mut loops = self.cx.program.function(self.home).loops();
            loops.retain(|it| it.site.span.encloses(site.span) && self.is_same_before(it, &passed));
            passed.same_before = loops;
            passed.buffers.iter().for_each(|buffer| self.watch_storage(&buffer.reach));
        }
        for range in passed.buffers.iter().chain(&passed.requests).filter(|range| range.writes) {
            self.store(range.reach.clone(), &range.ty, None);
        }
        if self.fills_unseen_buffer(passed.message) {
            self.log(super::memory::Change::Anything, None);
        }
        self.happen(site, || What::Message(passed));
    }

    fn is_same_before(&mut self, repeated: &Loop, passed: &Passed<'a>) -> bool {
        let Some(entry) = self.loop_entries.get(&repeated.id).cloned() else { return false };
        let has_moved =
            |it: &Range| self.cx.may_have_moved(&it.reach, entry.memory, self.state.memory);
        let (mut inputs, mut is_determined) = (Vec::new(), !passed.buffers.iter().any(has_moved));
        for argument in passed.message.expressions() {
            Node::Expr(argument).walk(&mut |node| match node {
                Node::Expr(input @ (Expr::Load(_) | Expr::AddressOf(_))) => inputs.push(input),
                Node::Expr(Expr::Unknown(..) | Expr::Allocate(_)) => is_determined = false,
                _ => {}
            });
        }
        let (timeline, events, loads) = (self.timeline.take(), self.events.len(), self.loads.len());
        let values: Vec<Value> = inputs.iter().map(|input| self.evaluate(input)).collect();
        let now = std::mem::replace(&mut self.state, entry);
        let mut pairs = inputs.into_iter().zip(values);
        let is_same = is_determined
            && pairs
                .all(|(input, value)| value != Value::Untracked && self.evaluate(input) == value);
        self.events.truncate(events);
        self.loads.truncate(loads);
        (self.state, self.timeline) = (now, timeline);
        is_same
    }
}
