//! Pieces of Rust, as text: their words, their parentheses, and small sums and products.

/// Indents every line but the first and the empty ones.
pub fn indent_rest(text: &str, by: &str) -> String {
    let mut lines = text.split('\n');
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |all, line| format!("{all}\n{}{line}", if line.is_empty() { "" } else { by }))
}

/// The identifiers and numbers in a piece of code, each with its offset.
pub fn words(code: &str) -> impl Iterator<Item = (usize, &str)> {
    let pieces =
        code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    pieces.map(move |word| (word.as_ptr() as usize - code.as_ptr() as usize, word))
}

/// The names that are written as variables are, and not as constants.
pub fn variables(code: &str) -> impl Iterator<Item = (usize, &str)> {
    names(code).filter(|(_, word)| !word.starts_with(char::is_uppercase))
}

/// The words that can be variables or constants: not a field, a method, a number or a cast.
pub fn names(code: &str) -> impl Iterator<Item = (usize, &str)> {
    words(code).filter(move |(at, word)| {
        let (before, after) = (&code[..*at], &code[at + word.len()..]);
        let is_member = before.ends_with('.') && !before.ends_with("..") || before.ends_with("::");
        let is_type = before.trim_end().ends_with(" as") || after.starts_with("::");
        word.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && *word != "as"
            && !is_member
            && !is_type
    })
}

/// The length of the string, character or comment with which the code starts.
fn literal_length(code: &str) -> Option<usize> {
    let up_to = |from: usize, end: &str| Some(from + code.get(from..)?.find(end)? + end.len());
    let hashes = code.bytes().skip(1).take_while(|it| *it == b'#').count();
    match code.as_bytes() {
        [b'/', b'/', ..] => up_to(2, "\n"),
        [b'/', b'*', ..] => up_to(2, "*/"),
        [b'r', rest @ ..] if rest.get(hashes) == Some(&b'"') => {
            up_to(hashes + 2, &format!("\"{}", "#".repeat(hashes)))
        }
        [b'"', rest @ ..] => {
            let mut is_escaped = false;
            let ends = |byte: &u8| {
                let ends = *byte == b'"' && !is_escaped;
                is_escaped = *byte == b'\\' && !is_escaped;
                ends
            };
            Some(rest.iter().position(ends)? + 2)
        }
        [b'\'', b'\\', ..] => up_to(3, "'"),
        [b'\'', ..] => code.char_indices().nth(2).filter(|it| it.1 == '\'').map(|it| it.0 + 1),
        _ => None,
    }
}

/// The characters outside all brackets, with their offsets. A closing bracket counts as outside, and
/// a literal or a comment as its first character.
fn outermost(code: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut resumes) = (0, 0);
    code.char_indices().filter(move |&(at, c)| {
        if at < resumes {
            return false;
        }
        resumes = at + literal_length(&code[at..]).unwrap_or(0);
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        depth <= 0
    })
}

/// Ready to end a block, where an `if` or a `match` that comes first would be a statement of its own.
pub fn tail(code: String) -> String {
    let first = words(&code).next().filter(|(at, _)| *at == 0).map(|(_, word)| word);
    let opens = code.starts_with(['{', '\''])
        || matches!(first, Some("if" | "match" | "unsafe" | "loop" | "const"));
    let goes_on = outermost(&code).any(|(at, c)| {
        let rest = || code[at + 1..].trim_start();
        c == '}' && !rest().is_empty() && !rest().starts_with("else")
    });
    if opens && goes_on { format!("({code})") } else { code }
}

/// Ready to stand before a `.`, or beside any operator.
pub fn tight(code: &str) -> String {
    let is_tight = outermost(code).all(|(at, c)| {
        let is_gap = c.is_whitespace() && code[at..].trim_start().starts_with('.');
        !code[at..].starts_with("..") && (c.is_alphanumeric() || is_gap || "_.:!)]".contains(c))
    });
    if is_tight && !code.starts_with('!') { code.to_owned() } else { format!("({code})") }
}

/// A pattern, ready to stand between the bars of a closure.
pub fn parameter(pattern: String) -> String {
    if outermost(&pattern).any(|(_, c)| c == '|') { format!("({pattern})") } else { pattern }
}

