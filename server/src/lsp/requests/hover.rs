//! `textDocument/hover`: the whole explanation of a loop, on its first line, or of an MPI call, on its name.

use looplens_source::Span;
use tower_lsp_server::ls_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};

use crate::lsp::present::explanation::HoverText;
use crate::lsp::present::{calls, kernels, loops};
use crate::lsp::session::OpenFile;

pub fn hover(file: &OpenFile, position: Position) -> Option<Hover> {
    let offset = file.text.offset(position);
    let of_call = || {
        let call = calls::at_cursor(file.analysis, offset)?;
        let name = Span::new(call.span.start, call.span.start + call.name.len());
        Some((name, HoverText::of_call(file, call).filter(|_| name.contains(offset))?))
    };
    let of_loop = || {
        let index = *loops::at_cursor(file.analysis, offset).first()?;
        let header = loops::header(file.analysis, &file.analysis.loops[index]);
        header.contains(offset).then(|| (header, HoverText::of(file, index)))
    };
    let (header, explanation) = kernels::explain(file, offset).or_else(of_call).or_else(of_loop)?;
    let (kind, value) = match file.session.editor.shows_markdown {
        true => (MarkupKind::Markdown, explanation.markdown()),
        false => (MarkupKind::PlainText, explanation.plain()),
    };
    Some(Hover {
        contents: HoverContents::Markup(MarkupContent { kind, value }),
        range: Some(file.text.range(header)),
    })
}
