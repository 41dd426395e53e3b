//! Reads a file without a preprocessor. Macros that are plain constants or types are expanded; the
//! other macros and all conditional code are marked as doubtful.

use looplens_ir::Site;
use looplens_source::{SourceFile, Span};
use rustc_hash::FxHashMap;

use super::lexer::{self, LineToken, TokenKind};
use super::{ParsedText, TokenOrigin};

const MAX_EXPANSION: usize = 64;
const TYPE_WORDS: [&str; 10] =
    ["char", "short", "int", "long", "signed", "unsigned", "float", "double", "size_t", "const"];

#[derive(Default)]
struct Reader {
    text: ParsedText,
    /// `None` for a macro that is not expanded.
    macros: FxHashMap<String, Option<String>>,
    /// For each open condition, whether it is more than an include guard.
    conditions: Vec<bool>,
}

pub(super) fn read(source: &SourceFile) -> ParsedText {
    let mut reader = Reader::default();
    reader.text.files.push(source.path().to_owned());
    let tokens = lexer::tokens(source.bytes());
    for (index, token) in tokens.iter().enumerate() {
        if token.kind == TokenKind::Directive {
            let next = tokens.get(index + 1).filter(|next| next.kind == TokenKind::Directive);
            let next = next.map(|next| lexer::words(source.slice(next.span)));
            reader.directive(source, token, &next.unwrap_or_default());
        } else {
            let touches = index > 0 && tokens[index - 1].span.end == token.span.start;
            reader.token(source, token, touches);
        }
    }
    reader.text
}

impl Reader {
    fn is_conditional(&self) -> bool {
        self.conditions.contains(&true)
    }

    fn directive(&mut self, source: &SourceFile, token: &LineToken, next: &[String]) {
        let line = source.slice(token.span);
        let words = lexer::words(line);
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["ifndef", guard] if next == ["define", guard] => self.conditions.push(false),
            ["if" | "ifdef" | "ifndef", ..] => self.conditions.push(true),
            ["endif", ..] => self.conditions.truncate(self.conditions.len().saturating_sub(1)),
            ["undef", name] => self.macros.extend([(name.to_owned(), None)]),
            ["define", name, ..] => {
                self.text.macros.extend(lexer::defined_macro(line));
                let expansion = self.expansion(&line[1..]).filter(|_| !self.is_conditional());
                self.macros.insert(name.to_owned(), expansion);
            }
            ["pragma", ..] => self.text.push_pragma(
                words[1..].to_vec(),
                Site { file: 0, line: token.line, span: token.span, verbatim: true },
            ),
            _ => {}
        }
    }

    /// The body of `define NAME body`, if it holds only numbers, operators, types and such macros.
    fn expansion(&self, definition: &[u8]) -> Option<String> {
        let tokens = lexer::tokens(definition);
        (tokens.get(2)?.span.start > tokens[1].span.end && tokens.len() < MAX_EXPANSION)
            .then_some(())?;
        let mut body = String::new();
        for pair in tokens[1..].windows(2) {
            let spelling = String::from_utf8_lossy(&definition[pair[1].span.range()]);
            body += if pair[0].span.end < pair[1].span.start { " " } else { "" };
            match pair[1].kind {
                TokenKind::Word if !TYPE_WORDS.contains(&&*spelling) => {
                    body += self.macros.get(&*spelling)?.as_deref()?
                }
                _ => body += &spelling,
            }
        }
        Some(body).filter(|body| body.len() < MAX_EXPANSION * 8 && !body.contains([';', '{', '}']))
    }

    fn token(&mut self, source: &SourceFile, token: &LineToken, touches: bool) {
        let known = self.macros.get(&*source.text(token.span));
        let origin =
            TokenOrigin { token: *token, file: 0, raw: token.span, opens: true, closes: true };
        let start = self.text.bytes.len();
        if let Some(Some(body)) = known {
            let parts = lexer::tokens(body.as_bytes());
            for (nth, part) in parts.iter().enumerate() {
                let touches = nth > 0 && parts[nth - 1].span.end == part.span.start;
                let (opens, closes) = (nth == 0, nth + 1 == parts.len());
                let origin = TokenOrigin { opens, closes, ..origin };
                self.text.push(body[part.span.range()].as_bytes(), touches, origin);
            }
        } else {
            self.text.push(source.slice(token.span), touches, origin);
        }
        if matches!(known, Some(None)) || self.is_conditional() {
            let end = self.text.bytes.len();
            self.text.doubts.push(Span::new(end.max(start + 1) - 1, end));
        }
    }
}
