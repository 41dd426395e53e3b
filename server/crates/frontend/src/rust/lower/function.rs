//! Functions of the IR: their parameters, and the calls that match them.
//!
//! A number is passed as it is, a slice as a pointer and a length, and all else by its address.

use looplens_ir::{
    Access, Call, Expr, Function, FunctionId, Place, Statement, Storage, ValueType, VariableId,
};

use super::lowerer::Lowerer;
use super::value::{Env, Lvalue, SliceView, Val};
use crate::rust::resolve::{FnId, Inference, Ty, TyKind, TypeScope};
use crate::rust::syntax::{Ast, Syntax, parameters};

impl<'a> Lowerer<'a> {
    /// Its loops are reported if it is written in `file`.
    pub fn lower_function(&mut self, function: FnId, file: u32) -> FunctionId {
        let item = &self.items[function];
        let mut scope = self.types.abstract_scope(item);
        scope.module = self.items.body_module(function);
        let rewriter = item.rewriter.clone().filter(|it| !it.keeps_body).map(|it| it.spelling);
        let env = Env {
            is_hidden: !self.items.is_written_in(item, file),
            result: self.types.result_type(item.node, &scope),
            rewriter: rewriter
                .or_else(|| self.items.unread_part(item).map(Ast::summary))
                .map(Into::into),
            ..Env::of(function, scope)
        };
        self.inference = Inference::default();
        let parameters = loop {
            self.begin_pass(env.clone());
            let lowered = parameters(item.node).flat_map(|node| self.parameter(node)).collect();
            let value = self.optional(item.node.field("body"));
            self.leave(value, item.node);
            if !self.inference.next_pass() {
                break lowered;
            }
        };
        let lowered = Function {
            name: self.items.qualified_name(item, item.name()).into(),
            site: self.site(item.node),
            owner: self.items.owner_name(item).map(Into::into),
            parameters,
            inlined: std::mem::take(&mut self.inlining.calls),
            ..Function::default()
        };
        self.ir.finish_function(function, lowered)
    }

    pub fn parameter_type(&self, parameter: &'a Ast, scope: &TypeScope<'a>) -> Ty {
        self.inference.resolve(&self.types.parameter_type(parameter, scope))
    }

    fn parameter(&mut self, node: &'a Ast) -> Vec<VariableId> {
        let ty = self.parameter_type(node, &self.env.scope);
        let name = node.field("pattern").or(node.child(Syntax::SelfValue)).unwrap_or(node);
        let (site, spelling) = (self.site(name), name.summary());
        let value_type = if ty.is_scalar() { ty.value_type() } else { ValueType::POINTER };
        let mut ids = vec![self.ir.add_variable(&spelling, value_type, Storage::Automatic, site)];
        let is_mut = node.is_mut() && !node.has_token("&");
        let (_, variable) = self.ir.newest_variable();
        variable.is_reference = !ty.is_scalar();
        variable.is_copyable = ty.peeled().is_scalar();
        variable.is_constant = !is_mut || !ty.is_scalar();
        let mutable = ty.mutability().unwrap_or(is_mut);
        let own = Lvalue::variable(ids[0], ty.clone(), name, mutable);
        let pointer = Expr::load(Access { ty: ValueType::POINTER, ..self.access(&own) });
        let value = match (&ty.kind, ty.arg(0)) {
            _ if ty.is_scalar() => Val::Place(own),
            (TyKind::Ref(_), target) if target.kind == TyKind::Slice => {
                let (spelling, count) = (format!("{spelling}.len()"), Ty::usize().value_type());
                ids.push(self.ir.add_variable(&spelling, count, Storage::Automatic, site));
                self.ir.newest_variable().1.is_constant = true;
                let length = self.load(&Lvalue::variable(ids[1], Ty::usize(), name, mutable));
                let view =
                    SliceView { first: pointer, length, element: target.arg(0), via: own.via };
                Val::Slice(view).borrowed(mutable)
            }
            (TyKind::Ref(_), ty) => Val::Place(own.at(Place::deref(pointer), ty)).borrowed(mutable),
            _ => Val::Place(own.at(Place::deref(pointer), ty)),
        };
        match value {
            Val::Borrow(..) if is_mut => drop(self.bind_declared(node, value)),
            _ if matches!(name.kind, Syntax::Identifier | Syntax::SelfValue) => {
                self.name(name, value)
            }
            _ => drop(self.bind(name, value)),
        }
        ids
    }

    /// Calls a function of the IR with arguments that have been coerced already.
    pub fn emit_call(
        &mut self,
        function: FnId,
        arguments: Vec<Val<'a>>,
        result: Ty,
        node: &'a Ast,
    ) -> Val<'a> {
        let item = &self.items[function];
        let scope = self.types.abstract_scope(item);
        let mut arguments = arguments.into_iter();
        let mut passed = Vec::new();
        for parameter in parameters(item.node) {
            let ty = self.parameter_type(parameter, &scope);
            let argument = arguments.next().unwrap_or_else(|| Val::unknown(ty.clone()));
            passed.extend(self.pass_argument(argument, &ty, node));
        }
        let declared = self.types.result_type(item.node, &scope);
        let holder = declared.is_scalar().then(|| self.declare(declared, Storage::Temporary, node));
        let receiver = holder.as_ref().and_then(|holder| holder.place.variable());
        let (callee, site) = (self.ir.function_id(function), self.site(node));
        self.emit(Statement::Call(Call { callee, arguments: passed, result: receiver, site }));
        holder.map_or_else(|| Val::unknown(result), Val::Place)
    }

    fn pass_argument(&mut self, argument: Val<'a>, ty: &Ty, node: &'a Ast) -> Vec<Expr> {
        if ty.is_scalar() {
            return vec![self.scalar(argument, node).0];
        }
        let Some(mutable) = ty.mutability() else {
            let (expr, own) = self.release(argument, node);
            return vec![Expr::address_of(self.temporary(expr, own, node).place)];
        };
        let argument = self.coerce(argument, ty, node);
        let target = self.deref(argument, mutable, node);
        let wants_slice = ty.arg(0).kind == TyKind::Slice;
        // A callee that cannot see the type names the parts of the value in another way.
        let is_seen = !ty.arg(0).is_abstract() && !ty.arg(0).is_unknown();
        match target {
            Val::Place(lvalue) if !wants_slice && is_seen => vec![Expr::address_of(lvalue.place)],
            _ if wants_slice && let Some(view) = self.view(target.clone(), node) => {
                vec![view.first, view.length]
            }
            _ => {
                let borrowed = self.borrow(target, mutable, node);
                let address = Expr::address_of(self.locate(borrowed, node).place);
                std::iter::once(address).chain(wants_slice.then(Expr::any_index)).collect()
            }
        }
    }
}
