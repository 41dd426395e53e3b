//! Compares binary output, but for the bytes that vary anyway.

use super::reference::Pattern;
use super::tolerance::Tolerance;

/// A timestamp's high bytes vary less often than its low ones, so whole words are ignored.
const WORD: usize = 8;

pub struct Bytes {
    first: Vec<u8>,
    /// For each word. `None` if even the length varies.
    varies: Option<Vec<bool>>,
}

impl Bytes {
    pub fn learn(mut runs: Vec<Vec<u8>>) -> Self {
        let first = runs.swap_remove(0);
        let differs = |(index, word): (usize, &[u8])| {
            runs.iter().any(|run| !run[index * WORD..].starts_with(word))
        };
        let is_steady = runs.iter().all(|run| run.len() == first.len());
        Self {
            varies: is_steady.then(|| first.chunks(WORD).enumerate().map(differs).collect()),
            first,
        }
    }

    /// An array of floating-point numbers of one size is taken to end the file.
    fn first_difference(
        &self,
        changed: &[u8],
        size: usize,
        is_close: impl Fn(&[u8], &[u8]) -> bool,
    ) -> Option<usize> {
        let (varies, header) = (self.varies.as_ref()?, changed.len() % size);
        let items = self.first.rchunks(size).zip(changed.rchunks(size)).rev();
        let start = |index: usize| (index * size).saturating_sub((size - header) % size);
        let mut wrong = items.enumerate().filter(|(_, (a, b))| a != b && !is_close(a, b));
        wrong.find_map(|(index, (a, b))| {
            let mut offsets =
                (0..a.len()).filter(|at| a[*at] != b[*at]).map(|at| start(index) + at);
            offsets.find(|offset| !varies[offset / WORD])
        })
    }
}

impl Pattern for Bytes {
    fn difference(&self, changed: &[u8], tolerance: Option<Tolerance>) -> Option<String> {
        self.varies.as_ref()?;
        if changed.len() != self.first.len() {
            return Some(format!(" had {} bytes, and has {}", self.first.len(), changed.len()));
        }
        let offset = self.first_difference(changed, 4096, |_, _| false)?;
        // An integer read as a floating-point number is not normal, and so is never close.
        let single = |bytes: &[u8]| {
            Some(f32::from_ne_bytes(bytes.try_into().ok()?))
                .filter(|it| it.is_normal())
                .map(f64::from)
        };
        let double = |bytes: &[u8]| {
            Some(f64::from_ne_bytes(bytes.try_into().ok()?)).filter(|it| it.is_normal())
        };
        let is_rounded = |size, read: &dyn Fn(&[u8]) -> Option<f64>| {
            let is_close = |a: &[u8], b: &[u8]| {
                tolerance.zip(read(a).zip(read(b))).is_some_and(|(it, (a, b))| it.admits(a, b))
            };
            self.first_difference(changed, size, is_close).is_none()
        };
        // Every other single would pass for the low half of a double.
        let are_singles = || {
            self.first
                .rchunks_exact(8)
                .all(|pair| single(&pair[..4]).is_none_or(|it| (1e-12..1e12).contains(&it.abs())))
        };
        let is_close = is_rounded(4, &single)
            || is_rounded(8, &double) && (self.first.len() < 64 || !are_singles());
        (!is_close).then(|| {
            format!(", byte {offset}: {:#04x} became {:#04x}", self.first[offset], changed[offset])
        })
    }

    fn ignored(&self) -> Option<String> {
        let Some(varies) = &self.varies else { return Some(", whose length varies".into()) };
        let (first, count) =
            (varies.iter().position(|it| *it)?, varies.iter().filter(|it| **it).count());
        Some(format!(": {} bytes, the first at {}", count * WORD, first * WORD))
    }

    fn is_mostly_ignored(&self) -> bool {
        self.varies
            .as_ref()
            .is_none_or(|varies| 2 * varies.iter().filter(|it| **it).count() > varies.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(stamp: u8, values: &[f64]) -> Vec<u8> {
        [stamp, 0, 0]
            .into_iter()
            .chain([0; 8])
            .chain(values.iter().flat_map(|it| it.to_ne_bytes()))
            .collect()
    }

    #[test]
    fn a_stamp_is_ignored_and_rounding_needs_a_tolerance() {
        let pattern = Bytes::learn(vec![file(1, &[0.1, 0.2]), file(2, &[0.1, 0.2])]);
        let loose = Some(Tolerance(1e-6));
        assert_eq!(pattern.difference(&file(3, &[0.1, 0.2]), None), None);
        assert_eq!(pattern.difference(&file(3, &[0.1, 0.2 + 1e-9]), loose), None);
        assert!(
            pattern.difference(&file(3, &[0.1, 0.2 + 1e-9]), None).unwrap().contains("byte 19")
        );
        assert!(pattern.difference(&file(3, &[0.1, 0.21]), loose).is_some());
        assert!(pattern.difference(&file(3, &[0.1]), loose).unwrap().contains("had 27 bytes"));
    }
}
