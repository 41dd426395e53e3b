//! Features that change the meaning of code far from where they stand, found by one scan of the
//! tokens.

use looplens_source::Span;
use rustc_hash::FxHashSet;

use super::models;
use super::text::ParsedText;

pub struct Hazards<'t> {
    /// The words in the signatures of the user's operators, but for those that print.
    pub in_operators: FxHashSet<&'t [u8]>,
    pub overloads_comma: bool,
    pub enums_with_base: FxHashSet<&'t [u8]>,
    pub has_explicit_instances: bool,
    /// A rank may be `MPI_PROC_NULL`.
    pub has_null_process: bool,
    gotos: Vec<usize>,
}

impl<'t> Hazards<'t> {
    pub fn of(text: &'t ParsedText) -> Self {
        let (spans, tokens): (Vec<Span>, Vec<&[u8]>) =
            text.tokens(Span::new(0, text.bytes.len())).unzip();
        let offsets = |starts: fn(&[&[u8]]) -> bool| {
            (0..tokens.len())
                .filter(|at| starts(&tokens[*at..]))
                .map(|at| spans[at].start)
                .collect()
        };
        let has_any = |words: &str| {
            let words = Vec::from_iter(words.split(' ').map(str::as_bytes));
            tokens.iter().any(|token| words.contains(token))
        };
        let enums_with_base = tokens.windows(3).filter(|run| matches!(run, [b"enum", _, b":"]));
        Self {
            overloads_comma: tokens.windows(2).any(|pair| matches!(pair, [b"operator", b","])),
            enums_with_base: enums_with_base.map(|run| run[1]).collect(),
            has_explicit_instances: tokens.windows(3).any(is_explicit_instance),
            in_operators: words_in_operators(&tokens),
            has_null_process: has_any(models::mpi::NULL_PROCESS) || has_any("MPI_Cart_shift"),
            gotos: offsets(|rest| rest[0] == b"goto"),
        }
    }

    pub fn has_goto_in(&self, body: Span) -> bool {
        self.gotos.iter().any(|offset| body.contains(*offset))
    }
}

fn is_explicit_instance(run: &[&[u8]]) -> bool {
    matches!(run, [b";" | b"}" | b"{" | b"extern", b"template", next] if *next != b"<")
}

fn words_in_operators<'t>(tokens: &[&'t [u8]]) -> FxHashSet<&'t [u8]> {
    let operators = (0..tokens.len()).filter(|at| tokens[*at] == b"operator");
    let signatures =
        operators.filter_map(|at| tokens[at + 1..].split(|it| matches!(*it, b"{" | b";")).next());
    let is_free = |signature: &&[&[u8]]| {
        !signature.contains(&&b"ostream"[..]) && !matches!(signature, [b"(" | b"[", ..])
    };
    signatures.filter(is_free).flatten().copied().collect()
}
