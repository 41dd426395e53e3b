//! OpenMP in the build wakes other code, and a build without it ignores pragmas.

use std::fs;

use serde_json::Value;

use crate::scratch::{Run, Scratch};
use crate::tools;

/// The loop is on line 6.
const MAIN: &str = "\
#include <stdio.h>
static long squares[100000];
long other(void);

int main(void) {
    for (int i = 0; i < 100000; i++)
        squares[i] = (long)i * i;
    printf(\"%ld %ld\\n\", squares[77], other());
}
";
const MAKEFILE: &str = "CFLAGS = -O1\napp: main.o other.o\n\t$(CC) $(LDFLAGS) -o $@ $^\n";
const LISTS: &str =
    "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_executable(app main.c other.c)\n";
const BUILDS: [(&str, &str, &str); 2] = [
    ("Makefile", MAKEFILE, "make -B"),
    ("CMakeLists.txt", LISTS, "cmake -B out && cmake --build out && cp out/app ."),
];

fn other(pragma: &str, body: &str) -> String {
    format!(
        "static long b[100000];\nlong other(void) {{\n    long t = 0;\n#pragma omp parallel for{pragma}\n    \
         for (int i = 1; i < 100000; i++) {{ {body} }}\n    return b[99999] + t;\n}}\n"
    )
}

fn project(main: &str, other: &str, (name, text): (&str, &str)) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in [("main.c", main), ("other.c", other), (name, text)] {
        scratch.write(name, text);
    }
    scratch
}

/// What the program prints on four threads, and whether it started them.
fn outcome(scratch: &Scratch, build: &str) -> (String, bool) {
    Run::of(scratch.command("sh").args(["-c", build])).exits(0);
    let settings = [
        ("OMP_NUM_THREADS", "4"),
        ("OMP_DISPLAY_AFFINITY", "true"),
        ("OMP_AFFINITY_FORMAT", "team of %N"),
    ];
    let run = Run::of(scratch.command(scratch.path().join("app")).envs(settings)).exits(0);
    (run.stdout, run.stderr.contains("team of 4"))
}

#[track_caller]
fn fix_keeps_the_result(main: &str, other: &str) {
    for (name, text, build) in
        BUILDS.into_iter().filter(|_| tools::have("make") && tools::have("cmake"))
    {
        for flags in [&[][..], &["--build"]] {
            let scratch = project(main, other, (name, text));
            let (serial, _) = outcome(&scratch, build);
            scratch.looplens(&[&["fix", "main.c:6", "--write"], flags].concat()).exits(0);
            assert_eq!(outcome(&scratch, build), (serial, true), "{name} {flags:?}");
        }
    }
}

fn report(scratch: &Scratch, file: &str) -> Value {
    scratch.looplens(&["analyze", "--format", "json", file]).exits(0).json()
}

#[test]
fn a_racy_pragma_in_another_file_stays_asleep() {
    fix_keeps_the_result(MAIN, &other("", "b[i] = b[i - 1] + 1;"));
}

#[test]
fn code_under_the_openmp_macro_stays_asleep() {
    let tell = "long NAME(void) {\n#ifdef _OPENMP\n    return 1;\n#endif\n    return 0;\n}\n";
    let main = format!(
        "{}{}",
        MAIN.replace("other()", "other() + own()").replace("other(void)", "other(void), own(void)"),
        tell.replace("NAME", "own")
    );
    fix_keeps_the_result(&main, &tell.replace("NAME", "other"));
}

#[test]
fn only_a_pragma_that_is_proved_lets_the_whole_build_have_the_flag() {
    for (pragma, body, is_proved) in [
        ("", "b[i] = i;", true),
        (" schedule(dynamic, 8) reduction(+:t)", "t += i;", true),
        (" reduction(*:t)", "t += i;", false),
        ("", "t += i;", false),
        (" private(t)", "t = i; b[i] = t;", false),
        (" private(t)", "b[i] = t;", false),
    ] {
        let scratch = project(MAIN, &other(pragma, body), ("Makefile", MAKEFILE));
        let diff = scratch.looplens(&["fix", "main.c:6"]).exits(0).stdout;
        assert_eq!(diff.contains("+CFLAGS = -O1 -fopenmp"), is_proved, "{pragma} {body}\n{diff}");
    }
}

#[test]
fn a_racy_pragma_in_the_same_file_makes_the_fix_unsafe() {
    let main = format!("{MAIN}{}", other("", "b[i] = b[i - 1] + 1;"));
    let scratch = project(&main, "int nothing;\n", ("Makefile", MAKEFILE));
    scratch.looplens(&["fix", "main.c:6"]).exits(1).says("unsafe");
    scratch
        .looplens(&["fix", "main.c:6", "--unsafe"])
        .exits(0)
        .says("wakes the pragma at main.c:13");
}

