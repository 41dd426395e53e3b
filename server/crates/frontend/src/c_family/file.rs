//! The parsed file, and the questions that need nothing but its text.

use std::cell::{Cell, OnceCell};

use looplens_ir::{Name, Site};
use looplens_source::{Language, Semantics, SourceFile, is_translation_unit};
use rustc_hash::FxHashMap;
use tree_sitter::Tree;

use super::doubts::Doubts;
use super::hazards::Hazards;
use super::headers::Headers;
use super::syntax::{CNode, NodeKind::*};
use super::text::{ParsedText, Pragma};
use super::unsupported::{Result, unsupported};
use super::variations::Variations;

/// Code nested deeper than this is opaque.
const MAX_DEPTH: u32 = 600;
/// Much of the work on a function grows with the square of its length.
const MAX_FUNCTION_TOKENS: usize = 100_000;

pub struct TranslationUnit<'t> {
    pub source: &'t SourceFile,
    pub text: &'t ParsedText,
    pub root: CNode<'t>,
    pub is_cpp: bool,
    pub semantics: Semantics,
    pub hazards: Hazards<'t>,
    pub headers: Headers<'t>,
    pub doubts: Doubts,
    /// The offsets of the labels that `goto` can name.
    labels: OnceCell<FxHashMap<String, Vec<usize>>>,
    depth: Cell<u32>,
}

/// One level of recursion, which ends when this is dropped.
pub struct DepthGuard<'f>(&'f Cell<u32>);

impl Drop for DepthGuard<'_> {
    fn drop(&mut self) {
        self.0.update(|depth| depth - 1);
    }
}

impl<'t> TranslationUnit<'t> {
    pub fn new(
        source: &'t SourceFile,
        text: &'t ParsedText,
        tree: &'t Tree,
        language: Language,
        mut semantics: Semantics,
        variations: Variations,
    ) -> Self {
        semantics.weaken_by(&text.optimize_options);
        let (root, hazards) = (CNode::root(tree, &text.bytes), Hazards::of(text));
        let (is_cpp, labels, depth) = (language == Language::Cpp, OnceCell::new(), Cell::new(0));
        let doubts = Doubts::of(variations, text, root, is_cpp);
        let headers = Headers::default();
        Self { source, text, root, is_cpp, semantics, hazards, headers, doubts, labels, depth }
    }

    /// Begins a recursive step, unless the code is nested beyond reason.
    pub fn descend(&self) -> Result<DepthGuard<'_>> {
        if self.depth.get() >= MAX_DEPTH {
            return unsupported("is nested too deeply");
        }
        self.depth.update(|depth| depth + 1);
        Ok(DepthGuard(&self.depth))
    }

    pub fn site(&self, node: CNode<'t>) -> Site {
        self.text.site(node.span())
    }

    /// The node's text for a message: as the user wrote it, on one line, and not too long.
    pub fn display(&self, node: CNode<'t>) -> Name {
        const MAX_BYTES: usize = 80;
        let site = self.site(node);
        let bytes = if site.verbatim {
            self.source.slice(site.span)
        } else {
            &self.text.bytes[node.byte_range()]
        };
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_BYTES)]);
        let words = text.split_whitespace().chain((bytes.len() > MAX_BYTES).then_some("…"));
        words.collect::<Vec<_>>().join(" ").into()
    }

    pub fn is_header(&self) -> bool {
        !is_translation_unit(self.source.path())
    }

    pub fn is_too_long(&self, function: CNode) -> bool {
        self.text.token_count(function.span()) > MAX_FUNCTION_TOKENS
    }

    pub fn mentions(&self, node: CNode<'t>, name: &str) -> bool {
        self.text.tokens(node.span()).any(|(_, token)| token == name.as_bytes())
    }

    /// Refuses a node that has something left over in it, or that may not mean what it says.
    pub fn check_text(&self, node: CNode<'t>) -> Result<()> {
        if let Some(doubt) = self.doubts.within(node.span()).next() {
            unsupported(doubt.cause.clone())
        } else if let Some(why) = self.text.marks.refusal_in(node) {
            unsupported(why)
        } else if node.has_error() {
            unsupported("has a syntax error")
        } else if !self.semantics.sizes.are_known {
            unsupported("is compiled for a machine whose integer types looplens does not model")
        } else if !self.text.has_doubt(node.span()) {
            Ok(())
        } else if self.text.is_expanded {
            unsupported("has an extension that changes its meaning")
        } else {
            unsupported("depends on the preprocessor, which was not run")
        }
    }

    /// For a declaration. One that hangs on the build is read as it stands, since its uses are refused.
    pub fn is_reliable(&self, node: CNode) -> bool {
        !node.has_error() && !self.text.has_doubt(node.span())
    }

    /// The pragmas that stand just before the node.
    pub fn pragmas(&self, node: CNode) -> &'t [Pragma] {
        self.text.pragmas.get(&node.start_byte()).map_or(&[], Vec::as_slice)
    }

    pub fn holds_label(&self, statement: CNode, name: &str) -> bool {
        let labels = self.labels.get_or_init(|| {
            let mut offsets = FxHashMap::<_, Vec<_>>::default();
            let labelled = self.root.descendants().filter(|it| it.is(LabeledStatement));
            for label in labelled.filter_map(|it| it.field("label")) {
                offsets.entry(label.spelling().into()).or_default().push(label.start_byte());
            }
            offsets
        });
        labels.get(name).into_iter().flatten().any(|at| statement.span().contains(*at))
    }
}
