//! `looplens scale`. Forms rest on exact counts, so they hold on a loaded machine; the benchmark
//! judges the constants.

use std::fs;
use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::fixtures;
use crate::scratch::{Run, Scratch};

const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/scaling");

fn scale(scratch: &Scratch, line: &str) -> Run {
    static MEASURED: OnceLock<Run> = OnceLock::new();
    let run = |words: &[String]| {
        Run::of(
            scratch
                .command(env!("CARGO_BIN_EXE_looplens"))
                .env("XDG_CACHE_HOME", CACHE)
                .args(words),
        )
    };
    MEASURED.get_or_init(|| run(&["machine".into()]).exits(0));
    run(&looplens_analysis::split_words(&format!("scale {line}")).unwrap())
}

fn scaling_at(report: &Value, line: u32) -> &Value {
    &report["loops"].as_array().unwrap().iter().find(|it| it["line"] == line).unwrap()["scaling"]
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// This machine, with every instruction taking twice as long.
fn write_slower_machine(scratch: &Scratch) {
    let file = fs::read(format!("{CACHE}/looplens/machine-1.json")).unwrap();
    let mut machine: Value = serde_json::from_slice(&file).unwrap();
    let costs = machine["instructions"].as_object_mut().unwrap().values_mut();
    costs
        .flat_map(|cost| cost.as_object_mut().unwrap().values_mut())
        .for_each(|it| *it = json!(2.0 * number(it)));
    scratch.write("slow.json", machine.to_string());
}

#[test]
fn a_fit_survives_a_failed_run_and_predicts_other_sizes_and_machines() {
    let scratch = Scratch::new();
    scratch.copy("scaling/overtaken.c");
    let failed = scale(&scratch, "overtaken.c --sizes n=1000,2000,4000,4001 -- {n}");
    failed
        .exits(2)
        .says("no room for 4001")
        .says("status 3 at n=4001")
        .says("3 finished runs are kept");
    assert!(!scratch.path().join(".looplens/scaling.json").exists());

    let with = |options: &str| {
        scale(
            &scratch,
            &format!(
                "overtaken.c --sizes n=1000,2000,4000 --repeat 2 --at n=100000 {options} -- {{n}}"
            ),
        )
    };
    let report = with("--format json").exits(0).says("Using 3 finished runs").json();
    let (linear, nest, program) =
        (scaling_at(&report, 7), scaling_at(&report, 12), &report["scaling"]["program"]);
    assert_eq!([&linear["order"], &nest["order"], &program["order"]], ["O(n)", "O(n²)", "O(n²)"]);
    assert_eq!(scaling_at(&report, 14)["points"][2]["iterations"], 16_000_000);
    let growth = number(&nest["seconds_at"]) / number(&nest["points"][2]["seconds"]);
    assert!((300.0..1300.0).contains(&growth), "25 times the size took {growth} times as long");
    assert!(
        number(&nest["low"]) < number(&nest["seconds_at"])
            && number(&nest["seconds_at"]) < number(&nest["high"])
    );
    let hotspots = report["scaling"]["hotspots"].as_array().unwrap();
    assert_eq!(hotspots.iter().map(|it| &it["line"]).collect::<Vec<_>>(), [7, 14]);
    assert!((4000.0..20_000.0).contains(&number(&hotspots[1]["from"])));
    let gain = |it: &Value| number(&it["seconds_at"]) / number(&it["parallel"][0]["seconds"]);
    // This machine was measured beside other tests, when a second thread may have gained nothing.
    scratch.copy("machines/two-cores.json");
    let idle = with("--format json --threads 4 --machine two-cores.json").exits(0).json();
    assert!(gain(scaling_at(&idle, 12)) > 1.5 && gain(scaling_at(&idle, 7)) == 1.0, "{idle}");

    write_slower_machine(&scratch);
    let slower = with("--format json --machine slow.json").exits(0);
    assert!(!slower.stderr.contains("Timing") && !slower.stderr.contains("Counting"));
    for field in ["seconds_at", "modelled_seconds"] {
        let ratio = number(&scaling_at(&slower.json(), 7)[field]) / number(&linear[field]);
        assert!((ratio - 2.0).abs() < 0.02, "{field}: {ratio}");
    }

    let own =
        with("--format json --formula 'pairs=n^2' --formula overtaken.c:7=n^3").exits(0).json();
    let pairs = own["scaling"]["items"].as_array().unwrap().iter().find(|it| it["name"] == "pairs");
    assert_eq!(pairs.unwrap()["scaling"]["basis"], "user");
    assert!(scaling_at(&own, 7)["no_formula"].as_str().unwrap().contains("your formula is off"));
    with("--formula nowhere=n").exits(2).says("`nowhere`, which is no loop or function");

    let text = with("").exits(0).stdout;
    assert!(text.contains("Scales as O(n²)") && text.contains("it is overtaken.c:14"), "{text}");
    let edited =
        fs::read_to_string(scratch.path().join("overtaken.c")).unwrap().replace("8000", "9000");
    scratch.write("overtaken.c", format!("\n{edited}"));
    let later = scratch.looplens(&["analyze", "overtaken.c", "--format", "json"]).exits(0).json();
    assert_eq!([8, 13].map(|line| &scaling_at(&later, line)["stale"]), [true, false]);
}

#[test]
fn rust_with_two_parameters() {
    let scratch = Scratch::new();
    scratch.write(
        "grid.rs",
        "fn main() {
    let sizes: Vec<usize> = std::env::args().skip(1).map(|it| it.parse().unwrap()).collect();
    let mut x = 1.0f64;
    for _ in 0..sizes[1] {
        let mut step = 1;
        while step < sizes[0] {
            x = (0..sizes[0]).fold(x, |x, _| 1.0 / (1.0 + x));
            step *= 2;
        }
    }
    println!(\"{x}\");
}",
    );
    let line =
        "grid.rs --sizes n=4096,8192,16384 --sizes m=30,45,70 --repeat 1 --format json -- {n} {m}";
    assert_eq!(scaling_at(&scale(&scratch, line).exits(0).json(), 4)["order"], "O(m·n·log n)");
}

#[test]
fn a_size_among_the_flags_and_a_region_that_no_run_reached() {
    let scratch = Scratch::new();
    scratch.write(
        "sweep.c",
        "double a[N][N];
int main(void) {
    for (int t = 0; t < 300; t++)
        for (int i = 0; i < N; i++)
            for (int j = 1; j < N; j++) a[i][j] = 1 / (1 + a[i][j - 1]);
    return a[1][1] > 2;
}",
    );
    let line =
        "sweep.c --cflags -DN={n} --sizes n=120,170,240 --at n=15000 --repeat 1 --format json";
    let report = scale(&scratch, line).exits(0).json();
    let (fit, footprint) = (scaling_at(&report, 3), &scaling_at(&report, 3)["footprint"]);
    assert_eq!(
        [&fit["order"], &footprint["level"], &footprint["measured"]],
        [&json!("O(n²)"), &json!("memory"), &json!(false)]
    );
    assert!((number(&footprint["bytes_at"]) / 1.8e9 - 1.0).abs() < 0.02, "{footprint}");
}

#[test]
fn exponential_growth_gets_no_formula() {
    let scratch = Scratch::new();
    scratch.write(
        "subsets.c",
        "#include <stdlib.h>
int main(int argc, char **argv) {
    double x = 1;
    for (long set = 0, sets = 1L << atoi(argv[1]); set < sets; set++) x = 1 / (1 + x);
    return x > 2;
}",
    );
    let run =
        scale(&scratch, "subsets.c --sizes n=9,14,19,24 --at n=40 --repeat 1 -- {n}").exits(1);
    assert!(
        run.stdout.contains("may grow exponentially") && !run.stdout.contains("Predicted"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_request_that_cannot_give_a_formula_is_refused() {
    let scratch = Scratch::new();
    scratch.copy("scaling/overtaken.c");
    for (options, words) in [
        ("--sizes n=100,200,200 -- {n}", "too few sizes: `n` has 2"),
        ("--sizes n=1,2,x -- {n}", "cannot read `x`"),
        ("--sizes n=0,1,2 -- {n}", "cannot read `n=0`"),
        ("--sizes n=1,2,3 --sizes n=4 -- {n}", "given twice"),
        ("--sizes n=1,2,3 -- 7", "nothing takes the size `n`"),
        ("--sizes n=1,2,3 --at m=9 -- {n}", "`m` is not among the sizes"),
        ("--sizes n=1,2,3 --formula 2^n -- {n}", "an exponent must be a number"),
        ("--sizes a=1,2,3,b=1,2,3,c=1,2,3,d=1,2,3 -- {a}{b}{c}{d}", "too many runs"),
        ("--sizes n=1,2,3 --repeat 1 -- {n}", "too short to time"),
    ] {
        scale(&scratch, &format!("overtaken.c {options}")).exits(2).says(words);
    }
}

#[test]
fn results_of_format_1_are_read_and_newer_ones_are_left_alone() {
    let scratch = Scratch::new();
    scratch.copy("scaling/overtaken.c");
    let [result, runs] = ["scaling", "scaling-runs"].map(|name| {
        scratch.write(
            &format!(".looplens/{name}.json"),
            fs::read(fixtures::path(&format!("formats/{name}-1.json"))).unwrap(),
        )
    });
    let report = scratch.looplens(&["analyze", "overtaken.c", "--format", "json"]).exits(0).json();
    assert_eq!(scaling_at(&report, 12)["order"], "O(n²)");
    let short = "overtaken.c --sizes n=1,2,3 --repeat 1 -- {n}";
    scale(&scratch, short).exits(2).says("too short to time");
    for file in [result, runs] {
        fs::write(&file, r#"{"version": 2}"#).unwrap();
        scale(&scratch, short).exits(2).says("newer");
        fs::remove_file(file).unwrap();
    }
}
