//! Calls of the library's models that have no body, and of the traits that the library calls
//! unseen.

use looplens_ir::{Effect, Expr, Jump, ReductionOp};

use super::{ResolvedCall, returned};
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{Val, aggregate, maybe};
use crate::rust::resolve::{ItemData, Mark, Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax, callee_name};

impl<'a> Lowerer<'a> {
    /// Does all that the model's signature allows, and what its marks add.
    pub(super) fn call_model(&mut self, call: ResolvedCall<'a>) -> Val<'a> {
        let ResolvedCall { function, parameters, arguments, result, node, .. } = call;
        let (items, item) = (self.items, &self.items[function]);
        let is_marked = |mark| items.is_marked(item, mark);
        let mut arguments = arguments.into_iter().zip(&parameters);
        let updates = is_marked(Mark::Appends) || is_marked(Mark::Overwrites);
        let updated = if updates { arguments.next() } else { None };
        let mut operands: Vec<Expr> =
            arguments.map(|(argument, ty)| self.pass_to_model(argument, ty, node)).collect();
        let traits = item.used_traits();
        for ty in parameters.iter().chain([&result]).filter(|_| !traits.is_empty()) {
            self.call_implicit(ty, &traits, node);
        }
        if let Some(receiver) = parameters.first().filter(|_| traits.contains(&"Drop")) {
            self.call_implicit(&self.inference.resolve(receiver).peeled(), &["Drop"], node);
        }
        self.note_taken(item, &parameters, &result, node);
        // The caller now owns the result, and may drop it.
        self.call_implicit(&result, &["Drop"], node);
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
        if is_marked(Mark::Members) {
            self.members(parameters.first(), result, node)
        } else {
            result
        }
    }

    fn pass_to_model(&mut self, argument: Val<'a>, ty: &Ty, node: &'a Ast) -> Expr {
        let signature =
            if let TyKind::Abstract(it) = &ty.kind { it.signature.as_deref() } else { None };
        match (argument, signature) {
            // A function passed as a pattern, as in `text.find(is_vowel)`.
            (Val::Closure(closure), None) if closure.node.kind != Syntax::ClosureExpr => {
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

    /// Runs the crate's own implementations of standard traits for all that the type holds, since
    /// the library, or the end of a value's life, calls them unseen.
    pub fn call_implicit(&mut self, ty: &Ty, traits: &[&str], node: &'a Ast) {
        let ty = self.inference.resolve(ty);
        if traits != ["Drop"] && traits != ["From"] {
            self.note_unseen_traits(&ty, traits, node);
        }
        let calls = self.types.implicit_calls(&ty, traits);
        for adt in calls.own_types {
            let name = self.items[adt].name();
            self.note_unread_file(name, node);
            if traits == ["Drop"] && self.items.unseen().may_implement_drop(name) {
                self.opaque(format!("drops a {name}, for which a macro may implement Drop"), node);
            }
        }
        let caller = self.env.function;
        for id in calls.functions.into_iter().filter(|id| *id != caller) {
            self.when(maybe(Vec::new()), |this| {
                drop(this.emit_call(id, Vec::new(), Ty::unit(), node))
            });
        }
    }
}
