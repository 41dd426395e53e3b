//! A fix, and the reason when there is none.

use looplens_depend::{Condition, Plan};
pub use looplens_source::FileEdit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FixKind {
    Openmp,
    Rayon,
    Simd,
    Interchange,
    Tile,
    TimeTile,
    Offload,
    MpiPersistent,
    OpenclVector,
}

impl FixKind {
    pub const ALL: [Self; 9] = [
        Self::Openmp,
        Self::Rayon,
        Self::Simd,
        Self::Interchange,
        Self::Tile,
        Self::TimeTile,
        Self::Offload,
        Self::MpiPersistent,
        Self::OpenclVector,
    ];
}

/// Ordered from the safest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// The same results, bit for bit.
    Safe,
    /// A floating-point reduction is reordered.
    Rounding,
    /// Rests on an unchecked condition, or changes a random stream.
    Unsafe,
}

impl Safety {
    /// The safety of a fix that carries out `plan`, with or without a test of all its conditions.
    pub fn of(plan: &Plan, conditions_are_checked: bool) -> Self {
        if !plan.random_streams.is_empty()
            || !(plan.conditions.is_empty() || conditions_are_checked)
        {
            Self::Unsafe
        } else if plan.changes_rounding() {
            Self::Rounding
        } else {
            Self::Safe
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub kind: FixKind,
    /// Names the rounding or the risk, if there is one.
    pub title: String,
    pub safety: Safety,
    /// The source file first, then any build file.
    pub files: Vec<FileEdit>,
    /// What the user still has to do, such as a flag to add where there is no build file.
    pub follow_up: Option<String>,
}

impl Fix {
    /// It shares a loop's iterations among threads, and does nothing else.
    pub fn is_threading(&self) -> bool {
        matches!(self.kind, FixKind::Openmp | FixKind::Rayon)
    }
}

/// Why a loop with a plan has no fix, as a clause: "the loop is written by a macro".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub String);

/// What a title must warn of.
pub(crate) fn risks<'a>(
    plan: &Plan,
    unchecked: impl Iterator<Item = &'a Condition>,
) -> Vec<String> {
    let mut remarks = Vec::new();
    let rounded = plan.reductions.iter().filter(|reduction| reduction.changes_rounding());
    let mut rounded: Vec<_> = rounded.map(|reduction| &*reduction.name).collect();
    rounded.dedup();
    if !rounded.is_empty() {
        remarks.push(format!("the rounding of {} may change", rounded.join(", ")));
    }
    if !plan.random_streams.is_empty() {
        remarks.push(
            "unsafe: each iteration gets its own random stream, so the numbers change".into(),
        );
    }
    const MOST_NAMED: usize = 3;
    let mut unchecked = unchecked.map(|condition| format!("unsafe unless {}", condition.message));
    remarks.extend(unchecked.by_ref().take(MOST_NAMED));
    match unchecked.count() {
        0 => {}
        1 => remarks.push("and 1 more condition".into()),
        more => remarks.push(format!("and {more} more conditions")),
    }
    remarks
}

pub(crate) fn title(action: &str, remarks: &[String]) -> String {
    match remarks.is_empty() {
        true => action.to_owned(),
        false => format!("{action} ({})", remarks.join("; ")),
    }
}
