//! Generates programs with conditions, and holds their verdicts without flags against those under
//! each setting of the macros.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::scratch::Scratch;

const FUNCTIONS: usize = 150;
const SETTINGS: [&str; 6] =
    ["-UA -UB", "-DA -UB", "-UA -DB=1", "-DA -DB=1", "-UA -DB=2", "-DA -DB=2"];
const TESTS: &[&str] = &[
    "ifdef A",
    "ifndef A",
    "if B > 1",
    "if defined(A) && !B",
    "if defined A || B",
    "if !defined(NEVER) || B",
    "ifdef NEVER",
    "if LEVEL$ == 1",
];

/// The choices for each place in a function and before it. `$` is the function's number.
const BEFORE: [&[&str]; 5] = [
    &["#define LEVEL$ 0", "#define LEVEL$ 1"],
    &["#define LAG$ 0", "#define LAG$ 0", "#define LAG$ 1", "#define LAG$ k"],
    &["#define STEP$(i)", "#define STEP$(i) a[i] += 1", "#define STEP$(i) t += a[i]; a[i] = t"],
    &["typedef int index$;", "typedef long index$;", "typedef _Bool index$;"],
    &["static int get$(int i) { return i; }", "static int get$(int i) { return calls++; }"],
];
const SETUP: &[&str] =
    &["", "k = 0;", "k = 1;", "if (k) return;", "p = a + 1;", "p = b;", "if (n)"];
const BODY: &[&str] = &[
    "",
    "t = i;",
    "a[i] = t;",
    "t = 1; a[i] = t;",
    "a[i] = a[i - k];",
    "a[i] = a[i - LAG$];",
    "a[i] = p[i];",
    "a[(index$)i] = i;",
    "a[i] = get$(i);",
    "STEP$(i);",
    "if (a[i]) continue;",
    "int t = 0;",
];

/// One of the choices, or a group with a choice in each branch.
fn place(choices: &'static [&'static str], needs_else: bool) -> BoxedStrategy<String> {
    let plain = select(choices).prop_map(str::to_owned);
    let grouped = plain.prop_recursive(2, 4, 2, move |inner| {
        (select(TESTS), inner.clone(), inner, any::<bool>()).prop_map(
            move |(test, then, other, has_else)| {
                let other = if has_else || needs_else {
                    format!("#else\n{other}\n")
                } else {
                    String::new()
                };
                format!("#{test}\n{then}\n{other}#endif")
            },
        )
    });
    prop_oneof![2 => select(choices).prop_map(str::to_owned), 1 => grouped].boxed()
}

fn function() -> impl Strategy<Value = String> {
    let before = Vec::from(BEFORE.map(|choices| place(choices, true)));
    (before, vec(place(SETUP, false), 2), vec(place(BODY, false), 2)).prop_map(
        |(before, setup, body)| {
            format!(
                "{}\nvoid f$(int n, int k) {{\nint t = 0, *p = b;\n{}\n{{ k = 0; }}\n{}\n;\n\
             for (int i = 1; i < 99; i++) {{\n{}\n{{\n{}\n}}\n}}\n}}\n",
                before.join("\n"),
                setup[0],
                setup[1],
                body[0],
                body[1]
            )
        },
    )
}

#[test]
fn no_loop_is_independent_in_doubt_unless_it_is_so_under_every_setting() {
    let (mut runner, mut text) =
        (TestRunner::deterministic(), "int a[200], b[200], calls;\n".to_owned());
    for number in 0..FUNCTIONS {
        text += &function()
            .new_tree(&mut runner)
            .unwrap()
            .current()
            .replace('$', &format!("_{number}"));
    }
    let scratch = Scratch::new();
    scratch.write("a.c", &text);
    scratch.write("Makefile", "OPTIONS = A B\n");
    let verdicts = |more: &[&str]| {
        let report = scratch
            .looplens(&[&["analyze", "--format", "json", "a.c"], more].concat())
            .exits(0)
            .json();
        let loops = report["loops"].as_array().unwrap().iter();
        BTreeMap::from_iter(
            loops.map(|it| (it["function"].to_string(), it["verdict"] == "independent")),
        )
    };
    let in_doubt = verdicts(&[]);
    for setting in SETTINGS {
        for (name, is_independent) in verdicts(&["--cflags", setting]) {
            let number = name.trim_matches('"').trim_start_matches('f');
            let own = text.split("\n}\n}\n}\n").find(|it| it.contains(&format!("void f{number}(")));
            assert!(is_independent || !in_doubt[&name], "under {setting}:\n{}", own.unwrap());
        }
    }
    let kept = in_doubt.values().filter(|is_independent| **is_independent).count();
    assert!(kept > FUNCTIONS / 10, "only {kept} loops are independent");
}
