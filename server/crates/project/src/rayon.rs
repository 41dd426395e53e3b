//! What a rayon fix needs of the build.

use std::path::Path;

use crate::change::BuildChange;

pub struct RayonRequest<'a> {
    pub file: &'a Path,
    /// The first file of the crate in which the file was analysed.
    pub root: &'a Path,
    /// Whether the crate with this first file has the file too.
    pub is_in_crate: &'a dyn Fn(&Path) -> bool,
    pub need: RayonNeed,
}

/// How new a rayon the code of a fix needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RayonNeed {
    Usual,
    AsciiSplit,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoRayon {
    #[error("rayon is an optional dependency, so the crate must build without it")]
    Optional,
    #[error("the dependency named rayon is the package {0}")]
    NameIsTaken(String),
    #[error("the fix needs rayon {needed}, and Cargo.toml asks for {asked}")]
    TooOld { needed: String, asked: String },
    #[error("the fix needs rayon {needed}, which Rust 1.{rust} cannot build")]
    TooNew { needed: String, rust: u64 },
}

pub type RayonChange = Result<BuildChange, NoRayon>;

impl RayonNeed {
    pub fn of_code(code: &str) -> Self {
        let has_it = code.contains("par_split_ascii_whitespace");
        if has_it { Self::AsciiSplit } else { Self::Usual }
    }
}
