//! Loops whose comments say what a run must find, and the fixtures' independent loops.

use serde_json::Value;

use super::{check, list, text};
use crate::scratch::{Run, Scratch};
use crate::tools::have;

/// An observation in the words of the comments. Lines count from the loop's.
fn as_comment(found: &Value) -> String {
    let (observed, line) = (&found["observed"], found["line"].as_i64().unwrap());
    let dependence = |it: &Value| {
        let [source, sink] = [0, 1].map(|end| it["lines"][end].as_i64().unwrap() - line);
        format!("{} {} {source} {sink}", text(&it["kind"]), text(&it["variable"]))
    };
    let part = |label, field: &str, describe: &dyn Fn(&Value) -> String| {
        let items: Vec<_> = list(&observed[field]).iter().map(describe).collect();
        (!items.is_empty()).then(|| format!("{label}: {}", items.join(", ")))
    };
    let parts = [
        part("seen", "dependences", &dependence),
        part("removed", "removable", &|it| {
            format!("{} {}", text(&it["by"]), text(&it["variable"]))
        }),
        part("unseen", "unseen", &|it| text(&it["what"]).to_owned()),
    ];
    parts.into_iter().flatten().reduce(|a, b| format!("{a}; {b}")).unwrap_or("clean".into())
}

fn finds_what_the_comments_say(file: &str, compiler: Option<&str>, cflags: &str) {
    let scratch = Scratch::new();
    scratch.copy(&format!("check/{file}"));
    let source = std::fs::read_to_string(scratch.path().join(file)).unwrap();
    let comments = (1..)
        .zip(source.lines())
        .filter_map(|(number, line)| Some((number, line.split_once(" // ")?.1)));
    let expected: Vec<_> = comments.map(|(line, comment)| (line, comment.to_owned())).collect();
    let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    command
        .args(["check", "--format=json", "--cflags", cflags])
        .envs(compiler.map(|it| ("CC", it)));
    command.args(expected.iter().map(|(line, _)| format!("{file}:{line}")));
    let report = Run::of(&mut command).exits(1).json();
    let loops = list(&report["loops"]);
    let found: Vec<_> =
        loops.iter().map(|it| (it["line"].as_u64().unwrap(), as_comment(it))).collect();
    let wrong: Vec<_> =
        found.iter().zip(&expected).filter(|(found, expected)| found != expected).collect();
    assert!(wrong.is_empty() && found.len() == expected.len(), "{wrong:#?}");
    for observed in loops.iter().map(|it| &it["observed"]) {
        assert_eq!(observed["complete"], list(&observed["unseen"]).is_empty(), "{observed}");
    }
}

#[test]
fn in_c() {
    finds_what_the_comments_say("traps.c", None, "");
}

#[test]
fn in_c_as_clang_optimises_it_for_this_processor() {
    if have("clang-14") {
        finds_what_the_comments_say("traps.c", Some("clang-14"), "-O3 -march=native");
    }
}

#[test]
fn in_cpp() {
    finds_what_the_comments_say("traps.cpp", None, "");
}

#[test]
fn in_rust() {
    finds_what_the_comments_say("traps.rs", None, "");
}

/// Returns how many loops ran for more than one iteration.
fn independent_loops_show_nothing(scratch: &Scratch, path: &str) -> usize {
    let report = scratch.looplens(&["analyze", path, "--format=json"]).exits(0).json();
    let loops = list(&report["loops"])
        .iter()
        .filter(|it| it["verdict"] == "independent" && it["parallel"] == false);
    let places: Vec<_> =
        loops.map(|it| format!("{}:{}:{}", text(&it["file"]), it["line"], it["column"])).collect();
    let run = check(scratch, &places, &[]);
    let mut errors = run.stderr.lines().filter(|line| line.starts_with("error"));
    assert!(
        errors.all(|line| line.contains("never began") || line.contains("cannot be checked")),
        "{}",
        run.stderr
    );
    let report = run.json();
    let observed = list(&report["loops"]).iter().map(|it| (it, &it["observed"]));
    let wrong: Vec<_> = observed
        .clone()
        .filter(|(_, it)| !list(&it["dependences"]).is_empty())
        .map(|(it, _)| format!("{}:{}: {}", it["file"], it["line"], as_comment(it)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    observed.filter(|(_, it)| it["coverage"]["longest_entry"].as_u64() > Some(1)).count()
}

#[test]
fn the_independent_loops_of_the_c_fixtures_show_nothing() {
    let scratch = Scratch::new();
    scratch.copy("openmp");
    let files = ["classes.cpp", "clauses.c", "forms.c", "guards.c", "reductions.c"];
    let checked: usize = files
        .iter()
        .map(|it| independent_loops_show_nothing(&scratch, &format!("openmp/{it}")))
        .sum();
    assert!(checked >= 50, "only {checked} loops ran");
}

#[test]
fn the_independent_loops_of_the_rust_fixtures_show_nothing() {
    let scratch = Scratch::new();
    scratch.copy("rust/shapes/src");
    // Without the one module that needs another crate, there is far less to build.
    std::fs::remove_file(scratch.path().join("src/random.rs")).unwrap();
    super::edit(&scratch, "src/main.rs", "mod random;", "");
    super::edit(&scratch, "src/main.rs", "random::run();", "");
    scratch.write("Cargo.toml", "[package]\nname = 'shapes'\nedition = '2021'\n[workspace]\n");
    let checked = independent_loops_show_nothing(&scratch, "src");
    assert!(checked >= 80, "only {checked} loops ran");
}
