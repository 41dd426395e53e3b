//! Each test gives a project's text, and the lines that the first edit adds or changes.

use super::super::Meson;
use crate::systems::configuring::testing::Asked;

const TOP: &str = "/p/meson.build";
const FOR_ALL: [&str; 2] = [
    "2 add_project_arguments('-fopenmp', language: 'c')",
    "3 add_project_link_arguments('-fopenmp', language: 'c')",
];

/// `text` starts on line 2, after `project`.
#[track_caller]
fn lines_for(asked: Asked, text: &str) -> Vec<String> {
    asked.new_lines(&Meson, &[(TOP, &format!("project('p', 'c')\n{text}\n"))])
}

#[track_caller]
fn lines(text: &str) -> Vec<String> {
    lines_for(Asked::default(), text)
}

#[test]
fn the_target_gets_the_dependency_in_the_style_of_its_call() {
    assert_eq!(
        lines("executable('x', 'a.c')"),
        ["2 executable('x', 'a.c', dependencies: dependency('openmp'))"]
    );
    assert_eq!(
        lines("l = library('l', ['a.c'], dependencies: m)\nexecutable('x', 'b.c', link_with: l)"),
        ["2 l = library('l', ['a.c'], dependencies: [m, dependency('openmp')])"]
    );
    assert_eq!(
        lines("executable('x', # (it's\r\n\t'a.c',\r\n\tinstall : true,\r\n)\r"),
        ["5 \tdependencies : dependency('openmp'),\r"]
    );
}

#[test]
fn the_file_is_followed_through_variables_loops_and_folders() {
    let texts = [
        (
            TOP,
            "project('p', 'c')\ns = ['b.c']\nsubdir('src')\nexecutable('x', s, dependencies: [])\nexecutable('y', 'a.c')\n",
        ),
        ("/p/src/meson.build", "if get_option('more')\n  s += files('a.c')\nendif\n"),
    ];
    assert_eq!(
        Asked { file: Some("/p/src/a.c"), ..Asked::default() }.new_lines(&Meson, &texts),
        ["4 executable('x', s, dependencies: [dependency('openmp')])"]
    );
    assert_eq!(
        lines("foreach n : ['a', 'b']\n  executable(n, n + '.c')\nendforeach"),
        ["3   executable(n, n + '.c', dependencies: dependency('openmp'))"]
    );
}

#[test]
fn what_the_text_does_not_place_gets_the_flag_for_the_whole_project() {
    assert_eq!(lines("executable('x', run_command('ls').stdout().split())"), FOR_ALL);
    assert_eq!(lines("executable('x', 'a.c', kwargs: common)"), FOR_ALL);
    assert_eq!(
        lines("l = static_library('l', 'a.c')\nexecutable('x', objects: l.extract_all_objects())"),
        FOR_ALL
    );
    assert_eq!(
        lines_for(Asked { file: Some("/p/a.h"), ..Asked::default() }, "executable('x', 'b.c')"),
        FOR_ALL
    );
    assert!(
        Asked::default().edits(&Meson, &[(TOP, "project('p')\nexecutable('x', 'b.c')")]).is_empty()
    );
}

#[test]
fn only_openmp_that_is_sure_counts_as_on() {
    let with = |start: &str| {
        lines(&format!("d = []\n{start}\nexecutable('x', 'a.c', dependencies: d)")).len()
    };
    assert_eq!(with("o = dependency('openmp', required: false)\nif o.found()\nd += o\nendif"), 0);
    assert_eq!(with("add_project_dependencies(dependency('openmp'), language: 'c')"), 0);
    assert_eq!(with("if get_option('fast')\nd += dependency('openmp')\nendif"), 1);
    assert_eq!(with("add_project_arguments('-fopenmp', language: 'c')"), 1);
    assert_eq!(with("executable('y', 'b.c', dependencies: dependency('openmp'))"), 1);
}

#[test]
fn the_projects_own_option_comes_first_with_the_macros_that_it_defines() {
    let text = "project('p', 'c')\no = dependency('openmp', required: get_option('omp'))\n\
        executable('x', 'a.c', dependencies: o, c_args: o.found() ? ['-DTHREADS=4'] : [])\n";
    let texts =
        [(TOP, text), ("/p/meson.options", "option('omp', type: 'feature', value: 'disabled')\n")];
    assert_eq!(
        Asked::default().new_lines(&Meson, &texts),
        ["1 option('omp', type: 'feature', value: 'enabled')"]
    );
    assert_eq!(Asked::default().edits(&Meson, &texts)[0].macros, ["THREADS=4"]);

    let pinned = text.replace("'c')", "'c', default_options: ['omp=disabled'])");
    let added = Asked::default().new_lines(&Meson, &[(TOP, &pinned), texts[1]]);
    assert!(added[0].contains("dependencies: [o, dependency('openmp')]"), "{added:?}");
}

#[test]
fn openmp_is_kept_to_a_file_only_if_it_is_alone_in_its_target() {
    let asked = Asked { is_for_units_only: true, hides_macro: true, ..Asked::default() };
    assert_eq!(
        lines_for(asked, "executable('x', 'a.c', 'a.h', c_args: f)"),
        [
            "2 executable('x', 'a.c', 'a.h', c_args: [f, '-U_OPENMP'], dependencies: dependency('openmp'))"
        ]
    );
    assert!(
        asked.edits(&Meson, &[(TOP, "project('p')\nexecutable('x', 'a.c', 'b.c')")]).is_empty()
    );
}

#[test]
fn the_flag_for_a_whole_subproject_reaches_the_links_of_the_project_above() {
    let texts = [
        (TOP, "project('p', 'c')\nsubproject('s')\n"),
        ("/p/subprojects/s/meson.build", "project('s', 'c')\nstatic_library('s', 'b.c')\n"),
    ];
    let added =
        Asked { file: Some("/p/subprojects/s/a.h"), ..Asked::default() }.new_lines(&Meson, &texts);
    assert_eq!(
        added,
        ["2 add_project_link_arguments('-fopenmp', language: 'c')", FOR_ALL[0], FOR_ALL[1]]
    );
}

#[test]
fn an_option_that_changes_other_flags_is_left_alone() {
    let is_flipped = |line: &str| {
        let text = format!(
            "project('p', 'c')\nd = []\nf = []\nif get_option('omp')\nd += dependency('openmp')\n\
             {line}\nendif\nexecutable('x', 'a.c', dependencies: d, c_args: f)\n"
        );
        let options = ("/p/meson.options", "option('omp', type: 'boolean', value: false)\n");
        Asked::default().new_lines(&Meson, &[(TOP, &text), options])[0].starts_with("1 option")
    };
    assert!(is_flipped("f += ['-Wno-unknown-pragmas', '-DN=4', '-pthread']"));
    assert!(!is_flipped("f += ['-ffast-math']"));
    assert!(!is_flipped("add_project_arguments('-Ofast', language: 'c')"));
    assert!(!is_flipped("d += declare_dependency(compile_args: '-mfma')"));
}
