//! Edits within a loop's body, in the style in which it is written.

use looplens_ir::{Node, Statement};
use looplens_source::c_text::occurrences;
use looplens_source::{Edit, Span};

use super::draft::Draft;
use super::refuse;
use super::subject::Subject;
use crate::Refusal;

/// Turns the draft's statements for the start and the end of the body into edits.
pub fn extend(subject: &Subject, draft: &mut Draft) -> Result<(), Refusal> {
    if draft.body_start.is_empty() && draft.body_end.is_empty() {
        return Ok(());
    }
    check_for_hidden_names(subject, &draft.body_end)?;
    let source = subject.source;
    let body = subject.editable(&subject.form.body)?;
    let outer = source.indentation(subject.span().start);
    let is_one_line = subject.line_at(subject.span().start).end >= body.end;
    let separator = |indentation: &[u8]| match is_one_line {
        true => b" ".to_vec(),
        false => [source.line_end(body.start).as_bytes(), indentation].concat(),
    };
    let inner = separator(&[outer, subject.indentation_step()].concat());
    let joined = |statements: &[String]| -> Vec<u8> {
        statements.iter().flat_map(|it| [&inner[..], it.as_bytes()].concat()).collect()
    };
    let (start, end) = (joined(&draft.body_start), joined(&draft.body_end));
    let (opening, closing) = if subject.form.body_has_braces {
        let inside = Span::new(body.start + 1, body.end - 1);
        let last = inside.start + source.slice(inside).trim_ascii_end().len();
        let first = past_comment(subject, inside.start).min(last);
        (Edit::insert(first, start), Edit::insert(last, end))
    } else {
        let header = subject.counting().map(|it| subject.editable(&it.header)).transpose()?;
        let opened = header.map_or(body.start, |header| header.end);
        draft.edits.push(Edit::insert(opened, " {"));
        let closed = if is_one_line { body.end } else { past_comment(subject, body.end) };
        let end = [end, separator(outer), b"}".to_vec()].concat();
        (Edit::insert(past_comment(subject, opened), start), Edit::insert(closed, end))
    };
    draft.edits.extend([opening, closing]);
    Ok(())
}

/// A step that moves from the header into the body must mean the same there.
pub fn check_for_hidden_names(subject: &Subject, moved: &[String]) -> Result<(), Refusal> {
    let mut hidden = None;
    Node::walk_block(&subject.repeated.body, &mut |node| {
        if let Node::Statement(Statement::Declare(id)) = node
            && let local = subject.unit.variable(*id)
            && local.storage == looplens_ir::Storage::Automatic
            && moved.iter().any(|step| occurrences(step.as_bytes(), &local.name).next().is_some())
        {
            hidden = Some(&local.name);
        }
    });
    hidden.map_or(Ok(()), |name| refuse(format!("the body declares another {name}. Rename it")))
}

/// The end of the line if only a comment follows `offset` there, and otherwise `offset`.
pub fn past_comment(subject: &Subject, offset: usize) -> usize {
    crate::c_layout::past_comment(subject.source, offset)
}

/// The blanks between `offset` and the code before it on its line. `None` if no code is there.
pub fn gap_before(subject: &Subject, offset: usize) -> Option<Span> {
    let start = subject.line_at(offset).start;
    let code = subject.source.slice(Span::new(start, offset)).trim_ascii_end().len();
    (code > 0).then(|| Span::new(start + code, offset))
}

/// Takes the whole line if the statement is alone on it.
pub fn remove_statement(subject: &Subject, statement: Span) -> Edit {
    let source = subject.source;
    let rest = Span::new(statement.end, subject.line_at(statement.end).end);
    let removed = match gap_before(subject, statement.start) {
        Some(gap) => Span::new(gap.start, statement.end),
        None if source.slice(rest).trim_ascii().is_empty() => {
            let start = subject.line_at(statement.start).start;
            Span::new(subject.line_at(start.saturating_sub(1)).end, statement.end)
        }
        None => Span::new(statement.start, rest.end - source.slice(rest).trim_ascii_start().len()),
    };
    Edit::replace(removed, "")
}

/// Puts a directive on a line of its own before a statement.
pub fn directive_before(subject: &Subject, statement: Span, directive: &str) -> Edit {
    let source = subject.source;
    let mut new_line =
        [source.line_end(statement.start).as_bytes(), source.indentation(statement.start)].concat();
    match gap_before(subject, statement.start) {
        None => Edit::insert(statement.start, [directive.as_bytes(), &new_line].concat()),
        Some(gap) => {
            new_line.extend(subject.indentation_step());
            Edit::replace(gap, [&new_line, directive.as_bytes(), &new_line].concat())
        }
    }
}
