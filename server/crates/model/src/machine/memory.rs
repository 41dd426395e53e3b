//! The levels of the memory hierarchy.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ByThreads;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Level", expecting = "struct Level")]
pub struct MemoryLevel {
    /// "L1", "L2", and so on, or "memory".
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<Cache>,
    /// For one load at a random address that the load before it gave.
    pub latency: f64,
    /// For one load at a random address that is known early, as in a gather or a column-wise walk.
    pub scattered: f64,
    pub bandwidth: Bandwidths,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cache {
    /// Of one instance, as the processor states it.
    pub bytes: u64,
    /// What a program can keep there. It is less where other virtual machines use the same cache.
    pub usable_bytes: u64,
    /// The hardware threads that use one instance.
    pub shared_by: u32,
}

/// A mix of reads and writes. Only the bytes that the program names are counted: the read with
/// which a cache fetches a line that is only written to is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Traffic {
    /// `use(a[i])`: 8 bytes for each `double`.
    Read,
    /// `a[i] *= s`: 16 bytes.
    Update,
    /// `a[i] = b[i]`: 16 bytes.
    Copy,
    /// `a[i] = s * b[i] + c[i]`: 24 bytes.
    Triad,
}

impl Traffic {
    pub const ALL: [Self; 4] = [Self::Read, Self::Update, Self::Copy, Self::Triad];
}

/// Of all the threads together, with the widest vectors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bandwidths {
    pub read: ByThreads,
    pub update: ByThreads,
    pub copy: ByThreads,
    pub triad: ByThreads,
}

impl Bandwidths {
    pub fn of(&self, traffic: Traffic) -> &ByThreads {
        match traffic {
            Traffic::Read => &self.read,
            Traffic::Update => &self.update,
            Traffic::Copy => &self.copy,
            Traffic::Triad => &self.triad,
        }
    }
}
