//! Damaged copies of the samples get an answer or an error, and never a panic.
//!
//! A case is made from its number alone. `LOOPLENS_FUZZ=1000..9000` runs other cases than the first few.

mod mutation;
mod readers;
mod sources;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::{env, fs, thread};

use looplens_analysis::{ANALYSIS_STACK_BYTES, FileAnalysis};
use looplens_report::Reporter;
use looplens_report::json::Report;
use looplens_source::apply_edits;

use self::mutation::Dice;

fn cases(usual: u64) -> Range<u64> {
    let Ok(chosen) = env::var("LOOPLENS_FUZZ") else { return 0..usual };
    let (first, end) = chosen.split_once("..").expect("LOOPLENS_FUZZ is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Checks each case that `make` gives, and keeps the inputs of those that fail.
fn fuzz(
    name: &str,
    usual: u64,
    make: impl Fn(&mut Dice) -> Vec<u8> + Sync,
    check: impl Fn(&[u8]) + Sync,
) {
    let failure = |case: u64| {
        let input = make(&mut Dice::new(name, case));
        let file = format!("fuzz-{case}-{}", name.replace('/', "-"));
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file);
        // It is written first, since a hang or a stack overflow cannot be caught.
        fs::write(&kept, &input).unwrap();
        match catch_unwind(AssertUnwindSafe(|| check(&input))) {
            Ok(()) => fs::remove_file(kept).map(|()| None).unwrap(),
            Err(_) => Some(kept),
        }
    };
    let failures: Vec<_> = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES);
        let all = || cases(usual).filter_map(failure).collect();
        worker.spawn_scoped(scope, all).unwrap().join().unwrap()
    });
    assert!(failures.is_empty(), "these inputs fail: {failures:#?}");
}

/// Every place lies in the text, every fix can be applied, and the report can be made.
fn assert_sound(reporter: &Reporter, analysis: &Arc<FileAnalysis>) {
    let FileAnalysis { source, loops, calls, kernels, diagnostics, .. } = &**analysis;
    let reasons = loops.iter().flat_map(|it| &it.reasons).flat_map(|it| it.spans.clone());
    let faults = diagnostics.iter().map(|it| it.span);
    for span in loops.iter().map(|it| it.span).chain(reasons).chain(faults) {
        assert!(span.start <= span.end && span.end <= source.bytes().len(), "{span:?}");
    }
    let fixes = (loops.iter().flat_map(|it| it.fixes.iter().chain(&it.transformations)))
        .chain(calls.iter().flat_map(|it| &it.fix))
        .chain(diagnostics.iter().flat_map(|it| &it.fix))
        .chain(kernels.iter().flat_map(|it| &it.fixes).map(|(_, fix)| fix));
    for file in fixes.flat_map(|fix| &fix.files) {
        apply_edits(file.source.bytes(), &file.edits).unwrap();
    }
    let mut report = Report::default();
    report.add(&reporter.workspace, &reporter.annotate(analysis.clone()));
    serde_json::to_string(&report).unwrap();
}
