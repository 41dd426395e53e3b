//! An owned syntax tree without comments, in which the arguments of macros are parsed too.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use looplens_source::{SourceFile, Span};
use tree_sitter::{Language, Parser, TreeCursor};

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| tree_sitter_rust::LANGUAGE.into());

/// The names of kinds and of fields by their numbers, which tree-sitter would decode at each call.
static KINDS: LazyLock<Vec<Option<&str>>> = LazyLock::new(|| {
    (0..LANGUAGE.node_kind_count() as u16).map(|id| LANGUAGE.node_kind_for_id(id)).collect()
});
static FIELDS: LazyLock<Vec<Option<&str>>> = LazyLock::new(|| {
    (0..=LANGUAGE.field_count() as u16).map(|id| LANGUAGE.field_name_for_id(id)).collect()
});

/// Deeper syntax counts as an error, so that every later walk can recurse.
const MAX_DEPTH: usize = 400;
/// So does a longer block, since much of the work on a function grows with the square of its length.
const MAX_BLOCK_BYTES: usize = 256 << 10;

/// A parsed file, which can be kept for as long as its text stays the same.
#[derive(Debug)]
pub struct ParsedFile {
    path: PathBuf,
    pub(super) root: Node,
}

impl ParsedFile {
    pub fn new(source: &SourceFile) -> Self {
        // Every byte keeps its offset.
        let mut text = String::with_capacity(source.bytes().len());
        for chunk in source.bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        let text: Arc<str> = text.into();
        let origin = Origin { text: &text, offset: 0, line: 0, end: text.len(), made_by: None };
        Self { path: source.path().to_owned(), root: origin.parse(&text, 0) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// In bytes.
    pub fn memory(&self) -> usize {
        let mut nodes = 0;
        self.root.walk(&mut |_| nodes += 1);
        nodes * size_of::<Node>() + self.root.file_text.len()
    }

    /// The line of the first syntax error, and a predicate that says what it is.
    pub fn first_error(&self) -> Option<(u32, &'static str)> {
        let mut node = Some(&self.root).filter(|root| root.has_error)?;
        while let Some(child) = node.children.iter().find(|child| child.has_error) {
            node = child;
        }
        Some((node.line, node.fault()))
    }
}

#[derive(Debug)]
pub(super) struct Node {
    pub kind: &'static str,
    field: Option<&'static str>,
    is_named: bool,
    pub has_error: bool,
    /// The limit that it is past, as a predicate. Its children are left out.
    excess: Option<&'static str>,
    pub span: Span,
    pub line: u32,
    /// The span of the macro call that made it. Its own then counts in the expanded text.
    pub made_by: Option<Span>,
    file_text: Arc<str>,
    children: Vec<Node>,
}

impl Node {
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

    pub fn field(&self, name: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.field == Some(name))
    }

    pub fn field_text(&self, name: &str) -> &str {
        self.field(name).map_or("", Node::text)
    }

    /// The children that are not punctuation or keywords, attributes included.
    pub fn named(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.children.iter().filter(|child| child.is_named || child.kind == "_")
    }

    /// The named children, without attributes, labels and modifiers.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &Node> {
        const MARKS: [&str; 5] =
            ["attribute_item", "label", "lifetime", "mutable_specifier", "visibility_modifier"];
        self.named().filter(|child| !MARKS.contains(&child.kind))
    }

    pub fn first(&self) -> Option<&Node> {
        self.parts().next()
    }

    /// The named children of a field.
    pub fn list(&self, field: &str) -> impl Iterator<Item = &Node> {
        self.field(field).into_iter().flat_map(Node::parts)
    }

