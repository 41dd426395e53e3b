//! The words and lines in which a program tells of its threads.

use std::collections::{BTreeSet, HashSet};

use super::NumberedLine;
use super::words::{Class, LineShape, Word, is_text, lines, shape, words};
use crate::verify::compare::run::RunOutput;

/// A rule or a blank line this near to a report may belong to it.
const FRAME_LINES: usize = 2;

#[derive(Default)]
pub struct ThreadCounts {
    count: String,
    /// A kind of line, and a word of it.
    places: BTreeSet<(LineShape, usize)>,
    /// Lines about threads that the program prints without the fix too, once OpenMP is on.
    banners: HashSet<Vec<u8>>,
}

impl ThreadCounts {
    /// From two runs of one program, each with the number of threads that it was given.
    pub fn between(
        (usual, count): (&RunOutput, usize),
        (other, other_count): (&RunOutput, usize),
    ) -> Self {
        let mut found = Self { count: count.to_string(), ..Self::default() };
        for (own, pair) in usual.outputs.iter().zip(usual.pair(other, |_| true).0) {
            if let Some(pair) = pair.filter(|pair| pair.hash != own.hash) {
                found.learn(&usual.read(own), &other.read(pair), other_count);
            }
        }
        found
    }

    /// Whether a run has a line about threads that the first has not.
    pub fn has_new_banner(first: &RunOutput, changed: &RunOutput) -> bool {
        !banners(changed).is_subset(&banners(first))
    }

    /// `control` is a run of the unchanged source, built with OpenMP.
    pub fn add_banners(&mut self, first: &RunOutput, control: &RunOutput) {
        self.banners = &banners(control) - &banners(first);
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

    /// The other numbers of a line that tells of threads. A serial program's count is 1, so that
    /// goes too.
    pub(super) fn numbers_beside<'a>(&self, line: &'a [u8]) -> Option<Vec<&'a [u8]>> {
        if self.banners.contains(line) {
            return Some(Vec::new());
        }
        let words = words(line);
        let is_count = self.counts_in(&words);
        let others = words.iter().zip(&is_count).filter(|(_, is_count)| !**is_count);
        is_count.contains(&true).then(|| numbers(others.map(|(word, _)| word)))
    }

    /// Takes out the lines that a program prints only when it has threads: those with a count and
    /// no other number, and the rules and blank lines that set them off.
    pub(super) fn drop_reports(&self, first: &[NumberedLine], changed: &mut Vec<NumberedLine>) {
        let known: HashSet<_> = first.iter().map(|(_, line)| shape(&words(line))).collect();
        let is_report = |(_, line): &mut NumberedLine| {
            !known.contains(&shape(&words(line)))
                && self.numbers_beside(line).is_some_and(|it| it.is_empty())
        };
        let reports: Vec<_> = changed.extract_if(.., is_report).map(|(number, _)| number).collect();
        let (mut surplus, mut at) = (changed.len().saturating_sub(first.len()), 0);
        changed.retain(|(number, line)| {
            let is_frame = surplus > 0
                && first.get(at).is_none_or(|(_, own)| own != line)
                && reports.iter().any(|it| it.abs_diff(*number) <= FRAME_LINES)
                && words(line).iter().all(|it| it.class == Class::Mark);
            (surplus, at) = if is_frame { (surplus - 1, at) } else { (surplus, at + 1) };
            !is_frame
        });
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
        self.places.is_empty() && self.banners.is_empty()
    }
}

/// The lines that name threads or OpenMP.
fn banners(run: &RunOutput) -> HashSet<Vec<u8>> {
    let is_banner = |line: &&[u8]| {
        let line = line.to_ascii_lowercase();
        ["thread", "openmp"].iter().any(|it| memchr::memmem::find(&line, it.as_bytes()).is_some())
    };
    let texts = run.outputs.iter().map(|output| run.read(output)).filter(|it| is_text(it));
    let own =
        |text: Vec<u8>| Vec::from_iter(lines(&text).into_iter().filter(is_banner).map(Vec::from));
    texts.flat_map(own).collect()
}

/// All but the ones.
pub(super) fn numbers<'a, 'b: 'a>(words: impl Iterator<Item = &'a Word<'b>>) -> Vec<&'b [u8]> {
    words.filter(|it| it.value().is_some_and(|it| it != 1.0)).map(|it| it.text).collect()
}
