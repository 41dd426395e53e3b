//! How to share the iterations out.

use looplens_depend::Workload;
use looplens_ir::Statement;
use looplens_ir::form::Form;
use looplens_ir::form::c_family::Header;

use super::draft::Draft;
use super::subject::Subject;
use crate::stack::walk_with_callees;

/// An outer loop this short would leave cores idle.
const MAX_COLLAPSED_TRIPS: u64 = 16;
/// Iterations handed out at once, where a single one may be too short to pay for that.
const CHUNK: u64 = 16;

pub fn add_schedule(subject: &Subject, draft: &mut Draft) {
    let plan = subject.plan;
    let is_collapsed = should_collapse(subject, draft);
    if is_collapsed {
        draft.clauses.insert(0, "collapse(2)".to_owned());
    }
    if plan.workload == Workload::Even {
        return;
    }
    let mut inner_loops = 0;
    walk_with_callees(subject.unit, subject.repeated, |it| {
        inner_loops += usize::from(matches!(it, Statement::Loop(_)))
    });
    let is_short = plan.trip_count.is_some_and(|trips| trips < CHUNK * CHUNK);
    let is_coarse = !is_collapsed && (inner_loops > 1 || is_short);
    let chunk = if is_coarse { 1 } else { CHUNK };
    // With `dynamic`, LLVM's threads steal work, and can then lose the last iteration's values.
    draft.clauses.push(match (draft.copies_out, is_coarse) {
        (true, _) => format!("schedule(static, {chunk})"),
        (false, true) => "schedule(dynamic)".to_owned(),
        (false, false) => format!("schedule(dynamic, {chunk})"),
    });
}

fn should_collapse(subject: &Subject, draft: &Draft) -> bool {
    let plan = subject.plan;
    let inner = subject.repeated.body.iter().find_map(|statement| match statement {
        Statement::Loop(inner) => Some(inner),
        _ => None,
    });
    let Some(inner) = inner else { return false };
    let is_canonical =
        matches!(&inner.form, Form::CFamily(form) if matches!(form.header, Header::Canonical(_)));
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
