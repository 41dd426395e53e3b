//! Run-time tests for the conditions that a verdict rests on.

use looplens_depend::{Guard, Term};

use super::c_loop::CLoop;
use super::draft::Draft;
use super::lines::{LINE_WIDTH, commented};
use super::term;
use crate::text::push_new;

/// A longer test gets a variable of its own instead of standing in the `if` clause.
const MAX_TEST_IN_CLAUSE: usize = 40;

pub fn add(c_loop: &CLoop, draft: &mut Draft) {
    for condition in &c_loop.plan.conditions {
        let Some(guards) = &condition.guards else { continue };
        for guard in guards {
            let test = spell(c_loop, draft, guard);
            push_new(&mut draft.tests, test);
        }
        draft.tested.push(looplens_wording::claim(&condition.claim));
        draft.needs_original |= condition.needs_original;
    }
}

/// Addresses are compared as integers, since pointers into different objects have no order.
pub fn spell(c_loop: &CLoop, draft: &mut Draft, guard: &Guard) -> String {
    let mut integer = |address: &Term| {
        format!("({}){}", draft.integer_type(c_loop, "uintptr_t"), term::address(c_loop, address))
    };
    match guard {
        Guard::Disjoint(a, b) => {
            let [a_end, b_start, b_end, a_start] =
                [&a.end, &b.start, &b.end, &a.start].map(integer);
            format!("{a_end} <= {b_start} || {b_end} <= {a_start}")
        }
        Guard::Distinct(a, b) => format!("{} != {}", integer(a), integer(b)),
        Guard::AtMost(left, right) => term::at_most(c_loop, left, right),
    }
}

/// Puts the draft's tests into an `if` clause, unless they choose between two loops.
pub fn add_clause(c_loop: &CLoop, draft: &mut Draft) {
    if draft.tests.is_empty() || draft.needs_original {
        return;
    }
    let mut tested = condition(draft);
    if tested.len() > MAX_TEST_IN_CLAUSE || !draft.prologue.is_empty() {
        let name = draft.fresh_name(c_loop, "", "is_independent");
        let ty = c_loop.bool_type();
        let gap = if tested.len() > LINE_WIDTH - 40 { '\n' } else { ' ' };
        let variable = format!("const {ty} {name} ={gap}{tested};");
        draft.prologue.splice(0..0, comment(c_loop, draft).into_iter().chain([variable]));
        tested = name;
    }
    draft.clauses.push(format!("if({tested})"));
}

/// All the tests as one expression, in order, since one may make the next safe to evaluate.
pub fn condition(draft: &Draft) -> String {
    let is_long = |text: &str| text.len() > LINE_WIDTH - 16;
    let operand = |test: &String| match (test.split_once(" || "), draft.tests.len()) {
        (Some((a, b)), 1) if is_long(test) => format!("{a} ||\n{b}"),
        (Some((a, b)), 2..) if is_long(test) => format!("({a} ||\n {b})"),
        (Some(_), 2..) => format!("({test})"),
        _ => test.clone(),
    };
    let operands: Vec<_> = draft.tests.iter().map(operand).collect();
    let one_line = operands.join(" && ");
    if is_long(&one_line) { operands.join(" &&\n") } else { one_line }
}

pub fn comment(c_loop: &CLoop, draft: &Draft) -> Vec<String> {
    commented(c_loop, &format!("{} only if {}.", draft.purpose, draft.tested.join(", and ")))
}
