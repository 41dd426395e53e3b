//! What a search may cost, and how it ends when that is spent.

/// Ends the search with `Outcome::GaveUp`.
pub(crate) struct GaveUp;

/// Pays for one pass over some rows.
pub(crate) fn spend(steps: &mut usize, rows: usize, variables: usize) -> Result<(), GaveUp> {
    const STEPS_PER_ROW: usize = 20;
    *steps = steps.saturating_sub(rows.saturating_mul(STEPS_PER_ROW + 2 * variables));
    if *steps == 0 { Err(GaveUp) } else { Ok(()) }
}
