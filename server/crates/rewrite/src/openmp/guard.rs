//! Run-time tests for the conditions that a verdict rests on.

use looplens_depend::{Guard, Term};

use super::draft::Draft;
use super::layout::{LINE_WIDTH, wrapped};
use super::subject::Subject;
use super::term;

/// A longer test gets a variable of its own instead of standing in the `if` clause.
const MAX_TEST_IN_CLAUSE: usize = 40;

pub fn add(subject: &Subject, draft: &mut Draft) {
    for condition in &subject.plan.conditions {
        let Some(guards) = &condition.guards else { continue };
        for guard in guards {
            let test = spell(subject, draft, guard);
            if !draft.tests.contains(&test) {
                draft.tests.push(test);
            }
        }
        draft.tested.push(looplens_wording::claim(&condition.claim));
        draft.needs_original |= condition.needs_original;
    }
}

/// Addresses are compared as integers, since pointers into different objects have no order.
pub fn spell(subject: &Subject, draft: &mut Draft, guard: &Guard) -> String {
    let mut integer = |address: &Term| {
        format!("({}){}", draft.integer_type(subject, "uintptr_t"), term::address(subject, address))
    };
    match guard {
        Guard::Disjoint(a, b) => {
            let [a_end, b_start, b_end, a_start] =
                [&a.end, &b.start, &b.end, &a.start].map(integer);
            format!("{a_end} <= {b_start} || {b_end} <= {a_start}")
        }
        Guard::Distinct(a, b) => format!("{} != {}", integer(a), integer(b)),
        Guard::AtMost(left, right) => term::at_most(subject, left, right),
    }
}

/// Puts the draft's tests into an `if` clause, unless they choose between two loops.
pub fn add_clause(subject: &Subject, draft: &mut Draft) {
    if draft.tests.is_empty() || draft.needs_original {
        return;
    }
    let mut tested = condition(draft);
    if tested.len() > MAX_TEST_IN_CLAUSE || !draft.prologue.is_empty() {
        let name = draft.fresh_name(subject, "", "is_independent");
        let ty = if subject.form.is_cpp { "bool" } else { "int" };
        let gap = if tested.len() > LINE_WIDTH - 40 { '\n' } else { ' ' };
        let variable = format!("const {ty} {name} ={gap}{tested};");
        draft.prologue.splice(0..0, comment(subject, draft).into_iter().chain([variable]));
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

pub fn comment(subject: &Subject, draft: &Draft) -> Vec<String> {
    commented(subject, &format!("{} only if {}.", draft.purpose, draft.tested.join(", and ")))
}

/// The lines of a comment in the language's style.
pub fn commented(subject: &Subject, sentence: &str) -> Vec<String> {
    let sentence = sentence.replace("*/", "* /").replace("/*", "/ *");
    let lines = wrapped(sentence.split_whitespace(), LINE_WIDTH - 20);
    let last = lines.len() - 1;
    let mark = |(number, line): (usize, &String)| match subject.form.is_cpp {
        true => format!("// {line}"),
        false => {
            let (open, close) =
                (if number == 0 { "/*" } else { "  " }, if number == last { " */" } else { "" });
            format!("{open} {line}{close}")
        }
    };
    lines.iter().enumerate().map(mark).collect()
}
