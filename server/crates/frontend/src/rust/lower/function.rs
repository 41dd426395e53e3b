//! Functions of the IR: their parameters, and the calls that match them.

use std::rc::Rc;

use looplens_ir::{
    Call, Expr, Function, FunctionId, Place, Statement, Storage, ValueType, VariableId,
};

use super::value::{Location, Value, Via, View};
use super::{Frame, Lowerer, Pass};
use crate::rust::infer::Inference;
use crate::rust::items::FnId;
use crate::rust::syntax::Node;
use crate::rust::types::{Kind, Ty};
use crate::rust::written::Scope;

/// Types flow backwards by one step in each pass.
const MAX_PASSES: usize = 4;

pub(super) fn parameters(function: &Node) -> impl Iterator<Item = &Node> {
    function.list("parameters").filter(|node| matches!(node.kind, "parameter" | "self_parameter"))
}

pub(super) fn has_receiver(function: &Node) -> bool {
    parameters(function).next().is_some_and(|first| first.has("self"))
}

impl<'a> Lowerer<'a> {
    pub(super) fn function_id(&mut self, function: FnId) -> FunctionId {
        *self.function_ids.entry(function).or_insert_with(|| {
            self.definitions.push(function);
            self.unit.functions.push(Function::default());
            FunctionId(self.unit.functions.len() as u32 - 1)
        })
    }

    pub(super) fn parameter_type(&self, parameter: &'a Node, scope: &Scope<'a>) -> Ty {
        let own = scope.generic("Self").unwrap_or_else(Ty::unknown);
        self.inference.resolve(&match parameter.kind {
            "self_parameter" if parameter.has("&") => {
                own.reference(parameter.has("mutable_specifier"))
            }
            "self_parameter" => own,
            _ => self.items.ty(parameter.field("type"), scope),
        })
    }

    pub(super) fn lower_function(&mut self, function: FnId) -> FunctionId {
        let item = &self.items.functions[function];
        let mut scope = self.items.abstract_scope(item);
        scope.module = self.items.body_modules[function];
        let first_variable = self.unit.variables.len();
        self.inference = Inference::default();
        let mut lowered = Vec::new();
        for pass in 0..MAX_PASSES {
            let solved = self.inference.solved_count();
            self.unit.variables.truncate(first_variable);
            self.statics.retain(|_, variable| (variable.0 as usize) < first_variable);
            self.pass = Pass { is_later: pass > 0, ..Pass::default() };
            self.frame = Frame::of(function, scope.clone());
            self.frame.is_hidden = !self.items.is_written_in(item, self.subject);
            self.frame.result = self.items.result_type(item.node, &scope);
            lowered = parameters(item.node).flat_map(|node| self.parameter(node, &scope)).collect();
            let value = self.optional(item.node.field("body"));
            self.leave(value, item.node);
            let needs_second =
                pass == 0 && (self.pass.has_open_result || !self.pass.shown.is_empty());
            if self.inference.solved_count() == solved && !needs_second {
                break;
            }
        }
        let owner = item.owner.map(|owner| self.items.owners[owner].node);
        let owner =
            owner.and_then(|owner| owner.field("type").or(owner.field("name"))?.segments().pop());
        let id = self.function_id(function);
        self.unit.functions[id.0 as usize] = Function {
            name: owner
                .map_or(item.name().into(), |owner| format!("{owner}::{}", item.name()).into()),
            site: self.site(item.node),
            owner: owner.map(Into::into),
            parameters: lowered,
            body: Some(std::mem::take(&mut self.pass.block)),
            has_unknown_callers: true,
            ..Function::default()
        };
        id
    }

