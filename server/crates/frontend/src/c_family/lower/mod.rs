//! Writes the IR of a file, and asks `resolve` what its names and types mean.
//!
//! Declarations are read in order, and function bodies afterwards. Templates are lowered once for
//! each instantiation that the file makes. A statement that is not understood becomes one opaque
//! effect, and never stops the rest.
//!
//! Statements, expressions and objects nest in one another, so all the folders here add methods to
//! one [`Lowerer`]. Each part of its state has a type of its own, in the module that changes it.

mod builder;
mod call_site;
mod constants;
mod expressions;
mod forms;
mod functions;
mod library;
mod objects;
mod statements;
mod types;
mod unseen;
mod value;
mod variables;

#[cfg(test)]
mod tests;

use std::mem;

use looplens_ir::{Block, Unit, VariableId};
use looplens_source::Span;
use rustc_hash::FxHashSet;

use self::builder::IrBuilder;
use self::constants::constant;
use self::functions::Bodies;
use self::objects::{Cleanups, PartBudget};
use self::statements::{JumpTargets, Regions};
use self::unseen::UnloweredCode;
use self::value::Excerpt;
use self::variables::is_thread_local;
use super::file::TranslationUnit;
use super::resolve::{Declared, Evaluator, NameScopeId, Resolver, SymbolTable};
use super::syntax::{CNode, NodeKind::*};
use super::types::Type;
use super::unsupported::Unsupported;

/// The file's unit, and the syntax errors in the file itself.
pub fn file<'t>(file: &'t TranslationUnit<'t>) -> (Unit, Vec<Span>) {
    let mut lowerer = Lowerer {
        file,
        symbols: SymbolTable::new(file),
        out: IrBuilder::new(file),
        bodies: Bodies::default(),
        frame: BodyState::default(),
        parts: PartBudget::default(),
        unseen: UnloweredCode::default(),
        thread_locals: FxHashSet::default(),
    };
    lowerer.top_level(file.root);
    lowerer.lower_bodies();
    lowerer.finish()
}

struct Lowerer<'t> {
    file: &'t TranslationUnit<'t>,
    symbols: SymbolTable<'t>,
    out: IrBuilder,
    bodies: Bodies,
    frame: BodyState,
    parts: PartBudget,
    unseen: UnloweredCode,
    thread_locals: FxHashSet<VariableId>,
}

/// The state of the function whose body is being lowered.
#[derive(Default)]
struct BodyState {
    jumps: JumpTargets,
    cleanups: Cleanups,
    regions: Regions,
    /// The hidden parameter that receives a returned object.
    result: Option<VariableId>,
    is_constexpr: bool,
    /// A brace is missing or stray, so no statement can be trusted to end where it seems to.
    is_broken: bool,
}

impl<'t> Lowerer<'t> {
    fn finish(mut self) -> (Unit, Vec<Span>) {
        let (mut functions, poisoned) = self.symbols.finish();
        self.bodies.move_into(&mut functions);
        self.out.add_functions(functions);
        let syntax_errors = self.sweep();
        let mut unit = self.out.finish();
        unit.field_access = Some(self.symbols.field_access());
        self.unseen.record_in(&mut unit, poisoned);
        (unit, syntax_errors)
    }

    fn top_level(&mut self, list: CNode<'t>) {
        for node in list.parts() {
            self.symbols.begin_declaration(node);
            if self.file.descend().is_ok_and(|_level| !self.declare(node)) {
                self.opaque(node, Unsupported::syntax_error());
            }
            // Nothing outside a function runs in place.
            let code = self.out.replace_block(Block::new());
            self.out.add_initializers(code);
        }
    }

    /// False if the node is no declaration.
    fn declare(&mut self, node: CNode<'t>) -> bool {
        match (node.kind(), node.field("body")) {
            (NamespaceDefinition, Some(body)) => {
                let scope = self.symbols.namespace(node);
                self.in_scope(scope, |lowerer| lowerer.top_level(body));
            }
            (LinkageSpecification, Some(body)) => {
                let is_c = node.field("value").is_some_and(|it| it.bytes() == b"\"C\"");
                let outer = self.symbols.set_c_linkage(is_c);
                match body.kind() {
                    DeclarationList => self.top_level(body),
                    _ => _ = self.declare(body),
                }
                self.symbols.set_c_linkage(outer);
            }
            _ => return self.resolver().declare(node),
        }
        true
    }

    fn resolver(&mut self) -> Resolver<'_, 't> {
        Resolver::new(self)
    }

    fn in_scope<T>(&mut self, scope: NameScopeId, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.symbols.enter(scope);
        let result = run(self);
        self.symbols.enter(outer);
        result
    }

    fn in_block_scope<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.symbols.new_block();
        self.in_scope(scope, run)
    }

    fn at(&self, node: CNode<'t>) -> Excerpt {
        Excerpt { site: self.file.site(node), text: self.file.display(node) }
    }
}

impl<'t> Evaluator<'t> for Lowerer<'t> {
    fn symbols(&self) -> &SymbolTable<'t> {
        &self.symbols
    }

    fn symbols_mut(&mut self) -> &mut SymbolTable<'t> {
        &mut self.symbols
    }

    fn constant_of(&mut self, node: CNode<'t>) -> Option<i128> {
        self.file.check_text(node).ok()?;
        let (statements, value) = self.block(|lowerer| lowerer.rvalue(node).ok());
        constant(&value.filter(|(_, ty)| statements.is_empty() && ty.is_integer())?.0)
    }

    fn type_of_value(&mut self, expression: CNode<'t>) -> Option<Type> {
        let value = self.block(|lowerer| lowerer.expression(expression)).1.ok()?;
        value.place().is_err().then_some(value.ty)
    }

    fn run_length(&mut self, expression: CNode<'t>) {
        self.or_opaque(expression, |it| {
            it.rvalue(expression).map(|(length, _)| it.out.evaluate(length))
        });
    }

    fn define_variable(
        &mut self,
        declaration: CNode<'t>,
        declarator: CNode<'t>,
        declared: Declared<'t>,
    ) {
        if self.symbols.function().is_none() {
            // A static member is no part of the function in which its class is instantiated.
            let outer = mem::take(&mut self.frame);
            self.static_variable(declaration, declared);
            self.frame = outer;
        } else if declaration.says(&["static", "extern"]) || is_thread_local(declaration) {
            self.static_variable(declaration, declared);
        } else {
            self.local_variable(declarator, declared, None);
        }
    }
}
