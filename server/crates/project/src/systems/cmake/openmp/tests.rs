//! Each test gives a project's text, and the lines that the first edit adds.

use super::super::CMake;
use crate::record::{BuildRecord, CompileStep, LinkStep, Target};
use crate::systems::configuring::testing::Asked;

const TOP: &str = "/p/CMakeLists.txt";
const FIND: &str = "find_package(OpenMP REQUIRED)";
const FOR_ALL: [&str; 2] =
    ["2 find_package(OpenMP REQUIRED)", "3 link_libraries(OpenMP::OpenMP_C)"];

/// `text` starts on line 2, after `project`.
#[track_caller]
fn lines_for(asked: Asked, text: &str) -> Vec<String> {
    asked.new_lines(&CMake, &[(TOP, &format!("project (p C)\n{text}\n"))])
}

#[track_caller]
fn lines(text: &str) -> Vec<String> {
    lines_for(Asked::default(), text)
}

/// The edit is `find_package` and this line, after line `after`.
#[track_caller]
fn adds(text: &str, after: usize, line: &str) {
    assert_eq!(lines(text), [format!("{} {FIND}", after + 1), format!("{} {line}", after + 2)]);
}

#[test]
fn the_target_is_linked_in_the_style_of_its_file() {
    let text = "\u{FEFF}set(S \"a.c\")\r\nadd_executable(b b.c)\r\n\tADD_EXECUTABLE(a\r\n  ${S}) # (x\r\n\
        target_link_libraries(a m)\r\n";
    assert_eq!(
        Asked::default().new_lines(&CMake, &[(TOP, text)]),
        ["5 \tFIND_PACKAGE(OpenMP REQUIRED)\r", "6 \tTARGET_LINK_LIBRARIES(a OpenMP::OpenMP_C)\r"]
    );
}

#[test]
fn only_openmp_that_is_sure_counts_as_on() {
    let target = "add_executable(x a.c)";
    for on in [
        "set(CMAKE_C_FLAGS \"${CMAKE_C_FLAGS} -fopenmp\")\nif(X)\nstring(APPEND CMAKE_C_FLAGS \" -g\")\nendif()",
        "find_package(OpenMP)\nif(OPENMP_FOUND AND NOT MSVC)\nlink_libraries(OpenMP::OpenMP_C)\nendif()",
        "add_library(o INTERFACE)\ntarget_link_libraries(o INTERFACE OpenMP::OpenMP_C)\nlink_libraries(o)",
        "if(X)\nset(F -O2 -fopenmp)\nelse()\nset(F -fopenmp)\nendif()\nadd_compile_options(${F})\nadd_link_options(${F})",
    ] {
        assert_eq!(lines(&format!("{on}\n{target}")), [""; 0], "{on}");
    }
    for off in [
        "# -fopenmp",
        "add_compile_options(-fopenmp-simd)",
        "add_compile_options(-fopenmp)",
        "set(CMAKE_CXX_FLAGS -fopenmp)",
        "set(CMAKE_C_FLAGS_RELEASE -fopenmp)",
        "set(CMAKE_C_FLAGS -fopenmp)\nset(CMAKE_C_FLAGS -O2)",
        "if(FAST)\nset(CMAKE_C_FLAGS -fopenmp)\nendif()",
        "function(unused)\nlink_libraries(OpenMP::OpenMP_C)\nendfunction()",
        "function(f)\nif(X)\nreturn()\nendif()\nlink_libraries(OpenMP::OpenMP_C)\nendfunction()\nf()",
        "add_executable(y b.c)\ntarget_link_libraries(y OpenMP::OpenMP_C)",
    ] {
        let added = lines(&format!("{off}\n{target}")).concat();
        assert!(
            added.ends_with("target_link_libraries(x PRIVATE OpenMP::OpenMP_C)"),
            "{off}: {added}"
        );
    }
}

#[test]
fn the_signature_is_that_of_the_targets_other_links_wherever_they_are() {
    let plain = "target_link_libraries(p OpenMP::OpenMP_C)";
    adds("add_executable(p a.c)\ntarget_link_libraries(${PROJECT_NAME} m)", 2, plain);
    adds(
        "add_executable(p a.c)\nmacro(f t)\ntarget_link_libraries(${t} m)\nendmacro()\nf(p)",
        2,
        plain,
    );
    adds("add_executable(p a.c)\nif(WIN32)\ntarget_link_libraries(p ws2_32)\nendif()", 2, plain);
    let either = "set_property(TARGET p APPEND PROPERTY LINK_LIBRARIES OpenMP::OpenMP_C)";
    adds("add_executable(p a.c)\nament_target_dependencies(p rclcpp)", 2, either);
    adds("add_executable(p a.c)\ninclude(${ELSEWHERE}/links.cmake)", 2, either);
    assert_eq!(
        lines("add_library(p a.c)\nqt5_use_modules(p Core)")[2],
        "5 set_property(TARGET p APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:OpenMP::OpenMP_C>)"
    );
}

