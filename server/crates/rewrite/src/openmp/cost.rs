//! What an iteration costs in stack and in time, and how to share the iterations out.

use looplens_depend::Workload;
use looplens_ir::form::Form;
use looplens_ir::form::c_family::Header;
use looplens_ir::{Node, Statement};

use super::draft::Draft;
use super::refuse;
use super::subject::Subject;
use crate::Refusal;

/// Three quarters of the smallest stack that a worker thread gets by default on Linux.
const STACK_BYTES: u64 = 1536 << 10;
const MAX_FOLLOWED_FUNCTIONS: usize = 32;
/// An outer loop this short would leave cores idle.
const MAX_COLLAPSED_TRIPS: u64 = 16;
/// Iterations handed out at once, where a single one may be too short to pay for that.
const CHUNK: u64 = 16;

/// What is left of a thread's stack after the variables of an iteration and of what it calls.
pub fn spare_stack(subject: &Subject) -> Result<u64, Refusal> {
    let mut locals = Vec::new();
    walk_with_callees(subject, |statement| {
        if let Statement::Declare(id) = statement {
            locals.push(subject.unit.variable(*id));
        }
    });
    locals.retain(|local| !local.is_reference && local.storage == looplens_ir::Storage::Automatic);
    let bytes = locals.iter().filter_map(|local| local.bytes).fold(0, u64::saturating_add);
    STACK_BYTES.checked_sub(bytes).map_or_else(
        || too_large(locals.iter().max_by_key(|local| local.bytes).map_or("", |it| &it.name)),
        Ok,
    )
}

pub fn too_large<T>(variable: &str) -> Result<T, Refusal> {
    refuse(format!(
        "each thread needs its own {variable}, which could overflow its stack. \
         Allocate it on the heap, inside the loop"
    ))
}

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
    walk_with_callees(subject, |it| inner_loops += usize::from(matches!(it, Statement::Loop(_))));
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

fn walk_with_callees<'a>(subject: &Subject<'a>, mut visit: impl FnMut(&'a Statement)) {
    let mut callees = Vec::new();
    let mut step = |node: Node<'a>, callees: &mut Vec<_>| {
        let Node::Statement(statement) = node else { return };
        if let Statement::Call(call) = statement
            && callees.len() < MAX_FOLLOWED_FUNCTIONS
            && !callees.contains(&call.callee)
        {
            callees.push(call.callee);
        }
        visit(statement);
    };
    Node::walk_iteration(subject.repeated, &mut |node| step(node, &mut callees));
    let mut followed = 0;
    while let Some(callee) = callees.get(followed) {
        let body = subject.unit.function(*callee).body.as_deref().unwrap_or_default();
        Node::walk_block(body, &mut |node| step(node, &mut callees));
        followed += 1;
    }
}
