//! Short ways to get about a tree-sitter tree.

use looplens_source::Span;
use tree_sitter::Node;

pub(crate) trait Syntax<'t>: Sized {
    fn field(self, name: &str) -> Option<Node<'t>>;
    fn fields(self, name: &str) -> Vec<Node<'t>>;
    /// The named children.
    fn parts(self) -> Vec<Node<'t>>;
    /// The children, with keywords and punctuation.
    fn all_parts(self) -> Vec<Node<'t>>;
    fn part(self, kind: &str) -> Option<Node<'t>>;
    fn span(self) -> Span;
    /// The declarator that this one wraps.
    fn inner_declarator(self) -> Option<Node<'t>>;
    fn without_parentheses(self) -> Node<'t>;
    fn is_loop(&self) -> bool;
}

impl<'t> Syntax<'t> for Node<'t> {
    fn field(self, name: &str) -> Option<Node<'t>> {
        self.child_by_field_name(name)
    }

    fn fields(self, name: &str) -> Vec<Node<'t>> {
        self.children_by_field_name(name, &mut self.walk()).filter(Node::is_named).collect()
    }

    fn parts(self) -> Vec<Node<'t>> {
        self.named_children(&mut self.walk()).collect()
    }

    fn all_parts(self) -> Vec<Node<'t>> {
        self.children(&mut self.walk()).collect()
    }

    fn part(self, kind: &str) -> Option<Node<'t>> {
        self.children(&mut self.walk()).find(|child| child.kind() == kind)
    }

    fn span(self) -> Span {
        self.byte_range().into()
    }

    fn inner_declarator(self) -> Option<Node<'t>> {
        let has_no_field = self.kind().ends_with("reference_declarator")
            || self.kind().ends_with("parenthesized_declarator");
        match self.kind() {
            "attributed_declarator" => self.named_child(0),
            _ if has_no_field => self.parts().pop(),
            _ => self.field("declarator"),
        }
    }

    fn without_parentheses(mut self) -> Node<'t> {
        while let ("parenthesized_expression", Some(inner)) = (self.kind(), self.named_child(0)) {
            self = inner;
        }
        self
    }

    fn is_loop(&self) -> bool {
        matches!(
            self.kind(),
            "for_statement" | "for_range_loop" | "while_statement" | "do_statement"
        )
    }
}

/// The node and all below it, in the order of the text, without recursion.
pub(crate) fn descendants(root: Node) -> impl Iterator<Item = Node> {
    let mut cursor = Some(root.walk());
    std::iter::from_fn(move || {
        let walker = cursor.as_mut()?;
        let node = walker.node();
        if !walker.goto_first_child() {
            while !walker.goto_next_sibling() {
                if !walker.goto_parent() {
                    cursor = None;
                    break;
                }
            }
        }
        Some(node)
    })
}

/// The operands of a chain of commas.
pub(crate) fn comma_list(mut node: Node) -> Vec<Node> {
    let mut operands = Vec::new();
    while let ("comma_expression", Some(left), Some(right)) =
        (node.kind(), node.field("left"), node.field("right"))
    {
        operands.push(left);
        node = right;
    }
    operands.push(node);
    operands
}
