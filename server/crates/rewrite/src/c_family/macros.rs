//! Keeps the program's macros from expanding the words that a fix adds.
//!
//! Compilers expand macros in an OpenMP pragma. So under `#define max 1000`, the macro is put
//! aside for that one line:
//!
//! ```c
//! #pragma push_macro("max")
//! #undef max
//! #pragma omp parallel for reduction(max:best)
//! #pragma pop_macro("max")
//! ```

use std::collections::BTreeSet;

use looplens_ir::syntax::c_family::MacroKind;
use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, Span};

use super::c_loop::CLoop;
use crate::fix::{Refusal, refuse};

/// The first words in the parentheses of these clauses are OpenMP's own, up to a colon or a comma.
const CLAUSES_WITH_KEYWORDS: [&str; 4] = ["reduction", "schedule", "map", "defaultmap"];

pub fn shield(c_loop: &CLoop, mut edits: Vec<Edit>) -> Result<Vec<Edit>, Refusal> {
    for edit in edits.iter_mut().filter(|_| !c_loop.unit.syntax.macros.is_empty()) {
        check_code(c_loop, &edit.replacement)?;
        let directives = tokens(&edit.replacement).filter(|(token, _)| *token == Token::Directive);
        for (_, span) in Vec::from_iter(directives).into_iter().rev() {
            let hidden = macros_among_keywords(c_loop, &edit.replacement[span.range()])?;
            if !hidden.is_empty() {
                put_aside(c_loop, edit, span, &hidden);
            }
        }
    }
    Ok(edits)
}

fn words(text: &[u8]) -> Vec<&str> {
    Vec::from_iter(
        tokens(text).map(|(_, it)| str::from_utf8(&text[it.range()]).unwrap_or_default()),
    )
}

/// The word at this position would be expanded.
fn is_macro(c_loop: &CLoop, words: &[&str], at: usize) -> bool {
    c_loop
        .unit
        .syntax
        .macros
        .get(words[at])
        .is_some_and(|kind| *kind == MacroKind::Object || words.get(at + 1) == Some(&"("))
}

/// The fix may use a macro as the function does. Any other is a word of its own.
fn check_code(c_loop: &CLoop, code: &[u8]) -> Result<(), Refusal> {
    let is_member = |words: &[&str], at: usize| {
        matches!(words[..at], [.., "."] | [.., "-", ">"] | [.., ":", ":"])
    };
    let added = words(code);
    for at in (0..added.len()).filter(|at| is_macro(c_loop, &added, *at)) {
        let written = words(c_loop.source.slice(c_loop.function_span()));
        let is_alike = |own: usize| {
            written[own] == added[at]
                && is_macro(c_loop, &written, own)
                && (is_member(&written, own) || !is_member(&added, at))
        };
        if !(0..written.len()).any(is_alike) {
            return clash(added[at]);
        }
    }
    Ok(())
}

fn macros_among_keywords(c_loop: &CLoop, directive: &[u8]) -> Result<Vec<String>, Refusal> {
    let words = words(&directive[1..]);
    let is_copied =
        c_loop.source.text(c_loop.span()).contains(&*String::from_utf8_lossy(directive));
    if !words.starts_with(&["pragma", "omp"]) || is_copied {
        return Ok(Vec::new());
    }
    let (mut keywords, mut operands) = (BTreeSet::new(), BTreeSet::new());
    let (mut depth, mut is_keyword) = (0, true);
    for at in 2..words.len() {
        match words[at] {
            "(" => {
                is_keyword = depth == 0 && CLAUSES_WITH_KEYWORDS.contains(&words[at - 1]);
                depth += 1;
            }
            ")" => depth -= 1,
            ":" | "," => is_keyword = false,
            _ if !is_macro(c_loop, &words, at) => {}
            word if depth == 0 || is_keyword => _ = keywords.insert(word),
            word => _ = operands.insert(word),
        }
    }
    match keywords.intersection(&operands).next() {
        Some(word) => clash(word),
        None => Ok(keywords.into_iter().map(str::to_owned).collect()),
    }
}

fn put_aside(c_loop: &CLoop, edit: &mut Edit, pragma: Span, names: &[String]) {
    let (source, text) = (c_loop.source, &edit.replacement);
    let margin = match text[..pragma.start].iter().rposition(|byte| *byte == b'\n') {
        Some(line_end) => &text[line_end + 1..pragma.start],
        None => source.indentation(edit.span.start),
    };
    let new_line = [source.line_end(edit.span.start).as_bytes(), margin].concat();
    let hide = |name| [format!("#pragma push_macro(\"{name}\")"), format!("#undef {name}")];
    let restore = |name| format!("#pragma pop_macro(\"{name}\")");
    let mut lines = Vec::from_iter(names.iter().flat_map(hide).map(String::into_bytes));
    lines.push(text[pragma.range()].to_vec());
    lines.extend(names.iter().map(restore).map(String::into_bytes));
    edit.replacement.splice(pragma.range(), lines.join(&new_line[..]));
}

fn clash<T>(word: &str) -> Result<T, Refusal> {
    refuse(format!("the fix needs the word `{word}`, which is a macro here. Rename the macro"))
}
