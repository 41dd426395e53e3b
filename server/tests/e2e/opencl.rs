//! OpenCL: the lenses, the fixes as they run on a device, and a survey's device times.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use looplens_analysis::{AnalyzedKernel, FileAnalysis, Settings, Workspace};
use looplens_depend::Safety;
use looplens_rewrite::Fix;
use looplens_source::{Span, apply_edits};

use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::tools::available;

fn analyze(file: &str, form: impl Fn(String) -> String) -> Arc<FileAnalysis> {
    let workspace = Workspace::new(&fixtures::path("opencl"), Settings::default());
    let text = fs::read_to_string(workspace.resolve(file.as_ref())).unwrap();
    workspace.open(file.as_ref(), form(text).into());
    workspace.analyze(file.as_ref()).unwrap()
}

/// Each comment that stands alone on a line, with the next line's number and its kernel.
fn comments(analysis: &FileAnalysis) -> Vec<(String, u32, &AnalyzedKernel)> {
    let source = &analysis.source;
    let each = (1..source.line_count()).filter_map(|line| {
        let comment = source.text(source.line(line)?).trim().strip_prefix("// ")?.to_owned();
        let next = source.line(line + 1)?;
        Some((
            comment,
            line + 1,
            analysis.kernels.iter().find(|it| it.span.contains(next.end - 1)).unwrap(),
        ))
    });
    each.collect()
}

#[test]
fn each_kernel_has_the_lens_in_its_comment() {
    let analysis = analyze("lenses.cl", |text| text);
    assert_eq!(comments(&analysis).len(), 7);
    for (comment, _, kernel) in comments(&analysis) {
        assert_eq!(kernel.summary(), comment);
    }
}

#[test]
fn each_kernel_and_loop_has_the_fixes_or_the_refusal_in_its_comment() {
    let from_windows =
        |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n").replace("    ", "\t"));
    for analysis in [analyze("kernels.cl", |text| text), analyze("kernels.cl", from_windows)] {
        assert_eq!(comments(&analysis).len(), 23);
        for (comment, line, kernel) in comments(&analysis) {
            let found = match kernel.fixes_at(&analysis.source, line) {
                Ok(fixes) => fixes.iter().fold("fixes:".into(), |all, it| {
                    format!("{all} {:?}", it.safety).to_lowercase()
                }),
                Err(why) => format!("refused: {why}"),
            };
            assert_eq!(found, comment, "line {line}");
        }
    }
}

fn have_device() -> bool {
    let has_driver = fs::read_dir("/etc/OpenCL/vendors").is_ok_and(|mut all| all.next().is_some());
    available("OpenCL with its headers", has_driver && Path::new("/usr/include/CL/cl.h").exists())
}

/// The kernel with a fix applied, under another name.
fn fixed(analysis: &FileAnalysis, kernel: &AnalyzedKernel, fix: &Fix, name: &str) -> String {
    let old = analysis.source.bytes();
    let new = apply_edits(old, &fix.files[0].edits).unwrap();
    let own = Span::new(kernel.span.start, kernel.span.end + new.len() - old.len());
    String::from_utf8_lossy(&new[own.range()]).replacen(&kernel.name, name, 1)
}

/// Neither the 39 work-items nor the 37 elements are a multiple of the vectors' width.
#[test]
fn vectorised_kernels_leave_the_same_buffers() {
    if !have_device() {
        return;
    }
    let (scratch, analysis) = (Scratch::new(), analyze("kernels.cl", |text| text));
    let mut text = String::from_utf8_lossy(analysis.source.bytes()).into_owned();
    let (mut names, mut pairs) = (Vec::new(), Vec::new());
    for kernel in analysis.kernels.iter().filter(|kernel| !kernel.fixes.is_empty()) {
        let original = names.len();
        names.push(kernel.name.clone());
        for (_, fix) in &kernel.fixes {
            let name = format!("fixed{}", names.len());
            let new = fixed(&analysis, kernel, fix, &name);
            assert!(new.contains("vload4"), "{new}");
            text += &new;
            pairs.push((original, names.len(), fix.title.contains("rounding"), new));
            names.push(name + if fix.safety == Safety::Unsafe { "/4" } else { "" });
        }
    }
    scratch.write("all.cl", text);
    Run::of(
        scratch.command("cc").arg(fixtures::path("opencl/host.c")).args(["-o", "host", "-lOpenCL"]),
    )
    .exits(0);
    let mut host = scratch.command("./host");
    host.args(["all.cl", "1"]).args(&names).env("POCL_WORK_GROUP_SPECIALIZATION", "0");
    let output = Run::of(&mut host).exits(0).stdout;
    let numbers = |line: &str| line.split_whitespace().map(|it| it.parse().unwrap()).collect();
    let buffers: Vec<Vec<f64>> = output.lines().map(numbers).collect();
    for (before, after, may_round, text) in pairs {
        let tolerance = if may_round { 1e-5 } else { 0.0 };
        assert!(buffers[after].len() >= 512);
        for (at, (old, new)) in buffers[before].iter().zip(&buffers[after]).enumerate() {
            assert!(
                (old - new).abs() <= tolerance * old.abs(),
                "{old} became {new} at {at} in\n{text}"
            );
        }
    }
}

