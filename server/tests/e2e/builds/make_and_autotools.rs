//! Builds that can only be watched: Make, autotools and the user's own command.

use super::program::{PROGRAM, project, run, verdict};
use crate::scratch::{Run, Scratch};

const CONFIGURE: &str = "AC_INIT([app], [1])\nAC_CONFIG_AUX_DIR([.])\n\
    AM_INIT_AUTOMAKE([foreign subdir-objects])\n\
    AC_PROG_CC\nAC_ARG_ENABLE([carry], [], [AC_DEFINE([CARRY], [1], [Carry a value.])])\n\
    AC_CONFIG_HEADERS([config.h])\nAC_CONFIG_FILES([Makefile])\n";
const CALLER: &str = "int work(void);\nint main(void) { return work(); }\n";

#[track_caller]
fn shell(scratch: &Scratch, script: &str) -> String {
    Run::of(scratch.command("sh").args(["-ec", script])).exits(0).stdout
}

#[track_caller]
fn assert_threads_after(scratch: &Scratch, build: &str) {
    let show = "OMP_NUM_THREADS=3 OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT='team of %N'";
    assert!(shell(scratch, &format!("{build}; {show} ./app 2>&1")).contains("team of 3"));
}

fn with_header(header: &str) -> String {
    PROGRAM
        .replace("#define N 3000", &format!("#include \"{header}\""))
        .replace("[N]", "[3000]")
        .replace("< N", "< 3000")
}

#[test]
fn the_flags_are_those_that_the_compiler_was_given() {
    for recipe in [
        "$$(command -v -p cc) $(shell cat flags.txt) main.c -o app",
        "cp flags.txt more; cc @more -c main.c; rm more; cc main.o -o app",
        "./own-gcc main.c -o app",
        "sed 's/-D/#define /' flags.txt > made.h; cc -include made.h main.c -o app",
    ] {
        let makefile = format!("app: main.c\n\t{recipe}\n");
        let script = "#!/bin/sh\nexec cc $(cat flags.txt) \"$@\"\n";
        let files = [("Makefile", &*makefile), ("flags.txt", "-DOTHER\n"), ("own-gcc", script)];
        let Some(scratch) = project(&[], &files) else { return };
        shell(&scratch, "chmod +x own-gcc");
        assert_eq!(verdict(&scratch, "main.c --build"), "independent", "{recipe}");
        scratch.write("flags.txt", "-DCARRY\n");
        assert_eq!(verdict(&scratch, "main.c --build"), "dependent", "{recipe}");
    }
}

#[test]
fn an_unconfined_build_and_a_command_of_the_users_are_recorded_too() {
    let makefile = "app: main.c\n\tcc $(shell echo -DYRRAC | sed s/YRRAC/CARRY/) main.c -o app\n";
    let Some(scratch) = project(&[], &[("Makefile", makefile)]) else { return };
    run(&scratch, "survey --unconfined").exits(0);
    assert_eq!(verdict(&scratch, "main.c"), "dependent");

    shell(&scratch, "rm -r .looplens; mv Makefile rules; make -f rules");
    scratch.write("looplens.toml", "build = 'make -f rules'\nrun = './app'\n");
    assert_eq!(verdict(&scratch, "main.c --build"), "dependent");
}

#[test]
fn a_fix_in_a_library_reaches_the_link_in_the_folder_above() {
    let top = "export CFLAGS = -O1\napp: main.o library\n\t$(CC) main.o -Llib -lwork -o $@\n\
        library:\n\t$(MAKE) -C lib\n";
    let (inner, work) =
        ("libwork.a: work.o\n\t$(AR) rc $@ $^\n", PROGRAM.replace("main(", "work("));
    let files =
        [("main.c", CALLER), ("Makefile", top), ("lib/Makefile", inner), ("lib/work.c", &work)];
    for option in ["", "--build"] {
        let Some(scratch) = project(&[], &files) else { return };
        shell(&scratch, "make; touch -d yesterday lib/work.o");
        run(&scratch, &format!("fix lib/work.c:16 --write {option}")).exits(0);
        assert_threads_after(&scratch, "make");
    }
}

