//! Time tiling. Number the sweeps of all steps in the order in which they run. If no dependence
//! goes back by more than `skew` cells for each sweep that it spans, then tiles that move back by
//! `skew` after each sweep depend only on tiles with lower numbers.

use std::ops::Range;

use looplens_ir::{Loop, Node, Statement};
use looplens_symbolic::{BufferSwap, Constraint, Poly, Root};

use super::super::Judge;
use super::super::overlap::Suspects;
use super::Study;
use super::buffers::Swapped;
use super::copy_back::CopiedBack;
use super::level::{Level, loop_of};
use super::order::{Meeting, Reversal};
use super::scratch::Scratch;
use crate::{Proof, Swap, Sweep, TimeTiling};

/// The widest stencil, in cells to one side.
const MAX_SKEW: u32 = 8;

const NOT_A_STENCIL: &str = "its body must be nests of two or three loops, and perhaps a swap or a copy \
    of a buffer. Write each sweep in the loop itself";

struct Stencil<'j, 'a> {
    time: Level<'j, 'a>,
    /// The loops of each sweep, from the outermost.
    sweeps: Vec<Vec<Level<'j, 'a>>>,
    /// Each event's sweep.
    stages: Vec<Option<usize>>,
    /// The events from here on are those of the odd steps, if buffers are swapped.
    first_twin: usize,
}

/// What the loop does after its sweeps, which its trace leaves out.
#[derive(Clone, Copy)]
enum Ending<'e> {
    Nothing,
    Swap(&'e Swapped),
    Copy(&'e CopiedBack),
}

impl<'a> Study<'_, '_, 'a> {
    pub(super) fn time_tiling(&mut self) -> Proof<TimeTiling<'a>> {
        let subject = self.subject();
        let (sweeps, rest) = sweeps_of(subject).ok_or(NOT_A_STENCIL)?;
        if self.findings[0].plan.is_some() {
            return Err("its iterations are independent, so it is no time loop".into());
        }
        if rest.is_empty() {
            return self.judge(self.trace).stencil(&sweeps, Ending::Nothing);
        }
        if let ([sweep], true) = (&sweeps[..], rest.start > 0)
            && let Some(copied) = self.copied_back(rest.clone())
        {
            let copied = copied?;
            return self.judge(&copied.trace).stencil(&[sweep, sweep], Ending::Copy(&copied));
        }
        let swapped = self.swapped(rest.clone()).ok_or(NOT_A_STENCIL)??;
        let exchange = &swapped.exchange;
        let tiling = self.judge(&swapped.trace).stencil(&sweeps, Ending::Swap(&swapped))?;
        let swap = Swap {
            names: exchange.buffers.each_ref().map(|buffer| buffer.name.clone()),
            variables: exchange.buffers.each_ref().map(|buffer| Some(buffer.origin?.id)),
            are_pointers: exchange.buffers[0].holder != exchange.buffers[0].array,
            comes_first: rest.start == 0,
        };
        Ok(TimeTiling { swap: Some(swap), ..tiling })
    }
}

/// The loop at the end of a body that holds only declarations besides.
fn last_loop(outer: &Loop) -> Option<&Loop> {
    let (last, before) = outer.parts.split_last()?;
    loop_of(outer, last).filter(|_| before.iter().all(|part| !part.declares.is_empty()))
}

/// The sweeps, and the positions of the other statements, which all stand on one side of them.
fn sweeps_of(time: &Loop) -> Option<(Vec<&Loop>, Range<usize>)> {
    let nests: Vec<_> = (time.parts.iter())
        .map(|part| loop_of(time, part).filter(|outer| last_loop(outer).is_some()))
        .collect();
    let sweeps: Vec<&Loop> = nests.iter().flatten().copied().collect();
    let position = |sweep: &Loop| {
        time.body.iter().position(|it| matches!(it, Statement::Loop(it) if it.id == sweep.id))
    };
    let (first, end) = (position(sweeps.first()?)?, position(sweeps.last()?)? + 1);
    let rest = if nests[0].is_some() { end..time.body.len() } else { 0..first };
    let is_whole = end - first == sweeps.len() && rest.len() + sweeps.len() == time.body.len();
    (is_whole && rest.is_empty() == (nests.len() == sweeps.len())).then_some((sweeps, rest))
}

