//! `textDocument/codeLens`: each loop's time and verdict, and each hot function's time.

use looplens_engine::{AnalyzedLoop, Safety};
use serde_json::json;
use tower_lsp_server::ls_types::{CodeLens, Command, Range};

use crate::lsp::loops;
use crate::lsp::protocol::{EXPLAIN, PARALLELIZE};
use crate::lsp::session::OpenFile;

pub fn lenses(file: &OpenFile) -> Vec<CodeLens> {
    file.analysis.loops.iter().flat_map(|subject| of_loop(file, subject)).collect()
}

fn of_loop(file: &OpenFile, subject: &AnalyzedLoop) -> Vec<CodeLens> {
    let range = file.text.range(loops::header(file.analysis, subject));
    let mut lenses = vec![lens(file, range, subject.summary.clone(), EXPLAIN)];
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
