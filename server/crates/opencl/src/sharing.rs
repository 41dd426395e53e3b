//! Finds the data that the work-items of a kernel have in common.

use crate::slope::{DIMENSIONS, Slope};
use crate::traffic::{GlobalAccess, KernelTraffic};

/// A GPU's caches serve a smaller stencil about as well.
const WIDE_STENCIL: usize = 9;
/// Reads of one array that are compared with one another.
const MAX_ALIKE: usize = 64;

/// From the kind that local memory helps most.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    /// Each work-item loops over the same elements, which lie far apart.
    StridedWalk,
    Walk,
    WideStencil,
    Transposition,
    /// The kernel uses local memory already, for none of the above.
    Exchange,
    SmallStencil,
    None,
}

impl Sharing {
    /// The first kind that the kernel shows, with the array that shows it.
    pub fn of(traffic: &KernelTraffic) -> (Self, Option<usize>) {
        let find = |kind, test: &dyn Fn(&GlobalAccess) -> bool| {
            Some((kind, traffic.accesses.iter().find(|access| test(access))?.address.array))
        };
        find(Self::StridedWalk, &|access| is_shared(traffic, access) && walks_across(access))
            .or_else(|| find(Self::Walk, &|access| is_shared(traffic, access)))
            .or_else(|| {
                find(Self::WideStencil, &|access| neighbours(traffic, access) >= WIDE_STENCIL)
            })
            .or_else(|| find(Self::Transposition, &is_transposed))
            .or_else(|| traffic.uses_local_memory.then_some((Self::Exchange, None)))
            .or_else(|| find(Self::SmallStencil, &|access| neighbours(traffic, access) > 1))
            .unwrap_or((Self::None, None))
    }
}

fn loop_slopes<'a>(access: &'a GlobalAccess) -> impl Iterator<Item = Slope> + 'a {
    access.loops.iter().rev().filter_map(|axis| access.address.slopes.get(axis).copied())
}

/// A loop moves it evenly, and it is the same for the work-items along some dimension.
fn is_shared(traffic: &KernelTraffic, access: &GlobalAccess) -> bool {
    let is_blind_to = |axis| traffic.dimensions[axis] && !access.address.slopes.contains_key(&axis);
    !access.writes
        && loop_slopes(access).next().is_some_and(|slope| slope <= Slope::Symbolic)
        && (0..DIMENSIONS).any(is_blind_to)
}

fn is_next_element(access: &GlobalAccess, slope: Slope) -> bool {
    matches!(slope, Slope::Fixed(bytes) if bytes.unsigned_abs() == access.bytes)
}

/// Each iteration of its loop moves it to another cache line.
fn walks_across(access: &GlobalAccess) -> bool {
    !matches!(loop_slopes(access).next(), Some(Slope::Fixed(-63..=63)))
}

/// It is strided between neighbours, but contiguous in another dimension or in a loop.
fn is_transposed(access: &GlobalAccess) -> bool {
    let is_strided = matches!(access.stride(), Slope::Symbolic | Slope::Fixed(64..));
    is_strided && access.address.slopes.values().any(|slope| is_next_element(access, *slope))
}

/// How many elements of its array are read around it. A window in a loop counts as wide.
fn neighbours(traffic: &KernelTraffic, access: &GlobalAccess) -> usize {
    if access.writes || !is_next_element(access, access.stride()) {
        return 0;
    }
    if loop_slopes(access).any(|slope| is_next_element(access, slope)) {
        return WIDE_STENCIL;
    }
    let alike: Vec<_> = traffic
        .accesses
        .iter()
        .filter(|it| !it.writes && it.address == access.address)
        .take(MAX_ALIKE)
        .collect();
    let is_first =
        |at: &usize| alike[..*at].iter().all(|other| !other.expr.is_same(alike[*at].expr));
    (0..alike.len()).filter(is_first).count()
}
