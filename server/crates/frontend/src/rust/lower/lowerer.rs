//! The parts of the lowering's state, and the steps that all constructs are built from.

use looplens_ir::{
    Block, Effect, Expr, Jump, ModelUse, Observed, OpaqueConstruct, Site, Statement,
};

use super::form::FormNotes;
use super::state::{InlineBudget, Locals, Mentions, OpenLoops, UnitBuilder};
use super::value::{Env, Val, is_panic};
use crate::rust::resolve::{
    AdtId, CallShape, Constructor, Def, InferKind, Inference, ItemIndex, Provider, Ty, TyKind,
    TypeResolver,
};
use crate::rust::syntax::{Ast, callee_name, generic_names};

pub struct Lowerer<'a> {
    pub items: &'a ItemIndex<'a>,
    pub types: &'a TypeResolver<'a>,
    pub ir: UnitBuilder,
    /// For one function.
    pub inference: Inference,
    // The rest are for one pass over a function.
    pub env: Env<'a>,
    pub locals: Locals<'a>,
    pub mentions: Mentions<'a>,
    pub loops: OpenLoops,
    pub inlining: InlineBudget,
    pub notes: FormNotes,
}

impl<'a> Lowerer<'a> {
    pub fn new(items: &'a ItemIndex<'a>, types: &'a TypeResolver<'a>) -> Self {
        let ir = UnitBuilder::new(items.files());
        let (inference, env, locals, mentions, loops, inlining, notes) = Default::default();
        Self { items, types, ir, inference, env, locals, mentions, loops, inlining, notes }
    }

    /// Forgets all of the pass before, but for the types that it solved.
    pub fn begin_pass(&mut self, env: Env<'a>) {
        self.ir.restart_function();
        self.env = env;
        (self.locals, self.mentions, self.loops, self.inlining) = Default::default();
        self.notes = match self.inference.is_first_pass() {
            true => FormNotes::default(),
            false => self.notes.for_next_pass(),
        };
    }

    pub fn site(&self, node: &Ast) -> Site {
        self.env.site(self.items, node)
    }

    pub fn emit(&mut self, statement: Statement) {
        self.ir.append([statement]);
    }

    pub fn effect(&mut self, effect: Effect, node: &Ast) {
        self.emit(Statement::Effect(effect, self.site(node)));
    }

    pub fn emit_jump(&mut self, jump: Jump, node: &Ast) {
        self.emit(Statement::Jump(jump, self.site(node)));
    }

