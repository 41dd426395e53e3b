//! Finds the `<` of `a < b && c > d`, which the grammar takes to open a template's arguments.

use rustc_hash::FxHashSet;

use crate::c_family::syntax::CNode;
use crate::c_family::syntax::NodeKind::*;

const MAX_LOOKAHEAD: usize = 400;

/// Each follows a name that only variables have, and no `>` closes it before an `&&`, `||` or `?`.
pub(super) fn misread<'t>(root: CNode<'t>, bytes: &'t [u8]) -> Vec<CNode<'t>> {
    let openings =
        (0..bytes.len()).filter(|at| bytes[*at] == b'<' && meets_logic(&bytes[at + 1..]));
    let is_suspect = |it: &CNode| {
        it.kind_name() == "<" && it.parent().is_some_and(|parent| !parent.is(BinaryExpression))
    };
    let tokens = openings.filter_map(|at| root.leaf_at(at));
    let mut suspects = Vec::from_iter(tokens.filter(is_suspect));
    if !suspects.is_empty() {
        let variables = variables(root);
        suspects.retain(|it| {
            name_before(&bytes[..it.start_byte()]).is_some_and(|name| variables.contains(name))
        });
    }
    suspects
}

fn meets_logic(after: &[u8]) -> bool {
    let mut depth = 0_u32;
    for (at, byte) in after.iter().enumerate().take(MAX_LOOKAHEAD) {
        match (byte, depth) {
            (b'(' | b'[', _) => depth += 1,
            (b')' | b']', 1..) => depth -= 1,
            (b';' | b'{', _) | (b')' | b']', 0) => return false,
            (b'>', 0) if !after[..at].ends_with(b"-") => return false,
            (b'?' | b'|', 0) => return true,
            // In `f<T &&>` it makes a reference.
            (b'&', 0) if let Some(rest) = after[at..].strip_prefix(b"&&") => {
                return !matches!(rest.trim_ascii_start().first(), Some(b'>' | b',' | b'.'));
            }
            _ => {}
        }
    }
    false
}

/// `None` for a qualified one, which may be the library's.
fn name_before(text: &[u8]) -> Option<&[u8]> {
    let text = text.trim_ascii_end();
    let length =
        text.iter().rev().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
    let (before, name) = text.split_at(text.len() - length);
    (!before.trim_ascii_end().ends_with(b"::")).then_some(name)
}

/// The names of variables and fields, less those that a template has too.
fn variables<'t>(root: CNode<'t>) -> FxHashSet<&'t [u8]> {
    let (mut names, mut templates) = (FxHashSet::default(), Vec::new());
    let declared = |node: CNode<'t>| {
        let names = node.fields("declarator").into_iter().filter_map(CNode::declared_name);
        names.chain(node.field("name")).map(CNode::bytes)
    };
    for node in root.descendants() {
        match node.kind() {
            TemplateDeclaration => templates.extend(node.parts().into_iter().flat_map(declared)),
            Declaration | FieldDeclaration | ParameterDeclaration | ForRangeLoop => {
                names.extend(declared(node))
            }
            _ => {}
        }
    }
    templates.into_iter().for_each(|name| _ = names.remove(name));
    names
}
