//! Generates nests and stencils, applies every transformation that is called legal, and compares the
//! results. The arithmetic does not commute, so any dependence that is turned round shows.

use looplens_rewrite::FixKind;
use looplens_source::{Edit, apply_edits};
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{build, folder, run};
use crate::openmp_fixes::analyze;
use crate::scratch::Run;
use crate::tools;

const CASES: usize = 90;
const COMMAND: &str = "gcc -O0 -fopenmp -foffload=disable -fsanitize=address device.o";

/// A cell of one of three arrays, near one that the counters pick.
fn cell(counters: &'static [&'static str]) -> BoxedStrategy<String> {
    let offset = || prop_oneof![5 => Just(0), 2 => -1..=1, 1 => -2..=2];
    let counter = |usual: usize| prop_oneof![6 => Just(counters[usual % counters.len()]), 1 => select(counters)];
    (select(&["a", "b", "c"][..]), counter(0), offset(), counter(1), offset())
        .prop_map(|(array, row, down, column, across)| {
            format!("{array}[{row} + {down}][{column} + {across}]")
        })
        .boxed()
}

fn statement(counters: &'static [&'static str]) -> BoxedStrategy<String> {
    (cell(counters), cell(counters), cell(counters))
        .prop_map(|(target, x, y)| format!("{target} = {x} * 3 + ({y} ^ 5);"))
        .boxed()
}

fn header(name: &'static str, outer: &'static str) -> BoxedStrategy<String> {
    let forms = [
        format!("int {name} = 2; {name} < n; {name}++"),
        format!("int {name} = 3; {name} < n - 1; {name}++"),
        format!("int {name} = n - 1; {name} >= 2; {name}--"),
        format!("int {name} = 2; {name} <= {outer}; {name}++"),
        format!("int {name} = {outer} + 1; {name} < n; {name}++"),
    ];
    prop_oneof![6 => 0..2usize, 2 => 2..5usize]
        .prop_map(move |at| format!("for ({})", forms[at]))
        .boxed()
}

fn nest() -> BoxedStrategy<String> {
    let beside = || weighted(0.3, statement(&["i"])).prop_map(Option::unwrap_or_default);
    let flat = vec(statement(&["i", "j"]), 1..=2).prop_map(|it| format!("{{ {} }}", it.join(" ")));
    let deep =
        (header("k", "j"), prop_oneof![statement(&["j", "k", "i"]), statement(&["i", "k", "j"])]);
    let body =
        prop_oneof![2 => flat, 1 => deep.prop_map(|(header, body)| format!("\n{header} {body}"))];
    (header("i", "7"), beside(), header("j", "i"), body, beside())
        .prop_map(|(outer, before, inner, body, after)| {
            format!("{outer} {{\n{before}\n{inner} {body}\n{after}\n}}")
        })
        .boxed()
}

fn stencil() -> BoxedStrategy<String> {
    let sweep = (2..4, 0..2, statement(&["i", "j"])).prop_map(|(first, short, body)| {
        format!("for (int i = {first}; i < n; i++)\nfor (int j = 2; j < n - {short}; j++) {body}\n")
    });
    let ending = select(
        &["", "", "unsigned (*old)[16] = a; a = b; b = old;", "memcpy(a, b, sizeof *a * 16);"][..],
    );
    (vec(sweep, 1..=2), ending)
        .prop_map(|(sweeps, ending)| {
            format!("for (int t = 0; t < 7; t++) {{\n{}{ending}\n}}", sweeps.concat())
        })
        .boxed()
}

fn program() -> String {
    let (mut runner, case) =
        (TestRunner::deterministic(), prop_oneof![2 => nest(), 1 => stencil()]);
    let mut text =
        "#include <string.h>\n#include \"data.h\"\nunsigned grids[3][16][16];\n".to_owned();
    let mut calls = String::new();
    for number in 0..CASES {
        let body = case.new_tree(&mut runner).unwrap().current();
        text += &format!(
            "void case{number}(int n, unsigned (*a)[16], unsigned (*b)[16], unsigned (*c)[16]) {{\n{body}\n}}\n"
        );
        calls += &format!("case{number}, ");
    }
    text + &format!(
        "void (*cases[])() = {{{calls}}};
        int main(void) {{
            for (int at = 0; at < {CASES} * 3; at++) {{
                scatter((int *)grids, 3 * 16 * 16);
                cases[at / 3](at % 3 ? 13 : 2, grids[0], grids[1], grids[at % 3 == 2 ? 0 : 2]);
                printf(\"%d \", at / 3), print_checksum(\"case\", grids, sizeof grids);
            }}
        }}\n"
    )
}

/// The tiles that suit a cache are larger than these arrays.
fn with_small_tiles(edit: &Edit) -> Edit {
    let mut text = String::from_utf8(edit.replacement.clone()).unwrap();
    for (before, small) in [("_tile += ", 4), ("_tile + ", 4), ("_size = ", 3), ("depth = ", 4)] {
        let pieces = text.split(before).enumerate().map(|(at, piece)| {
            let rest = piece.trim_start_matches(|it: char| it.is_ascii_digit());
            match piece[..piece.len() - rest.len()].parse::<u32>() {
                Ok(side) if at > 0 => format!("{}{rest}", small - side % 2),
                _ => piece.to_owned(),
            }
        });
        text = pieces.collect::<Vec<_>>().join(before);
    }
    Edit::replace(edit.span, text)
}

#[test]
fn legal_transformations_of_generated_nests_keep_the_result() {
    if !tools::have("gcc") {
        return;
    }
    let (scratch, text) = (folder(), program());
    let analysis = analyze(&scratch.write("transformations/cases.c", &text));
    Run::of(scratch.command("gcc").args(["-c", "-fsanitize=address", "transformations/device.c"]))
        .exits(0);
    build(&scratch, "a.c", text.as_bytes(), COMMAND).exits(0);
    let original = run(&scratch).exits(0).stdout;
    let kinds =
        [[FixKind::Interchange; 2], [FixKind::TimeTile, FixKind::Tile], [FixKind::Offload; 2]];
    for kinds in kinds {
        let (mut edits, mut changed, mut refused) = (Vec::new(), Vec::new(), 0);
        for found in analysis.loops.iter().filter(|it| it.function.starts_with("case")) {
            match kinds.iter().find_map(|kind| found.transformation(*kind).ok()) {
                _ if changed.last() == Some(&&found.function) => {}
                Some(fix) => {
                    changed.push(&found.function);
                    let new = fix.files[0].edits.iter().map(with_small_tiles);
                    edits.extend(new.filter(|edit| !edits.contains(edit)).collect::<Vec<_>>());
                }
                None => refused += 1,
            }
        }
        assert!(
            changed.len() > CASES / 5 && refused > CASES / 5,
            "{kinds:?}: {} and {refused}",
            changed.len()
        );
        let fixed = apply_edits(text.as_bytes(), &edits).unwrap();
        build(&scratch, "a.c", &fixed, COMMAND).exits(0);
        let (ran, fixed) = (run(&scratch).exits(0).stdout, String::from_utf8_lossy(&fixed));
        if let Some((wrong, _)) = ran.lines().zip(original.lines()).find(|(new, old)| new != old) {
            let name = format!("void case{}(", wrong.split(' ').next().unwrap());
            let of = |text: &str| {
                text.split(&name).nth(1).unwrap().split("void ").next().unwrap().to_owned()
            };
            panic!("{kinds:?} changes the result of\n{}\nto that of\n{}", of(&text), of(&fixed));
        }
    }
}
