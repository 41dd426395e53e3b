//! The bounds on what is lowered, which keep generated code from taking all time and memory.

use std::cell::Cell;

use tree_sitter::{Node, Tree};

use super::syntax::Syntax;
use super::types::{ClassId, Kind, Type};
use super::{Lower, Lowerer, unsupported};

/// Of the file and the project's headers, with macros expanded.
pub(super) const MAX_TOKENS: usize = 3_000_000;
/// Much of the work on a function grows with the square of its length.
const MAX_FUNCTION_TOKENS: usize = 100_000;
/// Each operator of a chain, and each `else` and its `if`, is a level.
const MAX_SYNTAX_DEPTH: usize = 5_000;
/// Each level of nesting can multiply the fields of a class, and the length of a template's name.
const MAX_FIELDS: usize = 50_000;
const MAX_NAME_BYTES: usize = 4_096;
const MAX_TYPE_NODES: usize = 256;
/// Members and elements that are made, copied or destroyed one by one.
const MAX_PARTS_IN_STATEMENT: usize = 10_000;
const MAX_PARTS_IN_FILE: usize = 2_000_000;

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

#[derive(Default)]
pub(super) struct Parts {
    in_statement: Cell<usize>,
    in_file: Cell<usize>,
}

impl Parts {
    pub fn start_statement(&self) {
        self.in_statement.set(0);
    }

    pub fn count(&self, more: usize) -> Lower<()> {
        self.in_statement.set(self.in_statement.get() + more);
        self.in_file.set(self.in_file.get() + more);
        if self.in_statement.get() > MAX_PARTS_IN_STATEMENT
            || self.in_file.get() > MAX_PARTS_IN_FILE
        {
            return unsupported("handles objects with too many parts to follow");
        }
        Ok(())
    }
}

/// Stands for a type that is past the limits.
pub(super) fn oversized() -> Kind {
    Kind::Unknown("(too large to follow)".into())
}

pub(super) fn is_oversized_name(name: &str) -> bool {
    name.len() > MAX_NAME_BYTES
}

pub(super) fn is_oversized(ty: &Type) -> bool {
    let nodes = Cell::new(0);
    ty.contains(&|_| nodes.replace(nodes.get() + 1) > MAX_TYPE_NODES)
}

impl Lowerer<'_> {
    pub(super) fn is_too_long(&self, function: Node) -> bool {
        self.text.token_count(function.span()) > MAX_FUNCTION_TOKENS
    }

    /// Counts those of its bases and of the classes in its members too.
    pub(super) fn count_fields(&mut self, id: ClassId) {
        let class = &self.classes[id.0];
        let count = Cell::new(class.members.len() + class.bases.len());
        let add = |inner: &ClassId| count.set(count.get() + self.classes[inner.0].fields);
        class.bases.iter().for_each(add);
        for member in &class.members {
            let mut held = member.ty.clone();
            while let Some(element) = held.element() {
                held = element;
            }
            if let Kind::Class(inner) = &held.kind {
                add(inner);
            }
        }
        self.classes[id.0].fields = count.get().min(MAX_FIELDS);
    }

    pub(super) fn has_too_many_fields(&self, id: ClassId) -> bool {
        self.classes[id.0].fields == MAX_FIELDS
    }
}
