//! The syntax tree of C and C++: tree-sitter's, with typed kinds and with the text at hand.

mod decisions;
mod kind;
mod left_over;
mod locals;

use std::borrow::Cow;
use std::iter::successors;
use std::ops::Deref;

use looplens_source::Span;
use tree_sitter::Tree;

pub use self::kind::NodeKind;
use self::kind::NodeKind::*;
pub use self::left_over::{LeftOver, Reach, left_over};
pub use self::locals::is_own_name;
use super::unsupported::{Result, Unsupported};

#[derive(Clone, Copy)]
pub struct CNode<'t> {
    raw: tree_sitter::Node<'t>,
    /// All the text of the tree.
    text: &'t [u8],
    kinds: &'static [NodeKind],
}

impl PartialEq for CNode<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl<'t> Deref for CNode<'t> {
    type Target = tree_sitter::Node<'t>;

    fn deref(&self) -> &Self::Target {
        &self.raw
    }
}

/// What a node is.
impl<'t> CNode<'t> {
    pub fn kind(self) -> NodeKind {
        self.kinds.get(usize::from(self.kind_id())).copied().unwrap_or(Other)
    }

    pub fn is(self, kind: NodeKind) -> bool {
        self.kind() == kind
    }

    /// The grammar's name for the kind, which for a keyword or punctuation is its text.
    pub fn kind_name(self) -> &'t str {
        self.raw.kind()
    }

    pub fn is_loop(self) -> bool {
        matches!(self.kind(), ForStatement | ForRangeLoop | WhileStatement | DoStatement)
    }

    pub fn is_function(self) -> bool {
        matches!(self.kind(), FunctionDefinition | LambdaExpression)
    }

    pub fn is_name(self) -> bool {
        self.kind_name().ends_with("identifier")
    }

    pub fn is_list(self) -> bool {
        self.kind_name().ends_with("_list")
    }

    pub fn is_statement(self) -> bool {
        self.kind_name().ends_with("_statement")
    }

    pub fn is_variadic(self) -> bool {
        self.kind_name().starts_with("variadic")
    }
}

/// What a node says.
impl<'t> CNode<'t> {
    pub fn span(self) -> Span {
        self.byte_range().into()
    }

    pub fn bytes(self) -> &'t [u8] {
        &self.text[self.byte_range()]
    }

    pub fn spelling(self) -> Cow<'t, str> {
        String::from_utf8_lossy(self.bytes())
    }

    /// The last identifier of a name, as one word: `operator[]`, `~Matrix`.
    pub fn simple_name(self) -> String {
        match (self.kind(), self.field("name")) {
            (
                QualifiedIdentifier | TemplateFunction | TemplateMethod | TemplateType,
                Some(name),
            ) => name.simple_name(),
            (DependentName, _) => self.first_part().map(Self::simple_name).unwrap_or_default(),
            _ => self.spelling().split_whitespace().collect(),
        }
    }

    /// Empty if there is none. A `<` that the grammar would take for a template's is parsed as a
    /// `>`.
    pub fn operator(self) -> &'t str {
        self.field("operator")
            .map_or("", |it| if it.bytes() == b"<" { "<" } else { it.kind_name() })
    }

    /// One of the keywords is among the node's specifiers.
    pub fn says(self, keywords: &[&str]) -> bool {
        self.all_parts().into_iter().any(|part| {
            let is_keyword = matches!(
                part.kind(),
                TypeQualifier
                    | StorageClassSpecifier
                    | MsPointerModifier
                    | Virtual
                    | VirtualSpecifier
            );
            is_keyword && keywords.contains(&&*part.spelling())
        })
    }

    /// The keyword or punctuation is among the node's children.
    pub fn has(self, token: &str) -> bool {
        self.token(token).is_some()
    }
}

/// The ways from one node to another.
impl<'t> CNode<'t> {
    pub fn root(tree: &'t Tree, text: &'t [u8]) -> Self {
        Self { raw: tree.root_node(), text, kinds: kind::kinds_by_id(&tree.language()) }
    }

