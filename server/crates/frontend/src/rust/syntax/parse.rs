//! Copies tree-sitter's tree into [`Ast`]s, and mends it where the grammar falls short.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use looplens_source::{SourceFile, Span};
use rustc_hash::FxHashMap;
use tree_sitter::{Language, Parser, Tree, TreeCursor};

use super::kind::Syntax;
use super::node::Ast;
use super::recovery::lost_bodies;

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| tree_sitter_rust::LANGUAGE.into());

/// Kinds and the names of fields by their numbers, which tree-sitter would decode at each call.
static KINDS: LazyLock<Vec<(Syntax, &str)>> = LazyLock::new(|| {
    let name = |id| LANGUAGE.node_kind_for_id(id).unwrap_or(ERROR.1);
    (0..LANGUAGE.node_kind_count() as u16).map(|id| (Syntax::named(name(id)), name(id))).collect()
});
static FIELDS: LazyLock<Vec<Option<&str>>> = LazyLock::new(|| {
    (0..=LANGUAGE.field_count() as u16).map(|id| LANGUAGE.field_name_for_id(id)).collect()
});
const ERROR: (Syntax, &str) = (Syntax::Error, "ERROR");

/// Deeper syntax counts as an error, so that every later walk can recurse.
const MAX_DEPTH: usize = 400;
/// So does a longer block, since much of the work on a function grows with the square of its
/// length.
const MAX_BLOCK_BYTES: usize = 256 << 10;

/// A parsed file, which can be kept for as long as its text stays the same.
#[derive(Debug)]
pub struct ParsedFile {
    path: PathBuf,
    root: Ast,
    invalid_line: Option<u32>,
    expansions: Mutex<Expansions>,
}

/// What each macro call last expanded to, by the outermost call and the call itself.
type Expansions = FxHashMap<(Option<Span>, Span), Arc<Ast>>;

impl ParsedFile {
    /// A file that is not UTF-8 is not read, since rustc refuses it too.
    pub fn new(source: &SourceFile) -> Self {
        let (text, invalid_line) = match str::from_utf8(source.bytes()) {
            Ok(text) => (text, None),
            Err(error) => ("", Some(source.position(error.valid_up_to()).line)),
        };
        let root = parse_whole(text, 0, None);
        Self { path: source.path().to_owned(), root, invalid_line, expansions: Mutex::default() }
    }

    /// As [`Ast::parse_expanded`], for a call that each analysis of the crate expands again.
    pub(crate) fn parse_expanded(&self, call: &Ast, text: &str) -> Arc<Ast> {
        let mut known = self.expansions.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (call.made_by, call.span);
        if known.get(&key).is_none_or(|it| it.file_text() != text) {
            known.insert(key, Arc::new(call.parse_expanded(text)));
        }
        known[&key].clone()
    }

    pub(crate) fn root(&self) -> &Ast {
        &self.root
    }

