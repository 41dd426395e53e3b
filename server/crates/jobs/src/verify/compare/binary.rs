//! Compares binary output. Bytes must be equal, except where they are known to be floating-point.

use super::floats::Layout;
use super::text::Given;
use super::tolerance::Tolerance;
use super::{Pattern, Samples};

/// A timestamp's high bytes vary less often than its low ones, so whole words are ignored.
const WORD: usize = 8;
/// As many words as may vary by themselves in a header, if they are a small part of the file.
const MOST_STAMPS: usize = 8;
const WORDS_PER_STAMP: usize = 16;

pub struct BinaryPattern<'a> {
    samples: &'a Samples,
    tolerance: Option<Tolerance>,
    /// For each word, whether it differs in that group of samples.
    noisy: Vec<bool>,
    clocked: Vec<bool>,
    results: Vec<bool>,
}

impl<'a> BinaryPattern<'a> {
    pub fn learn(samples: &'a Samples, tolerance: Option<Tolerance>) -> Self {
        let first = &samples.first;
        Self {
            noisy: differing(first, samples.noisy()),
            clocked: differing_between_ends(first, &samples.clocked),
            results: differing(first, &samples.disturbed),
            samples,
            tolerance,
        }
    }

    /// `is_free` says which words are not compared.
    fn difference_outside(
        &self,
        changed: &[u8],
        is_free: impl Fn(usize) -> bool,
    ) -> Option<String> {
        let first = &self.samples.first;
        if changed.len() != first.len() {
            return Some(format!(" had {} bytes, and has {}", first.len(), changed.len()));
        }
        let wrong =
            || (0..first.len()).filter(|at| first[*at] != changed[*at] && !is_free(at / WORD));
        let mut offset = wrong().next()?;
        if let Some(tolerance) = self.tolerance {
            let rounded = self.samples.rounded.iter().filter(|run| run.len() == first.len());
            let rounded: Vec<_> = rounded.map(Vec::as_slice).collect();
            let declared = Layout::declared(first);
            let layouts = declared.map_or_else(
                || Layout::shown_by(first, &rounded, |at| self.noisy[at / WORD]),
                |layout| vec![layout],
            );
            for layout in layouts {
                let array = Array::new(layout, declared.is_some(), first, &rounded);
                offset = offset.max(wrong().find(|at| !array.admits(tolerance, changed, *at))?);
            }
        }
        Some(format!(", byte {offset}: {:#04x} became {:#04x}", first[offset], changed[offset]))
    }

    fn stretch(flags: impl Iterator<Item = bool>) -> Option<String> {
        let words = Vec::from_iter(flags.enumerate().filter(|(_, is_set)| *is_set));
        Some(format!(": {} bytes, the first at {}", words.len() * WORD, words.first()?.0 * WORD))
    }
}

impl Pattern for BinaryPattern<'_> {
    fn difference(&self, changed: &[u8]) -> Option<String> {
        self.difference_outside(changed, |at| {
            self.noisy[at] || self.clocked[at] && !self.results[at]
        })
    }

    fn difference_in_results(&self, changed: &[u8]) -> Option<String> {
        let varies = self.noisy.contains(&true) || self.clocked.contains(&true);
        let is_shifted = changed.len() != self.samples.first.len();
        if self.is_seeded() || varies && (is_shifted || !self.results.contains(&true)) {
            return None;
        }
        self.difference_outside(changed, |at| self.noisy[at] || varies && !self.results[at])
    }

    fn is_seeded(&self) -> bool {
        self.clocked.iter().zip(&self.results).any(|(is_clocked, is_result)| is_clocked & is_result)
    }

    fn variation(&self) -> Option<String> {
        let count = self.noisy.iter().filter(|it| **it).count();
        let is_stamp = count <= MOST_STAMPS && count * WORDS_PER_STAMP <= self.noisy.len();
        Self::stretch(self.noisy.iter().copied()).filter(|_| !is_stamp)
    }

    fn ignored(&self) -> Option<String> {
        Self::stretch(self.noisy.iter().zip(&self.clocked).map(|(a, b)| a | b))
    }

    fn has_data(&self, _: &Given) -> bool {
        self.noisy.contains(&false)
    }

    fn differs_faintly(&self, _: &[u8]) -> bool {
        false
    }
}

