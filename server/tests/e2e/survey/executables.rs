//! Programs that the user has built.

use super::*;
use crate::tools::have;

fn with_spin(script: &str) -> Option<Scratch> {
    let scratch = have("gcc").then(Scratch::new)?;
    scratch.write("src/spin.c", SPIN);
    scratch.sh(script);
    Some(scratch)
}

#[test]
fn a_separate_debug_file_and_a_moved_tree_are_found() {
    let Some(scratch) = with_spin(
        "mkdir old; mv src old; cd old; gcc -O2 -g -no-pie src/spin.c -o spin
         objcopy --only-keep-debug spin spin.dbg; strip spin
         objcopy --add-gnu-debuglink=spin.dbg spin; cd ..; mv old new",
    ) else {
        return;
    };
    above(scratch.surveyed("survey new/spin").share("new/src/spin.c", 10), 90.0);

    scratch.sh("rm -r new/src");
    scratch.surveyed("survey new/spin").notes("old/src/spin.c was not found");
}

#[test]
fn child_processes_are_sampled_by_both_samplers() {
    let script = "gcc -O2 -g src/spin.c -o spin; cp src/spin.c twin.c; gcc -O2 -g twin.c -o twin
                  printf '#!/bin/sh\\n./spin &\\n./twin\\nwait\\n' > both; chmod +x both";
    let Some(scratch) = with_spin(script) else { return };
    let command = as_json("survey both --launcher=env");
    for survey in
        [scratch.looplens(&command), scratch.refused("perf_event_open", &command)].map(Surveyed::of)
    {
        above(survey.share("src/spin.c", 5), 25.0);
        above(survey.share("twin.c", 5), 25.0);
    }
}

#[test]
fn without_debug_information_functions_are_still_timed() {
    let Some(scratch) = with_spin("gcc -O2 src/spin.c -o spin") else { return };
    let survey = scratch.surveyed("survey spin");
    above(survey.function_share("spin"), 90.0);
    survey.notes("spin has no debug information");
}

#[test]
fn a_source_that_is_newer_than_the_program_is_pointed_out() {
    let Some(scratch) = with_spin("gcc -O2 -g src/spin.c -o spin; touch -d yesterday spin") else {
        return;
    };
    scratch.surveyed("survey spin").notes("src/spin.c is newer than the program");
}

#[test]
fn callers_are_found_above_a_large_frame_without_frame_pointers() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.copy("timed");
    scratch.sh("gcc -O2 -g -fomit-frame-pointer timed/large_frame.c -o large -lm");
    let survey = scratch.surveyed("survey large");
    above(survey.share("timed/large_frame.c", 24), 50.0);
    above(survey.share("timed/large_frame.c", 29), 20.0);
}

#[test]
fn deep_recursion_is_followed_and_past_the_limit_counted_as_cut() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    let program = "#include <stdlib.h>
        __attribute__((noinline)) double down(int depth) {
            volatile double sum = 0;
            if (depth > 0) sum = down(depth - 1);
            else for (int i = 0; i < 30000000; i++) sum += i;
            return sum;
        }
        int main(int argc, char **argv) { for (int i = 0; i < 5; i++) down(atoi(argv[1])); }";
    scratch.write("deep.c", program);
    let survey = scratch.surveyed("survey deep.c -- 5000");
    above(survey.share("deep.c", 8), 80.0);
    assert!((90.0..=100.0).contains(&survey.function_share("down")));

    let survey = scratch.surveyed("survey deep.c -- 40000");
    above(survey.number("/quality/cut_percent"), 90.0);
    survey.notes("cut short");
}

#[test]
fn link_time_optimisation_keeps_the_lines() {
    let Some(scratch) = with_spin("gcc -O2 -g -flto src/spin.c -o spin") else { return };
    above(scratch.surveyed("survey spin").share("src/spin.c", 10), 90.0);
}

#[test]
fn a_program_that_mostly_waits_is_told_from_one_that_computes() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.write("spin.c", SPIN.replace("/* end */", r#"system("sleep 2");"#));
    let survey = scratch.surveyed("survey spin.c -- 60");
    let blocked = survey.number("/clocks/blocked_seconds");
    assert!((1.5..2.5).contains(&blocked), "{blocked}");
    survey.notes("was blocked for");
}
