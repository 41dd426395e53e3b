//! Run-time tests for the conditions that a verdict rests on.

use looplens_depend::{Guard, Term};

use super::draft::Draft;
use super::subject::Subject;
use super::term;

pub fn add(subject: &Subject, draft: &mut Draft) {
    for condition in &subject.plan.conditions {
        let Some(guards) = &condition.guards else { continue };
        for guard in guards {
            let test = spell(subject, draft, guard);
            if !draft.tests.contains(&test) {
                draft.tests.push(test);
            }
        }
        draft.tested.push(condition.message.clone());
        draft.needs_original |= condition.needs_original;
    }
}

/// Addresses are compared as integers, since pointers into different objects have no order.
fn spell(subject: &Subject, draft: &mut Draft, guard: &Guard) -> String {
    let mut integer = |address: &Term| {
        format!("({}){}", draft.integer_type(subject, "uintptr_t"), term::address(subject, address))
    };
    match guard {
        Guard::Disjoint(a, b) => {
            let [a_end, b_start, b_end, a_start] =
                [&a.end, &b.start, &b.end, &a.start].map(integer);
            format!("({a_end} <= {b_start} || {b_end} <= {a_start})")
        }
        Guard::Distinct(a, b) => format!("{} != {}", integer(a), integer(b)),
        Guard::AtMost(left, right) => term::at_most(subject, left, right),
    }
}
