//! What runs of the program have shown about a file's loops, as far as it changes their fixes.

use std::collections::{BTreeMap, BTreeSet};

use looplens_depend::ObservedPrivate;
use looplens_ir::Unit;
use looplens_model::Tuning;
use looplens_source::{SourceFile, Span};

use crate::files::Inputs;
use crate::lowered::loops_in;

/// Gives the evidence on the loops at some spans of a file. It must read through the [`Inputs`], so
/// that the analysis goes stale when the evidence changes.
pub type ReadEvidence = fn(&Inputs, &SourceFile, &[Span]) -> Evidence;

/// By the spans of the loops. It holds nothing on a loop that has been edited since the run.
#[derive(Debug, Default)]
pub struct Evidence {
    /// The schedule and the threshold that a loop's threads should get.
    pub tunings: BTreeMap<Span, Tuning>,
    pub checks: BTreeMap<Span, CheckOutcome>,
}

/// What was seen when the memory accesses of a loop were traced.
#[derive(Debug)]
pub enum CheckOutcome {
    /// No dependence, once these variables are taken to be private.
    Clean { privates: Vec<ObservedPrivate> },
    /// With a clause that names it: "read-after-write seen on a".
    Dependence(String),
}

impl Evidence {
    pub(crate) fn of_file(
        read: ReadEvidence,
        inputs: &Inputs,
        source: &SourceFile,
        unit: &Unit,
        file: u32,
    ) -> Self {
        let spans: BTreeSet<_> = loops_in(unit, file).map(|(_, found)| found.site.span).collect();
        read(inputs, source, &Vec::from_iter(spans))
    }
}
