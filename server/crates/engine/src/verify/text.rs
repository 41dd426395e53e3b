//! Compares text line by line, but for the words that vary anyway.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::reference::Pattern;
use super::tolerance::Tolerance;

const QUOTED_CHARACTERS: usize = 100;
const QUOTED_LINES: usize = 4;
const DIFF_TIME: Duration = Duration::from_secs(5);
/// A duration that is printed in its best unit changes that too.
const TIME_UNITS: &[&str] = &["ns", "µs", "us", "ms", "s"];

pub struct Lines {
    first: Vec<u8>,
    /// For each line that varies, which of its words do. `None` stands for all.
    varying: BTreeMap<usize, Option<BTreeSet<usize>>>,
    /// Some runs have lines that the first has not.
    may_add_lines: bool,
}

impl Lines {
    pub fn learn(mut runs: Vec<Vec<u8>>) -> Self {
        let first = runs.remove(0);
        let (own, mut varying, mut may_add_lines) = (lines(&first), BTreeMap::new(), false);
        for other in runs.iter().map(|run| lines(run)) {
            for (before, after) in hunks(&own, &other) {
                may_add_lines |= before.len() != after.len();
                for (number, counterpart) in before.clone().zip(after.start..) {
                    let places = (before.len() == after.len())
                        .then(|| differing_words(own[number], other[counterpart]))
                        .flatten();
                    let known = varying.remove(&number).unwrap_or(Some(BTreeSet::new()));
                    varying
                        .insert(number, known.zip(places).map(|(known, places)| &known | &places));
                }
            }
        }
        Self { first, varying, may_add_lines }
    }

    fn matches(
        &self,
        number: usize,
        before: &[u8],
        after: &[u8],
        tolerance: Option<Tolerance>,
    ) -> bool {
        let ignored = match self.varying.get(&number) {
            Some(None) => return true,
            None if tolerance.is_none() => return before == after,
            known => known.and_then(Option::as_ref),
        };
        let is_ignored = |place: usize| ignored.is_some_and(|places| places.contains(&place));
        let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
        let (before, after) = (words(&before), words(&after));
        before.len() == after.len()
            && before.iter().zip(&after).enumerate().all(|(place, (a, b))| {
                let is_unit = place > 0
                    && is_ignored(place - 1)
                    && TIME_UNITS.contains(a)
                    && TIME_UNITS.contains(b);
                a == b
                    || is_ignored(place)
                    || is_unit
                    || tolerance.is_some_and(|it| it.admits_printed(a, b))
            })
    }
}

impl Pattern for Lines {
    fn difference(&self, changed: &[u8], tolerance: Option<Tolerance>) -> Option<String> {
        let (own, other) = (lines(&self.first), lines(changed));
        hunks(&own, &other).into_iter().find_map(|(before, after)| {
            let is_loose = before.len() != after.len() && self.may_add_lines;
            let is_kept = |number: usize, counterpart: usize| match is_loose {
                true => {
                    self.varying.get(&number) == Some(&None)
                        || after
                            .clone()
                            .any(|it| self.matches(number, own[number], other[it], tolerance))
                }
                false => {
                    after.contains(&counterpart)
                        && self.matches(number, own[number], other[counterpart], tolerance)
                }
            };
            let wrong = before
                .clone()
                .zip(after.start..)
                .find(|(number, counterpart)| !is_kept(*number, *counterpart));
            match wrong {
                Some((number, at)) if after.contains(&at) => {
                    Some(changed_line(number, own[number], other[at]))
                }
                Some((number, _)) => {
                    Some(format!(", line {}: `{}` is missing", number + 1, quoted(own[number], 0)))
                }
                None if after.len() > before.len() && !is_loose => {
                    let at = after.start + before.len();
                    Some(format!(", line {}: `{}` is new", at + 1, quoted(other[at], 0)))
                }
                None => None,
            }
        })
    }

    fn ignored(&self) -> Option<String> {
        let own = lines(&self.first);
        let shown = self.varying.iter().take(QUOTED_LINES).map(|(number, places)| {
            let line = String::from_utf8_lossy(own[*number]);
            let blanked = words(&line)
                .into_iter()
                .enumerate()
                .rev()
                .filter(|(place, _)| places.iter().any(|it| it.contains(place)));
            let mut text = line.to_string();
            for (_, word) in blanked {
                let start = word.as_ptr() as usize - line.as_ptr() as usize;
                text.replace_range(start..start + word.len(), "…");
            }
            format!("line {} `{}`", number + 1, quoted(text.as_bytes(), 0))
        });
        let more = self
            .varying
            .len()
            .checked_sub(QUOTED_LINES + 1)
            .map(|more| format!("{} more lines", more + 1));
        let added = self.may_add_lines.then(|| "lines that only some runs have".to_owned());
        let parts: Vec<_> = shown.chain(more).chain(added).collect();
        (!parts.is_empty()).then(|| format!(": {}", parts.join(", ")))
    }

