//! Generates loop nests, and holds their verdicts against an enumeration of every access.

use std::collections::HashMap;
use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::scratch::Scratch;

const NESTS: usize = 500;
const COUNTERS: [&str; 3] = ["i", "j", "k"];
/// Added to every subscript, to keep it within its array.
const CENTRE: i64 = 200;

/// A constant, and a coefficient for each counter.
#[derive(Clone, Debug)]
struct Affine(i64, Vec<i64>);

impl Affine {
    fn at(&self, counters: &[i64]) -> i64 {
        self.0 + self.1.iter().zip(counters).map(|(scale, value)| scale * value).sum::<i64>()
    }

    fn text(&self, depth: usize) -> String {
        let terms = self.1.iter().zip(&COUNTERS[..depth]).filter(|(scale, _)| **scale != 0);
        terms.fold(self.0.to_string(), |sum, (scale, counter)| {
            format!("{sum} + {scale} * {counter}")
        })
    }
}

#[derive(Clone, Debug)]
struct Level {
    first: Affine,
    end: Affine,
    step: i64,
}

/// `if (guard >= 0) target = source + 1;`, where each access is an array and two subscripts.
#[derive(Clone, Debug)]
struct Assignment {
    guard: Option<Affine>,
    accesses: [(usize, Affine, Affine); 2],
}

#[derive(Clone, Debug)]
struct Nest {
    levels: Vec<Level>,
    body: Vec<Assignment>,
}

fn affine(constants: std::ops::RangeInclusive<i64>, most: i64) -> impl Strategy<Value = Affine> {
    (constants, vec(prop_oneof![Just(0), Just(1), -most..=most], 3))
        .prop_map(|(constant, scales)| Affine(constant, scales))
}

fn nest() -> impl Strategy<Value = Nest> {
    let level = (affine(0..=2, 1), affine(3..=7, 1), 1..=3i64)
        .prop_map(|(first, end, step)| Level { first, end, step });
    let access = || (0..2usize, affine(-2..=2, 3), affine(-2..=2, 2));
    let assignment = (proptest::option::weighted(0.3, affine(-4..=4, 2)), [access(), access()]);
    let body = vec(assignment.prop_map(|(guard, accesses)| Assignment { guard, accesses }), 1..=2);
    (vec(level, 1..=3), body).prop_map(|(levels, body)| Nest { levels, body })
}

impl Nest {
    fn text(&self) -> String {
        let mut text = String::new();
        for (depth, Level { first, end, step }) in self.levels.iter().enumerate() {
            let name = COUNTERS[depth];
            write!(
                text,
                "for (int {name} = {}; {name} < {}; {name} += {step}) ",
                first.text(depth),
                end.text(depth)
            )
            .unwrap();
        }
        let depth = self.levels.len();
        let statements = self.body.iter().map(|Assignment { guard, accesses }| {
            let [target, source] = accesses.each_ref().map(|(array, row, column)| {
                format!(
                    "a{array}[{CENTRE} + {}][{CENTRE} + {}]",
                    row.text(depth),
                    column.text(depth)
                )
            });
            let guard = guard
                .as_ref()
                .map_or(String::new(), |guard| format!("if ({} >= 0) ", guard.text(depth)));
            format!("{guard}{target} = 1 / {source};")
        });
        format!("{text}{{ {} }}", statements.collect::<String>())
    }

    fn points(&self) -> Vec<Vec<i64>> {
        self.levels.iter().fold(vec![Vec::new()], |outer, level| {
            let inner = |point: &Vec<i64>| {
                let values =
                    (level.first.at(point)..level.end.at(point)).step_by(level.step as usize);
                values.map(|value| [&point[..], &[value]].concat()).collect::<Vec<_>>()
            };
            outer.iter().flat_map(inner).collect()
        })
    }

    /// Two iterations of one run of the loop at `depth` touch a cell, and one of them writes it.
    fn carries(&self, depth: usize) -> bool {
        let mut touches: HashMap<_, Vec<(i64, bool)>> = HashMap::new();
        for point in self.points() {
            for assignment in self
                .body
                .iter()
                .filter(|it| it.guard.as_ref().is_none_or(|guard| guard.at(&point) >= 0))
            {
                for ((array, row, column), writes) in assignment.accesses.iter().zip([true, false])
                {
                    let cell = (point[..depth].to_vec(), *array, row.at(&point), column.at(&point));
                    touches.entry(cell).or_default().push((point[depth], writes));
                }
            }
        }
        touches
            .values()
            .any(|all| all.iter().any(|(a, writes)| *writes && all.iter().any(|(b, _)| a != b)))
    }
}

#[test]
fn verdicts_agree_with_enumeration() {
    let mut runner = TestRunner::deterministic();
    let nests: Vec<Nest> =
        (0..NESTS).map(|_| nest().new_tree(&mut runner).unwrap().current()).collect();
    let functions = nests
        .iter()
        .enumerate()
        .map(|(n, nest)| format!("void f{n}(void) {{ {} }}\n", nest.text()));
    let scratch = Scratch::new();
    scratch.write(
        "nests.c",
        format!("double a0[400][400], a1[400][400];\n{}", functions.collect::<String>()),
    );
    let report = scratch.looplens(&["analyze", "nests.c", "--format", "json"]).exits(0).json();

    let mut loops = report["loops"].as_array().unwrap().iter();
    let (mut independent, mut found, mut dependent) = (0, 0, 0);
    for (nest, depth) in
        nests.iter().flat_map(|nest| (0..nest.levels.len()).map(move |depth| (nest, depth)))
    {
        let entry = loops.next().unwrap();
        // A private array removes real dependences, so only a loop without clauses must have none.
        let has_roles = entry["privates"].as_array().is_some_and(|privates| !privates.is_empty());
        if nest.carries(depth) {
            assert!(
                entry["verdict"] != "independent" || has_roles,
                "loop {depth} of {}",
                nest.text()
            );
            dependent += 1;
        } else {
            independent += 1;
            found += usize::from(entry["verdict"] == "independent");
        }
    }
    assert!(
        independent > 300 && dependent > 200,
        "{independent} independent and {dependent} dependent loops"
    );
    assert!(found * 100 >= independent * 95, "found {found} of {independent}");
    println!("found {found} of {independent} independent loops; {dependent} dependent");
}
