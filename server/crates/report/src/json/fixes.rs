//! A fix in the JSON report.

use looplens_depend::Safety;
use looplens_rewrite::{Fix, FixKind};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FixEntry {
    pub kind: FixKind,
    pub title: String,
    pub safety: Safety,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_up: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PlacedFixEntry {
    pub file: String,
    pub line: u32,
    #[serde(flatten)]
    pub fix: FixEntry,
}

/// The fix that a command chose.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EditEntry {
    #[serde(flatten)]
    pub fix: FixEntry,
    pub diff: String,
    pub written: bool,
}

impl FixEntry {
    pub fn new(fix: &Fix) -> Self {
        Self {
            kind: fix.kind,
            title: fix.title.clone(),
            safety: fix.safety,
            follow_up: fix.follow_up.clone(),
        }
    }
}

impl EditEntry {
    pub fn new(fix: &Fix, diff: &[u8], written: bool) -> Self {
        Self { fix: FixEntry::new(fix), diff: String::from_utf8_lossy(diff).into_owned(), written }
    }
}
