//! Reads a `CMakeLists.txt` as a list of commands, without evaluating any.

use looplens_source::Span;

pub struct Command {
    /// In lower case.
    pub name: String,
    /// Parentheses among them are arguments too.
    pub arguments: Vec<Argument>,
    pub span: Span,
}

pub struct Argument {
    /// Without its quotes or brackets.
    pub text: String,
    pub is_quoted: bool,
    pub span: Span,
}

impl Command {
    /// An argument as it is written, or nothing.
    pub fn word(&self, number: usize) -> &str {
        self.arguments.get(number).map_or("", |argument| &argument.text)
    }
}

pub fn parse(text: &[u8]) -> Vec<Command> {
    let (mut commands, mut words, mut depth) = (Vec::new(), Vec::<Argument>::new(), 0usize);
    let mut at = if text.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 };
    while at < text.len() {
        let (length, margin) = token(&text[at..]);
        let (first, span) = (text[at], Span::new(at, at + length));
        let is_outermost = first == b'(' && depth == 0 || first == b')' && depth <= 1;
        if !is_outermost && first != b'#' && !first.is_ascii_whitespace() {
            let inside = text.get(at + margin..span.end.saturating_sub(margin)).unwrap_or_default();
            let text = String::from_utf8_lossy(inside).into_owned();
            words.push(Argument { text, is_quoted: margin > 0, span });
        } else if first == b')' {
            let mut words = words.drain(..);
            commands.extend(words.next().map(|name| Command {
                name: name.text.to_lowercase(),
                arguments: words.collect(),
                span: Span::new(name.span.start, span.end),
            }));
        }
        depth = (depth + usize::from(first == b'(')).saturating_sub(usize::from(first == b')'));
        at = span.end;
    }
    commands
}

/// The length of the first token, and that of the quote at each of its ends.
fn token(text: &[u8]) -> (usize, usize) {
    match text {
        [b'#', rest @ ..] => match bracket(rest) {
            Some((length, _)) => (length + 1, 0),
            None => (text.iter().position(|byte| *byte == b'\n').unwrap_or(text.len()), 0),
        },
        [b'"', rest @ ..] => ((until(rest, |byte| byte == b'"') + 2).min(text.len()), 1),
        _ => bracket(text).unwrap_or_else(|| {
            let mut is_in_quotes = false;
            let is_boundary = |byte: u8| {
                is_in_quotes = is_in_quotes != (byte == b'"') && byte != b'\n';
                !is_in_quotes && (byte.is_ascii_whitespace() || b"()#".contains(&byte))
            };
            (until(text, is_boundary).max(1), 0)
        }),
    }
}

/// The offset of the first such byte that no backslash escapes, or else of the end.
fn until(text: &[u8], mut is_last: impl FnMut(u8) -> bool) -> usize {
    let mut at = 0;
    while at < text.len() && !is_last(text[at]) {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

/// For `[==[ ... ]==]`, with any number of `=`.
fn bracket(text: &[u8]) -> Option<(usize, usize)> {
    let signs = text.strip_prefix(b"[")?.iter().take_while(|byte| **byte == b'=').count();
    let rest = text[signs + 1..].strip_prefix(b"[")?;
    let close = [b"]", &text[1..=signs], b"]"].concat();
    let inside = rest.windows(close.len()).position(|window| window == close);
    Some((inside.map_or(text.len(), |length| length + 2 * close.len()), close.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_brackets_and_comments_hide_what_is_in_them() {
        let text = "Set (a \"b\\\\\" \"\" [=[c)]]]=] -DX=\"d e\" # f)\n #[==[ g)\n]==] (h))\nend()";
        let commands = parse(text.as_bytes());
        assert_eq!(Vec::from_iter(commands.iter().map(|it| &*it.name)), ["set", "end"]);
        let words = Vec::from_iter(commands[0].arguments.iter().map(|it| &*it.text));
        assert_eq!(words, ["a", "b\\\\", "", "c)]]", "-DX=\"d e\"", "(", "h", ")"]);
    }
}