#[test]
fn the_file_is_followed_through_loops_functions_and_globs() {
    let link = |name: &str| format!("target_link_libraries({name} PRIVATE OpenMP::OpenMP_C)");
    adds("foreach(n b a)\nadd_executable(${n} ${n}.c)\nendforeach()", 3, &link("${n}"));
    adds("add_executable(x)\ntarget_sources(x PRIVATE a.c)", 2, &link("x"));
    adds(
        "file(GLOB T t/*.c)\nadd_executable(t ${T})\nfile(GLOB_RECURSE S *.c)\nadd_executable(x ${S})",
        5,
        &link("x"),
    );
    adds("option(TOOLS \"\" OFF)\nif(TOOLS)\nadd_executable(x a.c)\nendif()", 4, &link("x"));
    let function = "function(tool)\ncmake_parse_arguments(T \"\" NAME SOURCES ${ARGN})\n\
        add_executable(${T_NAME} ${T_SOURCES})\nendfunction()\ntool(NAME x SOURCES b.c a.c)";
    adds(function, 4, &link("${T_NAME}"));
}

#[test]
fn a_target_in_another_folder_is_found() {
    let texts = [
        (TOP, "project(p)\nadd_subdirectory(src)\nadd_subdirectory(app)\n"),
        ("/p/src/CMakeLists.txt", "set(S ${CMAKE_CURRENT_SOURCE_DIR}/a.cc PARENT_SCOPE)\n"),
        ("/p/app/CMakeLists.txt", "add_executable(x main.c ${S})\n"),
    ];
    let added = Asked { file: Some("/p/src/a.cc"), ..Asked::default() }.new_lines(&CMake, &texts);
    assert_eq!(added[1], "3 target_link_libraries(x PRIVATE OpenMP::OpenMP_CXX)");
}

#[test]
fn a_build_file_may_lie_beside_the_sources() {
    let texts = [("/p/build/cmake/CMakeLists.txt", "project(p C)\nadd_library(x ../../a.c)\n")];
    assert_eq!(Asked::default().new_lines(&CMake, &texts)[0], format!("3 {FIND}"));
}

#[test]
fn many_targets_share_one_line() {
    assert_eq!(lines("add_library(x a.c)\nadd_library(y a.c)\nadd_executable(z a.c)"), FOR_ALL);
}

#[test]
fn what_the_text_does_not_place_gets_openmp_for_all_targets() {
    assert_eq!(lines("pybind11_add_module(x a.c)"), FOR_ALL);
    assert_eq!(lines("file(STRINGS list.txt S)\nadd_executable(x ${S})"), FOR_ALL);
    assert_eq!(
        lines("add_library(i INTERFACE)\ntarget_sources(i INTERFACE a.c)\nadd_executable(x b.c)"),
        FOR_ALL
    );
    assert_eq!(lines("function(f)\nadd_executable(${ARGV})\nendfunction()\nf(x a.c)"), FOR_ALL);
    let header = Asked { file: Some("/p/a.h"), ..Asked::default() };
    assert_eq!(lines_for(header, "add_executable(x b.c)"), FOR_ALL);
    assert_eq!(
        lines_for(header, "enable_language(CXX)\nadd_executable(x b.cpp)")[1],
        "4 link_libraries(OpenMP::OpenMP_CXX)"
    );
    assert!(
        Asked::default().edits(&CMake, &[(TOP, "project(p)\nadd_executable(x b.c)")]).is_empty()
    );
}

#[test]
fn whatever_holds_a_librarys_objects_is_linked_too() {
    let text =
        "add_library(o OBJECT a.c)\nif(WIN32)\nadd_executable(x $<TARGET_OBJECTS:o>)\nendif()";
    assert_eq!(
        lines(text),
        [
            format!("3 {FIND}"),
            "4 target_link_libraries(o PRIVATE OpenMP::OpenMP_C)".into(),
            format!("7 {FIND}"),
            "8 target_link_libraries(x PRIVATE OpenMP::OpenMP_C)".into(),
        ]
    );
    assert_eq!(lines("add_library(o OBJECT a.c)\nadd_subdirectory(${MORE})"), FOR_ALL);
}

#[test]
fn an_exported_library_and_an_old_project_get_the_flags_and_no_target() {
    for rest in ["install(TARGETS x EXPORT e)", "cmake_minimum_required(VERSION 2.8.12)"] {
        assert_eq!(
            lines(&format!("add_library(x a.c)\n{rest}"))[1..],
            [
                "4 target_compile_options(x PRIVATE ${OpenMP_C_FLAGS})",
                "5 target_link_libraries(x PRIVATE ${OpenMP_C_FLAGS})"
            ]
        );
    }
}

