//! Reads the preprocessor's output, dropping the system headers by their line markers.

use std::path::PathBuf;

use looplens_ir::Site;
use looplens_source::{SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{self, LineToken, TokenKind};
use super::{MAX_TOKENS, ParsedText, TokenOrigin, align};

/// `# 12 "file.h" 1 3`
pub(crate) struct Marker<'e> {
    pub line: u32,
    pub name: &'e [u8],
    /// The file begins here, or goes on after one that it includes.
    pub enters: bool,
    pub returns: bool,
    pub is_system: bool,
}

impl Marker<'_> {
    /// A compiler writes a backslash before a quotation mark, and may write a byte in octal.
    pub fn path(&self) -> PathBuf {
        let (mut bytes, mut name) = (Vec::new(), self.name);
        while let Some((byte, rest)) = match name {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                Some(((a & 3) << 6 | (b & 7) << 3 | (c & 7), rest))
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => Some((*byte, rest)),
            [] => None,
        } {
            bytes.push(byte);
            name = rest;
        }
        String::from_utf8_lossy(&bytes).into_owned().into()
    }
}

pub(crate) fn marker(line: &[u8]) -> Option<Marker<'_>> {
    let rest = line.strip_prefix(b"# ")?;
    let (open, close) =
        (rest.iter().position(|byte| *byte == b'"')?, rest.iter().rposition(|byte| *byte == b'"')?);
    let (name, flags) = (rest.get(open + 1..close)?, &rest[close + 1..]);
    let line = str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?;
    let [enters, returns, is_system] = [b'1', b'2', b'3'].map(|flag| flags.contains(&flag));
    Some(Marker { line, name, enters, returns, is_system })
}

/// The runs of the user's own lines, each with its file and its first line.
fn user_runs<'e>(expanded: &'e [u8], text: &mut ParsedText) -> Vec<(u32, u32, &'e [u8])> {
    let (files, mut is_command_line) = (&mut text.files, false);
    let (mut numbers, mut system) = (FxHashMap::default(), FxHashSet::default());
    let (mut runs, mut current) = (Vec::new(), None);
    let (mut offset, mut run_start) = (0, 0);
    for line in expanded.split_inclusive(|byte| *byte == b'\n') {
        if let Some(marker) = marker(line) {
            runs.extend(current.map(|(file, line)| (file, line, &expanded[run_start..offset])));
            if marker.enters && marker.is_system
                || !numbers.is_empty()
                    && matches!(marker.name, b"<built-in>" | b"<command-line>" | b"<command line>")
            {
                system.insert(marker.name);
            }
            current = (!system.contains(marker.name)).then(|| {
                let next = numbers.len() as u32;
                let file = *numbers.entry(marker.name).or_insert(next);
                if file as usize == files.len() {
                    files.push(marker.path());
                }
                (file, marker.line)
            });
            run_start = offset + line.len();
            is_command_line = marker.name.starts_with(b"<command");
        } else if current.is_some() || is_command_line {
            text.macros.extend(lexer::defined_macro(line));
        }
        offset += line.len();
    }
    runs.extend(current.map(|(file, line)| (file, line, &expanded[run_start..])));
    runs
}

pub(super) fn read(source: &SourceFile, expanded: &[u8]) -> ParsedText {
    let mut text = ParsedText {
        files: vec![source.path().to_owned()],
        is_expanded: true,
        ..ParsedText::default()
    };
    let raw = lexer::tokens(source.bytes());
    let directives: Vec<&LineToken> =
        raw.iter().filter(|token| token.kind == TokenKind::Directive).collect();
    // A pragma has a span only if the file itself has a directive on that line.
    let site_of = |file: u32, line: u32| {
        let before = &directives[..directives.partition_point(|raw| raw.line <= line)];
        let span = before.last().map(|raw| raw.span);
        let span = span.filter(|span| file == 0 && source.position(span.end).line >= line);
        Site { file, line, span: span.unwrap_or_default(), verbatim: span.is_some() }
    };
    for (file, first_line, run) in user_runs(expanded, &mut text) {
        let mut previous_end = None;
        for mut token in lexer::each_token(run) {
            if text.origins.len() == MAX_TOKENS {
                return text;
            }
            token.line += first_line - 1.min(first_line);
            if token.kind == TokenKind::Directive {
                if let [first, words @ ..] = &lexer::words(&run[token.span.range()])[..]
                    && first == "pragma"
                {
                    text.push_pragma(words.to_vec(), site_of(file, token.line));
                }
                continue;
            }
            let origin =
                TokenOrigin { token, file, raw: Span::default(), opens: false, closes: false };
            text.push(&run[token.span.range()], previous_end == Some(token.span.start), origin);
            text.in_output.push(run.as_ptr().addr() - expanded.as_ptr().addr() + token.span.start);
            previous_end = Some(token.span.end);
        }
    }
    align::align(&mut text, source, &raw);
    text
}
