//! Traces a stencil that copies its result back in one call. The call is left out, and a second
//! sweep stands for it, which copies each cell that the first one writes.

use std::ops::Range;

use looplens_ir::{Site, ValueType};
use looplens_symbolic::{ArrayCopy, Event, Meaning, Poly, SoundTrace, Step};

use crate::aliasing::MayAliasPairs;
use crate::conditions::Claim;
use crate::judge::Judge;
use crate::plan::{CopyBack, Legality, Unproved};
use crate::traced::{Side, TracedLoop};
use crate::transform::legality::buffers::moved;
use crate::transform::legality::level::Level;
use crate::transform::legality::order::check_invariant;
use crate::transform::legality::parts::repeatable_reads;

pub(super) struct CopiedBack {
    pub trace: SoundTrace,
    whole: ArrayCopy,
    /// The positions of the sweep's write, of the second sweep's read and write, and of the call's
    /// own reads.
    write: usize,
    pub copy: Range<usize>,
    reads: Range<usize>,
}

impl CopiedBack {
    /// `None` unless the statements of the body at these positions are a copy.
    pub fn trace(traced: &mut TracedLoop, positions: Range<usize>) -> Legality<Option<Self>> {
        let (func, ir_loop) = (traced.func, traced.ir_loop);
        let Some(whole) = traced.cx.as_array_copy(func, ir_loop, positions.clone()) else {
            return Ok(None);
        };
        let mut trace = traced.cx.trace_without(func, ir_loop, positions);
        let [(to_name, to), (from_name, from)] = &whole.arrays;
        let write = trace.events.iter().position(|it| it.writes && from.encloses(&it.location));
        let target =
            write.and_then(|write| moved(traced.cx, &trace.events[write].location, from, to));
        let are_two_arrays = to.root != from.root || to.is_owned() && to != from;
        let (Some(write), Some(location), true) = (write, target, are_two_arrays) else {
            return Err(Unproved::CopyOfUnwritten(from_name.clone()));
        };
        let (first, cell) = (trace.events.len(), trace.events[write].clone());
        let text = cell.text.replacen(&**from_name, to_name, 1).into();
        let read = Event { writes: false, ..cell.clone() };
        trace.add_events([read, Event { location, text, origin: None, ..cell }]);
        let scope = trace.pass.outer;
        trace.add_events(whole.reads.iter().map(|read| Event { scope, ..read.clone() }));
        let reads = first + 2..trace.events.len();
        Ok(Some(Self { trace, whole, write, copy: first..first + 2, reads }))
    }

    /// The sweep writes the same cells in every step and nothing else, and the call copies them all.
    pub fn check(
        &self,
        judge: &mut Judge,
        sweep: &[Level],
        may_alias: &mut MayAliasPairs,
    ) -> Legality<CopyBack> {
        let [(to_name, _), (from_name, from)] = &self.whole.arrays;
        let (traced, write) = (&judge.traced, &self.trace.events[self.write]);
        self.check_nothing_else_changes(judge)?;
        let cell = fixed_cells(traced, write, sweep)
            .ok_or_else(|| Unproved::CellsVary(traced.source_access(write)))?;
        // A read that varies is a step on the way to the cell, such as a row.
        let in_subscript = traced.events().filter(|(at, it)| {
            *at < self.write
                && cell.span.encloses(it.at.site.span)
                && sweep.iter().all(|level| it.origin != Some(level.counter))
                && traced.is_fixed(&it.location)
        });
        let moved_reads: Vec<_> =
            in_subscript.map(|(at, _)| at).chain(self.reads.clone()).collect();
        check_invariant(judge, &moved_reads, may_alias)?;
        if let Some((bytes, unit)) = &self.whole.bytes {
            let Some(Step::Index(index)) = write.location.steps.get(from.steps.len()) else {
                return Err(Unproved::CopyOfNoArray(from_name.clone()));
            };
            require_within(judge, index, bytes, *unit).ok_or(Unproved::UnknownCopySize)?;
        }
        let parts = &sweep[sweep.len() - 1].ir_loop.parts;
        let repeatable = (0..parts.len()).filter(|at| {
            repeatable_reads(judge, &parts[*at]).is_some_and(|it| {
                check_invariant(judge, &it, &mut MayAliasPairs::default()).is_ok()
            })
        });
        Ok(CopyBack {
            to: to_name.clone(),
            from: from_name.clone(),
            cell,
            repeatable: repeatable.collect(),
        })
    }

    /// The sweep has one write, and reads no size that the copy could change.
    fn check_nothing_else_changes(&self, Judge { traced, roles, .. }: &Judge) -> Legality<()> {
        let (_, to) = &self.whole.arrays[0];
        let owner = to.prefix(to.steps.len() - usize::from(to.is_owned()));
        let mut others =
            traced.events().filter(|(at, _)| *at < self.copy.start && *at != self.write);
        let changed = others.find(|(at, other)| {
            let is_size = traced.is_fixed(&other.location)
                && matches!(other.ty, ValueType::Int(_))
                && owner.encloses(&other.location);
            other.writes && !roles.has(*at) || is_size
        });
        changed
            .map_or(Ok(()), |(_, other)| Err(Unproved::NeedsWholeCopy(traced.source_access(other))))
    }
}

/// The site of the write, if each point of the sweep makes it once, to a cell that the counters pick.
fn fixed_cells(traced: &TracedLoop, write: &Event, sweep: &[Level]) -> Option<Site> {
    let is_of_the_nest = |sym| {
        !traced.sym_varies(sym)
            || sweep.iter().any(|level| level.pass.iteration == sym)
                && *traced.cx.symbols.meaning(sym) == Meaning::Iteration
    };
    let is_everywhere =
        traced.cx.scopes.loops(write.scope, sweep.last()?.pass.inner).next().is_none()
            && !traced.is_guarded(write.scope, sweep[0].pass.inner)
            && sweep.iter().all(|level| level.has_fixed_range(traced))
            && write.location.indices().flat_map(Poly::syms).all(is_of_the_nest);
    write.at.own_site().filter(|_| is_everywhere && write.is_certain)
}

/// Requires that the index stays within the first `bytes` of an array whose elements have `unit` bytes.
fn require_within(judge: &mut Judge, index: &Poly, bytes: &Poly, unit: i128) -> Option<()> {
    let (Judge { traced, conditions, .. }, mut signs) = (judge, Vec::new());
    let low = traced.extreme(index, Side::Low, Some(&mut signs))?;
    let end = traced.extreme(index, Side::High, Some(&mut signs))?.plus(1);
    let (needed, copied) = match bytes.divide(&unit.into()) {
        Some((elements, rest)) if rest.is_zero() => (end, elements),
        _ => (end.times(&unit.into())?, bytes.clone()),
    };
    for (small, large) in signs.into_iter().chain([low, &copied - &needed]).map(|it| it.by_sign()) {
        conditions.require_at_most(traced, &small, &large, Some(Claim::CopyCoversSweep));
    }
    Some(())
}
