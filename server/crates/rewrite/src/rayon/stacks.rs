//! The statement at the start of `main` that gives rayon's workers large stacks.

use std::sync::Arc;

use looplens_ir::PoolStacks;
use looplens_source::{Edit, FileEdit, SourceFile, Span};

use crate::fix::Fix;

const REMARK: &str = "// The parallel loops need more stack than rayon's workers get by default.";

/// `brace_end` is just inside the brace of `main`, and `step` is one level of indentation.
pub(super) fn enlarge(fix: &mut Fix, entry: &Arc<SourceFile>, brace_end: usize, step: &str) {
    let statement = format!(
        "let _ = rayon::ThreadPoolBuilder::new().stack_size({} << 20).build_global();",
        PoolStacks::LARGE_MIB
    );
    let line_end = entry.line(entry.position(brace_end).line).map_or(brace_end, |line| line.end);
    let rest = entry.text(Span::new(brace_end, line_end));
    let edit = if rest.trim().is_empty() || rest.trim().starts_with("//") {
        let margin = String::from_utf8_lossy(entry.indentation(brace_end));
        let lead = format!("{}{margin}{step}", entry.line_end(brace_end));
        Edit::insert(brace_end + rest.trim_end().len(), format!("{lead}{REMARK}{lead}{statement}"))
    } else {
        Edit::insert(brace_end, format!(" {statement}"))
    };
    match fix.files.iter_mut().find(|file| file.source.path() == entry.path()) {
        Some(file) => file.edits.insert(0, edit),
        None => fix.files.push(FileEdit { source: entry.clone(), edits: vec![edit] }),
    }
}
