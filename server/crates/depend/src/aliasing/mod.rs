//! Pointers that may alias: proves them apart, or turns them into conditions.
//!
//! ```c
//! void scale(double *a, double *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i + 1] * 2; }
//! ```
//!
//! The write through `a` and the read through `b` make a may-alias pair. It is dropped if one of
//! the pointers is `restrict`, if no caller passes one block for both, or if the points-to sets of
//! the whole program differ. Otherwise the plan gets the condition that `a` and `b` do not overlap.
//! Its guard compares the addresses from `a` to `a + n` with those from `b + 1` to `b + n + 1`.

mod guards;

use looplens_ir::{Name, ValueType};
use looplens_symbolic::{Event, Location, Meaning, OverlapKind, Phase, Root};

use crate::conditions::{Claim, Condition, Conditions, NamedMemory, part_of_element};
use crate::list::{push_new, unique};
use crate::reason::Reason;
use crate::resolution::{Resolution, Resolutions};
use crate::roles::Roles;
use crate::traced::TracedLoop;

/// The accesses through two roots between which there would be a dependence if the roots overlapped.
struct MayAlias {
    roots: [Root; 2],
    kind: OverlapKind,
    events: [Vec<usize>; 2],
}

#[derive(Default)]
pub(crate) struct MayAliasPairs(Vec<MayAlias>);

/// Evidence that each may-alias pair is proved apart, or required to be.
pub(crate) struct Apart(());

impl MayAliasPairs {
    pub fn add(&mut self, traced: &TracedLoop, write: usize, other: usize, kind: &OverlapKind) {
        traced.spend(self.0.len() + traced.trace.events.len() / 4);
        let roots = |pair: [usize; 2]| pair.map(|index| traced.event(index).location.root.clone());
        let find = |pair| {
            let roots = roots(pair);
            let at = self.0.iter().position(|it| it.roots == roots && it.kind == *kind)?;
            Some((at, pair))
        };
        match find([write, other]).or_else(|| find([other, write])) {
            Some((at, pair)) => {
                self.0[at].events.iter_mut().zip(pair).for_each(|(side, it)| push_new(side, it))
            }
            None => self.0.push(MayAlias {
                roots: roots([write, other]),
                kind: kind.clone(),
                events: [vec![write], vec![other]],
            }),
        }
    }

    pub fn keep_apart(
        self,
        traced: &mut TracedLoop,
        roles: &Roles,
        conditions: &mut Conditions,
        resolutions: &mut Resolutions,
    ) -> Result<Apart, Vec<Reason>> {
        let mut reasons = Vec::new();
        for pair in &self.0 {
            let sides = pair.events.each_ref().map(|side| side.iter().map(|at| traced.event(*at)));
            let sides = sides.map(Vec::from_iter);
            let resolution = if let Some(proof) = prove_apart(traced, &sides) {
                proof
            } else if let Some(reason) = untraced_pointer(traced, sides[0][0], sides[1][0]) {
                reasons.push(reason);
                Resolution::Refused
            } else {
                let is_special =
                    |at: &usize| roles.has(*at) || traced.event(*at).phase == Phase::Control;
                conditions.add(Condition {
                    claim: claim(traced, sides[0][0], sides[1][0], &pair.kind),
                    needs_original: pair.events.iter().flatten().any(is_special),
                    guards: guards::for_sides(traced, &sides, &pair.kind),
                });
                Resolution::Condition
            };
            pair.events.iter().flatten().for_each(|event| resolutions.note(*event, resolution));
        }
        if reasons.is_empty() { Ok(Apart(())) } else { Err(reasons) }
    }
}

fn prove_apart(traced: &mut TracedLoop, sides: &[Vec<&Event>; 2]) -> Option<Resolution> {
    let [first, second] = sides.each_ref().map(|side| shapes(side.iter().copied()));
    if is_restricted(traced, &sides[0][0].location.root, &sides[1][0].location.root) {
        Some(Resolution::Restrict)
    } else if first
        .iter()
        .all(|a| second.iter().all(|b| traced.cx.callers_separate(traced.func, a, b)))
    {
        Some(Resolution::Callers)
    } else {
        traced.cx.points_to_separates(sides.clone()).then_some(Resolution::PointsTo)
    }
}

/// The arrays and fields that the events touch, whatever their indices, with the types of the accesses.
pub(crate) fn shapes<'e>(events: impl Iterator<Item = &'e Event>) -> Vec<(Location, ValueType)> {
    unique(events.map(|event| (event.location.shape(), event.ty.clone())))
}

/// One is reached by a `restrict` pointer, and the other cannot have been derived from that.
pub(crate) fn is_restricted(traced: &TracedLoop, a: &Root, b: &Root) -> bool {
    [(a, b), (b, a)].into_iter().any(|(restricted, other)| {
        let promise = traced.trace.visible.iter().find(|named| {
            named.is_used_in_loop
                && traced.variable(named.var).is_exclusive
                && named.value.target().is_some_and(|it| it.root.base() == restricted.base())
        });
        promise.is_some_and(|named| match other.base() {
            Root::Target(pointer) => traced.cx.symbols.pointer_age(*pointer) < named.declared,
            _ => true,
        })
    })
}

/// No test before the loop can speak of a pointer that the loop sets.
fn untraced_pointer(traced: &TracedLoop, a: &Event, b: &Event) -> Option<Reason> {
    let (access, other) = [(a, b), (b, a)]
        .into_iter()
        .find(|(event, _)| is_untraced(traced, &event.location.root))?;
    let [access, other] = [access, other].map(|event| traced.source_access(event));
    Some(Reason::UntracedPointer { access, other })
}

/// The pointer changes within the loop in a way that was not followed.
fn is_untraced(traced: &TracedLoop, root: &Root) -> bool {
    let Root::Target(pointer) = root.base() else { return false };
    match traced.cx.symbols.meaning(*pointer) {
        _ if !traced.sym_varies(*pointer) => false,
        Meaning::Load(cell, epoch) => *epoch >= traced.start() || is_untraced(traced, &cell.root),
        _ => true,
    }
}

fn claim(traced: &TracedLoop, a: &Event, b: &Event, kind: &OverlapKind) -> Claim {
    let [(first, is_row), (second, is_other_row)] = [a, b].map(|event| memory_name(traced, event));
    let memory =
        |name, is_row| if is_row { NamedMemory::Rows(name) } else { NamedMemory::Array(name) };
    match (first == second && is_row == is_other_row, kind) {
        (true, _) => Claim::RowsDisjoint(first),
        (false, OverlapKind::SameContainer) if first != second => {
            Claim::DistinctObjects(first, second)
        }
        (false, _) => Claim::Disjoint(memory(first, is_row), memory(second, is_other_row)),
    }
}

/// The name of the pointer that an access goes through, and whether that stands for many pointers.
fn memory_name(traced: &TracedLoop, event: &Event) -> (Name, bool) {
    let name = traced.display_name(event);
    let Root::Target(pointer) = event.location.root.base() else { return (name, false) };
    let Meaning::Load(cell, _) = traced.cx.symbols.meaning(*pointer) else { return (name, false) };
    let read = traced.events().find(|(_, read)| read.location == *cell);
    let member = read.and_then(|(_, read)| part_of_element(traced, read));
    (member.unwrap_or(name), cell.last_index().is_some() || traced.sym_varies(*pointer))
}