    pub fn child(&self, kind: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.kind == kind)
    }

    pub fn has(&self, kind: &str) -> bool {
        self.child(kind).is_some()
    }

    pub fn has_modifier(&self, keyword: &str) -> bool {
        self.child("function_modifiers").is_some_and(|modifiers| modifiers.has(keyword))
    }

    pub fn unparenthesized(&self) -> &Node {
        match self.first() {
            Some(inner) if self.kind == "parenthesized_expression" => inner.unparenthesized(),
            _ => self,
        }
    }

    /// Whether this node or one below it passes the test.
    pub fn any<'a>(&'a self, test: &mut impl FnMut(&'a Node) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.any(test))
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.children.iter().for_each(|child| child.walk(visit));
    }

    /// The nodes from this one down to `target`, without it.
    pub fn ancestors_of(&self, target: &Node) -> Vec<&Node> {
        let mut path = Vec::new();
        let mut next = Some(self);
        while let Some(node) = next.filter(|node| !std::ptr::eq(*node, target)) {
            path.push(node);
            next = node.children.iter().rev().find(|child| child.span.encloses(target.span));
        }
        path
    }

    /// Each named child, with the attributes that stand before it.
    pub fn attributed(&self) -> Vec<(&Node, Vec<&Node>)> {
        let mut attributes = Vec::new();
        let mut children = Vec::new();
        for child in self.named() {
            match child.kind {
                "attribute_item" => attributes.extend(child.first()),
                "label" => {}
                _ => children.push((child, std::mem::take(&mut attributes))),
            }
        }
        children
    }

    /// The variables that this token may name: itself, or those in the braces of a format string.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let own = matches!(self.kind, "identifier" | "self").then(|| self.text());
        let format = if self.kind.ends_with("string_literal") { self.text() } else { "" };
        let fields = format.split('{').skip(1).filter_map(|rest| rest.split('}').next());
        fields.flat_map(|field| field.split(|c: char| !c.is_alphanumeric() && c != '_')).chain(own)
    }

    /// The segments of a path, without type arguments.
    pub fn segments(&self) -> Vec<&str> {
        let of = |field| self.field(field).map(Node::segments).unwrap_or_default();
        match self.kind {
            "scoped_identifier" | "scoped_type_identifier" => [of("path"), of("name")].concat(),
            "generic_type" | "generic_type_with_turbofish" => of("type"),
            "generic_function" => of("function"),
            _ => vec![self.text()],
        }
    }

    /// Parses the text that this macro call expands to.
    pub fn parse_expanded(&self, text: String) -> Node {
        let (text, made_by) = (Arc::<str>::from(text), self.made_by.or(Some(self.span)));
        Origin { text: &text, offset: 0, line: self.line - 1, end: text.len(), made_by }
            .parse(&text, 0)
    }

    /// Tells this node from all others for as long as the tree lives.
    pub fn key(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }
}

/// Where the text being parsed stands in its file.
struct Origin<'a> {
    text: &'a Arc<str>,
    offset: usize,
    line: u32,
    end: usize,
    made_by: Option<Span>,
}

impl Origin<'_> {
    fn parse(&self, text: &str, depth: usize) -> Node {
        let mut parser = Parser::new();
        parser.set_language(&LANGUAGE).expect("the grammar suits this tree-sitter");
        let tree = parser.parse(text, None).expect("nothing cancels the parser");
        self.convert(&mut tree.walk(), depth)
    }

    fn convert(&self, cursor: &mut TreeCursor, depth: usize) -> Node {
        let parsed = cursor.node();
        let place = |offset: usize| (self.offset + offset).min(self.end);
        let too_deep = depth > MAX_DEPTH;
        let kind = KINDS.get(usize::from(parsed.kind_id())).and_then(|it| it.filter(|_| !too_deep));
        let too_long = parsed.byte_range().len() > MAX_BLOCK_BYTES && kind == Some("block");
        let excess = too_deep
            .then_some("is nested too deeply")
            .or(too_long.then_some("has a block that is too long"));
        let mut node = Node {
            kind: kind.unwrap_or("ERROR"),
            field: cursor.field_id().and_then(|id| FIELDS[usize::from(id.get())]),
            is_named: parsed.is_named(),
            has_error: parsed.has_error() || excess.is_some(),
            excess,
            span: Span::new(place(parsed.start_byte()), place(parsed.end_byte())),
            line: self.line + parsed.start_position().row as u32 + 1,
            made_by: self.made_by,
            file_text: self.text.clone(),
            children: Vec::with_capacity(parsed.child_count() as usize),
        };
        let is_operand = node.text().starts_with("break")
            && parsed.parent().is_some_and(|it| {
                it.kind().ends_with("_expression") && it.start_byte() == parsed.start_byte()
            });
        let mut more = excess.is_none() && parsed.child_count() > 0 && cursor.goto_first_child();
        while more {
            let child = self.convert(cursor, depth + 1);
            if !child.kind.ends_with("_comment") {
                node.children.push(child);
            }
            more = cursor.goto_next_sibling();
            if !more {
                cursor.goto_parent();
            }
        }
        match node.kind {
            "macro_invocation" => parse_macro_arguments(&mut node, depth),
            "macro_rule" => parse_expansion(&mut node, depth),
            kind if kind.ends_with("_expression") && !is_operand => mend_break(&mut node, depth),
            _ => {}
        }
        node.has_error |= node.children.iter().any(|child| child.has_error);
        node
    }
}

