//! `=`, and `+=` with its kin.

use looplens_ir::Place;

use super::operator::arithmetic_operator;
use crate::rust::lower::form::ADDED;
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::Val;
use crate::rust::syntax::{Ast, Syntax};

impl<'a> Lowerer<'a> {
    pub fn assignment(&mut self, node: &'a Ast) -> Val<'a> {
        let value = self.optional(node.field("right"));
        node.field("left").inspect(|target| self.assign_to(target, value, node));
        Val::unit()
    }

    fn assign_to(&mut self, target: &'a Ast, value: Val<'a>, node: &'a Ast) {
        if target.text() == "_" {
            return self.discard(value, node);
        }
        if target.kind == Syntax::TupleExpr {
            let value = self.hold(value, node);
            for (index, part) in target.parts().enumerate() {
                let field = self.field(value.clone(), &index.to_string(), false, part);
                self.assign_to(part, field, node);
            }
            return;
        }
        let (lvalue, value) = self.target_of(target, value);
        let Val::Place(lvalue) = lvalue else {
            self.discard(value, node);
            return drop(self.opaque(format!("assigns to {}", target.summary()), node));
        };
        let value = self.coerce(value, &lvalue.ty, node);
        let (expr, ty) = self.release(value, node);
        self.inference.unify(&ty, &lvalue.ty);
        self.call_implicit(&ty, &["Drop"], node);
        if !matches!(lvalue.place, Place::Variable(_)) {
            self.note_dropped(&lvalue.ty, node);
        }
        self.assign(&lvalue, expr, node);
    }

    /// Evaluates the left side of an assignment after its right side.
    fn target_of(&mut self, target: &'a Ast, value: Val<'a>) -> (Val<'a>, Val<'a>) {
        let mutations = self.mentions.mutations();
        let (block, lvalue) = self.nested(|this| this.place_expr(target, true));
        let value =
            if self.mentions.mutations() == mutations { value } else { self.hold(value, target) };
        self.ir.append(block);
        (lvalue, value)
    }

    pub fn compound_assignment(&mut self, node: &'a Ast) -> Val<'a> {
        let symbol = node.field_text("operator").trim_end_matches('=');
        let known = node.field("left").zip(arithmetic_operator(symbol));
        let Some((left, (method, _))) = known else { return self.unsupported(node) };
        let value = self.optional(node.field("right"));
        let (target, value) = self.target_of(left, value);
        let types = [&target, &value].map(|value| self.type_of(value));
        let method = format!("{method}_assign");
        let shape = self.call_shape(&method, &types[1..]);
        let candidates = self.types.operator_functions(&types[0], shape);
        match target {
            _ if !candidates.is_empty() && !types.iter().all(|ty| ty.peeled().is_scalar()) => {
                let target = self.borrow(target, true, node);
                let [own, _] = types;
                let result = self.call_functions(&candidates, Some(own), vec![target, value], node);
                self.discard(result, node);
            }
            Val::Place(lvalue) => {
                if self.types.is_own(&types[0]) {
                    // Its `+=` was not found, and need not do what its `+` does.
                    self.assume_pure_operator(&types, node);
                }
                let value = if types[0].is_scalar() && !types[1].peeled().is_scalar() {
                    self.assume_pure_operator(&types, node);
                    Val::derived(types[0].clone(), vec![self.release(value, node).0])
                } else {
                    value
                };
                let result = self.arithmetic(symbol, [Val::Place(lvalue.clone()), value], node);
                let (expr, _) = self.release(result, node);
                self.inference.unify(&self.fresh(node, ADDED), &types[1]);
                self.assign(&lvalue, expr, node);
            }
            _ => {
                self.discard(value, node);
                self.opaque(format!("assigns to {}", left.summary()), node);
            }
        }
        Val::unit()
    }
}
