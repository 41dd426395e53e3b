//! Compares text line by line, but for the words that are shown to be no result.

mod mask;
mod noise;
mod numbers;
pub mod order;
mod places;
#[cfg(test)]
mod tests;
mod threads;
mod words;

use std::collections::{BTreeMap, HashMap, HashSet};

use self::numbers::{NumberRow, Numbers, Steps, are_close};
pub use self::places::MovedLines;
pub use self::threads::ThreadCounts;
use self::words::{Class, LineShape, Word, lines, shape, words};
pub use self::words::{Given, is_text};
use super::tolerance::Tolerance;
use super::{Pattern, Samples};

const QUOTED_CHARACTERS: usize = 100;
const QUOTED_LINES: usize = 4;
/// With so few digits, a timing may well be the same in two runs.
const FAINT_DIGITS: usize = 3;

/// A line with its number, from 0.
type NumberedLine<'a> = (usize, &'a [u8]);
/// For some lines of the first sample, a flag for each word.
type WordFlags = BTreeMap<usize, Vec<bool>>;

pub struct TextPattern<'a> {
    samples: &'a Samples,
    numbers: Option<Numbers<'a>>,
    threads: &'a ThreadCounts,
    first: Vec<&'a [u8]>,
    /// The shapes of the lines that come and go, such as reports of progress.
    optional: HashSet<LineShape>,
    /// The words that differ in each group of samples.
    noisy: WordFlags,
    clocked: WordFlags,
    results: WordFlags,
    /// Lines that rest on the loop come and go with the clocks or the seeds.
    has_seeded_lines: bool,
}

impl<'a> TextPattern<'a> {
    pub fn learn(
        samples: &'a Samples,
        tolerance: Option<Tolerance>,
        threads: &'a ThreadCounts,
    ) -> Self {
        let first = lines(&samples.first);
        let results = results(&first, &samples.disturbed);
        let mut by_clock = uneven_shapes(&first, &samples.clocked);
        let all = by_clock.len();
        for number in results.keys().take_while(|_| all > 0) {
            by_clock.remove(&shape(&words(first[*number])));
        }
        let mut learnt = Self {
            numbers: tolerance.map(|it| Numbers::new(samples, it)),
            optional: &uneven_shapes(&first, samples.noisy()) | &by_clock,
            has_seeded_lines: by_clock.len() < all,
            noisy: WordFlags::new(),
            clocked: WordFlags::new(),
            samples,
            threads,
            first,
            results,
        };
        learnt.noisy = learnt.differing(samples.noisy(), tolerance);
        learnt.clocked = learnt.differing(&samples.clocked, None);
        learnt
    }

    /// Without the lines that come and go.
    fn steady<'b>(&self, text: &'b [u8]) -> Vec<NumberedLine<'b>> {
        let is_steady =
            |line: &[u8]| self.optional.is_empty() || !self.optional.contains(&shape(&words(line)));
        lines(text).into_iter().enumerate().filter(|(_, line)| is_steady(line)).collect()
    }

    fn differing(
        &self,
        runs: impl IntoIterator<Item = &'a Vec<u8>>,
        tolerance: Option<Tolerance>,
    ) -> WordFlags {
        let (own, mut flags) = (self.steady(&self.samples.first), WordFlags::new());
        let same = |a: &Word, b: &Word| {
            a.text == b.text || tolerance.is_some_and(|it| are_close(it, a, b))
        };
        for run in runs.into_iter().map(|run| self.steady(run)).filter(|it| it.len() == own.len()) {
            for ((number, a), (_, b)) in own.iter().zip(run).filter(|(a, b)| a.1 != b.1) {
                raise(&mut flags, *number, mask::differing(&words(a), &words(b), same));
            }
        }
        flags
    }

    /// For each word of a line, whether it may differ.
    fn free(&self, number: usize, words: &[Word]) -> Vec<bool> {
        let is_result = |at| is_raised(&self.results, number, at);
        let is_free = |at| {
            is_raised(&self.noisy, number, at)
                || is_raised(&self.clocked, number, at) && !is_result(at)
        };
        let mut free: Vec<_> = (0..words.len()).map(is_free).collect();
        mask::widen(words, &mut free, is_result);
        free
    }

    fn matches(&self, number: usize, changed: &[u8], steps: &mut Steps<'a>) -> bool {
        if self.first[number] == changed {
            return true;
        }
        let (own, other) = (words(self.first[number]), words(changed));
        let (free, row) = (self.free(number, &own), NumberRow::new(number, &own));
        let knows_results = !self.samples.disturbed.is_empty();
        let is_apart = |at| knows_results && !is_raised(&self.results, number, at);
        let agrees = |at: usize, word: &Word| {
            own[at].text == word.text
                || is_apart(at) && self.samples.moved.explain(&own, at, word)
                || self.numbers.as_ref().is_some_and(|it| it.admits(&row, at, word))
        };
        // Blanks may change only to pad what has changed.
        if own.iter().map(|it| it.text).eq(other.iter().map(|it| it.text)) {
            return free.contains(&true);
        }
        let is_count = self.threads.counts_in(&other);
        let in_place = |(at, word): (usize, &Word)| {
            agrees(at, word)
                || free[at] && (word.class != Class::Name || own[at].class == Class::Name)
                || is_count[at] && is_apart(at)
                || self.numbers.as_ref().is_some_and(|it| it.admits_step(&row, at, word, steps))
        };
        own.len() == other.len() && other.iter().enumerate().all(in_place)
            || free.contains(&true) && mask::fits(&own, &free, &other, agrees)
            || knows_results
                && !self.results.contains_key(&number)
                && shape(&own) != shape(&other)
                && self.threads.numbers_beside(changed) == Some(threads::numbers(own.iter()))
    }

    fn varies(&self) -> bool {
        !(self.noisy.is_empty() && self.clocked.is_empty() && self.optional.is_empty())
    }

    fn blanked(&self, number: usize, is_blank: impl Fn(usize) -> bool) -> String {
        let mut line = self.first[number].to_vec();
        for (_, word) in
            words(self.first[number]).iter().enumerate().rev().filter(|it| is_blank(it.0))
        {
            line.splice(word.start..word.end(), "…".bytes());
        }
        format!("line {} `{}`", number + 1, quoted(&line, 0))
    }
}

