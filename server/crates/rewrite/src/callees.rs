//! Walks code together with the functions of its unit that it calls.

use looplens_ir::{FunctionId, Loop, Node, Statement, Storage, Unit};

const MAX_FOLLOWED_FUNCTIONS: usize = 32;

pub fn walk_with_callees<'a>(unit: &'a Unit, ir_loop: &'a Loop, visit: impl FnMut(&'a Statement)) {
    walk_from(unit, Some(ir_loop), Vec::new(), visit);
}

/// One of the functions, or of their callees, changes more than its own variables.
pub fn may_write(unit: &Unit, functions: Vec<FunctionId>) -> bool {
    let mut writes = false;
    walk_from(unit, None, functions, |statement| {
        writes |= match statement {
            Statement::Assign { target, .. } | Statement::Accumulate { target, .. } => {
                let variable = target.place.variable().map(|id| unit.variable(id));
                variable.is_none_or(|it| matches!(it.storage, Storage::Static(_)))
            }
            other => matches!(other, Statement::Effect(..)),
        }
    });
    writes
}

/// Walks an iteration of the loop if there is one, the functions, and all that these call.
fn walk_from<'a>(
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
