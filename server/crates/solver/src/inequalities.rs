//! Fourier-Motzkin elimination, then a search for an integer point.

use crate::budget::{GaveUp, spend};
use crate::row::Row;

const MAX_ROWS: usize = 600;
const MAX_SEARCH_STEPS: u32 = 2000;
/// How many values of one variable the search tries.
const MAX_CANDIDATES: i128 = 32;

/// A variable, with its bounds in terms of those eliminated after it.
struct Eliminated {
    variable: usize,
    bounds: Vec<Row>,
}

pub(crate) fn find_point(
    mut rows: Vec<Row>,
    variables: usize,
    steps: &mut usize,
) -> Result<Option<Vec<i128>>, GaveUp> {
    let mut eliminated = Vec::new();
    loop {
        spend(steps, rows.len(), variables)?;
        if !simplify(&mut rows) {
            return Ok(None);
        }
        let Some(variable) = cheapest_variable(&rows, variables) else { break };
        let bounds: Vec<Row> = rows.extract_if(.., |row| row.get(variable) != 0).collect();
        for lower in bounds.iter().filter(|row| row.get(variable) > 0) {
            for upper in bounds.iter().filter(|row| row.get(variable) < 0) {
                rows.push(Row::combine(-upper.get(variable), lower, lower.get(variable), upper)?);
            }
            if rows.len() > MAX_ROWS {
                return Err(GaveUp);
            }
        }
        eliminated.push(Eliminated { variable, bounds });
    }
    let mut point = vec![0; variables];
    let mut tries = MAX_SEARCH_STEPS;
    let is_found = search(&eliminated, &mut point, &mut tries);
    spend(steps, (MAX_SEARCH_STEPS - tries) as usize, variables)?;
    Ok(is_found?.then_some(point))
}

/// Rounds each row and keeps the tightest of parallel ones. False on a contradiction.
fn simplify(rows: &mut Vec<Row>) -> bool {
    rows.iter_mut().for_each(|row| row.divide(row.divisor()));
    let consistent = rows.iter().all(|row| !row.coefficients.is_empty() || row.constant >= 0);
    rows.retain(|row| !row.coefficients.is_empty());
    rows.sort_unstable();
    rows.dedup_by(|later, earlier| later.coefficients == earlier.coefficients);
    consistent
}

/// Prefers a variable whose elimination is exact in the integers, then one that makes few rows.
fn cheapest_variable(rows: &[Row], variables: usize) -> Option<usize> {
    let cost = |variable: usize| {
        let (mut lower, mut upper, mut steep_lower, mut steep_upper) = (0, 0, false, false);
        for coefficient in rows.iter().map(|row| row.get(variable)) {
            lower += i64::from(coefficient > 0);
            upper += i64::from(coefficient < 0);
            steep_lower |= coefficient > 1;
            steep_upper |= coefficient < -1;
        }
        (lower + upper > 0).then_some((
            steep_lower && steep_upper,
            lower * upper - lower - upper,
            variable,
        ))
    };
    (0..variables).filter_map(cost).min().map(|(_, _, variable)| variable)
}

/// Gives the variable that was eliminated last each value that its bounds allow, and goes on to the
/// others. False only if all were tried.
fn search(eliminated: &[Eliminated], point: &mut [i128], steps: &mut u32) -> Result<bool, GaveUp> {
    let Some((last, others)) = eliminated.split_last() else { return Ok(true) };
    point[last.variable] = 0;
    let (mut low, mut high) = (i128::MIN, i128::MAX);
    for row in &last.bounds {
        let (coefficient, rest) = (row.get(last.variable), row.value_at(point)?);
        if coefficient > 0 {
            low = low.max(rest.div_euclid(coefficient).checked_neg().ok_or(GaveUp)?);
        } else {
            high = high.min(rest.div_euclid(-coefficient));
        }
    }
    if low > high {
        return Ok(false);
    }
    let first = 0.clamp(low, high);
    let (from, to) = (
        first.saturating_sub(MAX_CANDIDATES).max(low),
        first.saturating_add(MAX_CANDIDATES).min(high),
    );
    let mut verdict = if (from, to) == (low, high) { Ok(false) } else { Err(GaveUp) };
    for candidate in (first..=to).chain((from..first).rev()) {
        *steps = steps.checked_sub(1).ok_or(GaveUp)?;
        point[last.variable] = candidate;
        match search(others, point, steps) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(GaveUp) => verdict = Err(GaveUp),
        }
    }
    verdict
}
