//! Lays a draft out around the loop, with the file's own indentation and line ends.

use looplens_source::c_text::is_cut_by_condition;
use looplens_source::{Edit, Span};

use super::draft::Draft;
use super::subject::Subject;
use super::{body, guard, refuse};
use crate::c_layout::merged;
use crate::{Refusal, text};

pub const LINE_WIDTH: usize = 100;

/// Writes lines, each with the line end before it. Levels count from the loop's own indentation.
struct Writer<'a> {
    subject: &'a Subject<'a>,
    step: &'a [u8],
    level: usize,
    text: Vec<u8>,
}

pub fn edits(subject: &Subject, draft: &Draft) -> Result<Vec<Edit>, Refusal> {
    let form = subject.form;
    let span = Span::new(subject.span().start, body::past_comment(subject, subject.span().end));
    let rewritten = text::edited(subject.source, span, &draft.edits)?;
    let gap = body::gap_before(subject, span.start);
    let needs_braces = needs_braces(subject, draft);
    if needs_braces || draft.needs_original || !draft.epilogue.is_empty() {
        check_that_it_can_be_enclosed(subject, draft)?;
    }
    // The braces of a loop that is a branch or a body belong to the statement that holds it.
    let holder = (needs_braces && !form.in_block).then(|| subject.previous_token()).flatten();
    let holder = holder.filter(|token| matches!(subject.source.slice(*token), b")" | b"else"));

    let level = usize::from(gap.is_some() && !form.in_block);
    let mut writer = Writer { subject, step: subject.indentation_step(), level, text: Vec::new() };
    if needs_braces && holder.is_none() {
        writer.line("{");
        writer.level += 1;
    }
    writer.opening(draft);
    let (loop_level, mut before) = (writer.level, std::mem::take(&mut writer.text));
    writer.closing(draft, subject.source.slice(span));
    if needs_braces {
        writer.outer_brace();
    }

    let mut edits = Vec::from_iter(holder.map(|token| Edit::insert(token.end, " {")));
    if gap.is_none() {
        before.drain(..writer.new_line(0).len());
    }
    edits.push(Edit::replace(gap.unwrap_or(Span::at(span.start)), before));
    match loop_level {
        0 => edits.extend(draft.edits.iter().cloned()),
        levels => edits.push(Edit::replace(span, writer.indented(&rewritten, levels))),
    }
    edits.push(Edit::insert(span.end, writer.text));
    Ok(merged(edits))
}

fn needs_braces(subject: &Subject, draft: &Draft) -> bool {
    if draft.needs_original {
        return !subject.form.in_block;
    }
    let has_statements =
        !(draft.prologue.is_empty() && draft.epilogue.is_empty()) || draft.runs_if.is_some();
    // A jump must not cross a declaration.
    let has_jumps =
        || ["goto", "switch"].iter().any(|it| subject.mentions(subject.function_span(), it));
    draft.needs_scope
        || (has_statements && !subject.form.in_block)
        || (draft.declares_variables() && has_jumps())
}

fn check_that_it_can_be_enclosed(subject: &Subject, draft: &Draft) -> Result<(), Refusal> {
    if is_cut_by_condition(subject.source.slice(subject.span())) || !subject.repeated.site.verbatim
    {
        return refuse("the fix needs code around the loop, which a macro or an `#if` cuts across");
    }
    let is_unique = |word| subject.mentions(subject.span(), word);
    if draft.needs_original && (is_unique("goto") || is_unique("static")) {
        return refuse("the fix needs a second copy of the loop, which has a label or a static");
    }
    Ok(())
}

/// A pragma, in lines that are joined by backslashes.
pub fn pragma(directive: &str, clauses: &[String], width: usize) -> String {
    let opening = format!("#pragma omp {directive}");
    wrapped([&opening].into_iter().chain(clauses).map(|it| &**it), width).join(" \\\n")
}

pub fn wrapped<'w>(words: impl Iterator<Item = &'w str>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < width) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

impl Writer<'_> {
    /// All that comes before the loop, up to the indentation of its keyword.
    fn opening(&mut self, draft: &Draft) {
        if draft.needs_original {
            guard::comment(self.subject, draft).iter().for_each(|line| self.line(line));
            self.line(&format!("if ({})", guard::condition(draft)));
            self.open_brace();
        }
        draft.prologue.iter().for_each(|statement| self.line(statement));
        if let Some(test) = &draft.runs_if {
            self.line(&format!("if ({test})"));
            self.level += 1;
        }
        if let Some(directive) = draft.directive {
            let width = LINE_WIDTH.saturating_sub(self.new_line(self.level).len());
            self.line(&pragma(directive, &draft.clauses, width));
        }
        self.line("");
    }

    fn closing(&mut self, draft: &Draft, original: &[u8]) {
        self.level -= usize::from(draft.runs_if.is_some());
        draft.epilogue.iter().for_each(|statement| self.line(statement));
        if draft.needs_original {
            self.level -= 1;
            self.line("}");
            if self.puts_braces_on_own_lines() {
                self.line("else")
            } else {
                self.text.extend(b" else")
            }
            self.open_brace();
            self.line("");
            self.text.extend(self.indented(original, self.level));
            self.level -= 1;
            self.line("}");
        }
    }

    fn open_brace(&mut self) {
        if self.puts_braces_on_own_lines() {
            self.line("{")
        } else {
            self.text.extend(b" {")
        }
        self.level += 1;
    }

    /// Closes one level, which may be the one at which the loop itself was indented.
    fn outer_brace(&mut self) {
        let line = self.new_line(self.level);
        self.text.extend(line.strip_suffix(self.step).unwrap_or(&line));
        self.text.push(b'}');
    }

    fn puts_braces_on_own_lines(&self) -> bool {
        let (form, subject) = (self.subject.form, self.subject);
        form.body_has_braces && body::gap_before(subject, form.body.span.start).is_none()
    }

    /// What follows a line end in `text` is indented one level more.
    fn line(&mut self, text: &str) {
        for (number, line) in text.lines().chain(text.is_empty().then_some("")).enumerate() {
            self.text.extend(self.new_line(self.level + usize::from(number > 0)));
            self.text.extend(line.as_bytes());
        }
    }

    fn new_line(&self, level: usize) -> Vec<u8> {
        let (source, start) = (self.subject.source, self.subject.span().start);
        [source.line_end(start).as_bytes(), source.indentation(start), &self.step.repeat(level)]
            .concat()
    }

    fn indented(&self, text: &[u8], levels: usize) -> Vec<u8> {
        text::indented(text, &self.step.repeat(levels))
    }
}
