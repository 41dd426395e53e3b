//! Spells a plan's terms in C and C++.
//!
//! A term's integers are mathematical, so arithmetic is done in `long long`.

use looplens_depend::Term;
use looplens_ir::ValueType;

use super::c_loop::CLoop;

/// From the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Sum,
    Product,
    Prefix,
    Postfix,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Width {
    Constant,
    Narrow,
    Wide,
    /// Unsigned, not known, or no integer.
    Other,
}

struct SpelledTerm {
    text: String,
    precedence: Precedence,
    width: Width,
}

impl SpelledTerm {
    fn other(text: String, precedence: Precedence) -> Self {
        Self { text, precedence, width: Width::Other }
    }

    /// As an operand that must bind at least so tightly.
    fn at(&self, precedence: Precedence) -> String {
        if self.precedence < precedence { format!("({})", self.text) } else { self.text.clone() }
    }

    fn widened(self) -> Self {
        let text = format!("(long long){}", self.at(Precedence::Prefix));
        Self { text, precedence: Precedence::Prefix, width: Width::Wide }
    }

    fn signed(self) -> Self {
        if self.width == Width::Other { self.widened() } else { self }
    }
}

pub fn index(c_loop: &CLoop, term: &Term) -> String {
    spell(c_loop, term).text
}

pub fn place(c_loop: &CLoop, term: &Term) -> String {
    spell(c_loop, term).at(Precedence::Prefix)
}

/// An address, ready to follow a cast.
pub fn address(c_loop: &CLoop, term: &Term) -> String {
    pointer(c_loop, term).at(Precedence::Prefix)
}

pub fn at_most(c_loop: &CLoop, left: &Term, right: &Term) -> String {
    let compares_with_count = matches!(left, Term::Int(1..)) || matches!(right, Term::Int(0..));
    let side = |term| {
        if compares_with_count { spell(c_loop, term) } else { spell(c_loop, term).signed() }
    };
    match left {
        Term::Int(least) => format!("{} >= {least}", side(right).text),
        _ => format!("{} <= {}", side(left).text, side(right).text),
    }
}

/// Whether the term has the same value during the loop and after it as before.
pub fn is_stable(c_loop: &CLoop, term: &Term) -> bool {
    match term {
        Term::Int(_) => true,
        Term::Variable(id, _) => !c_loop.changes(*id),
        Term::Member(of, _) | Term::Deref(of) | Term::AddressOf(of) | Term::Data(of) => {
            is_stable(c_loop, of)
        }
        Term::Element(a, b)
        | Term::Offset(a, b)
        | Term::Add(a, b)
        | Term::Subtract(a, b)
        | Term::Multiply(a, b)
        | Term::Divide(a, b)
        | Term::Min(a, b)
        | Term::Max(a, b) => is_stable(c_loop, a) && is_stable(c_loop, b),
    }
}

fn spell(c_loop: &CLoop, term: &Term) -> SpelledTerm {
    let at = |term, precedence| spell(c_loop, term).at(precedence);
    match term {
        Term::Int(value) => {
            let precedence = if *value < 0 { Precedence::Prefix } else { Precedence::Postfix };
            SpelledTerm { text: value.to_string(), precedence, width: Width::Constant }
        }
        Term::Variable(id, _) => {
            let variable = c_loop.unit.variable(*id);
            let width = match variable.ty {
                ValueType::Int(int) if int.signed && int.bits >= 64 => Width::Wide,
                ValueType::Int(int) if int.signed || int.bits < 32 => Width::Narrow,
                _ => Width::Other,
            };
            SpelledTerm { text: variable.name.to_string(), precedence: Precedence::Postfix, width }
        }
        Term::Member(object, name) => member(c_loop, object, name),
        Term::Data(container) => member(c_loop, container, "data()"),
        Term::Element(array, at_index) => {
            let text = format!("{}[{}]", at(array, Precedence::Postfix), index(c_loop, at_index));
            SpelledTerm::other(text, Precedence::Postfix)
        }
        Term::Deref(to) => {
            SpelledTerm::other(format!("*{}", at(to, Precedence::Prefix)), Precedence::Prefix)
        }
        Term::AddressOf(of) => {
            SpelledTerm::other(format!("&{}", at(of, Precedence::Prefix)), Precedence::Prefix)
        }
        Term::Offset(base, elements) if **elements == Term::Int(0) => pointer(c_loop, base),
        Term::Offset(base, elements) => {
            let text =
                format!("{} + {}", pointer(c_loop, base).text, at(elements, Precedence::Product));
            SpelledTerm::other(text, Precedence::Sum)
        }
        Term::Add(left, right) => arithmetic(c_loop, left, "+", right),
        Term::Subtract(left, right) => arithmetic(c_loop, left, "-", right),
        Term::Multiply(left, right) => arithmetic(c_loop, left, "*", right),
        Term::Divide(left, right) => arithmetic(c_loop, left, "/", right),
        Term::Min(left, right) => choice(c_loop, left, "<", right),
        Term::Max(left, right) => choice(c_loop, left, ">", right),
    }
}

/// A plain pointer, even where the term may be an iterator or a `std::array`.
fn pointer(c_loop: &CLoop, term: &Term) -> SpelledTerm {
    let spelling = spell(c_loop, term);
    let is_plain = match term {
        Term::Variable(id, _) => {
            let variable = c_loop.unit.variable(*id);
            &*variable.name == "this" || c_loop.is_built_in(*id)
        }
        Term::Member(..) | Term::Element(..) | Term::Deref(_) => !c_loop.form.is_cpp,
        _ => true,
    };
    match is_plain {
        true => spelling,
        false => SpelledTerm::other(
            format!("&{}[0]", spelling.at(Precedence::Postfix)),
            Precedence::Prefix,
        ),
    }
}

fn member(c_loop: &CLoop, object: &Term, name: &str) -> SpelledTerm {
    let (object, selector) = match object {
        Term::Deref(pointer) => (spell(c_loop, pointer), "->"),
        object => (spell(c_loop, object), "."),
    };
    let selector = if object.text == "this" { "->" } else { selector };
    SpelledTerm::other(
        format!("{}{selector}{name}", object.at(Precedence::Postfix)),
        Precedence::Postfix,
    )
}

fn arithmetic(c_loop: &CLoop, left: &Term, operator: &str, right: &Term) -> SpelledTerm {
    let (mut left, mut right) = (spell(c_loop, left).signed(), spell(c_loop, right).signed());
    match (left.width, right.width) {
        (Width::Wide, _) | (_, Width::Wide) => {}
        (Width::Constant, _) => right = right.widened(),
        _ => left = left.widened(),
    }
    let (precedence, tighter) = match operator {
        "+" | "-" => (Precedence::Sum, Precedence::Product),
        _ => (Precedence::Product, Precedence::Prefix),
    };
    let text = format!("{} {operator} {}", left.at(precedence), right.at(tighter));
    SpelledTerm { text, precedence, width: Width::Wide }
}

fn choice(c_loop: &CLoop, left: &Term, comparison: &str, right: &Term) -> SpelledTerm {
    let (left, right) = (spell(c_loop, left).signed(), spell(c_loop, right).signed());
    let is_wide = left.width == Width::Wide || right.width == Width::Wide;
    let text = format!("({0} {comparison} {1} ? {0} : {1})", left.text, right.text);
    SpelledTerm {
        text,
        precedence: Precedence::Postfix,
        width: if is_wide { Width::Wide } else { Width::Narrow },
    }
}
