//! The static table of a loop's work: its trip counts, accesses and operations, through calls.

mod footprint;
mod operations;

use std::path::Path;
use std::sync::Arc;

use crate::formula::Formula;
pub use footprint::{ByteCounts, LINE_BYTES};
pub use operations::Operations;

/// What one entry of a loop does. It estimates, and no proof may rest on it.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// The loop itself, then each that runs inside it, before those inside that one. A callee's
    /// loop stands once for each call.
    pub loops: Vec<LoopWork>,
    /// In the order of one iteration. Scalars, and other cells at a fixed address, are left out.
    pub accesses: Vec<MemoryAccess>,
    /// The arrays' names.
    pub arrays: Vec<String>,
}

/// Where a construct stands. The offsets are both 0 in an included header.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CodeSite {
    pub path: Arc<Path>,
    pub line: u32,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug)]
pub struct LoopWork {
    pub place: CodeSite,
    /// It models a library call, such as `memcpy`, and is no loop of the text.
    pub is_hidden: bool,
    /// An index into [`Work::loops`].
    pub parent: Option<usize>,
    /// Entries for each iteration of the parent: each `if` around it counts a half.
    pub share: f64,
    /// The mean trip count of one entry, in the user's names. Where the data decide it, it is the
    /// variable [`LoopWork::open_count`].
    pub trips: Formula,
    /// The loop can stop early, so that `trips` is only its most.
    pub may_stop_early: bool,
    /// Its iterations in all, for one entry of the table's first loop, if every `if` is taken.
    pub iterations: Formula,
    /// Those of one iteration, without the loops inside it.
    pub operations: Operations,
    /// The longest chain of operations that each iteration adds to the one before, so that their
    /// latencies add up. It is empty unless the loop is innermost.
    pub recurrence: Operations,
    /// The functions that an iteration calls whose work is not in the table.
    pub unseen_calls: Vec<String>,
}

impl LoopWork {
    /// The variable for the mean trip count of the loop on a line, where no bound gives it.
    pub fn open_count(line: u32) -> String {
        format!("trips@{line}")
    }
}

#[derive(Clone, Debug)]
pub struct MemoryAccess {
    /// As written: `a[j][i]`.
    pub text: String,
    pub place: CodeSite,
    /// The call, in the function of the table's first loop, that leads to it.
    pub call: Option<CodeSite>,
    /// An index into [`Work::arrays`].
    pub array: usize,
    pub bytes: u64,
    /// The size of the array's element, where this is a field of it.
    pub record_bytes: Option<u64>,
    pub writes: bool,
    /// The innermost loop that holds it, as an index into [`Work::loops`].
    pub within: usize,
    /// How often it happens in an iteration of that loop.
    pub share: f64,
    /// Its stride along each loop, by index, from the table's first loop down to `within`.
    pub strides: Vec<(usize, Stride)>,
    /// Where it lies among the other accesses to its array.
    pub position: Vec<Coordinate>,
    /// The most bytes that it can range over, where types or declarations tell.
    pub range_bytes: Option<u64>,
}

impl MemoryAccess {
    /// The stride along its innermost loop.
    pub fn stride(&self) -> &Stride {
        self.stride_along(self.within)
    }

    pub fn stride_along(&self, index: usize) -> &Stride {
        let found = self.strides.iter().find(|(along, _)| *along == index);
        found.map_or(&Stride::Invariant, |(_, stride)| stride)
    }
}

/// How an address moves from one iteration to the next.
#[derive(Clone, Debug, PartialEq)]
pub enum Stride {
    Invariant,
    /// To the neighbour, forwards or backwards.
    Unit,
    /// By this many bytes.
    Constant(i64),
    /// By this many bytes, such as `8 * n`. `None` for a row whose length is not in sight.
    Symbolic(Option<Formula>),
    /// Wherever the data say.
    Indirect,
}

/// An address along one dimension of an array.
#[derive(Clone, Debug, PartialEq)]
pub struct Coordinate {
    /// Axis 0 counts bytes. Each other counts in some larger unit that is not known, such as rows.
    pub axis: usize,
    pub offset: i64,
    /// What an iteration of each loop adds.
    pub steps: Vec<(usize, i64)>,
}

impl Work {
    /// The iterations of the whole nest, for one entry.
    pub fn complexity(&self) -> Formula {
        self.loops.iter().fold(Formula::default(), |sum, it| &sum + &it.iterations)
    }

    /// Each loop's iterations in one entry of the first. `trips` has each loop's mean trip count.
    pub fn iterations(&self, trips: &[f64]) -> Vec<f64> {
        let mut totals: Vec<f64> = Vec::new();
        for (it, trips) in self.loops.iter().zip(trips) {
            totals.push(it.parent.map_or(1.0, |parent| totals[parent] * it.share) * trips);
        }
        totals
    }

    /// The operations of one entry of the first loop.
    pub fn operations(&self, trips: &[f64]) -> Operations {
        let each = self.loops.iter().zip(self.iterations(trips));
        each.fold(Operations::default(), |sum, (it, times)| sum + it.operations * times)
    }

    /// The loops directly inside one.
    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        (index + 1..self.loops.len()).filter(move |child| self.loops[*child].parent == Some(index))
    }

    /// `inner` is `outer`, or runs inside it.
    pub fn encloses(&self, outer: usize, inner: usize) -> bool {
        std::iter::successors(Some(inner), |at| self.loops[*at].parent).any(|at| at == outer)
    }
}
