//! Takes one line of LLVM text apart.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

/// A name without its sign or its quotes.
#[derive(Clone, Copy, PartialEq)]
pub enum Name<'a> {
    /// After `@`.
    Global(&'a str),
    /// After `%`: a value, a label or a type.
    Local(&'a str),
}

/// The name that `text` starts with, and what follows it.
pub fn take_name(text: &str) -> (&str, &str) {
    if let Some(quoted) = text.strip_prefix('"') {
        let (name, rest) = quoted.split_once('"').unwrap_or((quoted, ""));
        // The mark says that the name is the assembler's own.
        return (name.strip_prefix("\\01").unwrap_or(name), rest);
    }
    let is_end = |byte: u8| !(byte.is_ascii_alphanumeric() || b"-$._".contains(&byte));
    text.split_at(text.bytes().position(is_end).unwrap_or(text.len()))
}

/// The names outside strings, each with the text after it.
pub fn names(mut text: &str) -> impl Iterator<Item = (Name<'_>, &str)> {
    std::iter::from_fn(move || {
        loop {
            let at = text.bytes().position(|byte| matches!(byte, b'@' | b'%' | b'"'))?;
            let sign = text.as_bytes()[at];
            let name;
            (name, text) = take_name(&text[at + usize::from(sign != b'"')..]);
            match sign {
                b'@' => return Some((Name::Global(name), text)),
                b'%' => return Some((Name::Local(name), text)),
                _ => {}
            }
        }
    })
}

pub fn globals(text: &str) -> impl Iterator<Item = &str> {
    names(text).filter_map(|(name, _)| if let Name::Global(it) = name { Some(it) } else { None })
}

/// The parts between the commas that are outside brackets and strings.
pub fn operands(text: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_quoted) = (0, false);
    text.split(move |c| {
        match c {
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' | '<' if !is_quoted => depth += 1,
            ')' | ']' | '}' | '>' if !is_quoted => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0 && !is_quoted
    })
}

/// The value of a field in `line: 3, scope: !7, name: "f")`, as `3`, `7` or `f`.
pub fn field<'a>(fields: &'a str, name: &str) -> Option<&'a str> {
    let value =
        operands(fields).find_map(|it| it.trim_start().strip_prefix(name)?.strip_prefix(": "));
    Some(take_name(value?.trim_start_matches('!')).0)
}

/// The number of the debug information on an instruction or a function.
pub fn debug_node(line: &str) -> Option<&str> {
    line.rsplit_once("!dbg !").map(|(_, rest)| take_name(rest).0)
}

/// The bytes of a string, in which `\C3` stands for one.
pub fn unescape(text: &str) -> OsString {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let byte = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([byte.unwrap_or(b'\\')]));
        rest = escape.get(if byte.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    OsString::from_vec(bytes)
}
