//! Leaves in `errno` what the serial loop would, though each thread has its own.
//!
//! An iteration that sets it makes one number of its counter and the code, and the greatest of
//! those is the last one's. `lastprivate(conditional:)` would be shorter, but clang 14 loses values.

use looplens_ir::syntax::c_family::Header;
use looplens_ir::{Expr, Jump, Node, ReductionOp, Statement, ValueType};

use crate::c_family::body;
use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::c_family::lines::commented;

/// More than any code of an error.
const CODES: i128 = 4096;
/// A wide counter that starts and steps within this stays far from overflow in any run that ends.
const MAX_WIDE: i128 = 1 << 10;

/// False, and nothing is added, if the loop needs none of this or it does not fit.
pub fn keep(c_loop: &CLoop, draft: &mut Draft) -> bool {
    let Some(rank) = rank(c_loop).filter(|_| c_loop.plan.errno_is_read()) else { return false };
    let last = draft.fresh_name(c_loop, "", "last_errno");
    draft.headers.extend(["errno.h", "limits.h"]);
    let purpose = "Each thread has its own errno. Keep that of the last iteration to set it.";
    draft.prologue.extend(commented(c_loop, purpose));
    draft.prologue.push(format!("long long {last} = LLONG_MIN + errno;"));
    draft.list("reduction(max:", &last);
    draft.body_start.push("errno = 0;".to_owned());
    draft.body_end.push(format!("if (errno && {rank} + errno > {last}) {last} = {rank} + errno;"));
    draft.epilogue.push(format!("errno = (int)({last} & {});", CODES - 1));
    true
}

/// A multiple of [`CODES`] that grows from each iteration to the next, if each gets to the end of
/// the body and can spell it there.
fn rank(c_loop: &CLoop) -> Option<String> {
    let (ir_loop, step) = (c_loop.ir_loop, c_loop.plan.step?);
    let counter = &ir_loop.counter.as_ref()?.variable;
    let ValueType::Int(ty) = counter.ty else { return None };
    let name = &c_loop.unit.variable(counter.place.variable()?).name;
    let starts_small = ir_loop.setup.iter().any(|it| {
        matches!(it, Statement::Assign { target, value, .. } if target == counter
            && matches!(value.unconverted(), Expr::Int(0..=MAX_WIDE)))
    });
    // A `continue` skips the end of the body, and a destructor may run after it.
    let mut escapes = false;
    Node::walk_block(&ir_loop.body, &mut |node| match node {
        Node::Statement(Statement::Jump(Jump::Continue(it), _)) => escapes |= *it == ir_loop.id,
        Node::Statement(Statement::Call(call)) => {
            escapes |= c_loop.unit.function(call.callee).name.contains('~')
        }
        _ => {}
    });
    // A thread makes calls that the serial loop skips once it has its answer.
    let skips = (c_loop.plan.reductions.iter())
        .any(|it| matches!(it.op, ReductionOp::And | ReductionOp::Or));
    let rank = format!("(long long){name} * {}", CODES * step.signum());
    let fits = matches!(c_loop.form.header, Header::Canonical(_))
        && (ty.bits <= 32 || starts_small && step.abs() <= MAX_WIDE)
        && !escapes
        && !skips
        && c_loop.editable(&c_loop.form.body).is_ok()
        && body::check_for_hidden_names(c_loop, std::slice::from_ref(&rank)).is_ok();
    fits.then_some(rank)
}
