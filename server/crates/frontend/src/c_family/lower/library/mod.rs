//! Applies the models of the C, C++ and MPI libraries. Each use of one is kept in the unit's
//! `models`.
//!
//! `identity` decides whether a call is the library's. Only then is a model chosen, by its name.

mod algorithms;
mod bytes;
mod callbacks;
mod containers;
mod exceptions;
mod functions;
mod identity;
mod methods;
mod mpi;
mod results;
mod spans;
mod standard;
mod tuples;

use looplens_ir::{Effect, Expr, Jump, Name, Place};

use self::algorithms::shape_of;
pub use self::identity::Callee;
use super::Lowerer;
use super::builder::jump_unless;
use super::call_site::{CallSyntax, LibraryCall};
use super::objects::Fill;
use super::value::{CValue, Excerpt, Repr, any_value, deref};
use crate::c_family::models;
use crate::c_family::models::functions::ArgumentRole;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

impl<'t> Lowerer<'t> {
    /// Lowers a call by the first model that fits it, or else as a call of an unknown function.
    pub fn library_call(&mut self, written: &Name, call: LibraryCall) -> Result<CValue> {
        let LibraryCall { name, explicit, arguments, at } = call;
        let plain = name.trim_start_matches("__builtin_");
        match (plain, explicit, arguments) {
            // These look like calls, and only pass an argument on.
            ("static_cast" | "reinterpret_cast" | "const_cast", [ty], [value]) => {
                return self.cast(value.clone(), ty, at);
            }
            ("expect" | "assume_aligned", _, [value, ..]) => return Ok(value.clone()),
            ("forward", [ty], [value]) => return Ok(value.expiring(!ty.is_reference())),
            ("move", _, [value]) => return Ok(value.expiring(true)),
            ("clamp", _, [value, low, high])
                if arguments.iter().all(|it| it.ty.is_arithmetic()) =>
            {
                let raised =
                    self.better_of(written, LibraryCall { name: "max", ..call }, value, low)?;
                return self.better_of(written, LibraryCall { name: "min", ..call }, &raised, high);
            }
            _ => {}
        }
        let is_object = |it: &CValue| matches!(it.ty.kind, Kind::Class(_) | Kind::Closure(_));
        let row = models::functions::find(name).filter(|_| !arguments.iter().any(is_object));
        let (value, says) = if let Some(value) = self.built_in_call(call)? {
            (value, models::functions::summary(plain))
        } else if let Some(model) = row {
            (self.table_call(call, model)?, model.summary())
        } else if !self.file.is_cpp {
            return self.unknown_call(call);
        } else if let Some(value) = self.standard_call(call)? {
            (value, models::functions::summary(name))
        } else {
            let (name, arguments) = &self.with_plain_range(call)?;
            let call = LibraryCall::new(name, arguments, at);
            let Some(shape) = shape_of(call) else { return self.unknown_call(call) };
            (self.algorithm(call, shape)?, shape.summary())
        };
        self.out.note_model(written, name, says, at);
        Ok(self.function_result(written, call, value))
    }

    /// Keeps the evidence that a method or an operator of the type was lowered by its model.
    pub fn note_member_model(&mut self, written: &Name, ty: &Type, member: &str, at: &Excerpt) {
        let model = format!("{}::{member}", self.symbols.key(ty));
        self.out.note_model(written, &model, models::standard::summary(&ty.kind), at);
    }

    /// `max({a, b, c})`, and `assert` where no preprocessor has expanded it.
    fn special_form(&mut self, call: &CallSyntax<'t>) -> Option<Result<CValue>> {
        let CallSyntax { name, at, .. } = call;
        match (name.as_str(), &call.list.parts()[..]) {
            ("min" | "max", [only]) if only.is(InitializerList) && self.file.is_cpp => {
                Some(self.best_of(call, *only))
            }
            ("assert", [.., claim]) => Some(self.condition(*claim).map(|condition| {
                self.out.push(jump_unless(condition, Jump::Abort, at.site));
                self.out.note_model(&"assert".into(), name, models::functions::summary(name), at);
                at.void()
            })),
            _ => None,
        }
    }

