//! How to share the iterations out.

use looplens_depend::Workload;
use looplens_ir::syntax::c_family::Header;
use looplens_ir::{Statement, ValueType};

use looplens_model::Schedule;

use super::draft::Draft;
use super::subject::Subject;
use crate::stack::walk_with_callees;

/// An outer loop this short would leave cores idle.
const MAX_COLLAPSED_TRIPS: u64 = 16;
/// Iterations handed out at once, where a single one may be too short to pay for that.
const CHUNK: u64 = 16;

/// Without a measured schedule, the loop's text has to tell.
pub fn add_schedule(subject: &Subject, draft: &mut Draft, measured: Option<Schedule>) {
    let plan = subject.plan;
    let is_collapsed = should_collapse(subject, draft);
    if is_collapsed {
        draft.clauses.insert(0, "collapse(2)".to_owned());
    }
    let chunk = match measured.filter(|_| !is_collapsed) {
        Some(Schedule::Chunks(size)) => size,
        None if plan.workload != Workload::Even => guessed_chunk(subject, is_collapsed),
        _ => return,
    };
    // With `dynamic`, LLVM's threads steal work, and can then lose the last iteration's values.
    let is_static = draft.copies_out || may_step_down_unsigned(subject, is_collapsed);
    draft.clauses.push(match (is_static, chunk == 1) {
        (true, _) => format!("schedule(static, {chunk})"),
        (false, true) => "schedule(dynamic)".to_owned(),
        (false, false) => format!("schedule(dynamic, {chunk})"),
    });
}

/// With `dynamic`, gcc 12 widens such a counter's step without its sign, and runs no iteration.
fn may_step_down_unsigned(subject: &Subject, is_collapsed: bool) -> bool {
    let ty = subject.repeated.counter.as_ref().map(|counter| &counter.variable.ty);
    let is_narrow = matches!(ty, Some(ValueType::Int(int)) if !int.signed && int.bits < 64);
    is_narrow && !is_collapsed && subject.plan.step.is_none_or(|step| step < 0)
}

fn guessed_chunk(subject: &Subject, is_collapsed: bool) -> u64 {
    let mut inner_loops = 0;
    walk_with_callees(subject.unit, subject.repeated, |it| {
        inner_loops += usize::from(matches!(it, Statement::Loop(_)))
    });
    let is_short = subject.plan.trip_count.is_some_and(|trips| trips < CHUNK * CHUNK);
    if !is_collapsed && (inner_loops > 1 || is_short) { 1 } else { CHUNK }
}

fn should_collapse(subject: &Subject, draft: &Draft) -> bool {
    let plan = subject.plan;
    let inner = subject.repeated.body.iter().find_map(|statement| match statement {
        Statement::Loop(inner) => Some(inner),
        _ => None,
    });
    let Some(inner) = inner else { return false };
    let is_canonical = subject
        .unit
        .syntax
        .of_c_loop(inner)
        .is_some_and(|it| matches!(it.header, Header::Canonical(_)));
    let between = subject.source.bytes().get(subject.span().start..inner.site.span.start);
    plan.can_collapse
        && plan.trip_count.is_some_and(|trips| trips <= MAX_COLLAPSED_TRIPS)
        && subject.form.is_perfect_nest
        && is_canonical
        && between.is_some_and(|text| !text.contains(&b'#'))
        && !draft.copies_out
        && draft.body_start.is_empty()
        && draft.body_end.is_empty()
        && plan.inductions.is_empty()
        && plan.privates.iter().all(|private| !private.copy_in)
}
