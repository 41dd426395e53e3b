//! Makes the text that is parsed, and maps it back to the file as saved.

mod align;
pub(crate) mod attributes;
mod braces;
mod comparisons;
mod expanded;
mod lexer;
mod limits;
mod marks;
mod pragmas;
mod raw;
mod repair;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::mem;
use std::path::PathBuf;

use looplens_ir::Site;
use looplens_ir::syntax::c_family::Macros;
use looplens_source::{Language, SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::CNode;
use attributes::Meaning;
pub(crate) use expanded::marker;
use lexer::LineToken;
pub use limits::Excess;
use limits::{MAX_TOKENS, too_deep};
use marks::{Attribute, Marks};

/// What stands for `typeof(…)` and its kin.
pub(crate) const COMPUTED_TYPE: &str = "typeof";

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
    /// Sorted spans that may not mean what they say: unexpanded macros and conditions.
    doubts: Vec<Span>,
    pub marks: Marks,
    /// Those that the user's files and flags define.
    pub macros: Macros,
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
        let attributes = text.blank_attributes();
        repair::respell_keywords(&mut text, language);
        let running_types = repair::blank_computed_types(&mut text);
        if language == Language::Cpp {
            repair::blank_stars(&mut text);
        } else {
            repair::join_complex_types(&mut text);
        }
        text.doubts.sort_unstable();
        let tree = repair::parse(&mut text, language);
        if let Some(site) = too_deep(&tree).map(|node| text.site(node.byte_range().into())) {
            return Err(Excess::Depth((site.file == 0).then_some(site.line)));
        }
        // A pragma may stand before something that has been blanked.
        for (offset, pragmas) in BTreeMap::from_iter(mem::take(&mut text.pragmas)) {
            let next = text.next_token(offset.min(text.bytes.len()));
            text.pragmas.entry(next).or_default().extend(pragmas);
        }
        text.marks = Marks::of(
            &text,
            CNode::root(&tree, &text.bytes),
            language == Language::Cpp,
            &attributes,
            &running_types,
        );
        Ok((text, tree))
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

    /// Blanks the attributes, on which the grammars stumble. Gives those that mark a construct.
    fn blank_attributes(&mut self) -> Vec<Attribute> {
        let (spans, tokens): (Vec<_>, Vec<_>) = self.tokens(Span::new(0, self.bytes.len())).unzip();
        let (mut blanked, mut found, mut index) = (Vec::new(), Vec::new(), 0);
        while index < tokens.len() {
            let Some((length, names)) = attributes::read(&tokens[index..]) else {
                index += 1;
                continue;
            };
            let span = Span::new(spans[index].start, spans[index + length - 1].end);
            found.extend(names.into_iter().map(|name| Attribute {
                span,
                name: name.to_owned(),
                meaning: attributes::meaning(name),
                text: self.bytes[span.range()].to_vec(),
            }));
            blanked.push(span);
            index += length;
        }
        blanked.into_iter().for_each(|span| self.bytes[span.range()].fill(b' '));
        found.retain(|attribute| {
            match attribute.meaning {
                Meaning::Harmless => {}
                Meaning::Optimize => self.optimize_options.extend(&attribute.text),
                Meaning::Packed => self.packed.push(self.previous_byte(attribute.span.start)),
                Meaning::Weak | Meaning::UsedUnseen | Meaning::Refused => return true,
            }
            false
        });
        found
    }

    /// Some token of the span hangs on the preprocessor, or is a name whose declaration is refused.
    pub fn has_doubt(&self, span: Span) -> bool {
        let next = self.doubts.partition_point(|doubt| doubt.start < span.start);
        self.doubts.get(next).is_some_and(|doubt| doubt.start < span.end)
            || self.marks.has_refused_declaration(span)
    }

    /// An attribute stands just before the token at this offset.
    pub fn follows_attribute(&self, offset: usize) -> bool {
        let before = self.origins_in(Span::new(self.previous_byte(offset), offset)).last();
        before.is_some_and(|it| self.bytes[it.token.span.start] == b' ')
    }

    /// The span with the keywords and attributes before it that were blanked, such as `register`.
    pub fn with_blanked_start(&self, span: Span) -> Span {
        let gap = Span::new((self.previous_byte(span.start) + 1).min(span.start), span.start);
        let first = self.origins_in(gap).iter().find(|it| it.token.span.start >= gap.start);
        Span::new(first.map_or(span.start, |it| it.token.span.start), span.end)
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

    /// The last byte before the offset that is no blank.
    fn previous_byte(&self, offset: usize) -> usize {
        self.bytes[..offset].trim_ascii_end().len().saturating_sub(1)
    }

    pub fn token_count(&self, span: Span) -> usize {
        self.origins_in(span).len()
    }

    /// The tokens of a span of the parsed text, but for those that have been blanked.
    pub fn tokens(&self, span: Span) -> impl DoubleEndedIterator<Item = (Span, &[u8])> {
        let spans = self.origins_in(span).iter().map(|origin| origin.token.span);
        let tokens = spans.map(|span| (span, self.bytes[span.range()].trim_ascii_end()));
        tokens.filter(|(_, token)| !token.is_empty())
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
