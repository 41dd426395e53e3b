//! A build and a program that write, rename and delete at random, under every job.

use std::fs;
use std::process::Stdio;

use super::{Home, PRINT};
use crate::faults::eventually;
use crate::scratch::Run;

/// It meddles in the project, behind a link, and at an absolute path. Where `ENDLESS` names this
/// stage it never stops, and takes a name that the test looks for.
const HEADER: &str = r#"#include "meddle.h"
#include <sys/prctl.h>
static void everywhere(const char *stage) {
    char far[4096];
    unsigned seed = atoi(getenv("SEED"));
    if (strstr(getenv("STAGES"), stage) == NULL) return;
    sprintf(far, "%s/far", getenv("PLACE"));
    for (;; prctl(PR_SET_NAME, "meddling")) {
        meddle("data", seed++, 40);
        meddle("linked", seed++, 40);
        meddle(far, seed++, 40);
        if (!getenv("ENDLESS") || strcmp(getenv("ENDLESS"), stage)) return;
    }
}
"#;
const MAKEFILE: &str = "a: a.c tool.c\n\t$(CC) -w -o tool tool.c && ./tool > tool.log && rm tool\n\
    \t$(CC) -w $(CFLAGS) -o a a.c\n";
const JOBS: [&str; 5] = ["check a.c:7", "predict", "verify a.c:7", "tune", "roofline"];

fn home() -> Option<Home> {
    let home = Home::new(&format!("everywhere(\"run\"); {PRINT}"))?;
    home.files.write("project/first.h", HEADER);
    home.files
        .write("project/tool.c", "#include \"first.h\"\nint main() { everywhere(\"build\"); }");
    home.files.write("project/Makefile", MAKEFILE);
    home.sh(r#"cp "$FIXTURES/meddle.h" project; ln -s ../beside project/linked
        for folder in project/data beside far; do sh "$FIXTURES/lay.sh" $folder; done
        ln far/b second-name"#);
    Some(home)
}

fn leaves_all_alone(home: &Home, first_seed: usize, jobs: &[&str]) {
    let before = home.stamps();
    for (job, seed) in jobs.iter().zip((first_seed..).step_by(10)) {
        // A plain survey's run is the user's own.
        let stages = if *job == "survey" { "build" } else { "build run" };
        let mut command = home.command(job);
        Run::of(command.env("SEED", seed.to_string()).env("STAGES", stages)).exits(0);
        assert_eq!(home.stamps(), before, "{job}, seed {seed}");
    }
}

#[test]
fn under_every_job() {
    let Some(home) = home() else { return };
    leaves_all_alone(&home, 100, &JOBS);
    leaves_all_alone(&home, 200, &["survey", "scale --sizes n=4000,8000,16000 --repeat 1 -- {n}"]);
}

#[test]
fn as_an_ordinary_user_in_a_container() {
    let Some(home) = home() else { return };
    let home = home.without("unshare,perf_event_open").for_an_ordinary_user();
    leaves_all_alone(&home, 300, &["survey", "check a.c:7", "verify a.c:7"]);
}

#[test]
fn without_landlock() {
    let Some(home) = home() else { return };
    leaves_all_alone(&home.without("landlock_create_ruleset"), 400, &["predict"]);
}

#[test]
fn when_the_job_is_killed_midway() {
    let Some(home) = home() else { return };
    let (before, sign) = (home.stamps(), format!("PLACE={}", home.files.path().display()));
    let has = |name: &str| {
        let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        let mut all = fs::read_dir("/proc").unwrap().flatten().map(|it| it.path());
        all.any(|it| {
            read(it.join("comm")).contains(name) && read(it.join("environ")).contains(&sign)
        })
    };
    let ends = ["KILL", "INT", "TERM"].into_iter().cycle();
    let stages = ["run", "build"].into_iter().cycle();
    for (((job, signal), stage), seed) in JOBS.iter().zip(ends).zip(stages).zip(500..) {
        let mut command = home.command(job);
        command.env("SEED", seed.to_string()).env("STAGES", "build run").env("ENDLESS", stage);
        let mut looplens = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(&format!("the {stage} of {job} was under way"), || has("meddling"));
        home.sh(&format!("kill -{signal} {}", looplens.id()));
        assert!(!looplens.wait().unwrap().success());
        eventually("all had ended", || !has(""));
        assert_eq!(home.stamps(), before, "{job}, {signal} in the {stage}");
    }
}
