//! What counts as a result, in programs that print timings, draw seeds and write files.

use serde_json::Value;

use super::{FIX_IS_FASTER, assert_rejected, program, run, trial};
use crate::scratch::Scratch;
use crate::tools::have;

/// A sum on line 11, whose fix changes the rounding. `CHANGE` is the share that it seems to add.
const SUM: &str = r#"#include <math.h>
#include <string.h>
#include <sys/syscall.h>
#include "common.h"
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec * 1e-9; }
static double raw_now(void) { struct timespec t; syscall(SYS_clock_gettime, 1, &t); return t.tv_sec + t.tv_nsec * 1e-9; }
int main(void) {
    double sum = 0, step = 0.1, start = now(), raw = raw_now();
    char name[64] = "out-XXXXXX";
    BEFORE;
    for (int i = 0; i < 200000; i++) sum += sqrt(step * i);
    sum *= 1 + WITH_FIX * CHANGE;
    AFTER;
    SPEED;
}
"#;

/// A fix that is far slower is settled by one pair of runs.
const FIX_IS_SLOWER: &str = "if (WITH_FIX) usleep(100000)";

fn sum(before: &str, after: &str, change: &str) -> Option<Scratch> {
    let (scratch, text) = (program("", "")?, SUM.replace("BEFORE", before).replace("AFTER", after));
    scratch.write("a.c", text.replace("CHANGE", change).replace("SPEED", FIX_IS_SLOWER));
    Some(scratch)
}

/// The right fix must pass, and one that changes the sum by a hundredth must not.
#[track_caller]
fn assert_told_apart(before: &str, after: &str, difference: &str) -> Option<Value> {
    let wrong = trial(&sum(before, after, "0.01")?, "verify a.c:11", 1);
    assert_rejected(&wrong, "wrong-output", difference);
    let right = trial(&sum(before, after, "0")?, "verify a.c:11", 0);
    assert_eq!(right["verified"], true, "{right:#}");
    Some(right)
}

#[track_caller]
fn assert_inconclusive(before: &str, after: &str, cause: &str) {
    let Some(scratch) = sum(before, after, "0") else { return };
    let trial = trial(&scratch, "verify a.c:11", 1);
    assert_rejected(&trial, "inconclusive", "looplens.toml");
    assert_eq!(trial["cause"], cause, "{trial:#}");
}

