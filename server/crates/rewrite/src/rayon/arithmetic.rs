//! Small sums and products, on their text.

use super::text::tight;

/// `code + amount`, worked out where the code ends in a number.
pub fn plus(code: &str, amount: i128) -> String {
    if let Ok(number) = code.parse::<i128>() {
        return (number + amount).to_string();
    }
    if amount == 0 {
        return code.to_owned();
    }
    let words: Vec<&str> = code.rsplitn(3, ' ').collect();
    let (base, known) = match (&words[..], words[0].parse::<i128>()) {
        _ if code.contains(['<', '>', '&', '|', '^']) => (tight(code), 0),
        ([_, "+", base], Ok(number)) => (base.to_string(), number),
        ([_, "-", base], Ok(number)) => (base.to_string(), -number),
        _ => (code.to_owned(), 0),
    };
    match known + amount {
        0 => base,
        sum @ 1.. => format!("{base} + {sum}"),
        sum => format!("{base} - {}", -sum),
    }
}

/// A range whose numbers were `usize` only because they were used as a subscript.
pub fn range_of_usize(start: &str, dots: &str, end: &str) -> String {
    let is_untyped = |bound: &str| !bound.contains(char::is_alphabetic) || bound.starts_with("0x");
    match is_untyped(start) && is_untyped(end) {
        true if start.parse::<u64>().is_ok() => format!("({start}_usize{dots}{end})"),
        true => format!("({} as usize{dots}{end})", tight(start)),
        false => format!("({start}{dots}{end})"),
    }
}

/// The two have the same factors.
pub fn same_product(a: &str, b: &str) -> bool {
    let factors = |code: &str| {
        let mut factors: Vec<String> =
            code.split('*').map(|factor| factor.replace(' ', "")).collect();
        factors.sort();
        factors
    };
    a == b || !a.contains(['+', '-', '/', '%', '(']) && factors(a) == factors(b)
}

/// A test of `end > start`. `w - 1 > 1` becomes `w > 2`, which cannot go below zero.
pub fn exceeds(end: &str, start: &str) -> String {
    if let Some(sequence) =
        end.strip_suffix(".len()").filter(|_| start == "0" && !end.contains(' '))
    {
        return format!("!{sequence}.is_empty()");
    }
    match end.rsplit_once(" - ").filter(|(_, taken)| !taken.contains([' ', ')', ']'])) {
        Some((whole, taken)) => match taken.parse() {
            Ok(taken) => format!("{whole} > {}", plus(start, taken)),
            Err(_) => format!("{whole} > {start} + {taken}"),
        },
        None => format!("{end} > {start}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_keep_their_meaning() {
        assert_eq!(plus("n - 1", 1), "n");
        assert_eq!(plus("2 * 3", -1), "2 * 3 - 1");
        assert_eq!(plus("n >> 1", 1), "(n >> 1) + 1");
        assert_eq!(plus("1 << n - 1", 1), "(1 << n - 1) + 1");
        assert_eq!(exceeds("w - 1", "1"), "w > 2");
        assert_eq!(exceeds("2 * (w - 1)", "0"), "2 * (w - 1) > 0");
    }
}
