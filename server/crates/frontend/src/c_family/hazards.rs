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
    /// A `shared_ptr` may get a deleter.
    pub gives_deleters: bool,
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
            gives_deleters: (0..tokens.len()).any(|at| gives_deleter(&tokens[at..])),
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

/// `shared_ptr<T> owner(pointer, deleter)` or `reset(pointer, deleter)`. A function that returns one
/// has a type and a name for its last parameter, and is not taken for these.
fn gives_deleter(tokens: &[&[u8]]) -> bool {
    if !matches!(tokens, [b"shared_ptr", b"<", ..] | [b"reset", b"(", ..]) {
        return false;
    }
    let is_open = |it: &&[u8]| matches!(*it, b"(" | b"{");
    let Some(open) =
        tokens.iter().take_while(|it| !matches!(**it, b";" | b"=" | b")")).position(is_open)
    else {
        return false;
    };
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open) {
        match *token {
            b"(" | b"{" | b"[" => depth += 1,
            b")" | b"}" | b"]" if depth == 1 => return false,
            b")" | b"}" | b"]" => depth -= 1,
            b"," if depth == 1 => {
                let rest = &tokens[at + 1..];
                let name = rest
                    .iter()
                    .take_while(|it| !matches!(**it, b"(" | b"{" | b")" | b"," | b"[" | b"="));
                let is_word = |it: &[u8]| it[0].is_ascii_alphabetic() || it[0] == b'_';
                return !matches!(Vec::from_iter(name)[..], [.., before, last]
                    if is_word(last) && (is_word(before) || rest[0] != b"&" && matches!(*before, b"&" | b"*" | b">")));
            }
            _ => {}
        }
    }
    false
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

#[cfg(test)]
mod tests {
    use looplens_source::c_text::tokens;

    use super::*;

    #[test]
    fn a_deleter_is_told_from_a_second_parameter() {
        let gives = |text: &str| {
            let all = tokens(text.as_bytes()).map(|(_, span)| &text.as_bytes()[span.range()]);
            gives_deleter(&Vec::from_iter(all))
        };
        assert!(gives("shared_ptr<T>(new T{1, 2}, [](T *it) { pool.push_back(it); })"));
        assert!(
            gives("shared_ptr<T> owner(&item, &release);") && gives("reset(item, Pool::Return())")
        );
        assert!(!gives("shared_ptr<T> make(int rows, const Size &size) {"));
        assert!(!gives("shared_ptr<T> owner(new T(1, 2));") && !gives("shared_ptr<T> a, int b)"));
    }
}
