//! Lowers OpenCL C. It reads the text as saved, since a kernel's build options exist only at run time.

mod declarations;
mod expressions;
mod statements;
mod text;

use looplens_ir::Name;
use looplens_ir::kernel::{Function, Module, Type};
use looplens_source::SourceFile;
use rustc_hash::FxHashMap;
use tree_sitter::Parser;

use self::text::KernelText;
use crate::c_family::syntax::{CNode, NodeKind::*, Reach, left_over};

/// Code nested deeper than this is opaque.
const MAX_DEPTH: u32 = 200;
/// A longer function is left out.
pub const MAX_FUNCTION_BYTES: usize = 256 << 10;

/// `definitions` are those of the build, each as `NAME` or `NAME=VALUE`.
pub fn lower(source: &SourceFile, definitions: &[&str]) -> Module {
    let text = KernelText::new(source.bytes(), definitions);
    let mut parser = Parser::new();
    let tree = parser.set_language(&tree_sitter_c::LANGUAGE.into()).ok();
    let Some(tree) = tree.and_then(|()| parser.parse(&text.bytes, None)) else {
        return Module::default();
    };
    let (module, types, visible) = Default::default();
    let mut lowerer = Lowerer { text: &text, module, types, visible, depth: 0 };
    for node in CNode::root(&tree, &text.bytes).parts() {
        match node.kind() {
            FunctionDefinition if node.byte_range().len() > MAX_FUNCTION_BYTES => {
                lowerer.module.left_out.push(node.span())
            }
            FunctionDefinition => lowerer.function(node),
            _ => drop(lowerer.statement(node)),
        }
    }
    lowerer.module
}

struct Lowerer<'t> {
    text: &'t KernelText,
    module: Module,
    /// The names that `typedef` and `struct` have given.
    types: FxHashMap<String, Type>,
    /// The variables in scope, the innermost last.
    visible: Vec<usize>,
    depth: u32,
}

impl<'t> Lowerer<'t> {
    fn function(&mut self, node: CNode) {
        let mut declarators = node.field("declarator").into_iter().flat_map(CNode::declarators);
        let declarator = declarators.find(|it| it.is(FunctionDeclarator));
        let (Some(declarator), Some(body)) = (declarator, node.field("body")) else { return };
        let name = declarator.field("declarator").map(|name| name.spelling()).unwrap_or_default();
        let outside = self.visible.len();
        let parameters = declarator.field("parameters").map(CNode::parts).unwrap_or_default();
        let parameters = parameters
            .into_iter()
            .filter_map(|parameter| Some(self.declare(parameter, parameter.field("declarator")?)));
        let parameters = parameters.collect();
        let body = self.statement(body);
        self.visible.truncate(outside);

        let mut span = node.span();
        let keyword = self.text.qualifier_in(self.with_qualifiers(node, declarator), "kernel");
        span.start = span.start.min(keyword.unwrap_or(span.start));
        let doubt = match (node.has_error(), self.text.has_condition_in(span)) {
            (true, _) => Some("a part of it could not be parsed"),
            (_, true) => Some("it holds preprocessor directives"),
            _ if self.text.has_refused_attribute(span) => {
                Some("it has an attribute that is not modelled")
            }
            // A whole expression or statement that is left over is lowered as opaque.
            _ if left_over(node).iter().any(|it| it.reach != Reach::Itself) => {
                Some("it has a construct that is not modelled")
            }
            _ => None,
        };
        let (name, is_kernel) = (Name::from(name), keyword.is_some());
        self.module.functions.push(Function { name, span, is_kernel, parameters, body, doubt });
    }

    /// Runs a recursive step, unless the code is nested beyond reason.
    fn deeper<T>(&mut self, run: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth < MAX_DEPTH { run(self) } else { None };
        self.depth -= 1;
        result
    }
}
