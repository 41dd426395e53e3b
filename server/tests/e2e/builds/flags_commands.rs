//! A verdict is made under what the compiler's command really says, and for its target.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::scratch::{Run, Scratch};
use crate::tools::have;

/// Independent unless `CONDITION` holds.
const SMOOTH: &str = "double level[512];
void smooth(void) {
    for (int i = 1; i < 512; i++) {
#if CONDITION
        level[i] += level[i - 1];
#else
        level[i] *= 0.5;
#endif
    }
}
";

fn project(source: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.c", source);
    scratch
}

fn smoothing(condition: &str) -> Scratch {
    project(&SMOOTH.replace("CONDITION", condition))
}

#[track_caller]
fn verdict(scratch: &Scratch, command: &str) -> String {
    let entry = json!([{ "directory": ".", "file": "a.c", "command": format!("{command} a.c") }]);
    scratch.write("compile_commands.json", entry.to_string());
    let report = scratch.looplens(&["analyze", "a.c", "--format=json"]).exits(0).json();
    report["loops"][0]["verdict"].as_str().unwrap().to_owned()
}

#[test]
fn a_macro_counts_however_the_command_gives_it() {
    let scratch = smoothing("defined CARRY");
    scratch.write("outer.rsp", "-c @inner.rsp");
    scratch.write("inner.rsp", "'-DCARRY=a b'");
    let wide = "\u{FEFF}/D CARRY".encode_utf16().flat_map(u16::to_le_bytes);
    scratch.write("wide.rsp", Vec::from_iter(wide));
    scratch.write("inc/all.h", "#define CARRY\n");
    for command in [
        "ccache gcc @outer.rsp",
        "cl.exe @wide.rsp",
        "cc -Wp,-MD,a.d,-DCARRY -UCARRY",
        "cc -Xclang -D -Xclang CARRY",
        "cc --include all.h -Iinc",
        "cc -include-pch inc/all.h.pch",
        r"clang-cl /FIinc\all.h",
    ] {
        assert_eq!(verdict(&scratch, command), "dependent", "{command}");
    }
    for command in ["cc -DCARRY -Wp,-UCARRY", "cl /DCARRY /UCARRY"] {
        assert_eq!(verdict(&scratch, command), "independent", "{command}");
    }
}

#[test]
fn a_part_that_cannot_be_read_leaves_the_macro_unknown() {
    let scratch = smoothing("defined CARRY");
    for command in ["cc @gone.rsp", "cc -include-pch gone.pch"] {
        assert_eq!(verdict(&scratch, command), "unknown", "{command}");
    }
}

#[test]
fn flags_change_the_predefined_macros() {
    for (name, flag) in
        [("__OPTIMIZE__", "-O2"), ("__FAST_MATH__", "-Ofast"), ("_OPENMP", "-fopenmp")]
    {
        let scratch = smoothing(&format!("defined {name}"));
        assert_eq!(verdict(&scratch, &format!("cc {flag}")), "dependent", "{flag}");
        assert_eq!(verdict(&scratch, &format!("cc {flag} -U{name}")), "independent", "{flag}");
    }
}

#[test]
fn an_optimised_build_keeps_the_models_of_the_library() {
    let scratch = project(
        "#include <ctype.h>\nchar text[99];\n\
         void lower(void) { for (int i = 0; i < 99; i++) text[i] = tolower(text[i]); }\n",
    );
    assert_eq!(verdict(&scratch, "cc -O3"), "independent");
}

#[test]
fn the_builds_own_compiler_preprocesses() {
    if have("clang-14") && have("gcc") {
        let scratch = smoothing("defined __clang__");
        assert_eq!(verdict(&scratch, "clang-14"), "dependent");
        assert_eq!(verdict(&scratch, "gcc"), "independent");
        let scratch = smoothing("defined __riscv");
        assert_eq!(verdict(&scratch, "clang-14 --target=riscv64-linux-gnu"), "dependent");
    }
}

#[test]
fn the_macros_of_a_compiler_that_cannot_be_asked_are_unknown() {
    for (name, command) in [
        ("_WIN32", "cl"),
        ("__mips__", "mipsel-absent-linux-gcc"),
        ("__NOVEL__", "cc -march=novel"),
    ] {
        assert_eq!(
            verdict(&smoothing(&format!("defined {name}")), command),
            "unknown",
            "{command}"
        );
    }
}

#[test]
fn types_have_the_sizes_and_signs_of_the_target() {
    let (windows, small) = ("x86_64-w64-absent-mingw32-gcc", "arm-absent-eabi-gcc");
    for (lag, differs, agrees) in [
        ("8 - sizeof(long)", windows, "aarch64-absent-linux-gcc"),
        ("8 - sizeof(void *)", "cc -m32", windows),
        ("4 - sizeof(wchar_t)", "cl", small),
        ("(char)200 > 0", small, windows),
        ("(size_t)4294967296 == 0", small, windows),
        ("-1L > 1U", windows, "cc"),
        ("SIZE_MAX == UINT32_MAX", small, windows),
        ("LONG_MAX == INT_MAX", windows, "cc"),
        ("4 - sizeof(int)", "avr-absent-gcc", small),
    ] {
        let scratch = project(&format!(
            "#include <limits.h>\n#include <stddef.h>\n#include <stdint.h>\nint cell[99];\n\
             void f(void) {{ for (int i = 9; i < 99; i++) cell[i] += cell[i - (int)({lag})]; }}\n"
        ));
        assert_ne!(verdict(&scratch, differs), "independent", "{lag} under {differs}");
        assert_eq!(verdict(&scratch, agrees), "independent", "{lag} under {agrees}");
    }
}

#[test]
fn a_compiler_that_the_project_brings_is_not_run() {
    let scratch = smoothing("0");
    let mark = scratch.path().join("mark");
    let script = scratch.write("bin/gcc-99", format!("#!/bin/sh\n: > '{}'\n", mark.display()));
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(verdict(&scratch, "bin/gcc-99"), "independent");
    let path = format!("{}:{}/bin", std::env::var("PATH").unwrap(), scratch.path().display());
    let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
    Run::of(command.args(["analyze", "a.c"]).env("PATH", path)).exits(0);
    assert!(!mark.exists());
}

#[test]
fn a_c_file_is_cpp_if_the_command_says_so() {
    let scratch = smoothing("defined __cplusplus");
    for (command, expected) in
        [("gcc", "independent"), ("g++", "dependent"), ("gcc -x c++", "dependent")]
    {
        assert_eq!(verdict(&scratch, command), expected, "{command}");
    }
}
