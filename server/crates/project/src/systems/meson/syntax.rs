//! Reads a file of Meson's as statements of tokens, with each pair of brackets as one token.

use looplens_source::Span;

/// Brackets that are nested deeper stay single signs.
const DEEPEST: usize = 32;

pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

pub enum Kind {
    /// A name, a keyword, a number or an operator.
    Word(String),
    /// Without its quotes.
    Text(String),
    /// The opening bracket, and what is inside.
    Group(u8, Vec<Token>),
}

/// One of a call's arguments, or of a list's items.
pub struct Argument<'a> {
    pub keyword: Option<&'a str>,
    pub value: &'a [Token],
}

impl Token {
    /// Empty for another kind of token.
    pub fn word(&self) -> &str {
        if let Kind::Word(word) = &self.kind { word } else { "" }
    }

    pub fn text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text) } else { None }
    }

    pub fn opens_with(&self, bracket: u8) -> bool {
        matches!(self.kind, Kind::Group(own, _) if own == bracket)
    }

    pub fn inside(&self) -> &[Token] {
        if let Kind::Group(_, inside) = &self.kind { inside } else { &[] }
    }

    pub fn arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        let parts = self.inside().split(|token| token.word() == ",");
        parts.filter(|part| !part.is_empty()).map(|part| match part {
            [name, colon, value @ ..] if colon.word() == ":" => {
                Argument { keyword: Some(name.text().unwrap_or(name.word())), value }
            }
            value => Argument { keyword: None, value },
        })
    }

    pub fn argument(&self, keyword: &str) -> Option<&[Token]> {
        self.arguments().find(|it| it.keyword == Some(keyword)).map(|it| it.value)
    }
}

pub fn parse(text: &[u8]) -> Vec<Vec<Token>> {
    let (mut statements, mut tokens) = (Vec::new(), Vec::new());
    let mut open = Vec::<(usize, Vec<Token>)>::new();
    let mut at = if text.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 };
    while at < text.len() {
        let (length, margin) = token(&text[at..]);
        let span = Span::new(at, at + length);
        let inside = text.get(at + margin..span.end.saturating_sub(margin)).unwrap_or_default();
        let inside = || String::from_utf8_lossy(inside).into_owned();
        match text[at] {
            b'\n' if open.is_empty() && !tokens.is_empty() => {
                statements.push(std::mem::take(&mut tokens))
            }
            b'#' | b'\\' | b' ' | b'\t' | b'\r' | b'\n' => {}
            b'f' if text.get(at + 1) == Some(&b'\'') => {}
            b'\'' => tokens.push(Token { kind: Kind::Text(inside()), span }),
            b'(' | b'[' | b'{' if open.len() < DEEPEST => {
                open.push((at, std::mem::take(&mut tokens)))
            }
            b')' | b']' | b'}' => {
                if let Some((start, outer)) = open.pop() {
                    let kind = Kind::Group(text[start], std::mem::replace(&mut tokens, outer));
                    tokens.push(Token { kind, span: Span::new(start, span.end) });
                }
            }
            _ => tokens.push(Token { kind: Kind::Word(inside()), span }),
        }
        at = span.end;
    }
    statements.extend((open.is_empty() && !tokens.is_empty()).then_some(tokens));
    statements
}

/// The length of the first token, and that of the quote at each of its ends.
fn token(text: &[u8]) -> (usize, usize) {
    let line = || text.iter().position(|byte| *byte == b'\n').unwrap_or(text.len());
    match text {
        [b'#', ..] => (line(), 0),
        [b'\\', ..] => ((line() + 1).min(text.len()), 0),
        [b'\'', b'\'', b'\'', rest @ ..] => {
            (rest.windows(3).position(|it| it == b"'''").map_or(text.len(), |at| at + 6), 3)
        }
        [b'\'', ..] => {
            let mut at = 1;
            while at < text.len() && text[at] != b'\'' {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            ((at + 1).min(text.len()), 1)
        }
        [b'+' | b'=' | b'!' | b'<' | b'>', b'=', ..] => (2, 0),
        _ => (
            text.iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count().max(1),
            0,
        ),
    }
}

/// The statement's brackets, if it is a call of this function.
pub fn call_of<'a>(statement: &'a [Token], function: &str) -> Option<&'a Token> {
    if let [name, brackets] = statement {
        (name.word() == function).then_some(brackets)
    } else {
        None
    }
}
