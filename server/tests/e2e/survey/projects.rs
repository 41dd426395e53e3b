//! Projects are built with no set-up, and the user's tree is left as it was.

use looplens_host::Cancel;
use looplens_jobs::run::find_targets;

use super::*;
use crate::tools::have;

fn files(scratch: &Scratch) -> String {
    scratch.sh("find . -name .looplens -prune -o -type f -exec cksum {} + | sort").stdout
}

fn labels(scratch: &Scratch, folder: &str) -> Vec<String> {
    let found = find_targets(&scratch.path().join(folder), &Cancel::default()).unwrap();
    found.into_iter().map(|choice| choice.label).collect()
}

#[test]
fn cmake_with_a_shared_library_and_a_loaded_module() {
    let Some(scratch) = (have("cmake") && have("gcc")).then(Scratch::new) else { return };
    scratch.copy("projects/cmake-heat");
    let before = files(&scratch);
    let survey = scratch.surveyed("survey cmake-heat");
    above(survey.share("cmake-heat/src/main.c", 21), 90.0);
    above(survey.share("cmake-heat/src/stencil.c", 4), 20.0);
    above(survey.share("cmake-heat/plugins/entropy.c", 5), 5.0);
    assert_eq!(labels(&scratch, "cmake-heat"), ["heat", "test_stencil"]);
    assert_eq!(files(&scratch), before);
}

#[test]
fn make_with_its_own_flags_and_stale_objects() {
    let Some(scratch) = (have("make") && have("gcc")).then(Scratch::new) else { return };
    scratch.copy("projects/make-nbody");
    scratch.sh("make -C make-nbody/nbody");
    let before = files(&scratch);
    let survey = scratch.surveyed("survey make-nbody/nbody");
    above(survey.share("make-nbody/nbody/src/forces.c", 6), 90.0);
    assert_eq!(files(&scratch), before);

    assert_eq!(scratch.sh("find make-nbody/nbody/.looplens -name '*.c'").stdout, "");

    scratch.write("make-nbody/common/bodies.h", "#error edited since\n");
    scratch.looplens(&["survey", "make-nbody/nbody"]).exits(2).says("failed in make");
}

#[test]
fn a_cargo_workspace_with_every_kind_of_program() {
    let scratch = Scratch::new();
    scratch.copy("projects/cargo-collatz");
    let programs = labels(&scratch, "cargo-collatz");
    assert_eq!(programs, ["app", "lib:collatz", "example:parity", "test:bounds", "bench:speed"]);
    let named = programs[1..].iter().map(|name| format!("cargo-collatz --program={name}"));
    for target in named.chain(["cargo-collatz".into(), "cargo-collatz/app/src/main.rs".into()]) {
        let survey = scratch.surveyed(&format!("survey {target}"));
        above(survey.share("cargo-collatz/collatz/src/lib.rs", 12), 80.0);
        assert!(survey.0["survey"]["failure"].is_null(), "{target}");
    }
    assert!(!scratch.path().join("cargo-collatz/target").exists());
    scratch.looplens(&["survey", "cargo-collatz", "--program=x"]).exits(2).says("It has: app, ");
}

#[test]
fn looplens_toml_gives_the_commands_and_what_the_program_gets() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    let echo = r#"char word[9]; scanf("%8s", word); fopen("mark", "w");
        printf("%s|%s|%s\n", word, getenv("MODE"), argv[2]);"#;
    scratch.write("spin.c", SPIN.replace("/* end */", echo));
    scratch.write("data/in.txt", "fed");
    let config = r#"
        build = "gcc -O2 -g spin.c -o spin && echo built"
        run = "../spin"
        args = ["150", "a b; $HOME"]
        stdin = "data/in.txt"
        env = { MODE = "fast" }
        directory = "data""#;
    scratch.write("looplens.toml", config);
    let run = scratch.looplens(&as_json("survey")).says("built").says("fed|fast|a b; $HOME");
    above(Surveyed::of(run).share("spin.c", 5), 80.0);
    assert!(scratch.path().join("data/mark").exists());

    scratch.write("looplens.toml", "build = 'true'");
    scratch.looplens(&["survey"]).exits(2).says("no `run` command");
}

#[test]
fn a_folder_without_a_build_file_is_built_from_its_sources() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.looplens(&["survey"]).exits(2).says("nothing to run");
    let (library, main) = SPIN.split_at(SPIN.find("int main").unwrap());
    scratch.write("lib/spin.c", library);
    scratch.write(
        "main.c",
        format!("#include <stdio.h>\n#include <stdlib.h>\ndouble spin(int);\n{main}"),
    );
    above(scratch.surveyed("survey").share("lib/spin.c", 5), 80.0);

    scratch.write("other.c", SPIN);
    scratch.looplens(&["survey"]).exits(2).says("Name one: main.c, other.c");
    assert_eq!(labels(&scratch, ""), ["main.c", "other.c"]);
}

#[test]
fn make_with_files_above_its_folder() {
    let Some(scratch) = (have("make") && have("gcc")).then(Scratch::new) else { return };
    scratch.write("common/spin.h", SPIN);
    scratch.write("by-header/main.c", "#include \"../common/spin.h\"\n");
    scratch.write("by-header/Makefile", "main: main.c\n");
    scratch.write("common/spin.c", SPIN);
    scratch.write(
        "by-variable/Makefile",
        "TOP = ..\nhelp:\nspin: $(TOP)/common/spin.o\n\tcc $^ -o $@\n",
    );
    scratch.write("by-variable/looplens.toml", "build-args = 'spin'");
    scratch.write("no-program/Makefile", "help:\n");
    scratch.looplens(&["survey", "no-program"]).exits(2).says("builds no program");
    let before = files(&scratch);
    above(scratch.surveyed("survey by-header").share("common/spin.h", 5), 80.0);
    above(scratch.surveyed("survey by-variable").share("common/spin.c", 5), 80.0);
    assert_eq!(files(&scratch), before);
}

#[test]
fn make_in_a_folder_below_with_its_compiler_by_a_full_path() {
    let Some(scratch) = (have("make") && have("gcc")).then(Scratch::new) else { return };
    let here = scratch.sh("command -v gcc").stdout;
    let rules = "spin: spin.o\n\t$(LINK) -s $^ -o $@\n";
    scratch.write("src/spin.c", SPIN);
    scratch.write("src/Makefile", format!("CC = {here}LINK := /opt/elsewhere/bin/gcc\n{rules}"));
    scratch.write("src/unused.c", "#error the makefile leaves this out\n");
    above(scratch.surveyed("survey").share("src/spin.c", 5), 80.0);

    scratch.write("other/spin.c", SPIN);
    scratch.looplens(&["survey"]).exits(2).says("Name one: other/spin.c, src\n");
}

#[test]
fn a_loop_of_three_iterations_is_no_place_for_threads() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    let text = "double a[3], b[3] = {1, 2, 3};\nint main(void) {\n\
        for (int step = 0; step < 8000000; step++)\n\
        for (int i = 0; i < 3; i++) a[i] = b[i] / (a[i] + 1);\nreturn a[0] < 0;\n}\n";
    scratch.write("a.c", text);
    let places = &scratch.surveyed("survey a.c").0["survey"]["places"];
    assert_eq!(places[0]["line"], 3, "{places}");
    assert!(places[1].is_null(), "{places}");
}
