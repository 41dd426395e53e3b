//! Accounts for the code that was not lowered: its loops are listed as unknown, and the names in it
//! have uses that the analysis does not see.

use looplens_ir::{Effect, Function, Node as IrNode, Statement};
use looplens_source::Span;
use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::Lowerer;
use super::loops::bare_loop;
use super::syntax::{Syntax, descendants};

impl<'t> Lowerer<'t> {
    /// Gives the syntax errors of the main file.
    pub(super) fn sweep(&mut self, root: Node<'t>) -> Vec<Span> {
        let mut lowered = FxHashSet::default();
        for body in self.unit.functions.iter().filter_map(|function| function.body.as_ref()) {
            IrNode::walk_block(body, &mut |node| {
                if let IrNode::Statement(Statement::Loop(found)) = node {
                    lowered.extend(self.loop_nodes.get(&found.id).copied());
                }
            });
        }
        let (mut errors, mut unseen_until) = (Vec::new(), 0);
        let mut functions: Vec<Node> = Vec::new();
        for node in descendants(root) {
            let is_function = matches!(node.kind(), "function_definition" | "lambda_expression");
            if is_function || node.is_loop() {
                functions.retain(|outer| outer.end_byte() > node.start_byte());
                functions.extend(is_function.then_some(node));
            }
            if node.is_error()
                || node.kind() == "template_instantiation"
                || is_function && !self.lowered_bodies.contains(&node.id())
            {
                unseen_until = unseen_until.max(node.end_byte());
            }
            self.unit.hidden_stores.anywhere |= node.kind() == "template_instantiation";
            if node.start_byte() < unseen_until
                && matches!(node.kind(), "identifier" | "field_identifier")
                && !functions.last().is_some_and(|function| self.is_own_name(*function, node))
            {
                self.unit.unseen_names.push(self.spelling(node).into());
            }
            if (node.is_error() || node.is_missing()) && self.site(node).file == 0 {
                errors.push(self.site(node).span);
            }
            if node.is_loop()
                && self.site(node).file == 0
                && (!lowered.contains(&node.id()) || self.has_unseen_instances(node))
            {
                self.list_unknown_loop(node, functions.first().copied());
            }
        }
        self.unit.unseen_names.sort_unstable();
        self.unit.unseen_names.dedup();
        errors
    }

    /// The loop is in a template that may be given other types than those that were lowered.
    fn has_unseen_instances(&self, node: Node<'t>) -> bool {
        let are_templates_open = self.hazards.has_explicit_instances || self.is_header();
        (are_templates_open || !self.open_templates.is_empty())
            && std::iter::successors(node.parent(), Node::parent).any(|outer| {
                are_templates_open && outer.kind() == "template_declaration"
                    || self.open_templates.contains(&outer.id())
            })
    }

    /// It means a parameter or a local, and so not the global that may be called the same.
    fn is_own_name(&self, function: Node<'t>, name: Node<'t>) -> bool {
        let is_qualified = name.parent().is_some_and(|it| it.kind() == "qualified_identifier");
        !is_qualified
            && (self.is_parameter(function, name)
                || !function.has_error() && self.is_local(function, name))
    }

    /// Only a declaration with a built-in type counts, since no other statement can be taken for one.
    fn is_local(&self, function: Node<'t>, name: Node<'t>) -> bool {
        let around =
            std::iter::successors(name.parent(), Node::parent).take_while(|it| *it != function);
        let statements =
            around.filter(|it| it.kind() == "compound_statement").flat_map(|block| block.parts());
        let plain = statements.filter(|it| {
            it.kind() == "declaration"
                && it.field("type").is_some_and(|ty| {
                    matches!(ty.kind(), "primitive_type" | "sized_type_specifier")
                })
                && it.parts().iter().all(|part| part.kind() != "storage_class_specifier")
        });
        let mut declared = plain.flat_map(|it| it.parts()).filter_map(|part| {
            let inward = |it: &Node<'t>| {
                it.field("declarator").filter(|_| it.kind() != "function_declarator")
            };
            std::iter::successors(Some(part), inward).last().filter(|it| it.kind() == "identifier")
        });
        declared.any(|local| {
            local.start_byte() <= name.start_byte() && self.spelling(local) == self.spelling(name)
        })
    }

    fn is_parameter(&self, function: Node<'t>, name: Node<'t>) -> bool {
        let parts = function
            .field("declarator")
            .filter(|_| function.span().encloses(name.span()))
            .into_iter()
            .flat_map(descendants);
        let mut declared =
            parts.filter(|part| part.kind() == "parameter_declaration").filter_map(|parameter| {
                descendants(parameter.field("declarator")?)
                    .find(|inner| inner.kind() == "identifier")
            });
        declared.any(|parameter| self.spelling(parameter) == self.spelling(name))
    }

    fn list_unknown_loop(&mut self, node: Node<'t>, function: Option<Node<'t>>) {
        let why = match function {
            Some(function) if function.has_error() => "is in a function with a syntax error",
            Some(function) if self.is_too_long(function) => "is in a function that is too long",
            _ if self.has_unseen_instances(node) => {
                "is in a template whose instances are not all seen"
            }
            Some(function) if !self.lowered_bodies.contains(&function.id()) => {
                "is in a template or a definition that this file does not put to use"
            }
            Some(function) if self.text.has_doubt(function.span()) && !self.text.is_expanded => {
                "depends on the preprocessor, which was not run"
            }
            Some(_) => "is inside a construct that is not modelled",
            None => "is in code with a syntax error",
        };
        let site = self.site(node);
        let mut listed = bare_loop(self.label(), site);
        listed.body.push(Statement::Effect(Effect::Opaque(why.into(), Vec::new()), site));
        let name = function.and_then(|function| {
            std::iter::successors(function.field("declarator"), |outer| outer.inner_declarator())
                .last()
        });
        self.unit.functions.push(Function {
            name: name.map(|name| self.display(name)).unwrap_or_default(),
            site: self.site(function.unwrap_or(node)),
            body: Some(vec![Statement::Loop(Box::new(listed))]),
            has_unknown_callers: true,
            ..Function::default()
        });
    }
}