#[test]
fn the_command_line_picks_the_way_and_keeps_the_line_ends() {
    let scratch = Scratch::new();
    let text = fs::read_to_string(fixtures::path("opencl/kernels.cl")).unwrap();
    scratch.write("a.cl", text.replace('\n', "\r\n"));
    scratch.looplens(&["fix", "a.cl:7"]).exits(0).says("the launch stays as it is");
    scratch
        .looplens(&["fix", "a.cl:7", "--unsafe"])
        .exits(0)
        .says("Divide the launch's global size");
    scratch.looplens(&["fix", "a.cl:89"]).exits(1).says("an element that a neighbour writes");
    scratch.looplens(&["fix", "a.cl:3"]).exits(2).says("The nearest starts on line 7");
    for place in ["a.cl:70", "a.cl:7"] {
        scratch.looplens(&["fix", place, "--kind", "opencl-vector", "--write"]).exits(0);
    }
    let written = fs::read_to_string(scratch.path().join("a.cl")).unwrap();
    assert_eq!(
        (written.matches("vstore4").count(), written.replace("\r\n", "").contains('\n')),
        (2, false)
    );
}

#[test]
fn a_survey_times_kernels_and_transfers_of_a_program_that_asks_for_no_profiling() {
    if !have_device() {
        return;
    }
    let scratch = Scratch::new();
    scratch.copy("opencl/host.c");
    scratch.copy("opencl/kernels.cl");
    let arguments = [
        "survey",
        "host.c",
        "--cflags=-lOpenCL",
        "--format",
        "json",
        "--",
        "kernels.cl",
        "50",
        "saxpy/4",
    ];
    let times = scratch.looplens(&arguments).exits(0).json()["opencl"].take();
    let kernel = &times["kernels"][0];
    assert_eq!((&kernel["name"], &kernel["calls"]), (&"saxpy".into(), &50.into()));
    assert!(kernel["seconds"].as_f64().unwrap() > 0.0);
    let describe = |it: &serde_json::Value| {
        format!("{}:{} {} {} {}", it["file"], it["line"], it["name"], it["calls"], it["bytes"])
            .replace('"', "")
    };
    let mut transfers: Vec<_> =
        times["transfers"].as_array().unwrap().iter().map(describe).collect();
    transfers.sort();
    let expected = [
        "host.c:36 clEnqueueWriteBuffer 3 3072",
        "host.c:43 clEnqueueReadBuffer 1 1024",
        "host.c:44 clEnqueueReadBuffer 1 1024",
    ];
    assert_eq!(transfers, expected);
}

/// With shared virtual memory, two parameters may point anywhere into one array.
#[test]
fn a_vectorised_loop_keeps_its_result_however_its_arrays_overlap() {
    const HOST: &str = r#"
#include <stdio.h>
#include <string.h>
#define __kernel
#define __global
#define get_global_id(dimension) 1
typedef float float4 __attribute__((vector_size(16)));
static int vectors;
static float4 vload4(int at, const float *from) { float4 v; memcpy(&v, from + at, 16); return v; }
static void vstore4(float4 v, int at, float *to) { vectors++; memcpy(to + at, &v, 16); }
#include "a.cl"
int main(void) {
    for (int shift = -12; shift <= 12; shift++) {
        float all[64];
        for (int i = 0; i < 64; i++) all[i] = i;
        vectors = 0;
        step(all + 12, all + 12 + shift, 9);
        for (int i = 0; i < 64; i++) printf("%g ", all[i]);
        fprintf(stderr, "%d", vectors);
    }
}"#;
    const KERNEL: &str = "\
__kernel void step(__global float *y, __global const float *x, int n) {
    int row = get_global_id(0);
    for (int j = 0; j < n; j++) {
        int at = row * n + j;
        y[at] = x[at] + x[at];
    }
}
";
    let scratch = Scratch::new();
    scratch.write("host.c", HOST);
    scratch.write("a.cl", KERNEL);
    let run = || {
        Run::of(scratch.command("cc").args(["host.c", "-o", "host"])).exits(0);
        Run::of(&mut scratch.command("./host")).exits(0)
    };
    let before = run();
    scratch.looplens(&["fix", "a.cl:3", "--write"]).exits(0);
    let after = run();
    assert_eq!(after.stdout, before.stdout);
    assert_eq!(after.stderr, "2222000000002000000002222");
}
