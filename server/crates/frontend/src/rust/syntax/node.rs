//! A node of the tree, and the ways to walk from it.

use std::sync::Arc;

use looplens_source::Span;

use super::kind::Syntax;

/// A node of the syntax tree, with all that is below it.
#[derive(Debug)]
pub struct Ast {
    pub kind: Syntax,
    /// The grammar's name for the kind. That of a keyword or of punctuation is its text.
    pub(super) name: &'static str,
    pub(super) field: Option<&'static str>,
    pub(super) is_named: bool,
    pub has_error: bool,
    /// The limit that it is past, as a predicate. Its children are left out.
    pub(super) excess: Option<&'static str>,
    /// The index of the child that nothing reads, or that holds such a part.
    pub(super) leftover: Option<u32>,
    pub span: Span,
    pub line: u32,
    /// The span of the macro call that made it. Its own then counts in the expanded text.
    pub made_by: Option<Span>,
    pub(super) file_text: Arc<str>,
    pub(super) children: Vec<Ast>,
}

impl Ast {
    pub fn text(&self) -> &str {
        self.file_text.get(self.span.range()).unwrap_or_default()
    }

    /// For a node that has an error.
    pub fn fault(&self) -> &'static str {
        let mut excess = None;
        self.walk(&mut |node| excess = excess.or(node.excess));
        excess.unwrap_or("has a syntax error")
    }

    pub fn file_text(&self) -> &str {
        &self.file_text
    }

    /// The text on one line, cut short if it is long.
    pub fn summary(&self) -> String {
        let mut text = String::new();
        for word in self.text().split_whitespace() {
            if text.len() + word.len() > 60 {
                return text + "…";
            }
            if !text.is_empty() && !word.starts_with('.') {
                text.push(' ');
            }
            text.push_str(word);
        }
        text
    }

    pub fn field(&self, name: &str) -> Option<&Ast> {
        self.children.iter().find(|child| child.field == Some(name))
    }

    pub fn field_text(&self, name: &str) -> &str {
        self.field(name).map_or("", Ast::text)
    }

    /// The children that are not punctuation or keywords, attributes included.
    pub fn named(&self) -> impl DoubleEndedIterator<Item = &Ast> {
        self.children.iter().filter(|child| child.is_named || child.kind == Syntax::Underscore)
    }

    /// The named children, without attributes, labels and modifiers.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &Ast> {
        use Syntax::{AttributeItem, Label, Lifetime, MutableSpecifier, VisibilityModifier};
        let marks = [AttributeItem, Label, Lifetime, MutableSpecifier, VisibilityModifier];
        self.named().filter(move |child| !marks.contains(&child.kind))
    }

    pub fn first(&self) -> Option<&Ast> {
        self.parts().next()
    }

    /// The named children of a field.
    pub fn list(&self, field: &str) -> impl Iterator<Item = &Ast> {
        self.field(field).into_iter().flat_map(Ast::parts)
    }

    pub fn child(&self, kind: Syntax) -> Option<&Ast> {
        self.children.iter().find(|child| child.kind == kind)
    }

    pub fn has(&self, kind: Syntax) -> bool {
        self.child(kind).is_some()
    }

    /// The child that is this keyword or punctuation.
    pub fn token(&self, text: &str) -> Option<&Ast> {
        self.children.iter().find(|child| child.name == text)
    }

    pub fn has_token(&self, text: &str) -> bool {
        self.token(text).is_some()
    }

    pub fn is_token(&self, any_of: &[&str]) -> bool {
        any_of.contains(&self.name)
    }

    /// It has a `mut` of its own, as `let mut x` and `&mut x` do.
    pub fn is_mut(&self) -> bool {
        self.has(Syntax::MutableSpecifier)
    }

    pub fn is_string(&self) -> bool {
        matches!(self.kind, Syntax::StringLiteral | Syntax::RawStringLiteral)
    }

    /// The name of a variable, a field or a type, or a path.
    pub fn is_identifier(&self) -> bool {
        self.name.ends_with("identifier")
    }

    pub fn is_pattern(&self) -> bool {
        self.name.ends_with("_pattern")
    }

    pub fn is_item(&self) -> bool {
        use Syntax::{ExternCrateDeclaration, MacroDefinition, UseDeclaration};
        self.name.ends_with("_item") && !self.name.ends_with("attribute_item")
            || matches!(self.kind, UseDeclaration | MacroDefinition | ExternCrateDeclaration)
    }

    /// Whether this node or one below it passes the test.
    pub fn any<'a>(&'a self, test: &mut impl FnMut(&'a Ast) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.any(test))
    }

    /// Whether this node or one below it is of one of the kinds.
    pub fn contains(&self, kinds: &[Syntax]) -> bool {
        self.any(&mut |node| kinds.contains(&node.kind))
    }

    /// This node, if it is of the kind.
    pub fn of_kind(&self, kind: Syntax) -> Option<&Ast> {
        (self.kind == kind).then_some(self)
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Ast)) {
        visit(self);
        self.children.iter().for_each(|child| child.walk(visit));
    }

    /// The nodes from this one down to `target`, without it.
    pub fn ancestors_of(&self, target: &Ast) -> Vec<&Ast> {
        let mut path = Vec::new();
        let mut next = Some(self);
        while let Some(node) = next.filter(|node| !std::ptr::eq(*node, target)) {
            path.push(node);
            next = node.children.iter().rev().find(|child| child.span.encloses(target.span));
        }
        path
    }

    /// The attributes that stand inside it, as `#![cfg(unix)]` does.
    pub fn inner_attributes(&self) -> impl Iterator<Item = &Ast> {
        self.named().filter_map(|child| child.of_kind(Syntax::InnerAttributeItem)?.first())
    }

    /// Each named child, with the attributes that stand before it.
    pub fn attributed(&self) -> Vec<(&Ast, Vec<&Ast>)> {
        let mut attributes = Vec::new();
        let mut children = Vec::new();
        for child in self.named() {
            match child.kind {
                Syntax::AttributeItem => attributes.extend(child.first()),
                Syntax::Label => {}
                _ => children.push((child, std::mem::take(&mut attributes))),
            }
        }
        children
    }

    /// A `cfg` is among its children.
    pub fn has_condition(&self) -> bool {
        let attributes = self.named().filter(|child| child.kind == Syntax::AttributeItem);
        attributes.filter_map(Ast::first).any(Ast::is_condition)
    }

    /// The variables that this token may name: itself, or those in the braces of a format string.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let own = matches!(self.kind, Syntax::Identifier | Syntax::SelfValue).then(|| self.text());
        let format = if self.is_string() { self.text() } else { "" };
        let fields = format.split('{').skip(1).filter_map(|rest| rest.split('}').next());
        fields.flat_map(|field| field.split(|c: char| !c.is_alphanumeric() && c != '_')).chain(own)
    }

    /// The segments of a path, without type arguments. Before a leading `::` is an empty one.
    pub fn segments(&self) -> Vec<&str> {
        let of = |field| self.field(field).map(Ast::segments).unwrap_or_default();
        match self.kind {
            Syntax::ScopedIdentifier | Syntax::ScopedTypeIdentifier => {
                [self.field("path").map_or(vec![""], Ast::segments), of("name")].concat()
            }
            Syntax::GenericType | Syntax::GenericTypeWithTurbofish => of("type"),
            Syntax::GenericFunction => of("function"),
            _ => vec![self.text()],
        }
    }

    /// Tells this node from all others for as long as the tree lives.
    pub fn key(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }
}
