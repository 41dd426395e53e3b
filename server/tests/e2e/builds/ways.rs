//! A file that is compiled or linked in several ways must hold under each.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::scratch::{Run, Scratch};
use crate::tools;

const KERNEL: &str = "\
#ifdef SINGLE
typedef float real;
#else
typedef double real;
#endif
real a[999];
void step(void) {
    for (int i = 1; i < 999; i++) {
#ifdef CUMULATIVE
        a[i] += a[i - 1];
#endif
        a[i] *= 2;
    }
}
";
const CALLER: &str = "int a[99], next(int);\n\
    int main(void) {\n    for (int i = 0; i < 99; i++) a[i] = next(i);\n    return a[9] - 10;\n}\n";
const PURE: &str = "int next(int i) { return i + 1; }\n";
const COUNTING: &str = "int calls;\nint next(int i) { return i + calls++; }\n";

fn report(scratch: &Scratch, arguments: &[&str]) -> Value {
    scratch.looplens(&[&["analyze", "--format", "json"], arguments].concat()).exits(0).json()
}

fn first_loop(scratch: &Scratch, arguments: &[&str]) -> Value {
    report(scratch, arguments)["loops"][0].clone()
}

fn write_database(scratch: &Scratch, commands: &[(&str, &str)]) {
    let entry = |(file, flags): &(&str, &str)| json!({"directory": ".", "file": file, "command": format!("cc {flags} -c {file}")});
    scratch
        .write("compile_commands.json", Value::from_iter(commands.iter().map(entry)).to_string());
}

#[test]
fn the_worst_command_gives_the_verdict_and_the_explanation() {
    let scratch = Scratch::new();
    scratch.write("k.c", KERNEL);
    write_database(&scratch, &[("k.c", ""), ("k.c", "-DSINGLE")]);
    let found = first_loop(&scratch, &["k.c"]);
    assert_eq!([&found["verdict"], &found["fixes"][0]["safety"]], ["independent", "safe"]);

    write_database(&scratch, &[("k.c", ""), ("k.c", "-DCUMULATIVE"), ("k.c", "-DSINGLE")]);
    let found = first_loop(&scratch, &["k.c"]);
    assert_eq!([&found["verdict"], &found["fixes"]], [&json!("dependent"), &json!([])]);
    assert!(scratch.looplens(&["explain", "k.c:8"]).exits(0).stdout.contains("-DCUMULATIVE"));
}

#[test]
fn a_fix_must_be_the_same_edit_for_each_command() {
    let scratch = Scratch::new();
    scratch.write(
        "k.c",
        "int a[99], hits;\nvoid f(void) {\n    for (int i = 0; i < 99; i++) {\n        a[i] = i;\n\
         #if COUNTS\n        hits++;\n#endif\n    }\n}\n",
    );
    write_database(&scratch, &[("k.c", ""), ("k.c", "-DCOUNTS")]);
    assert_eq!(first_loop(&scratch, &["k.c"])["verdict"], "independent");
    scratch.looplens(&["fix", "k.c:3"]).exits(1).says("would each need a different edit");
}

#[test]
fn a_header_is_judged_under_the_commands_of_all_that_include_it() {
    let scratch = Scratch::new();
    scratch.write("k.h", KERNEL);
    scratch.write("all.h", "#include \"k.h\"\n");
    scratch.write("k.c", "#include \"k.h\"\n");
    scratch.write("far/sum.c", "#include \"../all.h\"\n");
    scratch.write("other.c", "int unrelated;\n");
    write_database(&scratch, &[("k.c", ""), ("far/sum.c", ""), ("other.c", "-DCUMULATIVE")]);
    assert_eq!(first_loop(&scratch, &["k.h"])["verdict"], "independent");
    write_database(&scratch, &[("k.c", ""), ("far/sum.c", "-DCUMULATIVE")]);
    assert_eq!(first_loop(&scratch, &["k.h"])["verdict"], "dependent");
}

#[test]
fn a_database_that_is_older_than_the_makefile_settles_no_macro() {
    let scratch = Scratch::new();
    scratch.write("k.c", KERNEL);
    let makefile = scratch.write("Makefile", "k.o: CFLAGS += -DCUMULATIVE\n");
    write_database(&scratch, &[("k.c", "")]);
    let later = SystemTime::now() + Duration::from_secs(60);
    File::options().write(true).open(makefile).unwrap().set_modified(later).unwrap();
    assert_ne!(first_loop(&scratch, &["k.c"])["verdict"], "independent");
}

#[test]
fn only_the_build_tells_which_of_two_definitions_is_linked() {
    if !tools::have("make") {
        return;
    }
    for (near, far, verdict) in [(PURE, COUNTING, "dependent"), (COUNTING, PURE, "independent")] {
        let scratch = Scratch::new();
        scratch.write("src/main.c", CALLER);
        scratch.write("src/next.c", near);
        scratch.write("port/next.c", far);
        scratch.write("Makefile", "app: src/main.c port/next.c\n\t$(CC) -o $@ $^\n");
        let instant = report(&scratch, &["src/main.c"]);
        assert_eq!(instant["loops"][0]["verdict"], "unknown");
        assert!(
            instant["notes"].to_string().contains("define next(), so it is unknown. Add --build")
        );
        assert_eq!(first_loop(&scratch, &["src/main.c", "--build"])["verdict"], verdict);
    }
}

