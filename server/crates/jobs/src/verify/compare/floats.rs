//! Where a binary file holds floating-point numbers: as its header says, or as rounding shows.

use std::ops::RangeInclusive;

/// Moved in one direction alone, fewer numbers could be pixels or counts that were cut off.
const FEWEST_MOVED: usize = 8;
/// Rounding moves the numbers of an array by less than this share of the largest.
const LARGEST_MOVE: f64 = 1e-2;
/// It moves few by that share of their own size: those that are nearly zero.
const MOVED_PER_UNSTABLE: usize = 8;
/// A few bytes of something else seldom read as a number of such a size.
const PLAUSIBLE: RangeInclusive<f64> = 1e-36..=1e36;

/// An array from `start` to the end of the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub start: usize,
    pub width: usize,
    is_big_endian: bool,
}

impl Layout {
    /// By the header of a NumPy array or a portable float map.
    pub fn declared(file: &[u8]) -> Option<Self> {
        Self::of_npy(file).or_else(|| Self::of_pfm(file))
    }

    fn of_npy(file: &[u8]) -> Option<Self> {
        let (header, length) = match *file.strip_prefix(b"\x93NUMPY")? {
            [1, _, a, b, ..] => (10, u32::from_le_bytes([a, b, 0, 0])),
            [_, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d])),
            _ => return None,
        };
        let start = header + length as usize;
        let (_, rest) = str::from_utf8(file.get(header..start)?).ok()?.split_once("descr")?;
        let kind = rest.trim_start_matches(['\'', '"', ':', ' ']).split(['\'', '"']).next()?;
        let width = match kind.get(1..)? {
            "f4" | "c8" => 4,
            "f8" | "c16" => 8,
            _ => return None,
        };
        Some(Self { start, width, is_big_endian: kind.starts_with('>') })
    }

    fn of_pfm(file: &[u8]) -> Option<Self> {
        let mut words = file.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let channels = match words.next()? {
            b"PF" => 3.0,
            b"Pf" => 1.0,
            _ => return None,
        };
        let mut number = || str::from_utf8(words.next()?).ok()?.parse::<f64>().ok();
        let (columns, rows, scale) = (number()?, number()?, number()?);
        let start = file.len().checked_sub((4.0 * channels * columns * rows) as usize)?;
        Some(Self { start, width: 4, is_big_endian: scale > 0.0 })
    }

    /// Those that best explain what another rounding mode changed, as numbers that moved a little.
    pub fn shown_by(
        first: &[u8],
        rounded: &[&[u8]],
        is_noise: impl Fn(usize) -> bool,
    ) -> Vec<Self> {
        let changes = |run: &&[u8]| {
            Vec::from_iter((0..first.len()).filter(|at| first[*at] != run[*at] && !is_noise(*at)))
        };
        let changes: Vec<_> = rounded.iter().map(changes).collect();
        let misfits = |layout: Self| layout.misfits(first, rounded, &changes);
        // Two singles pass for a double, in which the lesser could then change freely.
        let is_two_singles = |layout: &Self| {
            layout.width == 8
                && changes.iter().flatten().any(|at| layout.significance(*at) >= Some(4))
                && misfits(Self { width: 4, start: layout.start % 4, ..*layout }).is_some()
        };
        let forms = [4, 8].into_iter().flat_map(|width| [(width, false), (width, true)]);
        let all = forms.flat_map(|(width, is_big_endian)| {
            (0..width).map(move |start| Self { start, width, is_big_endian })
        });
        let fitting = all.filter_map(|layout| Some((layout, misfits(layout)?)));
        let fitting: Vec<_> = fitting.filter(|(layout, _)| !is_two_singles(layout)).collect();
        let fewest = fitting.iter().map(|(_, misfits)| *misfits).min();
        fitting.iter().filter(|(_, misfits)| Some(*misfits) == fewest).map(|it| it.0).collect()
    }

    /// How many numbers moved by much of their own size, if the changes fit this layout at all.
    fn misfits(self, first: &[u8], rounded: &[&[u8]], changes: &[Vec<usize>]) -> Option<usize> {
        let (mut moved, mut largest, mut farthest) = (Vec::new(), 0.0_f64, 0.0_f64);
        let mut unstable = 0;
        for (run, offsets) in rounded.iter().zip(changes) {
            let mut last = None;
            for offset in offsets {
                let item = self.item_at(*offset)?;
                if last.replace(item) != Some(item) {
                    let (a, b) = (self.read(first, item)?, self.read(run, item)?);
                    (a.is_finite() && b.is_finite()).then_some(())?;
                    (largest, farthest) = (largest.max(a.abs()), farthest.max((a - b).abs()));
                    unstable += usize::from((a - b).abs() > LARGEST_MOVE * a.abs());
                    moved.push(item);
                }
            }
        }
        moved.sort_unstable();
        let is_moved_twice = moved.windows(2).any(|pair| pair[0] == pair[1]);
        // An array that is read from a byte too early has steady lowest bytes.
        let lowest = changes.iter().flatten().filter(|at| self.significance(**at) == Some(0));
        let fits = (is_moved_twice || moved.len() >= FEWEST_MOVED)
            && 2 * lowest.count() >= moved.len()
            && MOVED_PER_UNSTABLE * unstable <= moved.len()
            && PLAUSIBLE.contains(&largest)
            && farthest <= LARGEST_MOVE * largest;
        fits.then_some(unstable)
    }

    /// The place of a byte in its number, from 0 for the lowest.
    pub fn significance(self, offset: usize) -> Option<usize> {
        let place = offset - self.item_at(offset)?;
        Some(if self.is_big_endian { self.width - 1 - place } else { place })
    }

    /// The start of the number that holds a byte.
    pub fn item_at(self, offset: usize) -> Option<usize> {
        Some(offset - offset.checked_sub(self.start)? % self.width)
    }

    pub fn read(self, file: &[u8], item: usize) -> Option<f64> {
        let bytes = file.get(item..item + self.width)?;
        Some(match (self.width, self.is_big_endian) {
            (4, false) => f32::from_le_bytes(bytes.try_into().ok()?).into(),
            (4, true) => f32::from_be_bytes(bytes.try_into().ok()?).into(),
            (_, false) => f64::from_le_bytes(bytes.try_into().ok()?),
            (_, true) => f64::from_be_bytes(bytes.try_into().ok()?),
        })
    }
}