#[test]
fn without_a_build_a_loop_must_hold_with_the_flag_that_its_fix_asks_for() {
    let scratch = Scratch::new();
    let sum = "{\n#ifdef _OPENMP\n squares[i + 1] = 1;\n#endif\n squares[i] = i; }";
    scratch.write("main.c", MAIN.replace("squares[i] = (long)i * i;", sum));
    assert_eq!(report(&scratch, "main.c")["loops"][0]["verdict"], "dependent");

    scratch.write("main.c", format!("{MAIN}#ifdef _OPENMP\n#include <omp.h>\n#endif\n"));
    scratch.looplens(&["fix", "main.c:6"]).exits(0);
    scratch.write("main.c", format!("{MAIN}#ifndef _OPENMP\n#error needs OpenMP\n#endif\n"));
    scratch.looplens(&["fix", "main.c:6"]).exits(0);
    scratch.write("main.c", format!("{MAIN}#ifdef _OPENMP\nint tuned = 1;\n#endif\n"));
    scratch
        .looplens(&["fix", "main.c:6", "--unsafe"])
        .exits(0)
        .says("also changes the code of main.c");
}

#[test]
fn an_ignored_pragma_is_a_diagnostic_whose_fix_turns_openmp_on() {
    if !tools::have("make") {
        return;
    }
    let guarded = other("", "b[i] = i;")
        .replace("#pragma omp parallel for", "#ifdef _OPENMP\n#pragma omp parallel for\n#endif");
    let scratch = project(MAIN, &guarded, ("Makefile", &MAKEFILE.replace("-O1", "-fopenmp-simd")));
    let before = report(&scratch, "other.c");
    assert_eq!(before["diagnostics"][0]["code"], "omp-ignored");
    assert!(!before["loops"][0]["summary"].as_str().unwrap().contains("parallel"));

    scratch.looplens(&["fix", "other.c:7", "--write"]).exits(0).says("Turn OpenMP on");
    assert_eq!(fs::read_to_string(scratch.path().join("other.c")).unwrap(), guarded);
    assert!(outcome(&scratch, "make -B").1);
    let after = report(&scratch, "other.c");
    assert_eq!(after["diagnostics"].as_array().unwrap().len(), 0);
    assert!(after["loops"][0]["summary"].as_str().unwrap().starts_with("parallel"));
}

#[test]
fn only_the_build_tells_whether_a_conditional_flag_counts() {
    if !tools::have("make") {
        return;
    }
    let makefile = format!("{MAKEFILE}ifdef THREADS\nCFLAGS += -fopenmp\nendif\n");
    let scratch = project(MAIN, &other("", "b[i] = i;"), ("Makefile", &makefile));
    assert_eq!(report(&scratch, "other.c")["diagnostics"].as_array().unwrap().len(), 0);
    scratch.looplens(&["analyze", "--build", "other.c"]).exits(0);
    assert_eq!(report(&scratch, "other.c")["diagnostics"][0]["code"], "omp-ignored");
}

#[test]
fn a_serial_stand_in_for_the_runtime_leaves_no_default_fix() {
    let stand_ins = "#ifndef _OPENMP\nKIND int omp_get_thread_num(void) { return 0; }\n#endif\n";
    for (kind, status) in [("", 1), ("static inline", 0)] {
        let scratch = project(MAIN, &stand_ins.replace("KIND", kind), ("Makefile", MAKEFILE));
        scratch.looplens(&["fix", "main.c:6"]).exits(status);
    }
}

#[test]
fn a_pragma_is_found_behind_a_macro_of_the_build_and_in_any_included_file() {
    let racy = other("", "b[i] = b[i - 1] + 1;");
    let guarded =
        racy.replace("#pragma omp parallel for", "#if THREADS\n#pragma omp parallel for\n#endif");
    for text in [&*guarded, "#include \"body.inc\"\n"] {
        let scratch = project(MAIN, text, ("Makefile", &MAKEFILE.replace("-O1", "-DTHREADS")));
        scratch.write("body.inc", &racy);
        let diff = scratch.looplens(&["fix", "main.c:6"]).exits(0).stdout;
        assert!(diff.contains("+main.o: CFLAGS += -fopenmp"), "{diff}");
    }
}

#[test]
fn a_library_that_starts_threads_under_the_macro_does_not_see_it() {
    let scratch = project(MAIN, "#include <Eigen/Core>\n", ("Makefile", MAKEFILE));
    assert!(
        !scratch
            .looplens(&["fix", "main.c:6"])
            .exits(0)
            .stdout
            .contains("+CFLAGS = -O1 -fopenmp\n")
    );
    fs::remove_file(scratch.path().join("Makefile")).unwrap();
    scratch
        .looplens(&["fix", "main.c:6"])
        .exits(0)
        .says("the rounding of sums in Eigen may change");
}

#[test]
fn a_file_that_the_build_leaves_out_has_no_ignored_pragma() {
    let scratch = project(MAIN, "", ("Makefile", MAKEFILE));
    scratch.write("demo.c", other("", "b[i] = i;"));
    assert_eq!(report(&scratch, "demo.c")["diagnostics"].as_array().unwrap().len(), 0);
}
