//! Says which ways an `#if` can go.

use looplens_ir::Unsettled;

use super::expansion::{Context, Piece, expand};
use super::macros::Macros;
use super::outline::Directive;
use super::words::{UNKNOWN, Word, is_name, past_parentheses};

const MAX_DEPTH: usize = 100;
/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Clone)]
pub enum Outcome {
    Always(bool),
    /// It is the same under all flags, and only the compiler knows which: `__has_builtin(x)`.
    Fixed,
    Open(Unsettled),
}

pub fn outcome(macros: &mut Macros, head: &Directive) -> Outcome {
    let test = |lead: &[&str]| {
        Vec::from_iter(lead.iter().map(|it| Word::from(*it)).chain(head.words.first().cloned()))
    };
    let words = match &*head.keyword {
        "else" => return Outcome::Always(true),
        "ifdef" | "elifdef" => test(&["defined"]),
        "ifndef" | "elifndef" => test(&["!", "defined"]),
        _ => head.words.clone(),
    };
    let expansions = expand(macros, &words, Context::Condition);
    let truths = Vec::from_iter(expansions.all.iter().map(|pieces| {
        let mut parser = Parser { rest: pieces, depth: 0 };
        parser.ternary().filter(|_| parser.rest.is_empty()).map(|value| value != 0)
    }));
    let is_same = truths.iter().all(|truth| *truth == truths[0]) && !expansions.is_cut_short;
    match (truths[0].filter(|_| is_same), expansions.cause) {
        (Some(truth), _) => Outcome::Always(truth),
        (None, Some(cause)) => Outcome::Open(cause),
        (None, None) => Outcome::Fixed,
    }
}

/// Each method gives `None` for a value that is not known.
struct Parser<'p> {
    rest: &'p [Piece],
    depth: usize,
}

impl<'p> Parser<'p> {
    fn take_if(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'p str> {
        let (first, rest) = self.rest.split_first().filter(|(first, _)| wanted(&first.word))?;
        self.rest = rest;
        Some(&first.word)
    }

    fn ternary(&mut self) -> Option<i128> {
        let test = self.binary(0);
        if self.depth > MAX_DEPTH || self.take_if(|it| it == "?").is_none() {
            return test;
        }
        self.depth += 1;
        let (then, _, otherwise) = (self.ternary(), self.take_if(|it| it == ":"), self.ternary());
        self.depth -= 1;
        if test? != 0 { then } else { otherwise }
    }

    fn binary(&mut self, level: usize) -> Option<i128> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = self.take_if(|it| operators.contains(&it)) {
            left = apply(operator, left, self.binary(level + 1));
        }
        left
    }

    fn operand(&mut self) -> Option<i128> {
        let depth = self.depth;
        let word = self.take_if(|_| depth < MAX_DEPTH)?;
        self.depth += 1;
        let value = match word {
            "!" => self.operand().map(|it| (it == 0).into()),
            "-" => self.operand().and_then(i128::checked_neg),
            "~" => self.operand().map(|it| !it),
            "+" => self.operand(),
            "(" => {
                let inner = self.ternary();
                self.take_if(|it| it == ")").and(inner)
            }
            "true" => None,
            _ if is_name(word) || word == UNKNOWN => {
                let call = past_parentheses(self.rest.iter().map(|it| &*it.word));
                self.rest = &self.rest[call.unwrap_or(0)..];
                (call.is_none() && word != UNKNOWN && word != "__LINE__").then_some(0)
            }
            _ => integer(word),
        };
        self.depth -= 1;
        value
    }
}

fn apply(operator: &str, left: Option<i128>, right: Option<i128>) -> Option<i128> {
    let either_is = |truth: bool| [left, right].iter().flatten().any(|it| (*it != 0) == truth);
    match (operator, left.zip(right)) {
        ("||", _) if either_is(true) => Some(1),
        ("&&", _) if either_is(false) => Some(0),
        (_, None) => None,
        ("||", _) => Some(0),
        ("&&", _) => Some(1),
        (_, Some((a, b))) => match operator {
            "|" => Some(a | b),
            "^" => Some(a ^ b),
            "&" => Some(a & b),
            "==" => Some((a == b).into()),
            "!=" => Some((a != b).into()),
            "<" => Some((a < b).into()),
            "<=" => Some((a <= b).into()),
            ">" => Some((a > b).into()),
            ">=" => Some((a >= b).into()),
            "<<" => a.checked_shl(b.try_into().ok()?),
            ">>" => a.checked_shr(b.try_into().ok()?),
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" => a.checked_div(b),
            _ => a.checked_rem(b),
        },
    }
}

fn integer(literal: &str) -> Option<i128> {
    let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']).to_lowercase();
    match digits.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => i128::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }),
    }
    .ok()
}
