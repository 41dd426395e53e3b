//! Spells a plan's terms in C and C++.
//!
//! A term's integers are mathematical, so arithmetic is done in `long long`.

use looplens_depend::Term;
use looplens_ir::ValueType;

use super::c_loop::CLoop;

/// From the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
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

struct Spelling {
    text: String,
    binding: Binding,
    width: Width,
}

impl Spelling {
    fn other(text: String, binding: Binding) -> Self {
        Self { text, binding, width: Width::Other }
    }

    /// As an operand that must bind at least so tightly.
    fn at(&self, binding: Binding) -> String {
        if self.binding < binding { format!("({})", self.text) } else { self.text.clone() }
    }

    fn widened(self) -> Self {
        let text = format!("(long long){}", self.at(Binding::Prefix));
        Self { text, binding: Binding::Prefix, width: Width::Wide }
    }

    fn signed(self) -> Self {
        if self.width == Width::Other { self.widened() } else { self }
    }
}

pub fn index(c_loop: &CLoop, term: &Term) -> String {
    spell(c_loop, term).text
}

pub fn place(c_loop: &CLoop, term: &Term) -> String {
    spell(c_loop, term).at(Binding::Prefix)
}

/// An address, ready to follow a cast.
pub fn address(c_loop: &CLoop, term: &Term) -> String {
    pointer(c_loop, term).at(Binding::Prefix)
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

fn spell(c_loop: &CLoop, term: &Term) -> Spelling {
    let at = |term, binding| spell(c_loop, term).at(binding);
    match term {
        Term::Int(value) => {
            let binding = if *value < 0 { Binding::Prefix } else { Binding::Postfix };
            Spelling { text: value.to_string(), binding, width: Width::Constant }
        }
        Term::Variable(id, _) => {
            let variable = c_loop.unit.variable(*id);
            let width = match variable.ty {
                ValueType::Int(int) if int.signed && int.bits >= 64 => Width::Wide,
                ValueType::Int(int) if int.signed || int.bits < 32 => Width::Narrow,
                _ => Width::Other,
            };
            Spelling { text: variable.name.to_string(), binding: Binding::Postfix, width }
        }
        Term::Member(object, name) => member(c_loop, object, name),
        Term::Data(container) => member(c_loop, container, "data()"),
        Term::Element(array, at_index) => {
            let text = format!("{}[{}]", at(array, Binding::Postfix), index(c_loop, at_index));
            Spelling::other(text, Binding::Postfix)
        }
        Term::Deref(to) => {
            Spelling::other(format!("*{}", at(to, Binding::Prefix)), Binding::Prefix)
        }
        Term::AddressOf(of) => {
            Spelling::other(format!("&{}", at(of, Binding::Prefix)), Binding::Prefix)
        }
        Term::Offset(base, elements) if **elements == Term::Int(0) => pointer(c_loop, base),
        Term::Offset(base, elements) => {
            let text =
                format!("{} + {}", pointer(c_loop, base).text, at(elements, Binding::Product));
            Spelling::other(text, Binding::Sum)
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
fn pointer(c_loop: &CLoop, term: &Term) -> Spelling {
    let spelling = spell(c_loop, term);
    let is_plain = match term {
        Term::Variable(id, _) => {
            let variable = c_loop.unit.variable(*id);
            &*variable.name == "this" || c_loop.is_built_in(variable)
        }
        Term::Member(..) | Term::Element(..) | Term::Deref(_) => !c_loop.form.is_cpp,
        _ => true,
    };
    match is_plain {
        true => spelling,
        false => Spelling::other(format!("&{}[0]", spelling.at(Binding::Postfix)), Binding::Prefix),
    }
}

fn member(c_loop: &CLoop, object: &Term, name: &str) -> Spelling {
    let (object, selector) = match object {
        Term::Deref(pointer) => (spell(c_loop, pointer), "->"),
        object => (spell(c_loop, object), "."),
    };
    let selector = if object.text == "this" { "->" } else { selector };
    Spelling::other(format!("{}{selector}{name}", object.at(Binding::Postfix)), Binding::Postfix)
}

fn arithmetic(c_loop: &CLoop, left: &Term, operator: &str, right: &Term) -> Spelling {
    let (mut left, mut right) = (spell(c_loop, left).signed(), spell(c_loop, right).signed());
    match (left.width, right.width) {
        (Width::Wide, _) | (_, Width::Wide) => {}
        (Width::Constant, _) => right = right.widened(),
        _ => left = left.widened(),
    }
    let (binding, tighter) = match operator {
        "+" | "-" => (Binding::Sum, Binding::Product),
        _ => (Binding::Product, Binding::Prefix),
    };
    let text = format!("{} {operator} {}", left.at(binding), right.at(tighter));
    Spelling { text, binding, width: Width::Wide }
}

fn choice(c_loop: &CLoop, left: &Term, comparison: &str, right: &Term) -> Spelling {
    let (left, right) = (spell(c_loop, left).signed(), spell(c_loop, right).signed());
    let is_wide = left.width == Width::Wide || right.width == Width::Wide;
    let text = format!("({0} {comparison} {1} ? {0} : {1})", left.text, right.text);
    Spelling {
        text,
        binding: Binding::Postfix,
        width: if is_wide { Width::Wide } else { Width::Narrow },
    }
}
