//! Puts statements before, after and in place of others, with the file's indentation and line ends.

use looplens_ir::syntax::message::Sibling;
use looplens_source::{Edit, SourceFile, Span};

use crate::text::{indentation_step, line_at, merged, new_line, past_comment};

/// A statement, with the condition under which it runs.
#[derive(Clone)]
pub(super) struct GuardedLine {
    pub condition: Option<Vec<u8>>,
    pub text: Vec<u8>,
}

impl GuardedLine {
    pub fn new(text: impl Into<Vec<u8>>) -> Self {
        Self { condition: None, text: text.into() }
    }
}

pub(super) struct Lines<'a> {
    source: &'a SourceFile,
    /// At one offset, what follows a statement comes before what precedes the next.
    afters: Vec<Edit>,
    others: Vec<Edit>,
}

impl<'a> Lines<'a> {
    pub fn new(source: &'a SourceFile) -> Self {
        Self { source, afters: Vec::new(), others: Vec::new() }
    }

    pub fn into_edits(self) -> Vec<Edit> {
        merged([self.afters, self.others].concat())
    }

    pub fn after(&mut self, statement: Span, lines: Vec<GuardedLine>) {
        let gap = new_line(self.source, statement.start);
        let text = [gap.clone(), self.joined(&lines, &gap, statement)].concat();
        self.afters.push(Edit::insert(past_comment(self.source, statement.end), text));
    }

    /// The lines go above the comments that introduce the statement.
    pub fn before(&mut self, statement: Sibling, lines: Vec<GuardedLine>) {
        let gap = new_line(self.source, statement.span.start);
        let joined = self.joined(&lines, &gap, statement.span);
        let Some(start) = self.first_line_of(statement.before) else {
            return self.others.push(Edit::insert(statement.before, [joined, gap].concat()));
        };
        let indentation = self.source.indentation(statement.span.start);
        let text = [indentation, &joined, self.source.line_end(start).as_bytes()].concat();
        self.others.push(Edit::insert(start, text));
    }

    pub fn replace(&mut self, statement: Span, in_block: bool, lines: Vec<GuardedLine>) {
        let edit = if in_block || lines.len() == 1 {
            Edit::replace(
                statement,
                self.joined(&lines, &new_line(self.source, statement.start), statement),
            )
        } else {
            self.in_braces(statement, &lines)
        };
        self.others.push(edit);
    }

    /// The opening brace joins the `if` or the loop that holds the statement, unless a comment is between.
    fn in_braces(&self, statement: Span, lines: &[GuardedLine]) -> Edit {
        let end = self.source.bytes()[..statement.start].trim_ascii_end().len();
        let head = self.source.slice(Span::new(line_at(self.source, end).start, end));
        let is_plain = !head.windows(2).any(|pair| pair == b"//") && !head.contains(&b'#');
        let (start, opening) =
            if is_plain { (end, &b" {"[..]) } else { (statement.start, &b"{"[..]) };
        let outer = new_line(self.source, start);
        let inner = [&outer[..], self.step(statement)].concat();
        let body = self.joined(lines, &inner, statement);
        Edit::replace(
            Span::new(start, statement.end),
            [opening, &inner, &body, &outer, b"}"].concat(),
        )
    }

    /// The start of the line, or of the comment lines above it. `None` if code precedes `offset` on it.
    fn first_line_of(&self, offset: usize) -> Option<usize> {
        let own = line_at(self.source, offset).start;
        self.source.slice(Span::new(own, offset)).trim_ascii().is_empty().then_some(())?;
        let above = (1..self.source.position(offset).line).rev().map_while(|line| {
            let span = self.source.line(line)?;
            let text = self.source.slice(span).trim_ascii();
            let closes = text.windows(2).position(|pair| pair == b"*/");
            let is_comment = match closes {
                Some(at) => text.starts_with(b"/*") && at + 2 == text.len(),
                None => text.starts_with(b"//"),
            };
            is_comment.then_some(span.start)
        });
        // The line may be the last of a longer comment, if something opens one further up.
        let is_outside = |start: &usize| {
            let before = &self.source.bytes()[..*start];
            let last = |mark: &[u8]| before.windows(2).rposition(|pair| pair == mark);
            last(b"/*") <= last(b"*/")
        };
        Some(above.last().filter(is_outside).unwrap_or(own))
    }

    fn step(&self, near: Span) -> &[u8] {
        let lines = (1..self.source.position(near.start).line).rev();
        let mut starts = lines.filter_map(|line| self.source.line(line));
        let opens = |line: &Span| self.source.slice(*line).trim_ascii_end().ends_with(b"{");
        let block = starts.find(opens).map_or(near, |line| Span::new(line.start, near.end));
        indentation_step(self.source, block).unwrap_or(b"    ")
    }

    fn joined(&self, lines: &[GuardedLine], gap: &[u8], near: Span) -> Vec<u8> {
        let written = lines.iter().map(|line| match &line.condition {
            Some(condition) => {
                [b"if (", &condition[..], b")", gap, self.step(near), &line.text].concat()
            }
            None => line.text.clone(),
        });
        written.collect::<Vec<_>>().join(gap)
    }
}
