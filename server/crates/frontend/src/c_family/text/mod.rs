//! Makes the text that is parsed, and maps it back to the file as saved.

mod align;
mod comparisons;
mod expanded;
mod lexer;
mod limits;
mod raw;
mod repair;

#[cfg(test)]
mod tests;

use std::path::PathBuf;

use looplens_ir::Site;
use looplens_source::{Language, SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use expanded::marker;
use lexer::LineToken;
pub use limits::Excess;
use limits::{MAX_TOKENS, too_deep};

/// What stands for `typeof(…)` and its kin.
pub(crate) const COMPUTED_TYPE: &str = "typeof";

/// The attributes that change what a declaration means.
const MEANINGFUL: &[&str] =
    &["cleanup", "vector_size", "ext_vector_type", "may_alias", "mode", "alias", "weak"];

/// Where one token of the parsed text comes from.
#[derive(Clone, Copy)]
struct TokenOrigin {
    /// The token, in the parsed text.
    token: LineToken,
    file: u32,
    /// The same token in the main file, or the macro call that made it.
    raw: Span,
    /// It is the first, or the last, of the tokens that `raw` stands for.
    opens: bool,
    closes: bool,
}

pub(crate) struct Pragma {
    /// What follows `#pragma`.
    pub words: Vec<String>,
    pub site: Site,
}

/// Code without directives, comments or system headers.
#[derive(Default)]
pub(crate) struct ParsedText {
    pub bytes: Vec<u8>,
    pub files: Vec<PathBuf>,
    pub is_expanded: bool,
    origins: Vec<TokenOrigin>,
    /// The offset of each token in the preprocessor's output.
    in_output: Vec<usize>,
    /// By the offset of the token that follows them.
    pub pragmas: FxHashMap<usize, Vec<Pragma>>,
    /// Sorted spans that may not mean what they say: unexpanded macros and conditions, some
    /// attributes.
    doubts: Vec<Span>,
    /// Sorted offsets of the tokens that a `packed` attribute follows.
    packed: Vec<usize>,
    /// Offsets of braces that the user wrote as parentheses.
    pub parenthesised: FxHashSet<usize>,
    /// The blanked stars of each `new T*[n]`, by the offset of its `new`.
    pub stars: FxHashMap<usize, usize>,
    /// The text of every pragma and attribute that sets flags of the compiler.
    pub optimize_options: Vec<u8>,
}

impl ParsedText {
    pub fn parse(
        source: &SourceFile,
        language: Language,
        expanded: Option<&[u8]>,
    ) -> Result<(Self, tree_sitter::Tree), Excess> {
        let mut text = match expanded {
            Some(expanded) => expanded::read(source, expanded),
            None => raw::read(source),
        };
        if text.origins.len() == MAX_TOKENS {
            return Err(Excess::Tokens);
        }
        text.blank_extensions();
        repair::blank_computed_types(&mut text);
        if language == Language::Cpp {
            repair::blank_stars(&mut text);
        } else {
            repair::join_complex_types(&mut text);
        }
        text.doubts.sort_unstable();
        let tree = repair::parse(&mut text, language);
        match too_deep(&tree).map(|node| text.site(node.byte_range().into())) {
            Some(site) => Err(Excess::Depth((site.file == 0).then_some(site.line))),
            None => Ok((text, tree)),
        }
    }

    /// Appends a token. Tokens that touched go on touching, since `+=` is two of them.
    fn push(&mut self, spelling: &[u8], touches: bool, mut origin: TokenOrigin) {
        if self.origins.len() == MAX_TOKENS {
            return;
        }
        if !touches {
            let is_new_line =
                self.origins.last().is_some_and(|last| last.token.line != origin.token.line);
            self.bytes.push(if is_new_line { b'\n' } else { b' ' });
        }
        origin.token.span = Span::new(self.bytes.len(), self.bytes.len() + spelling.len());
        self.bytes.extend(spelling);
        self.origins.push(origin);
    }

    /// Records a pragma before the token that is pushed next.
    fn push_pragma(&mut self, words: Vec<String>, site: Site) {
        if words.iter().any(|word| word == "optimize") {
            self.optimize_options.extend(words.concat().bytes());
        }
        self.pragmas.entry(self.bytes.len() + 1).or_default().push(Pragma { words, site });
    }

    /// Blanks the attributes and GNU keywords that the grammars stumble on.
    fn blank_extensions(&mut self) {
        let tokens: Vec<LineToken> = self.origins.iter().map(|origin| origin.token).collect();
        for (index, token) in tokens.iter().enumerate() {
            let word = &mut self.bytes[token.span.range()];
            match &*word {
                b"_Thread_local" => word.copy_from_slice(b"thread_local "),
                // The grammars take `__real__ z = 1;` for a declaration.
                b"__real__" | b"__imag__" | b"__real" | b"__imag" => self.doubts.push(token.span),
                b"__extension__" | b"__inline" | b"__inline__" | b"register" => word.fill(b' '),
                b"__attribute__" | b"__declspec" | b"alignas" | b"_Alignas" => {
                    if let Some(past) = lexer::past_parentheses(&self.bytes, &tokens, index + 1) {
                        self.blank_attribute(&tokens, index, past);
                    }
                }
                _ => {}
            }
        }
    }

    /// Blanks the tokens from `first` up to `past`, and keeps what they say.
    fn blank_attribute(&mut self, tokens: &[LineToken], first: usize, past: usize) {
        let span = Span::new(tokens[first].span.start, tokens[past - 1].span.end);
        let attribute = &self.bytes[span.range()];
        if attribute.windows(8).any(|word| word == b"optimize") {
            self.optimize_options.extend(attribute);
        }
        if attribute.windows(6).any(|word| word == b"packed") {
            let before = self.bytes[..span.start].trim_ascii_end();
            self.packed.push(before.len().saturating_sub(1));
        }
        let word = |token: &LineToken| String::from_utf8_lossy(&self.bytes[token.span.range()]);
        if tokens[first..past].iter().any(|it| MEANINGFUL.contains(&word(it).trim_matches('_'))) {
            // The tokens on both sides, one of which belongs to the declaration.
            let before = tokens[first.saturating_sub(1)];
            let after = tokens.get(past).map_or(span, |token| token.span);
            let is_first = matches!(&*word(&before), ";" | "{" | "}");
            self.doubts.push(if is_first { after } else { before.span });
        }
        self.bytes[span.range()].fill(b' ');
    }

    pub fn has_doubt(&self, span: Span) -> bool {
        let next = self.doubts.partition_point(|doubt| doubt.start < span.start);
        self.doubts.get(next).is_some_and(|doubt| doubt.start < span.end)
    }

    /// A `packed` attribute stands in the span, or just after it.
    pub fn is_packed(&self, span: Span) -> bool {
        let next = self.packed.partition_point(|offset| *offset < span.start);
        self.packed.get(next).is_some_and(|offset| *offset < span.end)
    }

    fn origins_in(&self, span: Span) -> &[TokenOrigin] {
        let first = self.origins.partition_point(|origin| origin.token.span.end <= span.start);
        // No more tokens lie in a span than it has bytes.
        let near = &self.origins[first..self.origins.len().min(first + span.range().len() + 1)];
        &near[..near.partition_point(|origin| origin.token.span.start < span.end)]
    }

    /// Where the first token at or after an offset of the preprocessor's output is.
    pub fn parsed_offset(&self, in_output: usize) -> usize {
        let next = self.origins.get(self.in_output.partition_point(|own| *own < in_output));
        self.next_token(next.map_or(self.bytes.len(), |origin| origin.token.span.start))
    }

    /// The offset, or that of the first token after it which has not been blanked.
    pub fn next_token(&self, offset: usize) -> usize {
        self.bytes.len() - self.bytes[offset..].trim_ascii_start().len()
    }

    pub fn token_count(&self, span: Span) -> usize {
        self.origins_in(span).len()
    }

    /// The tokens of a span of the parsed text.
    pub fn tokens(&self, span: Span) -> impl DoubleEndedIterator<Item = (Span, &[u8])> {
        self.origins_in(span)
            .iter()
            .map(|origin| (origin.token.span, &self.bytes[origin.token.span.range()]))
    }

    /// The tokens of a span that the saved file does not show there.
    pub fn tokens_from_macros<'s>(
        &'s self,
        span: Span,
        source: &'s SourceFile,
    ) -> impl Iterator<Item = &'s [u8]> {
        let spellings = self.origins_in(span).iter().filter(|origin| origin.file == 0);
        let spellings = spellings.map(|it| (&self.bytes[it.token.span.range()], it.raw));
        spellings.filter(|(word, raw)| *word != source.slice(*raw)).map(|(word, _)| word)
    }

    pub fn site(&self, span: Span) -> Site {
        let origins = self.origins_in(span);
        let (Some(first), Some(last)) = (origins.first(), origins.last()) else {
            // Something that is missing stands where the token before it does.
            let before = self.origins_in(Span::new(0, span.start)).last();
            return before.map_or_else(Site::default, |before| Site {
                verbatim: false,
                ..self.site(before.token.span)
            });
        };
        let is_whole = first.file == 0 && last.file == 0 && first.raw.start <= last.raw.start;
        let span = if is_whole { Span::new(first.raw.start, last.raw.end) } else { first.raw };
        Site {
            file: first.file,
            line: first.token.line,
            span,
            verbatim: is_whole && first.opens && last.closes,
        }
    }

    /// Nothing of a macro's expansion comes before the span.
    pub fn opens_its_text(&self, span: Span) -> bool {
        self.origins_in(span).first().is_some_and(|first| first.file == 0 && first.opens)
    }
}
