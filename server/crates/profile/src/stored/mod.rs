//! A profile, in the form in which it is stored.

pub(crate) mod communication;

use std::path::PathBuf;

use looplens_source::{ContentHash, Position};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::communication::Communication;

const VERSION: u32 = 1;

pub type Nanos = u64;

/// Thirty-six years of CPU time. Anything longer is damage, and its sums would overflow.
const LONGEST: Nanos = 1 << 60;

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opencl: Vec<DeviceCommand>,
}

/// The launches of one OpenCL kernel, or the transfers that one line asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceCommand {
    pub is_kernel: bool,
    pub name: String,
    /// A transfer's file and line.
    pub place: Option<(PathBuf, u32)>,
    pub calls: u64,
    pub bytes: u64,
    pub time: Nanos,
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
    pub nodes: Vec<CallNode>,
    /// Present for an MPI program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub communication: Option<Communication>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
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
    pub extent: Option<TextExtent>,
    /// The function that holds a loop.
    pub function: Option<usize>,
    pub total: Nanos,
    pub own: Nanos,
    /// Of a loop that spent much of its time outside any other loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vectors: Option<VectorUse>,
}

impl Item {
    /// With no place and no time yet.
    pub fn new(kind: ItemKind, name: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            extent: None,
            function: None,
            total: 0,
            own: 0,
            vectors: None,
        }
    }
}

/// How much of some machine code's work is done by vector instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VectorUse {
    pub percent: u8,
    /// The width that does most of that work, and its number of elements. Zero if there is none.
    pub bits: u16,
    pub lanes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextExtent {
    pub file: usize,
    pub start: Position,
    pub end_line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallNode {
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

pub(crate) fn from_versioned_json<T: DeserializeOwned>(
    bytes: &[u8],
    newest: u32,
) -> Result<T, FormatError> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let damaged = |cause: serde_json::Error| FormatError::Damaged(cause.to_string());
    let Header { version } = serde_json::from_slice(bytes).map_err(damaged)?;
    if version > newest {
        return Err(FormatError::Newer(version));
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

impl Profile {
    pub fn new(run: Run, times: Times, previous: Option<Profile>) -> Self {
        let previous = previous.map(|profile| Box::new(Self { previous: None, ..profile }));
        Self { version: VERSION, run, times, previous }
    }

    pub fn from_json(bytes: &[u8]) -> Result<Self, FormatError> {
        let profile: Self = from_versioned_json(bytes, VERSION)?;
        let is_sound = |it: &Self| it.times.is_sound() && it.durations().all(|time| time < LONGEST);
        if is_sound(&profile) && profile.previous.iter().all(|earlier| is_sound(earlier)) {
            Ok(profile)
        } else {
            Err(FormatError::Damaged("its tables do not fit together".into()))
        }
    }

    /// Those that are added to others.
    fn durations(&self) -> impl Iterator<Item = Nanos> {
        let Times { total, quality, items, nodes, files, communication } = &self.times;
        let clocks =
            self.run.clocks.iter().flat_map(|it| [it.wall, it.user, it.system, it.blocked]);
        let lines = files.iter().flat_map(|file| &file.lines).flat_map(|it| [it.total, it.own]);
        let ranks = communication.iter().flat_map(|all| &all.ranks);
        let sites = communication.iter().flat_map(|all| &all.sites);
        (clocks.chain([*total, quality.cut, quality.unplaced, quality.idle]).chain(lines))
            .chain(items.iter().flat_map(|item| [item.total, item.own]))
            .chain(nodes.iter().map(|node| node.total))
            .chain(ranks.flat_map(|rank| [rank.computing, rank.transferring, rank.waiting]))
            .chain(sites.flat_map(|site| [site.time, site.waiting]))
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
        let node_is_sound = |(index, node): (usize, &CallNode)| {
            has_item(node.item) && node.parent.is_none_or(|parent| parent < index)
        };
        let ranks_are_sound = |all: &Communication| {
            let mut lines = all.sites.iter().filter_map(|site| site.line);
            all.items.len() == self.items.len() && lines.all(|(file, _)| file < self.files.len())
        };
        self.total > 0
            && self.communication.iter().all(ranks_are_sound)
            && self.items.iter().all(item_is_sound)
            && self.nodes.iter().enumerate().all(node_is_sound)
    }
}
