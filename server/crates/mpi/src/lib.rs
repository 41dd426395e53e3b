//! Follows messages from their start to their completion: the faults in between, and how far a
//! blocking call's completion could be put off.

mod faults;
mod flights;
mod meeting;
mod window;

use looplens_ir::{Effect, Exchange, FunctionId, Loop, Message, Name, Node, Site, Statement};
use rustc_hash::FxHashSet;

use looplens_symbolic::context::Context;
use looplens_symbolic::execute::{Machine, Placing};
use looplens_symbolic::program::{Func, Program};
use looplens_symbolic::values::Effort;

const TOO_LARGE: &str = "the function is too large to analyse";

#[derive(Debug, Default)]
pub struct Messages<'a> {
    pub faults: Vec<MessageFault>,
    /// Every call in the file. A template's has one entry for each instantiation.
    pub calls: Vec<MessageCall<'a>>,
}

/// A use of a buffer that is in flight, or a request that is never completed.
#[derive(Debug)]
pub struct MessageFault {
    pub site: Site,
    pub message: String,
}

#[derive(Debug)]
pub struct MessageCall<'a> {
    pub function: FunctionId,
    pub site: Site,
    pub message: &'a Message,
    /// For a blocking send or receive: how it may be split, or as a clause why it may not.
    pub plan: Option<Result<MessagePlan<'a>, Name>>,
}

/// How to split a blocking call into a set-up, a start and a wait. Blocks and loops are counted as
/// in the call's form.
#[derive(Debug)]
#[non_exhaustive]
pub struct MessagePlan<'a> {
    pub wait: Wait,
    /// What keeps the wait from going further, as a clause: "line 12 writes halo[i]".
    pub obstacle: Option<String>,
    /// Where one request can serve every iteration.
    pub reuse: Option<Reuse<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    AtOnce,
    /// After this follower of this block.
    After {
        block: usize,
        follower: usize,
    },
    /// In the next iteration, after this many of the last block's leaders, and after the loop.
    NextIteration {
        leaders: usize,
    },
}

#[derive(Debug)]
pub struct Reuse<'a> {
    /// The outermost loop through which the arguments stay the same.
    pub level: usize,
    pub repeated: &'a Loop,
    pub setup: Setup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    BeforeLoop,
    /// The arguments may be invalid if the loop does not run.
    BeforeLoopIfItRuns,
    /// They may be invalid where the call is not reached, or cannot be named before the loop.
    OnFirstUse,
}

/// Studies the messages of `file` of the program's first unit.
pub fn analyze_messages<'a>(program: &Program<'a>, file: u32) -> Messages<'a> {
    let mut cx = Context::new(program);
    let (mut found, beginners) = (Messages::default(), beginners(program));
    for (func, function) in program.functions().take_while(|(func, _)| func.unit == 0) {
        if function.site.file != file {
            continue;
        }
        let (faults, effort) = cx.within(Effort::FUNCTION, |cx| {
            let timeline = || Machine::timeline(cx, func, Placing::InFile(file));
            let moments = beginners.contains(&func).then(timeline)??;
            Some(faults::find(cx, func, &moments))
        });
        found.faults.extend(faults.filter(|_| !effort.is_exhausted()).into_iter().flatten());
        found.calls.extend(cx.within(Effort::FUNCTION, |cx| calls(cx, func)).0);
    }
    found.faults.retain(|fault| fault.site.file == file);
    found.faults.sort_by_key(|fault| fault.site.span);
    found.faults.dedup_by_key(|fault| fault.site.span);
    found
}

fn own_messages<'a>(program: &Program<'a>, func: Func) -> Vec<(&'a Message, Site)> {
    let mut messages = Vec::new();
    Node::walk_block(program.function(func).body.as_deref().unwrap_or_default(), &mut |node| {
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
    let all = || program.functions().map(|(func, _)| func);
    let mut found: FxHashSet<Func> =
        all().filter(|func| own_messages(program, *func).iter().any(begins)).collect();
    let edges: Vec<(Func, Func)> = all()
        .flat_map(|caller| program.callees(caller).into_iter().map(move |callee| (caller, callee)))
        .collect();
    loop {
        let known = found.len();
        for (caller, callee) in &edges {
            if found.contains(callee) {
                found.insert(*caller);
            }
        }
        if found.len() == known {
            return found;
        }
    }
}

fn calls<'a>(cx: &mut Context<'_, 'a>, func: Func) -> Vec<MessageCall<'a>> {
    let messages = own_messages(cx.program, func);
    let syntax = &cx.program.unit(func.unit).syntax;
    let has_blocking = messages.iter().any(|(it, _)| matches!(syntax.of_call(it), Some(Ok(_))));
    let moments = has_blocking.then(|| Machine::timeline(cx, func, Placing::AtTheCall)).flatten();
    let call = |(message, site): (&'a Message, Site)| {
        let plan = syntax.of_call(message).map(|form| {
            let form = form.as_ref().map_err(Name::clone)?;
            let moments = moments.as_ref().filter(|it| cx.symbols.effort.spend(it.len()));
            let moments = moments.ok_or(TOO_LARGE)?;
            let position = moments.iter().position(|moment| {
                moment.place.callee.is_none()
                    && moment.message().is_some_and(|it| std::ptr::eq(it.message, message))
            });
            let plan =
                window::plan(cx, func, moments, position.ok_or("it is never reached")?, form);
            if cx.symbols.effort.is_exhausted() { Err(TOO_LARGE.into()) } else { Ok(plan) }
        });
        MessageCall { function: func.id, site, message, plan }
    };
    messages.into_iter().map(call).collect()
}
