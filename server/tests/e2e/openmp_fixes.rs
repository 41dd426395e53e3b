//! Applies every OpenMP fix on offer in the fixtures, builds the result with gcc and with clang's
//! race detector, and compares it with the serial program at several thread counts.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{fs, thread};

use looplens_analysis::{ANALYSIS_STACK_BYTES, FileAnalysis, Settings, Workspace};
use looplens_depend::Safety;
use looplens_rewrite::Fix;
use looplens_source::{Edit, apply_edits};

use crate::scratch::{Run, Scratch};
use crate::{fixtures, tools};

const THREAD_COUNTS: [&str; 3] = ["1", "2", "7"];

/// Fixes that are applied together, to save builds: at most one in each function, so that they
/// neither overlap nor choose the same names.
#[derive(Default)]
struct Batch<'a> {
    functions: Vec<&'a str>,
    edits: Vec<Edit>,
    /// The numbers drawn change, so the output need only be the same at every thread count.
    changes_random_streams: bool,
}

#[test]
fn fixes_in_the_fixtures_keep_the_result() {
    let programs = fixtures::sources("openmp").into_iter().filter(|it| !it.ends_with("checksum.h"));
    for program in programs {
        check(&program, &[], |_| true);
    }
}

#[test]
fn fixes_in_the_samples_keep_the_result() {
    let scratch = Scratch::new();
    for (name, argument) in
        [("knn.cpp", "2"), ("mandelbrot.c", "60"), ("pi.c", "200000"), ("rotate.cpp", "2")]
    {
        // The sizes that no argument sets shrink too, or inner loops would start threads too often.
        let text = fs::read_to_string(fixtures::path("samples").join(name)).unwrap();
        let path = scratch.write(name, text.replace("50000", "60").replace("1400", "40"));
        // A sample's data need not meet a condition that nothing checks.
        check(&path, &[argument], |fix| !fix.title.contains("unless"));
    }
}

#[test]
fn arrays_side_by_side_pass_the_test_of_overlap() {
    let Some(scratch) = tools::have("gcc").then(Scratch::new) else { return };
    let analysis = analyze(&fixtures::path("openmp/edges.c"));
    let outermost = &batches(&analysis, |_| true)[0].edits;
    let fixed = String::from_utf8(apply_edits(analysis.source.bytes(), outermost).unwrap());
    let told = fixed.unwrap().replace(
        "#pragma omp parallel for if(is_independent)",
        "fputc('0' + is_independent, stderr);",
    );
    build(&scratch, "edges.c", told.as_bytes(), &["gcc"]).exits(0);
    assert_eq!(run(&scratch, &[], "1").exits(0).stderr, "110000".repeat(5));
}

#[test]
fn the_race_detector_sees_a_missing_clause() {
    let Some(clang) = clang(false) else { return };
    let scratch = Scratch::new();
    let source = fs::read(fixtures::path("openmp/audit.c")).unwrap();
    build(&scratch, "audit.c", &source, &clang).exits(0);
    run(&scratch, &[], "7").exits(66).says("data race");
}

fn check(path: &Path, arguments: &[&str], is_wanted: fn(&Fix) -> bool) {
    let name = path.file_name().unwrap().to_str().unwrap();
    let is_cpp = name.ends_with(".cpp");
    let gcc = if is_cpp { "g++" } else { "gcc" };
    let (true, Some(clang)) = (tools::have(gcc), clang(is_cpp)) else { return };
    let analysis = analyze(path);
    let batches = batches(&analysis, is_wanted);
    assert!(!batches.is_empty(), "{name} has no fix");

    let scratch = Scratch::new();
    build(&scratch, name, analysis.source.bytes(), &[gcc, "-O1"]).exits(0);
    let serial = run(&scratch, arguments, "1").exits(0).stdout;
    for batch in batches {
        let fixed = apply_edits(analysis.source.bytes(), &batch.edits).unwrap();
        let shown = String::from_utf8_lossy(&fixed);
        for compiler in [&[gcc, "-O2", "-fopenmp"][..], &clang] {
            let built = build(&scratch, name, &fixed, compiler);
            assert_eq!(built.status, Some(0), "{}\n{shown}", built.stderr);
            let mut expected = (!batch.changes_random_streams).then(|| serial.clone());
            for threads in THREAD_COUNTS {
                let ran = run(&scratch, arguments, threads);
                let case =
                    format!("{name}, {}, {threads} threads:\n{}\n{shown}", compiler[0], ran.stderr);
                assert_eq!(ran.status, Some(0), "{case}");
                assert_eq!(
                    &ran.stdout,
                    expected.get_or_insert_with(|| ran.stdout.clone()),
                    "{case}"
                );
            }
        }
    }
}

