//! Why a transformation could not be proved legal.

use looplens_ir::{Name, Site};

use crate::reason::{Dependence, Reason, SourceAccess};

/// The proof that a transformation is legal, or why there is none.
pub type Legality<T> = Result<T, Unproved>;

/// A site that stands alone is that of the loop, or of the statement, that the variant speaks of.
#[derive(Clone, Debug, PartialEq)]
pub enum Unproved {
    // Any transformation.
    TooLarge,
    /// What keeps the loop from running in parallel keeps it from this too.
    Reason(Box<Reason>),
    StopsEarly,
    ParallelCode(Site),
    SynchronizedCode(Site),
    LeavesRow(SourceAccess),
    TooManyAccesses {
        limit: usize,
    },
    /// The read would be made at another time, and the write changes what it reads.
    ReadMoves {
        read: SourceAccess,
        write: Site,
    },
    NeverRuns(Site),
    /// The loop may not take an integer through a fixed range.
    NotCounted(Site),
    /// Some iterations of the loop around it skip the loop.
    Skipped(Site),
    HeaderWrites {
        header: Site,
        write: SourceAccess,
    },
    CounterUsedOutside {
        counter: Name,
        site: Site,
    },

    // Vectors.
    /// An access to an array of the iteration's own, at a place that is known only at run time.
    ArrayInLane(Name),

    // Interchange and tiling.
    NoInnerLoop,
    MovingRange(Site),
    /// Code after the loop may read the variable, whose last value would change.
    LastValueChanges(Name),
    InDestructor(SourceAccess),
    /// The new order would put the sink first.
    Reversed(Box<Dependence>),
    /// A declaration or a directive that cannot move.
    FixedItem(Site),
    /// The inner loop needs variables that hold one iteration's value.
    NeedsIterationValue {
        inner: Site,
        variables: Vec<Name>,
        declaration: Site,
    },

    // A swap of two buffers, in a time loop or around kernels.
    SwapWithinArray(Name, Name),
    SwappedBuffer(SourceAccess, SwapMisuse),

    // Time tiling.
    NotAStencil,
    /// Its iterations are independent.
    NotATimeLoop,
    /// Each thread would need its own, and no clause can give it.
    SharedScratch(Name),
    NoNeighbours,
    CarriedAlongRows(Site),
    /// The loop does not count up by 1 through the same range in each step.
    IrregularSweep(Site),
    RangeMayFault(Site),
    IncomparableRanges,
    ReversedInSweep(Box<Dependence>),
    BeyondSkew {
        dependence: Box<Dependence>,
        limit: u32,
    },
    /// The sweep does not write the array that is copied.
    CopyOfUnwritten(Name),
    NeedsWholeCopy(SourceAccess),
    /// The write may not be to the same cells in each step.
    CellsVary(SourceAccess),
    CopyOfNoArray(Name),
    UnknownCopySize,

    // Offloading.
    DrawsOnDevice(Name),
    InductionOnDevice(Name),
    LivePrivateOnDevice(Name),
    /// The target of the reduction is no variable.
    ReductionOnDevice(Name),
    /// The loop has an unsigned counter and a signed bound.
    MixedSigns(Site),
    CarriedByKernel(Box<Dependence>),
    CapturedInRegion(Name),
    SwapOfMember(Name),
    /// A clause that the front end put in the IR, and that no guard tests.
    Assumes(Name),
    UnreachableScalar(SourceAccess),
    OnHostAndDevice(SourceAccess),
    StoresDeviceAddress(SourceAccess),
    UnmappedPointer {
        pointer: Name,
        site: Site,
    },
    NotOneBlock(SourceAccess),
    UnknownRange(SourceAccess),
    UnknownSizes,
    /// Two accesses, by their texts, are to parts of one object, which a device maps once.
    PartsOfOneObject(Name, Name),
}

/// How an access keeps a swap from being followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SwapMisuse {
    UsesTemporary,
    /// It writes a swapped name, or uses one in a called function.
    UsesName,
    OtherType,
    /// It is an integer that may change with each swap.
    ChangingValue,
    OtherName,
}

impl From<Box<Reason>> for Unproved {
    fn from(reason: Box<Reason>) -> Self {
        Self::Reason(reason)
    }
}

impl From<&[Reason]> for Unproved {
    /// The first of the reasons of a failed proof, which has none only if it never began.
    fn from(reasons: &[Reason]) -> Self {
        reasons.first().map_or(Self::TooLarge, |reason| Self::Reason(reason.clone().into()))
    }
}
