//! How far the completion of a blocking call can be put off, and how often its set-up is needed.
//!
//! Anything that may touch the buffer is taken to.

use looplens_ir::syntax::message::CallForm;
use looplens_ir::{Exchange, Expr, Place, ValueType};

use super::flights::Flight;
use super::meeting::Meeting;
use super::{MessagePlan, Reuse, Setup, Wait};
use looplens_symbolic::alias::Contact;
use looplens_symbolic::context::Context;
use looplens_symbolic::execute::{Moment, NoteKind, Passed, Range, What};
use looplens_symbolic::program::Func;
use looplens_symbolic::values::{Constraint, Fact, ScopeId, Sym};

struct Window<'w, 'p, 'a> {
    cx: &'w mut Context<'p, 'a>,
    func: Func,
    moments: &'w [Moment<'a>],
    start: usize,
    passed: &'w Passed<'a>,
    form: &'w CallForm,
}

pub(super) fn plan<'a>(
    cx: &mut Context<'_, 'a>,
    func: Func,
    moments: &[Moment<'a>],
    start: usize,
    form: &CallForm,
) -> MessagePlan<'a> {
    let passed = moments[start].message().expect("the moment is the call's");
    let mut window = Window { cx, func, moments, start, passed, form };
    let reuse = window.reuse();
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

impl<'a> Window<'_, '_, 'a> {
    fn scope(&self) -> ScopeId {
        self.moments[self.start].scope
    }

    /// Innermost first.
    fn iterations(&self) -> Vec<Sym> {
        self.cx.scopes.loops(self.scope(), ScopeId::default()).collect()
    }

