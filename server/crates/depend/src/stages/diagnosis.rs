//! Says what is wrong with a pair of accesses that nothing keeps apart. No proof rests on this.

use looplens_symbolic::{
    Equation, Event, Fact, Meaning, Overlap, OverlapKind, Poly, Satisfiability,
};

use crate::dependence::{DependenceTest, Order, Pair};
use crate::reason::{CarriedDependence, Dependence, DependenceKind, IndexDoubt, NearMiss, Reason};
use crate::roles::{NotPrivate, NotReduction};
use crate::traced::TracedLoop;

/// Why no role removes a dependence.
#[derive(Clone, Copy)]
pub(super) struct NoRole {
    pub private: NotPrivate,
    pub reduction: NotReduction,
}

/// `events` are the positions of a write and of another access, and `answer` is the test's for them.
pub(super) fn reason(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    events: (usize, usize),
    overlap: &Overlap,
    answer: &Satisfiability,
    no_role: Option<NoRole>,
) -> Reason {
    let (first, second) = (traced.event(events.0), traced.event(events.1));
    let [write, other] = [first, second].map(|event| traced.source_access(event));
    if let OverlapKind::Inexact(why) = &overlap.kind {
        return Reason::UnknownBytes { write, other, why: why.clone() };
    }
    match index_doubt(traced, Pair { first, second, equations: &overlap.equations }, answer) {
        Some(why) => {
            Reason::UnknownIndex { write, other: (events.0 != events.1).then_some(other), why }
        }
        None => Reason::Carried(carried(traced, test, events, &overlap.equations, no_role).into()),
    }
}

/// `None` if the point that the solver has found is a real dependence.
fn index_doubt(traced: &TracedLoop, pair: Pair, answer: &Satisfiability) -> Option<IndexDoubt> {
    let symbols = &traced.cx.symbols;
    let mut indices = pair.equations.iter().flat_map(|(a, b)| [a, b]);
    if let Some(data) = indices.clone().find_map(|index| symbols.data_in(index, traced.start())) {
        let is_loaded = matches!(symbols.meaning(data), Meaning::Load(..));
        return Some(if is_loaded { IndexDoubt::Loaded } else { IndexDoubt::Computed });
    }
    let is_exact = indices.all(|index| !traced.varies(index))
        || has_exact_bounds(traced, pair.first) && has_exact_bounds(traced, pair.second);
    (!is_exact || !matches!(answer, Satisfiability::Possible(_))).then_some(IndexDoubt::Intricate)
}

/// The solver knows all about the inner loops' bounds and the indices.
fn has_exact_bounds(traced: &TracedLoop, event: &Event) -> bool {
    let facts = traced.cx.scopes.below(event.scope, traced.trace.pass.inner);
    let bounds = facts.filter_map(|(_, fact)| match fact {
        Fact::Bound(bound) => Some(bound.poly()),
        _ => None,
    });
    bounds.chain(event.location.indices()).flat_map(Poly::syms).all(|sym| {
        let meaning = traced.cx.symbols.meaning(sym);
        !traced.sym_varies(sym)
            || matches!(meaning, Meaning::Iteration | Meaning::Floor(..) | Meaning::Wrapped(..))
    })
}

fn carried(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    events: (usize, usize),
    equations: &[Equation],
    no_role: Option<NoRole>,
) -> CarriedDependence {
    let (write, mut other) = (traced.event(events.0), traced.event(events.1));
    // The read that keeps a scalar from being private says more than its first read.
    if let Some(NoRole { private: NotPrivate::Exposed(read), .. }) = no_role
        && equations.is_empty()
        && traced.event(read).location == other.location
    {
        other = traced.event(read);
    }
    let is_scalar = write.location.indices().all(|index| !traced.varies(index));
    let near_miss = no_role.and_then(|no_role| near_miss(traced, no_role, is_scalar));
    let is_scratch = matches!(near_miss, Some(NearMiss::UnnamedScratch | NearMiss::LastValue));

    let forward = Pair { first: write, second: other, equations };
    let swapped: Vec<_> = equations.iter().map(|(a, b)| (b.clone(), a.clone())).collect();
    let (kind, pair) = if other.writes {
        (DependenceKind::Output, forward)
    } else if !is_scratch && !test.rules_out(traced, forward, Order::Forward) {
        (DependenceKind::Flow, forward)
    } else {
        (DependenceKind::Anti, Pair { first: other, second: write, equations: &swapped })
    };
    let [source, sink] = [pair.first, pair.second].map(|event| traced.source_access(event));
    let distance = test.distance(traced, pair);
    let dependence = Dependence { kind, source, sink };
    CarriedDependence { dependence, distance, is_scalar, near_miss, events }
}

fn near_miss(traced: &TracedLoop, no_role: NoRole, is_scalar: bool) -> Option<NearMiss> {
    let access = |index| traced.source_access(traced.event(index));
    Some(match (no_role.private, no_role.reduction) {
        (NotPrivate::Unnamed, _) => NearMiss::UnnamedScratch,
        (NotPrivate::LastValue, _) => NearMiss::LastValue,
        (_, NotReduction::AlsoUsed(index)) if is_scalar => {
            NearMiss::RunningValueUsed(access(index))
        }
        (_, NotReduction::Mixed(index)) => NearMiss::MixedOperators(access(index)),
        (_, NotReduction::TwoNames(index)) => NearMiss::SecondName(access(index)),
        (_, NotReduction::AlsoUsed(_) | NotReduction::NoUpdate) => return None,
    })
}
