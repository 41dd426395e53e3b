//! Mends stacks that were cut short, from recent looks at the whole stack of the same thread.
//!
//! A look is taken at a moment of the sampler's choosing, so over many the callers of a function get
//! their true shares.

use std::collections::VecDeque;

use super::pool::NEAR;
use super::stack::{Stack, UserFrame};
use crate::sample::Sample;
use crate::stored::Nanos;

const REMEMBERED: usize = 64;

struct Look {
    thread: i32,
    time: Nanos,
    frames: Vec<UserFrame>,
    pool_depth: Option<usize>,
}

/// The newest first.
#[derive(Default)]
pub struct Looks(VecDeque<Look>);

impl Looks {
    pub fn record(&mut self, sample: &Sample, Stack { frames, pool_depth, .. }: Stack) {
        self.0.truncate(REMEMBERED);
        self.0.push_front(Look { thread: sample.thread, time: sample.time, frames, pool_depth });
    }

    /// Puts the callers of the stack's outermost function above it. False if none are known.
    pub fn mend(&self, sample: &Sample, stack: &mut Stack) -> bool {
        let Some(outermost) = stack.frames.first().map(|frame| frame.function) else {
            return false;
        };
        let is_near =
            |look: &&Look| look.thread == sample.thread && look.time.abs_diff(sample.time) < NEAR;
        let found = self.0.iter().filter(is_near).find_map(|look| {
            Some((look, look.frames.iter().position(|frame| frame.function == outermost)?))
        });
        let Some((look, depth)) = found else { return false };
        stack.frames.splice(..0, look.frames[..depth].iter().cloned());
        let below = stack.pool_depth.map(|below| depth + below);
        stack.pool_depth = look.pool_depth.filter(|above| *above <= depth).or(below);
        true
    }
}
