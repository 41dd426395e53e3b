//! Joins the analyses of the ways in which a file is compiled into one that holds for them all.

use std::cmp::Reverse;

use looplens_rewrite::Fix;

use crate::analyzed::{AnalyzedLoop, FileAnalysis};

const NO_COMMON_EDIT: &str = "the builds of this file would each need a different edit";

/// A loop gets its worst verdict, and only the fixes that every way gives it. One that `#if` hides
/// from a way is not that way's concern.
pub fn meet(mut first: FileAnalysis, other: FileAnalysis) -> FileAnalysis {
    for found in other.loops {
        match first.loops.iter_mut().find(|known| is_same_loop(known, &found)) {
            Some(known) => *known = meet_loops(known.clone(), found),
            None => first.loops.push(found),
        }
    }
    first.loops.sort_by_key(|found| (found.span.start, Reverse(found.span.end)));

    let mut functions = other.functions;
    functions.retain(|it| first.functions.iter().all(|known| known.span.start != it.span.start));
    first.functions.extend(functions);
    first.functions.sort_by_key(|function| function.span);

    for call in other.calls {
        match first.calls.iter_mut().find(|known| known.span == call.span) {
            Some(known) if known.fix().is_ok() && call.fix().is_err() => *known = call,
            Some(_) => {}
            None => first.calls.push(call),
        }
    }
    first.calls.sort_by_key(|call| call.span);

    first.diagnostics.extend(other.diagnostics);
    first.diagnostics.sort_by_key(|it| (it.span, it.code));
    first.diagnostics.dedup_by_key(|it| (it.span, it.code));
    let notes = Vec::from_iter(other.notes.into_iter().filter(|it| !first.notes.contains(it)));
    first.notes.extend(notes);
    first
}

/// Where it ends may depend on an `#if`.
fn is_same_loop(one: &AnalyzedLoop, other: &AnalyzedLoop) -> bool {
    one.span.start == other.span.start
}

fn meet_loops(one: AnalyzedLoop, other: AnalyzedLoop) -> AnalyzedLoop {
    let badness = |it: &AnalyzedLoop| (it.is_parallel, it.verdict);
    let (mut worse, better) =
        if badness(&other) > badness(&one) { (other, one) } else { (one, other) };
    worse.verdict = worse.verdict.max(better.verdict);
    let had_fix = !worse.fixes.is_empty();
    worse.fixes = common(worse.fixes, &better.fixes);
    if had_fix && worse.fixes.is_empty() {
        worse.no_fix = Some(better.no_fix.unwrap_or(NO_COMMON_EDIT.into()));
    }
    let offered = Vec::from_iter(worse.transformations.iter().map(|fix| fix.kind));
    worse.transformations = common(worse.transformations, &better.transformations);
    let lost = Vec::from_iter(offered.into_iter().filter(|it| worse.transformation(*it).is_err()));
    worse.promising.retain(|(kind, _)| !lost.contains(kind));
    worse.refusals.extend(lost.into_iter().map(|kind| (kind, NO_COMMON_EDIT.to_owned())));
    worse
}

/// Each at the least safety that it has in either. A fix that was carried over an edit has no
/// edits, and is compared once it has them.
fn common(fixes: Vec<Fix>, others: &[Fix]) -> Vec<Fix> {
    let shared = fixes.into_iter().filter_map(|fix| {
        let is_carried = |it: &Fix| it.files.is_empty();
        let is_same = |it: &&Fix| {
            it.kind == fix.kind && (it.files == fix.files || is_carried(it) || is_carried(&fix))
        };
        let other = others.iter().find(is_same)?;
        let files = if is_carried(other) { Vec::new() } else { fix.files.clone() };
        Some(Fix { files, ..if other.safety > fix.safety { other.clone() } else { fix } })
    });
    shared.collect()
}
