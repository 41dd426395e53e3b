//! `looplens analyze` and `looplens fix`, as scripts see them.

use std::fs;

use serde_json::json;

use crate::scratch::Scratch;

const LOOPS: &str = "\
double a[99], b[99][99];
int at[99];
double f(void) {
    double sum = 0;
    for (int i = 0; i < 99; i++) sum += a[i];
    for (int i = 1; i < 99; i++) a[i] = a[i - 1];
    for (int i = 0; i < 99; i++) a[at[i]] = i;
    for (int i = 0; i < 99; i++) for (int j = 0; j < 99; j++) b[i][j] = 0;
    return sum;
}
";

const RACY: &str = "\
int a[99];
void f(int t) {
#pragma omp parallel for shared(t) // fill
    for (int i = 0; i < 99; i++) {
        t = i * i;
        a[i] = t;
    }
}
";

fn with(name: &str, text: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(name, text);
    scratch
}

/// The file `a.c` after `fix --write` on one of its lines.
fn fixed(text: &[u8], line: u32) -> Vec<u8> {
    let scratch = with("a.c", text);
    scratch.looplens(&["fix", &format!("a.c:{line}"), "--write"]).exits(0);
    fs::read(scratch.path().join("a.c")).unwrap()
}

#[test]
fn the_json_report_has_the_documented_fields() {
    let report = with("src/a.c", LOOPS).looplens(&["analyze", "--format", "json"]).exits(0).json();
    let [sum, carried, scatter, ..] = &report["loops"].as_array().unwrap()[..] else { panic!() };
    for (field, value) in [
        ("file", json!("src/a.c")),
        ("line", json!(5)),
        ("column", json!(5)),
        ("end_line", json!(5)),
        ("function", json!("f")),
        ("verdict", json!("independent")),
        ("reductions", json!([{"variable": "sum", "operator": "+"}])),
    ] {
        assert_eq!(sum[field], value);
    }
    assert_eq!([&sum["fixes"][0]["kind"], &sum["fixes"][0]["safety"]], ["openmp", "rounding"]);
    assert_eq!([&carried["verdict"], &carried["reasons"][0]["variable"]], ["dependent", "a"]);
    assert_eq!(carried["reasons"][0]["lines"][0], 6);
    assert!(scatter["conditions"][0]["message"].as_str().unwrap().contains("at"));
}

#[test]
fn a_folder_is_analysed_past_a_bad_file_and_without_its_build_output() {
    let scratch = with("b.c", LOOPS);
    scratch.write("a.c", b"\xFF\xFE");
    scratch.write("out/CMakeCache.txt", "");
    scratch.write("out/probe.c", LOOPS);
    let run = scratch.looplens(&["analyze"]).exits(2).says("a.c is saved as UTF-16");
    assert!(run.stdout.contains("b.c:5:5: independent iterations"), "{}", run.stdout);
    assert!(run.stdout.contains("5 loops in 1 file: 3 independent, 1 conditional, 1 dependent."));
}

#[test]
fn a_race_is_a_sarif_warning_and_its_fix_mends_the_pragma() {
    let log = with("a b.c", RACY).looplens(&["analyze", "--format", "sarif"]).exits(0).json();
    let result = &log["runs"][0]["results"][0];
    assert_eq!([&result["ruleId"], &result["level"]], ["omp-race", "warning"]);
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "a%20b.c");
    assert_eq!(place["region"]["startLine"], 5);
    for line in 3..=5 {
        assert_eq!(
            fixed(RACY.as_bytes(), line),
            RACY.replace("shared(t)", "private(t)").as_bytes()
        );
    }
}

#[test]
fn fix_prints_a_diff_and_changes_nothing_unless_asked() {
    let scratch = with("a.c", LOOPS);
    let run = scratch.looplens(&["fix", "a.c:5"]).exits(0).says("-fopenmp");
    assert!(run.stdout.starts_with("--- a/a.c\n+++ b/a.c\n"), "{}", run.stdout);
    assert!(run.stdout.contains("\n+    #pragma omp parallel for reduction(+:sum)\n"));
    assert_eq!(fs::read_to_string(scratch.path().join("a.c")).unwrap(), LOOPS);
}

