//! What a survey stores about ranks and their messages. Times are wall time, unless they say otherwise.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Nanos;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Communication {
    /// How many ranks the program had.
    pub size: u32,
    /// Those that left a file, in order.
    pub ranks: Vec<Rank>,
    /// The longest first.
    pub sites: Vec<CallSite>,
    pub traffic: Vec<MessageTraffic>,
    /// The CPU time of each of the profile's items.
    pub items: Vec<Spread>,
    /// Absent unless every rank finished.
    pub overlap: Option<MessageOverlap>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rank {
    pub rank: u32,
    pub host: String,
    /// Between `MPI_Init` and `MPI_Finalize`, outside the calls.
    pub computing: Nanos,
    pub transferring: Nanos,
    /// For a partner that had not yet come.
    pub waiting: Nanos,
    /// Completes "Rank 2 ...".
    pub failure: Option<String>,
}

/// The least and the most that one rank has of something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// How many ranks have any.
    pub ranks: u32,
    pub least: Nanos,
    pub most: RankTime,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankTime {
    pub rank: u32,
    pub time: Nanos,
}

/// Summed over the ranks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallSite {
    pub call: String,
    /// The file and the line.
    pub line: Option<(usize, u32)>,
    pub calls: u64,
    pub bytes: u64,
    pub time: Nanos,
    pub spread: Spread,
    pub waiting: Nanos,
    pub most_waiting: RankTime,
    /// The ranks that were waited for longest, the latest first.
    pub late: Vec<RankTime>,
    /// The CPU time of the statements that a blocking call could overlap.
    pub independent: Option<Nanos>,
}

/// Point-to-point messages, by the ranks of the world.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Traffic")]
pub struct MessageTraffic {
    pub from: u32,
    pub to: u32,
    pub messages: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessageOverlap {
    /// The longest that a rank took from `MPI_Init` to `MPI_Finalize`.
    pub span: Nanos,
    /// What it would take if messages cost nothing.
    pub floor: Nanos,
    /// What it would take with each blocking call overlapping its independent statements.
    pub estimate: Nanos,
    /// Some host had more ranks than cores.
    pub is_oversubscribed: bool,
}

impl Spread {
    pub(crate) fn add(&mut self, rank: u32, time: Nanos) {
        self.least = if self.ranks == 0 { time } else { self.least.min(time) };
        self.most.keep_greater(RankTime { rank, time });
        self.ranks += 1;
    }
}

impl RankTime {
    pub(crate) fn keep_greater(&mut self, other: Self) {
        if other.time > self.time {
            *self = other;
        }
    }
}

impl Rank {
    pub fn span(&self) -> Nanos {
        self.computing + self.transferring + self.waiting
    }
}
