//! Describes the text of loops and of MPI calls, for the code that rewrites them.

mod calls;
mod compile_time;
mod loops;

use crate::c_family::syntax::{CNode, NodeKind::*};

fn is_in_block(statement: CNode) -> bool {
    statement.parent().is_some_and(|parent| parent.is(CompoundStatement))
}
