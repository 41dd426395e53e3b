//! State that each thread has for itself: `errno`, the floating-point environment and the locale.
//!
//! It matters where the loop uses it, and the rest of the program reads or sets it.

use looplens_ir::{Expr, Habit, Name, Node, Site, Statement, ThreadState, ValueType};
use looplens_symbolic::program::Func;

use crate::safety::Risk;
use crate::traced::TracedLoop;

/// The last call to set `errno` decides what is read, so this bears on any new order too.
pub(crate) fn errno_risk(traced: &TracedLoop) -> Option<Risk> {
    let reader = traced.cx.program.habits().sign(Habit::ReadsErrno)?.clone();
    let setter = user_of(traced, ThreadState::Errno)?;
    Some(Risk::Errno { setter, reader })
}

pub(super) fn risks(traced: &TracedLoop) -> Vec<Risk> {
    let habits = traced.cx.program.habits();
    let sign = |habit| habits.sign(habit).cloned();
    let mode = sign(Habit::SetsFloatMode).map(Risk::FloatMode);
    let float = mode.or_else(|| sign(Habit::ReadsFloatFlags).map(Risk::FloatFlags));
    let locale = sign(Habit::SetsThreadLocale).map(Risk::ThreadLocale);
    [
        float.filter(|_| computes_in_floats(traced)),
        locale.filter(|_| user_of(traced, ThreadState::Locale).is_some()),
        sign(Habit::SteersSignals).map(Risk::Signals),
        habits.fork_near(traced.func, traced.ir_loop).cloned().map(Risk::Fork),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn callees(traced: &TracedLoop) -> Vec<Func> {
    let program = traced.cx.program;
    program.calls().reached_from(program, traced.func, traced.ir_loop)
}

/// A function of the library that the loop calls, and that uses this state.
fn user_of(traced: &TracedLoop, state: ThreadState) -> Option<Name> {
    let (program, within) = (traced.cx.program, traced.ir_loop.site);
    let home = program.function(traced.func);
    // A default argument stands outside the function that evaluates it.
    let own = home.thread_state.iter().filter(|it| {
        let is_in = |outer: Site| outer.span.contains(it.site.span.start);
        it.site.file != within.file || is_in(within) || !is_in(home.site)
    });
    let below = callees(traced).into_iter().flat_map(|it| &program.function(it).thread_state);
    own.chain(below).find(|it| it.state == state).map(|it| it.function.clone())
}

/// It does more with a floating-point number than copy it.
fn computes_in_floats(traced: &TracedLoop) -> bool {
    let is_float = |ty: &ValueType| matches!(ty, ValueType::Float { .. });
    let is_read = |operand: &Expr| matches!(operand, Expr::Load(it) if is_float(&it.ty));
    // A call of libm is made even if its value is not used.
    let mut found = traced.has_unseen_code() || user_of(traced, ThreadState::Errno).is_some();
    let mut visit = |node| {
        found |= match node {
            Node::Expr(Expr::Binary(_, ty, ..) | Expr::Compare(_, ty, ..)) => is_float(ty),
            Node::Expr(Expr::Convert(from, to, _)) => is_float(from) || is_float(to),
            Node::Expr(Expr::Pure(_, ty, operands) | Expr::Unknown(ty, operands)) => {
                is_float(ty) || operands.iter().any(is_read)
            }
            // What the library does with an argument is not stated.
            Node::Statement(Statement::Evaluate(operand)) => is_read(operand),
            _ => false,
        }
    };
    Node::walk_iteration(traced.ir_loop, &mut visit);
    for callee in callees(traced) {
        Node::walk_block(traced.cx.program.body(callee), &mut visit);
    }
    found
}
