//! Tells a timing from a result, in a line that varies although the clocks are pinned. A program
//! can read the processor's counter or ask the kernel itself, for a time or for a seed.

use super::words::{Class, Word, shape, words};

/// A timing at least grows or shrinks by this factor when the loop is delayed.
const STALLED_FACTOR: f64 = 1.5;
/// Over the ordinary runs it stays within this one.
const STEADY_FACTOR: f64 = 3.0;

/// Each figure that varies among the `repeated` and the `stalled` lines either follows the run's
/// length, or is the same without the loop, as the `disturbed` lines show.
pub fn is_harmless(repeated: &[&[u8]], stalled: &[&[u8]], disturbed: &[Option<&[u8]>]) -> bool {
    let names = |line: &[u8]| shape(&Vec::from_iter(words(line).into_iter().filter(is_no_address)));
    let count = figures(repeated[0]).len();
    let read = |line: &[u8]| Some(figures(line)).filter(|it| it.len() == count);
    let alike = |line: &&[u8]| read(line).filter(|_| names(line) == names(repeated[0]));
    let Some(repeated) = repeated.iter().map(alike).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let stalled: Vec<_> = stalled.iter().map(|line| read(line)).collect();
    let disturbed: Vec<_> = disturbed.iter().map(|line| read((*line)?)).collect();
    (0..count).all(|place| {
        let figure = |run: &Option<Vec<f64>>| Some(run.as_ref()?[place]);
        let usual = Bounds::of(repeated.iter().map(|run| run[place]));
        let all = Bounds::of(stalled.iter().filter_map(figure).chain([usual.low, usual.high]));
        let is_apart = |run| figure(run).is_some_and(|it| all.could_give(it));
        all.low == all.high
            || stalled.iter().any(|run| figure(run).is_none_or(|it| usual.is_timing(it)))
            || !disturbed.is_empty() && disturbed.iter().all(is_apart)
    })
}

/// The least and the most that a figure has been.
#[derive(Clone, Copy)]
struct Bounds {
    low: f64,
    high: f64,
}

impl Bounds {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let empty = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };
        values.fold(empty, |own, it| Self { low: own.low.min(it), high: own.high.max(it) })
    }

    /// By its value in a stalled run.
    fn is_timing(self, stalled: f64) -> bool {
        let Self { low, high } = self;
        let is_steady = high <= STEADY_FACTOR * low;
        low >= 0.0
            && (stalled > STEADY_FACTOR * high
                || is_steady && (stalled > STALLED_FACTOR * high || stalled < low / STALLED_FACTOR))
    }

    /// A figure that varies by over a hundredth, as timings do, may as well halve or double.
    fn could_give(self, value: f64) -> bool {
        let (Self { low, high }, spread) = (self, self.high - self.low);
        let [below, above] = match spread > 0.01 * high.abs() {
            true => [low.abs() / 2.0, high.abs()],
            false => [4.0 * spread; 2],
        };
        (low - below..=high + above).contains(&value)
    }
}

/// The system places the heap and the stack anew in each run.
fn is_no_address(word: &Word) -> bool {
    !matches!(word.text, [b'0', b'x', b'5' | b'7' | b'a' | b'f', rest @ ..] if rest.len() == 11)
}

/// The numbers of a line, with `1,204,000` and `0:01:07` as one each.
fn figures(line: &[u8]) -> Vec<f64> {
    let (words, mut found) = (words(line), Vec::new());
    for (at, word) in words.iter().enumerate() {
        let Some(value) = word.value() else { continue };
        let is_joined = at >= 2
            && words[at - 2].class == Class::Number
            && words[at - 2].last_digit().is_none()
            && words[at - 2].end() + 1 == word.start;
        let digits = word.text.iter().take_while(|it| it.is_ascii_digit()).count();
        match (found.last_mut().filter(|_| is_joined), words[at.saturating_sub(1)].text) {
            (Some(last), b":") => *last = *last * 60.0 + value,
            (Some(last), b"," | b"'" | b"_") if digits == 3 => *last = *last * 1000.0 + value,
            _ => found.push(value),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn harmless(repeated: [&str; 2], stalled: &str, disturbed: &str) -> bool {
        is_harmless(
            &repeated.map(str::as_bytes),
            &[stalled.as_bytes()],
            &[Some(disturbed.as_bytes())],
        )
    }

    #[test]
    fn a_timing_follows_a_delay_and_a_random_result_does_not() {
        assert!(harmless(["990,120 cycles", "1,020,003 cycles"], "4,100,000 cycles", "12 cycles"));
        assert!(harmless(["rate 41.5", "rate 40.1"], "rate 9.7", "rate 9000.0"));
        assert!(!harmless(["time 3.1411", "time 3.1420"], "time 3.1399", "time 0.0000"));
        assert!(!harmless(["0.51 s, 3.1411", "0.53 s, 3.1420"], "2.6 s, 3.1399", "0.01 s, 0.0"));
    }

    #[test]
    fn a_delay_reveals_both_whole_seconds_and_a_seed_by_the_second() {
        assert!(harmless(["took 0 s", "took 0 s"], "took 2 s", "took 0 s"));
        assert!(!harmless(["sum 5120", "sum 5120"], "sum 4711", "sum 0"));
    }

    #[test]
    fn what_the_loop_does_not_touch_may_vary() {
        assert!(harmless(["read in 0.20", "read in 0.22"], "read in 0.21", "read in 0.19"));
        assert!(harmless(["at 0x7ffd12345678", "at 0x7ffd87654321"], "at", "at"));
        assert!(!harmless(["hash 0x12ab", "hash 0x99cd"], "hash 0x1", "hash 0x0"));
    }
}
