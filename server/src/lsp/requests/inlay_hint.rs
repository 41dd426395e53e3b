//! `textDocument/inlayHint`: the time on hot lines, each variable's role, wasteful strides, and
//! the ends of the dependences that a run has shown.

use tower_lsp_server::ls_types::{InlayHint, InlayHintTooltip, Position, Range};

use crate::lsp::present::times::ShownTimes;
use crate::lsp::session::OpenFile;

pub fn hints(file: &OpenFile, range: Range) -> Vec<InlayHint> {
    let mut hints = Vec::new();
    let (settings, times) = (file.session.settings(), ShownTimes::of(file));
    if settings.variable_hints {
        hints.extend(roles(file, &times));
    }
    if settings.stride_hints {
        hints.extend(strides(file, &times));
    }
    if settings.time_hints {
        hints.extend(line_times(file, &times));
    }
    hints.extend(file.annotated.results.dependence_marks.iter().map(|mark| {
        hint(file.text.position(mark.offset), mark.label.clone(), mark.explanation.replace('`', ""))
    }));
    hints.retain(|hint| (range.start..=range.end).contains(&hint.position));
    hints.sort_by_key(|hint| hint.position);
    hints
}

fn line_times(file: &OpenFile, times: &ShownTimes) -> Vec<InlayHint> {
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
fn roles(file: &OpenFile, times: &ShownTimes) -> Vec<InlayHint> {
    let loops = file.analysis.loops.iter().enumerate().filter(|(i, _)| !times.is_cold_loop(*i));
    let mut roles: Vec<_> =
        loops.flat_map(|(_, found)| found.hints.iter().map(move |role| (role, found))).collect();
    roles.sort_by_key(|(role, _)| (role.offset, &role.label));
    roles.dedup_by_key(|(role, _)| (role.offset, &role.label));
    let hints = roles.into_iter().map(|(role, found)| {
        let line = file.analysis.source.position(found.span.start).line;
        let tooltip = format!("In the loop at line {line}: {}", found.summary);
        hint(file.text.position(role.offset), role.label.clone(), tooltip)
    });
    hints.collect()
}

fn strides(file: &OpenFile, times: &ShownTimes) -> Vec<InlayHint> {
    let loops = file.analysis.loops.iter().enumerate().filter(|(i, _)| !times.is_cold_loop(*i));
    let of_loops = loops.flat_map(|(_, found)| found.accesses(&file.analysis.source));
    let of_kernels = file.analysis.kernels.iter().flat_map(|kernel| kernel.accesses.clone());
    let hints = of_loops.chain(of_kernels).filter_map(|access| {
        let tooltip = access.sentence()?.replace('`', "");
        Some(hint(file.text.position(access.span.end), access.waste?.label, tooltip))
    });
    let mut hints: Vec<_> = hints.collect();
    // A call or a macro stands for all the accesses in it.
    hints.dedup_by_key(|hint| hint.position);
    hints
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
