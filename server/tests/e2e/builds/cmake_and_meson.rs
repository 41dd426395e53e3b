//! CMake and Meson say how they build, and the edit to their files gives the user's own build threads.

use std::fs;

use super::program::{LISTS, PROGRAM, project, run, verdict};
use crate::scratch::{Run, Scratch};

const MESON: &str = "project('app', 'c')\nexecutable('app', 'main.c')\n";
const WITH_CMAKE: &str = "cmake -B own && cmake --build own && own/app";
const WITH_MESON: &str = "meson setup own && ninja -C own && own/app";

#[track_caller]
fn sh(scratch: &Scratch, script: &str) -> Run {
    let team = [
        ("OMP_NUM_THREADS", "3"),
        ("OMP_DISPLAY_AFFINITY", "true"),
        ("OMP_AFFINITY_FORMAT", "team of %N"),
    ];
    Run::of(scratch.command("sh").args(["-ec", script]).envs(team)).exits(0)
}

/// The record says that OpenMP is on after the fix, and so does the user's own build.
#[track_caller]
fn fix_starts_threads(scratch: &Scratch, build: &str) {
    let proved = run(scratch, "fix --build main.c:16").exits(0).stdout;
    fs::remove_dir_all(scratch.path().join(".looplens")).unwrap();
    assert_eq!(run(scratch, "fix main.c:16").exits(0).stdout, proved);
    run(scratch, "fix --write main.c:16").exits(0);
    sh(scratch, build).says("team of 3");
}

