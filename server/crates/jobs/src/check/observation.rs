//! What a run of one loop showed. It is stored in this shape, and reported in it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    /// Those that were traced.
    pub iterations: u64,
    pub entries: u64,
    /// Every iteration of the run was traced, and every access in them.
    pub complete: bool,
    pub coverage: TraceCoverage,
    /// What private variables, inductions and reductions would not remove.
    pub dependences: Vec<SeenDependence>,
    pub removable: Vec<Removable>,
    /// Code that ran in the loop without being traced, and variables that could not be watched.
    pub unseen: Vec<Unseen>,
    pub arguments: Vec<String>,
    /// Completes "The program ...".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The analysis had called the loop independent.
    pub contradicts: bool,
    /// The loop, or a function that it called, has been edited since.
    pub stale: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Coverage")]
pub struct TraceCoverage {
    /// All that the program ran, traced or not.
    pub iterations: u64,
    pub entries: u64,
    /// The most iterations that one entry began while it was traced.
    pub longest_entry: u64,
    pub accesses: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<TraceLimit>,
    /// The program was ended early, so it would have run more.
    pub stopped: bool,
    /// Shadow memory filled up, so iterations that lie far apart were not compared.
    pub shadow_overflowed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Limit")]
pub enum TraceLimit {
    Accesses,
    Entries,
    Code,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "DependenceKind")]
pub enum SeenDependenceKind {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
}

/// Of each pair, the first is the earlier iteration's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Dependence")]
pub struct SeenDependence {
    pub kind: SeenDependenceKind,
    pub variable: String,
    pub lines: [u32; 2],
    /// From the loop's text to the access.
    pub paths: [Vec<CallStep>; 2],
    /// The first pair that met, counted from 0 within their entry.
    pub iterations: [u64; 2],
    /// The least and the greatest, in iterations.
    pub distance: u64,
    pub max_distance: u64,
    /// Every read of the variable came after a write in its own iteration.
    pub scratch: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Step")]
pub struct CallStep {
    pub function: String,
    pub file: PathBuf,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Removable {
    pub by: RemovingRole,
    pub variable: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// Only this run suggests the role.
    pub guessed: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Role")]
pub enum RemovingRole {
    Private,
    /// Private, and the last iteration's value is kept.
    Lastprivate,
    Induction,
    Reduction,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Unseen {
    /// "snprintf()", "the variable total".
    pub what: String,
    /// Empty for a variable.
    pub path: Vec<CallStep>,
}

impl Observation {
    /// The run speaks for running the loop in parallel.
    pub fn is_clean(&self) -> bool {
        self.dependences.is_empty() && self.unseen.is_empty() && self.coverage.longest_entry > 1
    }

    /// "read-after-write seen on a, and 2 more". `None` if the run showed no dependence.
    pub fn dependences_seen(&self) -> Option<String> {
        let (first, rest) = self.dependences.split_first()?;
        let more =
            if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
        Some(format!("{} seen on {}{more}", first.kind.name(), first.variable))
    }

    pub fn map_steps(&mut self, mut change: impl FnMut(&mut CallStep)) {
        for dependence in &mut self.dependences {
            dependence.paths.iter_mut().flatten().for_each(&mut change);
            for (line, path) in dependence.lines.iter_mut().zip(&dependence.paths) {
                *line = path.last().map_or(*line, |step| step.line);
            }
        }
        self.unseen.iter_mut().flat_map(|unseen| &mut unseen.path).for_each(change);
    }
}

impl SeenDependenceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadAfterWrite => "read-after-write",
            Self::WriteAfterRead => "write-after-read",
            Self::WriteAfterWrite => "write-after-write",
        }
    }
}
