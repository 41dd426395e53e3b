//! gprof's profiles: self time for each function, and counts of calls between functions.

mod gmon;
mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use gmon::{MAGIC, parse_gmon};
pub use text::parse_text;

use crate::sample::{Code, Sample};
use crate::stored::Nanos;

/// A call path with less than this share of a function's time is not followed further.
const SMALLEST_SHARE: f64 = 0.001;

#[derive(Debug, Default, PartialEq)]
pub struct GprofGraph<F> {
    pub samples: u64,
    seconds: BTreeMap<F, f64>,
    /// By callee, then by caller.
    calls: BTreeMap<F, BTreeMap<F, u64>>,
}

impl<F: Ord + Clone> GprofGraph<F> {
    fn add_time(&mut self, function: F, seconds: f64) {
        *self.seconds.entry(function).or_default() += seconds;
    }

    fn add_calls(&mut self, caller: F, callee: F, count: u64) {
        *self.calls.entry(callee).or_default().entry(caller).or_default() += count;
    }

    /// Makes stacks on gprof's own assumption: every call of a function costs the same.
    pub fn stacks(&self, mut code: impl FnMut(&F) -> Arc<Code>, mut add: impl FnMut(&Sample)) {
        for (function, seconds) in self.seconds.iter().filter(|(_, seconds)| **seconds > 0.0) {
            let mut paths = vec![(vec![function], 1.0)];
            while let Some((path, share)) = paths.pop() {
                let callers = self.calls.get(path[path.len() - 1]).into_iter().flatten();
                let callers: Vec<_> =
                    callers.filter(|(f, n)| **n > 0 && !path.contains(f)).collect();
                if callers.is_empty() || share < SMALLEST_SHARE {
                    add(&Sample {
                        weight: (seconds * share * 1e9).round() as Nanos,
                        stack: path.iter().rev().map(|function| code(function)).collect(),
                        is_cut: !callers.is_empty(),
                        ..Sample::default()
                    });
                    continue;
                }
                let calls: f64 = callers.iter().map(|(_, count)| **count as f64).sum();
                paths.extend(callers.into_iter().map(|(caller, count)| {
                    ([&path[..], &[caller]].concat(), share * *count as f64 / calls)
                }));
            }
        }
    }
}
