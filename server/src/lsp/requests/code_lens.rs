//! `textDocument/codeLens`: each loop's time and verdict, and each hot function's time.

use looplens_engine::profile_view::Time;
use looplens_engine::{AnalyzedFunction, AnalyzedLoop, Safety, Span};
use serde_json::json;
use tower_lsp_server::ls_types::{CodeLens, Command, Range};

use crate::lsp::loops;
use crate::lsp::protocol::{EXPLAIN, PARALLELIZE};
use crate::lsp::session::OpenFile;
use crate::lsp::times::{Times, stale_mark};

pub fn lenses(file: &OpenFile) -> Vec<CodeLens> {
    let times = Times::of(file);
    let functions = file.analysis.functions.iter().enumerate().filter_map(|(index, function)| {
        Some(of_function(file, function, times.of_hot_function(index)?))
    });
    let loops = (file.analysis.loops.iter().enumerate())
        .filter(|(index, _)| !times.is_cold_loop(*index))
        .flat_map(|(index, subject)| of_loop(file, subject, times.of_loop(index)));
    functions.chain(loops).collect()
}

/// An empty command makes a lens that is only text.
fn of_function(file: &OpenFile, function: &AnalyzedFunction, time: Time) -> CodeLens {
    let Time { total_percent, self_percent, .. } = time;
    let title = format!("{total_percent:.1}% total · {self_percent:.1}% self{}", stale_mark(time));
    let range = file.text.range(Span::at(function.span.start));
    CodeLens { range, command: Some(Command::new(title, String::new(), None)), data: None }
}

fn of_loop(file: &OpenFile, subject: &AnalyzedLoop, time: Option<Time>) -> Vec<CodeLens> {
    let range = file.text.range(loops::header(file.analysis, subject));
    let share = time.map(|time| format!("{:.1}% time{} · ", time.total_percent, stale_mark(time)));
    let mut lenses = vec![lens(file, range, share.unwrap_or_default() + &subject.summary, EXPLAIN)];
    if let Some(fix) = subject.fixes.first() {
        let title = match fix.safety {
            Safety::Safe => "Parallelize",
            Safety::Rounding => "Parallelize (changes rounding)",
            Safety::Unsafe => "Parallelize (unsafe)…",
        };
        lenses.push(lens(file, range, title.into(), PARALLELIZE));
    }
    lenses
}

fn lens(file: &OpenFile, range: Range, title: String, command: &str) -> CodeLens {
    let document = json!({ "uri": file.document.uri, "version": file.document.version });
    let place = json!({ "textDocument": document, "position": range.start });
    let command = Command::new(title, command.into(), Some(vec![place]));
    CodeLens { range, command: Some(command), data: None }
}
