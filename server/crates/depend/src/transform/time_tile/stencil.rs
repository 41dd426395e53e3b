//! The sweeps of a time loop, and how far the dependences between them reach.

use std::ops::Range;

use looplens_ir::{Loop, Node, Statement};
use looplens_symbolic::{Constraint, Poly};

use crate::aliasing::MayAliasPairs;
use crate::judge::Judge;
use crate::plan::{Legality, Sweep, Unproved};
use crate::traced::TracedLoop;
use crate::transform::legality::buffers::Swapped;
use crate::transform::legality::level::Level;
use crate::transform::legality::order::{self, MayDepend, Reversal, negative, positive};
use crate::transform::legality::parts::{loop_of, repeatable_reads};
use crate::transform::legality::scratch::{Scratch, privatize_scratch};

/// The widest stencil, in cells to one side.
const MAX_SKEW: u32 = 8;

pub(super) struct Stencil<'t, 'a> {
    time: Level<'t, 'a>,
    /// The loops of each sweep, from the outermost.
    sweeps: Vec<Vec<Level<'t, 'a>>>,
    /// By the event's position in the trace.
    sweep_of: Vec<Option<usize>>,
    /// The events from here on are those of the odd steps, if buffers are swapped.
    first_twin: usize,
}

impl<'t, 'a> Stencil<'t, 'a> {
    pub fn read(
        judge: &mut Judge<'t, '_, 'a>,
        sweeps: &[&'a Loop],
        swapped: Option<&Swapped>,
        may_alias: &mut MayAliasPairs,
    ) -> Legality<Self> {
        let time = Level::new(&judge.traced, judge.traced.ir_loop)?;
        let mut moved_reads = time.set_header_apart(judge, None)?;
        let nests = sweeps.iter().map(|sweep| read_sweep(judge, &time, sweep, &mut moved_reads));
        let sweeps = nests.collect::<Legality<Vec<_>>>()?;
        for buffer in swapped.iter().flat_map(|it| &it.exchange.buffers) {
            let read = judge.traced.events().find(|(_, it)| it.location == buffer.holder);
            moved_reads.extend(read.map(|(at, _)| at));
        }
        order::check_invariant(judge, &moved_reads, may_alias)?;
        let (traced, events) = (&judge.traced, &judge.traced.trace.events);
        let sweep_of = |event| sweeps.iter().position(|nest| nest[1].has_in_body(traced, event));
        let sweep_of = events.iter().map(sweep_of).collect();
        let first_twin = swapped.map_or(events.len(), |it| it.first_twin);
        Ok(Self { time, sweeps, sweep_of, first_twin })
    }

    pub fn move_to_second_sweep(&mut self, events: Range<usize>) {
        self.sweep_of[events].fill(Some(1));
    }

    pub fn first_sweep(&self) -> &[Level<'t, 'a>] {
        &self.sweeps[0]
    }

    /// The sweeps that begin first and end last in a dimension.
    pub fn widest(&self, traced: &TracedLoop, dimension: usize) -> Legality<(usize, usize)> {
        let levels = || self.sweeps.iter().map(|nest| &nest[dimension]);
        let first = levels().position(|a| levels().all(|b| traced.is_at_most(&a.first, &b.first)));
        let last = levels().position(|a| levels().all(|b| traced.is_at_most(&b.top(), &a.top())));
        first.zip(last).ok_or(Unproved::IncomparableRanges)
    }

    /// The variables that each thread needs its own of, if a clause can name them all.
    pub fn privatize_scratch(&self, judge: &mut Judge<'t, '_, 'a>) -> Legality<Vec<Scratch<'t>>> {
        let stage = |at: usize| self.sweep_of[at].map(|it| (it, self.sweeps[it][1].pass.inner));
        let scratch = privatize_scratch(judge, stage);
        let mut tiled = self.sweeps.iter().flat_map(|nest| &nest[..2]);
        tiled.try_for_each(|level| level.check_counter_is_own(judge))?;
        match scratch.iter().find(|it| !it.is_scalar || !it.is_named) {
            Some(it) => {
                Err(Unproved::SharedScratch(judge.traced.variable(it.named.var).name.clone()))
            }
            None => Ok(scratch),
        }
    }

    pub fn accesses(&self, judge: &Judge) -> Legality<Vec<usize>> {
        order::accesses(judge, |at| self.sweep_of[at].map(|sweep| (sweep, at >= self.first_twin)))
    }

    /// One access is in an even step and the other in an odd one.
    fn is_across_swap(&self, dependence: &MayDepend) -> bool {
        (dependence.source < self.first_twin) != (dependence.sink < self.first_twin)
    }

    /// Raises the skew until the dependence points forwards in both dimensions.
    pub fn widen_skew(
        &self,
        judge: &mut Judge,
        dependence: &MayDepend,
        skew: &mut [u32; 2],
    ) -> Legality<()> {
        let (Some(from), Some(to)) =
            (self.sweep_of[dependence.source], self.sweep_of[dependence.sink])
        else {
            return Ok(());
        };
        let steps = self.time.gap(&judge.traced);
        let count = Poly::from(self.sweeps.len() as i128);
        let sweeps = steps.times(&count).unwrap_or_default().plus(to as i128 - from as i128);
        let moves = [0, 1].map(|dimension| {
            let [here, there] = [from, to].map(|sweep| self.sweeps[sweep][dimension].value());
            &judge.traced.primed(&there) - &here
        });
        let is_across_swap = self.is_across_swap(dependence);
        if from == to && !is_across_swap {
            let within =
                vec![Constraint::Zero(steps.clone()), positive(&moves[0]), negative(&moves[1])];
            if !dependence.is_kept(judge, &[Reversal::any(within)]) {
                return Err(Unproved::ReversedInSweep(dependence.describe(&judge.traced)));
            }
        }
        let later = positive(if is_across_swap { &steps } else { &sweeps });
        for (skew, moves) in skew.iter_mut().zip(&moves) {
            let enough = (*skew..=MAX_SKEW).find(|skew| {
                let lag = sweeps.times(&i128::from(*skew).into()).unwrap_or_default();
                let overtakes = Reversal::any(vec![later.clone(), negative(&(moves + &lag))]);
                dependence.is_kept(judge, &[overtakes])
            });
            *skew = enough.ok_or_else(|| Unproved::BeyondSkew {
                dependence: dependence.describe(&judge.traced),
                limit: MAX_SKEW,
            })?;
        }
        Ok(())
    }

    pub fn sweeps(
        &self,
        judge: &mut Judge,
        dependences: &[MayDepend],
        scratch: &[Scratch],
    ) -> Vec<Sweep<'a>> {
        let sweep = |(sweep, levels): (usize, &Vec<Level<'t, 'a>>)| Sweep {
            loops: levels.iter().map(|level| level.ir_loop).collect(),
            is_vectorizable: self.is_vectorizable(judge, sweep, dependences, scratch),
            must_run: levels[1].range_may_wrap(&judge.traced)
                && !levels[0].is_sure_to_run(&judge.traced),
        };
        self.sweeps.iter().enumerate().map(sweep).collect()
    }

    fn is_vectorizable(
        &self,
        judge: &mut Judge,
        sweep: usize,
        dependences: &[MayDepend],
        scratch: &[Scratch],
    ) -> bool {
        let Some((innermost, enclosing)) = self.sweeps[sweep].split_last() else { return false };
        let (traced, mut is_flat) = (&judge.traced, true);
        Node::walk_block(&innermost.ir_loop.body, &mut |node| {
            is_flat &= !matches!(node, Node::Statement(Statement::Loop(_)))
        });
        let is_inside = |at: usize| {
            self.sweep_of[at] == Some(sweep) && innermost.has_in_body(traced, traced.event(at))
        };
        let mut privates = scratch.iter().flat_map(|it| &it.events);
        let has_array = traced.trace.indexed_local.is_some();
        if !is_flat || has_array || privates.any(|at| traced.event(*at).writes && is_inside(*at)) {
            return false;
        }
        let own: Vec<_> = (dependences.iter())
            .filter(|it| is_inside(it.source) && is_inside(it.sink) && !self.is_across_swap(it))
            .collect();
        let outer = enclosing.iter().chain([&self.time]).map(|it| Constraint::Zero(it.gap(traced)));
        let carried = Reversal::any(outer.chain([positive(&innermost.gap(traced))]).collect());
        innermost.has_fixed_range(traced) && own.iter().all(|it| it.is_always_kept(judge, &carried))
    }
}

/// The loop at the end of a body that holds only declarations besides.
pub(super) fn last_loop(outer: &Loop) -> Option<&Loop> {
    let (last, before) = outer.parts.split_last()?;
    loop_of(outer, last).filter(|_| before.iter().all(|part| !part.declares.is_empty()))
}

/// The two loops that are tiled, and those of their nest that follow. Adds to `moved_reads` what
/// tiles would read at another time.
fn read_sweep<'t, 'a>(
    judge: &mut Judge<'t, '_, 'a>,
    time: &Level,
    outer: &'a Loop,
    moved_reads: &mut Vec<usize>,
) -> Legality<Vec<Level<'t, 'a>>> {
    let rows = Level::new(&judge.traced, outer)?;
    moved_reads.extend(rows.set_header_apart(judge, None)?);
    rows.check_always_reached(&judge.traced, time)?;

    let reads = declaration_reads(judge, outer);
    let columns = Level::new(&judge.traced, last_loop(outer).ok_or(Unproved::NotAStencil)?)?;
    moved_reads.extend(reads.ok_or(Unproved::CarriedAlongRows(outer.site))?);
    moved_reads.extend(columns.set_header_apart(judge, None)?);
    columns.check_always_reached(&judge.traced, &rows)?;

    let (traced, mut around) = (&judge.traced, columns.ir_loop);
    let mut levels = vec![rows, columns];
    while let Some(inner) = last_loop(around)
        && declaration_reads(judge, around).is_some()
        && let Ok(level) = Level::new(traced, inner)
    {
        levels.push(level);
        around = inner;
    }
    if let Some(level) =
        levels[..2].iter().find(|it| !it.has_unit_step() || !it.has_fixed_range(traced))
    {
        return Err(Unproved::IrregularSweep(level.ir_loop.site));
    }
    if levels[1].header_may_fault(traced) && !levels[0].is_sure_to_run(traced) {
        return Err(Unproved::RangeMayFault(levels[1].ir_loop.site));
    }
    Ok(levels)
}

/// The reads of the declarations before the last loop of a body, if all can be run again.
fn declaration_reads(judge: &Judge, outer: &Loop) -> Option<Vec<usize>> {
    let (_, declarations) = outer.parts.split_last()?;
    let reads: Option<Vec<_>> = declarations.iter().map(|it| repeatable_reads(judge, it)).collect();
    Some(reads?.concat())
}
