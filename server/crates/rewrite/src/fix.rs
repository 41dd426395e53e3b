//! A fix, and the reason when there is none.

use std::sync::Arc;

use looplens_depend::{Legality, Risks, Safety};

use looplens_source::{Edit, FileEdit, SourceFile};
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
    /// The compiler flags that the follow-up asks for, and without which the fix does nothing.
    pub flags_to_add: Vec<String>,
}

impl Fix {
    pub(crate) fn new(
        kind: FixKind,
        title: Title,
        source: &Arc<SourceFile>,
        edits: Vec<Edit>,
    ) -> Self {
        let Title { action, remarks, risks } = title;
        let remarks =
            remarks.into_iter().map(String::from).chain(looplens_wording::warnings(&risks));
        let remarks = Vec::from_iter(remarks).join("; ");
        Self {
            kind,
            title: if remarks.is_empty() { action } else { format!("{action} ({remarks})") },
            safety: risks.safety(),
            files: vec![FileEdit { source: source.clone(), edits }],
            follow_up: None,
            flags_to_add: Vec::new(),
        }
    }

    /// One that changes only build files.
    pub fn of_build(action: &str, files: Vec<FileEdit>, risks: &Risks) -> Self {
        let (title, safety) = (action.to_owned(), risks.safety());
        let fix = Self {
            kind: FixKind::Openmp,
            title,
            safety,
            files,
            follow_up: None,
            flags_to_add: Vec::new(),
        };
        fix.with_risks(risks)
    }

    /// With those of its change to the build.
    pub fn with_risks(self, risks: &Risks) -> Self {
        let warnings = looplens_wording::warnings(risks).join("; ");
        let title = match self.title.strip_suffix(')').filter(|it| it.contains(" (")) {
            _ if warnings.is_empty() => self.title,
            Some(open) => format!("{open}; {warnings})"),
            None => format!("{} ({warnings})", self.title),
        };
        Self { title, safety: self.safety.max(risks.safety()), ..self }
    }

    /// It has an OpenMP pragma, which needs a flag.
    pub fn needs_openmp(&self) -> bool {
        matches!(self.kind, FixKind::Openmp | FixKind::Simd | FixKind::TimeTile | FixKind::Offload)
    }

    /// It shares a loop's iterations among threads, and does nothing else.
    pub fn is_threading(&self) -> bool {
        matches!(self.kind, FixKind::Openmp | FixKind::Rayon)
    }
}

/// Why a loop with a plan has no fix, as a clause: "the loop is written by a macro".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub String);

/// What a fix does, as its title says it.
pub(crate) struct Title {
    pub action: String,
    /// Facts of form, such as "checked at run time". The warnings of the risks follow them.
    pub remarks: Vec<&'static str>,
    pub risks: Risks,
}

pub(crate) fn refuse<T>(why: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal(why.into()))
}

/// The proof, or why there is none.
pub fn proved<T>(proof: &Option<Legality<T>>) -> Result<&T, Refusal> {
    match proof {
        Some(proof) => proof.as_ref().map_err(|why| Refusal(looplens_wording::unproved(why))),
        None => refuse("this kind of fix is for C and C++"),
    }
}
