//! Until the build has told its flags, code that hangs on them is not judged, and all other code is.

use crate::scratch::Scratch;

const MAKEFILE: (&str, &str) =
    ("Makefile", "ON = LAGGED\nCFLAGS = $(ON:%=-DUSE_%) -DN=$(SIZE)\napp: a.c\n");

fn project(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    files.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
    scratch
}

/// The first file is analysed. A loop's line ends in `// ` and its verdict, or in `// on ` and what
/// its reason must name.
#[track_caller]
fn check(files: &[(&str, &str)], arguments: &[&str]) {
    let (name, text) = files[0];
    let command = [&["analyze", "--format", "json", name], arguments].concat();
    let report = project(files).looplens(&command).exits(0).json();
    let mut faults = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let Some((_, expected)) = line.split_once("// ") else { continue };
        let mut loops = report["loops"].as_array().unwrap().iter();
        let found = loops.find(|it| it["line"] == number).expect(line);
        let holds = match expected.strip_prefix("on ") {
            Some(cause) => {
                found["verdict"] == "unknown" && found["summary"].to_string().contains(cause)
            }
            None => found["verdict"] == expected,
        };
        faults.extend((!holds).then(|| format!("{line}\n    is {}", found["summary"])));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

const BRANCHES: &str = "\
#include <stdio.h>
int a[99], b[99];
void f(int n) {
    int i;
    for (i = 1; i < 99; i++) { // on LAGGED
#ifdef LAGGED
        a[i] = a[i - 1];
#else
        a[i] = i;
#endif
    }
    for (i = 1; i < 99; i++) { // on USE_LAG
        a[i] = i;
#if defined(__GNUC__)
#if USE_LAG > 0
        a[i] += a[i - 1];
#endif
#endif
    }
    for (i = 1; i < 99; i++) // on LAGGED
        a[i] = i
#if defined UNHEARD_OF
#elif defined LAGGED
            + a[i - 1]
#endif
            ;
    for (i = 1; i < 99; i++) { // independent
        a[i] = i;
#if defined(UNHEARD_OF) || defined(_WIN32) && defined(LAGGED)
        a[i] += a[i - 1];
#endif
    }
#ifdef LAGGED
    printf(\"%d %d\\n\", n, a[i]);
#endif
    for (i = 0; i < n; i++) b[i] = a[i]; // independent
#ifndef LAGGED
    for (i = 0; i < 99; i++) b[i] = a[i]; // independent
#endif
}
void g(void) {
    int lag = 0, i = 1;
#ifdef LAGGED
    lag = 1;
#endif
    for (int j = 1; j < 99; j++) a[j] = a[j - lag] + 1; // dependent
    while (i < 99) { // on LAGGED
        a[i] = i;
#ifdef LAGGED
        a[i] += a[i - 1];
#endif
        i++;
    }
}
";

#[test]
fn a_branch_that_the_build_might_take_costs_only_the_loops_that_it_touches() {
    check(&[("a.c", BRANCHES), MAKEFILE], &[]);
    check(&[("a.c", &BRANCHES.replace('\n', "\r\n")), MAKEFILE], &[]);
}

#[test]
fn the_reason_says_how_to_find_out_and_the_users_flags_settle_a_macro() {
    let scratch = project(&[("a.c", BRANCHES), MAKEFILE]);
    let first = |more: &[&str]| {
        let command = [&["analyze", "--format", "json", "a.c"], more].concat();
        scratch.looplens(&command).exits(0).json()["loops"][0].clone()
    };
    let reason = first(&[])["reasons"][0].to_string();
    assert!(reason.contains("LAGGED") && reason.contains("--build"), "{reason}");
    assert_eq!(first(&["--cflags", "-ULAGGED"])["verdict"], "independent");
    assert_eq!(first(&["--cflags", "-DLAGGED"])["verdict"], "dependent");
    std::fs::remove_file(scratch.path().join("Makefile")).unwrap();
    assert_eq!(first(&[])["verdict"], "independent");
}

#[test]
fn doubt_passes_through_macros_declarations_and_calls() {
    let header = "\
#ifndef KERNEL_H
#define KERNEL_H
#ifdef LAGGED
#define BACK(i) ((i) - 1)
#define MODE slow
#define TRACE(x) (calls += x)
#define API __attribute__((visibility(\"default\")))
#define APART
typedef char cell;
static inline int next(int i) { return calls++; }
#else
#define BACK(i) (i)
#define MODE fast
#define TRACE(x)
#define API
#define APART restrict
typedef int cell;
static inline int next(int i) { return i; }
#endif
#define AT(i) a[BACK(i)]
#define JOIN(x, y) x##y
#define PICK(x, y) JOIN(x, y)
struct point {
    int x;
#ifdef LAGGED
    int *y;
#else
    int y[1];
#endif
};
#endif
";
    let source = "\
int a[99], calls, step_fast(int), step_slow(int);
#include \"kernel.h\"
cell c[99];
struct point p[99];
int step_fast(int i) { return i; }
API int twice(int i) { return 2 * i; }
API void f(void) {
    for (int i = 1; i < 99; i++) a[i] = AT(i); // on LAGGED
    for (int i = 1; i < 99; i++) a[i] = next(i); // on LAGGED
    for (int i = 1; i < 99; i++) { a[i] = i; TRACE(i); } // on LAGGED
    for (int i = 1; i < 99; i++) a[i] = PICK(step_, MODE)(i); // on LAGGED
    for (int i = 1; i < 99; i++) c[i] = 0; // on LAGGED
    for (int i = 1; i < 99; i++) p[i].y[0] = i; // on LAGGED
    for (int i = 1; i < 99; i++) p[i].x = twice(i); // independent
    for (int i = 1; i < 99; i++) { int c = i; a[i] = c; } // independent
}
void copy(int *APART to, int *APART from) {
    for (int i = 0; i < 99; i++) to[i] = from[i]; // conditional
}
";
    check(&[("a.c", source), ("kernel.h", header), MAKEFILE], &[]);
}

#[test]
fn a_size_that_the_build_might_set_is_some_number() {
    let source = "\
#ifndef N
#define N 50
#endif
#define AT(i, j) ((i) * N + (j))
static double a[N][N], b[N * N], c[999];
void f(void) {
    for (int i = 0; i < N; i++) // independent
        for (int j = 0; j < N; j++) a[i][j] = b[AT(i, j)];
    for (int i = 0; i < N; i++) // independent
        for (int j = 0; j < N; j++) b[AT(i, j)] = i;
    for (int i = 0; i < N; i++) c[i + 50] = c[i]; // dependent
    for (int i = 0; i < 50; i++) c[i + N] = c[i]; // on N
}
";
    check(&[("a.c", source), MAKEFILE], &[]);
    let scratch = project(&[("a.c", source), MAKEFILE]);
    let notes =
        scratch.looplens(&["analyze", "--format", "json"]).exits(0).json()["notes"].to_string();
    assert!(notes.contains("The value of N is not settled"), "{notes}");
}

#[test]
fn a_choice_of_precision_matters_only_beside_memory_of_the_other_type() {
    let source = |more: &str, verdict: &str| {
        format!(
            "#ifdef LAGGED\ntypedef float real;\n#else\ntypedef double real;\n#endif\n{more}\n\
             void f(real *p) {{\nfloat half = 0.5f;\n\
             for (int i = 0; i < 99; i++) p[i] = half * weights[i + 1]; // {verdict}\n}}\n"
        )
    };
    check(&[("a.c", &source("int weights[100];", "independent")), MAKEFILE], &[]);
    check(&[("a.c", &source("float weights[100];", "on LAGGED")), MAKEFILE], &[]);
}

#[test]
fn a_name_that_the_build_defines_is_in_doubt_without_any_test() {
    let source = "\
int a[99];
int next(int i) { return i; }
void f(void) {
    for (int i = 1; i < 99; i++) a[i] = next(i); // on next
    for (int i = 1; i < 99; i++) a[i] = i; // independent
}
";
    check(&[("a.c", source), ("build.sh", "cc -Dnext=counting a.c\n")], &[]);
}

#[test]
fn the_build_may_choose_a_header_a_keyword_or_a_statement() {
    let source = "\
#ifndef CHOSEN
#define CHOSEN \"plain.h\"
#endif
#include CHOSEN
#ifndef STORAGE
#define STORAGE
#endif
#ifndef HOOK
#define HOOK
#endif
int a[99], calls;
void f(void) {
    for (int i = 1; i < 99; i++) a[i] = a[i - LAG]; // on CHOSEN
    for (int i = 1; i < 99; i++) { STORAGE int t; t = i; a[i] = t; } // on STORAGE
    for (int i = 1; i < 99; i++) { a[i] = i; HOOK } // on HOOK
}
";
    let makefile = ("Makefile", "CFLAGS = -DCHOSEN=$(H) -DSTORAGE=$(S) -DHOOK='calls++;'\n");
    check(&[("a.c", source), ("plain.h", "#define LAG 0\n"), makefile], &[]);
}

#[test]
fn hidden_code_weakens_what_the_whole_program_shows() {
    let source = |hidden: &str, verdict: &str| {
        format!(
            "#include <stdio.h>\nstatic int a[99], b[99];\nstatic void copy(int *to, int *from) {{\n\
             for (int i = 0; i < 98; i++) to[i + 1] = from[i]; // {verdict}\n}}\n\
             int main(void) {{\n copy(a, b);\n#ifdef LAGGED\n{hidden}\n#endif\n}}\n"
        )
    };
    check(&[("a.c", &source("copy(a, a);", "conditional")), MAKEFILE], &[]);
    check(&[("a.c", &source("printf(\"%d\", a[1]);", "independent")), MAKEFILE], &[]);
}

#[test]
fn hidden_code_may_read_a_last_value_or_skip_an_assignment() {
    let source = "\
#include <stdio.h>
int a[99];
void f(void) {
    int t;
    for (int i = 0; i < 99; i++) { t = 2 * i; a[i] = t; }
#ifdef LAGGED
    printf(\"%d\", t);
#endif
}
void g(void) {
    int lag = 1;
    do {
#ifdef LAGGED
        break;
#endif
        lag = 0;
    } while (0);
    for (int i = 1; i < 99; i++) a[i] = a[i - lag] + 1; // dependent
}
";
    check(&[("a.c", source), MAKEFILE], &[]);
    let diff = project(&[("a.c", source), MAKEFILE]).looplens(&["fix", "a.c:5"]).exits(0).stdout;
    assert!(diff.contains("lastprivate(t)"), "{diff}");
}

#[test]
fn a_header_that_the_users_flags_force_is_followed_too() {
    let first = ("first.h", "#ifdef LAGGED\n#define BACK(i) ((i) - 1)\n#endif\n");
    check(
        &[("a.c", &including("", "on LAGGED")), first, MAKEFILE],
        &["--cflags", "-include first.h"],
    );
}

#[test]
fn a_definition_that_may_be_replaced_is_in_doubt_for_other_files_too() {
    let caller = "int a[99], next(int);\nint main(void) {\n\
        for (int i = 0; i < 99; i++) a[i] = next(i); // on LAGGED\n}\n";
    let callee = "#ifdef LAGGED\nint n, next(int i) { return n++; }\n#else\n\
        int next(int i) { return i; }\n#endif\n";
    check(
        &[("a.c", caller), ("b.c", callee), ("Makefile", "app: a.c b.c\n\tcc -DLAGGED $^\n")],
        &[],
    );
}

#[test]
fn overloads_members_and_assertions_of_cpp() {
    let source = "\
#include <cassert>
int calls, a[99];
int weight(long i) { return 1; }
#ifdef LAGGED
int weight(int i) { return calls++; }
#endif
struct Guard {
    int held;
#ifndef NDEBUG
#else
    ~Guard() { calls++; }
#endif
};
struct Grid {
    int cells[99];
#ifdef LAGGED
    int seen;
#endif
    void fill() {
        for (int i = 0; i < 99; i++) cells[i] = i; // independent
    }
};
void f(Grid &grid) {
    int t = 0;
    grid.fill();
    for (int i = 0; i < 99; i++) a[i] = weight(i); // on LAGGED
    for (int i = 0; i < 99; i++) { Guard g; a[i] = i; } // on NDEBUG
    for (int i = 0; i < 99; i++) { assert(i >= 0); a[i] = i; } // independent
    for (int i = 0; i < 99; i++) { assert((t = 1)); a[i] = t++; } // on NDEBUG
}
";
    check(
        &[("a.cpp", source), ("CMakeLists.txt", "target_compile_definitions(a PUBLIC LAGGED)\n")],
        &[],
    );
}

fn including(directive: &str, cause: &str) -> String {
    format!(
        "{directive}\n#ifndef BACK\n#define BACK(i) (i)\n#endif\nint a[99];\nvoid f(void) {{\n\
         for (int i = 1; i < 99; i++) a[i] = a[BACK(i)] + 1; // {cause}\n\
         for (int i = 1; i < 99; i++) a[i] = i; // independent\n}}\n"
    )
}

#[test]
fn a_header_that_is_missing_guessed_or_skipped_is_in_doubt() {
    let (same, lagged) = ("#define BACK(i) (i)\n", "#define BACK(i) ((i) - 1)\n");
    let source = |cause| including("#include \"options.h\"", cause);
    check(&[("a.c", &source("on options.h"))], &[]);
    check(&[("a.c", &source("on options.h")), ("options.h.in", "#cmakedefine BACK\n")], &[]);
    check(&[("a.c", &source("independent")), ("options.h.in", "#cmakedefine OTHER\n")], &[]);
    let near = ("src/inc/options.h", same);
    check(&[("src/a.c", &source("independent")), near], &[]);
    check(&[("src/a.c", &source("on options.h")), near, ("far/options.h", lagged)], &[]);
    let skipped = including("#ifdef LAGGED\n#include \"options.h\"\n#endif", "on LAGGED");
    check(&[("a.c", &skipped), ("options.h", lagged), MAKEFILE], &[]);
}

#[test]
fn a_header_that_autoconf_writes_has_only_what_its_input_names() {
    let source = |cause| including("#ifdef HAVE_CONFIG_H\n#include \"config.h\"\n#endif", cause);
    let input = "AC_CONFIG_HEADERS([config.h])\n";
    check(&[("a.c", &source("independent")), ("configure.ac", input)], &[]);
    let input = format!("{input}AC_DEFINE([BACK], [before])\n");
    check(&[("a.c", &source("on BACK")), ("configure.ac", &input)], &[]);
}

#[test]
fn a_header_left_from_an_earlier_configuration_is_in_doubt_where_its_template_differs() {
    let source = "\
#include \"types.h\"
plain a[99];
chosen b[99];
void f(void) {
    for (int i = 0; i < 99; i++) a[i] = i; // independent
    for (int i = 0; i < 99; i++) b[i] = i; // on types.h
}
";
    let header = ("types.h", "typedef int plain;\ntypedef long chosen;\n");
    let template = ("types.h.in", "typedef int plain;\ntypedef @TYPE@ chosen;\n");
    check(&[("a.c", source), header, template, MAKEFILE], &[]);
}

#[test]
fn a_header_by_itself_hangs_on_what_its_includers_define() {
    let user = ("a.c", "#define BACK(i) ((i) - 1)\n#include \"k.h\"\n");
    check(&[("k.h", &including("", "on BACK")), user], &[]);
}
