//! Whether two ranges of memory may meet, and what it takes for them to.

use looplens_ir::ValueType;
use looplens_symbolic::{
    Constraint, Context, MemoryRange, MemoryRef, Overlap, OverlapKind, Poly, Root, Sym, Time,
    Timeframe, path_overlap,
};

/// The ways in which they can overlap, given the facts.
pub(crate) fn overlaps(
    cx: &Context,
    a: &MemoryRange,
    b: &MemoryRange,
    facts: &[Constraint],
) -> Vec<OverlapKind> {
    let is_closed = |(i, j): &&(Poly, Poly)| !i.mentions(Sym::ANY) && !j.mentions(Sym::ANY);
    let is_possible = |overlap: &Overlap| {
        let equations =
            overlap.equations.iter().filter(is_closed).map(|(i, j)| Constraint::Zero(i - j));
        let limits = a.limit.iter().chain(&b.limit).map(|(_, limit)| limit);
        cx.may_hold(&Vec::from_iter(equations.chain(limits.chain(facts).cloned())))
    };
    let overlaps = cx.overlaps(a.memory(), b.memory(), Timeframe::SAME_ITERATION);
    overlaps.into_iter().filter(is_possible).map(|overlap| overlap.kind).collect()
}

pub(crate) fn may_be_same(
    cx: &Context,
    a: &MemoryRange,
    b: &MemoryRange,
    facts: &[Constraint],
) -> bool {
    may_share_array(cx, a, b) && !overlaps(cx, a, b, facts).is_empty()
}

/// Whether `other` may lie in the same array as a request, whatever their indices.
pub(crate) fn may_share_array(cx: &Context, request: &MemoryRange, other: &MemoryRange) -> bool {
    let (a, b) = (request.reach.shape(), other.reach.shape());
    let memory = |location| MemoryRef { location, ty: &request.ty };
    (other.ty == request.ty || other.ty == ValueType::Whole && a.root.base() == b.root.base())
        && !cx.overlaps(memory(&a), memory(&b), Timeframe::SAME_ITERATION).is_empty()
}

/// What makes them the same memory, if they are in one object and their paths are understood.
/// `b` is in a later iteration of the loop that began at `since`, or with `Time::MAX` in the same one.
pub(crate) fn same_memory(
    cx: &Context,
    a: &MemoryRange,
    b: &MemoryRange,
    since: Time,
) -> Option<Vec<Constraint>> {
    let [first, second] =
        [a, b].map(|range| if range.is_exact { &range.reach } else { &range.first });
    let is_one_object = first.root == second.root
        && !matches!(first.root, Root::Null | Root::Constant)
        && cx.symbols.root_born(&first.root) < since;
    let overlap = path_overlap(&first.steps, &second.steps).filter(|_| is_one_object)?;
    let prime = |poly: &Poly| cx.symbols.prime(poly, since);
    let equations = overlap.equations.iter().map(|(i, j)| Constraint::Zero(i - &prime(j)));
    let later = b.limit.iter().map(|(_, limit)| limit.with(prime(limit.poly())));
    let own = a.limit.iter().map(|(_, limit)| limit.clone());
    (overlap.kind == OverlapKind::Exact).then(|| equations.chain(own).chain(later).collect())
}