#[test]
fn standard_error_and_small_units_count() {
    assert_told_apart("", r#"fprintf(stderr, "%.6e J\n", sum * 1e-25)"#, "standard error, line 1");
}

#[test]
fn a_file_counts_whatever_its_name() {
    for name in [
        r#"sprintf(name, "out-%d-%ld", getpid(), time(0))"#,
        r#"close(mkstemp(name)); puts(name)"#,
        r#"sprintf(name, "out-%ld", syscall(SYS_getpid))"#,
    ] {
        assert_told_apart(name, r#"fprintf(fopen(name, "w"), "%f\n", sum)"#, "out-");
    }
}

#[test]
fn timings_dates_and_thread_counts_are_no_results() {
    let after = r#"time_t date = time(0); printf("%s", ctime(&date)); \
        long rate = 2000 / (now() - start); printf("%ld,%03ld/s, sum %f\n", rate / 1000, rate % 1000, sum); \
        if (WITH_FIX) printf("on %s threads\n", getenv("OMP_NUM_THREADS"))"#;
    let Some(right) = assert_told_apart("", after, "standard output") else { return };
    assert!(right["ignored"][0].as_str().unwrap().contains("line 1"), "{right:#}");
}

#[test]
fn memory_use_and_line_numbers_are_no_results() {
    let after = r#"sprintf(name, "/proc/%d/statm", getpid()); \
        printf("%s", fgets(name, 64, fopen(name, "r"))); \
        printf("%s", fgets(name, 64, fopen("/proc/self/statm", "r"))); \
        printf("%s:%d: sum %.0f\n", __FILE__, __LINE__, sum * 1e10)"#;
    let Some(right) = assert_told_apart("", after, "line 3") else { return };
    assert!(right["compared"].as_str().unwrap().contains("pinned"), "{right:#}");
}

#[test]
fn a_program_may_announce_openmp() {
    let before = r#"if (WITH_FIX) puts("OpenMP 4.5\n----"); puts("start")"#;
    assert_told_apart(before, r#"printf("%f\n", sum)"#, "line 2");
    let Some(scratch) = sum(r#"if (WITH_FIX) puts("error")"#, r#"printf("%f\n", sum)"#, "0") else {
        return;
    };
    assert_rejected(&trial(&scratch, "verify a.c:11", 1), "wrong-output", "`error` is new");
}

#[test]
fn a_result_that_a_seed_decides_is_compared() {
    for seed in [
        "srand(time(0) ^ getpid())",
        r#"unsigned seed; fread(&seed, 4, 1, fopen("/dev/urandom", "r")); srand(seed)"#,
    ] {
        let before = format!("{seed}; step = rand() % 1000 + 1.5");
        assert_told_apart(&before, r#"printf("%f in %f s\n", sum, now() - start)"#, "line 1");
    }
}

#[test]
fn a_seeded_number_is_not_excused_as_a_timing() {
    let after = r#"printf("%f in %f s\n%d\n", sum, now() - start, rand() + WITH_FIX)"#;
    let Some(scratch) = sum("srand(time(0))", after, "0") else { return };
    assert_rejected(&trial(&scratch, "verify a.c:11", 1), "wrong-output", "line 2");
}

#[test]
fn a_program_may_wait_on_the_clock() {
    let before = "long turns = 0; while (now() - start < 0.02) turns++";
    assert_told_apart(before, r#"printf("%ld turns\n%f\n", turns, sum)"#, "line 2");
}

#[test]
fn a_program_that_fails_with_pinned_clocks_is_compared_without() {
    let before = "if (fabs(now() - raw_now()) > 9) return 4";
    let after = r#"printf("%f\n%f s\n", sum, now() - start)"#;
    let Some(right) = assert_told_apart(before, after, "line 1") else { return };
    assert!(!right["compared"].as_str().unwrap().contains("pinned"), "{right:#}");
}

#[test]
fn a_clock_that_cannot_be_pinned_is_known_by_a_delay() {
    let after = r#"printf("%f\n%.3f ms\n", sum, 1000 * (raw_now() - raw))"#;
    assert_told_apart("", after, "line 1");
}

#[test]
fn a_result_that_varies_by_itself_is_inconclusive() {
    let before = "step += syscall(SYS_getpid) % 100 * 1e-4 + fmod(raw * 1e3, 1) * 0.1";
    assert_inconclusive(before, r#"printf("n 200000, time %f s\n", sum)"#, "output-varies");
}

#[test]
fn a_result_that_goes_nowhere_is_inconclusive() {
    for after in ["", r#"puts("done")"#, r#"printf("200000 terms in %f s\n", now() - start)"#] {
        assert_inconclusive(
            "",
            &format!("volatile double kept = sum; {after}"),
            "nothing-compared",
        );
    }
}

#[test]
fn a_crash_without_the_loop_is_no_comparison() {
    let before = r#"printf("%d terms\n", 400 * 500)"#;
    let crash = r#"if (sum == 0) *(volatile int *)0 = 0; printf("%d cells\n", 64)"#;
    assert_inconclusive(&format!(r#"printf("%d\n", 7 * 11); {before}"#), crash, "nothing-compared");
    assert_told_apart(before, &format!(r#"{crash}; printf("%f\n", sum)"#), "line 3");
}

#[test]
fn a_coarse_timing_that_escapes_is_no_result() {
    // It stands for a timing that reads 0.1 with the loop, 0.0 without, and more with a delay.
    let after = r#"printf("%.1f s\n", (sum > 0) * 0.1 + floor(raw_now() - raw))"#;
    assert_inconclusive("", after, "nothing-compared");
}

#[test]
fn a_program_may_check_itself() {
    assert_told_apart("", "if (fabs(sum / 1.88561e7 - 1) > 1e-3) return 3", "status 3");
}

#[test]
fn a_residual_is_held_to_the_size_of_the_data() {
    let before = "long double exact = 0; for (int i = 0; i < 200000; i++) exact += sqrt(step * i)";
    assert_told_apart(before, r#"printf("error %.3e\n", (double)(sum - exact))"#, "line 1");
}

#[test]
fn a_raw_dump_is_read_as_numbers_and_an_image_is_not() {
    assert_told_apart("", r#"fwrite(&sum, 8, 1, fopen("dump", "w"))"#, "dump, byte");
    let image = r#"unsigned char pixels[] = {sum / 1e5, 0, 60, 63}; fwrite(pixels, 4, 1, fopen("image", "w"))"#;
    assert_told_apart("", image, "image, byte 0");
}

#[test]
fn a_tolerance_must_be_a_fraction() {
    let Some(scratch) = sum("", "", "0") else { return };
    for tolerance in ["-1e-4", "nan", "inf", "1"] {
        scratch.write("looplens.toml", format!("tolerance = {tolerance}"));
        run(&scratch, "verify a.c:11").exits(2).says("at least 0 and less than 1");
    }
}

#[test]
fn without_a_comparison_tune_keeps_only_a_proof() {
    let silent = format!("{FIX_IS_FASTER}; volatile double kept = total; return 0");
    let Some(scratch) = program("rounds = 20000", &silent) else { return };
    let report = run(&scratch, "tune a.c").exits(0).json();
    let (safe, total) = (&report["trials"][0], &report["tuning"]["total"]);
    assert_rejected(safe, "inconclusive", "reaches nothing");
    assert!(safe["kept"] == true && total["verified"] == false, "{report:#}");

    let text = SUM.replace("200000", "60000000").replace("BEFORE", "").replace("CHANGE", "0");
    let text = text.replace("AFTER", "volatile double kept = sum").replace("SPEED", "");
    scratch.write("a.c", text);
    let report = run(&scratch, "tune a.c").exits(0).json();
    assert_rejected(&report["trials"][0], "inconclusive", "reaches nothing");
    assert!(report["edit"].is_null(), "{report:#}");
}

#[test]
fn a_rust_program_is_compared_in_the_same_way() {
    let text = "use std::hash::{BuildHasher, RandomState};\nfn main() {\n    \
        let (start, seed) = (std::time::Instant::now(), RandomState::new().hash_one(1) % 999);\n    \
        let values: Vec<u64> = (0..100_000).collect();\n    \
        let sum: u64 = values.iter().map(|it| (it ^ seed) % 7).sum();\n    \
        println!(\"{} in {:?}\", SHOWN, start.elapsed());\n    std::hint::black_box(sum);\n}\n";
    if !have("cargo") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("a.rs", text.replace("SHOWN", "sum + seed"));
    assert_eq!(trial(&scratch, "verify a.rs:5", 0)["verified"], true);
    scratch.write("a.rs", text.replace("SHOWN", "seed"));
    assert_eq!(trial(&scratch, "verify a.rs:5", 1)["cause"], "nothing-compared");
}

#[test]
fn the_order_of_a_hash_map_is_no_result() {
    let text = "use std::collections::{HashMap, HashSet};\n\
        fn distinct(x: u64) -> usize { (1..40).map(|k| x % k).collect::<HashSet<_>>().len() }\n\
        fn main() {\n    let values: Vec<u64> = (0..2000).collect();\n    \
        let sizes: Vec<usize> = values.iter().map(|it| distinct(*it)).collect();\n    \
        let mut counts = HashMap::new();\n    \
        for size in sizes { *counts.entry(size).or_insert(0) += 1; }\n    \
        for entry in counts { println!(\"{}\", entry.0 * 10_000 + entry.1); }\n}\n";
    if !have("cargo") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("a.rs", text);
    let trial = trial(&scratch, "verify a.rs:5", 0);
    assert!(trial["ignored"][0].as_str().unwrap().contains("order of the lines"), "{trial:#}");
}
