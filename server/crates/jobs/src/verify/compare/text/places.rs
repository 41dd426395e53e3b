//! The line numbers that a program prints of its own source, as logs and `dbg!` do.

use std::collections::HashSet;
use std::rc::Rc;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::words::{Class, Word};

/// The number of each line that a fix has moved, before and after.
#[derive(Clone, Default)]
pub struct MovedLines(Rc<HashSet<(usize, usize)>>);

impl MovedLines {
    /// From the text of each file without the fix, and with it.
    pub fn between<'a>(files: impl IntoIterator<Item = (&'a [u8], Vec<u8>)>) -> Self {
        let mut moved = HashSet::new();
        for (before, after) in files {
            let [old, new] = [before, &after]
                .map(|text| Vec::from_iter(text.split(|it| *it == b'\n').map(<[u8]>::trim_ascii)));
            let changes = capture_diff_slices(Algorithm::Myers, &old, &new);
            for kept in changes.iter().filter(|it| it.tag() == DiffTag::Equal) {
                moved.extend(kept.old_range().zip(kept.new_range()).map(|(a, b)| (a + 1, b + 1)));
            }
        }
        Self(Rc::new(moved))
    }

    /// Whether a word is written as a place is, in `a.c:25` or `line 25`, and has moved as that has.
    pub(super) fn explain(&self, own: &[Word], at: usize, changed: &Word) -> bool {
        let number = |word: &Word| str::from_utf8(word.text).ok()?.parse().ok();
        let is_attached = |it: &Word| it.class == Class::Mark && it.end() == own[at].start;
        let before = &own[at.saturating_sub(2)..at];
        number(&own[at]).zip(number(changed)).is_some_and(|it| self.0.contains(&it))
            && (before.last().is_some_and(is_attached)
                || before.iter().any(|it| it.text.eq_ignore_ascii_case(b"line")))
    }
}
