//! The report as a SARIF 2.1.0 log, for code scanning.

use looplens_report::json::Report;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const PARALLELIZABLE: &str = "parallelizable-loop";
const RULES: [(&str, &str); 4] = [
    ("omp-race", "Iterations of an OpenMP loop race with each other"),
    ("omp-ignored", "The build ignores an OpenMP pragma, so its loop runs on one thread"),
    (
        "mpi-buffer-in-flight",
        "An MPI buffer is used, or a request is lost, before its transfer is complete",
    ),
    (PARALLELIZABLE, "A serial loop has a fix that makes it parallel"),
];
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Faults are warnings and loops with a fix are notes. A loop that must stay serial is no result.
pub fn log(report: &Report) -> Value {
    let faults = report.diagnostics.iter().map(|fault| {
        let region = json!({"startLine": fault.line, "startColumn": fault.column});
        result(fault.code, "warning", &fault.message, &fault.file, region)
    });
    let chances = report.loops.iter().filter_map(|entry| {
        let message = format!("{}. Fix: {}.", entry.summary, entry.fixes.first()?.title);
        let region = json!({"startLine": entry.line, "startColumn": entry.column});
        Some(result(PARALLELIZABLE, "note", &message, &entry.file, region))
    });
    let notes = report.notes.iter().map(|note| {
        json!({
            "level": "warning",
            "message": {"text": note.message},
            "locations": [{"physicalLocation": {"artifactLocation": artifact(&note.file)}}],
        })
    });
    let rules = RULES.map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "looplens", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": Value::from_iter(notes)}],
            "results": Value::from_iter(faults.chain(chances)),
        }],
    })
}

fn result(rule: &str, level: &str, message: &str, file: &str, region: Value) -> Value {
    json!({
        "ruleId": rule,
        "level": level,
        "message": {"text": message},
        "locations": [{"physicalLocation": {"artifactLocation": artifact(file), "region": region}}],
    })
}

fn artifact(file: &str) -> Value {
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    json!({"uri": format!("{scheme}{}", utf8_percent_encode(file, ESCAPED_IN_PATHS))})
}
