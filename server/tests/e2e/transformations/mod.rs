//! Holds the fixtures' loops to the comments on their first lines, then builds and runs each fix
//! that a comment names, and compares the output with the original's.
//!
//! `// try: KIND OUTCOME ITEM...`, with `; ` between kinds. The outcome is a safety, or `no`.
//!
//! | Item | Holds if |
//! |---|---|
//! | `"words"` | they are in the fix's title or in the new text of its loop, or in why there is none |
//! | `pays`, `idle` | the fix is among those that could pay, or is not |

mod commands;
mod generated;

use std::fs;
use std::path::Path;

use looplens_analysis::{AnalyzedLoop, FileAnalysis, split_words};
use looplens_rewrite::{Fix, FixKind};
use looplens_source::{Edit, apply_edits};
use serde_json::json;

use crate::openmp_fixes::analyze;
use crate::scratch::{Run, Scratch};
use crate::{fixtures, tools};

const MARK: &str = "// try: ";
const KINDS: [FixKind; 5] =
    [FixKind::Simd, FixKind::Interchange, FixKind::Tile, FixKind::TimeTile, FixKind::Offload];
const SANITIZED: &str = "-O1 -fopenmp -foffload=disable -fsanitize=address -Wall -Werror";

#[test]
fn interchanged_and_tiled_nests_keep_the_result() {
    check("nests.c", &format!("gcc {SANITIZED} -fsanitize=signed-integer-overflow"));
}

#[test]
fn vectorized_loops_keep_the_result() {
    check("vectors.c", "gcc -O3 -fopenmp -foffload=disable -Wall -Werror");
}

#[test]
fn stencils_tiled_in_time_keep_the_result() {
    check("stencils.c", "gcc -O2 -fopenmp -foffload=disable -Wall -Wextra -Werror");
}

#[test]
fn stencils_tiled_in_time_have_no_race() {
    let Some(clang) = crate::openmp_fixes::clang(false) else { return };
    check("stencils.c", &format!("{} -DMOST_STEPS=3", clang.join(" ")));
}

#[test]
fn offloaded_loops_touch_only_what_they_map() {
    for run in check("offload.c", &format!("gcc {SANITIZED} device.o")) {
        assert!(!run.says("launches").stderr.contains("device: 0 launches"));
    }
}

#[test]
fn transformations_of_containers_keep_the_result() {
    check(
        "containers.cpp",
        "g++ -O0 -fopenmp -foffload=disable -fsanitize=address -Wall -Werror device.o",
    );
}

#[test]
fn nests_in_rust_keep_the_result() {
    check("nests.rs", "rustc --edition 2021 -Dwarnings");
}

#[test]
fn offloaded_loops_compile_for_a_gpu() {
    let flags =
        "gcc -O1 -fopenmp -foffload=nvptx-none -foffload-options=-lm -foffload-options=-latomic";
    let probe = "int main(void) {\n#pragma omp target\n;\n}";
    if !tools::have("gcc")
        || !tools::available(
            "gcc's nvptx back end",
            build(&folder(), "a.c", probe.as_bytes(), flags).status == Some(0),
        )
    {
        return;
    }
    let analysis = analyze(&fixtures::path("transformations/offload.c"));
    let (scratch, text) = (folder(), &batches(&analysis)[0]);
    build(&scratch, "offload.c", text, flags).exits(0);
    let program = fs::read(scratch.path().join("program")).unwrap();
    assert!(program.windows(10).any(|bytes| bytes == b".target sm"), "the program has no PTX");
}

/// Gives the runs of the changed programs.
fn check(name: &str, command: &str) -> Vec<Run> {
    let analysis = analyze(&fixtures::path("transformations").join(name));
    let batches = batches(&analysis);
    if !tools::have(command.split(' ').next().unwrap()) {
        return Vec::new();
    }
    let scratch = folder();
    if command.contains("device.o") {
        Run::of(scratch.command("gcc").args([
            "-c",
            "-fsanitize=address",
            "transformations/device.c",
        ]))
        .exits(0);
    }
    build(&scratch, name, analysis.source.bytes(), command).exits(0);
    let original = run(&scratch).exits(0).stdout;
    let check_batch = |text: &Vec<u8>| {
        let (built, shown) = (build(&scratch, name, text, command), String::from_utf8_lossy(text));
        assert_eq!(built.status, Some(0), "{shown}\n{}", built.stderr);
        let ran = run(&scratch);
        assert_eq!(ran.status, Some(0), "{shown}\n{}", ran.stderr);
        let differing = ran.stdout.lines().zip(original.lines()).find(|(new, old)| new != old);
        assert!(ran.stdout == original, "{shown}\nthe output differs: {differing:?}");
        ran
    };
    batches.iter().map(check_batch).collect()
}

/// A folder with the fixtures' headers.
fn folder() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("transformations");
    scratch.copy("openmp");
    scratch
}

