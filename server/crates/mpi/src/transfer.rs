//! The transfers that a timeline begins, and the moments that may end them.

use looplens_ir::Exchange;
use looplens_symbolic::{Constraint, Context, EvaluatedMessage, MemoryRange, NoteKind, Time};

use crate::ranges;
use crate::timeline::{Moment, MomentKind};

/// A transfer from its start on.
pub(crate) struct MessageTransfer<'m, 'a> {
    /// The position of the call that starts it.
    pub start: usize,
    /// The call that names its buffers: the same one, or the one that prepared its request.
    pub named: &'m EvaluatedMessage<'a>,
    pub request: &'m MemoryRange,
    /// What holds whenever it is started.
    pub facts: Vec<Constraint>,
}

impl<'m, 'a> MessageTransfer<'m, 'a> {
    /// One for a call that begins a transfer, and one for each prepared request that a call may start.
    pub fn begun_at(cx: &Context, moments: &'m [Moment<'a>], start: usize) -> Vec<Self> {
        let moment = &moments[start];
        let Some(call @ EvaluatedMessage { requests: Some(started), .. }) = moment.message() else {
            return Vec::new();
        };
        let facts = cx.facts_in(&[moment.scope]);
        match call.message.action {
            Exchange::Begin => vec![Self { start, named: call, request: started, facts }],
            Exchange::Activate => Self::activated(cx, moments, start, started),
            _ => Vec::new(),
        }
    }

    fn activated(
        cx: &Context,
        moments: &'m [Moment<'a>],
        start: usize,
        started: &MemoryRange,
    ) -> Vec<Self> {
        let mut transfers: Vec<Self> = Vec::new();
        for earlier in moments[..start].iter().rev() {
            let Some(named @ EvaluatedMessage { requests: Some(request), .. }) = earlier.message()
            else {
                continue;
            };
            let Some(mut facts) = ranges::same_memory(cx, request, started, Time::MAX) else {
                continue;
            };
            facts.extend(cx.facts_in(&[earlier.scope, moments[start].scope]));
            if named.message.action != Exchange::Prepare || !cx.may_hold(&facts) {
                continue;
            }
            let is_replaced = |later: &Self| {
                ranges::may_be_same(
                    cx,
                    request,
                    later.request,
                    &[&facts[..], &later.facts].concat(),
                )
            };
            if !transfers.iter().any(is_replaced) {
                transfers.push(Self { start, named, request, facts });
            }
        }
        transfers
    }

    /// Whether a moment could end it, in some iteration or on some path. Where the request is
    /// copied or handed to code that is not seen, it is followed no further.
    pub fn may_ever_end_at(&self, cx: &Context, moment: &Moment) -> bool {
        match &moment.kind {
            MomentKind::Effect(NoteKind::Opaque(_)) => {
                cx.aliases().unseen_code_reaches(&self.request.first.root)
            }
            MomentKind::Relocation => {
                self.named.buffers.iter().chain([self.request]).any(|it| it.first.is_owned())
            }
            _ => handled(moment)
                .is_some_and(|other| ranges::may_share_array(cx, self.request, other)),
        }
    }

    /// The same, for one iteration and given more facts.
    pub fn may_end_at(&self, cx: &Context, moment: &Moment, given: &[Constraint]) -> bool {
        if !self.may_ever_end_at(cx, moment) {
            return false;
        }
        let facts = [&self.facts, given, &cx.facts_in(&[moment.scope])].concat();
        match handled(moment) {
            Some(other) => ranges::may_be_same(cx, self.request, other, &facts),
            None => cx.may_hold(&facts),
        }
    }
}

/// The memory whose requests a moment completes, gives up or copies.
fn handled<'m>(moment: &'m Moment) -> Option<&'m MemoryRange> {
    match (&moment.kind, moment.action()) {
        (MomentKind::Access(range), _) => Some(range),
        (
            MomentKind::Message { call, .. },
            Some(Exchange::Complete | Exchange::Poll | Exchange::Release),
        ) => call.requests.as_ref(),
        _ => None,
    }
}