#[test]
fn openmp_can_be_kept_to_one_file_and_its_macro_hidden() {
    let asked = Asked { is_for_units_only: true, hides_macro: true, ..Asked::default() };
    assert_eq!(
        lines_for(asked, "add_executable(x a.c b.c)")[1..],
        [
            "4 set_property(SOURCE a.c APPEND PROPERTY COMPILE_OPTIONS ${OpenMP_C_FLAGS} -U_OPENMP)",
            "5 target_link_libraries(x PRIVATE ${OpenMP_C_FLAGS})"
        ]
    );
    assert!(asked.edits(&CMake, &[(TOP, "project(p)\npybind11_add_module(x a.c)")]).is_empty());
}

const UNDER_SWITCH: &str = "if(WITH_OMP)\nadd_definitions(-DTHREADS=4)\nset(HAVE_OMP 1)\n\
    set(CMAKE_C_FLAGS -fopenmp)\nendif()\nconfigure_file(c.in c.h)\nadd_executable(x a.c)";

#[test]
fn the_projects_own_switch_comes_first_with_the_macros_that_it_defines() {
    for (old, new) in [
        ("option(WITH_OMP \"\" OFF)", "option(WITH_OMP \"\" ON)"),
        ("option(WITH_OMP \"Threads\")", "option(WITH_OMP \"Threads\" ON)"),
        ("set(WITH_OMP False CACHE BOOL \"\")", "set(WITH_OMP True CACHE BOOL \"\")"),
    ] {
        let text = format!("project(p C)\n{old}\n{UNDER_SWITCH}");
        let texts = [(TOP, &*text), ("/p/c.in", "#cmakedefine HAVE_OMP\n#define N 1\n")];
        assert_eq!(Asked::default().new_lines(&CMake, &texts), [format!("2 {new}")]);
        let change = &Asked::default().edits(&CMake, &texts)[0];
        assert_eq!(change.macros, ["HAVE_OMP", "THREADS=4"]);
        assert!(change.follow_up.as_ref().unwrap().contains("keeps its value of WITH_OMP"));
    }
}

#[test]
fn a_switch_must_work_with_both_gcc_and_clang() {
    let text = |compilers: &str| {
        format!(
            "option(OMP \"\" OFF)\nadd_executable(x a.c)\nif(OMP AND CMAKE_C_COMPILER_ID MATCHES \"{compilers}\")\n\
             if(HAS_THREADS)\ntarget_compile_options(x PRIVATE -fopenmp)\nelse()\nmessage(FATAL_ERROR no)\nendif()\n\
             if(NOT ${{CMAKE_VERSION}} VERSION_LESS 3.13)\ntarget_link_options(x PRIVATE -fopenmp)\nendif()\nendif()"
        )
    };
    assert_eq!(lines(&text("GNU|Clang")), ["2 option(OMP \"\" ON)"]);
    assert_eq!(lines(&text("GNU"))[0], format!("4 {FIND}"));
}

#[test]
fn a_switch_is_left_alone_if_it_would_not_do_or_would_do_more() {
    let option = "project(p C)\noption(WITH_OMP \"\" OFF)";
    let presets = r#"{"configurePresets": [{"name": "a", "cacheVariables": {"WITH_OMP": false}}]}"#;
    for (rest, presets) in [
        (UNDER_SWITCH.to_owned(), presets),
        (UNDER_SWITCH.replace("CMAKE_C_", "CMAKE_CXX_"), ""),
        (UNDER_SWITCH.replace("set(HAVE_OMP 1)", "add_library(threaded t.c)"), ""),
    ] {
        let texts = [(TOP, &*format!("{option}\n{rest}")), ("/p/CMakePresets.json", presets)];
        assert_eq!(Asked::default().new_lines(&CMake, &texts)[0], format!("10 {FIND}"));
    }
}

#[test]
fn a_record_overrules_the_text_and_names_what_that_does_not_show() {
    let target = Target { name: "x".into(), defined_in: Some((TOP.into(), Some(2))) };
    let step =
        CompileStep { file: "/p/a.c".into(), target: Some(target.clone()), ..Default::default() };
    let link = LinkStep { target, compiles: vec![0], ..Default::default() };
    let record = BuildRecord { compiles: vec![step], links: vec![link], ..BuildRecord::default() };
    let asked = Asked { record: Some(&record), ..Asked::default() };
    let added = |asked: Asked, text: &str| {
        let change = asked.edits(&CMake, &[(TOP, text)]).remove(0);
        String::from_utf8_lossy(&change.files[0].edits[0].replacement).into_owned()
    };
    let seems_on =
        "project(p C)\nadd_executable(x a.c)\nset(CMAKE_C_FLAGS -fopenmp)\nmake_serial()";
    assert!(added(asked, seems_on).ends_with("(x PRIVATE OpenMP::OpenMP_C)"));
    let unseen =
        added(Asked { is_for_units_only: true, ..asked }, "project(p C)\nqt_add_executable(x a.c)");
    assert!(unseen.contains("set_property(SOURCE a.c") && unseen.contains("set_property(TARGET x"));
}