pub fn tuple(parts: &[String]) -> String {
    match parts {
        [only] => only.clone(),
        _ => format!("({})", parts.join(", ")),
    }
}

/// Without the parentheses round all of it, which the compiler would warn of in an argument.
pub fn bare(code: &str) -> &str {
    let inner = code.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    inner.filter(|_| outermost(code).count() == 1).unwrap_or(code)
}

/// Computing this size or test may panic: it does more than add, multiply, compare and ask for lengths.
pub fn may_fail(code: &str) -> bool {
    let plain = code.replace(".len()", "").replace(".is_empty()", "").replace("..=", " ");
    let is_harmless = |(at, c): (usize, char)| match c {
        '(' => !plain[..at].ends_with(|it: char| it.is_alphanumeric() || "_>".contains(it)),
        _ => c.is_alphanumeric() || c.is_whitespace() || "_.:+*>=!)".contains(c),
    };
    !plain.char_indices().all(is_harmless)
}

/// One path is the other, or leads through it.
pub fn overlap(a: &str, b: &str) -> bool {
    let leads = |short: &str, long: &str| {
        long.strip_prefix(short).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    leads(a, b) || leads(b, a)
}

/// It may have an operator that binds less tightly than `+`.
fn is_loose(code: &str) -> bool {
    code.contains(['<', '>', '&', '|', '^'])
}

/// Ready to stand beside a `+` or a `-`.
pub fn summand(code: &str) -> String {
    if is_loose(code) { tight(code) } else { code.to_owned() }
}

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
        _ if is_loose(code) => (tight(code), 0),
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
        factors.retain(|factor| !factor.is_empty());
        factors.sort();
        factors
    };
    a == b || !a.contains(['+', '-', '/', '%', '(']) && factors(a) == factors(b)
}

/// A test of `end > start`. `w - 1 > 1` becomes `w > 2`, which cannot go below zero.
pub fn exceeds(end: &str, start: &str) -> String {
    let is_last_term = |(_, taken): &(&str, &str)| {
        !is_loose(end) && !taken.contains([' ', ')', ']', '}', '+', '-'])
    };
    match end.rsplit_once(" - ").filter(is_last_term) {
        Some((whole, taken)) => match taken.parse() {
            Ok(taken) => format!("{whole} > {}", plus(start, taken)),
            Err(_) => format!("{whole} > {} + {taken}", summand(start)),
        },
        None => format!("{} > {}", summand(end), summand(start)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_literals_and_comments_do_not_count() {
        for call in [
            "f('(')",
            r#"f("\"(")"#,
            r##"f(r#""("#)"##,
            r"f('\'', '[')",
            "f(/* ( */)",
            "f::<'a>(1)",
        ] {
            assert_eq!(tight(&format!("{call} && b")), format!("({call} && b)"));
        }
        assert_eq!(tight("line.ends_with(')')"), "line.ends_with(')')");
    }

    #[test]
    fn only_a_value_that_goes_on_after_its_block_is_parenthesised() {
        for whole in ["if a { 1 } else { 2 }", "iffy { a }.b", "2 * match a { _ => 1 } + 1"] {
            assert_eq!(tail(whole.into()), whole);
        }
        assert_eq!(tail("{ a } - { b }".into()), "({ a } - { b })");
    }

    #[test]
    fn sums_keep_their_meaning() {
        assert_eq!(plus("n - 1", 1), "n");
        assert_eq!(plus("2 * 3", -1), "2 * 3 - 1");
        assert_eq!(plus("n >> 1", 1), "(n >> 1) + 1");
        assert_eq!(plus("1 << n - 1", 1), "(1 << n - 1) + 1");
        assert_eq!(exceeds("w - 1", "1"), "w > 2");
        assert_eq!(exceeds("2 * (w - 1)", "0"), "2 * (w - 1) > 0");
        assert_eq!(exceeds("n - k+1", "0"), "n - k+1 > 0");
        assert_eq!(exceeds("1 << n - 1", "0"), "(1 << n - 1) > 0");
    }
}