impl Pattern for TextPattern<'_> {
    fn difference(&self, changed: &[u8]) -> Option<String> {
        let changed = &*self.samples.in_order(changed);
        let (own, mut other) = (self.steady(&self.samples.first), self.steady(changed));
        if other.len() > own.len() && !self.threads.is_empty() {
            self.threads.drop_reports(&own, &mut other);
        }
        let (steps, common) = (&mut Steps::default(), own.len().min(other.len()));
        let at = (0..common).find(|at| !self.matches(own[*at].0, other[*at].1, steps));
        // A run may end before the first dot of a row.
        let is_dispensable = |(number, line): &NumberedLine| {
            let words = words(line);
            words.iter().all(|it| it.class == Class::Mark)
                && self.free(*number, &words).into_iter().reduce(|a, b| a && b) == Some(true)
        };
        let is_uneven = other.len() > common || !own[common..].iter().all(is_dispensable);
        let at = at.or(is_uneven.then_some(common))?;
        let text = |lines: &[NumberedLine], at: usize| lines.get(at).map(|it| it.1.to_vec());
        Some(
            if own.len() > other.len() && (at == common || text(&own, at + 1) == text(&other, at)) {
                format!(", line {}: `{}` is missing", own[at].0 + 1, quoted(own[at].1, 0))
            } else if other.len() > own.len()
                && (at == common || text(&own, at) == text(&other, at + 1))
            {
                format!(", line {}: `{}` is new", other[at].0 + 1, quoted(other[at].1, 0))
            } else {
                changed_line(own[at], other[at].1)
            },
        )
    }

    fn difference_in_results(&self, changed: &[u8]) -> Option<String> {
        if self.is_seeded() {
            return None;
        } else if !self.varies() {
            return self.difference(changed);
        }
        let changed = &*self.samples.in_order(changed);
        let (own, other) = (self.steady(&self.samples.first), lines(changed));
        let (mut rest, steps) = (other.iter(), &mut Steps::default());
        let mut results = own.into_iter().filter(|(number, _)| self.results.contains_key(number));
        let (number, line) =
            results.find(|it| !rest.any(|line| self.matches(it.0, line, steps)))?;
        Some(match other.get(number).filter(|_| other.len() == self.first.len()) {
            Some(other) => changed_line((number, line), other),
            None => format!(", line {}: `{}` is missing", number + 1, quoted(line, 0)),
        })
    }

    fn is_seeded(&self) -> bool {
        let is_seeded = |number: usize, at: usize| {
            is_raised(&self.results, number, at) && !is_raised(&self.noisy, number, at)
        };
        self.has_seeded_lines
            || self.clocked.iter().any(|(number, flags)| {
                (0..flags.len()).any(|at| flags[at] && is_seeded(*number, at))
            })
    }

    fn variation(&self) -> Option<String> {
        let Samples { first, repeated, stalled, disturbed, .. } = self.samples;
        let own = self.steady(first);
        // Reports of progress grow in number when the loop is delayed.
        let optional = |run: &Vec<u8>| lines(run).len().saturating_sub(own.len());
        let most = repeated.iter().chain([first]).map(optional).max().unwrap_or(0);
        if !uneven_shapes(&self.first, repeated).is_empty()
            && stalled.iter().all(|run| optional(run) <= 2 * most)
        {
            return Some(": the number of lines".into());
        }
        let [repeated, stalled, disturbed] = [repeated, stalled, disturbed]
            .map(|runs| Vec::from_iter(runs.iter().map(|run| self.steady(run))));
        let is_harmless = |at: usize| {
            let [repeated, stalled, disturbed] = [&repeated, &stalled, &disturbed]
                .map(|runs| runs.iter().map(|run| (run.len() == own.len()).then(|| run[at].1)));
            let repeated: Vec<_> = repeated.flatten().chain([own[at].1]).collect();
            let stalled: Vec<_> = stalled.flatten().collect();
            noise::is_harmless(&repeated, &stalled, &Vec::from_iter(disturbed))
        };
        let at =
            (0..own.len()).find(|at| self.noisy.contains_key(&own[*at].0) && !is_harmless(*at));
        let (number, _) = own[at?];
        Some(format!(", {}", self.blanked(number, |at| is_raised(&self.noisy, number, at))))
    }

    fn ignored(&self) -> Option<String> {
        let mut varying = self.noisy.clone();
        self.clocked.iter().for_each(|(number, flags)| raise(&mut varying, *number, flags.clone()));
        let shown = varying.iter().take(QUOTED_LINES);
        let shown = shown.map(|(number, flags)| self.blanked(*number, |at| flags[at]));
        let more = (varying.len() > QUOTED_LINES)
            .then(|| format!("{} more lines", varying.len() - QUOTED_LINES));
        let added =
            (!self.optional.is_empty()).then(|| "lines that only some runs have".to_owned());
        let order = self.samples.is_unordered.then(|| "the order of the lines".to_owned());
        let parts: Vec<_> = shown.chain(more).chain(added).chain(order).collect();
        (!parts.is_empty()).then(|| format!(": {}", parts.join(", ")))
    }

    fn has_data(&self, given: &Given) -> bool {
        self.steady(&self.samples.first).into_iter().any(|(number, line)| {
            let is_steady =
                |at| ![&self.noisy, &self.clocked].iter().any(|it| is_raised(it, number, at));
            words(line)
                .iter()
                .enumerate()
                .any(|(at, it)| it.class == Class::Number && is_steady(at) && !given.has(it))
        })
    }

    fn differs_faintly(&self, changed: &[u8]) -> bool {
        let other: HashSet<_> =
            lines(changed).into_iter().flat_map(words).map(|it| it.text).collect();
        let is_faint = |word: &Word| {
            let digits = word.text.iter().take_while(|it| !b"eE".contains(it));
            let digits = digits.filter(|it| it.is_ascii_digit()).skip_while(|it| **it == b'0');
            word.class != Class::Name && digits.count() <= FAINT_DIGITS
        };
        let mut own = self.first.iter().flat_map(|line| words(line));
        own.all(|it| is_faint(&it) || other.contains(it.text))
    }
}

