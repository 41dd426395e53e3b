//! Code past a limit gets a refusal with its reason, and the code beside it gets its verdict.
//!
//! Most of these would take years or all memory without their limit.

use crate::scratch::{Run, Scratch};
use crate::tools::have;

const TOO_LARGE: &str = "is too large to analyse";

/// The texts for 0, 1, 2 and so on, each with the number after it.
fn steps(count: usize, step: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|at| step(at, at + 1) + "\n").collect()
}

/// A function with `body` in its loop, then one with a plain loop.
fn in_c(before: &str, body: &str) -> String {
    let function = |name, body| {
        format!("void {name}(int n, int *a) {{ for (int i = 0; i < n; i++) {{\n{body}\n}} }}\n")
    };
    format!("{before}\n{}{}", function("f", body), function("plain", "a[i] = 0;"))
}

fn in_rust(before: &str, body: &str) -> String {
    let function = |name, body| {
        format!("pub fn {name}(n: usize, a: &mut [i32]) {{ for i in 0..n {{\n{body}\n}} }}\n")
    };
    format!("{before}\n{}{}", function("f", body), function("plain", "a[i] = 0;"))
}

fn analyze(name: &str, text: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write(name, text);
    scratch.looplens(&["analyze", name])
}

/// The first loop's verdict holds `words`, and the plain loop is proved.
#[track_caller]
fn check(name: &str, text: &str, words: &str) -> Run {
    let run = analyze(name, text).exits(0);
    let verdict = |function| run.stdout.lines().find(|it| it.ends_with(function)).unwrap();
    assert!(verdict("(in f)").contains(words), "{}", verdict("(in f)"));
    assert!(verdict("(in plain)").contains("independent"), "{}", verdict("(in plain)"));
    run
}

#[test]
fn deep_nesting() {
    let nest = |depth| format!("a[i] = {}1{};", "(".repeat(depth), ")".repeat(depth));
    check("a.c", &in_c("", &nest(300)), "independent");
    check("a.rs", &in_rust("", &nest(300)), "independent");
    check("a.c", &in_c("", &nest(1000)), "unknown: is nested too deeply");
    check("a.rs", &in_rust("", &nest(1000)), "unknown: is nested too deeply");
    analyze("a.c", &in_c("", &nest(6000))).exits(2).says("5000 levels deep on line 3");
    check("a.c", &in_c("", &format!("{} a[i] = 1;", "for (;;)".repeat(32))), TOO_LARGE);
}

#[test]
fn a_loop_past_the_budget() {
    let body = steps(400, |at, _| format!("a[400 * i + {at}] = 0;"));
    check("a.c", &in_c("", &body), TOO_LARGE);
}

#[test]
fn a_function_that_is_too_long() {
    check("a.c", &in_c("", &";".repeat(100_000)), "unknown: is in a function that is too long");
    let long = format!("fn long(a: &mut i32) {{ {} }}", " ".repeat(300_000));
    let run =
        check("a.rs", &in_rust(&long, "long(&mut a[i]);"), "unknown: has a block that is too long");
    assert!(run.stdout.contains("a.rs:1 has a block that is too long"), "{run:?}");
}

#[test]
fn values_that_double_at_each_step() {
    let body = format!("int t = i; {} a[t] = 1;", "t = t / 3 + t % 5;".repeat(60));
    check("a.c", &in_c("", &body), "unknown: cannot tell which elements of a");
    let tuples = steps(40, |old, new| format!("let t{new} = (t{old}, t{old});"));
    check("a.rs", &in_rust("", &format!("let t0 = 1; {tuples} a[i] = 1;")), "independent");
}

#[test]
fn types_that_double_at_each_step() {
    let structs = steps(40, |old, new| format!("struct S{new} {{ struct S{old} a, b, c, d; }};"));
    let structs = format!("struct S0 {{ int a; }}; {structs}");
    check("a.c", &in_c(&structs, "struct S40 s = {0};"), "unknown: uses the type S40");
    let diamonds = steps(40, |old, new| {
        format!(
            "struct L{old} : B{old} {{}}; struct R{old} : B{old} {{}}; struct B{new} : L{old}, R{old} {{}};"
        )
    });
    check("a.cpp", &in_c(&format!("struct B0 {{}}; {diamonds}"), "B40 b;"), "uses the type B40");
    let pairs = steps(50, |old, new| format!("using T{new} = std::pair<T{old}, T{old}>;"));
    check("a.cpp", &in_c(&format!("using T0 = int; {pairs}"), "T50 t;"), "too large to follow");
    let array = format!("S s{};", "[9]".repeat(12));
    check("a.cpp", &in_c("struct S { S() {} };", &array), "too many parts");
    let aliases =
        steps(9, |old, new| format!("type T{new} = ({});", format!("T{old},").repeat(20)));
    check("a.rs", &in_rust(&aliases, "let t: T9 = make();"), "unknown: calls make()");
}

#[test]
fn modules_that_all_import_from_one_another() {
    let imports = steps(20, |at, _| format!("pub use crate::m{at}::*;"));
    let modules = steps(20, |at, _| format!("pub mod m{at} {{ {imports} }}"));
    check("a.rs", &in_rust(&modules, "a[i] = m0::absent();"), "unknown: calls m0::absent()");
}

#[test]
fn a_preprocessor_that_runs_away_is_done_without() {
    if have("cc") {
        let run = check("a.c", &in_c("#include \"/dev/zero\"", "a[i] = 1;"), "independent");
        assert!(run.stdout.contains("Macros and headers were not read"), "{run:?}");
    }
}

#[test]
fn a_long_kernel_is_named_and_left_out() {
    let kernel = |name, body: &str| format!("__kernel void {name}(__global int *a) {{ {body} }}\n");
    let text = kernel("long_one", &" ".repeat(300_000)) + &kernel("short_one", "a[0] = 1;");
    let output = analyze("a.cl", &text).exits(0).stdout;
    assert!(output.contains("line 1 is longer than the 256 KiB"), "{output}");
    assert!(output.contains("short_one") && !output.contains("long_one"), "{output}");
}

#[test]
fn a_pipe_or_a_huge_file_is_not_read() {
    let scratch = Scratch::new();
    scratch.write("a.c", in_c("", ""));
    let sparse = |name| {
        let file = std::fs::File::create(scratch.write(name, "")).unwrap();
        file.set_len(1 << 30).unwrap();
    };
    scratch.write(".looplens/.gitignore", "");
    let pipes = ["pipe.c", "compile_commands.json", ".looplens/survey.json"];
    sparse("gprof.txt");
    Run::of(scratch.command("mkfifo").args(pipes)).exits(0);
    scratch.looplens(&["analyze", "pipe.c"]).exits(2).says("not a regular file");
    scratch.looplens(&["report"]).exits(2).says("not a regular file");
    let output = scratch.looplens(&["analyze", "a.c"]).exits(0).stdout;
    assert!(output.contains("compile_commands.json: it is not a regular file"), "{output}");
    std::fs::remove_file(scratch.path().join(pipes[2])).unwrap();
    scratch.looplens(&["import", "gprof.txt"]).exits(2).says("larger than the 256 MiB");
    sparse("looplens.toml");
    scratch.looplens(&["analyze", "a.c"]).exits(2).says("looplens.toml is larger than the 8 MiB");
}
