//! Decides the condition of an `if`, where the text alone does.

use super::super::cache::is_false;
use super::scope::Scope;
use super::value::is_sure;

const UNARY: [&str; 9] = [
    "DEFINED",
    "TARGET",
    "EXISTS",
    "COMMAND",
    "POLICY",
    "TEST",
    "IS_DIRECTORY",
    "IS_SYMLINK",
    "IS_ABSOLUTE",
];
const DEEPEST: usize = 32;
/// The value of `CMAKE_VERSION`: the oldest that looplens builds with, or any later one.
pub const RECENT: &str = "3.15+";

/// An argument with its variables replaced.
pub struct Word {
    pub text: String,
    pub is_quoted: bool,
}

impl Word {
    fn is(&self, keyword: &str) -> bool {
        !self.is_quoted && self.text == keyword
    }
}

/// `None` if it could go either way. A variable that nothing has set may come from outside.
pub fn decide(words: &[Word], scope: &Scope) -> Option<bool> {
    let is_deep = words.iter().filter(|word| word.is("(") || word.is("NOT")).count() > DEEPEST;
    if is_deep { None } else { chain(words, scope) }
}

/// `AND` and `OR` bind alike, from the left.
fn chain(words: &[Word], scope: &Scope) -> Option<bool> {
    let (mut depth, mut start, mut result, mut is_or) = (0, 0, Some(true), false);
    for end in 0..=words.len() {
        let word = words.get(end);
        depth += word.map_or(0, |it| i32::from(it.is("(")) - i32::from(it.is(")")));
        if word.is_none_or(|it| depth == 0 && (it.is("AND") || it.is("OR"))) {
            let next = operand(&words[start..end], scope);
            result =
                if [result, next].contains(&Some(is_or)) { Some(is_or) } else { result.and(next) };
            (start, is_or) = (end + 1, word.is_some_and(|it| it.is("OR")));
        }
    }
    result
}

fn operand(words: &[Word], scope: &Scope) -> Option<bool> {
    let value = |word: &Word| scope.variable(&word.text).filter(|_| !word.is_quoted);
    match words {
        [] => Some(false),
        [first, rest @ ..] if first.is("NOT") => operand(rest, scope).map(|truth| !truth),
        [first, inside @ .., last] if first.is("(") && last.is(")") => chain(inside, scope),
        _ if !words.iter().all(|word| is_sure(&word.text)) => None,
        [word] => constant(&word.text)
            .or_else(|| value(word).filter(|value| is_sure(value)).map(|value| !is_false(value))),
        [test, name] if UNARY.contains(&&*test.text) => {
            let variable = match &*test.text {
                "DEFINED" => name.text.clone(),
                "TARGET" => format!("{}_FOUND", name.text.strip_prefix("OpenMP::")?),
                _ => return None,
            };
            scope.variable(&variable).is_some_and(is_sure).then_some(true)
        }
        [left, test, right] if value(left).unwrap_or(&left.text) == RECENT => {
            let mut numbers = right.text.split('.').map(|it| it.parse::<u32>().ok());
            let is_older = (numbers.next()??, numbers.next().flatten().unwrap_or(0)) < (3, 15);
            let is_greater = test.text.starts_with("VERSION_GREATER");
            (is_older && test.text.starts_with("VERSION_")).then_some(is_greater)
        }
        [left, test, right] => {
            let left =
                value(left).or(left.is_quoted.then_some(&left.text)).filter(|it| is_sure(it))?;
            let is_literal = right.text.chars().all(|it| it.is_alphanumeric() || it == '|');
            match &*test.text {
                "STREQUAL" => Some(value(right).unwrap_or(&right.text))
                    .filter(|right| is_sure(right))
                    .map(|right| left == right),
                "MATCHES" if is_literal => Some(right.text.split('|').any(|it| left.contains(it))),
                _ => None,
            }
        }
        _ => None,
    }
}

/// The truth of `ON`, `no`, `1` and their like.
pub fn constant(word: &str) -> Option<bool> {
    let is_true = ["1", "ON", "YES", "TRUE", "Y"].contains(&&*word.to_uppercase());
    (is_true || is_false(word)).then_some(is_true)
}
