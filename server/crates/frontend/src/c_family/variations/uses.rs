//! Finds the calls of macros that are in doubt, and what each has become in the output.
//!
//! The line of such a call is expanded here too. If that gives what the compiler gave, then each
//! token of the output can be counted to its call. Otherwise the whole line is in doubt.

use std::ops::Range;

use looplens_ir::Unsettled;
use looplens_source::{SourceFile, Span};

use super::expansion::{Context, Expansions, Piece, expand, words_of};
use super::macros::Macros;
use super::words::{
    UNKNOWN, Word, essence, is_restrict, is_string, lists, past_parentheses, spans, word,
};
use super::{Hidden, Variation, Variations};

/// One token, or a macro with the arguments that follow it.
struct Part {
    tokens: Range<usize>,
    lines: Range<u32>,
    is_macro: bool,
}

/// A stretch of a file between two directives.
pub struct Text<'s> {
    bytes: &'s [u8],
    tokens: Vec<Span>,
    parts: Vec<Part>,
}

impl<'s> Text<'s> {
    pub fn new(source: &'s SourceFile, span: Span, macros: &Macros) -> Self {
        let bytes = source.slice(span);
        let mut text = Self { bytes, tokens: spans(bytes), parts: Vec::new() };
        let (mut next, mut counted, mut line) = (0, 0, source.position(span.start).line);
        let mut line_of = |token: Span| {
            line += bytes[counted..token.start].iter().filter(|it| **it == b'\n').count() as u32;
            counted = token.start;
            line
        };
        while next < text.tokens.len() {
            let is_macro = macros.has(text.spelling(next));
            let following = (next + 1..text.tokens.len()).map(|index| text.spelling(index));
            let past =
                next + 1 + is_macro.then(|| past_parentheses(following)).flatten().unwrap_or(0);
            let lines = line_of(text.tokens[next])..line_of(text.tokens[past - 1]) + 1;
            text.parts.push(Part { tokens: next..past, lines, is_macro });
            next = past;
        }
        text
    }

    fn spelling(&self, index: usize) -> &'s str {
        str::from_utf8(&self.bytes[self.tokens[index].range()]).unwrap_or_default()
    }

    fn words(&self, part: &Part) -> Vec<Word> {
        self.tokens[part.tokens.clone()].iter().map(|span| word(self.bytes, *span)).collect()
    }

    /// For text that the compiler has skipped: adds it to the last of the hidden texts.
    pub fn hide(&self, macros: &mut Macros, hidden: &mut Hidden) {
        for part in &self.parts {
            let mut words = self.words(part);
            if part.is_macro {
                let Expansions { all, is_cut_short, .. } = expand(macros, &words, Context::Code);
                hidden.extra.extend(all[1..].iter().flat_map(|it| words_of(it)));
                hidden.extra.extend(if is_cut_short { &words[..] } else { &[] }.iter().cloned());
                words = words_of(&all[0]);
            }
            hidden.texts.last_mut().into_iter().for_each(|text| text.append(&mut words));
        }
    }

    /// For text that the compiler has kept. `span_of` finds lines in the output.
    pub fn find_variations(
        &self,
        macros: &mut Macros,
        output: &[u8],
        span_of: impl Fn(Range<u32>) -> Span,
        found: &mut Variations,
    ) {
        for line in self.parts.chunk_by(|a, b| b.lines.start < a.lines.end) {
            if !line.iter().any(|part| self.may_vary(part, macros)) {
                continue;
            }
            let expansions = Vec::from_iter(line.iter().map(|part| self.expansions(part, macros)));
            let shown = span_of(line[0].lines.start..line[line.len() - 1].lines.end);
            let seen = Vec::from_iter(expansions.iter().map(|it| without_pragmas(&it.all[0])));
            let tokens = find_in_output(&seen.concat(), output, shown);
            let mut next = 0;
            for (expansions, seen) in expansions.iter().zip(&seen) {
                let own = tokens.as_ref().map(|tokens| &tokens[next..=next + seen.len()]);
                next += seen.len();
                let has_pragma = output[shown.range()].windows(7).any(|it| it == b"#pragma");
                note(expansions, seen, own.ok_or(shown), has_pragma, found);
            }
        }
    }

    fn may_vary(&self, part: &Part, macros: &mut Macros) -> bool {
        let mut words = part.tokens.clone().map(|index| self.spelling(index));
        part.is_macro
            && (macros.has_doubts() && words.any(|word| macros.has(word) && macros.may_vary(word))
                || self.vanishing_effect(part, macros).is_some())
    }

    /// An assertion that changes a variable does so only without `NDEBUG`.
    fn vanishing_effect(&self, part: &Part, macros: &mut Macros) -> Option<Unsettled> {
        let mut words = part.tokens.clone().map(|index| self.spelling(index));
        let changes = |word| lists("= ++ -- += -= *= /= %= &= |= ^= <<= >>=", word);
        (words.next() == Some("assert") && words.any(changes))
            .then(|| macros.tested(&"NDEBUG".into()).cause.clone())?
    }

    fn expansions(&self, part: &Part, macros: &mut Macros) -> Expansions {
        let mut expansions = expand(macros, &self.words(part), Context::Code);
        if let Some(cause) = self.vanishing_effect(part, macros) {
            expansions.all.push(Vec::new());
            expansions.cause = Some(cause);
        }
        expansions
    }
}