    /// Gives up on a construct, which may then do anything. `what` completes "unknown: ...".
    pub fn opaque(&mut self, what: impl Into<OpaqueConstruct>, node: &'a Ast) -> Val<'a> {
        let what = what.into();
        tracing::debug!(line = node.line, "opaque: {}", what.clause);
        let (bindings, mut named) = (&self.env.bindings, Vec::new());
        node.walk(&mut |part| {
            named.extend(part.names().filter_map(|it| bindings.find(it)?.variable()))
        });
        self.mentions.note_unknown_mutation();
        self.effect(Effect::Opaque(what, named), node);
        Val::unknown(self.fresh(node, "result"))
    }

    pub fn unsupported(&mut self, node: &'a Ast) -> Val<'a> {
        self.opaque(format!("uses {}", node.summary()), node)
    }

    /// Gives up on a construct with a part that nothing reads, and says whether it did.
    pub fn refuse_leftover(&mut self, node: &'a Ast) -> bool {
        let Some(part) = node.leftover() else { return false };
        let what = match part.first().is_some_and(Ast::is_condition) {
            true => format!("depends on the cfg of line {}", part.line),
            false => format!("uses {} on line {}", part.summary(), part.line),
        };
        self.opaque(what, node);
        true
    }

    pub fn syntax_error(&mut self, node: &'a Ast) -> Val<'a> {
        self.opaque(format!("has a syntax error on line {}", node.line), node)
    }

    /// `condition` completes "independent if ...".
    pub fn assume(&mut self, condition: String, node: &Ast) {
        self.effect(Effect::Assumes(condition.into()), node);
    }

    pub fn may_panic(&mut self, node: &Ast) {
        if !self.is_in_model() && !self.ir.block().iter().rev().take(32).any(is_panic) {
            self.effect(Effect::MayPanic(node.summary().into()), node);
        }
    }

    /// Shows the analysis a subscript or a factor in a loop that may be rewritten.
    pub fn observe(&mut self, role: Observed, integer: &Expr, node: Option<&'a Ast>) {
        let is_shown = !self.env.is_hidden && self.loops.depth() > 0;
        if let Some(node) = node.filter(|_| is_shown) {
            self.effect(Effect::Observe(role, integer.clone()), node);
        }
    }

    /// Records that the user's call was lowered as the library's, with what that model says.
    pub fn note_model(&mut self, call: &Ast, model: &str, says: &'static str) {
        if !self.is_in_model() {
            tracing::trace!(line = call.line, model, says, "library model");
            let name = call.field("macro").map(|path| format!("{}!", path.text()));
            let written = name.unwrap_or_else(|| callee_name(call)).into();
            let (site, model) = (self.site(call), model.into());
            self.ir.add_model(ModelUse { caller: None, site, written, model, says });
        }
    }

    fn is_in_model(&self) -> bool {
        self.items.is_library(self.env.scope.module)
    }

    /// Collects the statements that `lower` emits, and forgets the names that it binds.
    pub fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = self.ir.take_block();
        let bindings = self.env.bindings.clone();
        let result = lower(self);
        self.env.bindings = bindings;
        (std::mem::replace(self.ir.block(), outer), result)
    }

    pub fn when(&mut self, condition: Expr, lower: impl FnOnce(&mut Self)) {
        let (then, ()) = self.nested(lower);
        self.emit(Statement::If { condition, then, otherwise: Vec::new() });
    }

    pub fn unless(&mut self, condition: Expr, jump: Jump, node: &'a Ast) {
        self.when(condition.negated(), |this| this.emit_jump(jump, node));
    }

    pub fn within<T>(&mut self, env: Env<'a>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.env, env);
        let result = lower(self);
        self.env = outer;
        result
    }

    /// Lowers `text`, which stands elsewhere, at this point.
    pub fn inline<T>(&mut self, text: &Ast, env: Env<'a>, run: impl FnOnce(&mut Self) -> T) -> T {
        self.inlining.enter(text);
        let result = self.within(env, run);
        self.inlining.leave();
        result
    }

    pub fn resolve(&self, path: &[&'a str]) -> Vec<Def> {
        self.items.resolve(self.env.scope.module, path)
    }

    pub fn constructor(&self, path: &'a Ast) -> Option<Constructor> {
        self.types.constructor(path, self.env.scope.module, |node| self.annotated(node))
    }

    /// The type that a node spells.
    pub fn annotated(&self, node: Option<&'a Ast>) -> Ty {
        self.inference.resolve(&self.types.ty(node, &self.env.scope))
    }

    /// The inference variable that has this role at a node, as far as it is solved.
    pub fn fresh(&self, node: &Ast, role: &str) -> Ty {
        self.fresh_of(node, role, InferKind::Any)
    }

    pub fn fresh_of(&self, node: &Ast, role: &str, kind: InferKind) -> Ty {
        self.inference.variable(self.env.context_of(node, role), kind)
    }

    pub fn fresh_adt(&self, adt: AdtId, node: &Ast) -> Ty {
        let names = generic_names(self.items[adt].node);
        Ty::new(TyKind::Adt(adt), names.map(|name| self.fresh(node, name)))
    }

    pub fn type_of(&self, value: &Val<'a>) -> Ty {
        value.ty(self.types, &self.inference)
    }

    pub fn types_of(&self, values: &[Val<'a>]) -> Vec<Ty> {
        values.iter().map(|value| self.type_of(value)).collect()
    }

    pub fn unify(&mut self, value: &Val<'a>, ty: &Ty) {
        self.inference.unify(&self.type_of(value), ty);
    }

    pub fn call_shape<'c>(&'c self, name: &'c str, arguments: &'c [Ty]) -> CallShape<'c> {
        let (caller, is_inlined) = (self.env.function, self.env.call_site.is_some());
        let provider = Provider::Any;
        CallShape { name, arguments, inference: &self.inference, provider, caller, is_inlined }
    }
}
