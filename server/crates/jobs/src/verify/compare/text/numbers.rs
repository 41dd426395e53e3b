//! Whether a printed number differs from another only by rounding.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::words::{Class, LineShape, Word, lines, shape, words};
use crate::verify::compare::Samples;
use crate::verify::compare::tolerance::Tolerance;

/// The numbers that follow one name in lines of one shape.
type Column<'a> = (LineShape, &'a [u8]);

#[derive(Clone, Copy, Default)]
struct ColumnSummary {
    largest: f64,
    /// How many last digits would change if every number moved by the tolerance.
    steps: f64,
}

/// All the fractional numbers of the first sample.
#[derive(Default)]
struct Table<'a> {
    columns: HashMap<Column<'a>, ColumnSummary>,
    largest: f64,
}

/// A line of the first sample. What is found out about it is kept, since it may be very long.
pub struct NumberRow<'a, 'b> {
    number: usize,
    words: &'b [Word<'a>],
    columns: OnceCell<Vec<Column<'a>>>,
    /// The same line in the rounded samples, and in the disturbed ones.
    counterparts: OnceCell<[Vec<Vec<Word<'a>>>; 2]>,
}

impl<'a, 'b> NumberRow<'a, 'b> {
    pub fn new(number: usize, words: &'b [Word<'a>]) -> Self {
        Self { number, words, columns: OnceCell::new(), counterparts: OnceCell::new() }
    }

    fn column(&self, at: usize) -> Column<'a> {
        let columns = || {
            let mut column = (shape(self.words), &b""[..]);
            let next = |word: &Word<'a>| {
                column.1 = if word.class == Class::Name { word.text } else { column.1 };
                column
            };
            self.words.iter().map(next).collect()
        };
        self.columns.get_or_init(columns)[at]
    }
}

pub struct Numbers<'a> {
    tolerance: Tolerance,
    first: Vec<&'a [u8]>,
    rounded: Vec<Vec<&'a [u8]>>,
    disturbed: Vec<Vec<&'a [u8]>>,
    table: OnceCell<Table<'a>>,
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
            table: OnceCell::new(),
        }
    }

    pub fn admits(&self, row: &NumberRow<'a, '_>, at: usize, changed: &Word) -> bool {
        let own = &row.words[at];
        are_close(self.tolerance, own, changed)
            || match gap(own, changed) {
                Some((gap, _)) => self.is_residual(row, at, gap),
                None => self.is_rounded_whole(row, at, changed),
            }
    }

    /// A large float is printed with no fraction. Another rounding mode then moves it farther.
    fn is_rounded_whole(&self, row: &NumberRow<'a, '_>, at: usize, changed: &Word) -> bool {
        let Some((a, b)) = row.words[at].value().zip(changed.value()) else { return false };
        let mut rounded = self.counterparts(row)[0].iter().filter_map(|line| line[at].value());
        a != b && self.tolerance.admits(a, b) && rounded.any(|it| (it - a).abs() > (b - a).abs())
    }

    /// Printing rounds too, so the smallest move changes a last digit now and then. Among many
    /// numbers that is to be expected. In a lone `2.50` it is evidence of a real change.
    pub fn admits_step(
        &self,
        row: &NumberRow<'a, '_>,
        at: usize,
        changed: &Word,
        steps: &mut Steps<'a>,
    ) -> bool {
        if gap(&row.words[at], changed).is_none_or(|(gap, unit)| gap > 1.5 * unit) {
            return false;
        }
        let taken = steps.0.entry(row.column(at)).or_default();
        *taken += 1.0;
        *taken <= self.summary(row.column(at)).steps
    }

    fn counterparts<'r>(&self, row: &'r NumberRow<'a, '_>) -> &'r [Vec<Vec<Word<'a>>>; 2] {
        row.counterparts.get_or_init(|| {
            [&self.rounded, &self.disturbed]
                .map(|runs| runs.iter().filter_map(|run| self.counterpart(run, row)).collect())
        })
    }

    fn is_residual(&self, row: &NumberRow<'a, '_>, at: usize, gap: f64) -> bool {
        let [spread, effect] = self.counterparts(row).each_ref().map(|lines| {
            let gaps = lines.iter().filter_map(|line| self::gap(&row.words[at], &line[at]));
            // The rounding mode also decides the last digit that is printed.
            gaps.map(|(gap, unit)| gap - 1.5 * unit).filter(|it| it.is_finite()).fold(0.0, f64::max)
        });
        spread > 0.0 && {
            // A number of another column may be in other units, and counts for less.
            let elsewhere = self.tolerance.0 * self.table().largest;
            let scale = self.summary(row.column(at)).largest.max(elsewhere).max(effect);
            self.tolerance.admits_residual(gap, spread, scale)
        }
    }

    /// In a run with more lines or fewer, it is as far from the start or from the end.
    fn counterpart(&self, run: &[&'a [u8]], row: &NumberRow) -> Option<Vec<Word<'a>>> {
        let from_end = (run.len() + row.number).checked_sub(self.first.len());
        let lines = [Some(row.number), from_end].into_iter().filter_map(|at| run.get(at?));
        let mut lines = lines.map(|line| words(line));
        lines.find(|it| it.len() == row.words.len() && shape(it) == shape(row.words))
    }

    fn summary(&self, column: Column<'a>) -> ColumnSummary {
        self.table().columns.get(&column).copied().unwrap_or_default()
    }

    fn table(&self) -> &Table<'a> {
        self.table.get_or_init(|| {
            let mut table = Table::default();
            for (number, words) in self.first.iter().map(|line| words(line)).enumerate() {
                let row = NumberRow::new(number, &words);
                for (at, word) in words.iter().enumerate() {
                    let Some((value, unit)) = word.value().zip(word.last_digit()) else { continue };
                    let summary = table.columns.entry(row.column(at)).or_default();
                    summary.steps += self.tolerance.chance_of_a_step(value, unit);
                    summary.largest = summary.largest.max(value.abs());
                    table.largest = table.largest.max(value.abs());
                }
            }
            table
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
