//! Which build a job and a fix take, where a folder has several or has none at its top.

use crate::scratch::Scratch;
use crate::tools;
use looplens_host::Cancel;
use looplens_jobs::run::find_targets;

use super::program::{LISTS, PROGRAM, fixed_files, makefile, project, run, runs_of_make, verdict};

const MANIFEST: &str = "[package]\nname = 'tool'\nedition = '2021'\n";

#[test]
fn a_fix_edits_the_build_that_was_asked() {
    let files = [("CMakeLists.txt", LISTS), ("Makefile", &makefile("-DCARRY"))];
    let Some(scratch) = project(&["cmake"], &files) else { return };
    assert_eq!(fixed_files(&scratch, "main.c:16"), ["main.c", "CMakeLists.txt"]);
    assert_eq!(fixed_files(&scratch, "main.c:16 --build-system=make"), ["main.c", "Makefile"]);
    run(&scratch, "survey").exits(0);
    assert_eq!((verdict(&scratch, ""), runs_of_make(&scratch)), ("independent".into(), 0));

    run(&scratch, "survey --build-system=make").exits(0);
    assert_eq!(verdict(&scratch, ""), "dependent");
    assert_eq!(fixed_files(&scratch, "main.c:16 --build"), ["main.c", "Makefile"]);
    scratch.write("looplens.toml", "build-system = 'CMake'");
    assert_eq!(fixed_files(&scratch, "main.c:16"), ["main.c", "CMakeLists.txt"]);

    run(&scratch, "survey --build-system=cargo").exits(2).says("no build file of Cargo");
    scratch.write("looplens.toml", "build-system = 'scons'");
    run(&scratch, "survey").exits(2).says("no build system named scons");
}

#[test]
fn the_next_build_is_taken_if_the_first_fails_or_lacks_the_program() {
    let library = "cmake_minimum_required(VERSION 3.15)\nproject(app C)\nfile(GLOB all lib/*.c)\nadd_library(part ${all})\n";
    for lists in ["cmake_minimum_required(VERSION 99)\n# main.c\n", library] {
        let files = [
            ("CMakeLists.txt", lists),
            ("Makefile", &makefile("-DCARRY")),
            ("lib/part.c", "int part;"),
        ];
        let Some(scratch) = project(&["cmake"], &files) else { return };
        assert_eq!(verdict(&scratch, "--build main.c"), "dependent");
        assert_eq!(fixed_files(&scratch, "main.c:16"), ["main.c", "Makefile"]);
        run(&scratch, "survey").exits(0);
    }
}

#[test]
fn programs_in_two_languages_need_a_choice_unless_there_is_a_file_at_hand() {
    let files = [
        ("Cargo.toml", MANIFEST),
        ("src/main.rs", "fn main() {}"),
        ("Makefile", &makefile("-DCARRY")),
    ];
    let Some(scratch) = project(&[], &files) else { return };
    run(&scratch, "survey").exits(2).says("both Cargo and Make");
    run(&scratch, "survey --program=app").exits(0);
    run(&scratch, "check main.c:16").exits(0);
    let choices = find_targets(scratch.path(), &Cancel::default()).unwrap();
    let choices = Vec::from_iter(choices.iter().map(|it| (&*it.label, it.build_system)));
    assert_eq!(choices, [("tool", Some("Cargo")), ("app", Some("Make"))]);
}

#[test]
fn bindings_for_rust_do_not_claim_a_c_project() {
    let files = [("Cargo.toml", MANIFEST), ("src/lib.rs", ""), ("Makefile", &makefile("-DCARRY"))];
    let Some(scratch) = project(&[], &files) else { return };
    run(&scratch, "survey").exits(0);
    assert_eq!(verdict(&scratch, "main.c"), "dependent");
}

#[test]
fn the_build_file_may_lie_in_a_subfolder() {
    let lists =
        LISTS.replace("main.c)", "../../main.c)\ntarget_compile_definitions(app PRIVATE CARRY)");
    let files = [("build/cmake/CMakeLists.txt", &*lists), ("tests/check.c", PROGRAM)];
    let Some(scratch) = project(&["cmake"], &files) else { return };
    assert_eq!(verdict(&scratch, "--build main.c"), "dependent");
    assert_eq!(
        fixed_files(&scratch, "main.c:16 --build"),
        ["main.c", "build/cmake/CMakeLists.txt"]
    );
    run(&scratch, "survey").exits(0).says("Built target app");
}

#[test]
fn a_build_that_fails_does_not_hide_the_programs_of_another() {
    if !(tools::have("cmake") && tools::have("make")) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("main.c", "int main(void) {}\n");
    scratch.write("CMakeLists.txt", "message(FATAL_ERROR \"not here\")\n");
    scratch.write("Makefile", "all: test_a test_b\ntest_a test_b: main.c\n\t$(CC) -o $@ main.c\n");
    scratch.looplens(&["survey"]).exits(2).says("test_a, test_b");
}

#[test]
fn a_fix_names_the_build_that_it_leaves_serial() {
    let scratch = Scratch::new();
    scratch
        .write("main.c", "int a[9];\nint main(void) { for (int i = 0; i < 9; i++) a[i] = i; }\n");
    scratch.write("CMakeLists.txt", "project(app C)\nadd_executable(app main.c)\n");
    scratch.write("Makefile", "app: main.c\n\t$(CC) -o $@ main.c\n");
    scratch
        .looplens(&["fix", "main.c:2"])
        .exits(0)
        .says("Only the CMake build gets OpenMP. If you build with Make,");
    let chosen = scratch.looplens(&["fix", "main.c:2", "--build-system", "make"]).exits(0);
    assert!(chosen.stdout.contains("+++ b/Makefile") && !chosen.stderr.contains("Only the"));
}
