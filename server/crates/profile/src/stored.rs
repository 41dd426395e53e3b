//! A profile, in the form in which it is stored.

use std::path::PathBuf;

use looplens_source::{ContentHash, Position};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

pub type Nanos = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    version: u32,
    pub run: Run,
    pub times: Times,
    /// The survey before, of the same command.
    pub previous: Option<Box<Profile>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub command: String,
    /// Seconds since 1970.
    pub finished_at: u64,
    pub sampler: Sampler,
    pub lost_samples: u64,
    pub clocks: Option<Clocks>,
    /// Completes "The program ...".
    pub failure: Option<String>,
    /// Those that are not the system's.
    pub binaries: Vec<Binary>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    PerfEvent,
    Ptrace,
    PerfData,
    Gprof,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clocks {
    pub wall: Nanos,
    pub user: Nanos,
    pub system: Nanos,
    /// Wall time in which no thread ran or was ready to.
    pub blocked: Nanos,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binary {
    pub path: PathBuf,
    /// In hexadecimal.
    pub build_id: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Times {
    pub total: Nanos,
    pub quality: Quality,
    pub files: Vec<File>,
    pub items: Vec<Item>,
    /// Each after its parent. No item is twice on a path: recursion is folded.
    pub nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quality {
    pub samples: u64,
    pub threads: u32,
    pub cut: Nanos,
    pub unplaced: Nanos,
    pub idle: Nanos,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    pub path: PathBuf,
    /// One for each line, so that times can follow edits without a copy of the text.
    pub line_hashes: Vec<ContentHash>,
    /// In order.
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub line: u32,
    pub total: Nanos,
    pub own: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    Function,
    Loop,
    /// A function that is not the user's. Its time also counts as its caller's self time.
    Library,
    /// Time that belongs to no code of the user's: idle threads, cut stacks.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    pub extent: Option<Extent>,
    /// The function that holds a loop.
    pub function: Option<usize>,
    pub total: Nanos,
    pub own: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extent {
    pub file: usize,
    pub start: Position,
    pub end_line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub item: usize,
    pub parent: Option<usize>,
    pub total: Nanos,
}

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("it has format {0}, from a newer looplens; this one reads format {VERSION}")]
    Newer(u32),
    #[error("it is damaged ({0})")]
    Damaged(String),
}

impl Profile {
    pub fn new(run: Run, times: Times, previous: Option<Profile>) -> Self {
        let previous = previous.map(|profile| Box::new(Self { previous: None, ..profile }));
        Self { version: VERSION, run, times, previous }
    }

    pub fn from_json(bytes: &[u8]) -> Result<Self, FormatError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let damaged = |cause: serde_json::Error| FormatError::Damaged(cause.to_string());
        let Header { version } = serde_json::from_slice(bytes).map_err(damaged)?;
        if version > VERSION {
            return Err(FormatError::Newer(version));
        }
        let profile: Self = serde_json::from_slice(bytes).map_err(damaged)?;
        if profile.times.is_sound() && profile.previous.iter().all(|p| p.times.is_sound()) {
            Ok(profile)
        } else {
            Err(FormatError::Damaged("its tables do not fit together".into()))
        }
    }
}

impl Times {
    pub fn percent(&self, time: Nanos) -> f64 {
        100.0 * time as f64 / self.total as f64
    }

    /// Every index points at something.
    fn is_sound(&self) -> bool {
        let has_item = |item: usize| item < self.items.len();
        let item_is_sound = |item: &Item| {
            item.function.is_none_or(has_item)
                && item.extent.is_none_or(|extent| extent.file < self.files.len())
        };
        let node_is_sound = |(index, node): (usize, &Node)| {
            has_item(node.item) && node.parent.is_none_or(|parent| parent < index)
        };
        self.total > 0
            && self.items.iter().all(item_is_sound)
            && self.nodes.iter().enumerate().all(node_is_sound)
    }
}
