//! Applies the models of library functions.

use looplens_ir::{BinaryOp, Effect, Expr, Jump, ObjectType, Statement, ValueType};
use tree_sitter::Node;

use super::table::{self, Does, Model};
use crate::c_family::conversions::folded;
use crate::c_family::emit::{At, Choice, Repr, Val, deref};
use crate::c_family::syntax::Syntax;
use crate::c_family::types::{CHAR, DOUBLE, INT, Kind, LONG, SIZE, Type, integer};
use crate::c_family::{Lower, Lowerer, unsupported};

impl<'t> Lowerer<'t> {
    /// `max({a, b, c})`, and `assert` where no preprocessor has expanded it.
    pub(in crate::c_family) fn special_form(
        &mut self,
        name: &str,
        list: Node<'t>,
        at: &At,
    ) -> Option<Lower<Val>> {
        if let ("min" | "max", [only]) = (name, &list.parts()[..])
            && only.kind() == "initializer_list"
        {
            return Some(self.arguments(*only, |_, _| None).and_then(|values| {
                let mut values = values.into_iter();
                let Some(first) = values.next() else { return unsupported("has an empty list") };
                let best =
                    values.try_fold(first, |a, b| self.library_call(name, &[], vec![a, b], at));
                // The list holds copies.
                best.map(|best| Val { choice: None, ..best })
            }));
        }
        let claim = list.parts().pop().filter(|_| name == "assert")?;
        Some(self.condition(claim).map(|condition| {
            self.out.push(Statement::If {
                condition,
                then: Vec::new(),
                otherwise: vec![Statement::Jump(Jump::Abort, at.site)],
            });
            at.void()
        }))
    }

    pub(in crate::c_family) fn library_call(
        &mut self,
        name: &str,
        explicit: &[Type],
        mut arguments: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
        let are_numbers = arguments.iter().all(|argument| argument.ty.is_arithmetic());
        match (name.trim_start_matches("__builtin_"), explicit, &mut arguments[..]) {
            ("static_cast" | "reinterpret_cast" | "const_cast", [ty], [value]) => {
                self.cast(value.clone(), ty, at)
            }
            ("expect" | "assume_aligned" | "forward", _, [value, ..]) => Ok(value.clone()),
            ("move", _, [value]) => Ok(Val { is_expiring: true, ..value.clone() }),
            ("min" | "fmin" | "fminf" | "max" | "fmax" | "fmaxf", _, [a, b])
                if are_numbers && (self.is_cpp || name.starts_with('f')) =>
            {
                let ty = explicit.first().cloned().unwrap_or_else(|| {
                    if name.starts_with('f') {
                        a.ty.common(&b.ty).common(&Kind::Float(32).into())
                    } else if a.ty.kind == b.ty.kind {
                        a.ty.unqualified()
                    } else {
                        a.ty.common(&b.ty)
                    }
                });
                let op = if name.contains("min") { BinaryOp::Min } else { BinaryOp::Max };
                let choice = (!name.starts_with('f') && (a.has_address() || b.has_address()))
                    .then(|| Choice::Between([a.clone(), b.clone()].into()));
                let (a, b) = (self.read_as(a.clone(), &ty)?, self.read_as(b.clone(), &ty)?);
                Ok(Val {
                    choice,
                    ..at.value(folded(Expr::binary(op, self.value_type(&ty), a, b)), ty)
                })
            }
            ("clamp", _, [value, low, high]) if are_numbers => {
                let raised =
                    self.library_call("max", explicit, vec![value.clone(), low.clone()], at)?;
                self.library_call("min", explicit, vec![raised, high.clone()], at)
            }
            ("swap", _, [a, b]) if self.is_cpp => self.swap(a, b, at),
            ("free" | "_mm_free", _, [pointer]) => {
                self.release(pointer.clone(), true, false).map(|()| at.void())
            }
            ("posix_memalign", _, [cell, _, size]) => {
                let (mut address, size) = (self.read(cell.clone())?.0, self.read(size.clone())?.0);
                let mut ty = ValueType::Pointer(ObjectType::Named("void".into()));
                if let Expr::Convert(ValueType::Pointer(from), _, inner) = address {
                    let target = if let ObjectType::Pointer(it) = &from { it } else { &from };
                    (ty, address) = (ValueType::Pointer(target.clone()), *inner);
                }
                self.store(deref(address), ty, Expr::Allocate(vec![size]), at);
                Ok(self.unknown(INT, Vec::new(), at))
            }
            ("realloc", _, [pointer, size]) => {
                let size = self.read(size.clone())?.0;
                self.release(pointer.clone(), true, false)?;
                Ok(self.unknown(pointer.ty.decayed(), vec![size], at))
            }
            ("memset", _, [to, byte, size]) => self.set_bytes(to, byte, size, at),
            ("memcpy" | "memmove", _, [to, from, size]) => {
                let result = self.copy_bytes(to.clone(), from.clone(), size.clone(), at)?;
                if name == "memcpy" {
                    self.note_copy([to, from], size, at)?;
                }
                Ok(result)
            }
            _ => match table::function(name).filter(|_| {
                arguments
                    .iter()
                    .all(|argument| !matches!(argument.ty.kind, Kind::Class(_) | Kind::Closure(_)))
            }) {
                Some(model) => self.modelled_call(name, model, arguments, at),
                None if self.is_cpp => self.standard_call(name, explicit, arguments, at),
                None => self.unknown_call(name, arguments, at),
            },
        }
    }

