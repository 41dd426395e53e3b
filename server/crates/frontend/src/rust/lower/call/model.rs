//! Calls of the library's models that have no body.

use looplens_ir::{Effect, Expr, Jump, Node, ReductionOp, Statement};

use super::{ResolvedCall, returned};
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{Val, aggregate, is_remark};
use crate::rust::resolve::{ItemData, KEY_TRAITS, Mark, Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax, callee_name};

/// It calls a function, or does more than compute.
fn has_effects(block: &[Statement]) -> bool {
    let mut found = false;
    Node::walk_block(block, &mut |node| {
        found |= matches!(node, Node::Statement(it @ (Statement::Call(_) | Statement::Effect(..))) if !is_remark(it));
    });
    found
}

impl<'a> Lowerer<'a> {
    /// Does all that the model's signature allows, and what its marks add.
    pub(super) fn call_model(&mut self, call: ResolvedCall<'a>) -> Val<'a> {
        let ResolvedCall { function, parameters, arguments, result, node, .. } = call;
        let (items, item) = (self.items, &self.items[function]);
        let is_marked = |mark| items.is_marked(item, mark);
        let takes_code = arguments.iter().any(|it| self.type_of(it).peeled().is_abstract());
        let mut arguments = arguments.into_iter().zip(&parameters);
        let updates = is_marked(Mark::Appends) || is_marked(Mark::Overwrites);
        let updated = if updates { arguments.next() } else { None };
        let mutations = self.mentions.mutations();
        let (passing, mut operands) = self.nested(|this| {
            Vec::from_iter(
                arguments.map(|(argument, ty)| this.pass_to_model(item, argument, ty, node)),
            )
        });
        // The closure in `split(|c| ..)` runs between the items, which then share what it does.
        let is_shared =
            takes_code && (self.mentions.mutations() != mutations || has_effects(&passing));
        self.ir.append(passing);
        self.infer_key(item, &parameters);
        self.call_back(item, &parameters, &result, node);
        self.note_taken(item, &parameters, &returned(self.inference.resolve(&result)), node);
        // The caller now owns the result, and may drop it.
        self.call_implicit(&returned(result.clone()), &["Drop"], node);
        if let Some((receiver, _)) = updated {
            let target = self.peel(receiver, node);
            let target = self.locate(target, node);
            let value = aggregate(std::mem::take(&mut operands));
            match is_marked(Mark::Appends) {
                true => self.accumulate(&target, ReductionOp::Append, value, node),
                false => self.assign(&target, value, node),
            }
        }
        self.model_effect(item, node);
        let result = returned(self.inference.resolve(&result));
        let takes_float =
            parameters.first().is_some_and(|ty| self.inference.resolve(ty).is_float());
        let result = if result.is_float() && takes_float {
            // The name tells what the function costs. The operand keeps two calls from being taken
            // as equal.
            let operand = vec![Expr::Unknown(result.value_type(), operands)];
            let call = Expr::Pure(callee_name(node).into(), result.value_type(), operand);
            Val::Computed(call, result)
        } else {
            Val::derived(result, operands)
        };
        if is_marked(Mark::Members) && !is_shared {
            self.members(parameters.first(), result, node)
        } else {
            result
        }
    }

    /// An integer by which a map or a set is searched has the type of its integer keys.
    fn infer_key(&mut self, model: &ItemData, parameters: &[Ty]) {
        if let ([owner, sought], true) = (parameters, model.used_traits().contains(&"Borrow")) {
            let [owner, sought] = [owner, sought].map(|ty| self.inference.resolve(ty).peeled());
            if sought.is_int() {
                self.inference.unify(&owner.arg(0), &sought);
            }
        }
    }

    /// The crate's code that the model runs by way of traits.
    fn call_back(&mut self, model: &ItemData, parameters: &[Ty], result: &Ty, node: &'a Ast) {
        let (mut traits, result) = (model.used_traits(), self.inference.resolve(result));
        // A conversion to a collection places each item, and clones those that it borrows.
        if traits.contains(&"From")
            && matches!(result.kind, TyKind::Adt(_))
            && !self.types.is_own(&result)
        {
            traits.push("Clone");
            traits
                .extend(KEY_TRAITS.iter().filter(|_| self.types.is_marked(&result, Mark::Members)));
        }
        for ty in parameters.iter().chain([&result]) {
            if !traits.is_empty() {
                self.call_implicit(ty, &traits, node);
            }
            self.note_allocation(ty, node);
        }
        if let Some(receiver) = parameters.first().filter(|_| traits.contains(&"Drop")) {
            self.call_implicit(&self.inference.resolve(receiver).peeled(), &["Drop"], node);
        }
    }

    fn pass_to_model(
        &mut self,
        model: &ItemData,
        argument: Val<'a>,
        ty: &Ty,
        node: &'a Ast,
    ) -> Expr {
        let signature =
            if let TyKind::Abstract(it) = &ty.kind { it.signature.as_deref() } else { None };
        match (argument, signature) {
            // A function passed as a pattern, as in `text.find(is_vowel)`.
            (Val::Closure(closure), None)
                if closure.node.kind != Syntax::ClosureExpr
                    || model.used_traits() == ["Pattern"] =>
            {
                self.call_any_times(&closure, Some(&[TyKind::Char.into(), Ty::unknown()]), node)
            }
            (Val::Closure(closure), _) if ty.is_abstract() => {
                self.call_any_times(&closure, signature, node)
            }
            (argument, Some(_)) => {
                let result = self.invoke(&argument, Vec::new(), node);
                self.release(result, node).0
            }
            (argument, None) => self.release(argument, node).0,
        }
    }

    fn model_effect(&mut self, item: &ItemData, node: &'a Ast) {
        let name = || format!("{}()", callee_name(node)).into();
        let marks = [Mark::Io, Mark::State, Mark::Unordered, Mark::Exits];
        match marks.into_iter().find(|mark| self.items.is_marked(item, *mark)) {
            Some(Mark::Io) => self.effect(Effect::InputOutput(name()), node),
            Some(Mark::State) => self.effect(Effect::HiddenState(name()), node),
            Some(Mark::Unordered) => {
                let what = format!("uses {}, whose order among threads matters", node.summary());
                self.effect(Effect::Unordered(what.into()), node);
            }
            Some(Mark::Exits) => self.emit_jump(Jump::Escape(name()), node),
            _ => {}
        }
    }
}
