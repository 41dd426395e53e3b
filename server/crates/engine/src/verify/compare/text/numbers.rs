//! Whether a printed number differs from another only by rounding.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::super::{Samples, Tolerance};
use super::words::{Class, Shape, Word, lines, shape, words};

/// The numbers that follow one name in lines of one shape.
type Column<'a> = (Shape, &'a [u8]);

#[derive(Clone, Copy, Default)]
struct Summary {
    largest: f64,
    /// How many last digits would change if every number moved by the tolerance.
    steps: f64,
}

/// Where a number stands in the first sample.
#[derive(Clone, Copy)]
pub struct Place<'a, 'b> {
    pub line: usize,
    pub words: &'b [Word<'a>],
    pub at: usize,
}

pub struct Numbers<'a> {
    tolerance: Tolerance,
    first: Vec<&'a [u8]>,
    rounded: Vec<Vec<&'a [u8]>>,
    disturbed: Vec<Vec<&'a [u8]>>,
    columns: OnceCell<HashMap<Column<'a>, Summary>>,
}

/// The last digits that have changed so far in one comparison.
#[derive(Default)]
pub struct Steps<'a>(HashMap<Column<'a>, f64>);

impl<'a> Numbers<'a> {
    pub fn new(samples: &'a Samples, tolerance: Tolerance) -> Self {
        let split = |runs: &'a [Vec<u8>]| runs.iter().map(|run| lines(run)).collect();
        Self {
            tolerance,
            first: lines(&samples.first),
            rounded: split(&samples.rounded),
            disturbed: split(&samples.disturbed),
            columns: OnceCell::new(),
        }
    }

    pub fn admits(&self, place: Place, changed: &Word) -> bool {
        let own = &place.words[place.at];
        are_close(self.tolerance, own, changed)
            || gap(own, changed).is_some_and(|(gap, _)| self.is_residual(place, gap))
    }

    /// Printing rounds too, so the smallest move changes a last digit now and then. Among many
    /// numbers that is to be expected. In a lone `2.50` it is evidence of a real change.
    pub fn admits_step(&self, place: Place<'a, '_>, changed: &Word, steps: &mut Steps<'a>) -> bool {
        if gap(&place.words[place.at], changed).is_none_or(|(gap, unit)| gap > 1.5 * unit) {
            return false;
        }
        let taken = steps.0.entry(column(place.words, place.at)).or_default();
        *taken += 1.0;
        *taken <= self.summary(place).steps
    }

    fn is_residual(&self, place: Place, gap: f64) -> bool {
        let own = &place.words[place.at];
        let moves = |runs: &[Vec<&[u8]>]| {
            let others = runs.iter().filter_map(|run| self.counterpart(run, place));
            let gaps = others.filter_map(|other| self::gap(own, &other));
            // The rounding mode also decides the last digit that is printed.
            gaps.map(|(gap, unit)| gap - 1.5 * unit).filter(|it| it.is_finite()).fold(0.0, f64::max)
        };
        let spread = moves(&self.rounded);
        spread > 0.0 && {
            // A number of another column may be in other units, and counts for less.
            let anywhere = self.columns().values().map(|it| it.largest).fold(0.0, f64::max);
            let scale = self.summary(place).largest.max(self.tolerance.0 * anywhere);
            self.tolerance.admits_residual(gap, spread, scale.max(moves(&self.disturbed)))
        }
    }

    /// In a run with more lines or fewer, it is as far from the start or from the end.
    fn counterpart<'b>(&self, run: &[&'b [u8]], place: Place) -> Option<Word<'b>> {
        let from_end = (run.len() + place.line).checked_sub(self.first.len());
        let lines = [Some(place.line), from_end].into_iter().filter_map(|at| run.get(at?));
        let mut lines = lines.map(|line| words(line));
        let line =
            lines.find(|it| it.len() == place.words.len() && shape(it) == shape(place.words));
        Some(line?[place.at])
    }

    fn summary(&self, place: Place) -> Summary {
        self.columns().get(&column(place.words, place.at)).copied().unwrap_or_default()
    }

    fn columns(&self) -> &HashMap<Column<'a>, Summary> {
        self.columns.get_or_init(|| {
            let mut columns = HashMap::<_, Summary>::new();
            for words in self.first.iter().map(|line| words(line)) {
                let mut column = (shape(&words), &b""[..]);
                for word in &words {
                    if word.class == Class::Name {
                        column.1 = word.text;
                    } else if let Some((value, unit)) = word.value().zip(word.last_digit()) {
                        let summary = columns.entry(column).or_default();
                        summary.largest = summary.largest.max(value.abs());
                        summary.steps += self.tolerance.chance_of_a_step(value, unit);
                    }
                }
            }
            columns
        })
    }
}

/// Two whole numbers are close only if they are equal.
pub fn are_close(tolerance: Tolerance, a: &Word, b: &Word) -> bool {
    gap(a, b).is_some() && a.value().zip(b.value()).is_some_and(|(a, b)| tolerance.admits(a, b))
}

/// How far apart two numbers are, and the worth of the finer last digit, unless both are whole.
fn gap(a: &Word, b: &Word) -> Option<(f64, f64)> {
    let unit = [a, b].into_iter().filter_map(Word::last_digit).reduce(f64::min)?;
    Some(((a.value()? - b.value()?).abs(), unit))
}

fn column<'a>(words: &[Word<'a>], at: usize) -> Column<'a> {
    let name = words[..at].iter().rfind(|it| it.class == Class::Name);
    (shape(words), name.map_or(&[], |it| it.text))
}
