//! A survey lasts: it is read back, follows edits, goes stale, and is compared with the next.

use std::fs;

use super::*;
use crate::fixtures;
use crate::tools::have;

#[test]
fn times_follow_a_loop_until_its_text_changes() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.write("p/spin.c", SPIN);
    let share = scratch.surveyed("survey p").share("p/spin.c", 5);
    let time = |line| scratch.surveyed("report").loop_at("q/spin.c", line)["time"].clone();

    scratch.sh("mv p q");
    scratch.write("q/spin.c", format!("\u{feff}{}", SPIN.replace('\n', "\r\n")));
    assert_eq!(scratch.surveyed("report").0["survey"]["stale"], false);

    let added = "void fresh(int *a) {\n  for (int i = 0; i < 9; i++) a[i] = 0;\n}\n";
    scratch.write("q/spin.c", format!("{added}{SPIN}"));
    assert_eq!((&time(8)["total_percent"], &time(8)["stale"]), (&share.into(), &false.into()));
    assert!(time(2).is_null());

    scratch.write("q/spin.c", format!("{added}{}", SPIN.replace("1.0 / i", "2.0 / i")));
    assert_eq!((&time(8)["total_percent"], &time(8)["stale"]), (&share.into(), &true.into()));
    assert_eq!(time(13)["stale"], false);
    assert!(scratch.looplens(&["report"]).stdout.contains("(stale)"));
}

#[test]
fn a_survey_is_compared_with_the_last_of_the_same_command() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.write("spin.c", SPIN);
    let first = scratch.surveyed("survey spin.c").number("/clocks/wall_seconds");
    let second = scratch.surveyed("survey spin.c");
    assert_eq!(second.number("/previous/run/clocks/wall_seconds"), first);
    assert!(
        (second.number("/previous/speedup") - first / second.number("/clocks/wall_seconds")).abs()
            < 1e-9
    );
    assert!(scratch.surveyed("survey spin.c -- 100").0["survey"]["previous"].is_null());
}

#[test]
fn format_1_is_read_and_a_damaged_or_newer_file_is_left_alone() {
    let scratch = Scratch::new();
    scratch.write("spin.c", SPIN);
    let sample = fs::read_to_string(fixtures::path("formats/survey-1.json")).unwrap();
    let path = scratch.write(".looplens/survey.json", &sample);
    let survey = scratch.surveyed("report");
    above(survey.share("spin.c", 5), 90.0);
    assert_eq!(survey.0["survey"]["stale"], false);

    for (text, cause) in [
        (sample[..sample.len() / 2].to_owned(), "damaged"),
        (sample.replace("\"item\":1", "\"item\":99"), "damaged"),
        (sample.replace("\"blocked\":", "\"blocked\":18446744073709551615,\"was\":"), "damaged"),
        (sample.replace("\"version\":1", "\"version\":2"), "newer looplens"),
    ] {
        fs::write(&path, &text).unwrap();
        scratch.looplens(&["report"]).exits(2).says(cause);
        scratch.looplens(&["survey", "spin.c"]).exits(2).says("delete it");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}