#[test]
fn a_callee_is_judged_as_each_program_has_it() {
    if !tools::have("make") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("main.c", CALLER);
    scratch.write(
        "next.c",
        format!("#ifdef COUNTS\n{COUNTING}#else\nint next(int i) {{ return i + STEP; }}\n#endif\n"),
    );
    for (flag, verdict) in [("-DSTEP=2", "independent"), ("-DCOUNTS", "dependent")] {
        let makefile = format!(
            "all: one two\none: main.c next.c\n\t$(CC) -DSTEP=1 -o $@ $^\n\
             two: main.c next.c\n\t$(CC) {flag} -o $@ $^\n"
        );
        scratch.write("Makefile", makefile);
        assert_eq!(first_loop(&scratch, &["main.c", "--build"])["verdict"], verdict);
    }
}

#[test]
fn a_namesake_in_another_folders_program_is_no_rival() {
    let scratch = Scratch::new();
    for (folder, next) in [("serial", PURE), ("counted", COUNTING)] {
        scratch.write(&format!("{folder}/main.c"), CALLER);
        scratch.write(&format!("{folder}/next.c"), next);
        scratch.write(&format!("{folder}/Makefile"), "app: main.o next.o\n\t$(CC) -o $@ $^\n");
    }
    scratch.write("looplens.toml", "");
    assert_eq!(first_loop(&scratch, &["serial/main.c"])["verdict"], "independent");
    assert_eq!(first_loop(&scratch, &["counted/main.c"])["verdict"], "dependent");
}

#[test]
fn a_cmake_project_without_a_build_type_must_hold_with_and_without_assertions() {
    if !tools::have("cmake") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(k C)\nadd_library(k k.c)\n",
    );
    for (test, verdict) in [
        ("ifndef NDEBUG", "dependent"),
        ("ifdef NDEBUG", "dependent"),
        ("ifdef OTHER", "independent"),
    ] {
        scratch.write("k.c", KERNEL.replace("ifdef CUMULATIVE", test));
        assert_eq!(first_loop(&scratch, &["k.c", "--build"])["verdict"], verdict, "{test}");
    }
}

#[test]
fn past_the_limit_of_commands_no_macro_is_settled() {
    let scratch = Scratch::new();
    scratch.write("k.c", KERNEL.replace("ifdef CUMULATIVE", "if ORDER == 11"));
    let flags = Vec::from_iter((0..12).map(|order| format!("-DORDER={order}")));
    write_database(&scratch, &Vec::from_iter(flags.iter().map(|it| ("k.c", &**it))));
    assert_eq!(first_loop(&scratch, &["k.c"])["verdict"], "unknown");
}

#[test]
fn a_definition_is_found_under_the_name_that_a_macro_gives_it() {
    let scratch = Scratch::new();
    scratch.write("main.c", format!("#define next next_\n{CALLER}"));
    scratch.write("next.c", format!("#define next next_\n{PURE}"));
    assert_eq!(first_loop(&scratch, &["main.c"])["verdict"], "independent");
}

#[test]
fn a_goal_with_macros_of_its_own_counts_unless_another_is_named() {
    if !tools::have("make") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("k.c", KERNEL);
    scratch.write("main.c", "void step(void);\nint main(void) { step(); }\n");
    let rules = "app: main.o k.o\n\t$(CC) -o $@ $^\n";
    for (goal, verdict) in [
        ("release: CFLAGS += -O3 -DSINGLE\nrelease: app\n", "independent"),
        ("release: CFLAGS += -O3 -D CUMULATIVE\nrelease: app\n", "dependent"),
        ("fast:\n\t$(MAKE) CPPFLAGS=-DCUMULATIVE app\n", "dependent"),
    ] {
        scratch.write("Makefile", format!("{rules}{goal}"));
        assert_eq!(first_loop(&scratch, &["k.c", "--build"])["verdict"], verdict, "{goal}");
    }
    scratch.write("looplens.toml", "build-args = \"app\"\n");
    assert_eq!(first_loop(&scratch, &["k.c", "--build"])["verdict"], "independent");
}

#[test]
fn a_record_holds_only_in_the_environment_that_its_build_read() {
    if !tools::have("make") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("k.c", format!("{KERNEL}int main(void) {{ step(); }}\n"));
    scratch.write("Makefile", "ifdef RUNNING\nCFLAGS += -DCUMULATIVE\nendif\nk: k.c\n");
    assert_eq!(first_loop(&scratch, &["k.c", "--build"])["verdict"], "independent");
    for (name, value, verdict) in [
        ("UNRELATED", "1", "independent"),
        ("RUNNING", "1", "dependent"),
        ("CPPFLAGS", "-DCUMULATIVE", "dependent"),
    ] {
        let mut command = scratch.command(env!("CARGO_BIN_EXE_looplens"));
        command.args(["analyze", "k.c", "--build", "--format", "json"]).env(name, value);
        assert_eq!(Run::of(&mut command).exits(0).json()["loops"][0]["verdict"], verdict, "{name}");
    }
}
