//! Lowers expressions. Each gives a [`CValue`], and writes its side effects as statements, since an
//! expression of the IR has none. For `a[k++] = f(x) * 2`:
//!
//! | Expression | Writes | Gives |
//! |---|---|---|
//! | `f(x)` | `%0 = call f(x)` | the value `%0` |
//! | `f(x) * 2` | | the value `%0 * 2` |
//! | `k++` | `%1 = k`, `k = k + 1` | the value `%1` |
//! | `a[k++]` | | the place `a[%1]` |
//! | the assignment | `a[%1] = %0 * 2` | that place |
//!
//! A place is not read until something needs its value, so the same code serves both sides of `=`.

mod access;
mod allocation;
mod assignments;
mod calls;
mod conditional;
mod conversions;
mod invoke;
mod literals;
mod operators;

use looplens_ir::Expr;

use super::Lowerer;
use super::value::{CValue, Excerpt, Repr};
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::{Result, Unsupported, unsupported};

impl<'t> Lowerer<'t> {
    pub fn expression(&mut self, node: CNode<'t>) -> Result<CValue> {
        let _level = self.file.descend()?;
        let operand = || node.first_part().ok_or_else(Unsupported::syntax_error);
        match node.kind() {
            Identifier | QualifiedIdentifier | TemplateFunction | This | TypeIdentifier => {
                let entity = self.resolver().resolve(node);
                self.entity(entity, &self.at(node))
            }
            NumberLiteral => self.number(node),
            CharLiteral => self.character(node),
            StringLiteral | ConcatenatedString | RawStringLiteral => Ok(self.at(node).string()),
            True | False => Ok(self.at(node).value(Expr::Int(node.is(True).into()), Kind::Bool)),
            Null => Ok(self.at(node).null()),
            ParenthesizedExpression | ExtensionExpression => self.expression(operand()?),
            CompoundStatement => self.statement_expression(node),
            CommaExpression => {
                self.check_comma(node)?;
                self.discard(node.required("left")?)?;
                self.expression(node.required("right")?)
            }
            BinaryExpression => self.binary(node),
            UnaryExpression => self.unary(node),
            AssignmentExpression => self.assignment(node, ResultUse::Used),
            UpdateExpression => self.update(node, ResultUse::Used),
            ConditionalExpression => self.conditional(node),
            PointerExpression => self.pointer_expression(node),
            SubscriptExpression => self.subscript_expression(node),
            FieldExpression => {
                let (object, name) = (self.member_object(node)?, node.required("field")?);
                self.member_access(&object, &name.simple_name(), &self.at(node))
            }
            CallExpression => self.call(node),
            CastExpression => {
                let ty = self.resolver().type_descriptor(node.required("type")?);
                let value = self.expression(node.required("value")?)?;
                self.cast(value, &ty, &self.at(node))
            }
            CompoundLiteralExpression => self.compound_literal(node),
            SizeofExpression => self.size_expression(node),
            NewExpression => self.new_expression(node),
            DeleteExpression => self.delete_expression(node, operand()?),
            LambdaExpression => self.lambda(node),
            _ => Err(Unsupported::not_modelled(node.kind_name())),
        }
    }

    /// Lowers an expression whose value is not used.
    pub fn discard(&mut self, node: CNode<'t>) -> Result<()> {
        let node = node.without_parentheses();
        self.check_comma(node)?;
        for operand in node.comma_list().into_iter().map(CNode::without_parentheses) {
            let value = match operand.kind() {
                UpdateExpression => self.update(operand, ResultUse::Discarded)?,
                AssignmentExpression => {
                    let _level = self.file.descend()?;
                    self.assignment(operand, ResultUse::Discarded)?
                }
                _ => self.expression(operand)?,
            };
            match value.repr {
                Repr::Value(Expr::Unknown(_, inputs)) if inputs.is_empty() => {}
                Repr::Value(it @ (Expr::Unknown(..) | Expr::Select(..))) => self.out.evaluate(it),
                _ => self.keep_checks(&value),
            }
        }
        Ok(())
    }

    fn check_comma(&self, node: CNode<'t>) -> Result<()> {
        if node.is(CommaExpression) && self.file.hazards.overloads_comma {
            unsupported("uses a comma, which the program overloads")
        } else {
            Ok(())
        }
    }

    /// GNU's `({ ...; value; })`
    fn statement_expression(&mut self, node: CNode<'t>) -> Result<CValue> {
        let mut statements = node.parts();
        let last = statements.pop_if(|it| it.is(ExpressionStatement)).and_then(CNode::first_part);
        self.in_block_scope(|lowerer| {
            lowerer.statements(statements);
            last.map_or_else(|| Ok(Excerpt::default().void()), |last| lowerer.expression(last))
        })
    }

    /// In C, a computed value that passes for a floating number may be complex.
    fn sized_type(&self, value: CValue) -> Type {
        let may_be_complex =
            !self.file.is_cpp && matches!(value.ty.kind, Kind::Float(_)) && !value.has_address();
        if may_be_complex { Kind::Void.into() } else { value.ty }
    }

    fn size_expression(&mut self, node: CNode<'t>) -> Result<CValue> {
        let lone_type = node.field("type").filter(|ty| ty.named_child_count() == 1);
        let operand = node
            .field("value")
            .map(CNode::without_parentheses)
            .or(lone_type.and_then(|ty| ty.field("type")));
        let (code, ty) = self.block(|lowerer| {
            let name = operand.filter(|name| name.is_name());
            match name.map(|name| lowerer.resolver().resolve(name)) {
                Some(Entity::Type(ty) | Entity::Variable(_, ty, _)) => Ok(ty),
                _ => match node.field("value") {
                    Some(value) => lowerer.expression(value).map(|value| lowerer.sized_type(value)),
                    None => node.required("type").map(|ty| lowerer.resolver().type_descriptor(ty)),
                },
            }
        });
        // Only the operand of a variable-length array is evaluated.
        if ty.as_ref().is_ok_and(|ty| ty.contains(&|kind| matches!(kind, Kind::Array(_, None)))) {
            self.out.extend(code);
        }
        Ok(self
            .at(node)
            .value(self.size_of(ty.unwrap_or(Kind::Void.into()).referent()), self.file.size_type()))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ResultUse {
    Used,
    Discarded,
}
