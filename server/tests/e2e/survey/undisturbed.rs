//! A sampled program gets from its system calls what it would get alone.

use super::*;
use crate::tools::have;

fn built() -> Option<Scratch> {
    let scratch = have("gcc").then(Scratch::new)?;
    scratch.copy("sampling/system_calls.c");
    scratch.sh("gcc -O1 -g -fomit-frame-pointer -pthread system_calls.c -o calls");
    Some(scratch)
}

#[track_caller]
fn assert_undisturbed(run: Run) -> Surveyed {
    assert!(!run.stderr.contains("disturbed in"), "{}", run.stderr);
    let survey = Surveyed::of(run);
    assert_eq!(survey.0["survey"]["failure"], Value::Null);
    survey
}

#[test]
fn by_the_default_sampler() {
    let Some(scratch) = built() else { return };
    assert_undisturbed(scratch.looplens(&as_json("survey calls")));
}

#[test]
fn by_ptrace() {
    let Some(scratch) = built() else { return };
    assert_undisturbed(scratch.refused("perf_event_open", &as_json("survey calls")))
        .notes("sampled with ptrace");
}

#[test]
fn the_time_of_a_finished_call_stays_with_its_caller() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    let program = "#include <sys/random.h>\n#include <time.h>\nstatic char data[16 << 20];\n\
        int main(void) {\n\
        for (int round = 0; round < 6; round++) {\n\
        clock_t start = clock();\n\
        for (int i = 0; i < 2; i++) if (getrandom(data, sizeof data, 0) != sizeof data) return 1;\n\
        clock_t end = 2 * clock() - start;\n\
        while (clock() < end) {}\n}\n}\n";
    scratch.write("fill.c", program);
    let survey = assert_undisturbed(scratch.refused("perf_event_open", &as_json("survey fill.c")));
    above(survey.share("fill.c", 7), 30.0);
}
