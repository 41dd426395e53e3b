//! `textDocument/inlayHint`: the time on hot lines, and each variable's role in its loop.

use tower_lsp_server::ls_types::{InlayHint, InlayHintTooltip, Position, Range};

use crate::lsp::session::OpenFile;
use crate::lsp::times::Times;

pub fn hints(file: &OpenFile, range: Range) -> Vec<InlayHint> {
    let mut hints = Vec::new();
    let (settings, times) = (file.session.settings(), Times::of(file));
    if settings.variable_hints {
        hints.extend(roles(file, &times));
    }
    if settings.time_hints {
        hints.extend(line_times(file, &times));
    }
    hints.retain(|hint| (range.start..=range.end).contains(&hint.position));
    hints.sort_by_key(|hint| hint.position);
    hints
}

fn line_times(file: &OpenFile, times: &Times) -> Vec<InlayHint> {
    let hints = times.warm_lines().filter_map(|time| {
        let end = file.text.position(file.analysis.source.line(time.line)?.end);
        let (total, own) = (time.total_percent, time.self_percent);
        let tooltip = format!(
            "{total:.1}% of the CPU time, or {own:.1}% without your functions that it calls"
        );
        Some(hint(end, format!("{total:.1}%"), tooltip))
    });
    hints.collect()
}

/// Nested loops often give one variable the same role, which is then shown once.
fn roles(file: &OpenFile, times: &Times) -> Vec<InlayHint> {
    let loops = file.analysis.loops.iter().enumerate().filter(|(i, _)| !times.is_cold_loop(*i));
    let mut roles: Vec<_> = loops
        .flat_map(|(_, subject)| subject.hints.iter().map(move |role| (role, subject)))
        .collect();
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
