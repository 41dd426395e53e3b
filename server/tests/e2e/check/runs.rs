//! Budgets, and programs that misbehave.

use serde_json::json;

use super::{check, list, place};
use crate::scratch::Scratch;

const UNRULY: &str = r#"#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>
static int cells[4][1000];
static jmp_buf out;
static void *work(void *row) {
    for (int i = 0; i < 1000; i++) /* threads */
        ((int *)row)[i] += i;
    return NULL;
}
int main(int argc, char **argv) {
    if (argc > 9)
        for (int i = 0; i < argc; i++) cells[0][i] = i; /* never */
    pthread_t threads[4];
    for (int t = 0; t < 4; t++) pthread_create(&threads[t], NULL, work, cells[t]);
    for (int t = 0; t < 4; t++) pthread_join(threads[t], NULL);
    for (volatile int round = 0; round < 3; round++)
        if (!setjmp(out))
            for (int i = 0; i < 9; i++) { /* jumps */
                if (i == 5) longjmp(out, 1);
                cells[1][i] = round;
            }
#pragma omp parallel for
    for (int i = 1; i < 1000; i++) cells[2][i] = cells[2][i - 1] + 1; /* racy */
    for (int i = 0; i < 4; i++) { /* around */
#pragma omp parallel for
        for (int j = 0; j < 1000; j++) cells[i][j]++;
    }
    for (int fd = 3; fd < 99; fd++) close(fd);
    abort();
}
"#;

#[test]
fn threads_jumps_pragmas_and_a_crash_leave_what_was_seen() {
    let scratch = Scratch::new();
    scratch.write("a.c", UNRULY);
    let at = |label: &str| place(&scratch, "a.c", &format!("/* {label}"));
    let report =
        check(&scratch, &["threads", "jumps", "racy", "around"].map(at), &[]).exits(1).json();
    let [threads, jumps, racy, around] =
        [0, 1, 2, 3].map(|index| &report["loops"][index]["observed"]);
    assert_eq!([&threads["coverage"]["entries"], &threads["dependences"]], [&json!(4), &json!([])]);
    assert_eq!(
        [&jumps["entries"], &jumps["iterations"], &jumps["dependences"]],
        [&json!(3), &json!(18), &json!([])]
    );
    assert_eq!(
        [&jumps["unseen"][0]["what"], &jumps["complete"]],
        [&json!("longjmp()"), &json!(false)]
    );
    assert_eq!(racy["dependences"][0]["variable"], "cells");
    assert_eq!([&around["dependences"], &around["complete"]], [&json!([]), &json!(true)]);
    assert!(around["coverage"]["accesses"].as_u64() > Some(1000), "{around}");
    assert_eq!(around["failure"], "crashed with SIGABRT");

    check(&scratch, &[at("never")], &[]).exits(2).says("crashed with SIGABRT");
}

#[test]
fn a_spent_budget_stops_the_program_and_gives_the_share() {
    let scratch = Scratch::new();
    let program = "int cells[1000];\nint main(int argc, char **argv) {\n\
        for (int round = 0; round < 50 || argc > 1; round++)\n\
        for (int i = 0; i < 1000; i++) cells[i] ^= round;\n\
        if (argc > 2)\nfor (int i = 0; i < argc; i++) cells[i] = 1;\nreturn 0;\n}\n";
    scratch.write("a.c", program);
    let ended = scratch
        .looplens(&["check", "a.c:4", "a.c:6", "--max-entries=10"])
        .exits(2)
        .says("a.c:6: the program never began");
    assert!(
        ended.stdout.contains("20.0% of the loop: 10000 of 50000 iterations, in 10 entries"),
        "{}",
        ended.stdout
    );

    let endless = &check(&scratch, &["a.c:4"], &["--max-accesses=100000", "--", "for ever"])
        .exits(0)
        .json()["loops"][0]["observed"];
    let coverage = &endless["coverage"];
    assert_eq!(
        [&endless["complete"], &coverage["stopped"], &coverage["limit"]],
        [&json!(false), &json!(true), &json!("accesses")]
    );
    assert!(
        endless["iterations"].as_u64() < Some(100_000)
            && coverage["iterations"].as_u64() > endless["iterations"].as_u64()
    );
}

#[test]
fn a_vector_load_that_takes_in_neighbours_is_no_dependence() {
    let scratch = Scratch::new();
    let program = "float pixels[2000], out[2][1000];\n\
        __attribute__((noinline)) void shade(float *restrict from, float *restrict to) {\n\
        for (int i = 0; i < 996; i++) to[i] = from[2 * i] * 3;\n}\n\
        int main(int argc, char **argv) {\nfor (int channel = 0; channel <= argc; channel++) {\n\
        shade(pixels + channel, out[channel]);\npixels[20 + channel] = 1;\n}\nreturn 0;\n}\n";
    scratch.write("a.c", program);
    let run =
        check(&scratch, &["a.c:6"], &["--cflags=-O3"]).exits(0).says("without vector instructions");
    assert!(list(&run.json()["loops"][0]["observed"]["dependences"]).is_empty());
}

#[test]
fn a_file_as_people_save_it_gives_the_same_lines() {
    let scratch = Scratch::new();
    let text = std::fs::read_to_string(crate::fixtures::path("check/update.c")).unwrap();
    let saved =
        [b"\xEF\xBB\xBF/* caf\xE9 */", text.replace('\n', "\r\n").replace("    ", "\t").as_bytes()]
            .concat();
    scratch.write("my update.c", &saved);
    let report = check(&scratch, &["my update.c:17"], &["--", "2"]).exits(1).json();
    assert_eq!(report["loops"][0]["observed"]["dependences"][0]["lines"], json!([19, 18]));
    assert_eq!(std::fs::read(scratch.path().join("my update.c")).unwrap(), saved);
}
