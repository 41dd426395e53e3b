//! `memset`, `memcpy` and their kin, as operations on the elements that their bytes cover.

use looplens_ir::{BinaryOp, Effect, Expr, IntType, Node, Place, Statement, ValueType};

use crate::c_family::conversions::{constant, folded};
use crate::c_family::emit::{At, Repr, Val, deref};
use crate::c_family::objects::Transfer;
use crate::c_family::types::{Kind, Type};
use crate::c_family::{Lower, Lowerer, unsupported};

impl Lowerer<'_> {
    pub(super) fn set_bytes(&mut self, to: &Val, byte: &Val, size: &Val, at: &At) -> Lower<Val> {
        let byte = self.read(byte.clone())?.0;
        let is_zero = constant(&byte) == Some(0);
        self.out.push(Statement::Evaluate(byte));
        self.over_bytes(std::slice::from_ref(to), size.clone(), at, |lowerer, elements| {
            lowerer.overwrite(&elements[0], is_zero, 0)
        })
    }

    pub(super) fn copy_bytes(&mut self, to: Val, from: Val, size: Val, at: &At) -> Lower<Val> {
        let [a, b] = [&to, &from]
            .map(|pointer| pointer.ty.decayed().target().map(|target| target.kind.clone()));
        let may_hold_pointers = |pointer: &Val| {
            let is_data = |part: &Type| part.target().is_none() && part.kind != Kind::Void;
            pointer.ty.decayed().target().is_some_and(|it| !self.throughout(it, 0, &is_data))
        };
        self.unit.hidden_stores.as_bytes |=
            (a != b || a == Some(Kind::Void)) && may_hold_pointers(&from);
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

    pub(super) fn note_copy(&mut self, pointers: [&Val; 2], size: &Val, at: &At) -> Lower<()> {
        let [Some(element), Some(other)] = pointers.map(|it| it.ty.decayed().target().cloned())
        else {
            return Ok(());
        };
        let (code, copied) = self.block(|lowerer| -> Lower<_> {
            let mut first = |pointer: &Val| -> Lower<_> {
                Ok(pointer.at.access(deref(lowerer.read(pointer.clone())?.0), ValueType::Whole))
            };
            let (to, from) = (first(pointers[0])?, first(pointers[1])?);
            let bytes = Some((lowerer.read(size.clone())?.0, lowerer.size_of(&element)));
            Ok(looplens_ir::Copied { to, from, bytes })
        });
        if code.is_empty() && element.kind == other.kind {
            self.out.push(Statement::Effect(Effect::Copied(Box::new(copied?)), at.site));
        }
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
        self.check_extent(pointers, &size)?;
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

    /// A size that goes beyond a row or a member is meant to cover the ones after it.
    pub(super) fn check_extent(&mut self, pointers: &[Val], size: &Val) -> Lower<()> {
        let size = self.block(|lowerer| lowerer.read(size.clone())).1?.0;
        match pointers.iter().find(|pointer| self.may_overrun(pointer, &size)) {
            Some(pointer) => unsupported(format!("may run past the end of {}", pointer.at.text)),
            None => Ok(()),
        }
    }

    fn may_overrun(&self, pointer: &Val, size: &Expr) -> bool {
        let exceeds = |room: &Expr| Some(constant(size)? > constant(room)?);
        match (&pointer.repr, &pointer.ty.kind) {
            (Repr::Place(Place::Variable(_)), _) => false,
            (Repr::Place(_), Kind::Array(..)) => {
                let room = self.size_of(&pointer.ty);
                exceeds(&room).unwrap_or_else(|| has_class_size(size) && !has_class_size(&room))
            }
            (Repr::Value(Expr::AddressOf(place)), Kind::Pointer(member))
                if matches!(**place, Place::Field(..)) =>
            {
                let room = self.size_of(member);
                exceeds(&room).unwrap_or(*size != room && !matches!(member.kind, Kind::Array(..)))
            }
            _ => false,
        }
    }
}

/// It has the `sizeof` of a class in it.
fn has_class_size(size: &Expr) -> bool {
    let mut found = false;
    Node::Expr(size).walk(&mut |inner| {
        found |= matches!(inner, Node::Expr(Expr::Pure(name, ..)) if name.starts_with("sizeof "));
    });
    found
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
