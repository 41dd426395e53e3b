//! The loop's text as strings: with `\n` for a line end, and without the loop's own indentation.

use looplens_ir::syntax::rust::Use;
use looplens_source::Span;

use super::Subject;
use super::loop_body::overlap;

/// Those of the standard traits that `&mut T` has too.
const METHODS_OF_REFERENCES: &str = "min max clamp cmp partial_cmp eq ne lt le gt ge into try_into \
    into_iter borrow borrow_mut deref deref_mut type_id";

/// A byte that is not UTF-8 travels as this character plus its value, from a private plane.
const RAW_BYTES: u32 = 0x10_FE00;

fn decode(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk.invalid().iter().filter_map(|byte| char::from_u32(RAW_BYTES + u32::from(*byte))),
        );
    }
    text
}

pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for character in text.chars() {
        match u32::from(character).checked_sub(RAW_BYTES).and_then(|byte| u8::try_from(byte).ok()) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

/// Indents every line but the first and the empty ones.
pub fn indent_rest(text: &str, by: &str) -> String {
    let mut lines = text.split('\n');
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |all, line| format!("{all}\n{}{line}", if line.is_empty() { "" } else { by }))
}

/// The identifiers and numbers in a piece of code, each with its offset.
pub fn words(code: &str) -> impl Iterator<Item = (usize, &str)> {
    let pieces =
        code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    pieces.map(move |word| (word.as_ptr() as usize - code.as_ptr() as usize, word))
}

/// The words that can be variables: not a field, a method, a constant, a number or a cast.
pub fn variables(code: &str) -> impl Iterator<Item = (usize, &str)> {
    words(code).filter(move |(at, word)| {
        let (before, after) = (&code[..*at], &code[at + word.len()..]);
        let is_member = before.ends_with('.') && !before.ends_with("..") || before.ends_with("::");
        let is_type = before.trim_end().ends_with(" as") || after.starts_with("::");
        word.starts_with(|c: char| c.is_lowercase() || c == '_')
            && *word != "as"
            && !is_member
            && !is_type
    })
}

/// Ready to stand before a `.`, or beside any operator.
pub fn tight(code: &str) -> String {
    let mut depth = 0;
    let is_tight = code.char_indices().all(|(at, c)| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        let is_gap = c.is_whitespace() && code[at..].trim_start().starts_with('.');
        depth > 0
            || !code[at..].starts_with("..")
                && (c.is_alphanumeric() || is_gap || "_.:!)]".contains(c))
    });
    if is_tight && !code.starts_with('!') { code.to_owned() } else { format!("({code})") }
}

pub fn tuple(parts: &[String]) -> String {
    match parts {
        [only] => only.clone(),
        _ => format!("({})", parts.join(", ")),
    }
}

impl Subject<'_> {
    pub(super) fn indentation(&self) -> String {
        decode(self.source.indentation(self.form.whole.start))
    }

    /// One level of indentation, as this file writes it.
    pub(super) fn step(&self) -> String {
        let lines = (1..=self.source.line_count()).filter_map(|line| self.source.line(line));
        let code = lines.filter(|line| !self.source.slice(*line).trim_ascii().starts_with(b"*"));
        let first = code
            .map(|line| self.source.indentation(line.start))
            .find(|blanks| *blanks == b"\t" || blanks.len() > 1);
        first.filter(|blanks| blanks.len() <= 4).map_or_else(|| "    ".to_owned(), decode)
    }

    pub(super) fn text(&self, span: Span) -> String {
        self.edited(span, &[])
    }

    /// The text with the changes that lie within it, indented from the line on which it begins.
    /// A change inside another is left out.
    pub(super) fn edited(&self, span: Span, changes: &[(Span, String)]) -> String {
        let mut changes: Vec<_> =
            changes.iter().filter(|(changed, _)| span.encloses(*changed)).collect();
        changes.sort_by_key(|(changed, _)| {
            (changed.start, !changed.range().is_empty(), std::cmp::Reverse(changed.end))
        });
        let (mut text, mut copied) = (String::new(), span.start);
        for (changed, new) in changes {
            if changed.start >= copied {
                text += &decode(self.source.slice(Span::new(copied, changed.start)));
                text += &indent_rest(new, &decode(self.source.indentation(changed.start)));
                copied = changed.end;
            }
        }
        text += &decode(self.source.slice(Span::new(copied, span.end)));
        let margin = format!("\n{}", decode(self.source.indentation(span.start)));
        text.replace("\r\n", "\n").replace(&margin, "\n")
    }

    /// The name, with a number after it if the function or `taken` has it already.
    pub(super) fn fresh_name(&self, wanted: &str, taken: &mut Vec<String>) -> String {
        let numbered = (2..).map(|number| format!("{wanted}{number}"));
        let is_free = |name: &String| {
            !taken.contains(name) && !self.form.taken_names.iter().any(|used| **used == **name)
        };
        let name =
            std::iter::once(wanted.to_owned()).chain(numbered).find(is_free).unwrap_or_default();
        taken.push(name.clone());
        name
    }

    /// A reference that takes the place of the span would itself receive the method that follows.
    pub(super) fn would_take_method(&self, receiver: Span) -> bool {
        let rest = self.source.bytes()[receiver.end..].trim_ascii_start().strip_prefix(b".");
        let rest = rest.unwrap_or_default().trim_ascii_start();
        let name = rest.split(|it| !(it.is_ascii_alphanumeric() || *it == b'_')).next();
        METHODS_OF_REFERENCES.split(' ').any(|method| Some(method.as_bytes()) == name)
    }

    /// Code before the loop could evaluate this span: each variable in it is from outside, and is only read.
    pub(super) fn is_outer(&self, span: Span, but: &str) -> bool {
        let code = String::from_utf8_lossy(self.source.slice(span)).into_owned();
        let uses = &self.form.uses;
        let is_changed =
            |read: &Use| uses.iter().any(|other| other.mutates && overlap(&other.path, &read.path));
        variables(&code).all(|(at, word)| {
            word == but
                || uses.iter().any(|used| used.span.start == span.start + at && !is_changed(used))
        })
    }
}
