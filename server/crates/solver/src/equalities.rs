//! Removes equalities by changes of variable that keep every integer point.

use crate::budget::GaveUp;
use crate::row::Row;

/// The old value of a variable, in terms of the variables after the change.
pub(crate) type Substitution = (usize, Row);

/// Rewrites `others` without the equalities. `None` if these have no integer solution.
///
/// In `3x + 7y = 1` no coefficient is 1, so `x` becomes `x - 2y`, as in Euclid's algorithm. That
/// leaves `3x + y = 1`, and `y` becomes `1 - 3x`.
pub(crate) fn eliminate(
    mut equalities: Vec<Row>,
    others: &mut [Row],
) -> Result<Option<Vec<Substitution>>, GaveUp> {
    let mut substitutions = Vec::new();
    while let Some(row) = equalities.last_mut() {
        let divisor = row.divisor();
        if divisor == 0 && row.constant == 0 {
            equalities.pop();
            continue;
        }
        if divisor == 0 || row.constant % divisor != 0 {
            return Ok(None);
        }
        row.divide(divisor);
        let (variable, value) = substitution_for(row);
        for other in equalities.iter_mut().chain(others.iter_mut()) {
            let weight = other.get(variable);
            if weight != 0 {
                other.set(variable, 0);
                *other = Row::combine(1, other, weight, &value)?;
            }
        }
        substitutions.push((variable, value));
    }
    Ok(Some(substitutions))
}

fn substitution_for(row: &Row) -> Substitution {
    let used = row.coefficients.iter().copied().enumerate().filter(|(_, c)| *c != 0);
    let (variable, smallest) = used.min_by_key(|(_, c)| c.abs()).expect("the row has a variable");
    let coefficients = row.coefficients.iter().map(|c| -(c / smallest)).collect();
    let mut value = Row { coefficients, constant: -(row.constant / smallest) };
    value.set(variable, i128::from(smallest.abs() != 1));
    (variable, value)
}
