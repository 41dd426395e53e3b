//! What an iteration needs of a worker thread's stack, which is smaller than the main thread's.

use looplens_ir::{Loop, Node, Statement, Unit};

use crate::fix::Refusal;

/// Three quarters of the smallest stack that a worker thread gets by default on Linux.
pub const STACK_BYTES: u64 = 1536 << 10;
const MAX_FOLLOWED_FUNCTIONS: usize = 32;

/// What is left of a thread's stack after the variables of an iteration and of what it calls.
pub fn spare_stack(unit: &Unit, ir_loop: &Loop) -> Result<u64, Refusal> {
    let mut locals = Vec::new();
    walk_with_callees(unit, ir_loop, |statement| {
        if let Statement::Declare(id) = statement {
            locals.push(unit.variable(*id));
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
    Err(Refusal(format!(
        "each thread needs its own {variable}, which could overflow its stack. \
         Allocate it on the heap, inside the loop"
    )))
}

pub fn walk_with_callees<'a>(
    unit: &'a Unit,
    ir_loop: &'a Loop,
    mut visit: impl FnMut(&'a Statement),
) {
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
    Node::walk_iteration(ir_loop, &mut |node| step(node, &mut callees));
    let mut followed = 0;
    while let Some(callee) = callees.get(followed) {
        let body = unit.function(*callee).body.as_deref().unwrap_or_default();
        Node::walk_block(body, &mut |node| step(node, &mut callees));
        followed += 1;
    }
}
