//! The code whose panics the program outlives. It would then see what later iterations wrote.

use looplens_ir::PoolHazard;

use super::reach::{Code, Found, called_name, is_among};
use crate::rust::syntax::Ast;

/// Each hazard with the code that it starts from.
pub fn caught<'a>(code: &Code<'a>) -> Vec<(PoolHazard, Vec<&'a Ast>)> {
    let calls_of = |name: &'static str| code.find(&[name], move |it| called_name(it) == name);
    let is_outlived = |join: &Found| {
        let next = join.ancestors.iter().rev().nth(1).map_or("", |it| called_name(it));
        join.node.list("arguments").next().is_none() && !is_among(next, "unwrap expect")
    };
    let mut catchers = vec![("catch_unwind", "catch_unwind()")];
    if code.count("spawn") > 0 && calls_of("join").iter().any(is_outlived) {
        catchers.push(("spawn", "join()"));
    }
    let each = catchers.into_iter().map(|(function, shown)| {
        let pieces = calls_of(function).into_iter().map(|call| call.node);
        (PoolHazard::CaughtPanic(shown.into()), pieces.collect())
    });
    each.collect()
}
