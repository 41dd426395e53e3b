//! How far the completion of a blocking call can be put off, and how often its set-up is needed.
//!
//! The moments after the call are taken in order, up to the first that may touch its buffer, must come
//! after the message, or may leave. That stretch is the call's window.
//!
//! ```c
//! MPI_Recv(halo, n, MPI_DOUBLE, left, 0, comm, MPI_STATUS_IGNORE);
//! for (int i = 1; i < n; i++) inner[i] *= 2;   // cannot alias halo
//! edge[0] = halo[0];                           // reads the buffer
//! ```
//!
//! So the wait goes after the loop, and the third line is the obstacle. A send that meets none may
//! go on into the next iteration of its loop.

use looplens_ir::syntax::message::CallForm;
use looplens_ir::{Exchange, Expr, Habit, Loop, Name, Place, ValueType};
use looplens_symbolic::program::Func;
use looplens_symbolic::{
    Constraint, Context, EvaluatedMessage, Fact, MemoryRange, NoteKind, OverlapKind, ScopeId, Sym,
};

use crate::plan::{MessagePlan, RequestReuse, Setup, Wait};
use crate::ranges;
use crate::timeline::{Moment, MomentKind};
use crate::transfer::MessageTransfer;
use crate::wording::{self, Hazard};

struct Window<'w, 'p, 'a> {
    cx: &'w mut Context<'p, 'a>,
    func: Func,
    moments: &'w [Moment<'a>],
    start: usize,
    call: &'w EvaluatedMessage<'a>,
    form: &'w CallForm,
}

pub(crate) fn plan<'a>(
    cx: &mut Context<'_, 'a>,
    func: Func,
    moments: &[Moment<'a>],
    start: usize,
    form: &CallForm,
) -> MessagePlan<'a> {
    let MomentKind::Message { call, same_before } = &moments[start].kind else {
        unreachable!("the moment is the call's")
    };
    let mut window = Window { cx, func, moments, start, call, form };
    let reuse = window.reuse(same_before);
    if call.is_scattered {
        return MessagePlan {
            wait: Wait::AtOnce,
            obstacle: Some(wording::SCATTERED.into()),
            reuse,
        };
    }
    let (mut wait, mut obstacle) = window.in_this_iteration();
    if obstacle.is_none()
        && reuse.is_some()
        && let Some((leaders, why)) = window.in_the_next_iteration()
    {
        obstacle = why;
        wait = if leaders > 0 { Wait::NextIteration { leaders } } else { wait };
    }
    MessagePlan { wait, obstacle, reuse }
}

