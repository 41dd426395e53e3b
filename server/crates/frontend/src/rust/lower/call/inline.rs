//! Inlines closures where they are called, and those functions that are better seen at the call.
//!
//! ```text
//! let scale = |x: f64| x * k;     emits nothing: `scale` keeps the node and its environment
//! let k = 0.0;
//! out[i] = scale(a[i]);           declare x; x = a[i]; out[i] = x * k, with the first `k`
//! ```
//!
//! A `return` in an inlined body becomes a jump out of a labelled block. A closure that is handed
//! to code which is not inlined is instead called in a synthetic loop, with unknown arguments.

use std::rc::Rc;

use looplens_ir::{Expr, InlinedCall, Site};

use super::ResolvedCall;
use crate::rust::lower::iter::is_consumer;
use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{Closure, Env, Val};
use crate::rust::resolve::{InferKind, ItemData, Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax, const_parameters, generic_names, parameters};

/// A function this short that returns a reference is followed to what it refers to.
const ACCESSOR_BYTES: usize = 400;

impl<'a> Lowerer<'a> {
    /// Calls anything that can be called.
    pub fn invoke(&mut self, callee: &Val<'a>, arguments: Vec<Val<'a>>, node: &'a Ast) -> Val<'a> {
        let closure = match self.peel(callee.clone(), node) {
            Val::Closure(closure) => closure,
            other => return self.call_unseen_closure(other, arguments, node),
        };
        if !self.inlining.may_go_on() {
            return self.opaque("nests its closures too deeply", node);
        }
        self.inline(closure.node, closure.env.clone(), |this| match closure.node.kind {
            Syntax::ClosureExpr => this.inline_closure(closure.node, arguments),
            _ => {
                this.locals.set_accumulators(&[]);
                this.call_path(closure.node, arguments, closure.node)
            }
        })
    }

    fn inline_closure(&mut self, node: &'a Ast, arguments: Vec<Val<'a>>) -> Val<'a> {
        self.refuse_leftover(node);
        if node.has_error && node.field("body").is_none_or(|body| body.kind != Syntax::Block) {
            self.syntax_error(node);
        }
        for (parameter, mut argument) in node.list("parameters").zip(arguments) {
            let declared = parameter.of_kind(Syntax::Parameter).and_then(|it| it.field("type"));
            if declared.is_some() {
                argument = self.coerce(argument, &self.annotated(declared), parameter);
            }
            self.unify(&argument, &self.fresh(parameter, "parameter"));
            match parameter.kind {
                Syntax::Parameter => self.bind_declared(parameter, argument),
                _ => self.bind(parameter, argument),
            };
        }
        self.locals.set_accumulators(&[]);
        self.env.result = match node.field("return_type") {
            Some(declared) => self.annotated(Some(declared)),
            None => self.fresh(node, "result"),
        };
        let declared = self.env.result.clone();
        let value = node.field("body").map_or_else(Val::unit, |body| self.inline_body(body));
        self.erase(value, &declared, node)
    }

