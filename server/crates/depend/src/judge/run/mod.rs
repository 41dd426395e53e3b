//! Judges a loop hopefully, for a run to bear out.

mod explain;

use looplens_ir::{Effect, Loop, Node, Statement, Storage, ValueType, VariableId};
use looplens_symbolic::program::{Func, Liveness, Var};
use looplens_symbolic::{Context, Event, NoteKind, Root, Trace};

use super::{Judge, Role};
use crate::{Clash, CleanRun, Condition, Explanation, Finding, Guess, Private, Reason, Watched};

/// The trace without its opaque notes, and whether it had any.
struct Hope {
    trace: Trace,
    has_unseen_code: bool,
    liveness: Liveness,
    work: looplens_model::Work,
}

impl Hope {
    fn new<'a>(cx: &mut Context<'_, 'a>, func: Func, subject: &'a Loop) -> Self {
        let (trace, dataflow) = cx.trace_optimistically(func, subject);
        let mut trace = trace.into_unproved();
        let work = looplens_estimate::tabulate(cx, &trace, &dataflow, func);
        let notes = trace.notes.len();
        trace.notes.retain(|note| {
            !matches!(note.kind, NoteKind::Opaque(_))
                || note.phase == looplens_symbolic::Phase::Setup
        });
        let liveness = Liveness::of(cx.program.function(func));
        Self { has_unseen_code: trace.notes.len() < notes, trace, liveness, work }
    }

    /// The judge has seen the effects and the control, and not yet the memory.
    fn judge<'j, 'p, 'a>(
        &'j self,
        cx: &'j mut Context<'p, 'a>,
        func: Func,
        subject: &'a Loop,
    ) -> Judge<'j, 'p, 'a> {
        let mut judge = Judge::new(cx, func, subject, &self.trace, &self.liveness);
        judge.judge_effects();
        judge.judge_control();
        judge
    }
}

pub(crate) fn watched<'a>(cx: &mut Context<'_, 'a>, func: Func, subject: &'a Loop) -> Vec<Watched> {
    let hope = Hope::new(cx, func, subject);
    let mut judge = hope.judge(cx, func, subject);
    judge.judge_memory();
    judge.watched()
}

pub(crate) fn explain<'a>(
    cx: &mut Context<'_, 'a>,
    func: Func,
    subject: &'a Loop,
    clashes: &[Clash],
) -> Vec<Explanation> {
    let hope = Hope::new(cx, func, subject);
    let mut judge = hope.judge(cx, func, subject);
    judge.judge_memory();
    explain::all(&judge, hope.has_unseen_code, clashes)
}

pub(crate) fn plan<'a>(
    cx: &mut Context<'_, 'a>,
    func: Func,
    subject: &'a Loop,
    run: &CleanRun,
) -> Result<Finding<'a>, Box<Reason>> {
    let hope = Hope::new(cx, func, subject);
    let mut judge = hope.judge(cx, func, subject);
    run.guesses.iter().for_each(|guess| judge.take_guess(guess));
    let (reasons, conditions) = (judge.reasons.len(), judge.conditions.len());
    judge.judge_memory();
    judge.reasons.truncate(reasons);
    judge.judge_writes_past_stop();
    if let Some(reason) = judge.reasons.first() {
        return Err(Box::new(reason.clone()));
    }
    // The run stands in for what was asked of memory. A test that is cheap to make is still made.
    let on_memory = judge.conditions.split_off(conditions);
    judge.conditions.extend(on_memory.into_iter().filter(|it| it.guards.is_some()));
    let message = run.condition.clone();
    judge.conditions.push(Condition { message, guards: None, needs_original: false });
    Ok(judge.conclude(hope.work.clone()))
}

impl<'j> Judge<'j, '_, '_> {
    /// The variable in whose own bytes an event lies.
    fn holder(&self, event: &Event) -> Option<Var> {
        match event.location.root {
            Root::Object(var, _) if !event.location.is_owned() => Some(var),
            _ => None,
        }
    }

    fn named_in_unseen_code(&self) -> Vec<VariableId> {
        let mut all = Vec::new();
        Node::walk_iteration(self.subject, &mut |node| {
            if let Node::Statement(Statement::Effect(Effect::Opaque(_, named), _)) = node {
                all.extend(named);
            }
        });
        all
    }

    fn watched(&self) -> Vec<Watched> {
        let (mut in_header, mut inner_counters) = (Vec::new(), Vec::new());
        let in_unseen_code = self.named_in_unseen_code();
        Node::walk_block(&self.subject.setup, &mut |node| {
            if let Node::Statement(Statement::Declare(id)) = node {
                in_header.push(*id);
            }
        });
        Node::walk_iteration(self.subject, &mut |node| {
            if let Node::Statement(Statement::Loop(inner)) = node {
                inner_counters
                    .extend(inner.counter.as_ref().and_then(|it| it.variable.place.variable()));
            }
        });
        let unit = self.cx.program.unit(self.func.unit);
        let is_outer = |id: &VariableId| {
            self.subject.visible.contains(id)
                || matches!(unit.variable(*id).storage, Storage::Static(_))
                    && !self.subject.site.span.encloses(unit.variable(*id).site.span)
        };
        let written =
            self.events().filter(|(_, it)| it.writes).filter_map(|(_, it)| self.holder(it));
        let written = written.filter(|var| var.unit == self.func.unit).map(|var| var.id);
        let mut ids: Vec<_> = written
            .filter(|id| !matches!(unit.variable(*id).storage, Storage::Static(_)))
            .collect();
        ids.extend(self.trace.visible.iter().filter(|it| it.is_used_in_loop).map(|it| it.id));
        ids.extend(
            in_unseen_code.iter().copied().filter(|id| is_outer(id) || in_header.contains(id)),
        );
        ids.sort_unstable();
        ids.dedup();
        let watch = |id: VariableId| {
            let var = self.cx.program.var(self.func.unit, id);
            let mut writes = self
                .events()
                .filter(|(_, it)| it.writes && self.holder(it) == Some(var))
                .peekable();
            let may_change = writes.peek().is_some()
                || in_unseen_code.contains(&id)
                || !self.cx.program.is_register(var);
            let is_suspect = writes.any(|(index, _)| !self.roles.contains_key(&index));
            // Watching a counter that is known to do no harm would only double the accesses.
            let is_counter = Some(var) == self.counter() || inner_counters.contains(&id);
            let is_harmless = is_counter && !is_suspect && self.cx.program.is_register(var);
            let in_header = in_header.contains(&id);
            (!is_harmless).then_some(Watched { variable: id, may_change, is_suspect, in_header })
        };
        ids.into_iter().filter_map(watch).collect()
    }

    fn take_guess(&mut self, guess: &Guess) {
        let is_named = |named: &&looplens_symbolic::VisibleVariable| {
            self.variable(named.var).name == guess.name
        };
        let Some(named) = self.trace.visible.iter().find(is_named) else { return };
        let is_use =
            |event: &Event| event.origin == Some(named.var) || event.location.root == named.object;
        let uses: Vec<_> = self.events().filter(|(_, event)| is_use(event)).collect();
        let site = uses.first().map_or(self.subject.site, |(_, event)| event.at.site);
        let mention = crate::Mention { variable: named.id, name: guess.name.clone(), site };
        // No run can tell that every part is written before it is read.
        let copy_in = guess.copy_out || self.variable(named.var).ty == ValueType::Whole;
        self.privates.push(Private {
            mention,
            copy_in,
            copy_out: guess.copy_out,
            is_always_set: false,
        });
        self.roles.extend(uses.iter().map(|(index, _)| (*index, Role::Private)));
    }
}
