//! Builds and programs that reach outside their folder still work, and what they write is compared.

use super::{Home, PRINT};
use crate::scratch::Run;
use crate::tools::have;

const MAKEFILE: &str = "a: a.c\n\t$(CC) $(CFLAGS) -o a a.c\n";

#[test]
fn a_changed_file_is_found_wherever_it_is_written() {
    let after = r#"char path[4096]; sprintf(path, "%s/log", getenv("PLACE"));
        fprintf(fopen(path, "a"), "%.9f\n", value[7] + DIFFERENCE)"#;
    let Some(home) = Home::new(after) else { return };
    home.files.write("log", "mine\n");
    home.files.write("project/first.h", "#define DIFFERENCE 0\n");
    let same = home.run("verify a.c:7 --format=json").exits(0).json();
    assert!(same["trials"][0]["compared"].as_str().unwrap().contains("/log"));
    home.files.write(
        "project/first.h",
        "#if __has_builtin(__builtin_omp_get_thread_num)\n#define DIFFERENCE 1\n#else\n#define DIFFERENCE 0\n#endif\n",
    );
    assert!(home.run("verify a.c:7").exits(1).stdout.contains("/log, line 2"));
}

#[test]
fn so_is_a_file_that_only_the_fix_deletes() {
    let Some(home) = Home::new(&format!(
        "{PRINT};\n#if __has_builtin(__builtin_omp_get_thread_num)\nremove(\"../log\");\n#endif\n"
    )) else {
        return;
    };
    home.files.write("log", "mine\n");
    assert!(home.run("verify a.c:7").exits(1).stdout.contains("log is removed only with the fix"));
}

#[test]
fn objects_and_sources_behind_links_are_built_afresh_with_the_fix() {
    let Some(home) = Home::new(PRINT) else { return };
    let rules = "a: out/a.o\n\t$(CC) $(CFLAGS) -o a $<\n\tcp a \"$$PLACE/installed\"\n\
        out/a.o: src/a.c\n\t$(CC) $(CFLAGS) -c -o $@ $<\n";
    home.files.write("project/Makefile", rules);
    home.sh("mkdir fast common; cd project; mv a.c first.h ../common
        ln -s ../fast out; ln -s ../common src; PLACE=.. make");
    home.run("survey").exits(0);
    home.run("verify src/a.c:7 --target .").exits(0);
}

#[test]
fn a_generated_source_is_made_again_when_it_is_due() {
    let Some(home) = Home::new(r#"extern char text[]; puts(text)"#) else { return };
    let rules = "a: a.o text.o\ntext.c: text.txt\n\techo 'char text[] = \"'$$(cat '$(PWD)/$<')$$MORE'\";' > $@\n";
    home.files.write("project/Makefile", rules);
    home.sh(
        "cd project; echo old > text.txt; make; touch -d yesterday text.c; echo new > text.txt",
    );
    home.run("survey").exits(0).says("\nnew\n");
    Run::of(home.command("survey").env("MORE", "er")).exits(0).says("\nnewer\n");
}

#[test]
fn what_cmake_has_written_among_the_sources_lasts_as_long_as_its_stamp() {
    let Some(home) = Home::new(r#"printf("%.9f\n", value[7] + MADE)"#).filter(|_| have("cmake"))
    else {
        return;
    };
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(a C)\n\
        add_custom_command(OUTPUT stamp COMMAND touch stamp\n\
        COMMAND cp \"${CMAKE_SOURCE_DIR}/first.in\" \"${CMAKE_SOURCE_DIR}/first.h\" VERBATIM)\n\
        add_executable(a a.c stamp)\n";
    home.files.write("project/CMakeLists.txt", lists);
    home.files.write("project/first.h", "#define MADE 0\n");
    home.files.write("project/first.in", "#define MADE 7\n");
    for _ in 0..2 {
        home.sh("echo >> project/a.c");
        home.run("survey").exits(0).says("\n7.1");
    }
    home.run("verify a.c:7").exits(0);
}

#[test]
fn a_makefile_may_find_its_sources_and_name_none() {
    let Some(home) = Home::new(PRINT) else { return };
    home.files.write("project/Makefile", "a:\n\t$(CC) $(CFLAGS) -o a $$(find . -name '*.c')\n");
    home.sh("make -C project");
    home.run("check a.c:7").exits(0);
}

#[test]
fn a_survey_runs_its_own_build_and_writes_the_programs_files() {
    let Some(home) = Home::new(r#"fprintf(fopen("result", "w"), "%f", value[7] + ONE())"#) else {
        return;
    };
    if !have("cmake") {
        return;
    }
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(a C)\n\
        set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)\n\
        set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/lib)\n\
        add_library(one SHARED one.c)\nadd_executable(a a.c)\ntarget_link_libraries(a one)\n";
    home.files.write("project/CMakeLists.txt", lists);
    home.files.write("project/first.h", "int ONE(void);");
    home.files.write("project/one.c", "int ONE(void) { return 1; }");
    for round in 0..2 {
        // Its own are newer than anything that looplens has built.
        home.sh("cd project; mkdir -p bin lib; rm -f result; echo mine | tee bin/a lib/libone.so");
        Run::of(&mut home.command("survey")).exits(0);
        assert_eq!(
            home.sh("cd project; cat bin/a lib/*; cut -c1-3 result"),
            "mine\nmine\n1.1\n",
            "{round}"
        );
    }
}

#[test]
fn a_build_command_may_make_enter_and_run_what_it_likes() {
    let Some(home) = Home::new(PRINT) else { return };
    let build = "mkdir -p made/deep && cd made/deep && cc -g -O2 ../../a.c -o a && ./a 1";
    home.files.write("project/looplens.toml", format!("build = '{build}'\nrun = 'made/deep/a'"));
    assert_eq!(home.run("survey --format=json").exits(0).json()["loops"][0]["line"], 7);
    home.run("verify a.c:7").exits(0);
}

#[test]
fn a_daemon_that_hides_is_ended_and_endless_output_is_stopped() {
    let hides = r#"system("(env -i PLACE=\"$PLACE\" setsid sleep 600 &) > /dev/null"); "#;
    let Some(home) = Home::new(&format!("{hides}while (argc > 2) {PRINT}")) else { return };
    home.files.write("project/Makefile", MAKEFILE);
    home.files.write("project/looplens.toml", "output-limit = 1");
    home.run("check a.c:7").exits(0);
    let left = home.sh("grep -lsF \"PLACE=$PWD\" /proc/[0-9]*/environ || true");
    assert_eq!(left, "");
    home.run("check a.c:7 --full -- 1 forever").exits(2).says("more than 1 MiB");
}
