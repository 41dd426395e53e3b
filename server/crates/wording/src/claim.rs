//! The conditions that a plan rests on.

use looplens_depend::{Claim, NamedMemory, Term};

/// Completes "independent if ..." and "unsafe unless ...".
pub fn claim(claim: &Claim) -> String {
    match claim {
        Claim::Stated(clause) => clause.to_string(),
        Claim::NoPanicPastStop(what) => {
            format!("{what} cannot panic in the iterations after the loop stops")
        }
        Claim::DoesNotThrow(call) => format!("{call} throws no exception"),
        Claim::ExistsWhenSettled { operand, flag } => {
            format!("{operand} can still be read once {flag} is settled")
        }
        Claim::NoFaultWhenSettled(flag) => {
            format!("no operand of {flag} divides by zero once its value is settled")
        }
        Claim::BoundNotNegative => "the bound is not negative".into(),
        Claim::CounterFits => "the counter does not wrap round".into(),
        Claim::AtMost(small, large) => format!("{} <= {}", term(small), term(large)),
        Claim::NoWrapping => "no index wraps round".into(),
        Claim::IndicesWithinRow => "the inner indices stay within one row".into(),
        Claim::IndexFits { array, bits } => format!("the index of {array} fits in {bits} bits"),
        Claim::NoRepeats(Some(table)) => format!("{table} has no repeats"),
        Claim::NoRepeats(None) => "the table of indices has no repeats".into(),
        Claim::Disjoint(a, b) => format!("{} and {} do not overlap", memory(a), memory(b)),
        Claim::RowsDisjoint(table) => format!("the rows of {table} do not overlap"),
        Claim::DistinctObjects(a, b) => format!("{a} and {b} are different objects"),
        Claim::HasElements { array, first: Term::Int(0), count } => {
            format!("{array} has at least {} elements", term(count))
        }
        Claim::HasElements { array, first, count } => {
            format!("{array} has at least {} + {} elements", term(first), term(count))
        }
        Claim::CopyCoversSweep => "the copy takes in all that the sweep writes".into(),
        Claim::HasWork => "there is work to do".into(),
        Claim::LikeCheckedRun => {
            "every input is as free of dependences as the one that was checked".into()
        }
    }
}

pub(crate) fn more_conditions(count: usize) -> String {
    format!("and {count} more condition{}", if count == 1 { "" } else { "s" })
}

fn memory(memory: &NamedMemory) -> String {
    match memory {
        NamedMemory::Array(name) => name.to_string(),
        NamedMemory::Rows(table) => format!("the rows of {table}"),
    }
}

fn term(whole: &Term) -> String {
    let tight = |operand: &Term| match operand {
        Term::Add(..) | Term::Subtract(..) => format!("({})", term(operand)),
        _ => term(operand),
    };
    match whole {
        Term::Int(value) => value.to_string(),
        Term::Variable(_, name) => name.to_string(),
        Term::Member(object, field) => match &**object {
            Term::Deref(pointer) => format!("{}->{field}", term(pointer)),
            object => format!("{}.{field}", term(object)),
        },
        Term::Element(array, index) => format!("{}[{}]", term(array), term(index)),
        Term::Deref(pointer) => format!("*{}", term(pointer)),
        Term::AddressOf(place) | Term::Data(place) => format!("&{}", term(place)),
        Term::Add(a, b) | Term::Offset(a, b) => format!("{} + {}", term(a), term(b)),
        Term::Subtract(a, b) => format!("{} - {}", term(a), tight(b)),
        Term::Multiply(a, b) => format!("{} * {}", tight(a), tight(b)),
        Term::Divide(a, b) => format!("({} / {})", tight(a), tight(b)),
        Term::Min(a, b) => format!("min({}, {})", term(a), term(b)),
        Term::Max(a, b) => format!("max({}, {})", term(a), term(b)),
    }
}
