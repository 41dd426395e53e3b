//! Applies the models of the C library's functions.

use looplens_ir::{BinaryOp, Effect, Expr, Jump, Name, ObjectType, OpaqueConstruct, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::LibraryCall;
use crate::c_family::lower::constants::{bytes_of, constant, folded};
use crate::c_family::lower::objects::Fill;
use crate::c_family::lower::value::{CValue, Excerpt, Repr, Selection, deref};
use crate::c_family::models::functions::{ArgumentRole, Behaviour, FunctionModel, Returns};
use crate::c_family::types::{CHAR, DOUBLE, INT, Kind, Type, integer};
use crate::c_family::unsupported::{Result, unsupported};

impl Lowerer<'_> {
    /// The functions that no row of the table could describe. `None` for any other.
    pub(super) fn built_in_call(&mut self, call: LibraryCall) -> Result<Option<CValue>> {
        let LibraryCall { name, arguments, at, .. } = call;
        let are_numbers = arguments.iter().all(|argument| argument.ty.is_arithmetic());
        Ok(Some(match (name.trim_start_matches("__builtin_"), arguments) {
            ("min" | "fmin" | "fminf" | "max" | "fmax" | "fmaxf", [a, b])
                if are_numbers && (self.file.is_cpp || name.starts_with('f')) =>
            {
                self.extremum(call, a, b)?
            }
            ("swap", [a, b]) if self.file.is_cpp => self.swap(a, b, at)?,
            ("free" | "_mm_free", [pointer]) => self.free(pointer).map(|()| at.void())?,
            ("posix_memalign", [cell, _, size]) => self.allocate_into(cell, size, at)?,
            ("realloc", [pointer, size]) => {
                // The new block has the pointers that the old one held.
                let holds_data = pointer.ty.pointee().is_some_and(|it| self.symbols.is_data(&it));
                let mut operands = vec![self.load(size)?];
                if !holds_data {
                    operands.push(self.load(pointer)?);
                }
                self.free(pointer)?;
                self.unknown(pointer.ty.decayed(), operands, at)
            }
            ("memset", [to, byte, size]) => {
                let byte = self.load(byte)?;
                let fill = if constant(&byte) == Some(0) { Fill::Zero } else { Fill::Unknown };
                self.out.evaluate(byte);
                self.over_bytes([to], size, at, |lowerer, [to]| lowerer.overwrite(&to, fill))?
            }
            ("memcpy" | "memmove", [to, from, size]) => {
                let result = self.copy_bytes(to, from, size, at)?;
                if name == "memcpy" {
                    self.note_copy([to, from], size, at)?;
                }
                result
            }
            _ => return Ok(None),
        }))
    }

    /// `fmin` gives a number, and `std::min` one of its operands itself.
    fn extremum(&mut self, call: LibraryCall, a: &CValue, b: &CValue) -> Result<CValue> {
        let is_floating = call.name.starts_with('f');
        let ty = match call.explicit.first() {
            Some(explicit) => explicit.clone(),
            None if is_floating => a.ty.common(&b.ty).common(&Kind::Float(32).into()),
            None if a.ty.kind == b.ty.kind => a.ty.unqualified(),
            None => a.ty.common(&b.ty),
        };
        let compares_floats = !is_floating && matches!(ty.kind, Kind::Float(_));
        let op = match (call.name.contains("min"), compares_floats) {
            (true, true) => BinaryOp::Lesser,
            (false, true) => BinaryOp::Greater,
            (true, false) => BinaryOp::Min,
            (false, false) => BinaryOp::Max,
        };
        let is_lvalue = !is_floating && (a.has_address() || b.has_address());
        let selection = is_lvalue.then(|| Selection::Between([a.clone(), b.clone()].into()));
        let (a, b) = (self.read_as(a, &ty)?, self.read_as(b, &ty)?);
        let value = folded(Expr::binary(op, self.value_type(&ty), a, b));
        Ok(CValue { selection, ..call.at.value(value, ty) })
    }

    /// `(void **)&p` is the address of `p`, which keeps its own type.
    fn allocate_into(&mut self, cell: &CValue, size: &CValue, at: &Excerpt) -> Result<CValue> {
        let (address, target) = match self.load(cell)? {
            Expr::Convert(ValueType::Pointer(ObjectType::Pointer(it)), _, cell) => {
                (*cell, (*it).clone())
            }
            Expr::Convert(ValueType::Pointer(from), _, cell) => (*cell, from),
            address => (address, ObjectType::Named("void".into())),
        };
        let block = Expr::Allocate(vec![self.load(size)?]);
        self.out.store(deref(address), ValueType::Pointer(target), block, at);
        Ok(self.unknown(INT, Vec::new(), at))
    }

    pub(super) fn table_call(&mut self, call: LibraryCall, model: FunctionModel) -> Result<CValue> {
        let LibraryCall { name, arguments, at, .. } = call;
        if let ("memcmp" | "memchr", [pointers @ .., size]) =
            (name.trim_start_matches("__builtin_"), arguments)
        {
            self.check_extent(pointers, size)?;
        }
        let ty = self.result_type(name, model.returns, arguments);
        let (generator, operands) = match arguments.first() {
            Some(pointer) if model.behaviour == Behaviour::DrawFrom => {
                let state = self.dereference(pointer.clone(), &pointer.at)?;
                (Some(self.access(&state)?), Vec::new())
            }
            _ => (None, self.pass_all(call, model)?),
        };
        let (function, is_errno) = (Name::from(format!("{name}()")), name == "__errno_location");
        let effect = match model.behaviour {
            Behaviour::Nothing | Behaviour::Mathematics => {
                let value = match self.value_type(&ty) {
                    // The tables of `ctype.h` never change.
                    _ if name.starts_with("__ctype") => Expr::Literal(name.into()),
                    ty if model.takes_only_values() => Expr::Pure(name.into(), ty, operands),
                    ty => Expr::Unknown(ty, operands),
                };
                return Ok(at.value(value, ty));
            }
            Behaviour::Allocate => {
                let sizes = match <[_; 2]>::try_from(operands) {
                    Ok([count, size]) if name == "calloc" => vec![bytes_of(count, size)],
                    Ok(both) => both.into(),
                    Err(others) => others,
                };
                return Ok(at.value(Expr::Allocate(sizes), ty));
            }
            Behaviour::Exit | Behaviour::Abort => {
                let exits = model.behaviour == Behaviour::Exit;
                self.out.jump(if exits { Jump::Escape(function) } else { Jump::Abort }, at);
                return Ok(at.void());
            }
            Behaviour::InputOutput => Effect::InputOutput(function),
            Behaviour::HiddenState => {
                Effect::HiddenState(if is_errno { "errno".into() } else { function })
            }
            Behaviour::Draw | Behaviour::DrawFrom => {
                Effect::Draw { function: name.into(), generator }
            }
            Behaviour::AsksThread => Effect::Unordered(format!("calls {function}").into()),
        };
        self.out.effect(effect, at);
        let result = Expr::Unknown(self.value_type(&ty), operands);
        Ok(self.snapshot_value(if is_errno { Expr::Allocate(Vec::new()) } else { result }, ty, at))
    }

    fn result_type(&self, name: &str, returns: Returns, arguments: &[CValue]) -> Type {
        let types = || arguments.iter().map(|argument| &argument.ty);
        let is_single = name.ends_with('f') && !matches!(name, "erf" | "modf" | "__builtin_inf");
        let is_overloaded = self.file.is_cpp
            && !arguments.is_empty()
            && types().all(|ty| matches!(ty.kind, Kind::Float(_)));
        match returns {
            Returns::Floating if is_single => Kind::Float(32).into(),
            Returns::Floating if is_overloaded => {
                types().fold(Kind::Float(32).into(), |a, b| a.common(b))
            }
            Returns::Floating | Returns::Double => DOUBLE.into(),
            Returns::Same => types().next().map_or(INT.into(), Type::promoted),
            Returns::Int => INT.into(),
            Returns::Long => {
                let is_long_long = name.contains("ll");
                self.file.long_type(1 + usize::from(is_long_long), !name.contains("strtou"))
            }
            Returns::Size => self.file.size_type().into(),
            Returns::Pointer => Type::pointer(match name {
                "__errno_location" => INT.into(),
                _ if name.starts_with("__ctype") => Type::from(integer(16, false)).pointer(),
                _ if name.starts_with("str") || name.contains("get") => CHAR.into(),
                _ => Kind::Void.into(),
            }),
            Returns::Void => Kind::Void.into(),
        }
    }

    /// Does to each argument what its role says, and gives what the result is computed from.
    fn pass_all(&mut self, call: LibraryCall, model: FunctionModel) -> Result<Vec<Expr>> {
        let LibraryCall { name, arguments, .. } = call;
        let mut operands = Vec::new();
        for (argument, role) in arguments.iter().zip(model.roles()) {
            // The result, or an end pointer, may lead into an argument.
            let may_escape = model.returns == Returns::Pointer
                || name.starts_with("strto") && role == ArgumentRole::Read;
            if may_escape
                && model.behaviour != Behaviour::Allocate
                && argument.ty.pointee().is_some()
            {
                let address = self.load(argument)?;
                self.out.evaluate(address);
            }
            if matches!(&argument.repr, Repr::Value(Expr::Literal(text)) if text.contains("%n")) {
                return unsupported(OpaqueConstruct::call(name, " with %n"));
            }
            operands.extend(self.operands_of(argument, role)?);
        }
        Ok(operands)
    }
}
