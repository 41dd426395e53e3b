//! What helps to debug a verdict: `explain`, the log, and the underlined ends of a dependence.

use crate::scratch::{Run, Scratch};
use crate::tools;

const PREFIX_SUM: &str =
    "void f(double *a) {\n  for (int i = 1; i < 9; i++)\n    a[i] += a[i - 1];\n}\n";

/// The lines under a title, without their indentation.
#[track_caller]
fn section<'a>(run: &'a Run, title: &str) -> Vec<&'a str> {
    let found = run.stdout.split("\n\n").find(|paragraph| paragraph.starts_with(title));
    let found = found.unwrap_or_else(|| panic!("no {title:?} in:\n{}", run.stdout));
    found.lines().skip(1).map(str::trim).collect()
}

#[test]
fn flags_accesses_callees_and_models_are_shown_with_their_places() {
    let Some(scratch) = tools::have("gcc").then(Scratch::new) else { return };
    scratch.write("looplens.toml", "cflags = \"-DSTRIDE=2\"\n");
    scratch.write(
        "norm.h",
        "#include <math.h>\n\
         static double norm(double x) { return sqrt(x); } \
         static double unused(double x) { return exp(x); } static double e = 1;\n",
    );
    scratch.write(
        "main.c",
        "#include \"norm.h\"\n\
         double a[400], total;\n\
         void f(void) {\n\
           total = cos(total);\n\
           for (int i = 0; i < SIZE; i++) {\n\
             a[STRIDE * i] = norm(i);\n\
             total += i;\n\
           }\n\
         }\n",
    );
    let run = scratch.looplens(&["explain", "main.c:5", "--cflags", "-DSIZE=100"]).exits(0);
    assert!(run.stdout.starts_with("main.c:5:1: independent iterations"), "{}", run.stdout);
    let [stride, size] = section(&run, "Flags")[..] else { panic!("{}", run.stdout) };
    assert!(stride.contains("-DSTRIDE=2") && stride.ends_with("looplens.toml"), "{stride}");
    assert!(size.contains("-DSIZE=100") && size.contains("--cflags"), "{size}");
    assert_eq!(section(&run, "Files read"), ["main.c", "norm.h"]);
    let iteration = section(&run, "One iteration");
    for line in ["i0 <= 99", "line 6 writes a[STRIDE * i] as a[2 * i0]", "line 6 expands norm()"] {
        assert!(iteration.contains(&line), "no {line:?} in {iteration:?}");
    }
    let [model] = section(&run, "Library models")[..] else { panic!("{}", run.stdout) };
    assert!(model.starts_with("norm.h:2 takes `sqrt` for the library's `sqrt`"), "{model}");
    assert_eq!(
        section(&run, "Writes"),
        [
            "line 6, a[STRIDE * i]: no other iteration touches it",
            "line 7, total: it is part of a reduction"
        ]
    );
    assert!(!run.stdout.contains("\nIR\n"));
}

#[test]
fn each_instantiation_is_explained() {
    let scratch = Scratch::new();
    scratch.write(
        "shift.cpp",
        "double a[99];\n\
         template <int K> void shift() { for (int i = 0; i < 50; i++) a[i + K] = a[i]; }\n\
         void both() { shift<0>(); shift<1>(); }\n",
    );
    let run = scratch.looplens(&["explain", "shift.cpp:2"]).exits(0);
    let mut summaries = ["1", "2"].map(|it| section(&run, &format!("Instance {it} of 2"))[0]);
    summaries.sort();
    assert_eq!(summaries, ["carries a from line 2 to line 2", "independent iterations"]);
}

#[test]
fn guards_and_both_writes_of_a_reason_are_shown() {
    let scratch = Scratch::new();
    scratch.write(
        "a.c",
        "int a[99], first;\n\
         void f(void) { for (int i = 0; i < 9; i++) if (i == 0) first = 1; }\n\
         void g(void) { for (int i = 0; i < 9; i++) { a[i] = 1; a[i + 1] = 2; } }\n",
    );
    let guarded = scratch.looplens(&["explain", "a.c:2"]).exits(0);
    assert_eq!(section(&guarded, "One iteration"), ["i0 <= 8", "line 2 writes first if i0 == 0"]);
    let carried = scratch.looplens(&["explain", "a.c:3"]).exits(0);
    let ends = ["a[i]", "a[i + 1]"].map(|it| format!("line 3, {it}: it is part of a reason above"));
    assert_eq!(section(&carried, "Writes"), ends);
}

