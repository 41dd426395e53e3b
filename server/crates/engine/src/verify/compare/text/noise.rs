//! Tells a timing from a result, in a line that varies although the clocks are pinned. A program
//! can read the processor's counter or ask the kernel itself, for a time or for a seed.

use super::words::{Class, Word, shape, words};

/// A timing at least grows or shrinks by this factor when the loop is delayed.
const STALLED_FACTOR: f64 = 1.5;
/// Over the ordinary runs it stays within this one.
const STEADY_FACTOR: f64 = 3.0;

/// Each figure that varies among the `repeated` lines either follows the run's length, as the
/// `stalled` ones show, or stays as it is without the loop, as the `disturbed` ones do.
pub fn is_harmless(repeated: &[&[u8]], stalled: &[&[u8]], disturbed: &[Option<&[u8]>]) -> bool {
    let names = |line: &[u8]| shape(&Vec::from_iter(words(line).into_iter().filter(is_no_address)));
    let runs: Vec<_> = repeated.iter().map(|line| figures(line)).collect();
    let count = runs[0].len();
    if repeated.iter().any(|line| names(line) != names(repeated[0]))
        || runs.iter().any(|run| run.len() != count)
    {
        return false;
    }
    (0..count).all(|place| {
        let low = runs.iter().map(|run| run[place]).fold(f64::INFINITY, f64::min);
        let high = runs.iter().map(|run| run[place]).fold(f64::NEG_INFINITY, f64::max);
        let figure =
            |line: &[u8]| Some(figures(line)).filter(|it| it.len() == count).map(|it| it[place]);
        let is_timing = |line: &&[u8]| {
            low >= 0.0
                && (high <= STEADY_FACTOR * low || figure(line) > Some(STEADY_FACTOR * high))
                && figure(line)
                    .is_none_or(|it| it > STALLED_FACTOR * high || it < low / STALLED_FACTOR)
        };
        let spread = high - low;
        let margin = (4.0 * spread).max(if spread > 0.01 * high.abs() { low / 2.0 } else { 0.0 });
        let is_apart = |line: &Option<&[u8]>| {
            line.and_then(figure).is_some_and(|it| {
                (low - margin..=high + margin).contains(&it) && (it == 0.0) == (low == 0.0)
            })
        };
        spread == 0.0
            || stalled.iter().any(is_timing)
            || !disturbed.is_empty() && disturbed.iter().all(is_apart)
    })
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
    fn what_the_loop_does_not_touch_may_vary() {
        assert!(harmless(["read in 0.20", "read in 0.22"], "read in 0.21", "read in 0.19"));
        assert!(harmless(["at 0x7ffd12345678", "at 0x7ffd87654321"], "at", "at"));
        assert!(!harmless(["hash 0x12ab", "hash 0x99cd"], "hash 0x1", "hash 0x0"));
    }
}
