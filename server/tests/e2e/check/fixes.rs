//! What a run does to a loop's fixes, and how long that lasts.

use serde_json::json;

use super::{analyzed, check, edit, list, place};
use crate::scratch::{Run, Scratch};

#[test]
fn an_indirect_update_gets_a_fix_only_from_an_input_that_does_not_collide() {
    let scratch = Scratch::new();
    scratch.copy("check/update.c");
    let at = place(&scratch, "update.c", "for (");
    assert_eq!(analyzed(&scratch, &at)["verdict"], "unknown");

    let colliding = &check(&scratch, &[&at], &["--", "2"]).exits(1).json()["loops"][0];
    let first = &colliding["observed"]["dependences"][0];
    assert_eq!([&first["kind"], &first["variable"]], ["read-after-write", "cells"]);
    assert_eq!(
        [&first["lines"], &first["iterations"], &first["distance"]],
        [&json!([19, 18]), &json!([0, 512]), &json!(512)]
    );
    scratch.looplens(&["fix", &at, "--unsafe"]).exits(1);

    let clean = scratch.looplens(&["check", &at, "--", "3"]).exits(0).stdout;
    assert!(
        clean.contains("no dependence seen in 1024 iterations") && !clean.contains("independent"),
        "{clean}"
    );
    assert_eq!(analyzed(&scratch, &at)["verdict"], "unknown");
    scratch.looplens(&["fix", &at]).exits(1).says("--unsafe");
    let output = |flags: &[&str]| {
        Run::of(scratch.command("cc").args(flags).arg("update.c")).exits(0);
        Run::of(scratch.command("./a.out").arg("3").env("OMP_NUM_THREADS", "3")).exits(0).stdout
    };
    let serial = output(&[]);
    scratch.looplens(&["fix", &at, "--unsafe", "--write"]).exits(0);
    let fixed = std::fs::read_to_string(scratch.path().join("update.c")).unwrap();
    assert!(fixed.contains("#pragma omp parallel for reduction(+:total)"), "{fixed}");
    assert_eq!(output(&["-fopenmp"]), serial);
}

#[test]
fn a_rotation_collides_unless_it_turns_by_right_angles() {
    let scratch = Scratch::new();
    scratch.copy("samples/rotate.cpp");
    edit(&scratch, "rotate.cpp", "make_rings(1400)", "make_rings(60)");
    let at = place(&scratch, "rotate.cpp", "y < source.height");

    let quarters = &check(&scratch, &[&at], &["--", "4"]).exits(0).json()["loops"][0];
    assert_eq!([&quarters["observed"]["iterations"], &quarters["observed"]["entries"]], [240, 4]);
    assert_eq!(quarters["observed"]["complete"], true);
    assert_eq!(
        [&quarters["fixes"][0]["kind"], &quarters["fixes"][0]["safety"]],
        ["openmp", "unsafe"]
    );

    let eighths = &check(&scratch, &[&at], &["--", "8"]).exits(1).json()["loops"][0];
    let [only] = list(&eighths["observed"]["dependences"]) else { panic!("{eighths}") };
    assert_eq!([&only["kind"], &only["variable"]], ["write-after-write", "result.pixels"]);
    assert_eq!(only["lines"], json!([35, 35]));
    assert_eq!(eighths["fixes"], json!([]));
}

#[test]
fn a_result_follows_its_lines_and_goes_stale_with_the_loop_or_a_callee() {
    let scratch = Scratch::new();
    scratch.copy("check/update.c");
    check(&scratch, &[place(&scratch, "update.c", "for (")], &[]).exits(0);
    let state = || {
        let found = analyzed(&scratch, &place(&scratch, "update.c", "for ("));
        (found["observed"]["stale"].as_bool().unwrap(), list(&found["fixes"]).len())
    };
    edit(&scratch, "update.c", "#define", "int unrelated(void) { return 1; }\n\n#define");
    assert_eq!(state(), (false, 1));
    for (old, new) in [("value / 2", "value / 3"), ("old / 4", "old / 5")] {
        edit(&scratch, "update.c", old, new);
        assert_eq!(state(), (true, 0), "{new}");
        edit(&scratch, "update.c", new, old);
        assert_eq!(state(), (false, 1), "{old}");
    }
}

#[test]
fn a_run_that_contradicts_a_proof_withdraws_every_fix() {
    let scratch = Scratch::new();
    // The proof takes `restrict` at its word, and the caller breaks it.
    let program = "void shift(int *restrict to, int *restrict from, int n) {\n\
        for (int i = 0; i < n; i++) to[i] = from[i] + 1;\n}\n\
        void (*volatile call)(int *, int *, int) = shift;\n\
        int main(void) { static int a[99]; call(a + 1, a, 98); return 0; }\n";
    scratch.write("a.c", program);
    scratch.looplens(&["fix", "a.c:2"]).exits(0);
    let run = scratch.looplens(&["check", "a.c:2"]).exits(1).says("LOOPLENS IS WRONG");
    assert!(run.stdout.contains("looplens is wrong"), "{}", run.stdout);

    let found = analyzed(&scratch, "a.c:2");
    assert_eq!([&found["verdict"], &found["fixes"]], [&json!("dependent"), &json!([])]);
    for command in ["fix", "verify"] {
        scratch.looplens(&[command, "a.c:2"]).exits(1).says("contradicts");
    }
    let report = scratch.looplens(&["analyze", "a.c", "--format=json"]).json();
    assert_eq!(report["diagnostics"][0]["code"], "wrong-verdict");
}

#[test]
fn the_first_stored_format_is_still_read() {
    let scratch = Scratch::new();
    scratch.copy("check/update.c");
    scratch.write(
        ".looplens/checks.json",
        std::fs::read(crate::fixtures::path("formats/checks-1.json")).unwrap(),
    );
    let observed = &analyzed(&scratch, "update.c:17")["observed"];
    assert_eq!(
        [&observed["stale"], &observed["dependences"][0]["lines"]],
        [&json!(false), &json!([19, 18])]
    );

    scratch.write(".looplens/checks.json", r#"{"version":2}"#);
    scratch.looplens(&["check", "update.c:17"]).exits(2).says("newer");
}