    /// The first line that is not UTF-8.
    pub(crate) fn invalid_line(&self) -> Option<u32> {
        self.invalid_line
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// In bytes.
    pub fn memory(&self) -> usize {
        let mut nodes = 0;
        self.root.walk(&mut |_| nodes += 1);
        nodes * size_of::<Ast>() + self.root.file_text.len()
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

impl Ast {
    /// Parses the text that this macro call expands to.
    pub fn parse_expanded(&self, text: &str) -> Ast {
        parse_whole(text, self.line - 1, self.made_by.or(Some(self.span)))
    }
}

fn parse_whole(text: &str, line: u32, made_by: Option<Span>) -> Ast {
    TextOffset { text: &text.into(), offset: 0, line, end: text.len(), made_by }.parse_apart(text)
}

fn tree_of(text: &[u8]) -> Tree {
    let mut parser = Parser::new();
    parser.set_language(&LANGUAGE).expect("the grammar suits this tree-sitter");
    parser.parse(text, None).expect("nothing cancels the parser")
}

/// Where the text being parsed stands in its file.
struct TextOffset<'a> {
    text: &'a Arc<str>,
    offset: usize,
    line: u32,
    end: usize,
    made_by: Option<Span>,
}

impl TextOffset<'_> {
    fn parse(&self, text: &str, depth: usize) -> Ast {
        self.convert(&mut tree_of(&with_bounds_negated(text)).walk(), depth)
    }

    /// Keeps each syntax error inside its function.
    fn parse_apart(&self, text: &str) -> Ast {
        let mut bytes = with_bounds_negated(text);
        let tree = tree_of(&bytes);
        let lost = if tree.root_node().has_error() { lost_bodies(&tree) } else { Vec::new() };
        if lost.is_empty() {
            return self.convert(&mut tree.walk(), 0);
        }
        for body in &lost {
            let inner = bytes[body.start + 1..body.end - 1].iter_mut();
            inner.filter(|it| **it != b'\n').for_each(|it| *it = b' ');
        }
        let mut root = self.convert(&mut tree_of(&bytes).walk(), 0);
        for body in lost {
            self.fill(&mut root, Span::new(body.start, body.end), 0);
        }
        root
    }

    /// Gives the blank block that has this span its statements.
    fn fill(&self, node: &mut Ast, body: Span, depth: usize) {
        node.has_error = true;
        if let Some(child) = node.children.iter_mut().find(|it| it.span.encloses(body)) {
            return self.fill(child, body, depth + 1);
        }
        if node.kind == Syntax::Block {
            let (offset, line) = (body.start + 1, node.line - 1);
            let statements = &self.text[offset..body.end - 1];
            let parsed = TextOffset { offset, line, ..*self }.parse(statements, depth);
            node.children.splice(1..1, parsed.children);
        }
    }

    fn convert(&self, cursor: &mut TreeCursor, depth: usize) -> Ast {
        let parsed = cursor.node();
        let place = |offset: usize| (self.offset + offset).min(self.end);
        let too_deep = depth > MAX_DEPTH;
        let known = KINDS.get(usize::from(parsed.kind_id())).filter(|_| !too_deep);
        let (kind, name) = known.copied().unwrap_or(ERROR);
        let too_long = parsed.byte_range().len() > MAX_BLOCK_BYTES && kind == Syntax::Block;
        let excess = too_deep
            .then_some("is nested too deeply")
            .or(too_long.then_some("has a block that is too long"));
        let mut node = Ast {
            kind,
            name,
            field: cursor.field_id().and_then(|id| FIELDS[usize::from(id.get())]),
            is_named: parsed.is_named(),
            has_error: parsed.has_error() || excess.is_some(),
            excess,
            leftover: None,
            span: Span::new(place(parsed.start_byte()), place(parsed.end_byte())),
            line: self.line + parsed.start_position().row as u32 + 1,
            made_by: self.made_by,
            file_text: self.text.clone(),
            children: Vec::with_capacity(parsed.child_count() as usize),
        };
        if name == "!" && node.text() == "*" {
            node.name = "*";
        }
        let is_operand = node.text().starts_with("break")
            && parsed.parent().is_some_and(|it| {
                it.kind().ends_with("_expression") && it.start_byte() == parsed.start_byte()
            });
        let mut more = excess.is_none() && parsed.child_count() > 0 && cursor.goto_first_child();
        while more {
            let child = self.convert(cursor, depth + 1);
            if !child.name.ends_with("_comment") {
                node.children.push(child);
            }
            more = cursor.goto_next_sibling();
            if !more {
                cursor.goto_parent();
            }
        }
        node.leftover = node.find_leftover();
        match node.kind {
            Syntax::MacroInvocation => parse_macro_arguments(&mut node, depth),
            Syntax::MacroRule => parse_expansion(&mut node, depth),
            _ if name.ends_with("_expression") && !is_operand => mend_break(&mut node, depth),
            _ => {}
        }
        node.has_error |= node.children.iter().any(|child| child.has_error);
        node
    }
}

/// The grammar reads `0..*n` as a product. So it is given `0..!n`, and the star is put back in the tree.
fn with_bounds_negated(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (at, _) in text.match_indices("..*") {
        if text[at + 3..].starts_with(|c: char| c.is_alphabetic() || "_(*".contains(c)) {
            bytes[at + 2] = b'!';
        }
    }
    bytes
}

/// The text between a token tree's brackets.
fn inside(tokens: &Ast) -> Option<&str> {
    tokens.text().get(1..tokens.text().len().saturating_sub(1)).filter(|_| !tokens.has_error)
}

/// Parses `text` as an expression that starts `lead` bytes before the tokens.
fn reparse(tokens: &Ast, text: &str, lead: usize, depth: usize) -> Option<Ast> {
    let (offset, end) = (tokens.span.start - lead, tokens.span.end);
    let (line, made_by) = (tokens.line - 1, tokens.made_by);
    let root =
        TextOffset { text: &tokens.file_text, offset, line, end, made_by }.parse(text, depth);
    let statement = root.children.into_iter().next().filter(|_| !root.has_error)?;
    statement.children.into_iter().next()
}

/// The grammar reads `break (a, b)` as a call of `break`, and `break -x` as a difference.
fn mend_break(node: &mut Ast, depth: usize) {
    if node.kind == Syntax::BreakExpr || !node.text().starts_with("break") {
        return;
    }
    let mut leftmost = std::iter::successors(Some(&*node), |it| it.children.first());
    let Some(jump) = leftmost.find(|it| it.kind == Syntax::BreakExpr) else { return };
    let (keyword, rest) = node.text().split_at(jump.span.end - node.span.start);
    let blank = String::from_iter(keyword.bytes().map(|it| if it == b'\n' { '\n' } else { ' ' }));
    let value =
        reparse(node, &format!("{blank}{rest};"), 0, depth).filter(|_| jump.first().is_none());
    let Some(value) = value else {
        node.has_error = true;
        return;
    };
    while node.kind != Syntax::BreakExpr {
        let first = node.children.swap_remove(0);
        (node.kind, node.name, node.children) = (first.kind, first.name, first.children);
    }
    node.children.push(value);
    node.leftover = None;
}

/// Replaces the tokens by a field `arguments`: an array, or the `match` that `matches!` stands for.
fn parse_macro_arguments(call: &mut Ast, depth: usize) {
    let parsed = call.child(Syntax::TokenTree).and_then(|tokens| {
        let inner = inside(tokens)?;
        match tokens.token(",").map(|comma| comma.span.start - tokens.span.start - 1) {
            Some(comma) if call.macro_name() == "matches" => {
                let (value, pattern) = (&inner[..comma], &inner[comma + 1..]);
                reparse(tokens, &format!("match {value}{{{pattern}=>true,_=>false}};"), 5, depth)
            }
            _ => reparse(tokens, &format!("[{inner}];"), 0, depth),
        }
    });
    if let Some(arguments) = parsed {
        call.children.retain(|child| child.kind != Syntax::TokenTree);
        call.leftover = arguments.leftover.and(call.children.len().try_into().ok());
        call.children.push(Ast { field: Some("arguments"), ..arguments });
    }
}

/// Adds a field `expansion`, if the right side of a rule is a block. In one that defines functions,
/// each metavariable is read as a plain name, which nothing declares.
fn parse_expansion(rule: &mut Ast, depth: usize) {
    let parsed = rule.field("right").and_then(|tokens| {
        let defines = tokens.any(&mut |token| token.is_token(&["fn"]));
        let text =
            format!("{{{}}};", inside(tokens)?.replace('$', if defines { "_" } else { "$" }));
        let field = Some(if defines { "items" } else { "expansion" });
        Some(Ast { field, ..reparse(tokens, &text, 0, depth)? })
    });
    rule.children.extend(parsed);
}
