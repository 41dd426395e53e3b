//! Seeded damage to text, to JSON and to binary files.

use std::ops::Range;

use looplens_source::ContentHash;

const NUMBERS: &str = "0 1 -1 2 3 64 255 256 65536 2147483647 2147483648 4294967295 4294967296 \
    9223372036854775807 -9223372036854775808 18446744073709551615 0.5 1e-300 1e308";
const HUGE: &str = "170141183460469231731687303715884105727";
const OPERATORS: &[u8] = b"+-*/%&|^<>=!";
const STRAYS: [&[u8]; 14] = [
    b"\n",
    b"\r\n",
    b"\\\n",
    b"\t",
    b"\0",
    b"\xE9",
    b"\xC3\xA9",
    b"\xF0\x9F\x98\x80",
    b"/*\xF0\x9F\x98\x80*/",
    b"\"",
    b"'",
    b"#",
    b"$",
    b"//",
];

pub struct Dice(u64);

impl Dice {
    pub fn new(name: &str, case: u64) -> Self {
        let hash = ContentHash::of(format!("{name} {case}").as_bytes());
        Self(u64::from_str_radix(&hash.to_string(), 16).unwrap())
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % end.max(1)
    }

    pub fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items = Vec::from_iter(items);
        let chosen = self.below(items.len());
        items.into_iter().nth(chosen)
    }

    /// Mostly swaps like for like, so that the text often still parses.
    pub fn text(&mut self, text: &[u8]) -> Vec<u8> {
        (0..=self.below(4)).fold(text.to_vec(), |text, _| self.change(&text).unwrap_or(text))
    }

    /// Changes only numbers, which gets past the parser to the code that uses them.
    pub fn numbers(&mut self, text: &[u8]) -> Vec<u8> {
        let mut text = text.to_vec();
        for _ in 0..=self.below(3) {
            let numbers = tokens(&text).filter(|it| text[it.start].is_ascii_digit());
            if let Some((old, new)) = self.pick(numbers).zip(self.pick(NUMBERS.split(' '))) {
                text.splice(old, new.bytes());
            }
        }
        text
    }

    pub fn binary(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for _ in 0..=self.below(3) {
            let (at, width) = (self.below(bytes.len()), 1 << self.below(4));
            let field = at / width * width..(at / width * width + width).min(bytes.len());
            match self.below(8) {
                0 => bytes.truncate(at),
                1 | 2 => bytes[field].fill(0),
                3 | 4 => bytes[field].fill(0xFF),
                _ => bytes[field].fill_with(|| self.below(256) as u8),
            }
        }
        bytes
    }

    fn change(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let starting = |test: fn(&u8) -> bool| tokens(text).filter(move |it| test(&text[it.start]));
        let is_operator = |byte: &u8| OPERATORS.contains(byte);
        let lines = || {
            let all = text.split_inclusive(|byte| *byte == b'\n');
            all.scan(0, |end, line| Some(std::mem::replace(end, *end + line.len())..*end))
        };
        let (old, new): (_, &[u8]) = match self.below(16) {
            0..5 => {
                let words = || starting(u8::is_ascii_alphabetic);
                (self.pick(words())?, &text[self.pick(words())?])
            }
            5..8 => {
                let new = self.pick(NUMBERS.split(' ').chain([HUGE]))?;
                (self.pick(starting(u8::is_ascii_digit))?, new.as_bytes())
            }
            8 | 9 => (self.pick(starting(is_operator))?, self.pick(OPERATORS.chunks(1))?),
            10 => (self.pick(tokens(text))?, b""),
            11 => (self.pick(tokens(text))?, &text[self.pick(tokens(text))?]),
            12 => (self.pick(tokens(text)).map(|it| it.end..it.end)?, self.pick(STRAYS)?),
            13 => (self.pick(lines())?, b""),
            14 => (self.pick(lines()).map(|it| it.end..it.end)?, &text[self.pick(lines())?]),
            _ => (self.below(text.len())..text.len(), b""),
        };
        Some([&text[..old.start], new, &text[old.end..]].concat())
    }
}

/// Words, numbers and single signs.
fn tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut end = 0;
    let all = std::iter::from_fn(move || {
        let is_number = text.get(end)?.is_ascii_digit();
        let rest = text[end..].iter().take_while(|it| is_word(it) || is_number && **it == b'.');
        let start = end;
        end += rest.count().max(1);
        Some(start..end)
    });
    all.filter(|token| !text[token.start].is_ascii_whitespace())
}
