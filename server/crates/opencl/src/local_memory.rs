//! Guesses from a kernel's accesses whether staging them in `__local` memory would pay.
//!
//! On a GPU it is a fast store that a work-group shares, so it pays where work-items read the same
//! data or where it lets them read side by side. On a CPU it is ordinary cached memory, so the copy
//! pays only where it turns a strided walk that is repeated into a contiguous one.

use looplens_ir::kernel::Module;

use super::slope::{DIMENSIONS, Slope};
use super::traffic::{GlobalAccess, Traffic};

/// A GPU's caches serve a smaller stencil about as well.
const WIDE_STENCIL: usize = 9;
/// Reads of one array that are compared with one another.
const MAX_ALIKE: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct LocalMemory {
    #[serde(rename = "used")]
    pub is_used: bool,
    pub pays_on_cpu: bool,
    pub pays_on_gpu: bool,
    /// A clause.
    pub reason: String,
}

impl LocalMemory {
    pub fn of(module: &Module, traffic: &Traffic) -> Self {
        let find = |test: &dyn Fn(&GlobalAccess) -> bool| {
            let found = traffic.accesses.iter().find(|access| test(access))?;
            Some(
                found
                    .address
                    .array
                    .map_or("an array".into(), |id| format!("`{}`", module.variables[id].name)),
            )
        };
        let is_used = traffic.uses_local_memory;
        let (pays_on_cpu, pays_on_gpu, reason) = if let Some(array) =
            find(&|a| is_shared(traffic, a) && walks_across(a))
        {
            (
                true,
                true,
                format!("work-items each walk the same elements of {array}, with a stride"),
            )
        } else if let Some(array) = find(&|access| is_shared(traffic, access)) {
            (false, true, format!("work-items each walk the same elements of {array}"))
        } else if let Some(array) = find(&|access| neighbours(traffic, access) >= WIDE_STENCIL) {
            (false, true, format!("neighbouring work-items read overlapping parts of {array}"))
        } else if let Some(array) = find(&is_transposed) {
            (
                false,
                true,
                format!("a tile would let neighbouring work-items use {array} side by side"),
            )
        } else if is_used {
            (
                false,
                true,
                "the work-items exchange data through it, which a CPU's cache does not need".into(),
            )
        } else if let Some(array) = find(&|access| neighbours(traffic, access) > 1) {
            (
                false,
                false,
                format!("the cache serves the few elements of {array} that neighbours share"),
            )
        } else {
            (false, false, "work-items share no data that a tile could hold".into())
        };
        Self { is_used, pays_on_cpu, pays_on_gpu, reason }
    }
}

fn loop_slopes<'a>(access: &'a GlobalAccess) -> impl Iterator<Item = Slope> + 'a {
    access.loops.iter().rev().filter_map(|axis| access.address.slopes.get(axis).copied())
}

/// A loop moves it evenly, and it is the same for the work-items along some dimension.
fn is_shared(traffic: &Traffic, access: &GlobalAccess) -> bool {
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
fn neighbours(traffic: &Traffic, access: &GlobalAccess) -> usize {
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
