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
    pub enums_with_base: FxHashSet<&'t [u8]>,
    pub has_explicit_instances: bool,
    /// The offsets of calls to the library that throw on bad input.
    pub throwing_calls: Vec<usize>,
    /// A process can tell in which order others sent their messages.
    pub has_side_channel: bool,
    /// A rank may be `MPI_PROC_NULL`.
    pub has_null_process: bool,
    pub handles_mpi_errors: bool,
    gotos: Vec<usize>,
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
            enums_with_base: tokens.windows(3).filter(|run| matches!(run, [b"enum", _, b":"])).map(|run| run[1]).collect(),
            has_explicit_instances: tokens.windows(3).any(|run| matches!(run, [b";" | b"}" | b"{" | b"extern", b"template", next] if *next != b"<")),
            in_operators: signatures.filter(is_free).flatten().copied().collect(),
            throwing_calls: (0..tokens.len()).filter(throws).map(|at| spans[at].start).collect(),
            has_side_channel: library::has_side_channel(&tokens),
            has_null_process: library::has_null_process(&tokens),
            handles_mpi_errors: tokens.contains(&&b"MPI_Comm_set_errhandler"[..]),
            gotos: (0..tokens.len()).filter(|at| tokens[*at] == b"goto").map(|at| spans[at].start).collect(),
        }
    }

    pub fn has_goto_in(&self, body: Span) -> bool {
        self.gotos.iter().any(|offset| body.contains(*offset))
    }
}
