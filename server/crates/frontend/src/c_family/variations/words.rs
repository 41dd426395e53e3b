//! Tokens as the preprocessor sees them, and those among them that do not change what code does.

use std::rc::Rc;

use looplens_source::Span;
use looplens_source::c_text::{Token, tokens};

pub use crate::c_family::models::lists;

pub type Word = Rc<str>;

/// What stands for `#` and `##` in a definition, where they begin no directive.
pub const STRINGIFY: &str = "`";
pub const PASTE: &str = "``";
/// What stands for the text of a macro that is not known.
pub const UNKNOWN: &str = "@";

const OPERATORS: [&[u8]; 24] = [
    b"&&", b"||", b"==", b"!=", b"<=", b">=", b"<<", b">>", b"++", b"--", b"->", b"::", b"+=",
    b"-=", b"*=", b"/=", b"%=", b"&=", b"|=", b"^=", b"<<=", b">>=", b"``", b"..",
];
const HINTS: &str = "inline __inline __inline__ __forceinline extern register constexpr explicit \
    override final noexcept __extension__ __host__ __device__ __cdecl __stdcall __fastcall _Noreturn";
const HINTS_WITH_ARGUMENTS: &str =
    "__attribute__ __declspec alignas _Alignas _Pragma __pragma noexcept";
const MEANINGFUL_ATTRIBUTES: &str = "cleanup vector_size ext_vector_type may_alias mode alias weak \
    packed thread constructor destructor optimize";

pub fn is_name(word: &str) -> bool {
    word.starts_with(|it: char| it.is_alphabetic() || it == '_') && !is_string(word)
}

pub fn is_number(word: &str) -> bool {
    word.trim_start_matches('.').starts_with(|it: char| it.is_ascii_digit())
}

pub fn is_string(word: &str) -> bool {
    word.ends_with('"')
}

pub fn is_restrict(word: &str) -> bool {
    matches!(word, "restrict" | "__restrict" | "__restrict__")
}

/// With operators and numbers whole, and without directives.
pub fn spans(text: &[u8]) -> Vec<Span> {
    let mut all: Vec<Span> = Vec::new();
    for (token, span) in tokens(text).filter(|(token, _)| *token != Token::Directive) {
        match all.last_mut().filter(|last| last.end == span.start) {
            Some(last) if continues(&text[last.start..span.end], span.range().len(), token) => {
                last.end = span.end;
            }
            _ => all.push(span),
        }
    }
    all
}

/// The last `length` bytes belong to the token before them.
fn continues(both: &[u8], length: usize, token: Token) -> bool {
    let (first, next) = both.split_at(both.len() - length);
    match first {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let is_exponent = matches!(first.last(), Some(b'e' | b'E' | b'p' | b'P'));
            token == Token::Word || next == b"." || is_exponent && matches!(next, b"+" | b"-")
        }
        b"." if next[0].is_ascii_digit() => true,
        _ => OPERATORS.contains(&both) || both == b"...",
    }
}

pub fn word(text: &[u8], span: Span) -> Word {
    String::from_utf8_lossy(&text[span.range()]).into()
}

pub fn words(text: &[u8]) -> Vec<Word> {
    spans(text).into_iter().map(|span| word(text, span)).collect()
}

/// What follows the `#` of a directive, with no other `#` in it.
pub fn inside(directive: &[u8]) -> Vec<u8> {
    directive[1..].iter().map(|byte| if *byte == b'#' { b'`' } else { *byte }).collect()
}

/// The index past the parenthesis that closes the one with which the words begin.
pub fn past_parentheses<'w>(words: impl IntoIterator<Item = &'w str>) -> Option<usize> {
    let mut depth = 0;
    for (index, word) in words.into_iter().enumerate() {
        depth += i32::from(word == "(") - i32::from(word == ")");
        if depth <= 0 {
            return (index > 0).then_some(index + 1);
        }
    }
    None
}

/// The words without hints to the compiler and the linker, and with all strings alike. Texts with
/// the same essence do the same.
pub fn essence(words: &[Word]) -> Vec<&str> {
    let words = Vec::from_iter(words.iter().map(|word| &**word));
    let (mut kept, mut rest) = (Vec::new(), &words[..]);
    while let [word, after @ ..] = rest {
        let is_meaningful = |it: &&str| lists(MEANINGFUL_ATTRIBUTES, it.trim_matches('_'));
        let arguments =
            lists(HINTS_WITH_ARGUMENTS, word).then(|| past_parentheses(after.iter().copied()));
        rest = match (arguments.flatten(), rest) {
            (Some(past), _) if !after[..past].iter().any(is_meaningful) => &after[past..],
            (_, ["[", "[", ..])
                if let Some(end) = rest.windows(2).position(|it| it == ["]", "]"]) =>
            {
                &rest[end + 2..]
            }
            (_, ["throw", "(", ")", after @ ..] | ["extern", "\"C\"", after @ ..]) => after,
            (_, ["static", next, ..]) if next.contains("inline") => after,
            _ if lists(HINTS, word) || is_restrict(word) => after,
            _ => {
                kept.push(if is_string(word) { "\"\"" } else { *word });
                after
            }
        };
    }
    kept
}