fn is_raised(flags: &WordFlags, number: usize, at: usize) -> bool {
    flags.get(&number).is_some_and(|flags| flags[at])
}

fn raise(flags: &mut WordFlags, number: usize, raised: Vec<bool>) {
    if raised.contains(&true) {
        let known = flags.entry(number).or_insert_with(|| vec![false; raised.len()]);
        known.iter_mut().zip(raised).for_each(|(known, raised)| *known |= raised);
    }
}

/// The words that a run without the loop lacks. Where it has more lines or fewer, whole lines.
fn results(first: &[&[u8]], disturbed: &[Vec<u8>]) -> WordFlags {
    let mut flags = WordFlags::new();
    for run in disturbed.iter().map(|run| lines(run)) {
        let is_aligned = run.len() == first.len();
        let present: HashSet<_> = run.iter().take_while(|_| !is_aligned).collect();
        for (number, line) in first.iter().enumerate() {
            if is_aligned && run[number] != *line {
                let same = |a: &Word, b: &Word| a.text == b.text;
                raise(&mut flags, number, mask::differing(&words(line), &words(run[number]), same));
            } else if !is_aligned && !present.contains(line) {
                raise(&mut flags, number, vec![true; words(line).len()]);
            }
        }
    }
    flags
}

/// Those of which a longer or a shorter run has another number of lines.
fn uneven_shapes<'a>(
    first: &[&[u8]],
    runs: impl IntoIterator<Item = &'a Vec<u8>>,
) -> HashSet<LineShape> {
    let mut uneven = HashSet::new();
    for run in runs.into_iter().map(|run| lines(run)).filter(|run| run.len() != first.len()) {
        let mut surplus = HashMap::<LineShape, isize>::new();
        for (lines, sign) in [(first, 1), (&run[..], -1)] {
            lines.iter().for_each(|line| *surplus.entry(shape(&words(line))).or_default() += sign);
        }
        uneven.extend(surplus.into_iter().filter(|(_, count)| *count != 0).map(|(it, _)| it));
    }
    uneven
}

fn changed_line((number, before): NumberedLine, after: &[u8]) -> String {
    let same = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let start = if same > QUOTED_CHARACTERS - 20 { same - 40 } else { 0 };
    format!(", line {}: `{}` became `{}`", number + 1, quoted(before, start), quoted(after, start))
}

fn quoted(line: &[u8], start: usize) -> String {
    let end = line.len().min(start + QUOTED_CHARACTERS);
    let [before, after] = [start > 0, end < line.len()].map(|is_cut| if is_cut { "…" } else { "" });
    format!("{before}{}{after}", String::from_utf8_lossy(&line[start..end]).trim())
}