fn build(scratch: &Scratch, name: &str, text: &[u8], command: &str) -> Run {
    let file = Path::new("transformations").join(name);
    scratch.write(file.to_str().unwrap(), text);
    let mut words = command.split(' ');
    let mut compiler = scratch.command(words.next().unwrap());
    Run::of(compiler.args(words).arg(file).args(["-lm", "-o", "program"]))
}

fn run(scratch: &Scratch) -> Run {
    Run::of(scratch.command(scratch.path().join("program")).envs([
        ("OMP_NUM_THREADS", "3"),
        ("OMP_WAIT_POLICY", "passive"),
        ("ASAN_OPTIONS", "detect_leaks=0"),
        ("TSAN_OPTIONS", "ignore_noninstrumented_modules=1"),
    ]))
}

/// Texts that between them have every fix that the comments name. Fixes that touch different loops
/// share a text, to save builds, unless they are in one function and could choose the same names.
fn batches(analysis: &FileAnalysis) -> Vec<Vec<u8>> {
    let mut batches: Vec<Vec<(&AnalyzedLoop, &Fix)>> = Vec::new();
    for (found, fix) in expected_fixes(analysis) {
        let is_clear = |(other, _): &(&AnalyzedLoop, &Fix)| {
            other.function != found.function
                || fix.kind != FixKind::TimeTile && other.span.end < found.span.start
        };
        match batches.iter_mut().find(|batch| batch.iter().all(is_clear)) {
            Some(batch) => batch.push((found, fix)),
            None => batches.push(vec![(found, fix)]),
        }
    }
    let text = |batch: &Vec<(_, &Fix)>| {
        let mut edits: Vec<Edit> = Vec::new();
        for edit in batch.iter().flat_map(|(_, fix)| &fix.files[0].edits) {
            edits.extend((!edits.contains(edit)).then(|| edit.clone()));
        }
        apply_edits(analysis.source.bytes(), &edits).unwrap()
    };
    batches.iter().map(text).collect()
}

fn expected_fixes(analysis: &FileAnalysis) -> Vec<(&AnalyzedLoop, &Fix)> {
    let (source, mut fixes, mut failures) = (&analysis.source, Vec::new(), Vec::new());
    for (line, text) in (1..).zip(String::from_utf8_lossy(source.bytes()).lines()) {
        let Some((_, comment)) = text.split_once(MARK) else { continue };
        let found = analysis.loops.iter().find(|it| source.position(it.span.start).line == line);
        let found =
            found.unwrap_or_else(|| panic!("no loop is on line {line}: {:?}", analysis.notes));
        // Quoted words keep a mark that sets them apart from the other items.
        let marked: Vec<_> = comment
            .split('"')
            .enumerate()
            .map(|(at, part)| match at % 2 {
                0 => part.replace(';', " | "),
                _ => format!("\"={part}\""),
            })
            .collect();
        for expectation in split_words(&marked.concat()).unwrap().split(|word| word == "|") {
            match fix_as_expected(analysis, found, expectation) {
                Ok(fix) => fixes.extend(fix.map(|fix| (found, fix))),
                Err(why) => failures.push(format!("line {line}, {}: {why}", expectation[0])),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(!fixes.is_empty());
    fixes
}

fn fix_as_expected<'a>(
    analysis: &FileAnalysis,
    found: &'a AnalyzedLoop,
    words: &[String],
) -> Result<Option<&'a Fix>, String> {
    let kind = KINDS.into_iter().find(|kind| json!(kind) == json!(words[0])).unwrap();
    let fix = found.transformation(kind);
    let (outcome, said) = match fix {
        Ok(fix) => {
            let (bytes, edits) = (analysis.source.bytes(), &fix.files[0].edits);
            let text = apply_edits(bytes, edits).unwrap();
            let start =
                edits.iter().map(|it| it.span.start).find(|it| *it + 400 > found.span.start);
            let own = &text[start.unwrap_or(0).min(found.span.start)
                ..text.len()
                    - (bytes.len()
                        - edits.iter().map(|it| it.span.end).fold(found.span.end, usize::max))];
            let own = String::from_utf8_lossy(own);
            let code = own
                .lines()
                .map(|line| line.split(MARK).next().unwrap_or(line).trim_end_matches('\\').trim());
            (json!(fix.safety), format!("{}\n{}", fix.title, code.collect::<Vec<_>>().join(" ")))
        }
        Err(why) => (json!("no"), why.to_owned()),
    };
    let pays = found.promising_fixes().any(|(fix, _)| fix.kind == kind);
    let holds = |item: &&String| match item.strip_prefix('=') {
        Some(text) => said.contains(text),
        None => [json!(if pays { "pays" } else { "idle" }), outcome.clone()].contains(&json!(item)),
    };
    match words[1..].iter().find(|item| !holds(item)) {
        Some(unmet) => Err(format!("expected {unmet}, found {outcome}: {said}")),
        None => Ok(fix.ok()),
    }
}
