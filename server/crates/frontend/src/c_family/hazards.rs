//! Features that change the meaning of code far from where they stand, found by one scan of the tokens.

use looplens_source::Span;
use rustc_hash::FxHashSet;

use super::library;
use super::text::Text;

pub(super) struct Hazards<'t> {
    /// The program may read the `errno` that a mathematical function sets.
    pub watches_errno: bool,
    /// The words in the signatures of the user's operators, but for those that print.
    pub in_operators: FxHashSet<&'t [u8]>,
    pub overloads_comma: bool,
    pub has_explicit_instances: bool,
    /// The offsets of calls to the library that throw on bad input.
    pub throwing_calls: Vec<usize>,
}

impl<'t> Hazards<'t> {
    pub fn of(text: &'t Text) -> Self {
        let (spans, tokens): (Vec<Span>, Vec<&[u8]>) =
            text.tokens(Span::new(0, text.bytes.len())).unzip();
        let operators = (0..tokens.len()).filter(|at| tokens[*at] == b"operator");
        let signatures = operators.map(|at| {
            tokens[at + 1..].split(|token| matches!(*token, b"{" | b";")).next().unwrap_or_default()
        });
        let is_free = |signature: &&[&[u8]]| {
            !signature.contains(&&b"ostream"[..]) && !matches!(signature, [b"(" | b"[", ..])
        };
        let throws = |at: &usize| {
            matches!(
                tokens[*at..],
                [b"." | b">", b"at", b"(", ..] | [b"stoi" | b"stol" | b"stoul" | b"stod", ..]
            )
        };
        Self {
            watches_errno: library::watches_errno(&tokens),
            overloads_comma: tokens.windows(2).any(|pair| matches!(pair, [b"operator", b","])),
            has_explicit_instances: tokens.windows(3).any(|run| matches!(run, [b";" | b"}" | b"{" | b"extern", b"template", next] if *next != b"<")),
            in_operators: signatures.filter(is_free).flatten().copied().collect(),
            throwing_calls: (0..tokens.len()).filter(throws).map(|at| spans[at].start).collect(),
        }
    }
}
