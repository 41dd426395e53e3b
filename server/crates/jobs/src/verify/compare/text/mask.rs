//! Which words of a line are free to differ, and whether another line agrees in the rest.

use std::collections::BTreeSet;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::words::{Class, Word};

/// A figure may gain this many words when it is spelt otherwise, as `59 s` does in `1 h 0 m 3 s`.
const MOST_NEW_WORDS: usize = 8;
/// Longer lines are not aligned word by word.
const LONGEST_ALIGNED: usize = 2000;

/// For each word of `own`, whether `other` has one in its place that is not the `same`.
pub fn differing(own: &[Word], other: &[Word], same: impl Fn(&Word, &Word) -> bool) -> Vec<bool> {
    if own.len() == other.len() {
        return own.iter().zip(other).map(|(a, b)| !same(a, b)).collect();
    }
    let mut flags = vec![own.len().max(other.len()) > LONGEST_ALIGNED; own.len()];
    if flags.first() == Some(&false) {
        let [a, b] = [own, other].map(|words| Vec::from_iter(words.iter().map(|it| it.text)));
        for change in capture_diff_slices(Algorithm::Myers, &a, &b) {
            let range = change.old_range();
            match change.tag() {
                DiffTag::Equal => {}
                // A row of dots has grown, and the word after it is as it was.
                DiffTag::Insert
                    if range.start > 0
                        && b[change.new_range()].iter().all(|it| *it == a[range.start - 1]) =>
                {
                    flags[range.start - 1] = true;
                }
                DiffTag::Insert => flags[range.start.min(own.len() - 1)] = true,
                DiffTag::Delete | DiffTag::Replace => flags[range].fill(true),
            }
        }
    }
    flags
}

/// Frees the whole figure that a free word is part of, such as `1,204,000`, `0:00:07` or `3 ms`,
/// but for what is `held`. A row of dots is freed whole.
pub fn widen(words: &[Word], free: &mut [bool], held: impl Fn(usize) -> bool) {
    let is_joint = |at: usize| {
        let [a, mark, b] = [words[at - 1], words[at], words[at + 1]];
        let is_group = b.text.iter().take_while(|it| it.is_ascii_digit()).count() == 3
            && a.text.len() <= 3
            && a.last_digit().is_none();
        [a.class, b.class] == [Class::Number; 2]
            && a.end() + 1 == b.start
            && (mark.text == b":" || is_group && b",'_".contains(&mark.text[0]))
    };
    let joints: Vec<_> = (1..words.len().saturating_sub(1)).filter(|at| is_joint(*at)).collect();
    for at in joints.iter().chain(joints.iter().rev()).copied() {
        if (free[at - 1] || free[at + 1]) && (at - 1..=at + 1).all(|it| free[it] || !held(it)) {
            free[at - 1..=at + 1].fill(true);
        }
    }
    let is_in_row =
        |at: &usize| words[*at].class == Class::Mark && words[*at].text == words[at - 1].text;
    for at in (1..words.len()).chain((1..words.len()).rev()).filter(is_in_row) {
        if free[at - 1] || free[at] {
            free[at - 1..=at].fill(true);
        }
    }
    for at in 1..words.len() {
        free[at] |= free[at - 1] && words[at].class == Class::Unit;
    }
}

/// Each stretch of free words stands for a few words of a figure, or of any kind if it has a name.
/// Each other word must have a counterpart that `agrees`.
pub fn fits(
    own: &[Word],
    free: &[bool],
    other: &[Word],
    agrees: impl Fn(usize, &Word) -> bool,
) -> bool {
    let (mut ends, mut at) = (BTreeSet::from([0]), 0);
    while at < own.len() && !ends.is_empty() {
        let length = free[at..].iter().take_while(|it| **it).count();
        if length == 0 {
            let going_on =
                ends.iter().filter(|end| other.get(**end).is_some_and(|it| agrees(at, it)));
            (ends, at) = (going_on.map(|end| end + 1).collect(), at + 1);
            continue;
        }
        let has_name = own[at..at + length].iter().any(|it| it.class == Class::Name);
        let reach = |end: &usize| {
            let next = other[*end..].iter().take(length + MOST_NEW_WORDS);
            *end..=end + next.take_while(|it| has_name || it.class != Class::Name).count()
        };
        (ends, at) = (ends.iter().flat_map(reach).collect(), at + length);
    }
    ends.contains(&other.len())
}
