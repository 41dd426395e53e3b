//! Whatever goes wrong, the message has the cause and the cure, and no samples are lost.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use super::*;
use crate::tools::have;

fn ending_with(code: &str) -> Option<Scratch> {
    let scratch = have("gcc").then(Scratch::new)?;
    scratch.write("spin.c", SPIN.replace("/* end */", code));
    Some(scratch)
}

#[test]
fn targets_that_cannot_run_are_named() {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "");
    scratch.looplens(&["survey", "absent"]).exits(2).says("absent does not exist");
    scratch.looplens(&["survey", "notes.txt"]).exits(2).says("neither an executable");
    scratch.looplens(&["report"]).exits(2).says("Run `looplens survey` first");
}

#[test]
fn a_half_typed_file_fails_to_build_with_the_first_error() {
    let Some(scratch) = ending_with("for (int i = 0; i <") else { return };
    let run = scratch.looplens(&["survey", "spin.c"]).exits(2);
    run.says("error: the build failed in cc: ").says("spin.c:12").says("--cflags");
}

#[test]
fn a_crash_or_a_bad_status_keeps_the_samples() {
    for (code, failure) in
        [("abort();", "crashed with SIGABRT"), ("exit(3);", "exited with status 3")]
    {
        let Some(scratch) = ending_with(code) else { return };
        let command = as_json("survey spin.c");
        for survey in [scratch.looplens(&command), scratch.refused("perf_event_open", &command)]
            .map(Surveyed::of)
        {
            above(survey.share("spin.c", 5), 90.0);
            survey.notes(failure);
        }
        scratch.looplens(&["survey", "spin.c", "--", "0"]).exits(2).says(failure).says("arguments");
    }
}

#[test]
fn a_run_too_short_to_sample_leaves_the_last_survey() {
    let Some(scratch) = ending_with("") else { return };
    scratch.surveyed("survey spin.c");
    scratch
        .looplens(&["survey", "spin.c", "--", "0"])
        .exits(2)
        .says("too short")
        .says("larger input");
    above(scratch.surveyed("report").share("spin.c", 5), 90.0);
}

#[test]
fn refused_sampling_is_explained_before_the_program_runs() {
    let Some(scratch) = ending_with(r#"puts("it ran");"#) else { return };
    let run = scratch
        .refused("perf_event_open,ptrace", &["survey", "spin.c"])
        .exits(2)
        .says("looplens doctor");
    assert!(!run.stderr.contains("it ran"));

    let checks = &scratch.refused("perf_event_open", &as_json("doctor")).exits(0).json()["checks"];
    assert_eq!((&checks[0]["name"], &checks[0]["works"]), (&"perf_event".into(), &false.into()));
    assert!(checks[0]["cure"].as_str().unwrap().contains("ptrace"));
    assert_eq!((&checks[1]["name"], &checks[1]["works"]), (&"ptrace".into(), &true.into()));
}

#[test]
fn ctrl_c_reports_so_far_and_leaves_no_process() {
    let forever = r#"system("sleep 600 & echo child $!"); for (volatile int on = 1; on;);"#;
    let Some(scratch) = ending_with(forever) else { return };
    let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    command.args(as_json("survey spin.c")).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut looplens = command.spawn().unwrap();
    let mut lines = BufReader::new(looplens.stderr.take().unwrap()).lines().map(Result::unwrap);
    let child = lines.find_map(|line| Some(line.strip_prefix("child ")?.to_owned())).unwrap();
    scratch.sh(&format!("kill -INT {}", looplens.id()));

    let survey =
        Surveyed(serde_json::from_slice(&looplens.wait_with_output().unwrap().stdout).unwrap());
    above(survey.share("spin.c", 5), 10.0);
    survey.notes("was cancelled");
    let command_line = std::fs::read(Path::new("/proc").join(child).join("cmdline"));
    assert!(command_line.unwrap_or_default().is_empty());
}
