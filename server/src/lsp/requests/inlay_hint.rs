//! `textDocument/inlayHint`: the time on hot lines, and each variable's role in its loop.

use tower_lsp_server::ls_types::{InlayHint, InlayHintTooltip, Position, Range};

use crate::lsp::session::OpenFile;

pub fn hints(file: &OpenFile, range: Range) -> Vec<InlayHint> {
    let mut hints = Vec::new();
    if file.session.settings().variable_hints {
        hints.extend(roles(file));
    }
    hints.retain(|hint| (range.start..=range.end).contains(&hint.position));
    hints.sort_by_key(|hint| hint.position);
    hints
}

/// Nested loops often give one variable the same role, which is then shown once.
fn roles(file: &OpenFile) -> Vec<InlayHint> {
    let loops = file.analysis.loops.iter();
    let mut roles: Vec<_> =
        loops.flat_map(|subject| subject.hints.iter().map(move |role| (role, subject))).collect();
    roles.sort_by_key(|(role, _)| (role.offset, &role.label));
    roles.dedup_by_key(|(role, _)| (role.offset, &role.label));
    let hints = roles.into_iter().map(|(role, subject)| {
        let line = file.analysis.source.position(subject.span.start).line;
        let tooltip = format!("In the loop at line {line}: {}", subject.summary);
        hint(file.text.position(role.offset), role.label.clone(), tooltip)
    });
    hints.collect()
}

fn hint(position: Position, label: String, tooltip: String) -> InlayHint {
    InlayHint {
        position,
        label: label.into(),
        kind: None,
        text_edits: None,
        tooltip: Some(InlayHintTooltip::String(tooltip)),
        padding_left: Some(true),
        padding_right: None,
        data: None,
    }
}
