//! C and C++ files in their projects: flags, headers, other files and build files.

use std::fs;

use looplens_analysis::{Settings, Trust, Workspace};
use looplens_depend::Verdict;
use serde_json::json;

use crate::scratch::{Run, Scratch};
use crate::tools;

/// Independent if `LAG` is 0, and dependent if it is 1.
const LAGGED: &str =
    "int a[99];\nvoid f(void) { for (int i = 1; i < 99; i++) a[i] = a[i - LAG]; }\n";
const CALLER: &str = "int a[99], next(int);\n\
    int main(void) { for (int i = 0; i < 99; i++) a[i] = next(i); return a[9] - 10; }\n";
const PURE: &str = "int next(int i) { return i + 1; }\n";
const COUNTING: &str = "int calls;\nint next(int i) { return i + calls++; }\n";

fn project(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    files.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
    scratch
}

fn report(scratch: &Scratch, arguments: &[&str]) -> serde_json::Value {
    scratch.looplens(&[&["analyze", "--format", "json"], arguments].concat()).exits(0).json()
}

fn verdict(scratch: &Scratch, arguments: &[&str]) -> serde_json::Value {
    report(scratch, arguments)["loops"][0]["verdict"].clone()
}

#[test]
fn flags_come_from_the_database_then_the_configuration_then_the_command_line() {
    let scratch = project(&[("src/a.c", LAGGED), ("zero.h", "#define LAG 0\n")]);
    let command =
        "./absent-cc -fplugin=x.so -march=absent -std=c++17 -include ../zero.h -o a.o -c a.c";
    let entries = json!([
        {"directory": scratch.path().join("src"), "file": "b.c", "arguments": ["cc", "-DLAG=1"]},
        {"directory": scratch.path().join("src"), "file": "a.c", "command": command},
    ]);
    scratch.write("build/compile_commands.json", entries.to_string());
    assert_eq!(verdict(&scratch, &["src/a.c"]), "independent");
    scratch.write("build/compile_commands.json", "[{");
    scratch.write("looplens.toml", "cflags = \"-DLAG=1\"");
    let broken = report(&scratch, &["src/a.c"]);
    assert_eq!(broken["loops"][0]["verdict"], "dependent");
    assert!(broken["notes"].to_string().contains("compile_commands.json is not valid"));
    assert_eq!(verdict(&scratch, &["src/a.c", "--cflags", "-ULAG -DLAG=0"]), "independent");
    scratch.write("looplens.toml", "cflag = 1");
    scratch.looplens(&["analyze", "src/a.c"]).exits(2).says("unknown field `cflag`");
}

#[test]
fn a_missing_header_is_looked_for_in_the_project() {
    let source = format!("#include <absent/library.h>\n#include \"lib/lag.h\"\n{LAGGED}");
    let scratch = project(&[("src/a.c", &source), ("include/lib/lag.h", "#define LAG 0\n")]);
    let found = report(&scratch, &["src/a.c"]);
    assert_eq!(found["loops"][0]["verdict"], "independent");
    assert!(found["notes"].to_string().contains("read as empty: absent/library.h."));
    scratch.write("other/lib/lag.h", "#define LAG 1\n");
    assert_eq!(verdict(&scratch, &["src/a.c"]), "unknown");
}

#[test]
fn a_missing_configuration_header_chooses_no_branch() {
    let source = format!("#include \"config.h\"\n#ifndef LAG\n#define LAG 0\n#endif\n{LAGGED}");
    let found = report(&project(&[("a.c", &source)]), &[]);
    assert!(found["notes"].to_string().contains("config.h was not found"));
    assert_eq!(found["loops"][0]["verdict"], "unknown");
}