    fn to(self, other: Option<tree_sitter::Node<'t>>) -> Option<Self> {
        other.map(|raw| Self { raw, ..self })
    }

    fn to_all(self, others: impl Iterator<Item = tree_sitter::Node<'t>>) -> Vec<Self> {
        others.map(|raw| Self { raw, ..self }).collect()
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.to(self.child_by_field_name(name))
    }

    /// A field that the grammar promises.
    pub fn required(self, name: &str) -> Result<Self> {
        self.field(name).ok_or_else(Unsupported::syntax_error)
    }

    pub fn fields(self, name: &str) -> Vec<Self> {
        self.to_all(self.children_by_field_name(name, &mut self.walk()).filter(|it| it.is_named()))
    }

    /// The children, without keywords and punctuation.
    pub fn parts(self) -> Vec<Self> {
        self.to_all(self.named_children(&mut self.walk()))
    }

    pub fn all_parts(self) -> Vec<Self> {
        self.to_all(self.children(&mut self.walk()))
    }

    pub fn first_part(self) -> Option<Self> {
        self.to(self.named_child(0))
    }

    pub fn last_part(self) -> Option<Self> {
        self.parts().pop()
    }

    pub fn part(self, kind: NodeKind) -> Option<Self> {
        self.all_parts().into_iter().find(|part| part.is(kind))
    }

    pub fn token(self, token: &str) -> Option<Self> {
        self.all_parts().into_iter().find(|part| part.kind_name() == token)
    }

    pub fn parent(self) -> Option<Self> {
        self.to(self.raw.parent())
    }

    pub fn prev_sibling(self) -> Option<Self> {
        self.to(self.raw.prev_sibling())
    }

    pub fn next_sibling(self) -> Option<Self> {
        self.to(self.raw.next_sibling())
    }

    /// The smallest node that holds the byte.
    pub fn leaf_at(self, offset: usize) -> Option<Self> {
        self.to(self.descendant_for_byte_range(offset, offset + 1))
    }

    /// The nodes that hold the byte, from this one down.
    pub fn nodes_at(self, offset: usize) -> Vec<Self> {
        let leaf = self.descendant_for_byte_range(offset, offset + 1);
        let next =
            |it: &Self| it.to(it.child_with_descendant(leaf.filter(|leaf| *leaf != it.raw)?));
        successors(Some(self), next).collect()
    }

    /// The nodes around this one, the nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |it| it.parent())
    }

    /// The node and all below it, in the order of the text, without recursion.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut cursor = Some(self.raw.walk());
        std::iter::from_fn(move || {
            let walker = cursor.as_mut()?;
            let raw = walker.node();
            if !walker.goto_first_child() {
                while !walker.goto_next_sibling() {
                    if !walker.goto_parent() {
                        cursor = None;
                        break;
                    }
                }
            }
            Some(Self { raw, ..self })
        })
    }

    pub fn first_identifier(self) -> Option<Self> {
        self.descendants().find(|it| it.is(Identifier))
    }

    /// The declarator that this one wraps.
    fn inner_declarator(self) -> Option<Self> {
        match self.kind() {
            ReferenceDeclarator | ParenthesizedDeclarator => self.last_part(),
            _ => self.field("declarator"),
        }
    }

    /// This declarator and those within it, down to the name.
    pub fn declarators(self) -> impl Iterator<Item = Self> {
        successors(Some(self), |it| it.inner_declarator())
    }

    pub fn declared_name(self) -> Option<Self> {
        self.declarators().find(|it| it.is_name())
    }

    pub fn without_parentheses(mut self) -> Self {
        while let (ParenthesizedExpression, Some(inner)) = (self.kind(), self.first_part()) {
            self = inner;
        }
        self
    }

    /// The operands of a chain of commas.
    pub fn comma_list(mut self) -> Vec<Self> {
        let mut operands = Vec::new();
        while let (CommaExpression, Some(left), Some(right)) =
            (self.kind(), self.field("left"), self.field("right"))
        {
            operands.push(left);
            self = right;
        }
        operands.push(self);
        operands
    }
}
