//! Branches and jumps.

use looplens_ir::{Block, Effect, Expr, Jump, Label, Statement, Storage};

use crate::rust::lower::form::TRIED;
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{JumpTarget, Lvalue, Val, both, is_remark, maybe};
use crate::rust::resolve::{InferKind, Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax};

/// The statements and the value of each of two branches.
type TwoBranches<'a> = [(Block, Val<'a>); 2];

impl<'a> Lowerer<'a> {
    /// The names that an `if let` binds stay in scope.
    pub fn condition(&mut self, node: Option<&'a Ast>) -> Expr {
        let Some(node) = node else { return Expr::Int(1) };
        match (node.kind, node.field("pattern")) {
            (Syntax::LetCondition, Some(pattern)) => {
                let value = self.optional(node.field("value"));
                self.bind(pattern, value)
            }
            (Syntax::LetChain, _) => {
                // Each link is lowered as if it always ran, which a write in one would make untrue.
                let mutations = self.mentions.mutations();
                let all =
                    node.parts().map(|link| self.condition(Some(link))).fold(Expr::Int(1), both);
                if self.mentions.mutations() != mutations {
                    self.opaque(format!("changes a variable in {}", node.summary()), node);
                }
                all
            }
            _ => {
                let value = self.expr(node);
                self.unify(&value, &TyKind::Bool.into());
                self.scalar(value, node).0
            }
        }
    }

    pub fn if_expression(&mut self, node: &'a Ast) -> Val<'a> {
        let outer = self.env.bindings.clone();
        let condition = self.condition(node.field("condition"));
        let then = self.nested(|this| this.optional(node.field("consequence")));
        self.env.bindings = outer;
        let alternative = node.field("alternative").and_then(Ast::first);
        let otherwise = self.nested(|this| this.optional(alternative));
        self.choose(condition, [then, otherwise], node)
    }

    /// Runs one of two blocks, and gives the value of that one.
    pub fn choose(&mut self, test: Expr, branches: TwoBranches<'a>, node: &'a Ast) -> Val<'a> {
        let [(mut then, first), (mut otherwise, second)] = branches.map(|(block, value)| {
            self.nested(|this| {
                this.ir.append(block);
                this.release(value, node)
            })
        });
        self.inference.unify(&first.1, &second.1);
        let ty = self.inference.resolve(&first.1).common(&self.inference.resolve(&second.1));
        let is_empty = |block: &Block| block.iter().all(is_remark);
        if ty.is_scalar() && is_empty(&then) && is_empty(&otherwise) {
            self.ir.append(then.into_iter().chain(otherwise));
            let [test, first, second] = [test, first.0, second.0].map(Box::new);
            return Val::Computed(Expr::Select(test, first, second), ty);
        }
        let has_value = ty != Ty::unit() && ty.kind != TyKind::Never;
        let result = has_value.then(|| self.declare(ty.clone(), Storage::Temporary, node));
        for (block, (expr, own)) in [(&mut then, first), (&mut otherwise, second)] {
            let (tail, ()) = self.nested(|this| match &result {
                Some(result) if own.kind != TyKind::Never => this.initialise(result, expr),
                _ => this.discard(Val::Computed(expr, own), node),
            });
            block.extend(tail);
        }
        self.emit(Statement::If { condition: test, then, otherwise });
        result.map_or_else(|| Val::unknown(ty), Val::Place)
    }