    /// Lowers the body of a closure or of a function that is inlined.
    fn inline_body(&mut self, body: &'a Ast) -> Val<'a> {
        self.env.targets.clear();
        if !body.contains(&[Syntax::ReturnExpr, Syntax::TryExpr]) {
            let value = self.expr(body);
            self.unify(&value, &self.env.result.clone());
            return self.read(value);
        }
        self.labelled(body, "returned", |this, end| {
            end.result.as_ref().inspect(|slot| this.inference.unify(&slot.ty, &this.env.result));
            this.env.exit = Some(end.clone());
            let value = this.expr(body);
            this.fill(&end, value);
        })
    }

    /// Accounts for any number of calls with any arguments. `signature` ends in the result.
    pub fn call_any_times(
        &mut self,
        closure: &Rc<Closure<'a>>,
        signature: Option<&[Ty]>,
        node: &'a Ast,
    ) -> Expr {
        let is_literal = closure.node.kind == Syntax::ClosureExpr;
        let variable =
            |it| self.inference.variable(closure.env.context_of(it, "parameter"), InferKind::Any);
        let own: Vec<Ty> = closure.node.list("parameters").map(variable).collect();
        let (result, parameters) = match signature.and_then(<[Ty]>::split_last) {
            Some((result, parameters)) => (result.clone(), parameters),
            None if is_literal => (Ty::unknown(), &own[..]),
            // A function that is only named does nothing; a call of it through a value is marked
            // there.
            None => return Expr::Int(0),
        };
        self.repeat_hidden(node, |this| {
            let arguments = parameters.iter().map(|ty| Val::unknown(this.inference.resolve(ty)));
            let value = this.invoke(&Val::Closure(closure.clone()), arguments.collect(), node);
            let (expr, ty) = this.release(value, node);
            this.inference.unify(&ty, &result);
            this.discard(Val::Computed(expr, ty), node);
        });
        Expr::Int(0)
    }

    /// A named closure can be called from many places, so its loops are judged for any arguments.
    pub fn bind_closure(&mut self, name: &'a Ast, closure: &Rc<Closure<'a>>) {
        let has_loop = closure.node.any(&mut |part| {
            part.is_loop() || part.kind == Syntax::FieldIdentifier && is_consumer(part.text())
        });
        if has_loop && !closure.env.is_hidden {
            self.call_any_times(closure, None, name);
        }
        self.name(name, Val::closure(closure.node, closure.env.hidden()));
    }

    pub(super) fn should_inline(&mut self, call: &ResolvedCall<'a>, body: &Ast) -> bool {
        let item = &self.items[call.function];
        let is_recursive = self.env.function == call.function || self.inlining.is_inside(body);
        let size = item.node.span.range().len();
        (item.is_model || self.is_worth_inlining(call, size) && self.inlining.spend(size))
            && !is_recursive
            && self.inlining.may_go_on()
    }

    /// Only at a call is it known what a generic function's parameters are.
    fn is_worth_inlining(&self, call: &ResolvedCall<'a>, size: usize) -> bool {
        use Syntax::{AbstractType, ReferenceType, TraitItem, TupleType};
        let item = &self.items[call.function];
        let is_generic =
            |it: &ItemData| generic_names(it.node).next().is_some() || it.node.kind == TraitItem;
        let is_generic = is_generic(item)
            || self.items.owner_of(item).is_some_and(is_generic)
            || parameters(item.node).any(|node| node.contains(&[AbstractType]));
        let is_abstract = |ty: &Ty| self.inference.resolve(ty).any(&mut Ty::is_abstract);
        let is_concrete = !call.scope.generics.iter().any(|(_, ty)| is_abstract(ty));
        let takes_code =
            call.arguments.iter().any(|it| matches!(it, Val::Closure(_) | Val::Iter(_)));
        let result = item.node.field("return_type").map(|ty| ty.kind);
        let returns_parts = matches!(result, Some(ReferenceType | TupleType | AbstractType));
        let makes_iterator = item.name() == "into_iter" && size < ACCESSOR_BYTES;
        takes_code
            || makes_iterator
            || self.renames_constants(call)
            || is_generic && is_concrete
            || returns_parts && size < ACCESSOR_BYTES
    }

    /// A const parameter is a symbol by its name, so a function of the IR must be called with the
    /// caller's own of that name.
    pub(super) fn renames_constants(&self, call: &ResolvedCall<'a>) -> bool {
        let item = &self.items[call.function];
        let items = [item].into_iter().chain(self.items.owner_of(item));
        items.flat_map(|it| const_parameters(it.node)).any(|name| {
            let given = call.scope.generic(name).map(|ty| self.inference.resolve(&ty).kind);
            !matches!(given, Some(TyKind::Abstract(bounds)) if bounds.name == name)
        })
    }

    pub(super) fn inline_function(&mut self, call: ResolvedCall<'a>, body: &'a Ast) -> Val<'a> {
        let ResolvedCall { function, mut scope, arguments, result, node, .. } = call;
        let item = &self.items[function];
        scope.module = self.items.body_module(function);
        if !item.is_model {
            let definition = Env::of(function, scope.clone()).site(self.items, item.node);
            let (site, callee) = (self.site(node), item.name().into());
            self.inlining.calls.push(InlinedCall { site, callee, definition });
        }
        let env = Env {
            call_site: Some(Site { verbatim: false, ..self.site(node) }),
            is_hidden: true,
            context: self.env.context_of(node, item.name()),
            result: if item.is_model { Ty::unknown() } else { result },
            ..Env::of(function, scope)
        };
        let value = self.inline(body, env, |this| {
            for (parameter, argument) in parameters(item.node).zip(arguments) {
                this.bind_parameter(parameter, argument);
            }
            let value = this.inline_body(body);
            let result = this.env.result.clone();
            let value = this.coerce(value, &result, body);
            this.erase(value, &result, body)
        });
        value.at(node)
    }

    fn bind_parameter(&mut self, parameter: &'a Ast, mut argument: Val<'a>) {
        let receiver = parameter.of_kind(Syntax::SelfParameter);
        let Some(name) = receiver.and_then(|it| it.child(Syntax::SelfValue)) else {
            return drop(self.bind_declared(parameter, argument));
        };
        if !parameter.has_token("&") {
            argument = self.hold(argument, name);
            if parameter.is_mut() {
                argument = Val::Place(self.locate(argument, name));
            }
        }
        self.name(name, argument);
    }
}
