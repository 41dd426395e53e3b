//! Finds the ends of brackets, statements and functions in a list of tokens that need not parse.

/// Each mark is a token of its own, so `==` is two.
pub type Tokens<'t> = [&'t [u8]];

pub fn is_name(token: &[u8]) -> bool {
    (token[0].is_ascii_alphabetic() || token[0] == b'_') && !is_literal(token)
}

pub fn is_literal(token: &[u8]) -> bool {
    token.ends_with(b"\"")
}

/// The name that is called at `at`. In a declaration such as `Grid grid(n)`, it is the variable.
pub fn callee<'t>(tokens: &Tokens<'t>, at: usize) -> Option<&'t str> {
    const NOT_CALLED: &str = "if while for switch return sizeof else do case catch throw \
        alignof decltype typeof __typeof__ __attribute__ __extension__ noexcept constexpr void \
        char short int long unsigned float double size_t";
    let [name, b"(", ..] = tokens[at..] else { return None };
    let name = str::from_utf8(name).ok().filter(|_| is_name(name))?;
    (!crate::c_family::models::lists(NOT_CALLED, name)).then_some(name)
}

/// The name at `at` is a member's, or is being declared.
pub fn is_not_the_librarys(tokens: &Tokens, at: usize) -> bool {
    match tokens[..at] {
        [.., b"."] | [.., b"-", b">"] => true,
        [.., b"return" | b"else" | b"do" | b"throw"] => false,
        [.., before] => is_name(before),
        [] => false,
    }
}

/// How many tokens there are up to the end of the bracket that the first one opens.
pub fn bracket_length(tokens: &Tokens) -> usize {
    let mut depth = 0;
    let closes = |token: &&[u8]| {
        depth += nesting(token);
        depth <= 0
    };
    tokens.iter().position(closes).map_or(tokens.len(), |last| last + 1)
}

fn nesting(token: &[u8]) -> i32 {
    match token {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" => -1,
        _ => 0,
    }
}

/// The length of a keyword with its parentheses, if the tokens open with one: `if (x)`.
pub fn header_length(tokens: &Tokens) -> Option<usize> {
    let open = match tokens {
        [b"if" | b"while" | b"for" | b"switch" | b"catch", b"(", ..] => 1,
        [b"if", b"constexpr", b"(", ..] => 2,
        _ => return None,
    };
    Some(open + bracket_length(&tokens[open..]))
}

/// The length of a label, if the tokens open with one.
pub fn label_length(tokens: &Tokens) -> Option<usize> {
    let is_alone = |at: &usize| {
        tokens[*at] == b":" && tokens[at - 1] != b":" && tokens.get(at + 1) != Some(&&b":"[..])
    };
    let last = match tokens {
        [b"case", ..] => (1..tokens.len()).find(is_alone),
        [name, _, ..] if is_name(name) => Some(1).filter(is_alone),
        _ => None,
    };
    last.map(|last| last + 1)
}

/// The length of the first statement. It is at least 1, unless there are no tokens.
pub fn statement_length(tokens: &Tokens) -> usize {
    let (mut at, mut open_ifs) = (0, 0);
    loop {
        let rest = &tokens[at..];
        if let Some(header) = header_length(rest) {
            open_ifs += usize::from(rest[0] == b"if");
            at += header;
        } else if let [b"do" | b"try" | b"else", ..] = rest {
            at += 1;
        } else {
            at += plain_length(rest);
            match tokens[at..] {
                [b"else", ..] if open_ifs > 0 => open_ifs -= 1,
                _ => return at,
            }
        }
    }
}

/// The length of a block, a label, or all up to a semicolon.
pub fn plain_length(tokens: &Tokens) -> usize {
    if let [b"{", ..] = tokens {
        return bracket_length(tokens);
    }
    let mut depth = 0;
    let ends = |token: &&[u8]| {
        depth += nesting(token);
        depth < 0 || depth == 0 && *token == b";"
    };
    label_length(tokens)
        .unwrap_or_else(|| tokens.iter().position(ends).map_or(tokens.len(), |last| last + 1))
}

/// The statements of a list, one by one.
pub fn statements<'s, 't>(mut tokens: &'s Tokens<'t>) -> impl Iterator<Item = &'s Tokens<'t>> {
    std::iter::from_fn(move || {
        let first = tokens.split_off(..statement_length(tokens))?;
        (!first.is_empty()).then_some(first)
    })
}

/// The last name and the body of each function that stands in no other. A constructor whose
/// initialisers have braces comes in several parts.
pub fn functions<'s, 't>(tokens: &'s Tokens<'t>) -> Vec<(&'t str, &'s Tokens<'t>)> {
    let (mut found, mut name, mut start, mut at) = (Vec::new(), "", 0, 0);
    while at < tokens.len() {
        let head = &tokens[start..at];
        match tokens[at] {
            b"(" => at += bracket_length(&tokens[at..]) - 1,
            b"{" if head.contains(&&b"("[..]) || matches!(head, [] | [b",", ..]) => {
                if !matches!(head, [] | [b"," | b"catch", ..]) {
                    name = (0..head.len()).find_map(|at| callee(head, at)).unwrap_or_default();
                }
                start = at + bracket_length(&tokens[at..]);
                found.push((name, &tokens[at..start]));
                at = start - 1;
            }
            b"{" | b"}" | b";" => start = at + 1,
            _ => {}
        }
        at += 1;
    }
    found
}
