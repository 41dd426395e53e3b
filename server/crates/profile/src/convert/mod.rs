//! The one converter, from samples to times.
//!
//! Take a sample whose stack is `_start, a.c:2, a.c:6, wrapper, sin, kernel`, of this file:
//!
//! ```text
//! 1  main {                     5  walk {
//! 2    repeat { walk(); }       6    rows { columns { sin(); } }
//! ```
//!
//! 1. `attribute` finds the user's function and loops at each frame's line and column. `a.c:2` is in
//!    `main` and `repeat`, and `a.c:6` in `walk`, `rows` and `columns`.
//! 2. `stack` keeps those, and of the library's frames below them the one that says most: `sin`.
//! 3. If the outer callers are missing, `looks` supplies them for a stack that was cut short, and
//!    `pool` for a worker thread's.
//! 4. `tally` adds the sample's time along the path `main > repeat > walk > rows > columns > sin`.

mod attribute;
mod looks;
mod pool;
mod stack;
mod tally;
#[cfg(test)]
mod tests;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::attribute::Attributor;
use self::looks::Looks;
use self::pool::{Launches, NEAR};
use self::stack::{AttributedFrame, Stack, UserFrame};
use self::tally::{ChargedPath, Tally};
use crate::library::Category;
use crate::outline::Outlines;
use crate::sample::{Code, Sample};
use crate::stored::{ItemKind, Nanos, Times};

/// How many samples of workers may wait for the next sight of the thread that started them.
const MAX_WAITING: usize = 1024;

pub struct Converter<'a> {
    attributor: Attributor<'a>,
    tally: Tally,
    threads: FxHashSet<i32>,
    looks: Looks,
    launches: Launches,
    waiting: Vec<Charge>,
}

/// A sample, reduced to the user's frames and the library function that the last of them calls.
struct Charge {
    process: i32,
    time: Nanos,
    weight: Nanos,
    frames: Vec<UserFrame>,
    library: Option<usize>,
    is_cut: bool,
}

impl<'a> Converter<'a> {
    pub fn new(sources: &'a mut dyn Outlines) -> Self {
        Self {
            attributor: Attributor::new(sources),
            tally: Tally::default(),
            threads: FxHashSet::default(),
            looks: Looks::default(),
            launches: Launches::default(),
            waiting: Vec::new(),
        }
    }

    pub fn samples(&self) -> u64 {
        self.tally.times.quality.samples
    }

    pub fn add(&mut self, sample: &Sample) {
        let attribute = |code| self.attributor.frames_at(code, &mut self.tally);
        let attributed: Vec<_> = sample.stack.iter().map(attribute).collect();
        let mut stack = Stack::of(attributed.iter().flat_map(|frames| frames.iter()));
        let is_cut = sample.is_cut && !self.looks.mend(sample, &mut stack);
        if let Some(depth @ 1..) = stack.pool_depth {
            self.note_launch(sample, &stack.frames[..depth]);
        }
        if sample.weight == 0 {
            if !sample.is_cut {
                self.looks.record(sample, stack);
            }
            return;
        }
        self.tally.times.quality.samples += 1;
        self.threads.insert(sample.thread);
        if stack.is_idle() {
            return self.charge_idle(sample.weight);
        }
        // A loop that became a call of `memcpy` has no instructions of its own to judge.
        if stack.callee().and_then(Category::of) != Some(Category::CopyingAndAllocation) {
            self.charge_vectors(sample, &attributed);
        }
        let library =
            stack.callee().map(|name| self.tally.item(ItemKind::Library, name, None, None));
        let Sample { process, time, weight, .. } = *sample;
        let charge = Charge { process, time, weight, frames: stack.frames, library, is_cut };
        if stack.pool_depth != Some(0) {
            return self.charge(charge);
        }
        self.waiting.push(charge);
        if self.waiting.len() >= MAX_WAITING {
            self.charge_waiting(|_| true);
        }
    }

    /// The sample shows who started parallel work, which the workers' samples have waited for.
    fn note_launch(&mut self, sample: &Sample, callers: &[UserFrame]) {
        self.launches.record(sample.process, sample.time, callers);
        let launcher = callers[callers.len() - 1].function;
        self.charge_waiting(|charge| {
            charge.frames.first().is_none_or(|body| body.function == launcher)
                || charge.time + NEAR < sample.time
        });
    }

    /// Adds time that belongs to no code of the user's.
    pub(crate) fn add_apart(&mut self, name: &str, weight: Nanos) {
        let root = Some(self.other(name));
        self.tally.charge(ChargedPath { root, frames: &[], library: None }, weight);
    }

    /// The totals so far.
    pub(crate) fn totals(&mut self) -> tally::Totals {
        self.charge_waiting(|_| true);
        self.tally.totals()
    }

    /// The innermost line of the user's in the code: its file's index and path, and its number.
    pub fn line_of(&mut self, code: &Arc<Code>) -> Option<(usize, &std::path::Path, u32)> {
        let attributed = self.attributor.frames_at(code, &mut self.tally);
        let (file, line) = Stack::of(attributed.iter()).frames.last()?.line?;
        Some((file, &self.tally.times.files[file].path, line))
    }

    pub fn finish(mut self) -> Times {
        self.charge_waiting(|_| true);
        self.tally.times.quality.threads = self.threads.len() as u32;
        self.tally.finish()
    }

    /// The innermost loop on the stack is judged by its own code, even while that calls other code.
    fn charge_vectors(&mut self, sample: &Sample, attributed: &[Rc<[AttributedFrame]>]) {
        let innermost = sample.stack.iter().zip(attributed).rev().find_map(|(code, frames)| {
            let found = frames.iter().rev().find_map(|frame| match frame {
                AttributedFrame::User(frame) => frame.loops.last(),
                AttributedFrame::Library(_) => None,
            });
            Some((*found?, code.vectors))
        });
        if let Some((in_loop, Some(vectors))) = innermost {
            self.tally.charge_vectors(in_loop, vectors, sample.weight);
        }
    }

    fn charge_waiting(&mut self, is_due: impl Fn(&Charge) -> bool) {
        for mut charge in self.waiting.extract_if(.., |charge| is_due(charge)).collect::<Vec<_>>() {
            let callers = self.launches.callers(charge.process, charge.time, &charge.frames);
            charge.is_cut = callers.is_none();
            charge.frames.splice(..0, callers.unwrap_or_default().iter().cloned());
            self.charge(charge);
        }
    }

    fn charge_idle(&mut self, weight: Nanos) {
        self.tally.times.quality.idle += weight;
        self.add_apart("[threads spinning or scheduling]", weight);
    }

    fn charge(&mut self, Charge { weight, frames, library, is_cut, .. }: Charge) {
        let times = &mut self.tally.times;
        let root = match frames.first() {
            None => {
                times.quality.unplaced += weight;
                Some(self.other("[outside your source]"))
            }
            Some(first) if is_cut && times.items[first.function].name != "main" => {
                times.quality.cut += weight;
                Some(self.other("[callers unknown]"))
            }
            Some(_) => None,
        };
        self.tally.charge(ChargedPath { root, frames: &frames, library }, weight);
    }

    fn other(&mut self, name: &str) -> usize {
        self.tally.item(ItemKind::Other, name, None, None)
    }
}
