//! Edits within a loop's body, in the style in which it is written.

use looplens_ir::{Node, Statement};
use looplens_source::c_text::occurrences;
use looplens_source::{Edit, Span};

use super::c_loop::CLoop;
use super::draft::Draft;
use crate::fix::{Refusal, refuse};
use crate::text::{new_line, past_comment};

/// Turns the draft's statements for the start and the end of the body into edits.
pub fn extend(c_loop: &CLoop, draft: &mut Draft) -> Result<(), Refusal> {
    if draft.body_start.is_empty() && draft.body_end.is_empty() {
        return Ok(());
    }
    check_for_hidden_names(c_loop, &draft.body_end)?;
    let source = c_loop.source;
    let body = c_loop.editable(&c_loop.form.body)?;
    let outer = source.indentation(c_loop.span().start);
    let is_one_line = c_loop.line_at(c_loop.span().start).end >= body.end;
    let separator = |indentation: &[u8]| match is_one_line {
        true => b" ".to_vec(),
        false => [source.line_end(body.start).as_bytes(), indentation].concat(),
    };
    let inner = separator(&[outer, c_loop.indentation_step()].concat());
    let joined = |statements: &[String]| -> Vec<u8> {
        statements.iter().flat_map(|it| [&inner[..], it.as_bytes()].concat()).collect()
    };
    let (start, end) = (joined(&draft.body_start), joined(&draft.body_end));
    let (opening, closing) = if c_loop.form.body_has_braces {
        let inside = Span::new(body.start + 1, body.end - 1);
        let last = inside.start + source.slice(inside).trim_ascii_end().len();
        let first = past_comment(source, inside.start).min(last);
        (Edit::insert(first, start), Edit::insert(last, end))
    } else {
        let header = c_loop.counting().map(|it| c_loop.editable(&it.header)).transpose()?;
        let opened = header.map_or(body.start, |header| header.end);
        draft.edits.push(Edit::insert(opened, " {"));
        let closed = if is_one_line { body.end } else { past_comment(source, body.end) };
        let end = [end, separator(outer), b"}".to_vec()].concat();
        (Edit::insert(past_comment(source, opened), start), Edit::insert(closed, end))
    };
    draft.edits.extend([opening, closing]);
    Ok(())
}

/// A step that moves from the header into the body must mean the same there.
pub fn check_for_hidden_names(c_loop: &CLoop, moved: &[String]) -> Result<(), Refusal> {
    let mut hidden = None;
    Node::walk_block(&c_loop.ir_loop.body, &mut |node| {
        if let Node::Statement(Statement::Declare(id)) = node
            && let local = c_loop.unit.variable(*id)
            && local.storage == looplens_ir::Storage::Automatic
            && moved.iter().any(|step| occurrences(step.as_bytes(), &local.name).next().is_some())
        {
            hidden = Some(&local.name);
        }
    });
    hidden.map_or(Ok(()), |name| refuse(format!("the body declares another {name}. Rename it")))
}

/// The blanks between `offset` and the code before it on its line. `None` if no code is there.
pub fn gap_before(c_loop: &CLoop, offset: usize) -> Option<Span> {
    let start = c_loop.line_at(offset).start;
    let code = c_loop.source.slice(Span::new(start, offset)).trim_ascii_end().len();
    (code > 0).then(|| Span::new(start + code, offset))
}

/// Takes the whole line if the statement is alone on it.
pub fn remove_statement(c_loop: &CLoop, statement: Span) -> Edit {
    let source = c_loop.source;
    let rest = Span::new(statement.end, c_loop.line_at(statement.end).end);
    let removed = match gap_before(c_loop, statement.start) {
        Some(gap) => Span::new(gap.start, statement.end),
        None if source.slice(rest).trim_ascii().is_empty() => {
            let start = c_loop.line_at(statement.start).start;
            Span::new(c_loop.line_at(start.saturating_sub(1)).end, statement.end)
        }
        None => Span::new(statement.start, rest.end - source.slice(rest).trim_ascii_start().len()),
    };
    Edit::replace(removed, "")
}

/// Puts a directive on a line of its own before a statement.
pub fn directive_before(c_loop: &CLoop, statement: Span, directive: &str) -> Edit {
    let source = c_loop.source;
    let mut new_line = new_line(source, statement.start);
    match gap_before(c_loop, statement.start) {
        None => Edit::insert(statement.start, [directive.as_bytes(), &new_line].concat()),
        Some(gap) => {
            new_line.extend(c_loop.indentation_step());
            Edit::replace(gap, [&new_line, directive.as_bytes(), &new_line].concat())
        }
    }
}