#[test]
fn a_line_too_long_to_read_is_not_underlined() {
    let scratch = Scratch::new();
    scratch.write("sum.c", PREFIX_SUM.replace("+=", &format!("={}", " ".repeat(50_000))));
    let run = scratch.looplens(&["analyze", "sum.c"]).exits(0);
    assert!(run.stdout.contains("carries a") && run.stdout.len() < 1000, "{}", run.stdout.len());
}

#[test]
fn the_ir_of_a_rust_loop_comes_with_its_callees() {
    let scratch = Scratch::new();
    scratch.write(
        "lib.rs",
        "fn twice(x: u32) -> u32 { x + x }\n\
         fn other() {}\n\
         pub fn f(a: &mut [u32]) {\n\
             other();\n\
             for i in 0..a.len() { a[i] = twice(a[i]); }\n\
         }\n",
    );
    let run = scratch.looplens(&["explain", "lib.rs:5", "--ir"]).exits(0);
    assert_eq!(section(&run, "Files read"), ["lib.rs"]);
    let heads = section(&run, "IR").into_iter().filter_map(|line| line.split_once("| fn "));
    let names = Vec::from_iter(heads.filter_map(|(_, head)| head.split('(').next()));
    assert_eq!(names, ["f", "twice"]);
}

#[test]
fn a_line_without_a_loop_and_a_kernel_are_refused() {
    let scratch = Scratch::new();
    scratch.write("sum.c", PREFIX_SUM);
    scratch.write("k.cl", "__kernel void k() {}\n");
    scratch.looplens(&["explain", "sum.c:1"]).exits(2).says("The nearest starts on line 2");
    scratch.write("old.rs", b"// \xE9\nfn f() { for _ in 0..9 {} }\n");
    scratch.looplens(&["explain", "old.rs:2"]).exits(2).says("UTF-8");
    scratch.looplens(&["explain", "k.cl:1"]).exits(2).says("C, C++ and Rust");
}

#[test]
fn both_ends_of_a_dependence_are_underlined_however_the_file_is_saved() {
    let scratch = Scratch::new();
    let text = b"\xEF\xBB\xBFvoid f(double *a) { for (int i = 1; i < 9; i++) {\r\n\
                 /* \xE9\x1B[2J */ double x = a[i - 1];\r\n\
                 a[i] = x; } }\r\n";
    scratch.write("sum.c", text);
    let run = scratch.looplens(&["analyze", "sum.c"]).exits(0);
    let expected = [
        "       2 | /* \u{FFFD}[2J */ double x = a[i - 1];",
        "         |                       ^^^^^^^^ a later one reads here",
        "       3 | a[i] = x; } }",
        "         | ---- one iteration writes here",
    ];
    assert!(run.stdout.contains(&expected.join("\n")), "{}", run.stdout);
}

#[test]
fn the_log_goes_to_standard_error_and_only_when_asked() {
    let scratch = Scratch::new();
    scratch.write("su\x1Bm.c", PREFIX_SUM);
    let with = |log: &str, flags: &[&str]| {
        let mut looplens = scratch.command(env!("CARGO_BIN_EXE_looplens"));
        Run::of(looplens.env("LOOPLENS_LOG", log).args(["analyze", "--format=json"]).args(flags))
    };
    let quiet = with("", &[]).exits(0);
    assert_eq!(quiet.stderr, "");
    let verbose = with("off", &["-v"]).exits(0).says("analysed file=su m.c");
    assert!(!verbose.stderr.contains("DEBUG") && !verbose.stderr.contains('\x1B'));
    assert_eq!(verbose.stdout, quiet.stdout);
    let of_depend = with("depend=debug", &[]).exits(0).says("verdict=Dependent");
    assert!(!of_depend.stderr.contains("analysed"));
    with("depnd=trace", &[]).exits(2).says("the crates that log are analysis, depend,");
    with("loud", &[]).exits(2).says("cannot read LOOPLENS_LOG");
}
