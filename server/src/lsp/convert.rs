//! Turns paths, positions and fixes into the URIs, locations and edits that the editor knows them by.

use std::path::Path;

use looplens_report::profile::FilePosition;
use looplens_rewrite::Fix;
use looplens_source::{FileEdit, Position, Span};
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{self as lsp, Uri};

use super::error::failure;
use super::session::Session;
use super::text::Text;

/// The editor's own name for the file if it is open, which may lead through a link.
pub fn uri(session: &Session, path: &Path) -> Result<Uri> {
    let open = session.documents.get(path).map(|document| document.uri);
    open.or_else(|| Uri::from_file_path(path))
        .ok_or_else(|| failure(format!("{} cannot be written as a URI", path.display())))
}

/// `None` if the file or the line is gone.
pub fn location(session: &Session, location: &FilePosition) -> Option<lsp::Location> {
    let source = session.workspace().read(&location.file).ok()?;
    let offset = source.offset(Position { line: location.line, column: location.column })?;
    let range = Text::saved(&source, session.editor.encoding).range(Span::at(offset));
    Some(lsp::Location::new(uri(session, source.path()).ok()?, range))
}

pub const OUTDATED_FIX: &str = "The text has changed since this fix was made. Try again";

/// Fails if one of the files, open or not, has changed since the fix was made.
pub fn workspace_edit(session: &Session, fix: &Fix) -> Result<lsp::WorkspaceEdit> {
    if fix.files.is_empty() {
        return Err(Error::content_modified());
    }
    let fix = session.workspace().tidy(fix);
    let files = fix.files.iter().map(|file| document_edit(session, file));
    let files = files.collect::<Result<Vec<_>>>()?.into_iter();
    if !session.editor.takes_versioned_edits {
        return Ok(lsp::WorkspaceEdit::new(files.map(|(file, edits)| (file.uri, edits)).collect()));
    }
    let versioned = files.map(|(text_document, edits)| lsp::TextDocumentEdit {
        text_document,
        edits: edits.into_iter().map(lsp::OneOf::Left).collect(),
    });
    let document_changes = Some(lsp::DocumentChanges::Edits(versioned.collect()));
    Ok(lsp::WorkspaceEdit { document_changes, ..Default::default() })
}

fn document_edit(
    session: &Session,
    file: &FileEdit,
) -> Result<(lsp::OptionalVersionedTextDocumentIdentifier, Vec<lsp::TextEdit>)> {
    let encoding = session.editor.encoding;
    let open = session.documents.get(file.source.path());
    let now = open.as_ref().map(|open| open.source.clone());
    let now = now.or_else(|| session.workspace().read(file.source.path()).ok());
    if now.is_none_or(|now| now.bytes() != file.source.bytes()) {
        return Err(Error::content_modified());
    }
    let (version, text) = match open {
        Some(open) => (Some(open.version), Text::open(&file.source, encoding)),
        None => (None, Text::saved(&file.source, encoding)),
    };
    let mut edits: Vec<_> = file.edits.iter().collect();
    edits.sort_by_key(|edit| edit.span);
    let edits = edits.into_iter().map(|edit| {
        lsp::TextEdit::new(text.range(edit.span), String::from_utf8_lossy(&edit.replacement).into())
    });
    let uri = uri(session, file.source.path())?;
    Ok((lsp::OptionalVersionedTextDocumentIdentifier { uri, version }, edits.collect()))
}