#[test]
fn a_program_that_the_default_goal_leaves_out_is_built_by_its_own() {
    for first in ["help:\n\t@echo Choose a goal; exit 1\n", "libapp.a: main.o\n\t$(AR) rc $@ $^\n"]
    {
        let makefile =
            format!("{first}app: main.o\n\t$(CC) $^ -o $@\ntest_app: absent.c\n\t$(CC) $^ -o $@\n");
        let Some(scratch) = project(&[], &[("Makefile", &makefile)]) else { return };
        for _ in 0..2 {
            assert_eq!(
                run(&scratch, "survey --format=json").exits(0).json()["loops"][0]["file"],
                "main.c"
            );
        }
    }
}

#[test]
fn a_compiler_that_an_included_file_names_by_its_path_gets_the_flags_for_sampling() {
    let Some(scratch) = project(&[], &[("Makefile", "include config.mk\nmain: main.c\n")]) else {
        return;
    };
    shell(&scratch, "echo CC = $(command -v cc) > config.mk");
    assert_eq!(run(&scratch, "survey --format=json").exits(0).json()["loops"][0]["file"], "main.c");
}

#[test]
fn a_named_program_is_surveyed_though_another_does_not_build() {
    let makefile =
        "all: viewer app\nviewer: main.c\n\tcc $< -labsent -o $@\napp: main.c\n\tcc $< -o $@\n";
    let Some(scratch) = project(&[], &[("Makefile", makefile)]) else { return };
    run(&scratch, "survey").exits(2).says("the build failed in make");
    run(&scratch, "survey --program app").exits(0);
}

#[test]
fn an_autotools_checkout_with_a_libtool_library_needs_no_set_up() {
    let configure = format!("{CONFIGURE}LT_INIT([disable-static])\nAC_OUTPUT\n");
    let automake = "lib_LTLIBRARIES = libwork.la\nlibwork_la_SOURCES = lib/work.c\n\
        bin_PROGRAMS = app\napp_SOURCES = main.c\napp_LDADD = libwork.la\n";
    let work = with_header("config.h").replace("main(", "work(");
    let files = [
        ("main.c", CALLER),
        ("configure.ac", &configure),
        ("Makefile.am", automake),
        ("lib/work.c", &work),
    ];
    let Some(scratch) = project(&["autoreconf", "libtoolize"], &files) else { return };
    let before = shell(&scratch, "ls -R");
    assert_eq!(
        run(&scratch, "survey --format=json").exits(0).json()["loops"][0]["file"],
        "lib/work.c"
    );
    assert_eq!(shell(&scratch, "ls -R"), before);
    assert_eq!(verdict(&scratch, "lib/work.c"), "independent");
    run(&scratch, "fix lib/work.c:16 --write").exits(0);
    assert_threads_after(&scratch, "autoreconf -i; ./configure; make");
}

#[test]
fn a_configured_tree_keeps_its_options() {
    let configure = format!("{CONFIGURE}AC_OPENMP\nAC_OUTPUT\n");
    let (automake, main) = ("bin_PROGRAMS = app\napp_SOURCES = main.c\n", with_header("config.h"));
    let files = [("main.c", &*main), ("configure.ac", &configure), ("Makefile.am", automake)];
    let Some(scratch) = project(&["autoreconf"], &files) else { return };
    shell(&scratch, "autoreconf -i; mkdir out; cd out; ../configure --enable-carry");
    assert_eq!(verdict(&scratch, "main.c --build"), "dependent");
    run(&scratch, "fix main.c:16 --write").exits(0);
    assert!(shell(&scratch, "cat Makefile.am").contains("AM_CFLAGS = $(OPENMP_CFLAGS)"));
    assert_threads_after(&scratch, "cd out; make");
}

#[test]
fn a_configure_script_that_is_written_by_hand_gets_the_build_arguments() {
    let script =
        "#!/bin/sh\n[ \"$1\" = --carry ] && flags=-DCARRY\necho \"CFLAGS = $flags\" > config.mk\n";
    let makefile = "include config.mk\napp: main.c\n\t$(CC) $(CFLAGS) main.c -o app\n";
    let Some(scratch) = project(&[], &[("configure", script), ("Makefile", makefile)]) else {
        return;
    };
    assert_eq!(verdict(&scratch, "main.c --build"), "independent");
    scratch.write("looplens.toml", "build-args = '--carry'\n");
    assert_eq!(verdict(&scratch, "main.c --build"), "dependent");
    run(&scratch, "fix main.c:16 --write --build").exits(0);
    assert_threads_after(&scratch, "sh configure; make");
}