fn presets(list: &str) -> String {
    format!(r#"{{"version": 4, "configurePresets": [{list}]}}"#)
}

#[test]
fn a_verdict_holds_under_each_preset_that_can_be_used_here() {
    let base = presets(
        r#"{"name": "base", "hidden": true, "cacheVariables": {"CMAKE_C_FLAGS": "-D$env{WORD}"}},
        {"name": "fast", "cacheVariables": {"CMAKE_BUILD_TYPE": "Release"}},
        {"name": "elsewhere", "inherits": "base", "environment": {"WORD": "CARRY"}, "condition": false}"#,
    );
    let files = [
        ("CMakeLists.txt", LISTS),
        ("CMakePresets.json", r#"{"version": 4, "include": ["more/base.json"]}"#),
        ("more/base.json", &base),
    ];
    let Some(scratch) = project(&["cmake"], &files) else { return };
    assert_eq!(verdict(&scratch, "--build main.c"), "independent");
    scratch.write("more/base.json", base.replace("false", "true"));
    assert_eq!(verdict(&scratch, "--build main.c"), "dependent");
    scratch.write("looplens.toml", "build-args = '--preset fast'");
    assert_eq!(verdict(&scratch, "--build main.c"), "independent");
}

#[test]
fn a_survey_keeps_the_flags_the_generator_and_the_includes_of_a_preset() {
    let preset = presets(
        r#"{"name": "broken", "cacheVariables": {"CMAKE_BUILD_TYPE": "Release", "CMAKE_C_COMPILER": "absent"}},
        {"name": "own", "generator": "Ninja Multi-Config", "binaryDir": "out", "cacheVariables": {
            "CMAKE_C_FLAGS": "-DFIRST", "CMAKE_PROJECT_INCLUDE_BEFORE": "${sourceDir}/second.cmake"}}"#,
    );
    let main = format!("{PROGRAM}int needed[] = {{FIRST, SECOND, THIRD}};\n");
    let files = [
        ("CMakeLists.txt", LISTS),
        ("CMakePresets.json", &preset),
        ("second.cmake", "add_definitions(-DSECOND)"),
        ("looplens.toml", r#"cflags = ['-DTHIRD=sizeof "a b"']"#),
        ("main.c", &main),
    ];
    let Some(scratch) = project(&["cmake", "ninja"], &files) else { return };
    assert!(run(&scratch, "survey").exits(0).stdout.contains("main.c:16"));
    assert!(!scratch.path().join("out").exists());
}

#[test]
fn an_options_default_counts_until_the_users_own_build_folder_has_another_value() {
    let lists = |default: &str| {
        format!(
            "{LISTS}option(CARRY \"\" {default})\nif(CARRY)\nadd_definitions(-DCARRY)\nendif()\n"
        )
    };
    let Some(scratch) = project(&["cmake"], &[("CMakeLists.txt", &lists("ON"))]) else { return };
    assert_eq!(verdict(&scratch, "--build main.c"), "dependent");
    scratch.write("CMakeLists.txt", lists("OFF"));
    assert_eq!(verdict(&scratch, "--build main.c"), "independent");
    sh(&scratch, "cmake -B build -DCARRY=ON");
    assert_eq!(verdict(&scratch, "--build main.c"), "dependent");
}

#[test]
fn the_same_holds_for_meson() {
    let option = |default: &str| format!("option('carry', type: 'boolean', value: {default})\n");
    let text = MESON.replace("'main.c'", "'main.c', c_args: get_option('carry') ? '-DCARRY' : []");
    let files = [("meson.build", &*text), ("meson_options.txt", &option("true"))];
    let Some(scratch) = project(&["meson", "ninja"], &files) else { return };
    assert_eq!(verdict(&scratch, "--build main.c"), "dependent");
    scratch.write("meson_options.txt", option("false"));
    assert_eq!(verdict(&scratch, "--build main.c"), "independent");
    sh(&scratch, "meson setup build -Dcarry=true");
    assert_eq!(verdict(&scratch, "--build main.c"), "dependent");
}

#[test]
fn a_macro_may_come_from_a_precompiled_header_or_from_the_file_before_in_a_unity_build() {
    let unity = LISTS.replace("main.c", "first.c main.c")
        + "set_property(TARGET app PROPERTY UNITY_BUILD ON)";
    for build_file in [
        ("CMakeLists.txt", format!("{LISTS}target_precompile_headers(app PRIVATE pch/first.h)")),
        ("CMakeLists.txt", unity),
        ("meson.build", MESON.replace("'main.c'", "'main.c', c_pch: 'pch/first.h'")),
        (
            "meson.build",
            MESON.replace("'main.c'", "'first.c', 'main.c', override_options: 'unity=on'"),
        ),
    ] {
        let (name, text) = &build_file;
        let files =
            [(*name, &**text), ("pch/first.h", "#define CARRY\n"), ("first.c", "#define CARRY\n")];
        let Some(scratch) = project(&["cmake", "meson", "ninja"], &files) else { return };
        assert_eq!(verdict(&scratch, "--build main.c"), "dependent", "{text}");
    }
}

#[test]
fn objects_get_openmp_and_so_does_the_link_behind_two_archives() {
    let lists = "cmake_minimum_required(VERSION 3.15)\nproject (app C CXX)\nadd_subdirectory(parts)\n\
        add_library(outer STATIC empty.c)\ntarget_link_libraries(outer PRIVATE inner)\n\
        add_executable(app empty.cpp)\ntarget_link_libraries(app outer)\n";
    let parts = "add_library(objects OBJECT ../main.c)\nadd_library(inner $<TARGET_OBJECTS:objects>)\n\
        function(with_maths)\n  target_link_libraries(${ARGN} m)\nendfunction()\nwith_maths(inner)\n";
    let files = [
        ("CMakeLists.txt", lists),
        ("parts/CMakeLists.txt", parts),
        ("empty.c", ""),
        ("empty.cpp", ""),
    ];
    let Some(scratch) = project(&["cmake", "c++"], &files) else { return };
    fix_starts_threads(&scratch, WITH_CMAKE);
}

#[test]
fn an_exported_library_of_an_old_project_still_serves_another_project() {
    let lists = "cmake_minimum_required(VERSION 3.5)\nproject(part C)\nadd_library(part main.c)\n\
        export(TARGETS part FILE part.cmake)\n";
    let user = "cmake_minimum_required(VERSION 3.5)\nproject(app C)\ninclude(../made/part.cmake)\n\
        add_executable(app empty.c)\ntarget_link_libraries(app part)\n";
    let files = [("CMakeLists.txt", lists), ("user/CMakeLists.txt", user), ("user/empty.c", "")];
    let Some(scratch) = project(&["cmake"], &files) else { return };
    fix_starts_threads(
        &scratch,
        &format!("cmake -B made; cmake --build made; cd user; {WITH_CMAKE}"),
    );
}

#[test]
fn the_projects_switch_is_used_unless_the_users_build_folder_would_keep_it_off() {
    let lists = format!(
        "{LISTS}option(USE_OPENMP \"\" OFF)\nif(USE_OPENMP)\n  find_package(OpenMP)\n  \
         target_link_libraries(app OpenMP::OpenMP_C)\nendif()\n"
    );
    for (before, default) in [("true", "ON"), ("cmake -B own", "OFF")] {
        let Some(scratch) = project(&["cmake"], &[("CMakeLists.txt", &lists)]) else { return };
        sh(&scratch, before);
        fix_starts_threads(&scratch, WITH_CMAKE);
        let after = fs::read_to_string(scratch.path().join("CMakeLists.txt")).unwrap();
        assert!(after.contains(&format!("option(USE_OPENMP \"\" {default})")), "{after}");
    }
}

#[test]
fn a_meson_project_is_surveyed_checked_and_fixed_through_its_libraries() {
    let top = "project('app', 'c', default_options: ['werror=true', 'c_args=-DOWN'])\n\
        subdir('lib')\nexecutable('app', 'own.c', link_with: outer)\n";
    let libraries = "inner = static_library('inner', '../main.c')\nouter = shared_library('outer', link_whole: inner)\n";
    let files =
        [("meson.build", top), ("lib/meson.build", libraries), ("own.c", "int own = OWN;\n")];
    let Some(scratch) = project(&["meson", "ninja"], &files) else { return };
    assert!(run(&scratch, "survey").exits(0).stdout.contains("main.c:16"));
    run(&scratch, "check main.c:16").exits(0);
    run(&scratch, "verify main.c:16").exits(0);
    fix_starts_threads(&scratch, WITH_MESON);
}

#[test]
fn a_program_behind_an_option_can_be_named() {
    let lists = format!(
        "{LISTS}option(APP_BUILD_EXAMPLES \"\")\nif(APP_BUILD_EXAMPLES)\nadd_executable(demo main.c)\nendif()"
    );
    let meson = format!("{MESON}if get_option('examples')\nexecutable('demo', 'main.c')\nendif");
    for build_file in [("CMakeLists.txt", &*lists), ("meson.build", &meson)] {
        let files = [
            build_file,
            ("meson_options.txt", "option('examples', type: 'boolean', value: false)"),
        ];
        let Some(scratch) = project(&["cmake", "meson", "ninja"], &files) else { return };
        assert!(run(&scratch, "survey --program=demo").exits(0).stdout.contains("main.c:16"));
    }
}

#[test]
fn a_survey_does_without_tests_that_lack_a_package_and_keeps_a_stripped_programs_symbols() {
    let lists = format!(
        "{LISTS}target_link_options(app PRIVATE -s)\noption(BUILD_TESTS \"\" ON)\n\
         if(BUILD_TESTS)\nfind_package(Absent REQUIRED)\nendif()"
    );
    let Some(scratch) = project(&["cmake"], &[("CMakeLists.txt", &lists)]) else { return };
    assert!(run(&scratch, "survey").exits(0).stdout.contains("main.c:16"));
}
