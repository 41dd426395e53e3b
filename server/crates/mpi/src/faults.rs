//! Finds buffers that are used in flight, and requests that are never completed.
//!
//! ```c
//! MPI_Irecv(halo, 3, MPI_DOUBLE, left, 0, comm, &request);   // a transfer begins
//! x = halo[3];                                               // beyond the message
//! y = halo[2];                                               // a fault
//! MPI_Wait(&request, MPI_STATUS_IGNORE);                     // the transfer ends
//! ```
//!
//! A fault is reported only where it is certain: anything that may complete a request is taken to.

use looplens_ir::{Exchange, Linkage, Site};
use looplens_symbolic::program::Func;
use looplens_symbolic::{
    Constraint, Context, EvaluatedMessage, Fact, MemoryRange, Poly, Root, ScopeId, Step, Sym, Time,
};
use rustc_hash::FxHashSet;

use crate::certainty::{Givens, holds_for_any_sizes};
use crate::ranges;
use crate::timeline::{Moment, MomentKind, Timeline};
use crate::transfer::MessageTransfer;
use crate::wording::{self, Started};

/// Pairs of a transfer and a use that one function may put to the solver.
const MAX_PAIRS: usize = 4000;
const STEPS_PER_MOMENT: usize = 50;

/// A use of a buffer that is in flight, or a request that is never completed.
#[derive(Debug)]
pub struct MessageFault {
    pub site: Site,
    pub message: String,
}

pub(crate) fn find<'a>(
    cx: &Context<'_, 'a>,
    func: Func,
    timeline: &Timeline<'a>,
) -> Vec<MessageFault> {
    let Timeline { moments, open_indices } = timeline;
    let (mut faults, mut pairs_left) = (Vec::new(), MAX_PAIRS);
    for transfer in
        (0..moments.len()).flat_map(|start| MessageTransfer::begun_at(cx, moments, start))
    {
        if !cx.budget().spend(STEPS_PER_MOMENT * moments.len()) {
            break;
        }
        let ends = (0..moments.len()).filter(|at| transfer.may_ever_end_at(cx, &moments[*at]));
        let check = TransferCheck { cx, moments, open_indices, ends: ends.collect(), transfer };
        faults.extend(check.misuses(&mut pairs_left));
        faults.extend(check.leak(func));
    }
    faults
}

struct TransferCheck<'c, 'p, 'm, 'a> {
    cx: &'c Context<'p, 'a>,
    moments: &'m [Moment<'a>],
    open_indices: &'m FxHashSet<Sym>,
    transfer: MessageTransfer<'m, 'a>,
    /// The moments that may end the transfer in some iteration.
    ends: Vec<usize>,
}

/// A use of memory that the transfer holds.
#[derive(Clone, Copy)]
struct Conflict<'m> {
    held: &'m MemoryRange,
    used: &'m MemoryRange,
    /// The position of the use in the timeline.
    moment: usize,
    is_request: bool,
}

