//! Holds each fixture's loops to the expectation in the comment on the loop's first line.
//!
//! `// expect: VERDICT ITEM...`, with ` | ` between the expectations of loops that share a line.
//!
//! | Item | Holds if |
//! |---|---|
//! | `"words"` | they are in the summary, a reason, a condition, a diagnostic or why there is no `openmp` or `rayon` fix |
//! | `safe`, `rounding`, `unsafe` | the best fix has that safety |
//! | `no-fix` | there is no fix |
//! | `private(x)`, `reduction(+:sum)` | the variable has that role |
//! | `parallel` | the loop is parallel already |
//! | `not-run` | always. The run of `fixtures/verdicts` leaves such a loop as it is, and need not reach it |
//! | `race`, `no-race` | a diagnostic lies within the loop, or none does |

use std::{fs, thread};

use looplens_analysis::{ANALYSIS_STACK_BYTES, Settings, split_words};
use looplens_report::Reporter;
use looplens_report::json::{DiagnosticEntry, LoopEntry, Report};
use looplens_rewrite::FixKind;
use serde_json::json;

use crate::fixtures;

pub const MARK: &str = "expect:";

#[test]
fn rust_fixtures() {
    check_folder("rust");
}

#[test]
fn openmp_fixtures() {
    check_folder("openmp");
}

fn check_folder(name: &'static str) {
    let checker = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(move || {
        let reporter = Reporter::new(&fixtures::path(""), Settings::default());
        let workspace = &reporter.workspace;
        let (mut checked, mut failures) = (0, Vec::new());
        let files = fixtures::sources(name);
        for file in &files {
            let mut report = Report::default();
            report.add(workspace, &reporter.file(file).unwrap());
            let text = fs::read(file).unwrap();
            for (line, text) in (1..).zip(String::from_utf8_lossy(&text).lines()) {
                let Some((_, comment)) = text.split_once(MARK) else { continue };
                checked += 1;
                if let Err(why) = check_line(&report, line, comment) {
                    failures.push(format!("{}:{line}: {why}", workspace.display_path(file)));
                }
            }
        }
        assert!(checked > 0 || files.is_empty(), "no loop in {files:?} has an expectation");
        (checked, failures)
    });
    let (checked, failures) = checker.unwrap().join().unwrap();
    assert!(failures.is_empty(), "{} of {checked} fail:\n{}", failures.len(), failures.join("\n"));
}

fn check_line(report: &Report, line: u32, comment: &str) -> Result<(), String> {
    let comment = comment.split("*/").next().unwrap_or(comment);
    // Quoted words keep a mark that sets them apart from the other items.
    let words = split_words(&comment.replace(" \"", " \"="))?;
    let mut loops = report.loops.iter().filter(|entry| entry.line == line);
    for expectation in words.split(|word| word == "|") {
        let entry = loops.next().ok_or_else(|| format!("no loop is here {:?}", report.notes))?;
        let within = |fault: &&DiagnosticEntry| (entry.line..=entry.end_line).contains(&fault.line);
        let races: Vec<_> = report.diagnostics.iter().filter(within).collect();
        let (verdict, items) = expectation.split_first().ok_or("the expectation is empty")?;
        let unmet = match json!(entry.verdict) == json!(verdict) {
            true => items.iter().find(|item| !holds(item, entry, &races)),
            false => Some(verdict),
        };
        if let Some(unmet) = unmet {
            let (fixes, said) = (json!(entry.fixes), explanation(entry, &races).join(" / "));
            return Err(format!("expected {unmet}, found {:?}: {said} {fixes}", entry.verdict));
        }
    }
    Ok(())
}

fn holds(item: &str, entry: &LoopEntry, races: &[&DiagnosticEntry]) -> bool {
    if let Some(words) = item.strip_prefix('=') {
        return explanation(entry, races).iter().any(|text| text.contains(words));
    }
    let best = entry.fixes.iter().find(|fix| matches!(fix.kind, FixKind::Openmp | FixKind::Rayon));
    match item {
        "safe" | "rounding" | "unsafe" => json!(best)["safety"] == item,
        "no-fix" => best.is_none(),
        "not-run" => true,
        "parallel" => entry.parallel,
        "race" => !races.is_empty(),
        "no-race" => races.is_empty(),
        role => roles(entry).any(|found| found == role),
    }
}

fn roles(entry: &LoopEntry) -> impl Iterator<Item = String> {
    let reductions = entry.reductions.iter();
    let reductions = reductions.map(|it| format!("reduction({}:{})", it.operator, it.variable));
    entry.privates.iter().map(|name| format!("private({name})")).chain(reductions)
}

fn explanation(entry: &LoopEntry, races: &[&DiagnosticEntry]) -> Vec<String> {
    let mut texts = vec![entry.summary.clone()];
    for reason in &entry.reasons {
        texts.push(reason.message.clone());
        texts.extend(reason.advice.clone());
    }
    texts.extend(entry.conditions.iter().map(|condition| condition.message.clone()));
    texts.extend(races.iter().map(|race| race.message.clone()));
    texts.extend(entry.no_fix.clone());
    texts.extend(roles(entry));
    texts
}

#[test]
fn verdict_fixtures() {
    check_folder("verdicts");
}
