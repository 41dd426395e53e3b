//! Counts, advice, and the fixes that follow a prediction.

use std::fs;

use serde_json::Value;

use super::{loop_at, program, run, tree};
use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::tools::have;

fn predicted(fixture: &str, arguments: &str) -> (Scratch, Value) {
    let scratch = Scratch::new();
    scratch.copy(fixture);
    let command = format!("predict {} {arguments}", fixture.rsplit('/').next().unwrap());
    let report = run(&scratch, command.trim_end()).exits(0).json();
    (scratch, report)
}

/// Each `// counts: ENTRIES ITERATIONS` stands on its loop's first line.
fn assert_counts(text: &str, report: &Value) {
    let expected = text
        .lines()
        .zip(1..)
        .filter_map(|(line, number)| Some((number, line.split_once("// counts: ")?.1)));
    let expected: Vec<_> = expected.collect();
    assert!(expected.len() > 3);
    for (line, counts) in expected {
        let forecast = &loop_at(report, line)["forecast"];
        assert_eq!(
            format!("{} {}", forecast["entries"], forecast["iterations"]),
            counts,
            "line {line}"
        );
    }
}

#[test]
fn every_form_of_loop_is_counted_exactly() {
    for (name, compiler) in [("forms.cpp", "c++"), ("forms.rs", "rustc")] {
        let text = fs::read_to_string(fixtures::path("counts").join(name)).unwrap();
        let scratch = Scratch::new();
        scratch.write(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
        if have(compiler) {
            assert_counts(&text, &run(&scratch, &format!("predict {name}")).exits(0).json());
        }
    }
}

#[test]
fn a_lopsided_nest_gets_chunks_on_its_outer_loop_and_writes_nothing() {
    let (scratch, report) = predicted("gains/mandelbrot.c", "--threads 2,64 -- 400");
    assert_eq!(tree(&scratch).len(), 1);
    let (outer, inner) = (loop_at(&report, 9), loop_at(&report, 10));
    assert_eq!(outer["forecast"]["advice"], "recommended");
    assert_ne!(inner["forecast"]["advice"], "recommended");
    let [two, many] = &outer["predictions"].as_array().unwrap()[..] else { panic!("{outer:#}") };
    assert_eq!([&two["modelled"], &many["modelled"]], [false, true]);
    let number = |it: &Value| it.as_f64().unwrap();
    assert!(
        number(&two["low"]) < number(&two["program_speedup"])
            && number(&two["loop_speedup"]) <= 2.0
    );
    assert_eq!(report["program"]["loops"][0]["line"], 9);
    assert!(
        scratch.looplens(&["fix", "mandelbrot.c:9"]).exits(0).stdout.contains("schedule(dynamic")
    );
}

#[test]
fn a_tiny_loop_is_too_small_to_pay_until_it_is_edited() {
    let (scratch, report) = predicted("gains/tiny.c", "");
    let tiny = loop_at(&report, 10);
    assert_eq!(tiny["forecast"]["summary"], "too small to pay");
    assert_eq!(tiny["predictions"][0]["limit"], "overhead");
    assert!(tiny["predictions"][0]["loop_speedup"].as_f64().unwrap() < 1.0);
    scratch.looplens(&["fix", "tiny.c:10"]).exits(0).says("cost more than they save");

    let text = fs::read_to_string(scratch.path().join("tiny.c")).unwrap();
    let forecast = |text: String| {
        scratch.write("tiny.c", text);
        loop_at(&scratch.looplens(&["analyze", "tiny.c", "--format=json"]).json(), 11)["forecast"]
            .clone()
    };
    assert_eq!(forecast(format!("\n{text}"))["stale"], false);
    assert_eq!(forecast(format!("\n{}", text.replace("1.5 +", "2.5 +")))["stale"], true);
}

#[test]
fn small_entries_of_a_loop_with_large_ones_stay_on_one_thread() {
    let (scratch, report) = predicted("gains/levels.c", "");
    let threshold = loop_at(&report, 10)["forecast"]["threshold"].as_u64().unwrap();
    assert!((12..=1_000_000).contains(&threshold));
    let output = || {
        Run::of(scratch.command("sh").args(["-c", "cc -O2 -fopenmp levels.c -lm && ./a.out"]))
            .exits(0)
            .stdout
    };
    let serial = output();
    let diff = scratch.looplens(&["fix", "levels.c:10", "--write"]).exits(0).stdout;
    assert!(diff.contains(&format!("count >= {threshold}")), "{diff}");
    assert_eq!(output(), serial);
}

#[test]
fn a_survey_alone_gives_a_bound() {
    let Some(scratch) = program("rounds = 30000", "") else { return };
    let report = scratch.looplens(&["survey", "a.c", "--format=json"]).exits(0).json();
    let (bound, dependent) = (&loop_at(&report, 9)["speedup_bound"], loop_at(&report, 10));
    let gain = bound["program_speedup"].as_f64().unwrap();
    assert!(gain > 1.2 && gain <= bound["threads"].as_f64().unwrap());
    assert!(dependent["speedup_bound"].is_null() && loop_at(&report, 9)["predictions"].is_null());
}

#[test]
fn format_1_is_read_and_a_damaged_or_newer_file_is_left_alone() {
    let scratch = Scratch::new();
    scratch.copy("gains/levels.c");
    let sample = fs::read_to_string(fixtures::path("formats/predictions-1.json")).unwrap();
    let path = scratch.write(".looplens/predictions.json", &sample);
    let report = scratch.looplens(&["analyze", "levels.c", "--format=json"]).exits(0).json();
    let found = loop_at(&report, 10);
    assert_eq!(
        (&found["forecast"]["entries"], &found["predictions"][0]["threads"]),
        (&200_020.into(), &2.into())
    );
    for (text, cause) in [
        (sample[..100].to_owned(), "damaged"),
        (sample.replace("\"version\":1", "\"version\":2"), "newer"),
    ] {
        fs::write(&path, &text).unwrap();
        run(&scratch, "predict levels.c").exits(2).says(cause);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn what_cannot_be_predicted_says_why() {
    let Some(scratch) =
        program("if (argc > 1) { puts(\"usage: a\"); return 2; }", "while (argc) pause()")
    else {
        return;
    };
    run(&scratch, "predict a.c -- x").exits(2).says("usage: a").says("status 2");
    run(&scratch, "predict a.c --threads 0").exits(2).says("1..=4096");
    run(&scratch, "predict /bin/true").exits(2).says("must build");
    scratch.write("looplens.toml", "timeout = 1");
    run(&scratch, "predict a.c").exits(2).says("stopped after 1 s");
}
