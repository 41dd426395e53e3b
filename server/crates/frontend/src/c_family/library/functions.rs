//! Applies the models of library functions.

use looplens_ir::{BinaryOp, Effect, Expr, IntType, Jump, Statement, ValueType};
use tree_sitter::Node;

use super::table::{self, Does, Model};
use crate::c_family::conversions::{constant, folded};
use crate::c_family::emit::{At, Repr, Val, deref};
use crate::c_family::objects::Transfer;
use crate::c_family::syntax::Syntax;
use crate::c_family::types::{CHAR, DOUBLE, INT, Kind, LONG, SIZE, Type, integer};
use crate::c_family::{Lower, Lowerer, unsupported};

impl<'t> Lowerer<'t> {
    /// `assert`, where no preprocessor has expanded it.
    pub(in crate::c_family) fn special_form(
        &mut self,
        name: &str,
        list: Node<'t>,
        at: &At,
    ) -> Option<Lower<Val>> {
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
                    } else {
                        a.ty.common(&b.ty)
                    }
                });
                let op = if name.contains("min") { BinaryOp::Min } else { BinaryOp::Max };
                let (a, b) = (self.read_as(a.clone(), &ty)?, self.read_as(b.clone(), &ty)?);
                Ok(at.value(folded(Expr::binary(op, self.value_type(&ty), a, b)), ty))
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
                let mut ty = ValueType::Pointer("void".into());
                if let Expr::Convert(ValueType::Pointer(from), _, inner) = address {
                    (ty, address) = (
                        ValueType::Pointer(from.strip_suffix('*').unwrap_or(&from).into()),
                        *inner,
                    );
                }
                self.store(deref(address), ty, Expr::Allocate(vec![size]), at);
                Ok(self.unknown(INT, Vec::new(), at))
            }
            ("realloc", _, [pointer, size]) => {
                let size = self.read(size.clone())?.0;
                self.release(pointer.clone(), true, false)?;
                Ok(self.unknown(pointer.ty.decayed(), vec![size], at))
            }
            ("memset", _, [to, byte, size]) => {
                let byte = self.read(byte.clone())?.0;
                let is_zero = constant(&byte) == Some(0);
                self.out.push(Statement::Evaluate(byte));
                self.over_bytes(std::slice::from_ref(to), size.clone(), at, |lowerer, elements| {
                    lowerer.overwrite(&elements[0], is_zero, 0)
                })
            }
            ("memcpy" | "memmove", _, [to, from, size]) => {
                self.copy_bytes(to.clone(), from.clone(), size.clone(), at)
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

    fn copy_bytes(&mut self, to: Val, from: Val, size: Val, at: &At) -> Lower<Val> {
        let [a, b] = [&to, &from]
            .map(|pointer| pointer.ty.decayed().target().map(|target| target.kind.clone()));
        if a == b {
            return self.over_bytes(&[to, from], size, at, |lowerer, elements| {
                match elements[0].ty.kind {
                    Kind::Void => lowerer.copy_untyped(&elements[0], &elements[1]),
                    _ => lowerer.transfer(&elements[0], elements[1].clone(), Transfer::Bytes, 0),
                }
            });
        }
        self.over_bytes(&[from], size.clone(), at, |lowerer, elements| {
            let contents = lowerer.contents(&elements[0])?;
            lowerer.out.extend(contents.into_iter().map(Statement::Evaluate));
            Ok(())
        })?;
        self.over_bytes(&[to], size, at, |lowerer, elements| {
            lowerer.overwrite(&elements[0], false, 0)
        })
    }

    fn copy_untyped(&mut self, to: &Val, from: &Val) -> Lower<()> {
        let contents = self.contents(from)?;
        self.store(
            to.place()?,
            ValueType::Whole,
            Expr::Unknown(ValueType::Whole, contents),
            &to.at,
        );
        Ok(())
    }

    /// Runs `each` on the elements that `size` bytes cover from each pointer. Gives the first pointer.
    fn over_bytes(
        &mut self,
        pointers: &[Val],
        size: Val,
        at: &At,
        each: impl FnOnce(&mut Self, Vec<Val>) -> Lower<()>,
    ) -> Lower<Val> {
        let mut starts = Vec::new();
        for pointer in pointers {
            let (address, ty) = self.read(pointer.clone())?;
            let Some(target) = ty.target().cloned() else {
                return unsupported(format!("uses {}, of type {}", pointer.at.text, self.key(&ty)));
            };
            starts.push((address, target, pointer.at.clone()));
        }
        let (size, unit) = (self.read(size)?.0, self.size_of(&starts[0].1));
        let elements = |index: Expr| {
            starts
                .iter()
                .map(|(address, ty, at)| {
                    at.place(
                        deref(if index == Expr::Int(0) {
                            address.clone()
                        } else {
                            address.clone().offset(index.clone())
                        }),
                        ty.clone(),
                    )
                })
                .collect()
        };
        // A size that goes beyond a row of a fixed array is meant to cover the rows after it.
        let is_row = matches!(pointers[0].ty.kind, Kind::Array(..))
            && !matches!(pointers[0].place(), Ok(looplens_ir::Place::Variable(_)));
        if is_row
            && constant(&size)
                .zip(constant(&self.size_of(&pointers[0].ty)))
                .is_some_and(|(size, row)| size > row)
        {
            return unsupported(format!("runs past the end of {}", pointers[0].at.text));
        }
        if size == unit && !matches!(unit, Expr::Unknown(..)) {
            each(self, elements(Expr::Int(0)))?;
        } else if is_multiple(&size, &unit) {
            self.repeat(
                folded(Expr::binary(BinaryOp::Divide, ValueType::Int(IntType::INDEX), size, unit)),
                at,
                |lowerer, index| each(lowerer, elements(index)),
            )?;
        } else {
            self.out.push(Statement::Evaluate(size));
            self.perhaps(|lowerer| each(lowerer, elements(Expr::any_index())))?;
        }
        Ok(at.value(starts[0].0.clone(), starts[0].1.clone().pointer()))
    }

    fn modelled_call(
        &mut self,
        name: &str,
        model: Model,
        arguments: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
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
            if (model.result == 'p' || name.starts_with("strto"))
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
            _ => return self.contents(&object),
        }
        Ok(Vec::new())
    }
}

/// `size` is written as a product with `unit` in it.
fn is_multiple(size: &Expr, unit: &Expr) -> bool {
    match (size, unit) {
        (_, Expr::Unknown(..)) => false,
        (_, Expr::Int(1)) => true,
        (Expr::Int(size), Expr::Int(unit)) => size.checked_rem(*unit) == Some(0),
        _ if size == unit => true,
        (Expr::Binary(BinaryOp::Multiply, _, left, right), _) => {
            is_multiple(left, unit) || is_multiple(right, unit)
        }
        _ => false,
    }
}
