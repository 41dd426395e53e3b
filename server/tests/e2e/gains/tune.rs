//! What `tune` keeps, and what it does to the user's tree.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::{FIX_IS_FASTER, looplens, program, run, tree};
use crate::scratch::{Run, Scratch};
use crate::tools::have;

const MAKEFILE: &str =
    "CFLAGS = -O2 -Wall -Werror -Wno-empty-body\napp: a.o\n\t$(CC) $(CFLAGS) -o app a.o\n";
const CMAKE: &str =
    "cmake_minimum_required(VERSION 3.15)\nproject(app C)\nadd_executable(app a.c)\n";
const COMMANDS: &str = "build = 'cc -O2 a.c -o app'\nrun = './app'\n";

#[test]
fn a_gain_is_written_with_its_build_change() {
    for (tool, name, text, change) in [
        ("make", "Makefile", MAKEFILE, Some("-fopenmp")),
        ("cmake", "CMakeLists.txt", CMAKE, Some("OpenMP")),
        ("cc", "looplens.toml", COMMANDS, None),
    ] {
        let Some(scratch) = program("rounds = 20000", FIX_IS_FASTER).filter(|_| have(tool)) else {
            continue;
        };
        let build_file = scratch.write(name, text);
        let report = run(&scratch, "tune --write").exits(0).json();
        assert_eq!(
            (&report["trials"][0]["kept"], &report["edit"]["written"]),
            (&true.into(), &true.into()),
            "{report:#}"
        );
        assert!(report["tuning"]["total"]["speedup"].as_f64().unwrap() > 1.0);
        assert!(
            fs::read_to_string(scratch.path().join("a.c"))
                .unwrap()
                .contains("#pragma omp parallel for")
        );
        let built_by = fs::read_to_string(build_file).unwrap();
        assert!(change.map_or(built_by == text, |words| built_by.contains(words)));
        assert_eq!(tree(&scratch).len(), 3);
    }
}

#[test]
fn what_is_slower_wrong_or_tiny_is_left_alone() {
    for (after, outcome) in
        [("if (WITH_FIX) usleep(1500000)", "no-gain"), ("total += WITH_FIX", "wrong-output")]
    {
        let Some(scratch) = program("rounds = 20000", after) else { return };
        let before = tree(&scratch);
        let report = run(&scratch, "tune a.c --write").exits(0).json();
        assert_eq!(
            (&report["trials"][0]["outcome"], &report["trials"][0]["kept"]),
            (&outcome.into(), &false.into())
        );
        let notes = report["trials"][0]["notes"].to_string();
        assert_eq!(notes.contains("A busy program"), outcome == "no-gain", "{notes}");
        assert!(report["edit"].is_null() && tree(&scratch) == before);
    }
    let scratch = Scratch::new();
    scratch.copy("gains/tiny.c");
    let report = run(&scratch, "tune tiny.c").exits(0).json();
    assert_eq!(report["tuning"]["skipped"][0]["reason"], "too small to pay");
    assert!(report["trials"].as_array().unwrap().iter().all(|trial| trial["kind"] != "openmp"));
}

/// Each pragma moves the lines below it: the first one changes the output, and the others the sleep.
const SMALL_GAINS: &str = r#"#include "common.h"
static double a[6000], b[2000], c[2000];
int main(void) {
    for (int i = 0; i < 6000; i++) for (int k = 0; k < 6000; k++) a[i] = 1 / (1 + i + a[i]);
    int line = __LINE__;
    for (int i = 0; i < 2000; i++) for (int k = 0; k < 6000; k++) b[i] = 1 / (2 + i + b[i]);
    for (int i = 0; i < 2000; i++) for (int k = 0; k < 6000; k++) c[i] = 1 / (3 + i + c[i]);
    usleep(__LINE__ - line == 3 ? 990000 : 0);
    printf("%d %f\n", line, a[1] + b[1] + c[1]);
}
"#;

#[test]
fn small_gains_are_timed_together_and_a_wrong_one_is_singled_out() {
    let Some(scratch) = program("", "") else { return };
    scratch.write("a.c", SMALL_GAINS);
    let report = run(&scratch, "tune a.c").exits(0).json();
    let trials = report["trials"].as_array().unwrap();
    let of = |line: u64| trials.iter().find(|it| it["line"] == line).expect("a trial");
    assert_eq!((&of(4)["outcome"], &of(4)["kept"]), (&"wrong-output".into(), &false.into()));
    assert!(of(4)["fixes_together"].is_null(), "{trials:#?}");
    assert!(of(6)["kept"] == true && of(6)["fixes_together"] == 2, "{trials:#?}");
    assert!(report["tuning"]["total"]["speedup"].as_f64().unwrap() > 1.0);
}

/// Returns once the fix has been built, and is being timed.
fn tuning(scratch: &Scratch) -> (Child, impl Iterator<Item = String> + use<>) {
    let mut command = looplens(scratch, "tune a.c --write");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("Timing both")));
    (child, lines)
}

#[test]
fn a_file_that_changes_meanwhile_is_not_written() {
    let Some(scratch) = program("rounds = 20000", FIX_IS_FASTER) else { return };
    let (mut child, mut lines) = tuning(&scratch);
    let edited = fs::read_to_string(scratch.path().join("a.c")).unwrap() + "/* mine */\n";
    let path = scratch.write("a.c", &edited);
    assert!(lines.any(|line| line.contains("a.c changed after the fix was made")));
    assert_eq!(
        (child.wait().unwrap().code(), fs::read_to_string(path).unwrap()),
        (Some(2), edited)
    );
}

#[test]
fn an_interrupt_leaves_the_tree_as_it_was() {
    let Some(scratch) =
        program("rounds = 20000; fclose(fopen(\"out\", \"w\"))", "while (WITH_FIX) pause()")
    else {
        return;
    };
    let before = tree(&scratch);
    let (mut child, lines) = tuning(&scratch);
    Run::of(scratch.command("sh").args(["-c", &format!("kill -INT {}", child.id())])).exits(0);
    assert!(lines.last().unwrap().contains("cancelled"));
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert!(tree(&scratch) == before);
}

#[test]
fn a_transformation_goes_in_beneath_the_threads() {
    let walk = "static float m[1024][4096];\nint main(int n, char **v) {\n    for (int t = 0; t < 4; t++, n++)\n        \
        for (int j = 0; j < 4096; j++)\n            for (int i = 0; i < 1024; i++) m[i][j] = m[i][j] / 2 + n;\n    \
        AFTER;\n    printf(\"%f\\n\", m[5][7]);\n}\n";
    let Some(scratch) = program("", "") else { return };
    scratch.write(
        "a.c",
        format!(
            "#include \"common.h\"\n{}",
            walk.replace("AFTER", "if (!WITH_FIX) usleep(400000)")
        ),
    );
    let report = run(&scratch, "tune a.c").exits(0).json();
    let trials = report["trials"].as_array().unwrap();
    let interchange = trials
        .iter()
        .find(|it| it["kind"] == "interchange")
        .unwrap_or_else(|| panic!("{trials:#?}"));
    assert_eq!(
        (&interchange["verified"], &interchange["kept"]),
        (&true.into(), &true.into()),
        "{trials:#?}"
    );
    let diff = report["edit"]["diff"].as_str().unwrap();
    assert!(
        diff.split_once("#pragma omp parallel for")
            .unwrap()
            .1
            .lines()
            .any(|line| line.contains("int i = 0")),
        "{diff}"
    );
}