/// The compiler makes directives of them.
fn without_pragmas(pieces: &[Piece]) -> Vec<&Piece> {
    let (mut kept, mut rest) = (Vec::new(), pieces);
    while let [first, after @ ..] = rest {
        let is_pragma = &*first.word == "_Pragma";
        let arguments =
            is_pragma.then(|| past_parentheses(after.iter().map(|it| &*it.word))).flatten();
        kept.extend((!is_pragma).then_some(first));
        rest = &after[arguments.unwrap_or(0)..];
    }
    kept
}

/// The offset of each piece, and then that of the end.
fn find_in_output(pieces: &[&Piece], output: &[u8], shown: Span) -> Option<Vec<usize>> {
    let text = &output[shown.range()];
    let tokens = spans(text);
    let agrees = |(piece, token): (&&Piece, &Span)| {
        piece.word.as_bytes() == &text[token.range()]
            || is_string(&piece.word)
            || lists("__LINE__ __FILE__ __COUNTER__ __DATE__ __TIME__", &piece.word)
    };
    (tokens.len() == pieces.len() && pieces.iter().zip(&tokens).all(agrees))
        .then(|| tokens.iter().map(|token| shown.start + token.start).chain([shown.end]).collect())
}

/// `offsets` are those of the `seen` pieces and of what follows, or else the span of their line.
fn note(
    expansions: &Expansions,
    seen: &[&Piece],
    offsets: Result<&[usize], Span>,
    has_pragma: bool,
    found: &mut Variations,
) {
    let mut texts = Vec::from_iter(expansions.all.iter().map(|it| words_of(it)));
    let tags = |pieces: &[Piece]| {
        Vec::from_iter(pieces.iter().filter_map(|it| Some(it.number.clone()?.0)))
    };
    let is_same = |(text, pieces): (&Vec<Word>, &Vec<Piece>)| {
        essence(text) == essence(&texts[0]) && tags(pieces) == tags(&expansions.all[0])
    };
    let differs = expansions.is_cut_short || !texts.iter().zip(&expansions.all).all(is_same);
    let restricts = |text: &[Word]| text.iter().filter(|it| is_restrict(it)).count();
    let may_lose_restrict = texts.iter().any(|text| restricts(text) < restricts(&texts[0]));
    let mut pragmas = Vec::from_iter(
        texts.iter().flatten().find(|it| !has_pragma && &***it == "_Pragma").cloned(),
    );
    let hints_only = |word: &Word| is_string(word) && word.len() > 2 && !word.contains("omp");
    pragmas.retain(|_| !texts.iter().flatten().any(hints_only));
    let number_cause = || seen.iter().find_map(|it| Some(it.number.clone()?.1));
    let (shown, cause) = match offsets {
        Ok(offsets) => {
            for (piece, offset) in seen.iter().zip(offsets) {
                found
                    .numbers
                    .extend(piece.number.clone().map(|(name, cause)| (*offset, name, cause)));
                found
                    .restricts
                    .extend((may_lose_restrict && is_restrict(&piece.word)).then_some(*offset));
            }
            let cause = expansions.cause.clone().filter(|_| differs || !pragmas.is_empty());
            (Span::new(offsets[0], offsets[seen.len()]), cause)
        }
        Err(line) => (
            line,
            expansions.cause.clone().filter(|_| differs || may_lose_restrict).or_else(number_cause),
        ),
    };
    let Some(cause) = cause else { return };
    texts.remove(0);
    let is_open = expansions.is_cut_short
        || offsets.is_err()
        || texts.iter().flatten().any(|it| &**it == UNKNOWN);
    let hidden = Hidden { texts, extra: Vec::new(), is_open, pragmas };
    found.all.push(Variation { cause, shown, hidden, is_macro: true });
}
