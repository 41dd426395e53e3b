//! `textDocument/codeLens`: each loop's time and verdict, and each hot function's time.

use looplens_analysis::{AnalyzedCall, AnalyzedFunction, AnalyzedLoop};
use looplens_depend::{Safety, Verdict};
use looplens_report::profile::{TimeShare, gain};
use looplens_report::sentences;
use looplens_rewrite::FixKind;
use looplens_source::Span;
use serde_json::json;
use tower_lsp_server::ls_types::{CodeLens, Command, Range};

use crate::lsp::present::times::{ShownTimes, stale_mark};
use crate::lsp::present::{calls, kernels, loops};
use crate::lsp::protocol::{CHECK, EXPLAIN, PARALLELIZE};
use crate::lsp::session::OpenFile;

pub fn lenses(file: &OpenFile) -> Vec<CodeLens> {
    let times = ShownTimes::of(file);
    let functions = file.analysis.functions.iter().enumerate().filter_map(|(index, function)| {
        Some(of_function(file, function, times.of_hot_function(index)?))
    });
    let loops = (0..file.analysis.loops.len())
        .filter(|index| !times.is_cold_loop(*index))
        .flat_map(|index| of_loop(file, index, &times));
    let calls = file.analysis.calls.iter().flat_map(|call| of_call(file, call, &times));
    functions.chain(loops).chain(calls).chain(of_kernels(file)).collect()
}

/// An empty command makes a lens that is only text.
fn of_function(file: &OpenFile, function: &AnalyzedFunction, time: TimeShare) -> CodeLens {
    let TimeShare { total_percent, self_percent, .. } = time;
    let title = format!("{total_percent:.1}% total · {self_percent:.1}% self{}", stale_mark(time));
    let range = file.text.range(Span::at(function.span.start));
    CodeLens { range, command: Some(Command::new(title, String::new(), None)), data: None }
}

fn of_loop(file: &OpenFile, index: usize, times: &ShownTimes) -> Vec<CodeLens> {
    let (found, results) = (&file.analysis.loops[index], file.results(index));
    let range = file.text.range(loops::header(file.analysis, found));
    let share = times.of_loop(index).map(|time| {
        let ranks = time.spread.map_or(String::new(), |it| format!("{} · ", calls::spread(it)));
        format!("{:.1}% time{} · {ranks}", time.total_percent, stale_mark(time))
    });
    let gain =
        gain(results, times.bound(index)).map(|gain| format!(" · {gain}")).unwrap_or_default();
    let title = format!("{}{}{gain}", share.unwrap_or_default(), found.summary);
    let mut lenses = vec![lens(file, range, title, EXPLAIN)];
    let scaling = results.scaling.as_ref().and_then(sentences::scaling::lens);
    lenses.extend(scaling.map(|title| lens(file, range, title, EXPLAIN)));
    if let Some(roofline) = results.roofline.as_ref().filter(|it| it.is_leaf) {
        let mut parts = vec![sentences::roofline::summary(roofline)];
        parts.extend(times.vectors_of(index).map(sentences::roofline::vectors));
        lenses.push(lens(file, range, parts.join(" · "), EXPLAIN));
    }
    let observed = results.observed.as_ref().map(sentences::check::summary);
    lenses.extend(observed.map(|title| lens(file, range, title, EXPLAIN)));
    if let Some(fix) = found.fixes.first() {
        let title = match fix.safety {
            Safety::Safe | Safety::Rounding if results.is_advised_against() => "Parallelize anyway",
            Safety::Safe => "Parallelize",
            Safety::Rounding => "Parallelize (changes rounding)",
            Safety::Unsafe => "Parallelize (unsafe)…",
        };
        lenses.push(lens(file, range, title.into(), PARALLELIZE));
    }
    if let Some(fix) = loops::waking_fix(file.analysis, found) {
        let risk = match fix.safety {
            Safety::Safe => "",
            Safety::Rounding => " (changes rounding)",
            Safety::Unsafe => " (unsafe)…",
        };
        lenses.push(lens(file, range, format!("Turn OpenMP on{risk}"), PARALLELIZE));
    }
    lenses.extend(of_transformations(file, range, found));
    let is_open = matches!(found.verdict, Verdict::Unknown | Verdict::Conditional);
    if results.observed.is_some() || is_open && !found.is_parallel {
        lenses.push(lens(file, range, "Check dependences".into(), CHECK));
    }
    lenses
}

/// Before a survey, only a call that could overlap something has a lens.
fn of_call(file: &OpenFile, call: &AnalyzedCall, times: &ShownTimes) -> Vec<CodeLens> {
    let range = file.text.range(Span::at(call.span.start));
    let can_overlap = !call.independent.is_empty();
    let title = times.of_call(file, call).map(calls::lens).or(can_overlap.then(|| call.summary()));
    let titles = [(title, EXPLAIN), (can_overlap.then(|| "Make Persistent".into()), PARALLELIZE)];
    titles
        .into_iter()
        .filter_map(|(title, command)| Some(lens(file, range, title?, command)))
        .collect()
}

/// Only a change that can gain several times over gets a lens. So does offloading, with a device.
fn of_transformations(file: &OpenFile, range: Range, found: &AnalyzedLoop) -> Vec<CodeLens> {
    let applying = |title: String, kind: FixKind| {
        let mut lens = lens(file, range, title, PARALLELIZE);
        let arguments = lens.command.iter_mut().flat_map(|it| it.arguments.iter_mut().flatten());
        arguments.for_each(|place| place["kind"] = json!(kind));
        lens
    };
    let reorderings = found.promising_fixes().filter_map(|(fix, _)| {
        let action = match fix.kind {
            FixKind::Interchange => "Interchange",
            FixKind::TimeTile => "Tile in time",
            _ => return None,
        };
        let remark = if fix.safety == Safety::Rounding { " (changes rounding)" } else { "" };
        Some(applying(format!("{action}{remark}"), fix.kind))
    });
    let estimate = found.offload.as_ref().filter(|it| it.is_asked_for && it.is_outermost);
    let offload = estimate.map(|estimate| match format!("Offload: {}", estimate.summary()) {
        title if estimate.pays() => applying(title, FixKind::Offload),
        title => lens(file, range, title, EXPLAIN),
    });
    reorderings.chain(offload).collect()
}

fn of_kernels(file: &OpenFile) -> Vec<CodeLens> {
    let mut lenses = Vec::new();
    for kernel in &file.analysis.kernels {
        let time = kernels::time_of(file, kernel)
            .map(|time| format!("{:.1}% device time · ", time.percent));
        let command =
            Command::new(time.unwrap_or_default() + &kernel.summary(), String::new(), None);
        let range = file.text.range(Span::at(kernel.span.start));
        lenses.push(CodeLens { range, command: Some(command), data: None });
        let mut places: Vec<_> = kernel.fixes.iter().map(|(span, _)| span.start).collect();
        places.dedup();
        let ranges = places.into_iter().map(|start| file.text.range(Span::at(start)));
        lenses.extend(ranges.map(|range| lens(file, range, "Vectorize".into(), PARALLELIZE)));
    }
    lenses
}

fn lens(file: &OpenFile, range: Range, title: String, command: &str) -> CodeLens {
    let document = json!({ "uri": file.document.uri, "version": file.document.version });
    let place = json!({ "textDocument": document, "position": range.start });
    let command = Command::new(title, command.into(), Some(vec![place]));
    CodeLens { range, command: Some(command), data: None }
}
