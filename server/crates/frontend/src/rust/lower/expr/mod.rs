//! Expressions, statements and patterns. This file has the dispatch over kinds of expression.

mod assignment;
mod coercion;
mod control;
mod literal;
mod macros;
mod operator;
mod path;
mod pattern;
mod projection;
mod statement;

use looplens_ir::Expr;

use super::lowerer::Lowerer;
use super::value::Val;
use crate::rust::syntax::{Ast, Syntax};

impl<'a> Lowerer<'a> {
    pub fn expr(&mut self, node: &'a Ast) -> Val<'a> {
        self.place_expr(node, false)
    }

    pub fn optional(&mut self, node: Option<&'a Ast>) -> Val<'a> {
        self.optional_place(node, false)
    }

    pub fn optional_place(&mut self, node: Option<&'a Ast>, mutable: bool) -> Val<'a> {
        node.map_or_else(Val::unit, |node| self.place_expr(node, mutable))
    }

    /// Lowers an expression for its effects alone.
    pub fn run(&mut self, node: Option<&'a Ast>, statement: &'a Ast) {
        let value = self.optional(node);
        self.discard(value, statement);
    }

    /// `mutable` says that the result will be assigned or borrowed mutably.
    pub fn place_expr(&mut self, node: &'a Ast, mutable: bool) -> Val<'a> {
        let value = self.read_parts(node, mutable);
        if node.leftover().is_none() {
            return value;
        }
        // It was lowered all the same, so that each loop in it has a verdict.
        self.discard(value, node);
        self.refuse_leftover(node);
        Val::unknown(self.fresh(node, "refused"))
    }

    fn read_parts(&mut self, node: &'a Ast, mutable: bool) -> Val<'a> {
        match node.kind {
            Syntax::Identifier
            | Syntax::SelfValue
            | Syntax::ScopedIdentifier
            | Syntax::GenericFunction => self.path(node),
            Syntax::Metavariable if let Some(value) = self.macro_argument(node, mutable) => value,
            Syntax::ParenthesizedExpr => self.optional_place(node.first(), mutable),
            Syntax::FieldExpr => {
                let base = self.optional_place(node.field("value"), mutable);
                let via = base.via();
                let field = self.field(base, node.field_text("field"), mutable, node).at(node);
                via.inspect(|via| self.mention_field(*via, node, &field));
                field
            }
            Syntax::IndexExpr => {
                let base = self.optional_place(node.first(), mutable);
                self.mentions.note_subscript(&base, node);
                let index = self.optional(node.parts().nth(1));
                self.index(base, index, mutable, node).at(node)
            }
            Syntax::UnaryExpr if node.has_token("*") => {
                let pointer = self.optional_place(node.first(), mutable);
                self.deref(pointer, mutable, node).at(node)
            }
            Syntax::ReferenceExpr if !node.has_token("raw") => {
                let target = self.optional_place(node.field("value"), node.is_mut());
                self.borrow(target, node.is_mut(), node)
            }
            _ => self.value_expr(node),
        }
    }

    fn value_expr(&mut self, node: &'a Ast) -> Val<'a> {
        match node.kind {
            Syntax::IntegerLiteral | Syntax::FloatLiteral => self.number(node),
            Syntax::BooleanLiteral => Val::boolean(Expr::Int((node.text() == "true").into())),
            Syntax::CharLiteral | Syntax::StringLiteral | Syntax::RawStringLiteral => {
                Self::text_literal(node)
            }
            Syntax::UnitExpr => Val::unit(),
            Syntax::TupleExpr => self.tuple(node),
            Syntax::ArrayExpr => self.array(node),
            Syntax::StructExpr => self.struct_literal(node),
            Syntax::RangeExpr => self.range(node),
            Syntax::ClosureExpr => Val::closure(node, self.env.clone()),
            Syntax::UnaryExpr => self.unary(node),
            Syntax::BinaryExpr => self.binary(node),
            Syntax::TypeCastExpr => self.cast(node),
            Syntax::AssignmentExpr => self.assignment(node),
            Syntax::CompoundAssignmentExpr => self.compound_assignment(node),
            Syntax::CallExpr => self.call(node),
            Syntax::MacroInvocation => self.macro_call(node),
            Syntax::Block => self.block(node),
            Syntax::UnsafeBlock | Syntax::ConstBlock => self.optional(node.child(Syntax::Block)),
            Syntax::IfExpr => self.if_expression(node),
            Syntax::MatchExpr => self.match_expression(node),
            Syntax::ForExpr => self.for_loop(node),
            Syntax::WhileExpr | Syntax::LoopExpr => self.while_loop(node),
            Syntax::BreakExpr | Syntax::ContinueExpr | Syntax::ReturnExpr => self.jump(node),
            Syntax::TryExpr => self.try_expression(node),
            Syntax::AsyncBlock | Syntax::AwaitExpr => {
                self.run(node.first(), node);
                self.opaque("is asynchronous", node)
            }
            _ if node.has_error => self.syntax_error(node),
            _ => self.unsupported(node),
        }
    }

    /// Evaluates from left to right. A value is set aside only if a later operand could change it.
    pub fn operands(&mut self, nodes: impl Iterator<Item = &'a Ast>) -> Vec<Val<'a>> {
        let mut values: Vec<(Val<'a>, &'a Ast)> = Vec::new();
        for node in nodes {
            let mutations = self.mentions.mutations();
            let (block, value) = self.nested(|this| this.expr(node));
            if self.mentions.mutations() != mutations {
                for (earlier, node) in &mut values {
                    *earlier = self.hold(earlier.clone(), node);
                }
            }
            self.ir.append(block);
            if self.inference.is_first_pass()
                && self.loops.depth() > 0
                && self.type_of(&value).is_unknown()
            {
                self.notes.add_open_operand(node.span);
            }
            values.push((value, node));
        }
        values.into_iter().map(|(value, _)| value).collect()
    }
}