pub fn analyze(path: &Path) -> Arc<FileAnalysis> {
    let workspace = Workspace::new(path.parent().unwrap(), Settings::default());
    let path = path.to_owned();
    let worker = thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES);
    worker.spawn(move || workspace.analyze(&path).unwrap()).unwrap().join().unwrap()
}

fn batches(analysis: &FileAnalysis, is_wanted: fn(&Fix) -> bool) -> Vec<Batch<'_>> {
    let mut batches: Vec<Batch> = Vec::new();
    for found in &analysis.loops {
        let mend = analysis.mend_at(analysis.source.position(found.span.start).line);
        let mend = mend.filter(|(mended, _)| mended.span == found.span);
        for fix in found.fixes.iter().chain(mend.map(|(_, fix)| fix)).filter(|fix| is_wanted(fix)) {
            let changes_random_streams =
                fix.safety == Safety::Unsafe && fix.title.contains("random");
            let has_room = |batch: &Batch| {
                batch.changes_random_streams == changes_random_streams
                    && !batch.functions.contains(&&*found.function)
            };
            let index = batches.iter().position(has_room).unwrap_or_else(|| {
                batches.push(Batch { changes_random_streams, ..Batch::default() });
                batches.len() - 1
            });
            let batch = &mut batches[index];
            batch.functions.push(&found.function);
            let new: Vec<_> =
                fix.files[0].edits.iter().filter(|it| !batch.edits.contains(it)).collect();
            batch.edits.extend(new.into_iter().cloned());
        }
    }
    batches
}

/// The command that builds with the race detector.
pub fn clang(is_cpp: bool) -> Option<[&'static str; 5]> {
    static FOUND: LazyLock<Option<[&str; 2]>> = LazyLock::new(|| {
        let scratch = Scratch::new();
        scratch.write("empty.c", "#include <omp.h>\nint main(void) { return omp_in_parallel(); }");
        [["clang-14", "clang++-14"], ["clang", "clang++"]].into_iter().find(|[name, _]| {
            let mut command = scratch.command(name);
            let built = command.args(["-fopenmp", "-fsanitize=thread", "empty.c"]).output();
            built.is_ok_and(|built| built.status.success())
        })
    });
    tools::available("clang with libomp and ThreadSanitizer", FOUND.is_some());
    FOUND.map(|names| [names[usize::from(is_cpp)], "-O1", "-g", "-fopenmp", "-fsanitize=thread"])
}

fn build(scratch: &Scratch, name: &str, source: &[u8], compiler: &[&str]) -> Run {
    scratch.write(name, source);
    let mut command = scratch.command(compiler[0]);
    command.args(&compiler[1..]).arg("-I").arg(fixtures::path("openmp"));
    Run::of(command.args(["-Werror=implicit-function-declaration", name, "-lm", "-o", "program"]))
}

fn run(scratch: &Scratch, arguments: &[&str], threads: &str) -> Run {
    Run::of(scratch.command(scratch.path().join("program")).args(arguments).envs([
        ("OMP_NUM_THREADS", threads),
        ("OMP_WAIT_POLICY", "passive"),
        // The OpenMP runtime is not instrumented, and its own accesses would look like races.
        ("TSAN_OPTIONS", "ignore_noninstrumented_modules=1"),
    ]))
}
