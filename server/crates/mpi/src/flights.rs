//! The transfers that a timeline begins, and the moments that may end them.

use looplens_ir::Exchange;

use super::meeting::Clause;
use super::meeting::Meeting;
use looplens_symbolic::context::Context;
use looplens_symbolic::execute::{Moment, NoteKind, Passed, Range, What};
use looplens_symbolic::values::Constraint;

/// A transfer from its start on.
pub(super) struct Flight<'m, 'a> {
    /// The position of the call that starts it.
    pub start: usize,
    /// The call that names its buffers: the same one, or the one that prepared its request.
    pub named: &'m Passed<'a>,
    pub request: &'m Range,
    /// What holds whenever it is started.
    pub facts: Vec<Constraint>,
}

impl<'m, 'a> Flight<'m, 'a> {
    /// One for a call that begins a transfer, and one for each prepared request that a call may start.
    pub fn begun_at(cx: &Context, moments: &'m [Moment<'a>], start: usize) -> Vec<Self> {
        let moment = &moments[start];
        let Some(passed @ Passed { requests: Some(started), .. }) = moment.message() else {
            return Vec::new();
        };
        let facts = cx.facts(&[moment.scope]);
        match passed.message.action {
            Exchange::Begin => vec![Self { start, named: passed, request: started, facts }],
            Exchange::Activate => Self::activated(cx, moments, start, started),
            _ => Vec::new(),
        }
    }

    fn activated(
        cx: &Context,
        moments: &'m [Moment<'a>],
        start: usize,
        started: &Range,
    ) -> Vec<Self> {
        let mut flights: Vec<Self> = Vec::new();
        for earlier in moments[..start].iter().rev() {
            let Some(named @ Passed { requests: Some(request), .. }) = earlier.message() else {
                continue;
            };
            let Some(Clause(mut facts)) = cx.same_memory(request, started) else { continue };
            facts.extend(cx.facts(&[earlier.scope, moments[start].scope]));
            if named.message.action != Exchange::Prepare || !cx.may_hold(&facts) {
                continue;
            }
            let is_replaced = |later: &Self| {
                cx.may_be_same(request, later.request, &[&facts[..], &later.facts].concat())
            };
            if !flights.iter().any(is_replaced) {
                flights.push(Self { start, named, request, facts });
            }
        }
        flights
    }

    /// Whether a moment could end it, in some iteration or on some path. Where the request is
    /// copied or handed to code that is not seen, it is followed no further.
    pub fn may_ever_end_at(&self, cx: &Context, moment: &Moment) -> bool {
        match &moment.what {
            What::Effect(NoteKind::Opaque(_)) => cx.is_reachable(&self.request.first.root),
            What::Relocation => {
                self.named.buffers.iter().chain([self.request]).any(|it| it.first.is_owned())
            }
            _ => handled(moment).is_some_and(|other| cx.may_share_array(self.request, other)),
        }
    }

    /// The same, for one iteration and given more facts.
    pub fn may_end_at(&self, cx: &Context, moment: &Moment, given: &[Constraint]) -> bool {
        if !self.may_ever_end_at(cx, moment) {
            return false;
        }
        let facts = [&self.facts, given, &cx.facts(&[moment.scope])].concat();
        match handled(moment) {
            Some(other) => cx.may_be_same(self.request, other, &facts),
            None => cx.may_hold(&facts),
        }
    }
}

/// The memory whose requests a moment completes, gives up or copies.
fn handled<'m>(moment: &'m Moment) -> Option<&'m Range> {
    match (&moment.what, moment.action()) {
        (What::Access(range), _) => Some(range),
        (What::Message(passed), Some(Exchange::Complete | Exchange::Poll | Exchange::Release)) => {
            passed.requests.as_ref()
        }
        _ => None,
    }
}
