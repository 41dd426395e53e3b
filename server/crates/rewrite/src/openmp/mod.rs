//! OpenMP fixes for C and C++: threads, vectors, time tiling, offloading, and clauses that mend a race.

mod clauses;
mod header;
mod mend;
mod offload;
mod simd;
mod time_tile;

use std::sync::Arc;

use looplens_depend::Finding;
use looplens_ir::Unit;
use looplens_model::Tuning;
use looplens_source::SourceFile;
pub use mend::mend_directive;
pub use offload::offload;
pub use simd::vectorize;
pub use time_tile::time_tile;

use self::clauses::{errno, random, reduction, schedule, sharing, threshold};
use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::c_family::{body, guard, layout};
use crate::fix::{Fix, FixKind, Refusal};

/// The fix for a loop of `source`, which is the first file of `unit`. It has no build change yet.
pub fn parallelize(
    source: &Arc<SourceFile>,
    unit: &Unit,
    finding: &Finding,
    tuning: Option<Tuning>,
) -> Result<Fix, Refusal> {
    let c_loop = CLoop::new(source, unit, finding)?;
    c_loop.check_that_a_pragma_fits()?;
    let mut draft = Draft::new(&c_loop)?;
    guard::add(&c_loop, &mut draft);
    header::make_canonical(&c_loop, &mut draft)?;
    random::add_streams(&c_loop, &mut draft)?;
    sharing::add(&c_loop, &mut draft, |_| true)?;
    for reduction in &c_loop.plan.reductions {
        reduction::add(&c_loop, &mut draft, reduction)?;
    }
    let keeps_errno = errno::keep(&c_loop, &mut draft);
    schedule::add(&c_loop, &mut draft, tuning.map(|it| it.schedule));
    body::extend(&c_loop, &mut draft)?;
    let mut title = draft.title(&c_loop, "Parallelize with OpenMP");
    if keeps_errno {
        title.risks = title.risks.with_errno_kept();
    }
    let size_test = tuning.and_then(|it| threshold::add(&c_loop, &mut draft, it.threshold?));
    guard::add_clause(&c_loop, &mut draft);
    size_test.inspect(|test| threshold::add_clause(&mut draft, test));

    Ok(Fix::new(FixKind::Openmp, title, source, layout::edits(&c_loop, &draft)?))
}