/// For each word, whether a run has another. One of another length has no word in common.
fn differing<'a>(first: &[u8], runs: impl IntoIterator<Item = &'a Vec<u8>>) -> Vec<bool> {
    let mut flags = vec![false; first.len().div_ceil(WORD)];
    for run in runs {
        if run.len() != first.len() {
            flags.fill(true);
        }
        for (flag, (a, b)) in flags.iter_mut().zip(first.chunks(WORD).zip(run.chunks(WORD))) {
            *flag |= a != b;
        }
    }
    flags
}

/// The same, but a timing in a header may have another length, and leave the rest as it was.
fn differing_between_ends(first: &[u8], runs: &[Vec<u8>]) -> Vec<bool> {
    let (even, uneven): (Vec<_>, Vec<_>) = runs.iter().partition(|it| it.len() == first.len());
    let mut flags = differing(first, even);
    for run in uneven {
        let head = first.iter().zip(run).take_while(|(a, b)| a == b).count();
        let tail = first.iter().rev().zip(run.iter().rev()).take_while(|(a, b)| a == b).count();
        let end = (first.len() - tail).max(head + 1).min(first.len());
        flags[head.min(end.saturating_sub(1)) / WORD..end.div_ceil(WORD)].fill(true);
    }
    flags
}

/// The floating-point numbers of a file.
struct Array<'a> {
    layout: Layout,
    is_declared: bool,
    first: &'a [u8],
    rounded: &'a [&'a [u8]],
    /// The largest of them.
    scale: f64,
    /// How far another rounding mode moved one at most.
    spread: f64,
    /// The most significant byte that it changed in any.
    highest_moved: Option<usize>,
}

