//! Traces a stencil that copies its result back in one call. The call is left out, and a second
//! sweep stands for it, which copies each cell that the first one writes.

use std::ops::Range;

use looplens_ir::ValueType;
use looplens_symbolic::{ArrayCopy, Event, Meaning, Poly, SoundTrace, Step};

use super::super::Judge;
use super::super::bounds::Side;
use super::super::overlap::Suspects;
use super::Study;
use super::buffers::moved;
use super::level::Level;
use crate::{CopyBack, Proof};

pub(super) struct CopiedBack {
    pub trace: SoundTrace,
    whole: ArrayCopy,
    /// The positions of the sweep's write, of the second sweep's read and write, and of the call's
    /// own reads.
    write: usize,
    pub copy: Range<usize>,
    reads: Range<usize>,
}

impl Study<'_, '_, '_> {
    /// `None` unless the statements of the body at these positions are a copy.
    pub(super) fn copied_back(&mut self, positions: Range<usize>) -> Option<Proof<CopiedBack>> {
        let subject = self.subject();
        let whole = self.cx.as_array_copy(self.func, subject, positions.clone())?;
        let mut trace = self.cx.trace_without(self.func, subject, positions);
        let [(to_name, to), (from_name, from)] = &whole.arrays;
        let write = trace.events.iter().position(|it| it.writes && from.encloses(&it.location));
        let target =
            write.and_then(|write| moved(self.cx, &trace.events[write].location, from, to));
        let (Some(write), Some(location)) =
            (write, target.filter(|_| to.root != from.root || to.is_owned() && to != from))
        else {
            return Some(Err(format!(
                "the sweep does not write {from_name}, which is copied to another array"
            )));
        };
        let (first, cell) = (trace.events.len(), trace.events[write].clone());
        let text = cell.text.replacen(&**from_name, to_name, 1).into();
        let copy = [
            Event { writes: false, ..cell.clone() },
            Event { location, text, origin: None, ..cell },
        ];
        trace.add_events(copy);
        let scope = trace.pass.outer;
        trace.add_events(whole.reads.iter().map(|read| Event { scope, ..read.clone() }));
        let reads = first + 2..trace.events.len();
        Some(Ok(CopiedBack { trace, whole, write, copy: first..first + 2, reads }))
    }
}

impl Judge<'_, '_, '_> {
    /// The sweep writes the same cells in every step and nothing else, and the call copies them all.
    pub(super) fn check_copy(
        &mut self,
        copied: &CopiedBack,
        sweep: &[Level],
        suspects: &mut Suspects,
    ) -> Proof<CopyBack> {
        let [(to_name, to), (from_name, from)] = &copied.whole.arrays;
        let (write, innermost) = (self.event(copied.write), &sweep[sweep.len() - 1]);
        let others = self.events().filter(|(at, _)| *at < copied.copy.start && *at != copied.write);
        let owner = to.prefix(to.steps.len() - usize::from(to.is_owned()));
        for (at, other) in others {
            let is_fixed = self.cx.symbols.location_born(&other.location) < self.start;
            let is_changed_size = is_fixed
                && matches!(other.ty, ValueType::Int(_))
                && owner.encloses(&other.location);
            if other.writes && !self.roles.contains_key(&at) || is_changed_size {
                let line = other.at.site.line;
                return Err(format!(
                    "`{}` on line {line} needs the whole copy in each step. Copy with a loop",
                    other.text
                ));
            }
        }
        let is_of_the_nest = |index: &Poly| {
            index.syms().all(|sym| {
                self.cx.symbols.born(sym) < self.start
                    || sweep.iter().any(|level| level.pass.iteration == sym)
                        && *self.cx.symbols.meaning(sym) == Meaning::Iteration
            })
        };
        let is_everywhere =
            self.cx.scopes.loops(write.scope, innermost.pass.inner).next().is_none()
                && !self.is_guarded(write.scope, sweep[0].pass.inner)
                && sweep.iter().all(|level| self.has_fixed_range(level))
                && write.location.indices().all(is_of_the_nest);
        let cell =
            write.at.own_site().filter(|_| is_everywhere && write.is_certain).ok_or_else(|| {
                format!("`{}` may not be the same cells in each step. Copy with a loop", write.text)
            })?;
        let in_subscript = self.events().filter(|(at, it)| {
            let is_counter = |level: &Level| it.origin == Some(level.counter);
            *at < copied.write
                && cell.span.encloses(it.at.site.span)
                && !sweep.iter().any(is_counter)
                && !self.varies_by_cell(it)
        });
        let steady: Vec<_> = in_subscript.map(|(at, _)| at).chain(copied.reads.clone()).collect();
        self.check_steady(&steady, suspects)?;
        if let Some((bytes, unit)) = &copied.whole.bytes {
            let Some(Step::Index(index)) = write.location.steps.get(from.steps.len()) else {
                return Err(format!("{from_name} is no array"));
            };
            self.require_within(index, bytes, *unit).ok_or(
                "the cells that the sweep writes cannot be compared with the size of the copy",
            )?;
        }
        let parts = innermost.subject.parts.iter().enumerate();
        let repeatable = parts.filter(|(_, part)| {
            self.repeatable_reads(part)
                .is_some_and(|reads| self.check_steady(&reads, &mut Suspects::default()).is_ok())
        });
        let repeatable = repeatable.map(|(at, _)| at).collect();
        Ok(CopyBack { to: to_name.clone(), from: from_name.clone(), cell, repeatable })
    }

    /// It is a step on the way to the cell, such as a row.
    fn varies_by_cell(&self, event: &Event) -> bool {
        self.cx.symbols.location_born(&event.location) >= self.start
    }

    fn require_within(&mut self, index: &Poly, bytes: &Poly, unit: i128) -> Option<()> {
        let mut signs = Vec::new();
        let low = self.extreme(index, Side::Low, Some(&mut signs))?;
        let end = self.extreme(index, Side::High, Some(&mut signs))?.plus(1);
        let (needed, copied) = match bytes.divide(&unit.into()) {
            Some((elements, rest)) if rest.is_zero() => (end, elements),
            _ => (end.times(&unit.into())?, bytes.clone()),
        };
        let message = "the copy takes in all that the sweep writes";
        for (small, large) in
            signs.into_iter().chain([low, &copied - &needed]).map(|it| it.by_sign())
        {
            self.require_at_most(&small, &large, Some(message.to_owned()));
        }
        Some(())
    }
}
