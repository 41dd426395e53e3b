//! Lowers C and C++ to the IR.
//!
//! Declarations are read in order, and function bodies afterwards. Templates are lowered once for
//! each instantiation that the file makes. A statement that is not understood becomes one opaque
//! effect, and never stops the rest.

mod call_form;
mod calls;
mod classes;
mod conversions;
mod counters;
mod declarations;
mod declarators;
mod emit;
mod enums;
mod expressions;
mod functions;
mod hazards;
mod hidden_stores;
mod initializers;
mod lambdas;
mod leftovers;
mod library;
mod limits;
mod loop_form;
mod loops;
mod objects;
mod operators;
mod overloads;
mod pragmas;
mod scope;
mod specialisations;
mod statements;
pub(crate) mod syntax;
mod templates;
mod text;
mod types;

use std::borrow::Cow;
use std::cell::OnceCell;

use looplens_ir::{Aliasing, Block, IntType, Label, Name, Site, Unit, ValueType, VariableId};
use looplens_source::{Language, Semantics, SourceFile, Span, is_translation_unit};
use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

pub use limits::Excess;
use scope::{Scope, ScopeId, ScopeKind};
use syntax::Syntax;
use text::Text;
use types::{CHAR, ClassId, DeclId, Kind, Type};

/// Code nested deeper than this is opaque.
const MAX_DEPTH: u32 = 600;

pub struct Lowered {
    /// Its first file is the source.
    pub unit: Unit,
    pub syntax_errors: Vec<Span>,
}

/// Lowers a file from the compiler's `-E` output, or from its own text if there is none.
pub fn lower(
    source: &SourceFile,
    language: Language,
    mut semantics: Semantics,
    expanded: Option<&[u8]>,
) -> Result<Lowered, Excess> {
    let (text, tree) = Text::parse(source, language, expanded)?;
    semantics.weaken_by(&text.optimize_options);
    let aliasing = if semantics.any_type_aliases { Aliasing::AnyType } else { Aliasing::ByType };
    let mut lowerer = Lowerer {
        text: &text,
        source,
        is_cpp: language == Language::Cpp,
        semantics,
        hazards: hazards::Hazards::of(&text),
        open_templates: FxHashSet::default(),
        unit: Unit { files: text.files.clone(), aliasing, ..Unit::default() },
        scopes: Vec::new(),
        current: ScopeId::default(),
        classes: Vec::new(),
        decls: Vec::new(),
        templates: Vec::new(),
        library_classes: FxHashMap::default(),
        queue: Vec::new(),
        frame: emit::Frame::default(),
        out: Block::new(),
        initializers: Block::new(),
        loop_nodes: FxHashMap::default(),
        lowered_bodies: FxHashSet::default(),
        thread_locals: FxHashSet::default(),
        has_c_linkage: language == Language::C,
        labels: 0,
        depth: 0,
        parts: limits::Parts::default(),
        label_places: OnceCell::new(),
        root: tree.root_node(),
    };
    lowerer.new_scope(None, ScopeKind::Namespace);
    lowerer.top_level(tree.root_node());
    lowerer.lower_bodies();
    let syntax_errors = lowerer.sweep(tree.root_node());
    lowerer.hide_stores_of_file();
    debug_assert_eq!(looplens_ir::verify(&lowerer.unit), Ok(()));
    Ok(Lowered { unit: lowerer.unit, syntax_errors })
}

/// Lowers a text that needs no preprocessor, as tests do: it has no macros, and the library needs no
/// `#include`. The result is what a compiler's `-E` output of it would give.
///
/// # Panics
///
/// If the text is past the limits of [`Excess`].
pub fn lower_text(language: Language, text: &str) -> Unit {
    let name = if language == Language::Cpp { "test.cpp" } else { "test.c" };
    let (source, expanded) = (SourceFile::new(name, text), format!("# 1 \"{name}\"\n{text}"));
    let lowered = lower(&source, language, Semantics::default(), Some(expanded.as_bytes()));
    lowered.expect("the text is within the limits").unit
}

/// Why a construct is opaque. The text completes "unknown: ...".
struct Unsupported(String);

type Lower<T> = Result<T, Unsupported>;

fn unsupported<T>(what: impl Into<String>) -> Lower<T> {
    Err(Unsupported(what.into()))
}

/// A child that the grammar promises.
fn required<'t>(node: Node<'t>, field: &str) -> Lower<Node<'t>> {
    node.field(field).map_or_else(|| unsupported("has a syntax error"), Ok)
}

struct Lowerer<'t> {
    text: &'t Text,
    source: &'t SourceFile,
    is_cpp: bool,
    semantics: Semantics,
    hazards: hazards::Hazards<'t>,
    /// Generic lambdas that code which is not seen may instantiate, by their nodes' ids.
    open_templates: FxHashSet<usize>,
    unit: Unit,
    scopes: Vec<Scope>,
    current: ScopeId,
    classes: Vec<classes::Class<'t>>,
    decls: Vec<functions::Decl<'t>>,
    templates: Vec<templates::ClassTemplate<'t>>,
    library_classes: FxHashMap<Name, ClassId>,
    /// Functions whose bodies are wanted.
    queue: Vec<DeclId>,
    frame: emit::Frame,
    /// The block being written.
    out: Block,
    /// What gives globals and static locals their first values.
    initializers: Block,
    /// The syntax of each loop, by its node's id.
    loop_nodes: FxHashMap<Label, usize>,
    lowered_bodies: FxHashSet<usize>,
    thread_locals: FxHashSet<VariableId>,
    has_c_linkage: bool,
    labels: u32,
    depth: u32,
    parts: limits::Parts,
    /// The offsets of the labels that `goto` can name.
    label_places: OnceCell<FxHashMap<Cow<'t, str>, Vec<usize>>>,
    root: Node<'t>,
}

impl<'t> Lowerer<'t> {
    fn spelling(&self, node: Node<'t>) -> Cow<'t, str> {
        String::from_utf8_lossy(&self.text.bytes[node.byte_range()])
    }

    /// A `<` that the grammar would take for a template's is parsed as a `>`.
    fn operator(&self, token: Node<'t>) -> &'t str {
        if self.text.bytes[token.byte_range()] == *b"<" { "<" } else { token.kind() }
    }

    fn site(&self, node: Node<'t>) -> Site {
        self.text.site(node.span())
    }

    /// The node's text for a message: as the user wrote it, on one line, and not too long.
    fn display(&self, node: Node<'t>) -> Name {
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

    fn is_header(&self) -> bool {
        !is_translation_unit(self.source.path())
    }

    fn key(&self, ty: &Type) -> Name {
        ty.key(&|class| self.classes[class.0].name.clone()).into()
    }

    fn value_type(&self, ty: &Type) -> ValueType {
        match ty.kind {
            CHAR if self.semantics.char_is_unsigned => {
                ValueType::Int(IntType { bits: 8, signed: false, wraps: true })
            }
            Kind::Int(int) if self.semantics.signed_wraps => {
                ValueType::Int(IntType { wraps: true, ..int })
            }
            _ => ty.value_type(&|class| self.classes[class.0].name.clone()),
        }
    }

    /// Runs a recursive step, unless the code is nested beyond reason.
    fn deeper<T>(&mut self, run: impl FnOnce(&mut Self) -> Lower<T>) -> Lower<T> {
        if self.depth >= MAX_DEPTH {
            return unsupported("is nested too deeply");
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }
}
