//! What a device's compiler and its small library cannot build.

use looplens_ir::{Expr, Jump, Node, Statement, Storage, ValueType};

use crate::c_family::c_loop::CLoop;
use crate::callees::walk_with_callees;
use crate::fix::{Refusal, refuse};

const NO_LONG_DOUBLE: &str = "a device has no `long double`";

pub fn check(c_loop: &CLoop) -> Result<(), Refusal> {
    let (unit, mut obstacle) = (c_loop.unit, None);
    walk_with_callees(unit, c_loop.ir_loop, |statement| {
        let own = match statement {
            Statement::Call(call) if unit.function(call.callee).body.is_none() => Some(format!(
                "{}() is compiled in another file, and only for the host",
                unit.function(call.callee).name
            )),
            Statement::Jump(Jump::Abort, site) => Some(format!(
                "the check on line {} cannot stop the program from a device",
                site.line
            )),
            Statement::Declare(id) => {
                let local = unit.variable(*id);
                let is_sized = local.ty != ValueType::Whole
                    || local.bytes.is_some()
                    || local.storage != Storage::Automatic;
                (!is_sized).then(|| format!("a device needs to know the size of {}", local.name))
            }
            Statement::Assign { .. } | Statement::Evaluate(_) => in_expressions(statement),
            _ => None,
        };
        obstacle = obstacle.take().or(own);
    });
    obstacle.map_or(Ok(()), refuse)
}

fn in_expressions(statement: &Statement) -> Option<String> {
    let mut obstacle = None;
    Node::Statement(statement).walk(&mut |node| match node {
        Node::Expr(Expr::Allocate(_)) => {
            obstacle = Some("the loop allocates memory, which a device does slowly or not at all")
        }
        Node::Expr(Expr::Binary(_, ty, ..) | Expr::Convert(_, ty, _)) if is_too_wide(ty) => {
            obstacle = Some(NO_LONG_DOUBLE)
        }
        Node::Expr(Expr::Literal(text)) if text.ends_with(['l', 'L']) => {
            obstacle = Some(NO_LONG_DOUBLE)
        }
        _ => {}
    });
    obstacle.map(str::to_owned)
}

fn is_too_wide(ty: &ValueType) -> bool {
    matches!(ty, ValueType::Float { bits: 65.. })
}
