//! `check`: watches one loop's memory accesses in a run of a scratch copy.

mod call_path;
mod error;
mod job;
mod marks;
mod observation;
mod reading;
mod stored;
mod target_name;

use looplens_analysis::LoopRef;

pub use self::error::{CheckError, UncheckedLoop};
use self::job::Checker;
pub use self::observation::{
    CallStep, Observation, Removable, RemovingRole, SeenDependence, SeenDependenceKind, TraceLimit,
};
use self::stored::Checks;
pub use self::stored::StoredChecks;
use crate::run::{Job, OnProgress};
use crate::scratch::ScratchArea;
use crate::store;

/// When tracing stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckBudget {
    pub accesses: u64,
    pub entries: u64,
}

impl CheckBudget {
    pub const DEFAULT: Self = Self { accesses: 100_000_000, entries: 100_000 };
    pub const FULL: Self = Self { accesses: u64::MAX, entries: u64::MAX };
}

/// Builds once and runs once for each loop. What a run shows is stored, so that the loop's next
/// analysis has it. The answer says, for each loop, why there is nothing to store.
pub fn check(
    job: &Job,
    loops: &[LoopRef],
    budget: CheckBudget,
    progress: OnProgress,
) -> Result<Vec<Option<UncheckedLoop>>, CheckError> {
    if !looplens_host::trace::IS_SUPPORTED {
        return Err(CheckError::Unsupported);
    }
    let scratch = ScratchArea::open(job, progress)?;
    let mut checks: Checks = store::load(&job.root)?.unwrap_or_default();
    let records = Checker::new(&scratch, loops, budget)?.run(progress)?;
    let keep = |(found, record): (_, Result<_, _>)| {
        record.map(|it| checks.results.set(&job.root, found, it)).err()
    };
    let failures: Vec<_> = loops.iter().zip(records).map(keep).collect();
    if failures.iter().any(Option::is_none) {
        store::save(&job.root, &checks)?;
    }
    Ok(failures)
}
