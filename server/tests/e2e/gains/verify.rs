//! What `verify` accepts, and what it rejects.

use std::process::Stdio;

use super::{FIX_IS_FASTER, assert_rejected, looplens, program, run, trial};
use crate::scratch::{Run, Scratch};

#[test]
fn a_fix_that_changes_the_output_is_rejected() {
    let scratch = Scratch::new();
    let text = std::fs::read_to_string(crate::fixtures::path("samples/pi.c")).unwrap();
    scratch.write("pi.c", text.replace("%.2f\\n\", 4.0 * inside / trials", "%ld\\n\", inside"));
    let trial = trial(&scratch, "verify pi.c:10 -- 1000000", 1);
    assert_eq!(trial["safety"], "unsafe");
    assert_rejected(&trial, "wrong-output", "standard output, line 1: `pi is about 785");
}

#[test]
fn a_written_file_and_the_exit_status_count_too() {
    for (after, words) in [
        (
            "FILE *f = fopen(\"old.txt\", \"a\"); fprintf(f, \"%d\\n\", WITH_FIX); fclose(f)",
            "old.txt, line 2: `0` became `1`",
        ),
        ("if (WITH_FIX) fclose(fopen(\"new.txt\", \"w\"))", "new.txt is written only with the fix"),
        ("if (WITH_FIX) abort()", "succeeded before, and crashed with SIGABRT"),
        ("total += WITH_FIX * 1e-8", "standard output, line 1"),
    ] {
        let Some(scratch) = program("rounds = 1", after) else { return };
        scratch.write("old.txt", "kept\n");
        assert_rejected(&trial(&scratch, "verify a.c:9", 1), "wrong-output", words);
    }
}

#[test]
fn a_program_that_fails_anyway_is_said_to() {
    let Some(scratch) = program("rounds = 20000", "printf(\"%.9f\\n\", total); return 3") else {
        return;
    };
    let trial = trial(&scratch, "verify a.c:9", 0);
    assert_eq!(trial["notes"][0], "The unchanged program exited with status 3");
}

#[test]
fn a_timing_is_ignored_even_if_serial_runs_agree_on_it() {
    let after = format!(
        "{FIX_IS_FASTER}; printf(\"%s took %ld s\\n\", argv[0], clock() / 1000000 + WITH_FIX)"
    );
    let Some(scratch) = program("if (scanf(\"%d\", &rounds) != 1) return 3", &after) else {
        return;
    };
    let input = std::fs::File::open(scratch.write("input", "20000")).unwrap();
    let report =
        Run::of(looplens(&scratch, "verify a.c:9").stdin(Stdio::from(input))).exits(0).json();
    let trial = &report["trials"][0];
    assert_eq!(trial["outcome"], "faster");
    assert!(
        trial["ignored"][0].as_str().unwrap().starts_with("standard output: line 1"),
        "{trial:#}"
    );
    assert!(trial["low"].as_f64().unwrap() <= trial["speedup"].as_f64().unwrap());
    assert_eq!(trial["predicted"]["threads"], 2);
}

#[test]
fn a_rounding_fix_is_held_to_the_tolerance() {
    let Some(scratch) =
        program("rounds = 1", "total += WITH_FIX * 1e-5; if (WITH_FIX) usleep(200000)")
    else {
        return;
    };
    let accepted = trial(&scratch, "verify a.c:11", 0);
    assert_eq!((&accepted["safety"], &accepted["verified"]), (&"rounding".into(), &true.into()));
    assert!(accepted["compared"].as_str().unwrap().contains("1e-4"));
    assert!(accepted["notes"][0].as_str().unwrap().contains("almost no time"));
    scratch.write("looplens.toml", "tolerance = 1e-8");
    assert_rejected(&trial(&scratch, "verify a.c:11", 1), "wrong-output", "line 1");
}

#[test]
fn the_compilers_error_and_a_hang_are_told() {
    let Some(scratch) = program("rounds = 1", "_Static_assert(!WITH_FIX, \"no threads here\")")
    else {
        return;
    };
    let failed = trial(&scratch, "verify a.c:9", 1);
    assert_rejected(&failed, "build-failed", "no threads here");
    assert!(!failed["reason"].as_str().unwrap().contains(".looplens"));

    let Some(scratch) = program("rounds = 1", "while (WITH_FIX) pause()") else { return };
    scratch.write("looplens.toml", "timeout = 2");
    assert_rejected(&trial(&scratch, "verify a.c:9", 1), "no-gain", "stopped after 2 s");
}

#[test]
fn a_test_command_can_be_the_judge() {
    let after = "printf(\"threads %d\\n\", WITH_FIX); fclose(fopen(\"made\", \"w\")); if (WITH_FIX) usleep(200000)";
    let Some(scratch) = program("rounds = 1", after) else { return };
    let judge = |test: &str| scratch.write("looplens.toml", format!("test = '{test}'"));
    judge(r#"test -f made && grep -q total "$LOOPLENS_STDOUT""#);
    assert_eq!(trial(&scratch, "verify a.c:9", 0)["verified"], true);
    judge(r#""$LOOPLENS_PROGRAM" | grep -q "threads 0""#);
    assert_rejected(
        &trial(&scratch, "verify a.c:9", 1),
        "wrong-output",
        "the test command exited with status 1",
    );
    judge("false");
    run(&scratch, "verify a.c:9").exits(2).says("on the unchanged program");
}