#[test]
fn an_analysis_follows_buffers_headers_and_trust() {
    let scratch = project(&[("a.c", ""), ("lag.h", "#define LAG 0\n")]);
    let workspace = Workspace::new(scratch.path(), Settings::default());
    let analyze = || workspace.analyze("a.c".as_ref()).unwrap();
    workspace.open("a.c".as_ref(), format!("#include \"lag.h\"\n{LAGGED}").into());
    assert_eq!(analyze().loops[0].verdict, Verdict::Independent);
    assert!(std::sync::Arc::ptr_eq(&analyze(), &analyze()));
    scratch.write("lag.h", "#define LAG (1)\n");
    assert_eq!(analyze().loops[0].verdict, Verdict::Dependent);
    workspace.configure(Settings { trust: Trust::Untrusted, ..Settings::default() });
    assert_eq!(analyze().loops[0].verdict, Verdict::Unknown);
    assert!(analyze().notes[0].contains("trust the workspace"));
    workspace.close("a.c".as_ref());
    assert!(analyze().loops.is_empty());
}

#[test]
fn a_new_header_that_hides_another_is_noticed() {
    let source = format!("#include \"lag.h\"\n{LAGGED}");
    let flags = "cflags = [\"-Ifirst\", \"-Isecond\"]\n";
    let files = [("a.c", &*source), ("looplens.toml", flags), ("second/lag.h", "#define LAG 0\n")];
    let scratch = project(&files);
    let workspace = Workspace::new(scratch.path(), Settings::default());
    let verdict = || workspace.analyze("a.c".as_ref()).unwrap().loops[0].verdict;
    assert_eq!(verdict(), Verdict::Independent);
    scratch.write("first/lag.h", "#define LAG 1\n");
    assert_eq!(verdict(), Verdict::Dependent);
    scratch.write("lag.h", "#define LAG 0\n");
    assert_eq!(verdict(), Verdict::Independent);
}

#[test]
fn a_header_is_read_in_its_includers_language_and_has_unseen_callers() {
    let header = "static void copy(int *new, const int *old) {\n\
        for (int i = 0; i < 9; i++) new[i] = old[i];\n}\n\
        static int x[9], y[9];\nstatic void g(void) { copy(x, y); }\n";
    let scratch = project(&[("copy.h", header), ("a.c", "#include \"copy.h\"\n"), ("b.cpp", "")]);
    assert_eq!(verdict(&scratch, &["copy.h"]), "conditional");
}

#[test]
fn a_call_is_followed_into_the_one_nearest_file_that_defines_it() {
    let scratch = project(&[("app/main.c", CALLER)]);
    assert_eq!(verdict(&scratch, &["app/main.c"]), "unknown");
    scratch.write("app/other_program.c", format!("{PURE}int main(void) {{}}"));
    scratch.write("lib/next.c", COUNTING);
    assert_eq!(verdict(&scratch, &["app/main.c"]), "dependent");
    scratch.write("app/next.c", PURE);
    assert_eq!(verdict(&scratch, &["app/main.c"]), "independent");
    scratch.write("app/variant.c", COUNTING);
    assert_eq!(verdict(&scratch, &["app/main.c"]), "unknown");
}

#[test]
fn callers_count_only_when_all_are_known() {
    let copy = "void copy(int *to, int *from) { for (int i = 0; i < 9; i++) to[i] = from[i]; }";
    let main = "void copy(int *, int *);\nint x[19], y[19];\nint main(void) { copy(x, y); }";
    let scratch = project(&[("copy.c", copy), ("main.c", main)]);
    assert_eq!(verdict(&scratch, &["copy.c"]), "independent");
    scratch.write("plugin.c", "void copy(int *, int *);\nvoid hook(int *p) { copy(p + 1, p); }");
    assert_eq!(verdict(&scratch, &["copy.c"]), "conditional");
    scratch.write("plugin.c", main.replace("(x, y)", "(x + 1, x)"));
    assert_eq!(verdict(&scratch, &["copy.c"]), "conditional");
}

