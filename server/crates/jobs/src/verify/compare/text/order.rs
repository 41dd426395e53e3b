//! Lines whose order varies by itself, such as the entries of a hash map.

use std::collections::HashMap;

use super::words::{is_text, lines, shape, words};

/// Whether a run has the same lines in another order.
pub fn is_shuffled(first: &[u8], run: &[u8]) -> bool {
    first.len() == run.len() && first != run && is_text(first) && reordered(first, run) == first
}

/// The lines of a run in the order of the first. Those that have changed are paired by their kind,
/// and then by how they begin.
pub fn reordered(first: &[u8], run: &[u8]) -> Vec<u8> {
    let (mut own, other) = (lines(first), lines(run));
    if own.len() != other.len() {
        return run.to_vec();
    }
    let mut places = HashMap::<_, Vec<_>>::new();
    own.iter().enumerate().for_each(|(at, line)| places.entry(*line).or_default().push(at));
    let is_new = |line: &&[u8]| places.get_mut(*line).and_then(Vec::pop).is_none();
    let mut changed: Vec<_> = other.into_iter().filter(is_new).collect();
    let mut vacant: Vec<_> = places.into_values().flatten().collect();
    changed.sort_by_cached_key(|line| (shape(&words(line)), *line));
    vacant.sort_by_cached_key(|at| (shape(&words(own[*at])), own[*at], *at));
    vacant.into_iter().zip(changed).for_each(|(at, line)| own[at] = line);
    own.concat()
}
