//! Lowers statements. None fails: what is not understood becomes an opaque effect.

mod branches;
mod counters;
mod jumps;
mod loops;
mod pragmas;
mod ranges;

use looplens_ir::{Block, Statement, ValueType};

use super::Lowerer;
use super::builder::if_then;
use super::value::any_value;
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::unsupported::{Result, Unsupported, unsupported};

pub use self::counters::has_floating_bound;
pub use self::jumps::JumpTargets;
pub use self::pragmas::Regions;

impl<'t> Lowerer<'t> {
    pub fn statement(&mut self, node: CNode<'t>) {
        let file = self.file;
        let lower = |lowerer: &mut Self| {
            let run = |_level| lowerer.with_pragmas(node, |it| it.statement_here(node));
            if let Err(why) = file.descend().and_then(run) {
                lowerer.opaque(node, why);
            }
        };
        self.gaps_before(node);
        if file.doubts.is_optional(node) {
            let (code, ()) = self.block(lower);
            self.out.push(if_then(any_value(ValueType::Bool), code));
        } else {
            lower(self);
        }
        let may_declare = node.is(ExpressionStatement) || !node.is_statement() && !node.is_loop();
        if may_declare && node.has_error() {
            self.hide_declared(node);
        }
    }

    pub fn statements(&mut self, nodes: impl IntoIterator<Item = CNode<'t>>) {
        nodes.into_iter().for_each(|node| self.statement(node));
    }

    /// A statement in a scope of its own.
    fn sub_block(&mut self, node: Option<CNode<'t>>) -> Block {
        self.in_block_scope(|lowerer| lowerer.block(|lowerer| lowerer.statements(node))).0
    }

    /// Writes statements whose locals and temporaries end with them.
    fn scoped<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let (code, result) = self.in_block_scope(|lowerer| lowerer.block(run));
        self.out.extend(code);
        result
    }

    /// An expression that is run for its effects.
    fn expression_statement(&mut self, expression: CNode<'t>) {
        self.or_opaque(expression, |lowerer| lowerer.discard(expression));
    }

    /// The grammar takes `scale * next();` and `archive & member;` for declarations.
    fn opens_with_value(&mut self, declaration: CNode<'t>) -> bool {
        let name = declaration.field("type").filter(|ty| ty.is_name());
        let meaning = name.map(|name| self.resolver().resolve(name));
        matches!(meaning, Some(Entity::Variable(..) | Entity::Binding(..) | Entity::Field(..)))
    }

    fn statement_here(&mut self, node: CNode<'t>) -> Result<()> {
        if let Some(why) = self.file.text.marks.refusal_at(node)
            && (node.is_loop() || node.is_statement() && !node.is(ExpressionStatement))
        {
            return unsupported(why);
        }
        // An error or a doubt between the parts of a statement belongs to none of them.
        let is_stray = |part: &CNode| {
            part.is_error()
                || part.is_missing()
                || !part.is_named() && self.file.check_text(*part).is_err()
        };
        if node.is_statement()
            && !node.is(CompoundStatement)
            && node.all_parts().iter().any(is_stray)
        {
            self.file.check_text(node)?;
        }
        match node.kind() {
            CompoundStatement => self.scoped(|lowerer| {
                lowerer.statements(node.parts());
                node.token("}").into_iter().for_each(|brace| lowerer.gaps_before(brace));
            }),
            ExpressionStatement if self.resolver().misread_declaration(node).is_some() => {}
            ExpressionStatement => {
                self.or_opaque(node, |it| {
                    node.first_part().map_or(Ok(()), |value| it.discard(value))
                });
            }
            IfStatement => self.scoped(|lowerer| lowerer.if_statement(node))?,
            SwitchStatement => self.scoped(|lowerer| lowerer.switch(node))?,
            ReturnStatement => self.return_statement(node),
            BreakStatement | ContinueStatement => self.break_or_continue(node)?,
            GotoStatement => self.goto(node)?,
            LabeledStatement => {
                self.out.push(Statement::Landing(self.file.site(node)));
                self.statements(node.last_part().filter(|inner| !inner.is(StatementIdentifier)));
            }
            ThrowStatement => self.throw_statement(node),
            TryStatement => self.try_statement(node),
            _ if node.is_loop() => self.scoped(|lowerer| lowerer.any_loop(node))?,
            _ if node.has_error() => return Err(Unsupported::syntax_error()),
            FunctionDefinition => {
                if let Some(name) = node.declared_name() {
                    self.symbols.bind(&name.spelling(), Entity::Unknown);
                }
                return unsupported("defines a nested function");
            }
            Declaration if self.opens_with_value(node) => {
                return unsupported("has an expression that reads as a declaration");
            }
            _ if self.declare(node) => {}
            _ => return Err(Unsupported::not_modelled(node.kind_name())),
        }
        Ok(())
    }
}
