//! Calls. A call is inlined, becomes a call of the IR, is replaced by a model, or cannot be seen.

mod implicit;
mod inline;
mod method;
mod model;
mod path;
mod unseen;

use looplens_ir::{Expr, Jump, OpaqueConstruct, Statement};

use super::lowerer::Lowerer;
use super::value::{Val, maybe};
use crate::rust::resolve::{FnId, InferKind, ItemData, Mark, Ty, TyKind, TypeScope};
use crate::rust::syntax::{Ast, Syntax, callee_name, generic_names, parameters};

/// A call whose function is known, with its arguments coerced to their parameters.
pub struct ResolvedCall<'a> {
    function: FnId,
    /// With an inference variable for each generic parameter.
    scope: TypeScope<'a>,
    parameters: Vec<Ty>,
    arguments: Vec<Val<'a>>,
    result: Ty,
    node: &'a Ast,
}

impl<'a> Lowerer<'a> {
    pub fn call(&mut self, node: &'a Ast) -> Val<'a> {
        let Some((function, callee)) = node.field("function").zip(node.callee()) else {
            return Val::unit();
        };
        if callee.kind == Syntax::FieldExpr {
            return self.method_call(node, callee);
        }
        let is_path = matches!(callee.kind, Syntax::Identifier | Syntax::ScopedIdentifier);
        if is_path && self.env.bindings.find(callee.text()).is_none() {
            let arguments = self.operands(node.list("arguments"));
            return self.call_path(function, arguments, node);
        }
        let callee = self.expr(callee);
        let arguments = self.operands(node.list("arguments"));
        self.invoke(&callee, arguments, node)
    }

    /// Calls one of the functions, when `cfg` or a type that is not known decides which.
    pub fn call_functions(
        &mut self,
        functions: &[FnId],
        own: Option<Ty>,
        arguments: Vec<Val<'a>>,
        node: &'a Ast,
    ) -> Val<'a> {
        if let [only] = functions {
            return self.call_function(*only, own, arguments, node);
        }
        let arguments: Vec<_> = arguments.into_iter().map(|value| self.hold(value, node)).collect();
        let (label, context) = (self.ir.label(), self.env.context);
        let mut types = Vec::new();
        let (block, ()) = self.nested(|this| {
            for (index, function) in functions.iter().enumerate() {
                this.env.context = context.wrapping_add(function.0 as u64 + 1);
                let condition =
                    if index + 1 == functions.len() { Expr::Int(1) } else { maybe(Vec::new()) };
                this.when(condition, |this| {
                    let result =
                        this.call_function(*function, own.clone(), arguments.clone(), node);
                    types.push(this.type_of(&result));
                    this.discard(result, node);
                    this.emit_jump(Jump::Break(label), node);
                });
            }
        });
        self.env.context = context;
        self.emit(Statement::Labelled(label, block));
        types.dedup();
        let agreed = types.pop().filter(|_| types.is_empty());
        Val::unknown(agreed.unwrap_or_else(|| self.fresh(node, "result")))
    }

    fn call_function(
        &mut self,
        function: FnId,
        own: Option<Ty>,
        arguments: Vec<Val<'a>>,
        node: &'a Ast,
    ) -> Val<'a> {
        let item = &self.items[function];
        self.note_unseen_override(item, own.as_ref(), node);
        let scope = self.instantiate(item, own, node);
        let name = item.name();
        let parameters: Vec<Ty> =
            parameters(item.node).map(|node| self.parameter_type(node, &scope)).collect();
        if parameters.len() != arguments.len() {
            arguments.into_iter().for_each(|argument| self.discard(argument, node));
            return self
                .opaque(OpaqueConstruct::call(name, " with arguments that do not fit"), node);
        }
        let arguments = arguments.into_iter().zip(&parameters);
        let arguments = arguments.map(|(value, ty)| self.coerce(value, ty, node)).collect();
        let result = self.inference.resolve(&self.types.result_type(item.node, &scope));
        let call = ResolvedCall { function, scope, parameters, arguments, result, node };
        if item.is_model {
            let written = callee_name(node);
            let asked = item.aliases().find(|alias| written.rsplit("::").next() == Some(alias));
            let model = self.items.qualified_name(item, asked.unwrap_or(name));
            self.note_model(node, &model, self.items.describe_model(item));
        } else if self.items.owner_of(item).is_some_and(ItemData::is_of_trait) {
            self.note_unread_file(name, node);
        }
        self.note_rewritten(function, node);
        if self.items.is_marked(item, Mark::Panics) {
            self.may_panic(node);
        }
        match item.node.field("body") {
            Some(body) if self.should_inline(&call, body) => self.inline_function(call, body),
            Some(_) => {
                if self.renames_constants(&call) {
                    self.opaque(OpaqueConstruct::call(name, " with other const arguments"), node);
                }
                self.emit_call(function, call.arguments, returned(call.result), node)
            }
            None if item.is_model => self.call_model(call),
            None => {
                call.arguments.into_iter().for_each(|argument| self.discard(argument, node));
                self.opaque(OpaqueConstruct::call(name, ", whose body is not Rust"), node);
                Val::unknown(call.result)
            }
        }
    }

    /// The scope of a function for one call, with an inference variable for each generic parameter.
    fn instantiate(
        &mut self,
        item: &ItemData<'a>,
        own: Option<Ty>,
        node: &'a Ast,
    ) -> TypeScope<'a> {
        let role = |name| format!("{}::{name}", item.name());
        let mut scope = self.types.scope_of(item, &mut |_, name, _| self.fresh(node, &role(name)));
        if let (Some(own), Some(declared)) = (own, scope.generic("Self")) {
            self.inference.unify(&declared, &own);
            // The model stands for another type too, as that of `HashMap` does for `BTreeMap`.
            if item.is_model && declared.kind != own.kind {
                declared.args.iter().zip(&*own.args).for_each(|(a, b)| self.inference.unify(a, b));
                scope.generics.push(("Self", own));
            }
        }
        scope.generics.push(("AnyInt", self.fresh_of(node, "AnyInt", InferKind::Int)));
        for (name, written) in generic_names(item.node).zip(node.turbofish()) {
            let generic = scope.generic(name).unwrap_or_else(Ty::unknown);
            self.inference.unify(&generic, &self.annotated(Some(written)));
        }
        scope
    }
}

/// An `impl Iterator` from a call is one whose making has been accounted for.
fn returned(result: Ty) -> Ty {
    match &result.kind {
        TyKind::Abstract(bounds) if let Some(item) = &bounds.item => {
            Ty::new(TyKind::Iter, [item.clone()])
        }
        _ => result,
    }
}
