//! The code that the program already runs on rayon's workers.

use looplens_ir::PoolHazard;

use super::reach::{Code, Found, Reached, called_name, is_among, named_code};
use crate::rust::syntax::{Ast, Syntax};

/// rayon's functions and methods that take jobs, besides those of its iterators.
const STARTING: &str = "join join_context scope scope_fifo in_place_scope in_place_scope_fifo \
    spawn spawn_fifo install broadcast spawn_broadcast";

/// After one of these, a parallel iterator has all its closures.
const DRAINING: &str = "for_each for_each_init for_each_with try_for_each collect collect_into_vec \
    sum product count min max min_by max_by min_by_key max_by_key reduce reduce_with try_reduce \
    any all find_any find_first find_map_any find_map_first position_any position_first unzip \
    partition par_extend";

pub struct Jobs<'a> {
    /// The calls that start jobs.
    pub calls: Vec<Found<'a>>,
    pub code: Reached<'a>,
}

pub fn find<'a>(code: &Code<'a>) -> Jobs<'a> {
    let calls = if code.count("rayon") > 0 { starting_calls(code) } else { Vec::new() };
    Jobs { code: code.reach(calls.iter().flat_map(closures_of).collect()), calls }
}

fn starting_calls<'a>(code: &Code<'a>) -> Vec<Found<'a>> {
    let gives_iterator = |it: &Ast| it.field_text("return_type").contains("ParallelIterator");
    let givers = code.find(&["ParallelIterator"], gives_iterator);
    let givers = Vec::from_iter(givers.iter().map(|it| it.node.field_text("name")));
    let starts_jobs = |call: &Ast| match (called_name(call), call.list("arguments").count()) {
        ("", _) | ("join", 0 | 1) => false,
        (name, 1..) if is_among(name, STARTING) => true,
        (name, _) => name.starts_with("par_") || name == "into_par_iter" || givers.contains(&name),
    };
    let mut calls = code.find(&[&["rayon", "par_", "Pool"][..], &givers].concat(), starts_jobs);
    calls.retain(|call| !starts_thread(call));
    calls
}

/// It is one of `std`'s, or the `spawn` of one of its scopes.
fn starts_thread(call: &Found) -> bool {
    let is_of_std = |it: &Ast| it.field_text("function").contains("thread::");
    let mut scopes = call.ancestors.iter().rev().filter(|it| called_name(it).contains("scope"));
    let is_method = call.node.callee().is_some_and(|it| it.kind == Syntax::FieldExpr);
    match called_name(call.node) {
        "spawn" if is_method && let Some(scope) = scopes.next() => is_of_std(scope),
        name => is_among(name, STARTING) && is_of_std(call.node),
    }
}

/// The arguments of a call and of those that are chained to it.
fn closures_of<'a>(start: &Found<'a>) -> Vec<&'a Ast> {
    let is_link = |it: &&&Ast| {
        matches!(it.kind, Syntax::CallExpr | Syntax::FieldExpr | Syntax::GenericFunction)
    };
    let chain = start.ancestors.iter().rev().take_while(is_link).copied();
    let calls = Vec::from_iter([start.node].into_iter().chain(chain));
    let mut pieces = Vec::from_iter(calls.iter().flat_map(|call| call.list("arguments")));
    pieces.extend(calls.iter().copied().filter(|call| named_code(call).is_some()));
    let names = || calls.iter().map(|call| called_name(call));
    let is_argument = start
        .ancestors
        .iter()
        .rev()
        .nth(calls.len())
        .is_some_and(|outer| is_among(called_name(outer), "par_extend zip zip_eq chain"));
    let is_over = |name: &str| {
        is_among(name, DRAINING) || is_among(name, STARTING) || name.starts_with("par_sort")
    };
    if !names().any(is_over) && !is_argument {
        pieces.extend(start.rest_of_function());
    }
    pieces
}

impl<'a> Jobs<'a> {
    /// Jobs that wait for another thread can fill the pool, while that thread waits for the pool.
    pub fn blocking(&self, code: &Code<'a>) -> Option<PoolHazard> {
        self.calls.first()?;
        let has_channel = code.count("channel") + code.count("crossbeam") > 0;
        let waits = |call: &Ast| match called_name(call) {
            "par_bridge" => has_channel,
            name => is_among(name, "recv wait wait_while") && self.code.has(call),
        };
        let found = code.find(&["par_bridge", "recv", "wait"], waits);
        let name = called_name(found.first()?.node);
        (code.count("spawn") > 0).then(|| PoolHazard::BlockedJobs(format!("{name}()").into()))
    }
}
