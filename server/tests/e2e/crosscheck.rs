//! `looplens crosscheck`: the fixtures hold against the compilers, and code that only the compiler
//! is shown does not.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::scratch::{Run, Scratch};
use crate::tools::have;

const CLANG: &str = "clang-14";

/// A file that clang cannot compile is passed over, but most loops must be held.
fn assert_holds(fixture: &str, folder: &str, least: u64) {
    let scratch = Scratch::new();
    scratch.copy(fixture);
    let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    command.args(["crosscheck", "--format=json", "--cflags=-std=gnu++20"]);
    let run = Run::of(command.current_dir(scratch.path().join(folder)));
    let result = &run.json()["crosscheck"];
    assert_eq!(result["discrepancies"], Value::Array(Vec::new()), "{}", run.stdout);
    let count = |name: &str| result[name].as_u64().unwrap();
    let unheld = count("withoutCode") + count("notCompiled");
    assert!(count("held") >= least.max(4 * unheld), "{}", run.stdout);
}

#[test]
fn verdict_fixtures_hold() {
    if have(CLANG) {
        assert_holds("verdicts", "verdicts", 150);
    }
}

#[test]
fn openmp_fixtures_hold() {
    if have(CLANG) {
        assert_holds("openmp", "openmp", 80);
    }
}

#[test]
fn rust_fixtures_hold() {
    assert_holds("rust/shapes", "shapes", 150);
}

/// Runs the command with a script as `tool`, which is made from the path of the `real` one.
fn with_tool(scratch: &Scratch, tool: &str, real: &str, script: fn(&str) -> String) -> Run {
    let found = Run::of(Command::new("sh").args(["-c", &format!("command -v {real}")])).exits(0);
    let tools = Scratch::new();
    let script = tools.write(tool, format!("#!/bin/sh\n{}\n", script(found.stdout.trim())));
    fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", tools.path().display(), std::env::var("PATH").unwrap());
    let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    Run::of(command.args(["crosscheck", "--format=json"]).env("PATH", path))
}

/// The loop's line and the message of each.
fn discrepancies(run: &Run) -> Vec<String> {
    let all = run.json()["crosscheck"]["discrepancies"].as_array().unwrap().clone();
    Vec::from_iter(
        all.iter().map(|it| format!("{}: {}", it["line"], it["message"].as_str().unwrap())),
    )
}

const TWO_FACED: &str = r#"#include <algorithm>
#include <cstdio>
int out[64], calls, limit = 9;
static int weigh(int x) { return x; }
static int weigh(long x) { return calls++; }
struct Less { bool operator()(int a, int b) const { return a < b; } };
#ifdef SECRET
#define EITHER(seen, hidden) hidden
#else
#define EITHER(seen, hidden) seen
#endif
void fill() {
    for (int i = 0; i < 64; i++) out[i] = weigh(EITHER(i, i + 0L));
    for (int i = 0; i < 64; i++) out[i] = EITHER(limit, limit++);
    for (int i = 0; i < 64; i++) out[i] = EITHER(i, calls);
    for (int i = 0; i < 64; i++) out[i] = EITHER(i, getchar());
    for (int i = 0; i < 64; i++) out[i] = EITHER(i, (*(int (**)(int)) out)(i));
    for (int i = 0; i < 64; i++) out[i] = EITHER(std::min(i, 3), std::min(i, 3, Less()));
    for (int i = 0; i < 64; i++) out[i] = weigh(i);
}
"#;

#[test]
fn what_only_clang_sees_is_a_discrepancy() {
    if !have(CLANG) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("fill.cpp", TWO_FACED);
    let plain = scratch.looplens(&["crosscheck"]).exits(0).stdout;
    assert_eq!(plain, "Independent loops: 7 held against the compiler. Discrepancies: 0.\n");

    let run = with_tool(&scratch, "clang", CLANG, |real| format!("exec '{real}' -DSECRET \"$@\""))
        .exits(1);
    let expected = [
        "13: calls weigh() of fill.cpp:5, which looplens did not follow",
        "14: writes `limit`, and looplens saw no such write",
        "15: uses `calls`, and looplens saw no such use",
        "16: calls getchar(), for which looplens used no model",
        "17: has a call through a pointer at fill.cpp:17, which looplens did not account for",
        "18: calls Less::operator()() of fill.cpp:6, which looplens did not follow",
    ];
    assert_eq!(discrepancies(&run), expected);
    let through_the_library = &run.json()["crosscheck"]["discrepancies"][5]["path"];
    assert!(through_the_library[0].as_str().unwrap().starts_with("std::min<"), "{}", run.stdout);
}

/// Each loop makes clang reach more than its text shows, and all of that is harmless.
const ORDINARY: &str = r#"#include <cassert>
#include <cmath>
#include <memory>
#include <string>
int out[64], level;
const int &current = level;
std::string label;
struct Cell { int value = 1; std::string name; };
template <class T>
static T
twice(T x) { return x + x; }
int main() {
    for (int i = 0; i < 64; i++) out[i] = current + label.size();
    for (int i = 0; i < 64; i++) { Cell cell; assert(i < 64); out[i] = twice(cell.value); }
    for (int i = 0; i < 64; i++) out[i] = *std::make_shared<int>(i);
    for (int i = 0; i < 64; i++) { static const double root = std::sqrt(2.0); out[i] = i * root; }
}
"#;

#[test]
fn what_the_compiler_adds_is_no_discrepancy() {
    if have(CLANG) {
        let scratch = Scratch::new();
        scratch.write("main.cpp", ORDINARY);
        let said = scratch.looplens(&["crosscheck"]).exits(0).stdout;
        assert!(said.contains(": 4 held"), "{said}");
    }
}

#[test]
fn what_only_rustc_sees_is_a_discrepancy() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", "[package]\nname = \"fill\"\nedition = \"2021\"\n[workspace]\n");
    scratch.write("src/lib.rs", "pub fn weigh(x: usize) -> usize {\n    x + 1\n}\n");
    scratch.write(
        "src/main.rs",
        "fn main() {\n    let mut out = vec![0; 64];\n    \
         for i in 0..64 {\n        out[i] = fill::weigh(i);\n    }\n}\n",
    );
    assert!(scratch.looplens(&["crosscheck"]).exits(0).stdout.contains(": 1 held"));
    for made in ["target", "Cargo.lock"] {
        assert!(!scratch.path().join(made).exists(), "{made} was left among the user's files");
    }

    scratch.write("src/other.in", "pub fn weigh(x: usize) -> usize {\n    x * 2\n}\n");
    let run = with_tool(&scratch, "cargo", "cargo", |real| {
        format!("echo 'include!(\"other.in\");' > src/lib.rs\nexec '{real}' \"$@\"")
    });
    let expected = ["3: calls fill::weigh() of src/other.in:1, which looplens did not follow"];
    assert_eq!(discrepancies(&run.exits(1)), expected);
    let library = fs::read_to_string(scratch.path().join("src/lib.rs")).unwrap();
    assert!(library.contains("x + 1"), "the build was not confined");
}

#[test]
fn a_missing_clang_is_named() {
    let scratch = Scratch::new();
    scratch
        .write("fill.c", "int a[9];\nvoid fill(void) { for (int i = 0; i < 9; i++) a[i] = i; }\n");
    let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    Run::of(command.arg("crosscheck").env("PATH", scratch.path())).exits(2).says("Install clang");
}
