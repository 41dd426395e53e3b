//! Strides, vectorisation and `looplens roofline`. The ceilings are a stored machine's, so what
//! binds a loop does not depend on a timing.

use std::fs;

use looplens_analysis::{Settings, Workspace};
use serde_json::Value;

use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::tools::have;

#[test]
fn each_access_has_the_stride_and_the_hint_in_its_comment() {
    let workspace = Workspace::new(&fixtures::path("roofline"), Settings::default());
    for file in ["strides.cpp", "strides.rs"] {
        let analysis = workspace.analyze(file.as_ref()).unwrap();
        let source = &analysis.source;
        let accesses: Vec<_> = analysis.loops.iter().flat_map(|it| it.accesses(source)).collect();
        for (line, text) in (1..).zip(String::from_utf8_lossy(source.bytes()).lines()).skip(1) {
            let expected = text.split_once("// ").map_or("", |(_, comment)| comment);
            let mut own: Vec<_> = accesses.iter().filter(|access| access.line == line).collect();
            own.sort_by_key(|access| access.span);
            let kinds: Vec<_> =
                own.iter().map(|it| format!("{:?}", it.stride).to_lowercase()).collect();
            let hints: String =
                own.iter().flat_map(|it| &it.waste).map(|it| format!(": {}", it.label)).collect();
            assert_eq!(kinds.join(" ") + &hints, expected, "{file}:{line}");
        }
    }
}

fn roofline(scratch: &Scratch, file: &str) -> Value {
    scratch.copy(&format!("roofline/{file}"));
    let machine = fixtures::path("machines/two-cores.json");
    let arguments = ["roofline", file, "--format", "json", "--machine", machine.to_str().unwrap()];
    scratch.looplens(&arguments).exits(0).json()
}

fn at(report: &Value, line: u32) -> &Value {
    report["loops"].as_array().unwrap().iter().find(|entry| entry["line"] == line).unwrap()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!(
        (found.as_f64().unwrap_or(0.0) / expected - 1.0).abs() < 0.02,
        "{found} for {expected}"
    );
}

#[test]
fn kernels_have_their_counts_on_paper_and_keep_them_until_they_are_edited() {
    if !have("gcc") {
        return;
    }
    let scratch = Scratch::new();
    let report = roofline(&scratch, "kernels.c");
    let expected = [
        (8, 2.0 / 24.0, "memory"),
        (16, 2.0 / 16.0, "memory"),
        (25, 8.0 / 64.0, "memory"),
        (33, 2.0, "compute"),
    ];
    for (line, flops_per_byte, bound) in expected {
        let roofline = &at(&report, line)["roofline"];
        assert_near(&roofline["flops_per_byte"], flops_per_byte);
        assert_eq!(
            (&roofline["bound"], &roofline["vectorized"]),
            (&bound.into(), &(line == 33).into())
        );
    }
    // The stencil's neighbours come from a cache, and each store first fetches its line.
    let stencil = &at(&report, 25)["roofline"];
    assert_eq!(stencil["level"], "memory");
    assert!((0.3..0.34).contains(&stencil["level_flops_per_byte"].as_f64().unwrap()), "{stencil}");
    assert_eq!(at(&report, 33)["vectorization"]["lanes"], 4);
    let reason = |line| at(&report, line)["roofline"]["not_vectorized_because"].to_string();
    assert!(
        reason(8).contains("-O3") && reason(16).contains("`sum`"),
        "{} {}",
        reason(8),
        reason(16)
    );

    let text = fs::read_to_string(scratch.path().join("kernels.c")).unwrap();
    scratch.write("kernels.c", "\n".to_owned() + &text.replace("3.0 *", "4.0 *"));
    let later = scratch.looplens(&["analyze", "kernels.c", "--format", "json"]).exits(0).json();
    assert_eq!([9, 17].map(|line| at(&later, line)["roofline"]["stale"].clone()), [true, false]);
}

#[test]
fn format_1_is_read() {
    let scratch = Scratch::new();
    scratch.copy("roofline/kernels.c");
    let sample = fs::read(fixtures::path("formats/roofline-1.json")).unwrap();
    scratch.write(".looplens/roofline.json", sample);
    let report = scratch.looplens(&["analyze", "kernels.c", "--format", "json"]).exits(0).json();
    let triad = &at(&report, 8)["roofline"];
    assert_near(&triad["flops_per_byte"], 2.0 / 24.0);
    assert_eq!((&triad["bound"], &triad["stale"]), (&"memory".into(), &false.into()));
}

#[test]
fn a_parallel_nest_is_counted_and_the_compiler_is_quoted() {
    if !have("gcc") {
        return;
    }
    let report = roofline(&Scratch::new(), "parallel.c");
    let nest = &at(&report, 9)["roofline"];
    assert_eq!(
        (&nest["threads"], &nest["bound"], &nest["waits_on_chain"]),
        (&2.into(), &"compute".into(), &true.into())
    );
    assert_near(&nest["flops_per_byte"], 2.0 * 10_000.0 / 16.0);
    let reason = at(&report, 14)["roofline"]["not_vectorized_because"].to_string();
    assert!(reason.contains("gcc says"), "{reason}");
}

#[test]
fn clang_is_quoted_too() {
    if !have("clang-14") {
        return;
    }
    let scratch = Scratch::new();
    let text = fs::read_to_string(fixtures::path("roofline/parallel.c")).unwrap();
    scratch.write("a.c", text.replace("10000", "1"));
    let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    command.args(["roofline", "a.c", "--format", "json", "--machine"]);
    command.arg(fixtures::path("machines/two-cores.json")).env("CC", "clang-14");
    let report = Run::of(&mut command).exits(0).json();
    let reason = at(&report, 14)["roofline"]["not_vectorized_because"].to_string();
    assert!(reason.contains("clang says"), "{reason}");
}

#[test]
fn rust_loops_and_chains_are_placed() {
    let report = roofline(&Scratch::new(), "vectors.rs");
    let [scale, dot] = [4, 11].map(|line| &at(&report, line)["roofline"]);
    assert_eq!((&scale["vectorized"], &dot["vectorized"]), (&true.into(), &false.into()));
    assert_near(&scale["flops_per_byte"], 2.0 / 8.0);
    assert_near(&dot["flops_per_byte"], 2.0 / 8.0);
    assert!(dot["not_vectorized_because"].to_string().contains("in order"), "{dot}");
}

#[test]
fn a_stored_roofline_of_format_1_is_read() {
    let scratch = Scratch::new();
    scratch.copy("roofline/vectors.rs");
    scratch.write(
        ".looplens/roofline.json",
        fs::read(fixtures::path("roofline/format-1.json")).unwrap(),
    );
    let report = scratch.looplens(&["analyze", "vectors.rs", "--format", "json"]).exits(0).json();
    assert_near(&at(&report, 4)["roofline"]["flops_per_byte"], 0.25);
}

#[test]
fn a_bad_machine_file_is_refused_before_anything_is_built() {
    let scratch = Scratch::new();
    scratch.write("a.c", "not C");
    scratch.write("machine.json", r#"{"version": 1}"#);
    let run = scratch.looplens(&["roofline", "a.c", "--machine", "machine.json"]);
    run.exits(2).says("is not a machine file").says("looplens machine --output");
}