#[test]
fn text_that_never_ends_or_is_cut_short_is_given_up() {
    for endless in [
        "function(f)\nf()\nf()\nendfunction()\nf()",
        "include(CMakeLists.txt)",
        "set(L x)\nmacro(f)\nset(L ${L} ${L})\nf()\nendmacro()\nf()",
        "if(A\n",
    ] {
        let text = format!("project(p C)\nadd_executable(x a.c)\n{endless}");
        assert_eq!(Asked::default().edits(&CMake, &[(TOP, &text)])[0].files.len(), 1);
    }
}

#[test]
fn a_static_link_gets_the_flag_and_not_the_shared_library() {
    let uses_flags = |lines: Vec<String>| lines.last().unwrap().ends_with("${OpenMP_C_FLAGS})");
    let with = |rest: &str| uses_flags(lines(&format!("add_executable(x a.c)\n{rest}")));
    assert!(with("target_link_libraries(x -static)"));
    assert!(with("target_link_options(x PRIVATE $<$<CONFIG:Release>:-static-pie>)"));
    assert!(with("set(CMAKE_EXE_LINKER_FLAGS_RELEASE \"-s -static\")"));
    assert!(with(
        "option(OMP \"\" OFF)\ntarget_link_options(x PRIVATE -static)\n\
         if(OMP)\ntarget_link_libraries(x OpenMP::OpenMP_C)\nendif()"
    ));
    assert!(!with("target_link_libraries(x -static-libgcc ${PROJECT_NAME}-static) # -static"));

    let presets =
        r#"{"configurePresets": [{"cacheVariables": {"CMAKE_EXE_LINKER_FLAGS": "-static"}}]}"#;
    let texts = [(TOP, "project(p C)\nadd_executable(x a.c)\n"), ("/p/CMakePresets.json", presets)];
    assert!(uses_flags(Asked::default().new_lines(&CMake, &texts)));
    let links = vec![LinkStep { words: vec!["-static".into()], ..Default::default() }];
    let record = BuildRecord { links, ..Default::default() };
    let asked = Asked { record: Some(&record), ..Asked::default() };
    assert!(uses_flags(lines_for(asked, "add_executable(x a.c)")));
}

#[test]
fn a_switch_that_changes_other_flags_is_left_alone() {
    let is_flipped = |line: &str| {
        let text = format!(
            "option(OMP \"\" OFF)\nadd_executable(x a.c)\nif(OMP)\nfind_package(OpenMP)\n\
             target_link_libraries(x OpenMP::OpenMP_C)\n{line}\nendif()"
        );
        lines(&text) == ["2 option(OMP \"\" ON)"]
    };
    assert!(is_flipped("target_compile_options(x PRIVATE -Wno-unknown-pragmas -DN=4 -pthread)"));
    assert!(is_flipped("target_link_libraries(x Threads::Threads ${OpenMP_C_LIBRARIES})"));
    assert!(is_flipped("target_compile_definitions(x PRIVATE N=4)"));
    for line in [
        "target_compile_options(x PRIVATE -ffast-math)",
        "add_definitions(-mfma)",
        "string(APPEND CMAKE_C_FLAGS_RELEASE \" -Ofast\")",
        "target_link_libraries(x other_blas)",
    ] {
        assert!(!is_flipped(line), "{line}");
    }
}

#[test]
fn whatever_links_an_archive_by_its_file_is_linked_too() {
    let last = |rest: &str| {
        lines(&format!("add_library(k a.c)\nadd_executable(x b.c)\n{rest}")).pop().unwrap()
    };
    for rest in [
        "target_link_libraries(x ${CMAKE_BINARY_DIR}/libk.a)",
        "target_link_libraries(x $<TARGET_FILE:k>)",
        "target_link_libraries(x -lz)\nset_target_properties(k PROPERTIES OUTPUT_NAME z)",
    ] {
        assert_eq!(last(rest), "7 target_link_libraries(x ${OpenMP_C_FLAGS})", "{rest}");
    }
    let imported = "add_library(i STATIC IMPORTED)\ntarget_link_libraries(x i)\n\
        set_target_properties(i PROPERTIES IMPORTED_LOCATION out/libk.a)";
    assert_eq!(last(imported), "4 link_libraries(${OpenMP_C_FLAGS})");
}
