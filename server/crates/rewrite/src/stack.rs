//! What an iteration needs of a worker thread's stack, which is smaller than the main thread's.

use looplens_depend::Plan;
pub use looplens_depend::STACK_BYTES;
use looplens_ir::{FunctionId, Loop, Node, Statement, Unit};

use crate::fix::Refusal;

const MAX_FOLLOWED_FUNCTIONS: usize = 32;

/// What is left of a thread's stack after the variables of an iteration and of what it calls.
pub fn spare_stack(plan: &Plan) -> Result<u64, Refusal> {
    let left = STACK_BYTES.checked_sub(plan.stack.declared_bytes);
    left.map_or_else(|| too_large(&plan.stack.largest), Ok)
}

pub fn too_large<T>(variable: &str) -> Result<T, Refusal> {
    Err(Refusal(format!(
        "each thread needs its own {variable}, which could overflow its stack. \
         Allocate it on the heap, inside the loop"
    )))
}

pub fn walk_with_callees<'a>(unit: &'a Unit, ir_loop: &'a Loop, visit: impl FnMut(&'a Statement)) {
    walk_from(unit, Some(ir_loop), Vec::new(), visit);
}

/// Walks an iteration of the loop if there is one, the functions, and all that these call.
pub fn walk_from<'a>(
    unit: &'a Unit,
    ir_loop: Option<&'a Loop>,
    mut callees: Vec<FunctionId>,
    mut visit: impl FnMut(&'a Statement),
) {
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
    ir_loop.inspect(|it| Node::walk_iteration(it, &mut |node| step(node, &mut callees)));
    let mut followed = 0;
    while let Some(callee) = callees.get(followed) {
        let body = unit.function(*callee).body.as_deref().unwrap_or_default();
        Node::walk_block(body, &mut |node| step(node, &mut callees));
        followed += 1;
    }
}