    fn is_mostly_ignored(&self) -> bool {
        let (mut compared, mut ignored) = (0, 0);
        for (number, line) in lines(&self.first).into_iter().enumerate() {
            let text = String::from_utf8_lossy(line);
            for (place, _) in
                words(&text).iter().enumerate().filter(|(_, word)| word.parse::<f64>().is_ok())
            {
                let varies = self
                    .varying
                    .get(&number)
                    .is_some_and(|it| it.as_ref().is_none_or(|it| it.contains(&place)));
                *(if varies { &mut ignored } else { &mut compared }) += 1;
            }
        }
        ignored > 4 * compared
    }
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// The stretches of lines that differ. Texts of one length are taken line for line.
fn hunks(a: &[&[u8]], b: &[&[u8]]) -> Vec<(Range<usize>, Range<usize>)> {
    if a.len() == b.len() {
        return (0..a.len())
            .filter(|at| a[*at] != b[*at])
            .map(|at| (at..at + 1, at..at + 1))
            .collect();
    }
    let changes =
        capture_diff_slices_deadline(Algorithm::Patience, a, b, Some(Instant::now() + DIFF_TIME));
    let differing = changes.iter().filter(|change| change.tag() != DiffTag::Equal);
    differing.map(|change| (change.old_range(), change.new_range())).collect()
}

/// `None` if the lines have different numbers of words.
fn differing_words(a: &[u8], b: &[u8]) -> Option<BTreeSet<usize>> {
    let (a, b) = (String::from_utf8_lossy(a), String::from_utf8_lossy(b));
    let (a, b) = (words(&a), words(&b));
    (a.len() == b.len()).then(|| (0..a.len()).filter(|place| a[*place] != b[*place]).collect())
}

/// Numbers, runs of letters and digits, and single marks. Columns are padded with blanks, so those go.
fn words(mut line: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some(first) = line.trim_start().chars().next() {
        line = line.trim_start();
        let word = line.find(|c: char| !c.is_alphanumeric()).unwrap_or(line.len());
        let length = number_length(line).unwrap_or(word.max(first.len_utf8()));
        found.push(&line[..length]);
        line = &line[length..];
    }
    found
}

fn number_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let digits_from = |at: usize| {
        Some(at + bytes.get(at..)?.iter().take_while(|it| it.is_ascii_digit()).count())
            .filter(|end| *end > at)
    };
    let after =
        |at: usize, marks: &[u8]| bytes.get(at).filter(|it| marks.contains(it)).map(|_| at + 1);
    let whole = digits_from(after(0, b"-").unwrap_or(0))?;
    let fraction = after(whole, b".").and_then(digits_from).unwrap_or(whole);
    let end = after(fraction, b"eE")
        .and_then(|at| digits_from(after(at, b"+-").unwrap_or(at)))
        .unwrap_or(fraction);
    // `0x7ffd` and `3fa9` are single words, and `12ms` is two.
    let rest = text[end..].split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    (end > whole || rest.is_empty() || TIME_UNITS.contains(&rest)).then_some(end)
}

fn changed_line(number: usize, before: &[u8], after: &[u8]) -> String {
    let same = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let start = if same > QUOTED_CHARACTERS - 20 { same - 40 } else { 0 };
    format!(", line {}: `{}` became `{}`", number + 1, quoted(before, start), quoted(after, start))
}

fn quoted(line: &[u8], start: usize) -> String {
    let end = line.len().min(start + QUOTED_CHARACTERS);
    let [before, after] = [start > 0, end < line.len()].map(|is_cut| if is_cut { "…" } else { "" });
    format!("{before}{}{after}", String::from_utf8_lossy(&line[start..end]).trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn learnt(runs: &[&str]) -> Lines {
        Lines::learn(runs.iter().map(|run| run.as_bytes().to_vec()).collect())
    }

    #[test]
    fn a_timing_is_ignored_and_the_result_beside_it_is_not() {
        let pattern = learnt(&["sum 42 in  1.25s\nok\n", "sum 42 in  1.31s\nok\n"]);
        assert_eq!(pattern.ignored().unwrap(), ": line 1 `sum 42 in  …s`");
        assert_eq!(pattern.difference(b"sum 42 in 640.2ms\nok\n", None), None);
        let difference = |text: &str| pattern.difference(text.as_bytes(), None).unwrap();
        assert_eq!(
            difference("sum 41 in 0.6s\nok\n"),
            ", line 1: `sum 42 in  1.25s` became `sum 41 in 0.6s`"
        );
        assert_eq!(difference("sum 42 in  1.25s\n"), ", line 2: `ok` is missing");
        assert_eq!(difference("sum 42 in  1.25s\nok\nmore\n"), ", line 3: `more` is new");
        assert!(!pattern.is_mostly_ignored());
    }

    #[test]
    fn progress_lines_may_come_and_go_around_a_result() {
        let pattern = learnt(&["start\n40%\n80%\nsum 42\nend\n", "start\n55%\nsum 42\nend\n"]);
        assert_eq!(pattern.difference(b"start\nsum 42\nend\n", None), None);
        assert!(pattern.difference(b"start\nsum 43\nend\n", None).is_some());
    }

    #[test]
    fn only_a_tolerance_lets_a_number_move() {
        let pattern = learnt(&["pi=3.14159265,n=100\n"]);
        let loose = Some(Tolerance(1e-6));
        assert!(pattern.difference(b"pi=3.14159266,n=100\n", None).is_some());
        assert_eq!(pattern.difference(b"pi=3.14159266,n=100\n", loose), None);
        assert!(pattern.difference(b"pi=3.14159265,n=101\n", loose).is_some());
    }

    #[test]
    fn a_result_that_always_varies_is_said_to_be_unchecked() {
        assert!(learnt(&["pi 3.1411\n", "pi 3.1420\n"]).is_mostly_ignored());
    }
}
