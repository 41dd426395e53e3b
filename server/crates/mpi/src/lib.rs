//! Follows MPI messages from their start to their completion: the faults in between, and how far a
//! blocking call's completion could be put off.
//!
//! This crate proves nothing about threads, and makes no edits.

mod certainty;
mod faults;
mod plan;
mod ranges;
mod timeline;
mod transfer;
mod window;
mod wording;

use looplens_ir::{Effect, Exchange, FunctionId, Habit, Message, Name, Node, Site, Statement};
use looplens_symbolic::program::{Func, Program};
use looplens_symbolic::{Budget, Context};
use rustc_hash::FxHashSet;

pub use faults::MessageFault;
pub use plan::{MessagePlan, RequestReuse, Setup, Wait};
use timeline::{CalleeSites, Timeline};
use wording::{LATE_ERROR, NEVER_REACHED, TOO_LARGE};

#[derive(Debug, Default)]
pub struct Messages<'a> {
    pub faults: Vec<MessageFault>,
    /// Every call in the file. A template's has one entry for each instantiation.
    pub calls: Vec<MessageCall<'a>>,
}

#[derive(Debug)]
pub struct MessageCall<'a> {
    pub function: FunctionId,
    pub site: Site,
    pub message: &'a Message,
    /// For a blocking send or receive: how it may be split, or as a clause why it may not.
    pub plan: Option<Result<MessagePlan<'a>, Name>>,
}

/// Studies the messages of `file` of the program's first unit.
pub fn analyze_messages<'a>(program: &Program<'a>, file: u32) -> Messages<'a> {
    let mut cx = Context::new(program);
    let (mut found, beginners) = (Messages::default(), beginners(program));
    for (func, function) in program.functions().take_while(|(func, _)| func.unit == 0) {
        if function.site.file != file {
            continue;
        }
        let (faults, budget) = cx.within(Budget::FUNCTION, |cx| {
            let timeline = || Timeline::of(cx, func, CalleeSites::InFile(file));
            let timeline = beginners.contains(&func).then(timeline)??;
            Some(faults::find(cx, func, &timeline))
        });
        found.faults.extend(faults.filter(|_| !budget.is_exhausted()).into_iter().flatten());
        found.calls.extend(cx.within(Budget::FUNCTION, |cx| calls(cx, func)).0);
    }
    found.faults.retain(|fault| fault.site.file == file);
    found.faults.sort_by_key(|fault| fault.site.span);
    found.faults.dedup_by_key(|fault| fault.site.span);
    found
}

fn own_messages<'a>(program: &Program<'a>, func: Func) -> Vec<(&'a Message, Site)> {
    let mut messages = Vec::new();
    Node::walk_block(program.body(func), &mut |node| {
        if let Node::Statement(Statement::Effect(Effect::Message(message), site)) = node {
            messages.push((&**message, *site));
        }
    });
    messages
}

/// The functions that begin a transfer, themselves or through their callees.
fn beginners(program: &Program) -> FxHashSet<Func> {
    let begins = |(message, _): &(&Message, _)| {
        matches!(message.action, Exchange::Begin | Exchange::Activate)
    };
    let all = program.functions().map(|(func, _)| func);
    program.calls().with_callers(all.filter(|func| own_messages(program, *func).iter().any(begins)))
}

fn calls<'a>(cx: &mut Context<'_, 'a>, func: Func) -> Vec<MessageCall<'a>> {
    let messages = own_messages(cx.program, func);
    let syntax = &cx.program.unit(func.unit).syntax;
    let has_blocking = messages.iter().any(|(it, _)| matches!(syntax.of_call(it), Some(Ok(_))));
    let timeline = has_blocking.then(|| Timeline::of(cx, func, CalleeSites::AtTheCall)).flatten();
    let call = |(message, site): (&'a Message, Site)| {
        let plan = syntax.of_call(message).map(|form| {
            let form = form.as_ref().map_err(Name::clone)?;
            if form.keeps_result && cx.program.habits().may_have(Habit::HandlesMessageErrors) {
                return Err(LATE_ERROR.into());
            }
            let moments =
                timeline.as_ref().map(|it| &it.moments).filter(|it| cx.budget().spend(it.len()));
            let moments = moments.ok_or(TOO_LARGE)?;
            let position = moments.iter().position(|moment| {
                moment.at.callee.is_none()
                    && moment.message().is_some_and(|it| std::ptr::eq(it.message, message))
            });
            let plan = window::plan(cx, func, moments, position.ok_or(NEVER_REACHED)?, form);
            if cx.budget().is_exhausted() { Err(TOO_LARGE.into()) } else { Ok(plan) }
        });
        MessageCall { function: func.id, site, message, plan }
    };
    messages.into_iter().map(call).collect()
}