#[test]
fn fix_says_why_it_has_nothing_to_offer() {
    let scratch = with("a.c", LOOPS);
    let refused = scratch.looplens(&["fix", "a.c:6", "--format", "json"]).exits(1);
    assert_eq!(refused.json()["loops"][0]["verdict"], "dependent");
    scratch.looplens(&["fix", "a.c:7"]).exits(1).says("--unsafe");
    scratch.looplens(&["fix", "a.c:7", "--unsafe"]).exits(0).says("unsafe unless");
    scratch.looplens(&["fix", "a.c:5", "--kind", "rayon"]).exits(1).says("--kind");
    scratch.looplens(&["fix", "a.c:3"]).exits(2).says("The nearest starts on line 5");
    scratch.looplens(&["fix", "a.c"]).exits(2).says("main.c:12");
}

#[test]
fn a_column_picks_among_the_loops_of_a_line() {
    let scratch = with("a.c", LOOPS);
    let column = |at| {
        scratch.looplens(&["fix", at, "--format", "json"]).json()["loops"][0]["column"].clone()
    };
    assert_eq!([column("a.c:8"), column("a.c:8:34"), column("a.c:8:20")], [5, 34, 5]);
}

#[test]
fn a_nest_gets_one_parallel_level() {
    let scratch = with("a.c", fixed(LOOPS.as_bytes(), 8));
    scratch.looplens(&["fix", "a.c:9"]).exits(1).says("parallel already");
    scratch.looplens(&["fix", "a.c:9:34"]).exits(1).says("parallel");
}

#[test]
fn a_fix_keeps_every_other_byte_and_follows_the_files_style() {
    let before = b"\xEF\xBB\xBFint a[9];\r\nint f(int i) { /* caf\xE9 */\r\n\tif (i)\r\n\
        \t\tfor (i = 0; i < 9; i++) // all\r\n\t\t\ta[i] = 0;\r\n\treturn i;\r\n}";
    let after = b"\xEF\xBB\xBFint a[9];\r\nint f(int i) { /* caf\xE9 */\r\n\tif (i) {\r\n\
        \t\ti = 0;\r\n\t\t#pragma omp parallel for lastprivate(i)\r\n\
        \t\tfor (i = 0; i < 9; i++) // all\r\n\t\t\ta[i] = 0;\r\n\t}\r\n\treturn i;\r\n}";
    assert_eq!(fixed(before, 4).escape_ascii().to_string(), after.escape_ascii().to_string());
}

#[test]
fn the_schedule_follows_the_shape_of_the_nest() {
    let pragma = |nest: &str| {
        let text = format!("int b[999][999];\nvoid f(int n) {{\n{nest} b[i][j] = 0;\n}}");
        String::from_utf8(fixed(text.as_bytes(), 3)).unwrap().lines().nth(2).unwrap().to_owned()
    };
    let nest = |outer, inner| {
        format!("for (int i = 0; i < {outer}; i++) for (int j = 0; j < {inner}; j++)")
    };
    assert_eq!(pragma(&nest("n", "n")), "#pragma omp parallel for");
    assert_eq!(pragma(&nest("n", "i")), "#pragma omp parallel for schedule(dynamic, 16)");
    assert_eq!(pragma(&nest("3", "999")), "#pragma omp parallel for collapse(2)");
    assert_eq!(pragma(&nest("3", "n")), "#pragma omp parallel for collapse(2) schedule(guided)");
}

#[test]
fn nothing_is_written_if_one_file_of_a_fix_cannot_be() {
    let scratch = with("a.c", LOOPS);
    let makefile = scratch.write("Makefile", "a: a.c\n\tcc -o a a.c\n");
    let mut permissions = fs::metadata(&makefile).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&makefile, permissions).unwrap();
    scratch.looplens(&["fix", "a.c:5", "--write"]).exits(2).says("Makefile: it is read-only");
    assert_eq!(fs::read_to_string(scratch.path().join("a.c")).unwrap(), LOOPS);
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 2);
}
