//! The one converter, from samples to times.

mod looks;
mod place;
mod pool;
mod tally;
#[cfg(test)]
mod tests;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::looks::Looks;
use self::place::{LibraryFrame, Placer, Step, UserFrame};
use self::pool::{Launches, NEAR};
use self::tally::{Path, Tally};
use crate::library::PoolRole;
use crate::{Category, Code, ItemKind, Nanos, Sample, Sources, Times};

/// How many samples of workers may wait for the next sight of the thread that started them.
const MAX_WAITING: usize = 1024;

pub struct Converter<'a> {
    placer: Placer<'a>,
    tally: Tally,
    threads: FxHashSet<i32>,
    looks: Looks,
    launches: Launches,
    waiting: Vec<Work>,
}

/// A sample, reduced to the user's frames and the library function that the last of them calls.
struct Work {
    process: i32,
    time: Nanos,
    weight: Nanos,
    frames: Vec<UserFrame>,
    library: Option<usize>,
    is_cut: bool,
}

impl<'a> Converter<'a> {
    pub fn new(sources: &'a mut dyn Sources) -> Self {
        Self {
            placer: Placer::new(sources),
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
        let steps: Vec<_> =
            sample.stack.iter().map(|code| self.placer.steps(code, &mut self.tally)).collect();
        let mut stack = Stack::of(steps.iter().flat_map(|steps| steps.iter()));
        let is_cut = sample.is_cut && !self.looks.mend(sample, &mut stack);
        if let Some(depth @ 1..) = stack.pool_depth {
            self.launches.record(sample.process, sample.time, &stack.frames[..depth]);
            let site = stack.frames[depth - 1].function;
            self.charge_waiting(|work| {
                work.frames.first().is_none_or(|body| body.function == site)
                    || work.time + NEAR < sample.time
            });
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
            self.charge_vectors(sample, &steps);
        }
        let library =
            stack.callee().map(|name| self.tally.item(ItemKind::Library, name, None, None));
        let Sample { process, time, weight, .. } = *sample;
        let work = Work { process, time, weight, frames: stack.frames, library, is_cut };
        if stack.pool_depth != Some(0) {
            return self.charge(work);
        }
        self.waiting.push(work);
        if self.waiting.len() >= MAX_WAITING {
            self.charge_waiting(|_| true);
        }
    }

    /// Adds time that belongs to no code of the user's.
    pub(crate) fn add_apart(&mut self, name: &str, weight: Nanos) {
        let root = Some(self.other(name));
        self.tally.charge(Path { root, frames: &[], library: None }, weight);
    }

    /// The totals so far.
    pub(crate) fn totals(&mut self) -> tally::Totals {
        self.charge_waiting(|_| true);
        self.tally.totals()
    }

    /// The innermost line of the user's in the code: its file's index and path, and its number.
    pub fn line_of(&mut self, code: &Arc<Code>) -> Option<(usize, &std::path::Path, u32)> {
        let steps = self.placer.steps(code, &mut self.tally);
        let (file, line) = Stack::of(steps.iter()).frames.last()?.line?;
        Some((file, &self.tally.times.files[file].path, line))
    }

    pub fn finish(mut self) -> Times {
        self.charge_waiting(|_| true);
        self.tally.times.quality.threads = self.threads.len() as u32;
        self.tally.finish()
    }

    /// The innermost loop on the stack is judged by its own code, even while that calls other code.
    fn charge_vectors(&mut self, sample: &Sample, steps: &[Rc<[Step]>]) {
        let innermost = sample.stack.iter().zip(steps).rev().find_map(|(code, steps)| {
            let found = steps.iter().rev().find_map(|step| match step {
                Step::User(frame) => frame.loops.last(),
                Step::Library(_) => None,
            });
            Some((*found?, code.vectors))
        });
        if let Some((in_loop, Some(vectors))) = innermost {
            self.tally.charge_vectors(in_loop, vectors, sample.weight);
        }
    }

    fn charge_waiting(&mut self, is_due: impl Fn(&Work) -> bool) {
        for mut work in self.waiting.extract_if(.., |work| is_due(work)).collect::<Vec<_>>() {
            let callers = self.launches.callers(work.process, work.time, &work.frames);
            work.is_cut = callers.is_none();
            work.frames.splice(..0, callers.unwrap_or_default().iter().cloned());
            self.charge(work);
        }
    }

    fn charge_idle(&mut self, weight: Nanos) {
        self.tally.times.quality.idle += weight;
        let root = Some(self.other("[threads spinning or scheduling]"));
        self.tally.charge(Path { root, frames: &[], library: None }, weight);
    }

    fn charge(&mut self, work: Work) {
        let times = &mut self.tally.times;
        let root = match work.frames.first() {
            None => {
                times.quality.unplaced += work.weight;
                Some(self.other("[outside your source]"))
            }
            Some(first) if work.is_cut && times.items[first.function].name != "main" => {
                times.quality.cut += work.weight;
                Some(self.other("[callers unknown]"))
            }
            Some(_) => None,
        };
        self.tally.charge(Path { root, frames: &work.frames, library: work.library }, work.weight);
    }

    fn other(&mut self, name: &str) -> usize {
        self.tally.item(ItemKind::Other, name, None, None)
    }
}

#[derive(Default)]
struct Stack<'a> {
    frames: Vec<UserFrame>,
    /// The library frames below the last of the user's.
    tail: Vec<&'a LibraryFrame>,
    /// How many of the user's frames stand above the first that belongs to a thread pool.
    pool_depth: Option<usize>,
}

impl<'a> Stack<'a> {
    fn of(steps: impl Iterator<Item = &'a Step>) -> Self {
        let mut stack = Self::default();
        for step in steps {
            match step {
                Step::User(frame) => {
                    stack.frames.push(frame.clone());
                    stack.tail.clear();
                }
                Step::Library(frame) => {
                    stack.pool_depth = stack.pool_depth.or(frame.role.map(|_| stack.frames.len()));
                    stack.tail.push(frame);
                }
            }
        }
        stack
    }

    fn is_idle(&self) -> bool {
        self.tail.iter().rev().find_map(|frame| frame.role) == Some(PoolRole::Scheduler)
    }

    /// The first library function whose name says what the time went on. Failing that, the one
    /// that the user called or, with no caller of the user's, the one that was running. Inlined
    /// accessors and iterators are the user's own arithmetic in all but name.
    fn callee(&self) -> Option<&'a str> {
        let plain = if self.frames.is_empty() { self.tail.last() } else { self.tail.first() };
        let plain = plain.filter(|_| self.tail.iter().any(|frame| !frame.is_inlined));
        self.tail.iter().find(|frame| frame.has_category).or(plain).map(|frame| &*frame.name)
    }
}
