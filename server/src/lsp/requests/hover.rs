//! `textDocument/hover`: the whole explanation of a loop, on its first line.

use tower_lsp_server::ls_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};

use crate::lsp::explanation::Explanation;
use crate::lsp::loops;
use crate::lsp::session::OpenFile;

pub fn hover(file: &OpenFile, position: Position) -> Option<Hover> {
    let offset = file.text.offset(position);
    let index = *loops::at_cursor(file.analysis, offset).first()?;
    let header = loops::header(file.analysis, &file.analysis.loops[index]);
    header.contains(offset).then(|| Hover {
        contents: HoverContents::Markup(MarkupContent {
            kind: MarkupKind::Markdown,
            value: Explanation::of(file, index).markdown(),
        }),
        range: Some(file.text.range(header)),
    })
}
