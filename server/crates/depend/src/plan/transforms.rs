//! The plans of the fixes that change a loop's order or its place.

use looplens_ir::{Loop, Name, Site, VariableId};

use super::Plan;
use super::unproved::Legality;
use crate::safety::Risk;
use crate::term::{Guard, Term};

/// A proof that was not asked for is `None`.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Transforms<'a> {
    pub simd: Option<Legality<Vectors>>,
    pub interchange: Option<Legality<Reordering<'a>>>,
    pub tile: Option<Legality<Reordering<'a>>>,
    pub time_tile: Option<Legality<TimeTiling<'a>>>,
    pub offload: Option<Legality<Offload<'a>>>,
}

/// Neighbouring iterations may run in the lanes of a vector.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Vectors {
    pub plan: Plan,
    /// The least distance of any dependence, if there is one.
    pub safelen: Option<u32>,
}

impl Vectors {
    pub(crate) fn new(plan: Plan, safelen: Option<u32>) -> Self {
        // Vectors start no threads, so they may stand within parallel code.
        Self { plan: Plan { nesting: None, ..plan.on_one_thread() }, safelen }
    }
}

/// The loops of a band may run in any order, and so in tiles. What stands before the second loop
/// runs first, for all iterations of the first, and what stands after it runs last.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reordering<'a> {
    /// The conditions, and the reductions whose order changes.
    pub plan: Plan,
    /// From the outermost. The third, if there is one, is the whole body of the second.
    pub band: Vec<&'a Loop>,
    /// Where the second loop stands among the parts of the first one's body.
    pub position: usize,
    /// The parts that only give names to values, and can be run again wherever those are needed.
    pub repeatable: Vec<usize>,
    pub accumulators: Vec<StoredScalar>,
    /// The new order is right only if these loops of the band, by depth, run at all.
    pub must_run: Vec<usize>,
    pub triangle: Option<Triangle>,
}

/// A scalar that is set before the inner loop and stored after it. The cell that it is stored in
/// can hold it all along.
#[derive(Clone, Debug)]
pub struct StoredScalar {
    pub variable: VariableId,
    /// The parts that set it and that store it.
    pub start: usize,
    pub store: usize,
    pub cell: Site,
    /// Those that pick the cell, through macros too.
    pub cell_variables: Vec<VariableId>,
    /// The store is `cell = variable`, and no more.
    pub is_plain: bool,
}

/// The inner loop's range ends or begins at the outer counter, and lies within the outer range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    Below { with_diagonal: bool },
    Above { with_diagonal: bool },
}

/// The steps of a time loop may run tile by tile, if the tiles move back by `skew` after each sweep.
/// A tile needs only those whose numbers are no greater in either dimension.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TimeTiling<'a> {
    pub plan: Plan,
    pub sweeps: Vec<Sweep<'a>>,
    pub skew: [u32; 2],
    /// For each dimension, the sweeps whose ranges begin first and end last.
    pub widest: [(usize, usize); 2],
    pub swap: Option<Swap>,
    /// If there is one, the last sweep is not in the text: it is the one before, with this as its body.
    pub copy_back: Option<CopyBack>,
    /// The variables from outside that each thread needs its own of, counters too.
    pub privates: Vec<VariableId>,
    /// Code after the loop reads one of those, so the last step must run as it is written.
    pub keeps_last_step: bool,
}

#[derive(Clone, Debug)]
pub struct Sweep<'a> {
    /// The perfect nest, from the outermost. The first two are tiled.
    pub loops: Vec<&'a Loop>,
    /// The innermost loop carries nothing and needs no private variable.
    pub is_vectorizable: bool,
    /// Its columns have a sensible range only if it has rows.
    pub must_run: bool,
}

/// One call copies the new buffer over the old. After the first step the two differ only where the
/// sweep writes, so those cells are all that need copying.
#[derive(Clone, Debug)]
pub struct CopyBack {
    pub to: Name,
    pub from: Name,
    /// The cell that the sweep writes.
    pub cell: Site,
    /// The declarations in the innermost body that can be run again, by position.
    pub repeatable: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Swap {
    pub names: [Name; 2],
    pub variables: [Option<VariableId>; 2],
    pub are_pointers: bool,
    pub comes_first: bool,
}

/// Loops may run on a device that has only the mapped memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Offload<'a> {
    /// The conditions under which the device may run the loops, and the reductions of them all.
    pub plan: Plan,
    /// The loop around the kernels, across which the mapped memory stays on the device.
    pub region: Option<&'a Loop>,
    /// The ranges may exist only if the region's own condition holds at first. It changes nothing.
    pub needs_first_test: bool,
    pub kernels: Vec<Kernel<'a>>,
    /// They multiply floating-point numbers or call the library, which a device may round in its own way.
    pub(crate) rounds: bool,
    pub mappings: Vec<Mapping>,
    /// Values in memory that the kernels only read, each with its uses.
    pub constants: Vec<(Term, Vec<Site>)>,
    /// Tests under which the mapped ranges exist. Where one fails, the host must run the kernels.
    pub sizes: Vec<Guard>,
}

impl Offload<'_> {
    /// What an edit risks beyond its plan.
    pub fn risks(&self) -> Option<Risk> {
        self.rounds.then_some(Risk::DeviceArithmetic)
    }
}

#[derive(Clone, Debug)]
pub struct Kernel<'a> {
    pub ir_loop: &'a Loop,
    /// Its private variables and reductions, without conditions.
    pub plan: Plan,
    /// How many loops of its perfect nest can be shared out as one.
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub struct Mapping {
    /// A variable, or else a pointer that a variable must be given before the loop.
    pub array: Term,
    /// Where the kernels use it, if it is not a variable.
    pub uses: Vec<Site>,
    /// The first element and their number. `None` for all of a variable.
    pub section: Option<(Term, Term)>,
    pub is_read: bool,
    pub is_written: bool,
}