    pub fn match_expression(&mut self, node: &'a Ast) -> Val<'a> {
        let scrutinee = self.optional(node.field("value"));
        let scrutinee = self.matchable(scrutinee, node);
        let count = node.list("body").count();
        self.labelled(node, "match", |this, end| {
            for (index, arm) in node.list("body").enumerate() {
                let lower = |it: &mut Self| it.arm(arm, &scrutinee, index + 1 == count, &end);
                let (block, ()) = this.nested(|it| match arm.has_condition() {
                    true if index + 1 < count => it.when(maybe(Vec::new()), lower),
                    _ => lower(it),
                });
                this.ir.append(block);
            }
        })
    }

    fn arm(&mut self, arm: &'a Ast, scrutinee: &Val<'a>, is_last: bool, end: &JumpTarget<'a>) {
        let Some(head) = arm.field("pattern") else { return drop(self.expr(arm)) };
        let matches = head.first().map_or(Expr::Int(1), |it| self.bind(it, scrutinee.clone()));
        self.emit(Statement::Evaluate(matches.clone()));
        // No other arm is left, so the last one matches.
        self.when_true(if is_last { Expr::Int(1) } else { matches }, |this| {
            let guard = this.condition(head.field("condition"));
            this.when_true(guard, |this| {
                let value = this.optional(arm.field("value"));
                this.break_with(end, value, arm);
            });
        });
    }

    /// Lowers a construct with several ends. Each gives its value to the target, and they share a
    /// type.
    pub fn labelled(
        &mut self,
        node: &'a Ast,
        role: &str,
        lower: impl FnOnce(&mut Self, JumpTarget<'a>),
    ) -> Val<'a> {
        let (label, slot) = (self.ir.label(), self.slot(node, role));
        let end = JumpTarget { label, name: None, result: Some(slot.clone()), is_loop: false };
        let (block, ()) = self.nested(|this| lower(this, end));
        self.emit(Statement::Labelled(label, block));
        self.slot_value(slot)
    }

    /// A variable for the value of a construct with several ends.
    pub fn slot(&mut self, node: &'a Ast, role: &str) -> Lvalue<'a> {
        let ty = TyKind::Infer(self.env.context_of(node, role), InferKind::Any).into();
        self.declare(ty, Storage::Temporary, node)
    }

    /// The slot's value, once all its ends have been seen.
    pub fn slot_value(&self, slot: Lvalue<'a>) -> Val<'a> {
        Val::Place(Lvalue { ty: self.inference.resolve(&slot.ty), ..slot })
    }

    pub fn fill(&mut self, target: &JumpTarget<'a>, value: Val<'a>) {
        let Some(slot) = &target.result else { return };
        let (expr, ty) = self.release(value, slot.via.node);
        if ty.kind != TyKind::Never {
            self.inference.widen(&slot.ty, &ty);
            self.initialise(slot, expr);
        }
    }

    fn break_with(&mut self, target: &JumpTarget<'a>, value: Val<'a>, node: &'a Ast) {
        self.fill(target, value);
        self.emit_jump(Jump::Break(target.label), node);
    }

    fn when_true(&mut self, condition: Expr, lower: impl FnOnce(&mut Self)) {
        if condition == Expr::Int(1) { lower(self) } else { self.when(condition, lower) }
    }

    pub fn jump(&mut self, node: &'a Ast) -> Val<'a> {
        let value = self.optional(node.first());
        if node.kind == Syntax::ReturnExpr {
            self.leave(value, node);
            return Val::never();
        }
        let name = node.label();
        let is_meant = |target: &&JumpTarget| name.map_or(target.is_loop, |_| target.name == name);
        let Some(target) = self.env.targets.iter().rev().find(is_meant).cloned() else {
            return self.opaque(format!("uses {} outside its loop", node.summary()), node);
        };
        match node.kind {
            Syntax::ContinueExpr => self.emit_jump(Jump::Continue(target.label), node),
            _ => self.break_with(&target, value, node),
        }
        Val::never()
    }

    /// Returns from the function or the closure.
    pub fn leave(&mut self, value: Val<'a>, node: &'a Ast) {
        let value = self.coerce(value, &self.env.result.clone(), node);
        let jump = match self.env.exit.clone() {
            Some(exit) => return self.break_with(&exit, value, node),
            None if self.inference.resolve(&self.env.result).is_scalar() => {
                Jump::Return(Some(self.release(value, node).0))
            }
            None => {
                // The caller takes an `impl Iterator` for one whose steps have been accounted for.
                if matches!(&self.env.result.kind, TyKind::Abstract(it) if it.item.is_some())
                    && !matches!(value, Val::Iter(_))
                {
                    self.call_implicit(
                        &self.type_of(&value),
                        &["Iterator", "DoubleEndedIterator"],
                        node,
                    );
                }
                self.discard(value, node);
                Jump::Return(None)
            }
        };
        self.emit_jump(jump, node);
    }

    pub fn try_expression(&mut self, node: &'a Ast) -> Val<'a> {
        let value = self.optional(node.first());
        let outcome = self.locate(value, node);
        let ty = self.inference.resolve(&outcome.ty);
        self.inference.unify(&self.fresh(node, TRIED), &ty);
        if !self.types.is_named(&ty, "Option") {
            self.call_implicit(&Ty::tuple([ty.arg(1), self.env.result.arg(1)]), &["From"], node);
        }
        let loops = self.env.targets.iter().filter(|target| target.is_loop);
        let loops: Vec<Label> = loops.map(|target| target.label).collect();
        if loops.is_empty() {
            self.may_leave(node);
        }
        loops.into_iter().for_each(|label| self.effect(Effect::ShortCircuit(label), node));
        match self.types.standard_name(&ty) {
            Some(_) => Val::Place(outcome.field("0", ty.arg(0))),
            None if matches!(ty.kind, TyKind::Foreign(_)) => Val::unknown(ty),
            None => Val::unknown(self.fresh(node, "payload")),
        }
    }

    /// The return that a `?` makes.
    pub fn may_leave(&mut self, node: &'a Ast) {
        self.when(maybe(Vec::new()), |this| this.leave(Val::unknown(Ty::unknown()), node));
    }
}