#[test]
fn after_the_fix_the_projects_own_build_uses_openmp() {
    let cmake = "cmake_minimum_required(VERSION 3.13)\nproject(app C)\n";
    let listed =
        format!("{cmake}add_executable(app main.c next.c)\ntarget_link_libraries(app m)\n");
    let globbed = format!(
        "{cmake}file(GLOB S *.c)\nadd_executable(app ${{S}})\ntarget_link_libraries(app PRIVATE m)"
    );
    let builds = [
        ("CMakeLists.txt", &*listed, "cmake . && make"),
        ("CMakeLists.txt", &*globbed, "cmake . && make"),
        ("Makefile", "CFLAGS = -O2\napp: main.o next.o\n\t$(CC) -o $@ $^\n", "make"),
    ];
    if !(tools::have("cmake") && tools::have("make")) {
        return;
    }
    for (name, text, command) in builds {
        let scratch = project(&[("main.c", CALLER), ("next.c", PURE), (name, text)]);
        let run = scratch.looplens(&["fix", "main.c:2", "--write"]).exits(0);
        assert!(!run.stderr.contains("-fopenmp"), "{}", run.stderr);
        Run::of(scratch.command("sh").args(["-c", &format!("{command} && ./app")])).exits(0);
        let program = fs::read(scratch.path().join("app")).unwrap();
        assert!(
            program
                .windows(13)
                .any(|name| name == b"GOMP_parallel" || name.starts_with(b"__kmpc_"))
        );
    }
}

#[test]
fn a_proof_assumes_only_what_the_builds_flags_leave_undefined() {
    let source = "void f(int n, float *a, int *b, char c, signed char s, int *restrict out) {\n\
        for (int i = 0; i < n; i++) a[i] = b[i];\n\
        for (int i = 0; i < n; i++) out[i * 65536 * 16384] = i;\n\
        for (int i = 128; i < n; i++) out[i] = out[c] / 2;\n\
        for (int i = 128; i < n; i++) out[i] = out[s] / 2;\n}\n";
    let scratch = project(&[("a.c", source)]);
    let proved = |flags: &str| -> Vec<bool> {
        let report = report(&scratch, &["a.c", &format!("--cflags={flags}")]);
        report["loops"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["verdict"] == "independent")
            .collect()
    };
    assert_eq!(proved("-fwrapv -fno-wrapv"), [true; 4]);
    assert_eq!(proved("-fno-strict-aliasing"), [false, true, true, true]);
    assert_eq!(proved("-fwrapv -funsigned-char"), [true, false, false, true]);
    scratch.write("Makefile", "# -fwrapv\nCFLAGS = -O2 -fno-strict-aliasing\n");
    assert_eq!(proved("-O2"), [false, true, true, true]);
}

#[test]
fn short_enumerations_wrap_sooner() {
    let source = "enum Kind { first, last }; int z[999];\n\
        void f(void) { for (int i = 0; i < 999; i++) { enum Kind k = i; z[k] = i; } }\n";
    let scratch = project(&[("a.c", source)]);
    assert_eq!(verdict(&scratch, &["a.c"]), "independent");
    assert_ne!(verdict(&scratch, &["a.c", "--cflags=-fshort-enums"]), "independent");
}

#[test]
fn a_file_with_main_is_the_whole_program_only_if_no_other_uses_it() {
    let own = "int a[99], b[99];\n\
        void shift(int *to, int *from) { for (int i = 0; i < 98; i++) to[i] = from[i]; }\n\
        int main() { shift(a, b); }\n";
    let unrelated = "int twice(int shift) { return 2 * shift; }\n";
    let early = "extern int a[];\nvoid shift(int *, int *);\n\
        static struct Early { Early() { shift(a + 1, a); } } early;\n";
    for (other, expected) in [(unrelated, "independent"), (early, "conditional")] {
        let scratch = project(&[("a.cpp", own), ("b.cpp", other)]);
        assert_eq!(verdict(&scratch, &["a.cpp"]), expected);
    }
}
