//! Finds each expanded token of the main file in the text as saved.
//!
//! A word that is gone from its expanded line was a macro. With each macro call as a wildcard, the
//! saved line is a pattern that the expanded line must match:
//!
//! ```text
//! saved      x = AT(i) + N;
//! pattern    x = ····· + ·;      `AT` and `N` are not in the expanded line
//! expanded   x = a[i]  + 8;
//! ```
//!
//! So the four tokens of `a[i]` stand for `AT(i)`, and an edit may replace them only together.

use looplens_source::{SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{self, LineToken, TokenKind};
use super::{ParsedText, TokenOrigin};

const MAX_MATCH_STEPS: u32 = 20_000;

struct PatternPiece {
    span: Span,
    is_macro: bool,
}

pub(super) fn align(text: &mut ParsedText, source: &SourceFile, raw: &[LineToken]) {
    let mut by_line: FxHashMap<u32, Vec<usize>> = FxHashMap::default();
    for (index, origin) in
        text.origins.iter_mut().enumerate().filter(|(_, origin)| origin.file == 0)
    {
        by_line.entry(origin.token.line).or_default().push(index);
        // Until something better is known, a token stands for its whole line.
        origin.raw = source.line(origin.token.line).unwrap_or_default();
    }
    let raw: Vec<LineToken> =
        raw.iter().copied().filter(|token| token.kind != TokenKind::Directive).collect();
    let mut next = 0;
    while let Some(first) = raw.get(next) {
        let spelling = |index: &usize| &text.bytes[text.origins[*index].token.span.range()];
        let (mut pieces, mut last_line) = (Vec::new(), first.line);
        let (mut words, mut unread_line) = (FxHashSet::default(), first.line);
        while let Some(token) = raw.get(next).filter(|token| token.line <= last_line) {
            let lines = (unread_line..=token.line).filter_map(|line| by_line.get(&line));
            words.extend(lines.flatten().map(spelling));
            unread_line = token.line + 1;
            let is_macro =
                token.kind == TokenKind::Word && !words.contains(source.slice(token.span));
            next = if is_macro {
                lexer::past_parentheses(source.bytes(), &raw, next + 1).unwrap_or(next + 1)
            } else {
                next + 1
            };
            last_line = last_line.max(raw[next - 1].line);
            let span = Span::new(token.span.start, raw[next - 1].span.end);
            pieces.push(PatternPiece { span, is_macro });
        }
        let lines = (first.line..=last_line).filter_map(|line| by_line.get(&line));
        let indices = Vec::from_iter(lines.flatten().copied());
        let expanded: Vec<&[u8]> = indices.iter().map(spelling).collect();
        let mut counts = Vec::new();
        if matches(&pieces, &expanded, source, &mut counts, &mut { MAX_MATCH_STEPS }) {
            assign(&mut text.origins, &indices, &pieces, &counts);
        } else {
            // The two ends of the line can still be trusted.
            let same =
                |(piece, token): &(&PatternPiece, &&[u8])| source.slice(piece.span) == **token;
            let head = pieces.iter().zip(&expanded).take_while(same).count();
            let backwards = pieces[head..].iter().rev().zip(expanded[head..].iter().rev());
            let tail = backwards.take_while(same).count();
            assign(&mut text.origins, &indices, &pieces[..head], &vec![1; head]);
            let (indices, pieces) =
                (&indices[indices.len() - tail..], &pieces[pieces.len() - tail..]);
            assign(&mut text.origins, indices, pieces, &vec![1; tail]);
        }
    }
}

/// Gives each piece its number of tokens.
fn assign(
    origins: &mut [TokenOrigin],
    indices: &[usize],
    pieces: &[PatternPiece],
    counts: &[usize],
) {
    let mut indices = indices.iter();
    for (position, (piece, count)) in pieces.iter().zip(counts).enumerate() {
        // Where one macro ends and the next begins is a guess.
        let is_macro_at = |other: Option<usize>| {
            piece.is_macro
                && other.and_then(|other| pieces.get(other)).is_some_and(|other| other.is_macro)
        };
        for (nth, index) in indices.by_ref().take(*count).enumerate() {
            let opens = nth == 0 && !is_macro_at(position.checked_sub(1));
            let closes = nth + 1 == *count && !is_macro_at(Some(position + 1));
            origins[*index] = TokenOrigin { raw: piece.span, opens, closes, ..origins[*index] };
        }
    }
}

/// A macro takes the fewest tokens that it can with its parentheses balanced, and none only as a
/// last resort.
fn matches(
    pieces: &[PatternPiece],
    expanded: &[&[u8]],
    source: &SourceFile,
    counts: &mut Vec<usize>,
    steps: &mut u32,
) -> bool {
    let plain = pieces.iter().take_while(|piece| !piece.is_macro).count();
    let differs = |(piece, token): (&PatternPiece, &&[u8])| source.slice(piece.span) != *token;
    if plain > expanded.len() || pieces[..plain].iter().zip(expanded).any(differs) {
        return false;
    }
    let (Some(pieces), expanded) = (pieces.get(plain + 1..), &expanded[plain..]) else {
        counts.extend(std::iter::repeat_n(1, if expanded.len() == plain { plain } else { 0 }));
        return expanded.len() == plain;
    };
    let depths = expanded.iter().scan(0, |depth, token| {
        *depth +=
            i32::from(matches!(*token, b"(" | b"[")) - i32::from(matches!(*token, b")" | b"]"));
        (*depth >= 0).then_some(*depth)
    });
    let known = counts.len();
    let balanced = (1..).zip(depths).filter(|(_, depth)| *depth == 0).map(|(count, _)| count);
    for count in balanced.chain([0]) {
        *steps = steps.saturating_sub(1);
        counts.extend(std::iter::repeat_n(1, plain).chain([count]));
        if *steps > 0 && matches(pieces, &expanded[count..], source, counts, steps) {
            return true;
        }
        counts.truncate(known);
    }
    false
}
