//! Splits text into lines and words, whatever its encoding.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

const TIME_UNITS: &[&str] = &[
    "d", "day", "days", "h", "hr", "hrs", "hour", "hours", "m", "min", "mins", "minute", "minutes",
];
/// Each may follow one of the prefixes.
const SCALED_UNITS: &[&str] =
    &["", "s", "sec", "secs", "second", "seconds", "B", "iB", "Hz", "flop", "flops", "op", "ops"];
const PREFIXES: &[&str] =
    &["", "n", "u", "µ", "μ", "m", "k", "K", "M", "G", "T", "nano", "micro", "milli"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Number,
    /// It follows a number, and a program may pick it by that number's size.
    Unit,
    Name,
    Mark,
}

#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a [u8],
    /// Within its line.
    pub start: usize,
    pub class: Class,
}

/// The same for lines that differ only in their numbers, units and marks. A percent sign counts,
/// since it is often all that tells a report of progress from a result.
pub type LineShape = u64;

/// The numbers that a program can print without having worked anything out.
#[derive(Default)]
pub struct Given(HashSet<u64>);

impl Given {
    pub fn add(&mut self, text: &[u8]) {
        self.0.extend(words(text).iter().filter_map(Word::value).map(f64::to_bits));
    }

    pub(super) fn has(&self, word: &Word) -> bool {
        word.value().is_some_and(|it| self.0.contains(&it.to_bits()))
    }
}

impl Word<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn value(&self) -> Option<f64> {
        str::from_utf8(self.text).ok().filter(|_| self.class == Class::Number)?.parse().ok()
    }

    /// The worth of the last digit, unless the number is written as a whole one.
    pub fn last_digit(&self) -> Option<f64> {
        let number = str::from_utf8(self.text).ok().filter(|_| self.class == Class::Number)?;
        let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let decimals = digits.split_once('.').map(|(_, fraction)| fraction.len() as i32);
        let decimals = decimals.or((digits.len() < number.len()).then_some(0))?;
        Some(10.0_f64.powi(exponent.parse::<i32>().ok()?.saturating_sub(decimals)))
    }
}

/// Pixels may all be printable, so an image's header counts too.
pub fn is_text(bytes: &[u8]) -> bool {
    let is_image = matches!(bytes, [b'P', b'4'..=b'7' | b'F' | b'f', b'\n' | b' ', ..]);
    // Text in an older encoding has few letters beyond ASCII.
    let is_legible = || {
        str::from_utf8(bytes).is_ok()
            || 8 * bytes.iter().filter(|it| !it.is_ascii()).count() < bytes.len()
    };
    !is_image && bytes.iter().all(|byte| matches!(byte, 7..=13 | 27 | 32..)) && is_legible()
}

/// A progress line ends with a carriage return.
pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).collect()
}

/// Columns are padded with blanks, so those are left out.
pub fn words(line: &[u8]) -> Vec<Word<'_>> {
    let (mut found, mut start) = (Vec::<Word>::new(), 0);
    while let Some(blanks) = line[start..].iter().position(|it| !it.is_ascii_whitespace()) {
        start += blanks;
        let rest = &line[start..];
        let follows_number = found.last().is_some_and(|it| it.class == Class::Number);
        let (length, class) = match (number_length(rest), name_length(rest)) {
            // The code of a colour ends with a letter, which is no part of the next word.
            _ if rest.starts_with(b"\x1b[") => {
                (rest.iter().position(u8::is_ascii_alphabetic).map_or(1, |it| it + 1), Class::Mark)
            }
            // The dash of a date is no sign.
            _ if rest[0] == b'-' && follows_number && blanks == 0 => (1, Class::Mark),
            (Some(length), _) => (length, Class::Number),
            (None, 0) => (1, Class::Mark),
            (None, length) if follows_number && is_unit(&rest[..length]) => (length, Class::Unit),
            (None, length) => (length, Class::Name),
        };
        found.push(Word { text: &rest[..length], start, class });
        start += length;
    }
    found
}

pub fn shape(words: &[Word]) -> LineShape {
    let mut hasher = DefaultHasher::new();
    let telling = words.iter().filter(|it| it.class == Class::Name || it.text == b"%");
    telling.for_each(|it| it.text.hash(&mut hasher));
    hasher.finish()
}

fn is_unit(name: &[u8]) -> bool {
    let Ok(name) = str::from_utf8(name) else { return false };
    let mut stems = PREFIXES.iter().filter_map(|prefix| name.strip_prefix(prefix));
    TIME_UNITS.contains(&name)
        || stems.any(|stem| SCALED_UNITS.iter().any(|unit| unit.eq_ignore_ascii_case(stem)))
}

fn name_length(text: &[u8]) -> usize {
    text.iter().take_while(|it| it.is_ascii_alphanumeric() || !it.is_ascii()).count()
}

fn number_length(text: &[u8]) -> Option<usize> {
    let digits_from = |at: usize| {
        Some(at + text.get(at..)?.iter().take_while(|it| it.is_ascii_digit()).count())
            .filter(|end| *end > at)
    };
    let after =
        |at: usize, marks: &[u8]| text.get(at).filter(|it| marks.contains(it)).map(|_| at + 1);
    let whole = digits_from(after(0, b"-").unwrap_or(0))?;
    let fraction = after(whole, b".").and_then(digits_from).unwrap_or(whole);
    // `12e345` may be part of a checksum, and no program prints a number so.
    let exponent = after(fraction, b"eE").and_then(|at| match after(at, b"+-") {
        None if fraction == whole && whole > 2 => None,
        sign => digits_from(sign.unwrap_or(at)),
    });
    let end = exponent.unwrap_or(fraction);
    // `0x7ffd` and `3fa9` are single words, and `12ms` is two.
    let rest = &text[end..][..name_length(&text[end..])];
    (end > whole || is_unit(rest)).then_some(end)
}
