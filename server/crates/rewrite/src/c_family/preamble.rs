//! Adds includes and definitions at the top of a file, where the loop is sure to see them.

use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, Span};

use super::c_loop::CLoop;
use super::draft::Draft;

pub fn edits(c_loop: &CLoop, draft: &Draft) -> Vec<Edit> {
    if draft.headers.is_empty() && draft.definitions.is_empty() {
        return Vec::new();
    }
    let source = c_loop.source;
    let leading = leading_directives(c_loop);
    let includes = || leading.iter().filter(|it| name(c_loop, **it).starts_with(b"include"));
    let is_included = |header: &str| includes().any(|it| source.text(*it).contains(header));
    let headers = draft.headers.iter().map(|header| match header.strip_suffix(".h") {
        // There is no `<cstdint>` before C++11.
        Some(stem) if c_loop.form.is_cpp && !["omp", "stdint"].contains(&stem) => {
            format!("<c{stem}>")
        }
        _ => format!("<{header}>"),
    });
    let new_includes = headers.filter(|it| !is_included(it)).map(|it| format!("#include {it}"));
    let standard = includes().rfind(|it| source.slice(**it).contains(&b'<'));
    let last = includes().next_back().or(leading.last());
    let mut edits: Vec<_> =
        new_includes.map(|line| insert(c_loop, standard.or(last), &line)).collect();

    let is_new = |code: &&String| {
        let earlier = source.text(Span::new(0, c_loop.span().start));
        code.lines().any(|line| !earlier.contains(line.trim()))
    };
    let indentation = String::from_utf8_lossy(c_loop.indentation_step());
    for code in draft.definitions.iter().filter(is_new) {
        edits.push(insert(c_loop, last, &format!("\n{}", code.replace("    ", &indentation))));
    }
    edits
}

/// Puts lines after a directive, or at the very top.
fn insert(c_loop: &CLoop, after: Option<&Span>, lines: &str) -> Edit {
    let (offset, text) = match after {
        Some(directive) => (directive.end, format!("\n{lines}")),
        None => (c_loop.line_at(0).start, format!("{lines}\n")),
    };
    Edit::insert(offset, text.replace('\n', c_loop.source.line_end(offset)))
}

/// The directives before any code that are in force wherever the loop is: those outside every
/// `#if`, or in a branch that holds the loop too, such as an include guard's.
fn leading_directives(c_loop: &CLoop) -> Vec<Span> {
    let (mut directives, mut branch_starts, mut is_leading) = (Vec::new(), Vec::new(), true);
    for (token, span) in tokens(&c_loop.source.bytes()[..c_loop.span().start]) {
        if token != Token::Directive {
            if branch_starts.is_empty() {
                break;
            }
            is_leading = false;
            continue;
        }
        match name(c_loop, span) {
            [b'i', b'f', ..] => branch_starts.push(directives.len()),
            [b'e', b'l', ..] => directives.truncate(branch_starts.last().copied().unwrap_or(0)),
            [b'e', b'n', b'd', ..] => directives.truncate(branch_starts.pop().unwrap_or(0)),
            _ if is_leading => directives.push(span),
            _ => {}
        }
    }
    directives
}

fn name<'a>(c_loop: &CLoop<'a>, directive: Span) -> &'a [u8] {
    c_loop.source.slice(directive)[1..].trim_ascii_start()
}
