use super::*;

/// Samples are given as `kind:text`, by the first letters of their field.
fn samples(first: &str, others: &[&str]) -> Samples {
    let mut samples = Samples { first: first.into(), ..Samples::default() };
    for (kind, text) in others.iter().map(|it| it.split_once(':').unwrap()) {
        let group = match kind {
            "repeat" => &mut samples.repeated,
            "stall" => &mut samples.stalled,
            "clock" => &mut samples.clocked,
            "skip" => &mut samples.disturbed,
            "round" => &mut samples.rounded,
            _ => panic!("no such kind: {kind}"),
        };
        group.push(text.into());
    }
    samples
}

fn exact(samples: &Samples, changed: &str) -> Option<String> {
    TextPattern::learn(samples, None, &ThreadCounts::default()).difference(changed.as_bytes())
}

fn loose(samples: &Samples, changed: impl AsRef<[u8]>) -> bool {
    let tolerance = Some(Tolerance(Tolerance::DEFAULT));
    TextPattern::learn(samples, tolerance, &ThreadCounts::default())
        .difference(changed.as_ref())
        .is_none()
}

#[test]
fn a_timing_is_ignored_and_the_result_beside_it_is_not() {
    let samples = samples("sum 42 in  1.25s\nok\n", &["clock:sum 42 in  1.31s\nok\n"]);
    let ignored = TextPattern::learn(&samples, None, &ThreadCounts::default()).ignored();
    assert_eq!(ignored.unwrap(), ": line 1 `sum 42 in  …s`");
    assert_eq!(exact(&samples, "sum 42 in 640.2ms\nok\n"), None);
    for (changed, difference) in [
        ("sum 41 in 0.6s\nok\n", ", line 1: `sum 42 in  1.25s` became `sum 41 in 0.6s`"),
        ("sum 42 in  1.25s\n", ", line 2: `ok` is missing"),
        ("sum 42 in  1.25s\nok\nmore\n", ", line 3: `more` is new"),
    ] {
        assert_eq!(exact(&samples, changed).unwrap(), difference);
    }
    assert!(exact(&samples, "sum 42 in 1.2s FAILED\nok\n").is_some());
}

#[test]
fn a_timing_may_be_spelt_in_any_way() {
    for (first, other, changed) in [
        ("850,634/s", "850,102/s", "1,120,022/s"),
        ("0:01:07", "0:01:09", "0:00:41"),
        ("1 min 7 s", "2 min 9 s", "41 s"),
        ("[  912.5 kB]", "[  903.1 kB]", "[1.7 MB]"),
        ("2 seconds", "3 seconds", "1 second"),
    ] {
        let samples = samples(&format!("{first} sum 7"), &[&format!("clock:{other} sum 7")]);
        assert_eq!(exact(&samples, &format!("{changed} sum 7")), None, "{changed}");
        assert!(exact(&samples, &format!("{changed} sum 8")).is_some(), "{changed}");
    }
}

#[test]
fn a_seeded_result_is_no_timing() {
    let samples =
        samples("pi 3.141 in 0.1\n", &["clock:pi 3.139 in 0.7\n", "skip:pi 0.0 in 0.1\n"]);
    assert_eq!(exact(&samples, "pi 3.141 in 0.3\n"), None);
    assert!(exact(&samples, "pi 3.139 in 0.1\n").is_some());
    assert!(TextPattern::learn(&samples, None, &ThreadCounts::default()).is_seeded());
}

#[test]
fn progress_lines_may_come_and_go_around_a_result() {
    let samples = samples("start\nat 40%\rat 80%\rsum 42\n", &["clock:start\nat 55%\rsum 42\n"]);
    assert_eq!(exact(&samples, "start\nsum 42\n"), None);
    assert!(exact(&samples, "start\nsum 43\n").is_some());
    assert!(exact(&samples, "start\nerror\nsum 42\n").is_some());
}

#[test]
fn a_timed_run_is_held_to_the_results() {
    let samples = samples("sum 7\ntook 2\n", &["clock:sum 7\ntook 3\n", "skip:sum 0\ntook 2\n"]);
    let threads = ThreadCounts::default();
    let pattern = TextPattern::learn(&samples, None, &threads);
    assert_eq!(pattern.difference_in_results(b"sum 7\ntook 0\ntoo short to time\n"), None);
    assert!(pattern.difference_in_results(b"sum 8\ntook 2\n").unwrap().contains("`sum 8`"));
}

#[test]
fn only_rounding_is_tolerated() {
    for (first, changed, is_same) in [
        ("pi=3.14159265", "pi=3.14159270", true),
        ("3", "2.9999999", true),
        ("\x1b[1;32m3.14159265\x1b[0m", "\x1b[1;32m3.14159270\x1b[0m", true),
        ("0.000", "-0.000", true),
        ("1000000", "1000001", false),
        ("1.0e-16", "1.2e-16", false),
        ("2.50", "2.49", false),
        ("1.0", "nan", false),
        ("a b", "a\tb", false),
        ("id 123456e7", "id 123457e7", false),
    ] {
        assert_eq!(loose(&samples(first, &[]), changed), is_same, "{changed}");
        assert!(exact(&samples(first, &[]), changed).is_some());
    }
    assert!(!loose(
        &Samples { first: b"caf\xE9 1.5".into(), ..Samples::default() },
        b"caf\xE8 1.5"
    ));
}

