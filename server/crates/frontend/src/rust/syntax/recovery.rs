//! Finds the function bodies that a syntax error has broken out of.
//!
//! After an error, tree-sitter may pair the braces wrongly, and take the items that follow for a
//! part of the broken function. Parsed apart, such a body costs no other function its loops.

use std::ops::Range;

use tree_sitter::{Node, Tree};

/// The bodies, by their braces alone, that the tree has not as blocks. There are none if the
/// braces do not pair.
pub fn lost_bodies(tree: &Tree) -> Vec<Range<usize>> {
    let (mut bodies, mut depth) = (Vec::new(), 0_usize);
    // The depth of the outermost `fn`, and its opening brace once that has come.
    let mut function: Option<(usize, Option<Node>)> = None;
    for token in tokens(tree) {
        match (token.kind(), function) {
            ("fn", None) => function = Some((depth, None)),
            (";", Some((outer, None))) if outer == depth => function = None,
            ("{", Some((outer, None))) if outer == depth => {
                function = Some((outer, Some(token)));
                depth += 1;
            }
            ("{" | "(" | "[", _) => depth += 1,
            ("}" | ")" | "]", _) if depth == 0 => return Vec::new(),
            ("}" | ")" | "]", _) => {
                depth -= 1;
                let ended = function
                    .take_if(|(outer, brace)| depth < *outer + usize::from(brace.is_some()));
                if let Some((_, Some(brace))) = ended {
                    let body = brace.start_byte()..token.end_byte();
                    let is_whole = |it: Node| it.kind() == "block" && it.byte_range() == body;
                    bodies.extend((!brace.parent().is_some_and(is_whole)).then(|| body.clone()));
                }
            }
            _ => {}
        }
    }
    if depth == 0 { bodies } else { Vec::new() }
}

/// The tokens that are really in the text, outside the definitions and arguments of macros.
fn tokens(tree: &Tree) -> Vec<Node<'_>> {
    let (mut cursor, mut found) = (tree.walk(), Vec::new());
    loop {
        let node = cursor.node();
        let is_sealed = node.kind().starts_with("token_tree") && !node.has_error();
        if !is_sealed && cursor.goto_first_child() {
            continue;
        }
        found.extend((!node.is_missing()).then_some(node));
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
        }
    }
}