impl<'a> Array<'a> {
    fn new(layout: Layout, is_declared: bool, first: &'a [u8], rounded: &'a [&'a [u8]]) -> Self {
        let moved = (0..first.len()).filter(|at| rounded.iter().any(|run| run[*at] != first[*at]));
        let highest_moved = moved.filter_map(|at| layout.significance(at)).max();
        let mut array =
            Self { layout, is_declared, first, rounded, scale: 0.0, spread: 0.0, highest_moved };
        for item in (layout.start..first.len()).step_by(layout.width) {
            let spread = array.spread_of(item);
            if let Some(value) = layout.read(first, item).filter(|it| it.is_finite())
                && (is_declared || spread > 0.0)
            {
                (array.scale, array.spread) =
                    (array.scale.max(value.abs()), array.spread.max(spread));
            }
        }
        array
    }

    fn spread_of(&self, item: usize) -> f64 {
        let gap = |run: &&[u8]| {
            Some((self.layout.read(run, item)? - self.layout.read(self.first, item)?).abs())
        };
        self.rounded.iter().filter_map(gap).filter(|it| it.is_finite()).fold(0.0, f64::max)
    }

    /// In records of this size, whether the field of an item is one that rounding moves in others.
    fn moves_every(&self, size: usize, item: usize) -> bool {
        const RECORDS: usize = 64;
        let steps = (1..=RECORDS).map(|count| count * size);
        let others = steps.flat_map(|step| [item.checked_sub(step), Some(item + step)]).flatten();
        let mut others = others.filter(|it| it + self.layout.width <= self.first.len()).peekable();
        others.peek().is_none() || others.any(|it| self.spread_of(it) > 0.0)
    }

    /// Without a header, a number is one that rounding moved, or that lies between two such. And
    /// it may move only about as far as rounding moves any, in case its type has been misread.
    fn admits(&self, tolerance: Tolerance, changed: &[u8], offset: usize) -> bool {
        const NEIGHBOURS: usize = 16;
        let Self { layout, scale, .. } = *self;
        let Some(item) = layout.item_at(offset) else { return false };
        let (Some(a), Some(b)) = (layout.read(self.first, item), layout.read(changed, item)) else {
            return false;
        };
        let gap = (a - b).abs();
        // A byte that rounding never reaches may belong to something else. Only a carry may change it.
        let is_unreached = !self.is_declared && layout.significance(offset) > self.highest_moved;
        if is_unreached && (gap.is_nan() || gap > self.spread_of(item)) {
            return false;
        }
        let is_residual = tolerance.admits_residual(gap, self.spread_of(item), scale);
        let steps = || (1..=NEIGHBOURS).map(|count| count * layout.width);
        let is_among_numbers = || {
            steps().filter_map(|step| item.checked_sub(step)).any(|it| self.spread_of(it) > 0.0)
                && steps().any(|step| self.spread_of(item + step) > 0.0)
                && (2..=2 * NEIGHBOURS).all(|count| self.moves_every(count * layout.width, item))
                && a.abs() >= f32::MIN_POSITIVE.into()
                && tolerance.admits_residual(gap, self.spread, scale)
        };
        is_residual || tolerance.admits(a, b) && (self.is_declared || is_among_numbers())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOOSE: Option<Tolerance> = Some(Tolerance(Tolerance::DEFAULT));

    fn doubles(header: &[u8], values: &[f64], factor: f64) -> Vec<u8> {
        let bytes = values.iter().flat_map(|it| (it * factor).to_le_bytes());
        header.iter().copied().chain(bytes).collect()
    }

    fn only(first: Vec<u8>) -> Samples {
        Samples { first, ..Samples::default() }
    }

    #[test]
    fn bytes_that_only_look_like_numbers_must_be_equal() {
        let samples = only(doubles(b"abc", &[0.1, 0.2], 1.0));
        let difference = |changed: &[u8]| BinaryPattern::learn(&samples, LOOSE).difference(changed);
        assert!(difference(&doubles(b"abc", &[0.1, 0.2], 1.0 + 1e-12)).unwrap().contains("byte 3"));
        assert!(difference(&doubles(b"abc", &[0.1], 1.0)).unwrap().contains("had 19 bytes"));
    }

    #[test]
    fn a_header_says_which_bytes_are_numbers() {
        let npy = |kind: &str, factor| {
            let header = [b"\x93NUMPY\x01\0\x11\0{'descr': '", kind.as_bytes(), b"'}\n"].concat();
            doubles(&header, &[0.1, 2e-30], factor)
        };
        let pfm = |value: f32| [&b"Pf\n1 1\n1.0\n"[..], &value.to_be_bytes()].concat();
        for (first, changed, is_same) in [
            (npy("<f8", 1.0), npy("<f8", 1.000001), true),
            (npy("<f8", 1.0), npy("<f8", 1.001), false),
            (npy("<i8", 1.0), npy("<i8", 1.000001), false),
            (pfm(0.5), pfm(0.500001), true),
            (pfm(0.5), pfm(0.501), false),
        ] {
            let samples = only(first);
            assert_eq!(
                BinaryPattern::learn(&samples, LOOSE).difference(&changed).is_none(),
                is_same
            );
            assert!(BinaryPattern::learn(&samples, None).difference(&changed).is_some());
        }
    }

    #[test]
    fn rounding_shows_which_bytes_are_numbers() {
        let file = |header: &[u8], factor| doubles(header, &[0.1, 0.7, 123.4], factor);
        let rounded = vec![file(b"n=3", 1.0 + 1e-13), file(b"n=3", 1.0 - 1e-13)];
        let samples = Samples { rounded, ..only(file(b"n=3", 1.0)) };
        let pattern = BinaryPattern::learn(&samples, LOOSE);
        assert_eq!(pattern.difference(&file(b"n=3", 1.0 + 1e-14)), None);
        assert!(pattern.difference(&file(b"n=3", 1.01)).is_some());
        assert!(pattern.difference(&file(b"n=4", 1.0)).is_some());
        for values in [[-0.1, 0.7, 123.4], [0.1, 0.7 * 65536.0, 123.4], [0.1, 0.7, 123.5]] {
            assert!(pattern.difference(&doubles(b"n=3", &values, 1.0)).is_some(), "{values:?}");
        }
    }

    #[test]
    fn no_misreading_of_an_array_hides_a_changed_byte() {
        for seed in 1..1000 {
            let values = Vec::from_iter((0..seed % 9 + 1).map(|at| f64::from(seed * 7 + at).sin()));
            let header = &b"dump 12"[..seed as usize % 8];
            let error = 1e-15 * 3.0_f64.powi(seed % 11);
            let rounded =
                [1.0 + error, 1.0 - 0.83 * error].map(|it| doubles(header, &values, it)).into();
            let samples = Samples { rounded, ..only(doubles(header, &values, 1.0)) };
            let pattern = BinaryPattern::learn(&samples, LOOSE);
            let regrouped = doubles(header, &values, 1.0 + error / 2.0);
            assert_eq!(pattern.difference(&regrouped), None, "seed {seed}");
            let is_high = |at: &usize| at.checked_sub(header.len()).is_none_or(|it| it % 8 >= 6);
            for offset in (0..samples.first.len()).filter(is_high) {
                let mut changed = samples.first.clone();
                changed[offset] ^= 1;
                assert!(pattern.difference(&changed).is_some(), "seed {seed}, byte {offset}");
            }
        }
    }

    #[test]
    fn a_field_that_rounding_never_moves_is_no_number() {
        let records = |factor: f64, moved: i32| {
            let record = |id: i32| {
                let key = [(id + i32::from(id == moved)).to_le_bytes(), 2.5_f32.to_le_bytes()];
                doubles(&key.concat(), &[f64::from(id).sin()], factor)
            };
            Vec::from_iter((1..40).flat_map(record))
        };
        let rounded = vec![records(1.0 + 1e-13, 0), records(1.0 - 1e-13, 0)];
        let samples = Samples { rounded, ..only(records(1.0, 0)) };
        let pattern = BinaryPattern::learn(&samples, LOOSE);
        assert_eq!(pattern.difference(&records(1.0 + 1e-14, 0)), None);
        assert!(pattern.difference(&records(1.0 + 1e-14, 20)).is_some());
    }

    #[test]
    fn a_longer_timing_in_a_header_frees_no_pixel() {
        let image =
            |time: &str, pixel| [format!("P5 # {time} s, 8 8\n").as_bytes(), &[pixel; 64]].concat();
        let samples = Samples { clocked: vec![image("0.125", 7)], ..only(image("0.5", 7)) };
        assert!(BinaryPattern::learn(&samples, None).difference(&image("0.5", 0)).is_some());
        let samples = Samples { disturbed: vec![image("0.5", 0)], ..samples };
        assert_eq!(
            BinaryPattern::learn(&samples, None).difference_in_results(&image("0.25", 7)),
            None
        );
    }

    #[test]
    fn two_singles_are_not_one_double() {
        let file = |first: f32, factor: f32| {
            [first, 0.7, 1.3, 0.9].iter().flat_map(|it| (it * factor).to_le_bytes()).collect()
        };
        let rounded = vec![file(0.1, 1.000001), file(0.1, 0.999999)];
        let samples = Samples { rounded, ..only(file(0.1, 1.0)) };
        let pattern = BinaryPattern::learn(&samples, LOOSE);
        assert_eq!(pattern.difference(&file(0.1, 1.000002)), None);
        assert!(pattern.difference(&file(0.2, 1.0)).is_some());
    }

    #[test]
    fn a_pixel_that_rounding_moves_is_still_no_number() {
        let image = |pixel| vec![pixel, 9, 60, 63, 7, 9, 60, 63];
        let samples = Samples { rounded: vec![image(100), image(99)], ..only(image(100)) };
        assert!(BinaryPattern::learn(&samples, LOOSE).difference(&image(115)).is_some());
    }

    #[test]
    fn a_stamp_may_vary_and_the_data_may_not() {
        let file = |stamp, factor| doubles(&[stamp; 8], &[0.3; 40], factor);
        let stamped = Samples { repeated: vec![file(2, 1.0)], ..only(file(1, 1.0)) };
        let pattern = BinaryPattern::learn(&stamped, None);
        assert_eq!((pattern.variation(), pattern.difference(&file(3, 1.0))), (None, None));
        assert!(pattern.difference(&file(3, 1.1)).is_some());
        let random = Samples { repeated: vec![file(1, 1.5)], ..only(file(1, 1.0)) };
        assert_eq!(
            BinaryPattern::learn(&random, None).variation().unwrap(),
            ": 320 bytes, the first at 8"
        );
    }
}