#[test]
fn a_few_of_many_last_digits_may_change() {
    let table = |moved: usize| "2.49\n".repeat(moved) + &"2.50\n".repeat(1000 - moved);
    let samples = samples(&(table(0) + "total 2.50\n"), &[]);
    assert!(loose(&samples, table(3) + "total 2.50\n"));
    assert!(!loose(&samples, table(300) + "total 2.50\n"));
    assert!(!loose(&samples, table(0) + "total 2.49\n"));
}

#[test]
fn a_residual_may_move_as_far_as_rounding_moves_it() {
    let residual = samples("error 1.2e-15", &["round:error 8.0e-14", "skip:error 3.1e+00"]);
    assert!(loose(&residual, "error -3.0e-14"));
    assert!(!loose(&residual, "error 1.0e-06"));
    let small = samples("energy 1.2e-15", &["round:energy 1.3e-15", "skip:energy 3.1e+00"]);
    assert!(!loose(&small, "energy 1.4e-15"));
    let chaotic = samples("x 0.731", &["round:x 0.212", "skip:x 0.500"]);
    assert!(!loose(&chaotic, "x 0.404"));
}

#[test]
fn a_count_of_threads_is_no_result() {
    let is_same = |first: &str, skipped: &str, changed: &str| {
        let threads = ThreadCounts::of_texts((changed, 2), (&changed.replace('2', "5"), 5));
        let samples = samples(first, &[&format!("skip:{skipped}")]);
        TextPattern::learn(&samples, None, &threads).difference(changed.as_bytes()).is_none()
    };
    assert!(is_same("threads 1 sum 7\n", "threads 1 sum 0\n", "threads 2 sum 7\n"));
    assert!(is_same("serial\nsum 7\n", "serial\nsum 0\n", "on 2 threads\nsum 7\n"));
    assert!(is_same("sum 7\n", "sum 0\n", "on 2 threads\nsum 7\n"));
    assert!(is_same("--\nsum 7\n", "--\nsum 0\n", "--\nthreads 2\n\n--\nsum 7\n"));
    assert!(!is_same("sum 7\n", "sum 0\n", "threads 2\nerror\nsum 7\n"));
    assert!(!is_same("sum 1\n", "sum 0\n", "sum 2\n"));
}

#[test]
fn what_varies_by_itself_is_named() {
    let variation = |first, others: &[&str]| {
        TextPattern::learn(&samples(first, others), None, &ThreadCounts::default()).variation()
    };
    let random = variation("pi 3.141\n", &["repeat:pi 3.143\n", "stall:pi 3.14\n", "skip:pi 0\n"]);
    assert_eq!(random.unwrap(), ", line 1 `pi …`");
    assert_eq!(variation("t 1.1\n", &["repeat:t 1.2\n", "stall:t 5.0\n", "skip:t 0\n"]), None);
    assert!(variation("7\n8\n", &["repeat:7\n", "stall:9\n4\n"]).unwrap().contains("lines"));
}

#[test]
fn a_row_of_dots_may_have_any_length() {
    let samples = samples("....sum 7", &["stall:...............sum 7", "skip:sum 0"]);
    assert_eq!(exact(&samples, "..sum 7"), None);
    assert!(exact(&samples, "..sum 8").is_some());
    let alone = self::samples("....", &["stall:...............", "skip:"]);
    assert_eq!((exact(&alone, ".."), exact(&alone, "")), (None, None));
    assert!(exact(&self::samples("....", &["skip:"]), "").is_some());
}

#[test]
fn a_whole_number_moves_only_if_rounding_moves_it_farther() {
    let float = samples("sum 379779500", &["round:sum 379790100"]);
    assert!(loose(&float, "sum 379779420"));
    assert!(!loose(&float, "sum 379799500"));
    let count = samples("hits 785398", &["round:hits 785399"]);
    assert!(!loose(&count, "hits 785397"));
    let hash = samples("hash 379779500", &["round:hash 912345678"]);
    assert!(!loose(&hash, "hash 389779500"));
}

#[test]
fn only_a_place_in_the_source_may_move_with_its_line() {
    let moved = MovedLines::between([(&b"a\nb\nc\n"[..], b"a\nnew\nb\nc\n".to_vec())]);
    for (first, skipped, changed, is_same) in [
        ("a.c:3: sum 7", "a.c:3: sum 0", "a.c:4: sum 7", true),
        ("[line 2] sum 7", "[line 2] sum 0", "[line 3] sum 7", true),
        ("a.c:3: sum 7", "a.c:3: sum 0", "a.c:4: sum 8", false),
        ("a.c:3: sum 7", "a.c:3: sum 0", "a.c:5: sum 7", false),
        ("a.c:1: sum 7", "a.c:1: sum 0", "a.c:2: sum 7", false),
        ("sum:3", "sum:0", "sum:4", false),
        ("errors 3, sum 7", "errors 3, sum 0", "errors 4, sum 7", false),
    ] {
        let samples =
            Samples { moved: moved.clone(), ..samples(first, &[&format!("skip:{skipped}")]) };
        assert_eq!(exact(&samples, changed).is_none(), is_same, "{changed}");
    }
}

#[test]
fn lines_may_come_in_any_order_only_if_they_do_so_by_themselves() {
    let (first, changed) = ("a 1.5\nb 2.5\nc 3\n", "c 3\nb 2.500001\na 1.500001\n");
    let settled = |other| samples(first, &[other]).with_order_settled();
    let unordered = settled("repeat:b 2.5\na 1.5\nc 3\n");
    assert!(loose(&unordered, changed));
    assert!(!loose(&unordered, "c 3\nb 1.5\na 2.5\n"));
    assert!(!loose(&unordered, "c 3\nc 3\na 1.5\n"));
    assert!(!loose(&settled("clock:b 2.5\na 1.5\nc 3\n"), changed));
}
