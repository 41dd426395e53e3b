//! The bounds on a file, which keep generated code from taking all time and memory.

use tree_sitter::{Node, Tree};

/// Of the file and the project's headers, with macros expanded.
pub(super) const MAX_TOKENS: usize = 3_000_000;
/// Each operator of a chain, and each `else` and its `if`, is a level.
const MAX_SYNTAX_DEPTH: usize = 5_000;

/// Why a whole file is refused.
#[derive(Clone, Copy, Debug)]
pub enum Excess {
    Tokens,
    /// With the line, if it is in the file itself.
    Depth(Option<u32>),
}

impl std::fmt::Display for Excess {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Tokens => write!(
                formatter,
                "has more than {MAX_TOKENS} tokens with its headers and macros. \
                 Move the code to analyse into a smaller file"
            ),
            Self::Depth(line) => write!(
                formatter,
                "nests more than {MAX_SYNTAX_DEPTH} levels deep {}. Split that expression or statement",
                line.map_or("in a header".into(), |line| format!("on line {line}"))
            ),
        }
    }
}

/// The first node that lies too deep.
pub(super) fn too_deep(tree: &Tree) -> Option<Node<'_>> {
    let (mut cursor, mut depth) = (tree.walk(), 0);
    while depth <= MAX_SYNTAX_DEPTH {
        let may_hold_it = depth + cursor.node().descendant_count() > MAX_SYNTAX_DEPTH;
        if may_hold_it && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            cursor.goto_parent().then_some(())?;
            depth -= 1;
        }
    }
    Some(cursor.node())
}
