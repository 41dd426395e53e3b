//! Keeps a syntax error from spreading over the rest of the file.
//!
//! To recover within `f(Point{x}.y)`, the parser may skip the `{` and end a block at the `}`. Every
//! later brace is then out of step. With that pair hidden, the error stays in its statement.

use looplens_source::Span;

use super::ParsedText;
use crate::c_family::syntax::CNode;

/// The first pair of braces within parentheses that the tree has parted.
pub(super) fn first_parted<'t>(text: &ParsedText, root: CNode<'t>) -> Option<[CNode<'t>; 2]> {
    let mut open: Vec<(usize, &[u8])> = Vec::new();
    for (span, token) in text.tokens(Span::new(0, text.bytes.len())) {
        match token {
            b"(" | b"{" => open.push((span.start, token)),
            b")" | b"}" => {
                let (start, opener) = open.pop()?;
                if (opener, token) == (b"{", b"}") && open.iter().any(|(_, it)| *it == b"(") {
                    let pair = [root.leaf_at(start)?, root.leaf_at(span.start)?];
                    if pair[0].parent() != pair[1].parent() {
                        return Some(pair);
                    }
                }
            }
            _ => {}
        }
    }
    None
}
