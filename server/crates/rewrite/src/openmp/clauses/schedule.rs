//! How to share the iterations out.

use looplens_depend::Workload;
use looplens_ir::syntax::c_family::Header;
use looplens_ir::{Statement, ValueType};

use looplens_model::Schedule;

use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::callees::walk_with_callees;

/// An outer loop this short would leave cores idle.
const MAX_COLLAPSED_TRIPS: u64 = 16;
/// Iterations handed out at once, where a single one may be too short to pay for that.
const CHUNK: u64 = 16;

/// Without a measured schedule, the loop's text has to tell.
pub fn add(c_loop: &CLoop, draft: &mut Draft, measured: Option<Schedule>) {
    let plan = c_loop.plan;
    let is_settled = draft.clauses.iter().any(|clause| clause.starts_with("schedule("));
    let most = (1 << (counter_bits(c_loop).min(64) - 1)) - 1;
    let nest_may_overflow =
        most < i64::MAX as u64 && plan.collapsed_trip_count.is_none_or(|trips| trips > most);
    let is_collapsed = should_collapse(c_loop, draft) && !(is_settled && nest_may_overflow);
    if is_collapsed {
        draft.clauses.insert(0, "collapse(2)".to_owned());
    }
    if is_settled {
        return;
    }
    let is_static = draft.copies_out || may_step_down_unsigned(c_loop, is_collapsed);
    // For `static`, gcc counts the iterations in the counter's type. Its library counts in a wider one.
    let measured = measured.filter(|_| !is_collapsed);
    let is_uneven =
        measured.map_or(plan.workload != Workload::Even, |it| matches!(it, Schedule::Chunks(_)));
    if (plan.count_may_overflow || is_collapsed && nest_may_overflow)
        && (is_static || !is_uneven)
        && !may_step_down_unsigned(c_loop, is_collapsed)
    {
        return draft.clauses.push("schedule(guided)".to_owned());
    }
    let chunk = match measured {
        Some(Schedule::Chunks(size)) => size,
        None if plan.workload != Workload::Even => guessed_chunk(c_loop, is_collapsed),
        _ => return,
    };
    // With `dynamic`, LLVM's threads steal work, and can then lose the last iteration's values.
    draft.clauses.push(match (is_static, chunk == 1) {
        // The start of a thread's next chunk could wrap round.
        (true, _) if counter_bits(c_loop) < 32 => return,
        (true, _) => format!("schedule(static, {chunk})"),
        (false, true) => "schedule(dynamic)".to_owned(),
        (false, false) => format!("schedule(dynamic, {chunk})"),
    });
}

fn counter_bits(c_loop: &CLoop) -> u8 {
    match c_loop.ir_loop.counter.as_ref().map(|counter| &counter.variable.ty) {
        Some(ValueType::Int(int)) => int.bits,
        _ => 64,
    }
}

/// With `dynamic`, gcc 12 widens such a counter's step without its sign, and runs no iteration.
fn may_step_down_unsigned(c_loop: &CLoop, is_collapsed: bool) -> bool {
    let ty = c_loop.ir_loop.counter.as_ref().map(|counter| &counter.variable.ty);
    let is_narrow = matches!(ty, Some(ValueType::Int(int)) if !int.signed && int.bits < 64);
    is_narrow && !is_collapsed && c_loop.plan.step.is_none_or(|step| step < 0)
}

fn guessed_chunk(c_loop: &CLoop, is_collapsed: bool) -> u64 {
    let mut inner_loops = 0;
    walk_with_callees(c_loop.unit, c_loop.ir_loop, |it| {
        inner_loops += usize::from(matches!(it, Statement::Loop(_)))
    });
    let is_short = c_loop.plan.trip_count.is_some_and(|trips| trips < CHUNK * CHUNK);
    if !is_collapsed && (inner_loops > 1 || is_short) { 1 } else { CHUNK }
}

fn should_collapse(c_loop: &CLoop, draft: &Draft) -> bool {
    let plan = c_loop.plan;
    let inner = c_loop.ir_loop.body.iter().find_map(|statement| match statement {
        Statement::Loop(inner) => Some(inner),
        _ => None,
    });
    let Some(inner) = inner else { return false };
    let is_canonical = c_loop
        .unit
        .syntax
        .of_c_loop(inner)
        .is_some_and(|it| matches!(it.header, Header::Canonical(_)));
    let between = c_loop.source.bytes().get(c_loop.span().start..inner.site.span.start);
    plan.can_collapse
        && plan.trip_count.is_some_and(|trips| trips <= MAX_COLLAPSED_TRIPS)
        && c_loop.form.is_perfect_nest
        && is_canonical
        && between.is_some_and(|text| !text.contains(&b'#'))
        && !draft.copies_out
        && draft.body_start.is_empty()
        && draft.body_end.is_empty()
        && plan.inductions.is_empty()
        && plan.privates.iter().all(|private| !private.copy_in)
}
