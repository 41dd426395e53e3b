//! Decides whether linear constraints have a solution in the integers. It knows nothing of programs.
//!
//! Equalities are removed by exact changes of variable, and inequalities by Fourier-Motzkin
//! elimination with rounding. A point is then sought by substituting back.
//!
//! For example, can `a[x + 10]` be `a[y]`, with `x` and `y` both from 0 to 9?
//!
//! 1. The equality `x + 10 - y = 0` gives `x = y - 10`, so `x >= 0` becomes `y - 10 >= 0`.
//! 2. To eliminate `y`, each lower bound is added to each upper one. `y - 10 >= 0` and `9 - y >= 0`
//!    make `-1 >= 0`, so the system is [`Outcome::Empty`].
//! 3. With 99 in place of 9 nothing contradicts. The search gives `y` the value nearest to zero that
//!    its bounds allow, and undoing step 1 gives the point `x = 0, y = 10`.

mod budget;
mod equalities;
mod inequalities;
mod row;

use budget::{GaveUp, spend};
pub use row::Row;

/// Beyond this many disequalities in a row the case split gives up.
const MAX_SPLITS: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Proved: no integer point satisfies the system.
    Empty,
    /// A value for each variable.
    Point(Vec<i128>),
    /// Overflow or an exhausted budget.
    GaveUp,
}

/// A conjunction of constraints over variables numbered from 0.
#[derive(Clone, Debug, Default)]
pub struct System {
    /// Each is zero.
    pub equalities: Vec<Row>,
    /// Each is at least zero.
    pub inequalities: Vec<Row>,
    /// None is zero.
    pub disequalities: Vec<Row>,
}

impl System {
    pub fn solve(&self) -> Outcome {
        self.solve_within(&mut { usize::MAX })
    }

    /// Takes from `steps` a few for each coefficient that it handles, and gives up at none.
    pub fn solve_within(&self, steps: &mut usize) -> Outcome {
        match self.split(MAX_SPLITS, steps) {
            Ok(Some(point)) => Outcome::Point(point),
            Ok(None) => Outcome::Empty,
            Err(GaveUp) => Outcome::GaveUp,
        }
    }

    /// Solves without the disequalities, and splits on one only when the point found breaks it.
    fn split(&self, splits_left: u32, steps: &mut usize) -> Result<Option<Vec<i128>>, GaveUp> {
        let Some(point) = self.solve_convex(steps)? else { return Ok(None) };
        let Some(broken) =
            self.disequalities.iter().find(|row| matches!(row.value_at(&point), Ok(0) | Err(_)))
        else {
            return Ok(Some(point));
        };
        let splits_left = splits_left.checked_sub(1).ok_or(GaveUp)?;
        let mut verdict = Ok(None);
        for sign in [1, -1] {
            let mut side = self.clone();
            side.inequalities.push(Row::combine(sign, broken, 1, &Row::constant(-1))?);
            match side.split(splits_left, steps) {
                Ok(None) => {}
                Ok(point) => return Ok(point),
                Err(GaveUp) => verdict = Err(GaveUp),
            }
        }
        verdict
    }

    fn solve_convex(&self, steps: &mut usize) -> Result<Option<Vec<i128>>, GaveUp> {
        let rows = self.equalities.iter().chain(&self.inequalities).chain(&self.disequalities);
        let variables = rows.map(|row| row.coefficients.len()).max().unwrap_or(0);
        let count = self.equalities.len() + self.inequalities.len();
        spend(steps, (1 + self.equalities.len()) * count, variables)?;
        let mut rest = self.inequalities.clone();
        let Some(substitutions) = equalities::eliminate(self.equalities.clone(), &mut rest)? else {
            return Ok(None);
        };
        let Some(mut point) = inequalities::find_point(rest, variables, steps)? else {
            return Ok(None);
        };
        for (variable, value) in substitutions.iter().rev() {
            point[*variable] = value.value_at(&point)?;
        }
        Ok(Some(point))
    }
}
