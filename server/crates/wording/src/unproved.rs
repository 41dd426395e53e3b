//! Why a loop has no fix of some kind.

use looplens_depend::{Dependence, DependenceKind, SourceAccess, SwapMisuse, Unproved};

/// As a clause, which a sentence of advice may follow.
pub fn unproved(why: &Unproved) -> String {
    use Unproved::*;
    match why {
        TooLarge => "the loop is too large to analyse".into(),
        Reason(reason) => first_clause(&crate::reason::reason(reason).message),
        StopsEarly => "the loop may stop early".into(),
        ParallelCode(at) => format!("the code on line {} is parallel", at.line),
        SynchronizedCode(at) => format!("threads take turns at the code on line {}", at.line),
        LeavesRow(access) => format!("`{}` may run out of its row", access.text),
        TooManyAccesses { limit } => format!("the nest has more than {limit} different accesses"),
        ReadMoves { read, write } => format!("{} would be read at another time, and line {} changes it", quote(read), write.line),
        NeverRuns(at) => format!("the loop on line {} never runs", at.line),
        NotCounted(at) => format!("the loop on line {} may not take an integer through a fixed range", at.line),
        Skipped(at) => format!("some iterations skip the loop on line {}", at.line),
        HeaderWrites { header, write } => format!("the header on line {} changes {}", header.line, write.text),
        CounterUsedOutside { counter, site } => format!("line {} uses {counter} outside the loop that counts it", site.line),

        NoInnerLoop => "its body has no counted loop as a statement of its own".into(),
        MovingRange(at) => format!("the range of the loop on line {} changes from one iteration to the next", at.line),
        LastValueChanges(name) => format!("code after the loop may read {name}, whose last value would change"),
        InDestructor(access) => format!("the end of each iteration uses `{}`, in a destructor", access.text),
        Reversed(it) => format!("{} in an earlier iteration, and the new order would put it first", dependence(it)),
        FixedItem(at) => format!("the declaration or directive on line {} cannot move", at.line),
        NeedsIterationValue { inner, variables, declaration } => format!(
            "the loop on line {} needs {} from line {}, which holds one iteration's value. Make it an array",
            inner.line, variables.join(", "), declaration.line
        ),

        SwapWithinArray(a, b) => format!("{a} and {b} point into one array"),
        SwappedBuffer(access, how) => format!("{} {}", quote(access), swap_misuse(*how)),

        NotAStencil => "its body must be nests of two or three loops, and perhaps a swap or a copy of a buffer. \
            Write each sweep in the loop itself".into(),
        NotATimeLoop => "its iterations are independent, so it is no time loop".into(),
        SharedScratch(name) => format!("each thread needs its own {name}. Declare it in the innermost loop"),
        ArrayInLane(it) => format!("clang would give all lanes one copy of the local array in `{it}`"),
        NoNeighbours => "no sweep reads a neighbouring cell, so there is no stencil".into(),
        CarriedAlongRows(at) => format!("the sweep on line {} carries a value along its rows", at.line),
        IrregularSweep(at) => format!("the loop on line {} must count up by 1, through the same range in each step", at.line),
        RangeMayFault(at) => format!("the range on line {} may not be safe to compute early. Put it in a variable", at.line),
        IncomparableRanges => "the sweeps' ranges cannot be compared".into(),
        ReversedInSweep(it) => format!("{} in the same sweep, and tiles would put it first", dependence(it)),
        BeyondSkew { dependence: it, limit } => {
            format!("{} more than {limit} cells away, as at a boundary that wraps round", dependence(it))
        }
        CopyOfUnwritten(name) => format!("the sweep does not write {name}, which is copied to another array"),
        NeedsWholeCopy(access) => format!("{} needs the whole copy in each step. Copy with a loop", quote(access)),
        CellsVary(write) => format!("`{}` may not be the same cells in each step. Copy with a loop", write.text),
        CopyOfNoArray(name) => format!("{name} is no array"),
        UnknownCopySize => "the cells that the sweep writes cannot be compared with the size of the copy".into(),

        DrawsOnDevice(function) => format!("a device cannot call {function}"),
        InductionOnDevice(name) => format!("a device cannot step {name} beside the counter. Index from its start"),
        LivePrivateOnDevice(name) => format!("code after the loop may read {name}. Declare it in the loop"),
        ReductionOnDevice(name) => format!("a device reduces only variables. Accumulate {name} in a local one"),
        MixedSigns(at) => format!("the loop on line {} has an unsigned counter and a signed bound", at.line),
        CarriedByKernel(it) => format!("{} in another iteration", dependence(it)),
        CapturedInRegion(name) => format!("a lambda captures {name}, so it cannot stay on the device. Pass it as a parameter"),
        SwapOfMember(name) => format!("a device cannot follow the swap of {name}. Swap two local pointers"),
        Assumes(clause) => format!("it needs that {clause}"),
        UnreachableScalar(it) => format!("the device cannot reach `{}` from line {}. Pass its value", it.text, it.at.site.line),
        OnHostAndDevice(access) => format!("{} uses on the host what would be on the device", quote(access)),
        StoresDeviceAddress(write) => format!("{} would be given an address of the device", quote(write)),
        UnmappedPointer { pointer, site } => format!("{pointer} on line {} would not point into what is mapped", site.line),
        NotOneBlock(access) => format!("{} is not in one block that a map clause can name. Use one flat array", quote(access)),
        UnknownRange(it) => format!("the range of {} that line {} uses cannot be computed before the loop", it.variable, it.at.site.line),
        UnknownSizes => "the sizes of its arrays cannot be computed before it".into(),
        PartsOfOneObject(a, b) => format!("`{a}` and `{b}` are parts of one object, which a device maps once"),
    }
}

fn swap_misuse(how: SwapMisuse) -> &'static str {
    match how {
        SwapMisuse::UsesTemporary => "uses the swap's temporary",
        SwapMisuse::UsesName => "uses a swapped name where the swap cannot be followed",
        SwapMisuse::OtherType => "sees a swapped buffer as another type",
        SwapMisuse::ChangingValue => "may change with each swap. Read it once, before the loop",
        SwapMisuse::OtherName => "reaches a swapped buffer by another name",
    }
}

/// "`a[i]` on line 3 may read what `a[i + 1]` on line 4 wrote"
fn dependence(Dependence { kind, source, sink }: &Dependence) -> String {
    let (does, did) = match kind {
        DependenceKind::Flow => ("read", "wrote"),
        DependenceKind::Output => ("overwrite", "wrote"),
        DependenceKind::Anti => ("overwrite", "read"),
    };
    format!("{} may {does} what {} {did}", quote(sink), quote(source))
}

fn quote(access: &SourceAccess) -> String {
    format!("`{}` on line {}", access.text, access.at.site.line)
}

/// The first sentence of a message, as a clause.
fn first_clause(message: &str) -> String {
    let sentence = message.split_once(". ").map_or(message, |(first, _)| first);
    let sentence = sentence.trim_end_matches('.');
    let rest = sentence.trim_start_matches(|first: char| first.is_ascii_uppercase());
    sentence[..sentence.len() - rest.len()].to_lowercase() + rest
}
