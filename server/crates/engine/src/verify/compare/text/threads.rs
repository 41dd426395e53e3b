//! The words in which a program tells how many threads it has.

use std::collections::BTreeSet;

use super::super::Run;
use super::words::{Shape, Word, is_text, lines, shape, words};

#[derive(Default)]
pub struct ThreadCounts {
    count: String,
    /// A kind of line, and a word of it.
    places: BTreeSet<(Shape, usize)>,
}

impl ThreadCounts {
    /// From two runs of one program, each with the number of threads that it was given.
    pub fn between((usual, count): (&Run, usize), (other, other_count): (&Run, usize)) -> Self {
        let mut found = Self { count: count.to_string(), ..Self::default() };
        for (own, pair) in usual.outputs.iter().zip(usual.pair(other, |_| true).0) {
            if let Some(pair) = pair.filter(|pair| pair.hash != own.hash) {
                found.learn(&usual.read(own), &other.read(pair), other_count);
            }
        }
        found
    }

    #[cfg(test)]
    pub(super) fn of_texts((usual, count): (&str, usize), (other, more): (&str, usize)) -> Self {
        let mut found = Self { count: count.to_string(), ..Self::default() };
        found.learn(usual.as_bytes(), other.as_bytes(), more);
        found
    }

    fn learn(&mut self, usual: &[u8], other: &[u8], other_count: usize) {
        let counts = (self.count.as_bytes(), other_count.to_string().into_bytes());
        for (a, b) in lines(usual).into_iter().zip(lines(other)).filter(|(a, b)| a != b) {
            let (own, others) = (words(a), words(b));
            if is_text(a) && own.len() == others.len() {
                let is_count =
                    |at: &usize| own[*at].text == counts.0 && others[*at].text == counts.1;
                self.places.extend((0..own.len()).filter(is_count).map(|at| (shape(&own), at)));
            }
        }
    }

    /// The other numbers of a line that has a count. A serial program's count is 1, so that goes too.
    pub(super) fn numbers_beside<'a>(&self, line: &[Word<'a>]) -> Option<Vec<&'a [u8]>> {
        let is_count = self.counts_in(line);
        let others = line.iter().zip(&is_count).filter(|(_, is_count)| !**is_count);
        is_count.contains(&true).then(|| numbers(others.map(|(word, _)| word)))
    }

    /// For each word.
    pub(super) fn counts_in(&self, line: &[Word]) -> Vec<bool> {
        let shape = shape(line);
        let is_count = |(at, word): (usize, &Word)| {
            word.text == self.count.as_bytes() && self.places.contains(&(shape, at))
        };
        line.iter().enumerate().map(is_count).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }
}

/// All but the ones.
pub(super) fn numbers<'a, 'b: 'a>(words: impl Iterator<Item = &'a Word<'b>>) -> Vec<&'b [u8]> {
    words.filter(|it| it.value().is_some_and(|it| it != 1.0)).map(|it| it.text).collect()
}