    fn best_of(&mut self, call: &CallSyntax<'t>, list: CNode<'t>) -> Result<CValue> {
        let (values, written) = (self.arguments(list, |_| None)?, self.file.display(call.callee));
        let [first, rest @ ..] = &values[..] else { return unsupported("has an empty list") };
        let call = LibraryCall::new(&call.name, &[], &call.at);
        let best =
            rest.iter().try_fold(first.clone(), |a, b| self.better_of(&written, call, &a, b));
        // The list holds copies.
        Ok(CValue { selection: None, ..best? })
    }

    /// Makes the call of `min` or `max` with these two arguments.
    fn better_of(
        &mut self,
        written: &Name,
        call: LibraryCall,
        a: &CValue,
        b: &CValue,
    ) -> Result<CValue> {
        self.library_call(written, LibraryCall { arguments: &[a.clone(), b.clone()], ..call })
    }

    /// Does to one argument what its role says.
    fn pass(&mut self, argument: &CValue, role: ArgumentRole) -> Result<()> {
        self.operands_of(argument, role)?.into_iter().for_each(|read| self.out.evaluate(read));
        Ok(())
    }

    /// The same, but gives the expressions that only read it, for the caller to make a result of.
    fn operands_of(&mut self, argument: &CValue, role: ArgumentRole) -> Result<Vec<Expr>> {
        let is_constant = matches!(argument.repr, Repr::Value(Expr::Literal(_) | Expr::Int(_)));
        let target = match argument.ty.pointee() {
            Some(target) if role != ArgumentRole::ByValue && !is_constant => target,
            _ if argument.ty.decayed().is_scalar() => return Ok(vec![self.load(argument)?]),
            _ => return self.contents(argument),
        };
        let address = self.load(argument)?;
        let is_single = role == ArgumentRole::Output
            || matches!(&address, Expr::AddressOf(place) if !matches!(**place, Place::Element(..)));
        let address = if is_single { address } else { address.offset(Expr::any_index()) };
        let object = argument.at.place(deref(address), target);
        match role {
            ArgumentRole::ByValue | ArgumentRole::Read => return self.contents(&object),
            ArgumentRole::Output => self.overwrite(&object, Fill::Unknown)?,
            ArgumentRole::Write => self.may_overwrite(&object)?,
            ArgumentRole::Update => {
                self.read_contents(&object).and_then(|()| self.may_overwrite(&object))?
            }
        }
        Ok(Vec::new())
    }

    /// Reads the arguments and what they point to, and none of the user's code runs.
    fn read_all<'v>(&mut self, arguments: impl IntoIterator<Item = &'v CValue>) -> Result<()> {
        for argument in arguments {
            if self.symbols.is_user_defined(&argument.ty)
                && !matches!(argument.repr, Repr::Value(_))
            {
                return unsupported(format!("passes {} to the library", argument.at.text));
            }
            self.pass(argument, ArgumentRole::Read)?;
        }
        Ok(())
    }

    /// A new object with contents that are not known.
    fn fresh(&mut self, ty: &Type, at: &Excerpt) -> Result<CValue> {
        if ty.is_scalar() {
            return Ok(self.unknown(ty.clone(), Vec::new(), at));
        }
        let object = self.temporary_object(ty, at);
        self.overwrite(&object, Fill::Unknown).map(|()| object)
    }

    fn input_output(&mut self, what: &str, at: &Excerpt) {
        self.out.effect(Effect::InputOutput(what.into()), at);
    }

    /// A result that is not known, and that stays the same wherever it is used.
    fn any_result(&mut self, ty: Type, at: &Excerpt) -> CValue {
        self.snapshot_value(any_value(self.value_type(&ty)), ty, at)
    }
}
