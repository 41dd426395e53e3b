//! Applies the models of the C, C++ and MPI libraries. Each use of one is kept in the unit's `models`.
//!
//! A model is chosen by the name of the function, once no function of the program's has claimed the call.

mod algorithms;
mod bytes;
mod containers;
mod functions;
mod methods;
mod mpi;
mod spans;
mod standard;
mod tuples;

use looplens_ir::{Effect, Expr, Jump, Name, Place};

use super::Lowerer;
use super::builder::jump_unless;
use super::call_site::CallSyntax;
use super::objects::Fill;
use super::value::{Origin, Repr, Value, any_value, deref};
use crate::c_family::models;
use crate::c_family::models::functions::Role;
use crate::c_family::syntax::{Node, NodeKind::*};
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

impl<'t> Lowerer<'t> {
    /// Lowers a call by the first model that fits it, or else as a call of an unknown function.
    pub fn library_call(
        &mut self,
        written: Name,
        mut name: &str,
        explicit: &[Type],
        mut arguments: Vec<Value>,
        at: &Origin,
    ) -> Result<Value> {
        let plain = name.trim_start_matches("__builtin_");
        if let Some(value) = self.conversion(plain, explicit, &arguments, at) {
            return value;
        }
        if let ("clamp", [value, low, high]) = (plain, &arguments[..])
            && arguments.iter().all(|it| it.ty.is_arithmetic())
        {
            let mut call = |name, a, b: &Value| {
                self.library_call(written.clone(), name, explicit, vec![a, b.clone()], at)
            };
            return call("max", value.clone(), low).and_then(|raised| call("min", raised, high));
        }
        let is_object = |it: &Value| matches!(it.ty.kind, Kind::Class(_) | Kind::Closure(_));
        let row = models::functions::find(name).filter(|_| !arguments.iter().any(is_object));
        let (value, says) =
            if let Some(value) = self.built_in_call(name, explicit, &arguments, at)? {
                (value, models::functions::summary(plain))
            } else if let Some(model) = row {
                (self.table_call(name, model, arguments, at)?, model.summary())
            } else if !self.file.is_cpp {
                return self.unknown_call(name, arguments, at);
            } else if let Some(value) = self.standard_call(name, explicit, &arguments, at)? {
                (value, models::functions::summary(name))
            } else if let Some(shape) = self.as_algorithm(&mut name, &mut arguments, at)? {
                (self.algorithm(name, shape, arguments, at)?, shape.summary())
            } else {
                return self.unknown_call(name, arguments, at);
            };
        self.out.note_model(written, name, says, at);
        Ok(value)
    }

    /// Lowers a method or an operator of one of the library's types with `run`.
    pub fn with_model_of(
        &mut self,
        ty: &Type,
        member: &str,
        written: Name,
        at: &Origin,
        run: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let (value, model) = (run(self)?, format!("{}::{member}", self.symbols.key(ty)));
        self.out.note_model(written, &model, models::standard::summary(&ty.kind), at);
        Ok(value)
    }

    /// What looks like a call and only passes its argument on.
    fn conversion(
        &mut self,
        name: &str,
        explicit: &[Type],
        arguments: &[Value],
        at: &Origin,
    ) -> Option<Result<Value>> {
        Some(match (name, explicit, arguments) {
            ("static_cast" | "reinterpret_cast" | "const_cast", [ty], [value]) => {
                self.cast(value.clone(), ty, at)
            }
            ("expect" | "assume_aligned" | "forward", _, [value, ..]) => Ok(value.clone()),
            ("move", _, [value]) => Ok(value.expiring(true)),
            _ => return None,
        })
    }

    /// `max({a, b, c})`, and `assert` where no preprocessor has expanded it.
    pub fn special_form(&mut self, call: &CallSyntax<'t>) -> Option<Result<Value>> {
        let CallSyntax { name, at, .. } = call;
        match (name.as_str(), &call.list.parts()[..]) {
            ("min" | "max", [only]) if only.is(InitializerList) => Some(self.best_of(call, *only)),
            ("assert", [.., claim]) => Some(self.condition(*claim).map(|condition| {
                self.out.push(jump_unless(condition, Jump::Abort, at.site));
                self.out.note_model(
                    name.as_str().into(),
                    name,
                    models::functions::summary(name),
                    at,
                );
                at.void()
            })),
            _ => None,
        }
    }

    fn best_of(&mut self, call: &CallSyntax<'t>, list: Node<'t>) -> Result<Value> {
        let mut values = self.arguments(list, |_| None)?.into_iter();
        let Some(first) = values.next() else { return unsupported("has an empty list") };
        let better = |a, b| {
            self.library_call(self.file.display(call.callee), &call.name, &[], vec![a, b], &call.at)
        };
        // The list holds copies.
        Ok(Value { selection: None, ..values.try_fold(first, better)? })
    }

    /// Does to one argument what its role says.
    fn pass(&mut self, argument: &Value, role: Role) -> Result<()> {
        self.operands_of(argument, role)?.into_iter().for_each(|read| self.out.evaluate(read));
        Ok(())
    }

    /// The same, but gives the expressions that only read it, for the caller to make a result of.
    fn operands_of(&mut self, argument: &Value, role: Role) -> Result<Vec<Expr>> {
        let is_constant = matches!(argument.repr, Repr::Value(Expr::Literal(_) | Expr::Int(_)));
        let target = match argument.ty.pointee() {
            Some(target) if role != Role::ByValue && !is_constant => target,
            _ if argument.ty.decayed().is_scalar() => return Ok(vec![self.load(argument)?]),
            _ => return self.contents(argument),
        };
        let address = self.load(argument)?;
        let is_single = role == Role::Output
            || matches!(&address, Expr::AddressOf(place) if !matches!(**place, Place::Element(..)));
        let address = if is_single { address } else { address.offset(Expr::any_index()) };
        let object = argument.at.place(deref(address), target);
        match role {
            Role::ByValue | Role::Read => return self.contents(&object),
            Role::Output => self.overwrite(&object, Fill::Unknown)?,
            Role::Write => self.may_overwrite(&object)?,
            Role::Update => {
                self.read_contents(&object).and_then(|()| self.may_overwrite(&object))?
            }
        }
        Ok(Vec::new())
    }

    /// Reads the arguments and what they point to, and none of the user's code runs.
    fn read_all<'v>(&mut self, arguments: impl IntoIterator<Item = &'v Value>) -> Result<()> {
        for argument in arguments {
            if self.symbols.is_user_defined(&argument.ty)
                && !matches!(argument.repr, Repr::Value(_))
            {
                return unsupported(format!("passes {} to the library", argument.at.text));
            }
            self.pass(argument, Role::Read)?;
        }
        Ok(())
    }

    /// A new object with contents that are not known.
    fn fresh(&mut self, ty: &Type, at: &Origin) -> Result<Value> {
        if ty.is_scalar() {
            return Ok(self.unknown(ty.clone(), Vec::new(), at));
        }
        let object = self.temporary_object(ty, at);
        self.overwrite(&object, Fill::Unknown).map(|()| object)
    }

    fn input_output(&mut self, what: &str, at: &Origin) {
        self.out.effect(Effect::InputOutput(what.into()), at);
    }

    /// A result that is not known, and that stays the same wherever it is used.
    fn any_result(&mut self, ty: Type, at: &Origin) -> Value {
        self.snapshot_value(any_value(self.value_type(&ty)), ty, at)
    }
}