impl<'m> TransferCheck<'_, '_, 'm, '_> {
    fn start(&self) -> &Moment<'_> {
        &self.moments[self.transfer.start]
    }

    fn loops(&self, at: usize) -> Vec<Sym> {
        self.cx.scopes.loops(self.moments[at].scope, ScopeId::default()).collect()
    }

    fn misuses(&self, pairs_left: &mut usize) -> Vec<MessageFault> {
        let (start, own_loops) = (self.transfer.start, self.loops(self.transfer.start));
        let is_sure_end = |at: &&usize| {
            let moment = &self.moments[**at];
            self.cx.scopes.common(moment.scope, self.start().scope) == moment.scope
                && moment.action() != Some(Exchange::Poll)
                && self.transfer.may_end_at(self.cx, moment, &[])
        };
        let last = self.ends.iter().filter(|at| **at > start).find(is_sure_end);
        let mut faults: Vec<MessageFault> = Vec::new();
        for conflict in (0..*last.unwrap_or(&self.moments.len())).flat_map(|at| self.conflicts(at))
        {
            let site = self.moments[conflict.moment].at.site;
            let shared: Vec<_> = self
                .loops(conflict.moment)
                .into_iter()
                .filter(|it| own_loops.contains(it))
                .collect();
            let is_reported = faults.iter().any(|it| it.site.line == site.line);
            // A macro may repeat its argument on a path that only a failure takes.
            let is_echo = conflict.moment > start && site == self.start().at.site && !site.verbatim;
            if is_reported
                || is_echo
                || !conflict.is_request && self.may_lack_peer(conflict.moment)
                || *pairs_left == 0
                || conflict.moment <= start && shared.is_empty()
            {
                continue;
            }
            *pairs_left -= 1;
            let started = if conflict.moment > start && self.happens_in_this_iteration(conflict) {
                Started::InThisIteration
            } else if shared.iter().any(|repeated| self.happens_in_the_next(conflict, *repeated)) {
                Started::InAnEarlierIteration
            } else {
                continue;
            };
            faults.push(MessageFault { site, message: self.describe(conflict, started) });
        }
        faults
    }

    /// The use may happen only where one of the two transfers has no other process, and so no buffer:
    /// `if (rank == 0) halo[0] = boundary;`
    fn may_lack_peer(&self, at: usize) -> bool {
        let moment = &self.moments[at];
        let peers = moment.message().into_iter().chain([self.transfer.named]);
        let peers: Vec<_> = peers.filter_map(EvaluatedMessage::has_peer).collect();
        let facts = [&self.transfer.facts[..], &peers].concat();
        let common = self.cx.scopes.common(moment.scope, self.start().scope);
        let is_implied = |guard| facts.contains(guard) || self.cx.symbols.proves(guard, &facts);
        !(peers.is_empty()
            || self.cx.may_hold(&facts) && self.guards(moment.scope, common).all(is_implied))
    }

    /// The uses at a moment that lie in the same objects as the transfer's buffers or its request.
    fn conflicts(&self, at: usize) -> Vec<Conflict<'m>> {
        let moment = &self.moments[at];
        let (used, request) = match (&moment.kind, moment.action()) {
            (MomentKind::Access(range), _) => (std::slice::from_ref(range), None),
            (MomentKind::Message { call, .. }, Some(Exchange::Prepare)) => {
                (&[][..], call.requests.as_ref())
            }
            (MomentKind::Message { call, .. }, Some(Exchange::Begin)) => {
                (&call.buffers[..], call.requests.as_ref())
            }
            (MomentKind::Message { call, .. }, _) => (&call.buffers[..], None),
            _ => return Vec::new(),
        };
        let buffers = self.transfer.named.buffers.iter().flat_map(|held| {
            used.iter().map(move |used| Conflict { held, used, moment: at, is_request: false })
        });
        let request = request.map(|used| Conflict {
            held: self.transfer.request,
            used,
            moment: at,
            is_request: true,
        });
        let is_conflict = |Conflict { held, used, .. }: &Conflict| {
            held.first.root == used.first.root
                && (held.writes || used.writes)
                && held.is_certain
                && used.is_certain
        };
        buffers.chain(request).filter(is_conflict).collect()
    }

    fn happens_in_this_iteration(&self, conflict: Conflict) -> bool {
        let (start, scope) = (self.transfer.start, self.moments[conflict.moment].scope);
        let given = self.cx.facts_in(&[scope]);
        let is_ended =
            self.ends.iter().filter(|at| (start..conflict.moment).contains(at)).any(|at| {
                let end = &self.moments[*at];
                let is_unheeded = end.action() == Some(Exchange::Poll) && end.scope == scope;
                !is_unheeded && self.transfer.may_end_at(self.cx, end, &given)
            });
        let common = self.cx.scopes.common(scope, self.start().scope);
        if is_ended || !self.are_on_one_path(scope, common) {
            return false;
        }
        let mut facts = [self.transfer.facts.clone(), given].concat();
        // An end in a loop of the start's alone may serve all iterations but the last, and one in a
        // loop of the use's alone all but the first.
        for repeated in
            self.cx.scopes.loops(self.start().scope, common).filter(|it| self.has_end(*it))
        {
            let Some(last) = &self.cx.loops[&repeated].last else { return false };
            facts.push(Constraint::Zero(&Poly::from(repeated) - last));
        }
        let ended = self.cx.scopes.loops(scope, common).filter(|it| self.has_end(*it));
        facts.extend(ended.map(|repeated| Constraint::Zero(repeated.into())));
        self.surely_meet(conflict, facts, common, Time::MAX)
    }

    fn happens_in_the_next(&self, conflict: Conflict, repeated: Sym) -> bool {
        let (record, scope) = (&self.cx.loops[&repeated], self.moments[conflict.moment].scope);
        let inside = self.scope_of(repeated);
        let is_between = |at: &usize| *at > self.transfer.start || *at < conflict.moment;
        let is_ended =
            self.ends.iter().any(|at| is_between(at) && self.loops(*at).contains(&repeated));
        let is_nested =
            |scope| self.cx.scopes.loops(scope, inside).any(|inner| self.has_end(inner));
        if is_ended
            || !record.is_complete
            || [scope, self.start().scope]
                .into_iter()
                .any(|it| is_nested(it) || self.has_data_guard(it, inside))
            || !self.are_on_one_path(scope, inside)
        {
            return false;
        }
        let later = self.cx.facts_in(&[scope]).into_iter();
        let later = later.map(|fact| fact.with(self.cx.symbols.prime(fact.poly(), record.start)));
        let next = Constraint::Zero((&Poly::from(repeated.primed()) - &repeated.into()).plus(-1));
        let facts = self.transfer.facts.iter().cloned().chain(later).chain([next]).collect();
        self.surely_meet(conflict, facts, inside, record.start)
    }

    /// Where the iterations of one of the start's loops begin.
    fn scope_of(&self, repeated: Sym) -> ScopeId {
        let mut facts = self.cx.scopes.below(self.start().scope, ScopeId::default());
        let found = facts.find(|(_, fact)| matches!(fact, Fact::Loop(it) if *it == repeated));
        found.map_or(ScopeId::default(), |(scope, _)| scope)
    }

    fn has_end(&self, repeated: Sym) -> bool {
        self.ends.iter().any(|at| self.loops(*at).contains(&repeated))
    }

    fn guards(&self, scope: ScopeId, common: ScopeId) -> impl Iterator<Item = &Constraint> {
        let facts = self.cx.scopes.below(scope, common);
        facts.filter_map(|(_, fact)| if let Fact::Guard(guard) = fact { Some(guard) } else { None })
    }

    /// When the outermost of the loops between two scopes began.
    fn entered(&self, scope: ScopeId, common: ScopeId) -> Time {
        let outermost = self.cx.scopes.loops(scope, common).last();
        outermost.map_or(Time::MAX, |repeated| self.cx.loops[&repeated].start)
    }

    /// Data that the analysis does not follow picks the iterations that get to `scope`.
    fn has_data_guard(&self, scope: ScopeId, common: ScopeId) -> bool {
        let since = self.entered(
            scope,
            if common == ScopeId::default() { common } else { self.cx.scopes.parent(common) },
        );
        self.guards(scope, common)
            .any(|guard| self.cx.symbols.data_in(guard.poly(), since).is_some())
    }

    /// Whenever the start is reached the use is, or the other way round. Two unrelated conditions
    /// may exclude each other in a way that is not seen.
    fn are_on_one_path(&self, scope: ScopeId, common: ScopeId) -> bool {
        let follows = |own: ScopeId, other: ScopeId| {
            let since = self.entered(own, common);
            let is_fixed = |guard: &&Constraint| self.cx.symbols.poly_born(guard.poly()) < since;
            self.guards(own, common).filter(is_fixed).all(|guard| {
                self.cx.scopes.constraints(other).any(|fact| fact == guard)
                    || self.cx.proves(other, guard)
            })
        };
        follows(scope, self.start().scope) || follows(self.start().scope, scope)
    }

    fn surely_meet(
        &self,
        conflict: Conflict,
        facts: Vec<Constraint>,
        common: ScopeId,
        since: Time,
    ) -> bool {
        let Some(goals) = ranges::same_memory(self.cx, conflict.held, conflict.used, since) else {
            return false;
        };
        if self.is_whole_variable(conflict.held) {
            return self.cx.may_hold(&facts);
        }
        let started = self.start().message().and_then(|call| call.requests.as_ref());
        let ranges = [conflict.held, conflict.used].into_iter().chain(started);
        let offsets: Vec<Sym> = ranges.filter_map(|range| Some(range.limit.as_ref()?.0)).collect();
        let holds_with = |more: Vec<Constraint>| {
            let facts = &[facts.clone(), more].concat();
            let givens = Givens { facts, offsets: &offsets, open_indices: self.open_indices };
            holds_for_any_sizes(self.cx, &goals, givens)
        };
        // Where data picks the iterations, the first and the last must both meet the buffer.
        let scope = self.moments[conflict.moment].scope;
        let is_picked = since == Time::MAX && self.has_data_guard(scope, common);
        let loops = || self.cx.scopes.loops(scope, common).filter(|_| is_picked);
        let at_last =
            |it: Sym| Some(Constraint::Zero(&Poly::from(it) - self.cx.loops[&it].last.as_ref()?));
        holds_with(loops().map(|it| Constraint::Zero(it.into())).collect())
            && (!is_picked || holds_with(loops().filter_map(at_last).collect()))
    }

    fn is_whole_variable(&self, range: &MemoryRange) -> bool {
        let (Root::Object(var, _), [Step::Index(first)], Some((offset, limit))) =
            (&range.first.root, &range.first.steps[..], &range.limit)
        else {
            return false;
        };
        let [length] = self.cx.program.variable(*var).extents[..] else { return false };
        let at_end = limit
            .poly()
            .substitute(|sym| (sym == *offset).then(|| (i128::from(length) - 1).into()));
        first.is_zero()
            && at_end.is_some_and(|slack| self.cx.is_non_negative(self.start().scope, &slack))
    }

    fn describe(&self, conflict: Conflict, started: Started) -> String {
        let Conflict { held, used, moment, is_request } = conflict;
        let (start, user) = (self.start(), &self.moments[moment]);
        if is_request {
            wording::request_overwritten(start, user, &used.text, started)
        } else {
            wording::buffer_in_use(
                (start, held),
                (user, used),
                &self.transfer.request.text,
                started,
            )
        }
    }

    fn leak(&self, func: Func) -> Option<MessageFault> {
        let (request, own_loops) = (self.transfer.request, self.loops(self.transfer.start));
        let is_entry = self.cx.program.function(func).linkage == Linkage::External("main".into());
        let ends_here = match request.first.root {
            Root::Object(_, born) if born > 0 && !self.cx.escapes.contains(born) => true,
            ref root => is_entry && root.made().is_some(),
        };
        let may_end = |at: &usize| {
            self.loops(*at).iter().any(|repeated| own_loops.contains(repeated))
                || *at > self.transfer.start
                    && self.transfer.may_end_at(self.cx, &self.moments[*at], &[])
        };
        (ends_here && !self.ends.iter().any(may_end)).then(|| MessageFault {
            site: self.start().at.site,
            message: wording::request_leaked(self.start(), &request.text),
        })
    }
}