impl<'w, 'a> Window<'w, '_, 'a> {
    fn scope(&self) -> ScopeId {
        self.moments[self.start].scope
    }

    /// Innermost first.
    fn iterations(&self) -> Vec<Sym> {
        self.cx.scopes.loops(self.scope(), ScopeId::default()).collect()
    }

    fn reuse(&self, same_before: &[&'a Loop]) -> Option<RequestReuse<'a>> {
        let loops = self.form.loops.iter().map_while(|around| {
            same_before.iter().find(|it| it.site.span == around.statement.span)
        });
        let (level, repeated) =
            loops.enumerate().last().filter(|_| self.form.has_pure_arguments)?;
        let iterations = self.iterations();
        let facts = self.cx.scopes.below(self.scope(), ScopeId::default());
        let (mut outside, mut is_guarded) = (ScopeId::default(), false);
        for (scope, fact) in facts {
            is_guarded |= matches!(fact, Fact::Guard(_));
            if matches!(fact, Fact::Loop(it) if Some(it) == iterations.get(level)) {
                outside = self.cx.scopes.parent(scope);
                break;
            }
        }
        let runs = |iteration: &Sym| {
            let last = self.cx.loops[iteration].last.as_ref();
            last.is_some_and(|last| self.cx.is_non_negative(outside, last))
        };
        let is_named = self.form.newest_name < repeated.site.span.start;
        let setup = match iterations.get(..=level)?.split_last()? {
            (_, inner) if is_guarded || !is_named || !inner.iter().all(runs) => Setup::OnFirstUse,
            (outer, _) if runs(outer) => Setup::BeforeLoop,
            _ => Setup::BeforeLoopIfItRuns,
        };
        Some(RequestReuse { level, repeated, setup })
    }

    fn in_this_iteration(&mut self) -> (Wait, Option<String>) {
        // A wait for a call that was not reached would still write the status, so that stays in its block.
        let blocks = match self.call.message.buffers.get(1).map(|status| &status.start) {
            None => self.form.blocks.len(),
            Some(Expr::AddressOf(place)) if matches!(**place, Place::Variable(_)) => {
                usize::from(self.form.in_block)
            }
            Some(_) => return (Wait::AtOnce, Some(wording::STATUS_MAY_MOVE.into())),
        };
        let followers: Vec<_> = (self.form.blocks.iter().take(blocks).enumerate())
            .flat_map(|(block, around)| {
                let spans = around.followers.iter().enumerate();
                spans.map(move |(follower, span)| (Wait::After { block, follower }, *span))
            })
            .collect();
        let after =
            |count: usize| count.checked_sub(1).map_or(Wait::AtOnce, |last| followers[last].0);
        let end = followers.last().map_or(self.form.statement.end, |(_, span)| span.end);
        let (file, mut reached) = (self.moments[self.start].at.site.file, 0);
        for at in self.start + 1..self.moments.len() {
            let site = self.moments[at].at.site;
            if site.file == file && site.span.start >= end {
                break;
            }
            let holder = followers.iter().position(|(_, span)| span.encloses(site.span));
            reached = holder.filter(|_| site.file == file).unwrap_or(reached);
            let facts = self.cx.facts_in(&[self.scope(), self.moments[at].scope]);
            if let Some(why) = self.obstacle(at, &facts) {
                return (after(reached), Some(why));
            }
        }
        (after(followers.len()), None)
    }

    /// How many statements of the next iteration a send may outlast.
    fn in_the_next_iteration(&mut self) -> Option<(usize, Option<String>)> {
        let (last, repeated) = (self.form.blocks.last()?, *self.iterations().first()?);
        let leaders =
            last.leaders.as_ref().filter(|_| self.call.message.action == Exchange::Send)?;
        let rest = last.holder.span.start..self.form.loops.first()?.body.end;
        let mut first: (usize, Option<String>) = (leaders.len(), None);
        for at in 0..self.moments.len() {
            let (scope, site) = (self.moments[at].scope, self.moments[at].at.site);
            let is_in_loop =
                self.cx.scopes.loops(scope, ScopeId::default()).any(|it| it == repeated);
            if !is_in_loop || rest.contains(&site.span.start) {
                continue;
            }
            let leader = leaders.iter().position(|it| it.encloses(site.span)).unwrap_or(0);
            if leader < first.0
                && let Some(why) = self.obstacle(at, &self.cx.facts_in(&[scope]))
            {
                first = (leader, Some(why));
            }
        }
        Some(first)
    }

    /// Why the transfer must be complete before a moment.
    fn obstacle(&mut self, at: usize, facts: &[Constraint]) -> Option<String> {
        let moment = &self.moments[at];
        let hazard = match &moment.kind {
            MomentKind::Access(range) => self.conflict(range, facts, None)?,
            MomentKind::Message { call, .. } => self.against_message(at, call, facts)?,
            MomentKind::Relocation if self.call.buffers.iter().any(|it| it.first.is_owned()) => {
                Hazard::Relocation
            }
            MomentKind::Effect(NoteKind::Opaque(cause)) => Hazard::Opaque(cause),
            MomentKind::Effect(NoteKind::Unordered(clause)) => Hazard::Unordered(clause),
            MomentKind::Effect(NoteKind::InputOutput(function)) => Hazard::Call(function),
            MomentKind::Effect(NoteKind::Leaves(exit)) => Hazard::Leaves(exit),
            MomentKind::Relocation | MomentKind::Effect(_) => return None,
        };
        self.cx.may_hold(facts).then(|| wording::obstacle(&hazard, &moment.at))
    }

    fn against_message(
        &mut self,
        at: usize,
        other: &'w EvaluatedMessage,
        facts: &[Constraint],
    ) -> Option<Hazard<'w>> {
        let (action, function) = (other.message.action, &other.message.function);
        let prepared = MessageTransfer::begun_at(self.cx, self.moments, at);
        let sends = matches!(action, Exchange::Send | Exchange::Begin | Exchange::Activate);
        let is_ordered = match self.call.message.action {
            Exchange::Receive => {
                let may_signal = self.cx.program.habits().may_have(Habit::WatchesMessageOrder);
                action == Exchange::Meet || sends && (may_signal || self.is_token())
            }
            _ => false,
        };
        let is_scattered = other.is_scattered || prepared.iter().any(|it| it.named.is_scattered);
        if is_ordered
            || is_scattered
            || action == Exchange::Activate && !self.are_all_prepared(&prepared, other)
        {
            return Some(Hazard::Call(function));
        }
        let earlier = self.moments.iter().filter(|it| it.action() == Some(Exchange::Prepare));
        let tied = earlier.filter(|_| action == Exchange::Activate).filter_map(Moment::message);
        let tied = tied.filter(|it| {
            it.requests
                .iter()
                .zip(&other.requests)
                .any(|(a, b)| ranges::may_share_array(self.cx, a, b))
        });
        // What was prepared in a loop may be started in any other iteration.
        let anywhere =
            |it: &MemoryRange| MemoryRange { reach: it.reach.shape(), limit: None, ..it.clone() };
        let mut used: Vec<MemoryRange> =
            tied.flat_map(|it| it.buffers.iter().map(anywhere)).collect();
        used.extend(other.buffers.iter().cloned());
        used.iter().find_map(|range| self.conflict(range, facts, Some(function)))
    }

    /// No code but this timeline's can have prepared the requests that a call starts.
    fn are_all_prepared(&self, prepared: &[MessageTransfer], start: &EvaluatedMessage) -> bool {
        let root = start.requests.as_ref().map(|requests| &requests.first.root);
        let is_own = |made| made > 0 && !self.cx.escapes.contains(made);
        !prepared.is_empty() && root.and_then(|root| root.made()).is_some_and(is_own)
    }

    /// The message carries too little to be there for anything but its arrival.
    fn is_token(&self) -> bool {
        let Some(buffer) = self.call.buffers.first() else { return true };
        let is_empty =
            self.call.values.get(1).and_then(|count| count.as_int()).is_some_and(|it| it.is_zero());
        is_empty || buffer.limit.is_none() && !matches!(buffer.ty, ValueType::Float { .. })
    }

    /// The range may be part of the buffer, and one of the two is written.
    fn conflict(
        &mut self,
        other: &MemoryRange,
        facts: &[Constraint],
        by: Option<&'w Name>,
    ) -> Option<Hazard<'w>> {
        let mut held = self.call.buffers.iter().filter(|held| held.writes || other.writes);
        held.find_map(|held| {
            let overlaps = ranges::overlaps(self.cx, held, other, facts);
            let may_only_alias = !overlaps.iter().any(OverlapKind::is_in_one_object);
            let shape = |range: &MemoryRange| (range.reach.shape(), range.ty.clone());
            let is_apart = overlaps.is_empty()
                || may_only_alias
                    && self.cx.callers_separate(self.func, &shape(held), &shape(other));
            (!is_apart).then(|| Hazard::Access {
                text: other.text.clone(),
                writes: other.writes,
                may_only_alias,
                by,
            })
        })
    }
}
