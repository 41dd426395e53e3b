//! Finds the functions and loops that were never lowered. Their loops are listed as unknown, so
//! that none is left out in silence.

use looplens_ir::{Function, Label, Statement};
use looplens_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use tracing::debug;

use super::unsettled_at;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::builder::{bare_loop, opaque_at};
use crate::c_family::resolve::FunctionDecl;
use crate::c_family::syntax::{CNode, NodeKind::*, is_own_name};
use crate::c_family::types::{Kind, Type};

/// What has been lowered, by the ids of its syntax.
#[derive(Default)]
pub struct LoweredSyntax {
    /// Each with the number of its instances.
    functions: FxHashMap<usize, usize>,
    loops: FxHashMap<Label, usize>,
    /// The templates and generic lambdas that code which is not seen may instantiate.
    open_templates: FxHashSet<usize>,
}

impl LoweredSyntax {
    pub fn add_function(&mut self, function: CNode) {
        *self.functions.entry(function.id()).or_default() += 1;
    }

    pub fn add_loop(&mut self, label: Label, node: CNode) {
        self.loops.insert(label, node.id());
    }

    pub(super) fn times_lowered(&self, function: CNode) -> usize {
        self.functions.get(&function.id()).copied().unwrap_or(0)
    }

    fn has_function(&self, function: CNode) -> bool {
        self.times_lowered(function) > 0
    }
}

impl<'t> Lowerer<'t> {
    /// Code that is not seen gets a value of this type.
    pub fn expose(&mut self, ty: &Type) {
        if let Kind::Closure(decl) = ty.referent().kind
            && let FunctionDecl { template: Some(_), definition: Some((lambda, _)), .. } =
                &self.symbols[decl]
        {
            self.unseen.coverage.open_templates.insert(lambda.id());
        }
    }

    /// Goes over the whole file once all is lowered, and gives the syntax errors of the file
    /// itself.
    pub fn sweep(&mut self) -> Vec<Span> {
        let loops = self.out.unit().functions.iter().flat_map(Function::loops);
        let lowered = FxHashSet::from_iter(
            loops.filter_map(|it| self.unseen.coverage.loops.get(&it.id).copied()),
        );
        let open = self.open_templates();
        self.unseen.coverage.open_templates.extend(open);
        let (mut errors, mut unseen_until) = (Vec::new(), 0);
        let mut functions: Vec<CNode> = Vec::new();
        for node in self.file.root.descendants() {
            let (kind, is_function, is_loop) = (node.kind(), node.is_function(), node.is_loop());
            if is_function || is_loop {
                functions.retain(|outer| outer.end_byte() > node.start_byte());
                functions.extend(is_function.then_some(node));
            }
            // A container that is not followed may run a member's default initialiser.
            if kind == FieldDeclaration
                && let Some(default) = node.field("default_value")
            {
                let callees = default.descendants().filter_map(|it| it.field("function"));
                let names = callees.flat_map(CNode::descendants).filter(|it| it.is_name());
                self.unseen.names.extend(names.map(|it| it.spelling().into()));
            }
            if kind == TemplateInstantiation {
                self.unseen.stores.by_unlowered_function();
            }
            if node.is_error()
                || kind == TemplateInstantiation
                || is_function && !self.unseen.coverage.has_function(node)
            {
                unseen_until = unseen_until.max(node.end_byte());
                self.hide_code_of_unlowered(node);
            }
            if node.start_byte() < unseen_until
                && matches!(kind, Identifier | FieldIdentifier)
                && !functions.last().is_some_and(|function| is_own_name(*function, node))
            {
                self.unseen.names.push(node.spelling().into());
            }
            if (node.is_error() || node.is_missing()) && self.file.site(node).file == 0 {
                errors.push(self.file.site(node).span);
            }
            if is_loop
                && self.file.site(node).file == 0
                && (!lowered.contains(&node.id()) || self.has_unseen_instances(node))
            {
                self.list_unknown_loop(node, functions.first().copied());
            }
        }
        self.unseen.names.extend(self.file.text.marks.used_unseen.iter().cloned());
        self.out.syntax().macros = self.file.text.macros.clone();
        self.hide_stores_of_file();
        self.hide_code_of_file();
        errors
    }

    /// The loop is in a template that may be given other types than those that were lowered.
    fn has_unseen_instances(&self, node: CNode<'t>) -> bool {
        let are_all_open = self.file.hazards.has_explicit_instances || self.file.is_header();
        let open = &self.unseen.coverage.open_templates;
        let is_open =
            |it: CNode| are_all_open && it.is(TemplateDeclaration) || open.contains(&it.id());
        (are_all_open || !open.is_empty()) && node.ancestors().any(is_open)
    }

    fn list_unknown_loop(&mut self, node: CNode<'t>, function: Option<CNode<'t>>) {
        let marks = &self.file.text.marks;
        let around = std::iter::once(node).chain(node.ancestors());
        let refusal = around
            .filter(|it| it.is_statement() || it.is_loop())
            .find_map(|it| marks.refusal_at(it));
        let why = match function {
            _ if let Some(why) = refusal => why,
            Some(function) if function.has_error() => "is in a function with a syntax error",
            Some(function) if self.file.is_too_long(function) => {
                "is in a function that is too long"
            }
            _ if self.has_unseen_instances(node) => {
                "is in a template whose instances are not all seen"
            }
            Some(function) if !self.unseen.coverage.has_function(function) => {
                "is in a template or a definition that this file does not put to use"
            }
            Some(function)
                if self.file.text.has_doubt(function.span()) && !self.file.text.is_expanded =>
            {
                "depends on the preprocessor, which was not run"
            }
            Some(_) => "is inside a construct that is not modelled",
            None => "is in code with a syntax error",
        };
        let site = self.file.site(node);
        let mut listed = bare_loop(self.out.label(), site);
        debug!(line = site.line, "opaque: the loop {why}");
        let doubt = self.file.doubts.within(node.span()).next();
        listed.body.push(doubt.map_or_else(|| opaque_at(site, why), |it| unsettled_at(site, it)));
        let name = function.and_then(|it| it.field("declarator")?.declarators().last());
        self.out.add_function(Function {
            name: name.map(|name| self.file.display(name)).unwrap_or_default(),
            site: self.file.site(function.unwrap_or(node)),
            body: Some(vec![Statement::Loop(Box::new(listed))]),
            ..Function::default()
        });
    }
}
