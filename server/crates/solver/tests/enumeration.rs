//! Holds the solver against enumeration of a small box.

use looplens_solver::{Outcome, Row, System};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

const RADIUS: i128 = 4;

fn row(coefficients: &[i128], constant: i128) -> Row {
    Row { coefficients: coefficients.to_vec(), constant }
}

fn holds(system: &System, point: &[i128]) -> bool {
    let value = |row: &Row| {
        row.constant + row.coefficients.iter().zip(point).map(|(c, x)| c * x).sum::<i128>()
    };
    system.equalities.iter().all(|row| value(row) == 0)
        && system.inequalities.iter().all(|row| value(row) >= 0)
        && system.disequalities.iter().all(|row| value(row) != 0)
}

fn boxed_system() -> impl Strategy<Value = System> {
    let rows =
        |most| vec((vec(-5..=5i128, 3), -12..=12i128).prop_map(|(c, k)| row(&c, k)), 0..=most);
    (rows(2), rows(4), rows(2)).prop_map(|(equalities, mut inequalities, disequalities)| {
        for (variable, sign) in (0..3).flat_map(|v| [(v, 1), (v, -1)]) {
            let mut wall = Row::constant(RADIUS);
            wall.set(variable, sign);
            inequalities.push(wall);
        }
        System { equalities, inequalities, disequalities }
    })
}

#[test]
fn agrees_with_enumeration() {
    let mut runner = TestRunner::deterministic();
    let side = || -RADIUS..=RADIUS;
    let (mut empty, mut points, mut gave_up) = (0, 0, 0);
    for _ in 0..3000 {
        let system = boxed_system().new_tree(&mut runner).unwrap().current();
        match system.solve() {
            Outcome::Point(point) => {
                assert!(holds(&system, &point), "{point:?} does not satisfy {system:?}");
                points += 1;
            }
            Outcome::Empty => {
                let solvable =
                    side().any(|x| side().any(|y| side().any(|z| holds(&system, &[x, y, z]))));
                assert!(!solvable, "called empty: {system:?}");
                empty += 1;
            }
            Outcome::GaveUp => gave_up += 1,
        }
    }
    assert!(
        empty > 500 && points > 500 && gave_up < 15,
        "{empty} empty, {points} points, {gave_up} given up"
    );
}

#[test]
fn parity_empties_an_unbounded_system() {
    let system = System { equalities: vec![row(&[2, -2], 1)], ..System::default() };
    assert_eq!(system.solve(), Outcome::Empty);
}

#[test]
fn overflow_gives_up() {
    let huge = i128::MAX / 2;
    let inequalities = vec![row(&[huge, 7], 1), row(&[-7, huge], 1), row(&[3 - huge, -huge], 1)];
    assert_eq!(System { inequalities, ..System::default() }.solve(), Outcome::GaveUp);
}

#[test]
fn a_shift_by_ten_meets_only_in_a_longer_range() {
    let up_to = |last| System {
        equalities: vec![row(&[1, -1], 10)],
        inequalities: vec![
            row(&[1, 0], 0),
            row(&[-1, 0], last),
            row(&[0, 1], 0),
            row(&[0, -1], last),
        ],
        disequalities: Vec::new(),
    };
    assert_eq!(up_to(9).solve(), Outcome::Empty);
    assert_eq!(up_to(99).solve(), Outcome::Point(vec![0, 10]));
}
