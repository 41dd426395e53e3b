//! Lays a draft out around the loop, with the file's own indentation and line ends.

use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, Span, apply_edits};

use super::draft::Draft;
use super::subject::Subject;
use super::{body, guard, refuse};
use crate::Refusal;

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
    let rewritten = rewritten_loop(subject, span, &draft.edits)?;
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

fn rewritten_loop(subject: &Subject, span: Span, edits: &[Edit]) -> Result<Vec<u8>, Refusal> {
    let within = |edit: &Edit| {
        let shifted = || Span::new(edit.span.start - span.start, edit.span.end - span.start);
        span.encloses(edit.span).then(|| Edit::replace(shifted(), edit.replacement.clone()))
    };
    let edits: Option<Vec<_>> = edits.iter().map(within).collect();
    let text = edits.and_then(|edits| apply_edits(subject.source.slice(span), &edits).ok());
    text.map_or_else(|| refuse("the changes that the loop needs overlap one another"), Ok)
}

/// Joins edits that touch, since an editor may apply those in either order, and drops empty ones.
fn merged(mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.retain(|edit| edit.span.start < edit.span.end || !edit.replacement.is_empty());
    edits.sort_by_key(|edit| edit.span);
    edits.dedup_by(|next, edit| {
        let touches = edit.span.end == next.span.start;
        if touches {
            edit.span.end = next.span.end;
            edit.replacement.append(&mut next.replacement);
        }
        touches
    });
    edits
}

fn needs_braces(subject: &Subject, draft: &Draft) -> bool {
    if draft.needs_original {
        return !subject.form.in_block;
    }
    let has_statements = !(draft.prologue.is_empty() && draft.epilogue.is_empty());
    // A jump must not cross a declaration.
    let has_jumps =
        || ["goto", "switch"].iter().any(|it| subject.mentions(subject.function_span(), it));
    draft.needs_scope
        || (has_statements && !subject.form.in_block)
        || (draft.declares_variables() && has_jumps())
}

fn check_that_it_can_be_enclosed(subject: &Subject, draft: &Draft) -> Result<(), Refusal> {
    let text = subject.source.slice(subject.span());
    let directives = tokens(text).filter(|(token, _)| *token == Token::Directive);
    let mut depth = 0;
    for name in directives.map(|(_, span)| text[span.range()][1..].trim_ascii_start()) {
        depth += i32::from(name.starts_with(b"if")) - i32::from(name.starts_with(b"endif"));
        if depth < 0 {
            break;
        }
    }
    if depth != 0 || !subject.repeated.site.verbatim {
        return refuse("the fix needs code around the loop, which a macro or an `#if` cuts across");
    }
    let is_unique = |word| subject.mentions(subject.span(), word);
    if draft.needs_original && (is_unique("goto") || is_unique("static")) {
        return refuse("the fix needs a second copy of the loop, which has a label or a static");
    }
    Ok(())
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
        let words =
            ["#pragma omp parallel for"].into_iter().chain(draft.clauses.iter().map(|it| &**it));
        let width = LINE_WIDTH.saturating_sub(self.new_line(self.level).len());
        self.line(&wrapped(words, width).join(" \\\n"));
        self.line("");
    }

    fn closing(&mut self, draft: &Draft, original: &[u8]) {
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

    /// Indents all lines but the first, blank ones, directives at the margin and those in a string.
    fn indented(&self, text: &[u8], levels: usize) -> Vec<u8> {
        let literals: Vec<_> = tokens(text).filter(|(token, _)| *token == Token::Literal).collect();
        let mut result = Vec::new();
        for (offset, byte) in text.iter().enumerate() {
            result.push(*byte);
            if *byte == b'\n'
                && !matches!(text.get(offset + 1), Some(b'\n' | b'\r' | b'#'))
                && !literals.iter().any(|(_, span)| span.contains(offset))
            {
                result.extend(self.step.repeat(levels));
            }
        }
        result
    }
}