    /// A number is passed as it is, a slice as a pointer and a length, and all else by its address.
    fn parameter(&mut self, node: &'a Node, scope: &Scope<'a>) -> Vec<VariableId> {
        let ty = self.parameter_type(node, scope);
        let name = node.field("pattern").or(node.child("self")).unwrap_or(node);
        let pointer_type = ValueType::POINTER;
        let value_type = if ty.is_scalar() { ty.value_type() } else { pointer_type.clone() };
        let id = self.variable(&name.summary(), value_type, Storage::Automatic, name);
        let is_mut = node.has("mutable_specifier") && !node.has("&");
        let mutable = if let Kind::Ref(mutable) = ty.kind { mutable } else { is_mut };
        let via = Via { node: name, mutable, mention: None };
        let own = Location { place: Place::Variable(id), ty: ty.clone(), via };
        let pointer = Expr::load(looplens_ir::Access { ty: pointer_type, ..self.access(&own) });
        let variable = &mut self.unit.variables[id.0 as usize];
        variable.is_reference = !ty.is_scalar();
        variable.is_copyable = ty.peeled().is_scalar();
        variable.is_constant = !is_mut || !ty.is_scalar();
        let mut ids = vec![id];
        let value = match (&ty.kind, ty.arg(0)) {
            _ if ty.is_scalar() => Value::Place(own),
            (Kind::Ref(_), target) if target.kind == Kind::Slice => {
                let spelling = format!("{}.len()", name.summary());
                let length =
                    self.variable(&spelling, Ty::usize().value_type(), Storage::Automatic, name);
                ids.push(length);
                let length = Location { place: Place::Variable(length), ty: Ty::usize(), via };
                self.mark_constant(&length);
                let view = View {
                    first: pointer,
                    length: self.load(&length),
                    element: target.arg(0),
                    via,
                };
                Value::Borrow(Rc::new(Value::Slice(view)), mutable)
            }
            (Kind::Ref(_), ty) => {
                let target = Location { place: Place::deref(pointer), ty, via };
                Value::Borrow(Rc::new(Value::Place(target)), mutable)
            }
            _ => Value::Place(Location { place: Place::deref(pointer), ty, via }),
        };
        match value {
            Value::Borrow(..) if is_mut => drop(self.bind_declared(node, value)),
            _ if matches!(name.kind, "identifier" | "self") => self.name(name, value),
            _ => drop(self.bind(name, value)),
        }
        ids
    }

    /// Calls a function of the IR with arguments that have been coerced already.
    pub(super) fn emit_call(
        &mut self,
        function: FnId,
        arguments: Vec<Value<'a>>,
        result: Ty,
        node: &'a Node,
    ) -> Value<'a> {
        let item = &self.items.functions[function];
        let scope = self.items.abstract_scope(item);
        let mut arguments = arguments.into_iter();
        let mut passed = Vec::new();
        for parameter in parameters(item.node) {
            let ty = self.parameter_type(parameter, &scope);
            let argument = arguments.next().unwrap_or_else(|| Value::unknown(ty.clone()));
            self.pass_argument(argument, &ty, &mut passed, node);
        }
        let declared = self.items.result_type(item.node, &scope);
        let holder = declared.is_scalar().then(|| self.declare(declared, Storage::Temporary, node));
        let receiver = holder.as_ref().and_then(|holder| holder.place.variable());
        let call = Call {
            callee: self.function_id(function),
            arguments: passed,
            result: receiver,
            site: self.site(node),
        };
        self.emit(Statement::Call(call));
        holder.map_or_else(|| Value::unknown(result), Value::Place)
    }

    fn pass_argument(
        &mut self,
        argument: Value<'a>,
        ty: &Ty,
        passed: &mut Vec<Expr>,
        node: &'a Node,
    ) {
        if ty.is_scalar() {
            return passed.push(self.scalar(argument, node).0);
        }
        let Kind::Ref(mutable) = ty.kind else {
            let (expr, own) = self.release(argument, node);
            return passed.push(Expr::address_of(self.temporary(expr, own, node).place));
        };
        let argument = self.coerce(argument, ty, node);
        let target = self.deref(argument, mutable, node);
        let wants_slice = ty.arg(0).kind == Kind::Slice;
        // A callee that cannot see the type names the parts of the value in another way.
        let is_seen = !matches!(ty.arg(0).kind, Kind::Abstract(_)) && !ty.arg(0).is_unknown();
        match target {
            Value::Place(location) if !wants_slice && is_seen => {
                return passed.push(Expr::address_of(location.place));
            }
            _ if wants_slice && let Some(view) = self.view(target.clone(), node) => {
                return passed.extend([view.first, view.length]);
            }
            _ => {}
        }
        let borrowed = self.borrow(target, mutable, node);
        passed.push(Expr::address_of(self.locate(borrowed, node).place));
        passed.extend(wants_slice.then(Expr::any_index));
    }
}