/// The text between a token tree's brackets.
fn inside(tokens: &Node) -> Option<&str> {
    tokens.text().get(1..tokens.text().len().saturating_sub(1)).filter(|_| !tokens.has_error)
}

/// Parses `text` as an expression that starts `lead` bytes before the tokens.
fn reparse(tokens: &Node, text: &str, lead: usize, depth: usize) -> Option<Node> {
    let (offset, end) = (tokens.span.start - lead, tokens.span.end);
    let root = Origin {
        text: &tokens.file_text,
        offset,
        line: tokens.line - 1,
        end,
        made_by: tokens.made_by,
    }
    .parse(text, depth);
    let statement = root.children.into_iter().next().filter(|_| !root.has_error)?;
    statement.children.into_iter().next()
}

/// The grammar reads `break (a, b)` as a call of `break`, and `break -x` as a difference.
fn mend_break(node: &mut Node, depth: usize) {
    if node.kind == "break_expression" || !node.text().starts_with("break") {
        return;
    }
    let mut leftmost = std::iter::successors(Some(&*node), |it| it.children.first());
    let Some(jump) = leftmost.find(|it| it.kind == "break_expression") else { return };
    let (keyword, rest) = node.text().split_at(jump.span.end - node.span.start);
    let blank = String::from_iter(keyword.bytes().map(|it| if it == b'\n' { '\n' } else { ' ' }));
    let value =
        reparse(node, &format!("{blank}{rest};"), 0, depth).filter(|_| jump.first().is_none());
    let Some(value) = value else {
        node.has_error = true;
        return;
    };
    while node.kind != "break_expression" {
        let first = node.children.swap_remove(0);
        (node.kind, node.children) = (first.kind, first.children);
    }
    node.children.push(value);
}

/// Replaces the tokens by a field `arguments`: an array, or the `match` that `matches!` stands for.
fn parse_macro_arguments(call: &mut Node, depth: usize) {
    let parsed = call.child("token_tree").and_then(|tokens| {
        let inner = inside(tokens)?;
        match tokens.child(",").map(|comma| comma.span.start - tokens.span.start - 1) {
            Some(comma) if call.field_text("macro") == "matches" => {
                let (value, pattern) = (&inner[..comma], &inner[comma + 1..]);
                reparse(tokens, &format!("match {value}{{{pattern}=>true,_=>false}};"), 5, depth)
            }
            _ => reparse(tokens, &format!("[{inner}];"), 0, depth),
        }
    });
    if let Some(arguments) = parsed {
        call.children.retain(|child| child.kind != "token_tree");
        call.children.push(Node { field: Some("arguments"), ..arguments });
    }
}

/// Adds a field `expansion`, if the right side of a rule is a block. In one that defines functions,
/// each metavariable is read as a plain name, which nothing declares.
fn parse_expansion(rule: &mut Node, depth: usize) {
    let parsed = rule.field("right").and_then(|tokens| {
        let defines = tokens.any(&mut |token| token.kind == "fn");
        let text =
            format!("{{{}}};", inside(tokens)?.replace('$', if defines { "_" } else { "$" }));
        let field = Some(if defines { "items" } else { "expansion" });
        Some(Node { field, ..reparse(tokens, &text, 0, depth)? })
    });
    rule.children.extend(parsed);
}
