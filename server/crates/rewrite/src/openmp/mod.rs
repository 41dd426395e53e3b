//! OpenMP fixes for C and C++. Each part of a plan adds to a [`Draft`], which is then laid out as edits.

mod body;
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

use looplens_depend::{Finding, Tested};
use looplens_ir::Unit;
use looplens_model::Tuning;
use looplens_source::SourceFile;
pub use mend::mend_directive;
pub use offload::offload;
pub use simd::vectorize;
pub use time_tile::time_tile;

use self::draft::Draft;
use self::subject::Subject;
use crate::fix::{Title, refuse};
use crate::{Fix, FixKind, Refusal};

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
    Ok(Fix::new(FixKind::Openmp, title, source, edits))
}

fn titled(action: &str, subject: &Subject, draft: &Draft) -> Title {
    let checked = (!draft.tests.is_empty()).then_some("checked at run time");
    let remarks =
        checked.into_iter().chain(draft.has_atomics.then_some("atomic updates")).collect();
    Title { action: action.to_owned(), remarks, risks: subject.plan.risks(Tested::Guards) }
}