    fn reuse(&self) -> Option<Reuse<'a>> {
        let loops = self.form.loops.iter().map_while(|around| {
            self.passed.same_before.iter().find(|it| it.site.span == around.statement.span)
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
        Some(Reuse { level, repeated, setup })
    }

    fn in_this_iteration(&mut self) -> (Wait, Option<String>) {
        // A wait for a call that was not reached would still write the status, so that stays in its block.
        let blocks = match self.passed.message.buffers.get(1).map(|status| &status.start) {
            None => self.form.blocks.len(),
            Some(Expr::AddressOf(place)) if matches!(**place, Place::Variable(_)) => {
                usize::from(self.form.in_block)
            }
            Some(_) => return (Wait::AtOnce, Some("the place of its status may change".into())),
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
        let (file, mut reached) = (self.moments[self.start].place.site.file, 0);
        for at in self.start + 1..self.moments.len() {
            let site = self.moments[at].place.site;
            if site.file == file && site.span.start >= end {
                break;
            }
            let holder = followers.iter().position(|(_, span)| span.encloses(site.span));
            reached = holder.filter(|_| site.file == file).unwrap_or(reached);
            let facts = self.cx.facts(&[self.scope(), self.moments[at].scope]);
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
            last.leaders.as_ref().filter(|_| self.passed.message.action == Exchange::Send)?;
        let rest = last.holder.span.start..self.form.loops.first()?.body.end;
        let mut first: (usize, Option<String>) = (leaders.len(), None);
        for at in 0..self.moments.len() {
            let Moment { scope, place, .. } = &self.moments[at];
            let is_in_loop =
                self.cx.scopes.loops(*scope, ScopeId::default()).any(|it| it == repeated);
            if !is_in_loop || rest.contains(&place.site.span.start) {
                continue;
            }
            let leader = leaders.iter().position(|it| it.encloses(place.site.span)).unwrap_or(0);
            if leader < first.0
                && let Some(why) = self.obstacle(at, &self.cx.facts(&[*scope]))
            {
                first = (leader, Some(why));
            }
        }
        Some(first)
    }

    /// Why the transfer must be complete before a moment.
    fn obstacle(&mut self, at: usize, facts: &[Constraint]) -> Option<String> {
        let moment = &self.moments[at];
        let what = match &moment.what {
            What::Access(range) => self.conflict(range, facts)?,
            What::Message(other) => self.against_message(at, other, facts)?,
            What::Relocation if self.passed.buffers.iter().any(|it| it.first.is_owned()) => {
                "may move the buffer to another container".into()
            }
            What::Effect(NoteKind::Opaque(what) | NoteKind::Unordered(what)) => what.to_string(),
            What::Effect(NoteKind::InputOutput(function)) => format!("calls {function}"),
            What::Effect(NoteKind::Leaves(how)) => format!("may leave by {how}"),
            What::Relocation | What::Effect(_) => return None,
        };
        let within =
            moment.place.callee.as_ref().map_or(String::new(), |it| format!(", in {it}()"));
        self.cx.may_hold(facts).then(|| format!("line {} {what}{within}", moment.place.site.line))
    }

    fn against_message(
        &mut self,
        at: usize,
        other: &Passed,
        facts: &[Constraint],
    ) -> Option<String> {
        let (action, call) = (other.message.action, format!("calls {}", other.message.function));
        let prepared = Flight::begun_at(self.cx, self.moments, at);
        let sends = matches!(action, Exchange::Send | Exchange::Begin | Exchange::Activate);
        let is_ordered = match self.passed.message.action {
            Exchange::Receive { may_signal } => {
                action == Exchange::Meet || sends && (may_signal || self.is_token())
            }
            _ => false,
        };
        if is_ordered || action == Exchange::Activate && !self.are_all_prepared(&prepared, other) {
            return Some(call);
        }
        let earlier = self.moments.iter().filter(|it| it.action() == Some(Exchange::Prepare));
        let tied = earlier.filter(|_| action == Exchange::Activate).filter_map(Moment::message);
        let tied = tied.filter(|it| {
            it.requests.iter().zip(&other.requests).any(|(a, b)| self.cx.may_share_array(a, b))
        });
        // What was prepared in a loop may be started in any other iteration.
        let anywhere = |it: &Range| Range { reach: it.reach.shape(), limit: None, ..it.clone() };
        let mut ranges: Vec<Range> = tied.flat_map(|it| it.buffers.iter().map(anywhere)).collect();
        ranges.extend(other.buffers.iter().cloned());
        let why = ranges.iter().find_map(|range| self.conflict(range, facts))?;
        Some(format!("{why} with {}", other.message.function))
    }

    /// No code but this timeline's can have prepared the requests that a call starts.
    fn are_all_prepared(&self, prepared: &[Flight], start: &Passed) -> bool {
        let root = start.requests.as_ref().map(|requests| &requests.first.root);
        let is_own = |made| made > 0 && !self.cx.escaped.contains(&made);
        !prepared.is_empty() && root.and_then(|root| root.made()).is_some_and(is_own)
    }

    /// The message carries too little to be there for anything but its arrival.
    fn is_token(&self) -> bool {
        let Some(buffer) = self.passed.buffers.first() else { return true };
        let is_empty = self
            .passed
            .values
            .get(1)
            .and_then(|count| count.as_int())
            .is_some_and(|it| it.is_zero());
        is_empty || buffer.limit.is_none() && !matches!(buffer.ty, ValueType::Float { .. })
    }

    fn conflict(&mut self, other: &Range, facts: &[Constraint]) -> Option<String> {
        let passed = self.passed;
        let mut held = passed.buffers.iter().filter(|held| held.writes || other.writes);
        let is_certain = held.find_map(|held| {
            let contacts = self.cx.contacts(held, other, facts);
            let is_direct =
                contacts.iter().any(|it| matches!(it, Contact::Direct | Contact::Blurred(_)));
            let shape = |range: &Range| (range.reach.shape(), range.ty.clone());
            let is_real = is_direct
                || !contacts.is_empty()
                    && !self.cx.callers_separate(self.func, &shape(held), &shape(other));
            is_real.then_some(is_direct)
        })?;
        let verb = if other.writes { "writes" } else { "reads" };
        let doubt = if is_certain { "" } else { ", which may overlap the buffer" };
        Some(format!("{verb} {}{doubt}", other.text))
    }
}

impl MessagePlan<'_> {
    /// None: the buffer is left alone until the wait, so the same bytes are sent and received.
    pub fn risks(&self) -> looplens_depend::Risks {
        std::iter::empty().collect()
    }
}
