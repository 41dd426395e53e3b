//! OpenMP fixes for C and C++. Each part of a plan adds to a [`Draft`], which is then laid out as edits.

mod body;
mod build;
mod cost;
pub(crate) mod draft;
pub(crate) mod guard;
mod header;
pub(crate) mod layout;
mod mend;
mod offload;
pub(crate) mod preamble;
mod random;
mod reduction;
mod sharing;
mod simd;
pub(crate) mod subject;
mod term;
mod threshold;
mod time_tile;
mod trip_count;

use std::sync::Arc;

pub use build::{BuildChange, Compiled};
use looplens_depend::Finding;
use looplens_ir::Unit;
use looplens_model::Tuning;
use looplens_source::SourceFile;
pub use mend::mend_directive;
pub use offload::offload;
pub use simd::vectorize;
pub use time_tile::time_tile;

use self::draft::Draft;
use self::subject::Subject;
use crate::{FileEdit, Fix, FixKind, Refusal, Safety};

/// The fix for a loop of `source`, which is the first file of `unit`. It has no build change yet.
pub fn parallelize(
    source: &Arc<SourceFile>,
    unit: &Unit,
    finding: &Finding,
    tuning: Option<Tuning>,
) -> Result<Fix, Refusal> {
    let subject = Subject::new(source, unit, finding)?;
    subject.check_that_a_pragma_fits()?;
    let mut draft = Draft::new(&subject)?;
    guard::add(&subject, &mut draft);
    header::make_canonical(&subject, &mut draft)?;
    random::add_streams(&subject, &mut draft)?;
    sharing::add(&subject, &mut draft, |_| true)?;
    for reduction in &subject.plan.reductions {
        reduction::add(&subject, &mut draft, reduction)?;
    }
    cost::add_schedule(&subject, &mut draft, tuning.map(|it| it.schedule));
    body::extend(&subject, &mut draft)?;
    let title = titled("Parallelize with OpenMP", &subject, &draft);
    let size_test = tuning.and_then(|it| threshold::add(&subject, &mut draft, it.threshold?));
    guard::add_clause(&subject, &mut draft);
    size_test.inspect(|test| threshold::add_clause(&mut draft, test));

    let mut edits = preamble::edits(&subject, &draft);
    edits.extend(layout::edits(&subject, &draft)?);
    let is_checked = subject.plan.conditions.iter().all(|condition| condition.guards.is_some());
    Ok(Fix {
        kind: FixKind::Openmp,
        title,
        safety: Safety::of(subject.plan, is_checked),
        files: vec![FileEdit { source: source.clone(), edits }],
        follow_up: None,
    })
}

fn titled(action: &str, subject: &Subject, draft: &Draft) -> String {
    let plan = subject.plan;
    let mut remarks = Vec::new();
    if !draft.tests.is_empty() {
        remarks.push("checked at run time".to_owned());
    }
    if draft.has_atomics {
        remarks.push("atomic updates".to_owned());
    }
    let unchecked = plan.conditions.iter().filter(|condition| condition.guards.is_none());
    remarks.extend(crate::fix::risks(plan, unchecked));
    crate::fix::title(action, &remarks)
}

pub(crate) fn refuse<T>(why: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal(why.into()))
}
