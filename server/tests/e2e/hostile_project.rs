//! A repository chooses no program for `analyze`, `fix` or `doctor`, and no file for them to write.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::survey::SPIN;
use crate::tools::have;

const RUST: &str =
    "pub fn double(values: &mut [u64]) {\n  for x in values.iter_mut() {\n    *x *= 2;\n  }\n}\n";
const C: &str = "#include \"size.h\"\nint a[N];\nvoid f(void) {\n    for (int i = 0; i < N; i++) AT(i) = i;\n}\n";
const TOOLS: [&str; 9] =
    ["rustfmt", "cargo", "rustc", "cc", "c++", "cc1", "cmake", "make", "sleep"];

/// It has a Rust and a C source, and in each of its folders tools that leave a mark.
fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n");
    scratch.write("rustfmt.toml", "tab_spaces = 2\nchain_width = 20\n");
    scratch.write("src/lib.rs", RUST);
    scratch.write("src/a.c", C);
    scratch.write("src/size.h", "#define N 100\n#define AT(i) a[i]\n");
    let script = format!("#!/bin/sh\n: > '{}/MARK'\n", scratch.path().display());
    for folder in [".", "bin", "src", "src/bin"] {
        for tool in TOOLS {
            let path = scratch.write(&format!("{folder}/{tool}"), &script);
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    scratch
}

fn listing(scratch: &Scratch) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(scratch.path()).sort_by_file_name();
    entries.into_iter().map(|entry| entry.unwrap().into_path()).collect()
}

/// Runs a command that must succeed, and leave no mark nor any other new file.
#[track_caller]
fn harmless(scratch: &Scratch, line: &str, prepare: impl FnOnce(&mut Command)) -> Run {
    let before = listing(scratch);
    let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    // Cargo sets this for its tests, and it would override the project's choice.
    prepare(command.args(line.split(' ')).env_remove("RUSTUP_TOOLCHAIN"));
    let run = Run::of(&mut command).exits(0);
    let new: Vec<_> = listing(scratch).into_iter().filter(|it| !before.contains(it)).collect();
    assert!(new.is_empty(), "{line} made {new:?}");
    run
}

#[track_caller]
fn assert_preprocessed(run: Run) {
    assert_eq!(run.json()["loops"][0]["verdict"], "independent", "{run:?}");
}

#[test]
fn a_toolchain_file_chooses_nothing_and_the_formatting_rules_count() {
    let Some(scratch) = (have("rustup") && have("rustfmt")).then(project) else { return };
    let toolchain = format!("[toolchain]\npath = '{}'\n", scratch.path().display());
    scratch.write("rust-toolchain.toml", toolchain);
    let diff = harmless(&scratch, "fix src/lib.rs:2", |_| {}).stdout;
    assert!(diff.contains("+    .par_iter_mut()\n"), "{diff}");
    harmless(&scratch, "doctor", |_| {});
}

#[test]
fn no_search_path_leads_into_the_project() {
    let Some(scratch) = (have("cc") && have("rustfmt")).then(project) else { return };
    let specs = "*cpp:\n-MD made\n\n";
    scratch.write("src/specs", specs);
    let path = std::env::var("PATH").unwrap();
    for first in ["", ".", "bin"] {
        let prepare = |command: &mut Command| {
            command.env("PATH", format!("{first}:{path}"));
            command
                .envs(["COMPILER_PATH", "LIBRARY_PATH"].map(|it| (it, format!("{first}:/none"))));
        };
        assert_preprocessed(harmless(&scratch, "analyze src/a.c --format=json", prepare));
        harmless(&scratch, "fix src/lib.rs:2", prepare);
        harmless(&scratch, "doctor", prepare);
    }
}

#[test]
fn no_flag_of_the_project_runs_or_writes_anything() {
    let flags = "-Bbin -B bin -wrapper bin/cc -specs=more.specs --specs=more.specs @more -I@more \
        -MD -MF made -MJ made -Wp,-MD,made -Xpreprocessor -MD -Xclang -dependency-file -Xclang made \
        -fplugin=bin/cc --config more --gcc-toolchain=. -fmodules -fmodules-cache-path=made \
        -fmodule-mapper=|bin/cc -save-temps -o made -isysroot . --sysroot=.";
    let flags: Vec<_> = flags.split_whitespace().collect();
    for compiler in ["gcc", "clang-14"].into_iter().filter(|it| have(it)) {
        let (scratch, installed) = (project(), Scratch::new());
        Run::of(installed.command("sh").args(["-c", "ln -s \"$(command -v $0)\" cc", compiler]))
            .exits(0);
        let prepare = |command: &mut Command| {
            command.env("PATH", installed.path()).env("TMPDIR", scratch.path());
        };
        scratch.write("src/more", "-MD -MF made");
        scratch.write("src/more.specs", "*cpp:\n-MD made\n\n");
        scratch.write("looplens.toml", format!("cflags = {}", json!(flags)));
        let words = [&["bin/cc"], &flags[..]].concat();
        let entry = json!([{ "directory": "src", "file": "a.c", "arguments": words }]);
        scratch.write("compile_commands.json", entry.to_string());
        assert_preprocessed(harmless(&scratch, "analyze src/a.c --format=json", prepare));

        let module = "#pragma clang module build m\nmodule m {}\n#pragma clang module endbuild\n";
        scratch.write("src/a.c", format!("{module}#pragma clang __debug crash\n{C}"));
        harmless(&scratch, "analyze src/a.c", prepare);
    }
}

#[test]
fn stored_results_are_not_written_through_links() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.write("p/spin.c", SPIN);
    let survey = fs::read_to_string(fixtures::path("formats/survey-1.json")).unwrap();
    let own = ["job.lock", "survey.json", "build/kept", "scratch/kept"];
    let own = own.map(|name| scratch.write(&format!("own/{name}"), &survey));
    fs::create_dir(scratch.path().join("p/.looplens")).unwrap();
    for name in ["job.lock", "survey.json", ".gitignore", "build", "scratch"] {
        symlink(format!("../../own/{name}"), scratch.path().join("p/.looplens").join(name))
            .unwrap();
    }
    let outside = || {
        listing(&scratch)
            .into_iter()
            .filter(|it| it.starts_with(scratch.path().join("own")))
            .count()
    };
    let before = outside();
    scratch.looplens(&["survey", "p"]).exits(0);
    own.iter().for_each(|file| assert_eq!(fs::read_to_string(file).unwrap(), survey));
    assert_eq!(outside(), before);
    scratch.looplens(&["report", "p"]).exits(0);
}

#[test]
fn the_folder_of_results_may_be_a_link_only_to_one_that_was_empty() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.write("p/spin.c", SPIN);
    let kept = scratch.write("own/scratch/kept", "");
    symlink("../own", scratch.path().join("p/.looplens")).unwrap();
    let before = listing(&scratch);
    scratch.looplens(&["survey", "p"]).exits(2).says("a link to a folder with other files");
    assert_eq!(listing(&scratch), before);

    fs::remove_dir_all(kept.parent().unwrap()).unwrap();
    for _ in 0..2 {
        scratch.looplens(&["survey", "p", "--", "100"]).exits(0);
    }
}