impl<'j, 'a> Judge<'j, '_, 'a> {
    fn stencil(mut self, sweeps: &[&'a Loop], ending: Ending) -> Proof<TimeTiling<'a>> {
        self.check_effects_and_control()?;
        let mut suspects = Suspects::default();
        let (exchange, first_twin) = match ending {
            Ending::Swap(swapped) => (Some(&swapped.exchange), swapped.first_twin),
            _ => (None, self.trace.events.len()),
        };
        let mut stencil = self.read_sweeps(sweeps, first_twin, exchange, &mut suspects)?;
        if let Ending::Copy(copied) = ending {
            stencil.stages[copied.copy.clone()].fill(Some(1));
        }
        let widest = [self.widest(&stencil, 0)?, self.widest(&stencil, 1)?];
        let stages = &stencil.stages;
        let scratch = self.find_scratch(|at| {
            stages[at].map(|sweep| (sweep, stencil.sweeps[sweep][1].pass.inner))
        });
        let mut tiled = stencil.sweeps.iter().flat_map(|nest| &nest[..2]);
        tiled.try_for_each(|level| self.check_counter_is_own(level))?;
        if let Some(shared) = scratch.iter().find(|it| !it.is_scalar || !it.is_named) {
            let name = &self.variable(shared.named.var).name;
            return Err(format!(
                "each thread needs its own {name}. Declare it in the innermost loop"
            ));
        }
        let copy_back = match ending {
            Ending::Copy(copied) => {
                Some(self.check_copy(copied, &stencil.sweeps[0], &mut suspects)?)
            }
            _ => None,
        };
        let accesses = self.accesses(|at| stages[at].map(|sweep| (sweep, at >= first_twin)))?;
        let meetings = self.meetings(&accesses, &mut suspects);
        let mut skew = [0, 0];
        for meeting in &meetings {
            self.widen_skew(&stencil, meeting, &mut skew)?;
        }
        if skew == [0, 0] {
            return Err("no sweep reads a neighbouring cell, so there is no stencil".into());
        }
        self.settle(suspects)?;
        let sweeps = (0..sweeps.len()).map(|sweep| Sweep {
            loops: stencil.sweeps[sweep].iter().map(|level| level.subject).collect(),
            is_vectorizable: self.is_vectorizable(&stencil, sweep, &meetings, &scratch),
        });
        let sweeps = sweeps.collect();
        let is_live = |root: &Root| matches!(root, Root::Object(var, _) if self.is_live(*var));
        let keeps_last_step = scratch.iter().any(|it| it.is_live)
            || exchange.is_some_and(|it| it.temporaries.iter().any(is_live));
        let privates = scratch.iter().map(|it| it.named.id).collect();
        Ok(TimeTiling {
            plan: self.plan(),
            sweeps,
            skew,
            widest,
            swap: None,
            copy_back,
            privates,
            keeps_last_step,
        })
    }

    fn read_sweeps(
        &mut self,
        sweeps: &[&'a Loop],
        first_twin: usize,
        exchange: Option<&BufferSwap>,
        suspects: &mut Suspects,
    ) -> Proof<Stencil<'j, 'a>> {
        let time = self.level(self.subject)?;
        let mut steady = self.set_header_apart(&time, &[])?;
        let nests = sweeps.iter().map(|sweep| self.read_sweep(&time, sweep, &mut steady));
        let sweeps = nests.collect::<Proof<Vec<_>>>()?;
        let holders = exchange.iter().flat_map(|it| &it.buffers).map(|buffer| &buffer.holder);
        for holder in holders {
            steady.extend(self.events().find(|(_, it)| it.location == *holder).map(|(at, _)| at));
        }
        self.check_steady(&steady, suspects)?;
        let stage = |event| sweeps.iter().position(|nest| self.is_in_body(event, nest[1].pass));
        let stages = self.trace.events.iter().map(stage).collect();
        Ok(Stencil { time, sweeps, stages, first_twin })
    }

    fn read_sweep(
        &mut self,
        time: &Level,
        outer: &'a Loop,
        steady: &mut Vec<usize>,
    ) -> Proof<Vec<Level<'j, 'a>>> {
        let mut levels = vec![self.level(outer)?];
        steady.extend(self.set_header_apart(&levels[0], &[])?);
        self.check_always_reached(time, &levels[0])?;
        while let Some(inner) = last_loop(levels[levels.len() - 1].subject) {
            let parts = &levels[levels.len() - 1].subject.parts;
            let declarations = parts[..parts.len() - 1].iter();
            let reads: Option<Vec<_>> = declarations.map(|it| self.repeatable_reads(it)).collect();
            match (self.level(inner), reads) {
                (Ok(level), Some(reads)) if levels.len() == 1 => {
                    steady.extend(reads.concat());
                    steady.extend(self.set_header_apart(&level, &[])?);
                    self.check_always_reached(&levels[0], &level)?;
                    levels.push(level);
                }
                (Ok(level), Some(_)) => levels.push(level),
                (level, _) if levels.len() == 1 => {
                    level?;
                    return Err(format!(
                        "the sweep on line {} carries a value along its rows",
                        outer.site.line
                    ));
                }
                _ => break,
            }
        }
        for level in &levels[..2] {
            if !level.has_unit_step() || !self.has_fixed_range(level) {
                let line = level.line();
                return Err(format!(
                    "the loop on line {line} must count up by 1, through the same range in each step"
                ));
            }
        }
        if self.header_may_fault(&levels[1]) && !self.is_sure_to_run(&levels[0]) {
            let line = levels[1].line();
            return Err(format!(
                "the range on line {line} may not be safe to compute early. Put it in a variable"
            ));
        }
        Ok(levels)
    }

    /// The sweeps that begin first and end last in a dimension.
    fn widest(&self, stencil: &Stencil, dimension: usize) -> Proof<(usize, usize)> {
        let levels: Vec<&Level> = stencil.sweeps.iter().map(|nest| &nest[dimension]).collect();
        let holds = |small: &Poly, large: &Poly| {
            self.cx.proves(self.trace.pass.outer, &Constraint::at_most(small, large))
        };
        let first = levels.iter().position(|a| levels.iter().all(|b| holds(&a.first, &b.first)));
        let last = levels.iter().position(|a| levels.iter().all(|b| holds(&b.top(), &a.top())));
        first.zip(last).ok_or_else(|| "the sweeps' ranges cannot be compared".to_owned())
    }

    /// Raises the skew until the meeting's dependence points forwards in both dimensions.
    fn widen_skew(
        &mut self,
        stencil: &Stencil,
        meeting: &Meeting,
        skew: &mut [u32; 2],
    ) -> Proof<()> {
        let (first, second) = meeting.pair;
        let (Some(from), Some(to)) = (stencil.stages[first], stencil.stages[second]) else {
            return Ok(());
        };
        let steps = self.growth(&stencil.time.pass.iteration.into());
        let count = Poly::from(stencil.sweeps.len() as i128);
        let sweeps = steps.times(&count).unwrap_or_default().plus(to as i128 - from as i128);
        let moves = [0, 1].map(|dimension| {
            let there = stencil.sweeps[to][dimension].value();
            &self.cx.symbols.prime(&there, self.start) - &stencil.sweeps[from][dimension].value()
        });
        let positive = |value: &Poly| Constraint::below(&0.into(), value);
        let negative = |value: &Poly| Constraint::below(value, &0.into());
        let is_across_swap = (first < stencil.first_twin) != (second < stencil.first_twin);
        if from == to && !is_across_swap {
            let within =
                vec![Constraint::Zero(steps.clone()), positive(&moves[0]), negative(&moves[1])];
            if !self.is_kept(meeting, &[Reversal::any(within)]) {
                let meeting = self.describe_meeting(meeting);
                return Err(format!("{meeting} in the same sweep, and tiles would put it first"));
            }
        }
        let later = positive(if is_across_swap { &steps } else { &sweeps });
        for (skew, moves) in skew.iter_mut().zip(&moves) {
            let overtakes = |skew: u32| {
                let lag = sweeps.times(&i128::from(skew).into()).unwrap_or_default();
                [Reversal::any(vec![later.clone(), negative(&(moves + &lag))])]
            };
            *skew = (*skew..=MAX_SKEW).find(|it| self.is_kept(meeting, &overtakes(*it))).ok_or_else(|| {
                let meeting = self.describe_meeting(meeting);
                format!("{meeting} more than {MAX_SKEW} cells away, as at a boundary that wraps round")
            })?;
        }
        Ok(())
    }

    fn is_vectorizable(
        &mut self,
        stencil: &Stencil,
        sweep: usize,
        meetings: &[Meeting],
        scratch: &[Scratch],
    ) -> bool {
        let Some((innermost, enclosing)) = stencil.sweeps[sweep].split_last() else { return false };
        let mut is_flat = true;
        Node::walk_block(&innermost.subject.body, &mut |node| {
            is_flat &= !matches!(node, Node::Statement(Statement::Loop(_)))
        });
        let is_inside = |at: usize| {
            stencil.stages[at] == Some(sweep) && self.is_in_body(self.event(at), innermost.pass)
        };
        let mut privates = scratch.iter().flat_map(|it| &it.events);
        let is_in_one_step =
            |(a, b): (usize, usize)| (a < stencil.first_twin) == (b < stencil.first_twin);
        let own: Vec<_> = (meetings.iter())
            .filter(|it| is_inside(it.pair.0) && is_inside(it.pair.1) && is_in_one_step(it.pair))
            .collect();
        if !is_flat || privates.any(|at| self.event(*at).writes && is_inside(*at)) {
            return false;
        }
        let growth = |level: &Level| self.growth(&level.pass.iteration.into());
        let outer = enclosing.iter().chain([&stencil.time]);
        let mut carried: Vec<_> = outer.map(|level| Constraint::Zero(growth(level))).collect();
        carried.push(Constraint::below(&0.into(), &growth(innermost)));
        let carried = Reversal::any(carried);
        self.has_fixed_range(innermost) && own.iter().all(|it| self.is_always_kept(it, &carried))
    }
}