    fn modelled_call(
        &mut self,
        name: &str,
        model: Model,
        arguments: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
        if let ("memcmp" | "memchr", [pointers @ .., size]) =
            (name.trim_start_matches("__builtin_"), &arguments[..])
        {
            self.check_extent(pointers, size)?;
        }
        let floating = arguments
            .iter()
            .filter(|argument| argument.ty.is_arithmetic())
            .fold(Type::from(Kind::Float(32)), |ty, argument| ty.common(&argument.ty));
        let is_overloaded = self.is_cpp
            && arguments.iter().all(|argument| matches!(argument.ty.kind, Kind::Float(_)))
            && !arguments.is_empty();
        let ty: Type = match model.result {
            'm' if name.ends_with('f') && !matches!(name, "erf" | "modf" | "__builtin_inf") => {
                Kind::Float(32).into()
            }
            'm' if is_overloaded => floating,
            'm' | 'd' => DOUBLE.into(),
            'a' => arguments.first().map_or(INT.into(), |first| first.ty.promoted()),
            'i' => INT.into(),
            'l' => LONG.into(),
            'z' => SIZE.into(),
            'p' if name.starts_with("__ctype") => {
                Type::from(integer(16, false)).pointer().pointer()
            }
            'p' if name == "__errno_location" => Type::from(INT).pointer(),
            'p' if name.starts_with("str") || name.contains("get") => Type::from(CHAR).pointer(),
            'p' => Type::from(Kind::Void).pointer(),
            _ => Kind::Void.into(),
        };
        let generator = arguments
            .first()
            .filter(|_| model.effect == Does::DrawFrom)
            .map(|state| self.dereference(state.clone(), &state.at))
            .transpose()?;
        let generator = generator
            .map(|state| {
                state.place().map(|place| state.at.access(place, self.value_type(&state.ty)))
            })
            .transpose()?;
        let mut operands = Vec::new();
        let roles =
            model.arguments.chars().chain(model.arguments.chars().last().into_iter().cycle());
        for (argument, role) in arguments.into_iter().zip(roles).filter(|_| generator.is_none()) {
            // The result, or an end pointer, may lead into an argument.
            if (model.result == 'p' || name.starts_with("strto") && role == 'r')
                && model.effect != Does::Allocate
                && argument.ty.decayed().target().is_some()
            {
                let address = self.read(argument.clone())?.0;
                self.out.push(Statement::Evaluate(address));
            }
            if matches!(&argument.repr, Repr::Value(Expr::Literal(format)) if format.contains("%n"))
            {
                return unsupported(format!("calls {name}() with %n"));
            }
            operands.extend(self.pass(argument, role)?);
        }
        let function = || format!("{name}()").into();
        let effect = match model.effect {
            Does::Mathematics if self.hazards.watches_errno => Effect::HiddenState("errno".into()),
            // The tables of `ctype.h` never change.
            Does::Nothing if name.starts_with("__ctype") => {
                return Ok(at.value(Expr::Literal(name.into()), ty));
            }
            Does::Nothing | Does::Mathematics if model.arguments == "v" => {
                return Ok(at.value(Expr::Pure(name.into(), self.value_type(&ty), operands), ty));
            }
            Does::Nothing | Does::Mathematics => return Ok(self.unknown(ty, operands, at)),
            Does::Allocate => return Ok(at.value(Expr::Allocate(operands), ty)),
            Does::Exit | Does::Abort => {
                self.jump(
                    if model.effect == Does::Exit { Jump::Escape(function()) } else { Jump::Abort },
                    at,
                );
                return Ok(at.void());
            }
            Does::InputOutput => Effect::InputOutput(function()),
            Does::HiddenState if name == "__errno_location" => Effect::HiddenState("errno".into()),
            Does::HiddenState => Effect::HiddenState(function()),
            Does::Draw | Does::DrawFrom => Effect::Draw { function: name.into(), generator },
            Does::AsksThread => Effect::Unordered(format!("calls {name}()").into()),
        };
        self.effect(effect, at);
        let result = if name == "__errno_location" {
            Expr::Allocate(Vec::new())
        } else {
            Expr::Unknown(self.value_type(&ty), operands)
        };
        Ok(at.value(self.snapshot(result, &ty, at), ty))
    }

    /// Does to one argument what its role says, and gives the expressions that read it.
    pub(super) fn pass(&mut self, argument: Val, role: char) -> Lower<Vec<Expr>> {
        let is_constant = matches!(argument.repr, Repr::Value(Expr::Literal(_) | Expr::Int(_)));
        let Some(target) =
            argument.ty.decayed().target().cloned().filter(|_| role != 'v' && !is_constant)
        else {
            return if argument.ty.decayed().is_scalar() {
                Ok(vec![self.read(argument)?.0])
            } else {
                self.contents(&argument)
            };
        };
        let at = argument.at.clone();
        let (address, _) = self.read(argument)?;
        let is_single = role == 'o'
            || matches!(&address, Expr::AddressOf(place) if !matches!(**place, looplens_ir::Place::Element(..)));
        let object = at.place(
            deref(if is_single { address } else { address.offset(Expr::any_index()) }),
            target,
        );
        match role {
            'o' => self.overwrite(&object, false, 0)?,
            'w' => self.perhaps(|lowerer| lowerer.overwrite(&object, false, 0))?,
            'u' => {
                let contents = self.contents(&object)?;
                self.out.extend(contents.into_iter().map(Statement::Evaluate));
                self.perhaps(|lowerer| lowerer.overwrite(&object, false, 0))?
            }
            _ => return self.contents(&object),
        }
        Ok(Vec::new())
    }
}
