//! Guesses from a line's text what it writes, for code that the analysis could not follow.

use looplens_source::Span;
use looplens_source::c_text::tokens;

const NOT_NAMES: &[&str] = &[
    "if", "else", "for", "while", "return", "let", "mut", "unsafe", "match", "in", "do", "sizeof",
];

/// The variable, with its fields, that is assigned nearest to `offset`. Without an assignment, the
/// receiver or the first argument of the call there.
pub(super) fn written_at(line: &str, offset: usize) -> Option<String> {
    let words: Vec<Span> = tokens(line.as_bytes()).map(|(_, span)| span).collect();
    let text = LineTokens { line, words: &words };
    let distance = |index: usize| words[index].start.abs_diff(offset);
    let assigned = (0..words.len()).filter_map(|index| Some((index, text.target_of(index)?)));
    let nearest =
        assigned.min_by_key(|(operator, target)| distance(*operator).min(distance(*target)));
    let named = || {
        let starts = (0..words.len()).filter(|index| text.starts_path(*index));
        let is_callee = |index: &usize| matches!(text.word(index + 1), "(" | "!" | ":" | "::");
        let operands = starts.filter(|index| !is_callee(index));
        operands.min_by_key(|index| (!text.calls_method(*index), distance(*index)))
    };
    Some(text.path(nearest.map(|(_, target)| target).or_else(named)?))
}

struct LineTokens<'a> {
    line: &'a str,
    words: &'a [Span],
}

impl LineTokens<'_> {
    fn word(&self, index: usize) -> &str {
        self.words.get(index).and_then(|span| self.line.get(span.range())).unwrap_or("")
    }

    /// The text from a word on, for operators of several characters.
    fn rest(&self, index: usize) -> &str {
        self.words.get(index).and_then(|span| self.line.get(span.start..)).unwrap_or("")
    }

    fn before(&self, index: usize) -> &str {
        self.line.get(..self.words[index].start).unwrap_or("").trim_end()
    }

    fn is_name(&self, index: usize) -> bool {
        let word = self.word(index);
        word.starts_with(|c: char| c.is_alphabetic() || c == '_') && !NOT_NAMES.contains(&word)
    }

    fn starts_path(&self, index: usize) -> bool {
        self.is_name(index)
            && !self.before(index).ends_with('.')
            && !self.before(index).ends_with("->")
    }

    fn calls_method(&self, start: usize) -> bool {
        let rest = self
            .rest(start)
            .trim_start_matches(|c: char| c.is_alphanumeric() || "_.->".contains(c));
        rest.starts_with('(') && self.rest(start).len() - rest.len() > self.word(start).len()
    }

    /// The first word of what the operator at this index changes, if it is one that does.
    fn target_of(&self, operator: usize) -> Option<usize> {
        let (before, rest) = (self.before(operator), self.rest(operator));
        let steps = rest.starts_with("++") || rest.starts_with("--");
        let assigns = self.word(operator).ends_with('=')
            && !["==", "=>", "<=", ">=", "!="].iter().any(|test| rest.starts_with(test))
            && (!before.ends_with(['=', '!', '<', '>'])
                || before.ends_with("<<")
                || before.ends_with(">>"));
        if steps && !before.ends_with(|c: char| c.is_alphanumeric() || "_])".contains(c)) {
            return (operator..self.words.len()).find(|index| self.starts_path(*index));
        }
        let mut depth = 0;
        let start = (0..operator).rev().filter(|_| steps || assigns).find(|index| {
            depth += i32::from(self.word(*index) == "]") - i32::from(self.word(*index) == "[");
            depth == 0 && self.starts_path(*index)
        })?;
        // A declaration's variable is the iteration's own.
        let is_declared =
            start > 0 && (self.is_name(start - 1) || matches!(self.word(start - 1), "let" | "mut"));
        (!is_declared).then_some(start)
    }

    /// Up to a subscript, or to a method's name.
    fn path(&self, start: usize) -> String {
        let rest = self.rest(start).replace("->", "\u{1}");
        let end = rest
            .find(|c: char| !(c.is_alphanumeric() || "_.\u{1}".contains(c)))
            .unwrap_or(rest.len());
        let path = match rest[..end].rsplit_once(['.', '\u{1}']) {
            Some((receiver, _)) if rest[end..].starts_with('(') => receiver,
            _ => &rest[..end],
        };
        path.replace('\u{1}', "->")
    }
}

#[cfg(test)]
mod tests {
    use super::written_at;

    #[test]
    fn the_written_variable_is_found_in_each_form_of_statement() {
        for (line, at, expected) in [
            ("cells[where[i]] = cells[i] + 1;", "= c", "cells"),
            ("if (a[i] <= 0) grid->rows[i][j] += x;", "+=", "grid->rows"),
            ("for (int k = 0; k < n; k++) out[k] = k;", "= k;", "out"),
            ("(*count)++;", "++", "count"),
            ("return ++calls;", "++", "calls"),
            ("*self.total.borrow_mut() += x;", "*", "self.total"),
            ("let old = seen.insert(key);", "insert", "seen"),
            ("memcpy(buffer + 4, row, n);", "memcpy", "buffer"),
        ] {
            assert_eq!(
                written_at(line, line.find(at).unwrap()).as_deref(),
                Some(expected),
                "{line}"
            );
        }
    }
}
