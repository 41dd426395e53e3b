//! Operations on bytes, such as `memcpy`, as operations on the elements that those bytes cover.

use looplens_ir::{self as ir, BinaryOp, Copied, Effect, Expr, IntType, Place, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::constants::{constant, folded};
use crate::c_family::lower::objects::{Fill, Transfer};
use crate::c_family::lower::value::{CValue, Excerpt, Repr, deref, has_node};
use crate::c_family::types::Kind;
use crate::c_family::unsupported::{Result, unsupported};

impl Lowerer<'_> {
    pub(super) fn copy_bytes(
        &mut self,
        to: &CValue,
        from: &CValue,
        size: &CValue,
        at: &Excerpt,
    ) -> Result<CValue> {
        self.hide_stores_of_copy(&to.ty, &from.ty);
        if to.ty.pointee().map(|it| it.kind) == from.ty.pointee().map(|it| it.kind) {
            let copy =
                |it: &mut Self, [to, from]: [CValue; 2]| it.transfer(&to, from, Transfer::Bytes, 0);
            return self.over_bytes([to, from], size, at, copy);
        }
        self.over_bytes([from], size, at, |lowerer, [from]| lowerer.read_contents(&from))?;
        self.over_bytes([to], size, at, |lowerer, [to]| lowerer.overwrite(&to, Fill::Unknown))
    }

    /// Says that the statements before it copy one array to another of the same type.
    pub(super) fn note_copy(
        &mut self,
        pointers: [&CValue; 2],
        size: &CValue,
        at: &Excerpt,
    ) -> Result<()> {
        let [Some(element), Some(other)] = pointers.map(|it| it.ty.pointee()) else {
            return Ok(());
        };
        let (code, copied) = self.block(|lowerer| -> Result<_> {
            let mut first = |it: &CValue| {
                Result::<_>::Ok(it.at.access(deref(lowerer.load(it)?), ValueType::Whole))
            };
            let (to, from) = (first(pointers[0])?, first(pointers[1])?);
            Ok(Copied { to, from, bytes: Some((lowerer.load(size)?, lowerer.size_of(&element))) })
        });
        if code.is_empty() && element.kind == other.kind {
            self.out.effect(Effect::Copied(Box::new(copied?)), at);
        }
        Ok(())
    }

    /// Runs `each` on the elements that `size` bytes cover from each pointer. Gives the first
    /// pointer.
    pub(super) fn over_bytes<const N: usize>(
        &mut self,
        pointers: [&CValue; N],
        size: &CValue,
        at: &Excerpt,
        each: impl FnOnce(&mut Self, [CValue; N]) -> Result<()>,
    ) -> Result<CValue> {
        self.check_extent(pointers, size)?;
        let mut starts = Vec::new();
        for pointer in pointers {
            let (address, ty) = self.read(pointer)?;
            let Some(target) = ty.target() else { return self.refuse("uses", &pointer.at, &ty) };
            starts.push((address, target.clone()));
        }
        let (size, unit) = (self.load(size)?, self.size_of(&starts[0].1));
        let elements = |index: Option<Expr>| {
            std::array::from_fn(|nth| {
                let (start, ty) = starts[nth].clone();
                pointers[nth]
                    .at
                    .place(deref(index.clone().into_iter().fold(start, Expr::offset)), ty)
            })
        };
        if size == unit && !matches!(unit, Expr::Unknown(..)) {
            each(self, elements(None))?;
        } else if is_multiple(&size, &unit) {
            let count = Expr::binary(BinaryOp::Divide, ValueType::Int(IntType::INDEX), size, unit);
            self.repeat(folded(count), at, |lowerer, index| each(lowerer, elements(Some(index))))?;
        } else {
            self.out.evaluate(size);
            self.perhaps(|lowerer| each(lowerer, elements(Some(Expr::any_index()))))?;
        }
        Ok(at.value(starts[0].0.clone(), starts[0].1.clone().pointer()))
    }

    /// A size that goes beyond a row or a member is meant to cover the ones after it.
    pub(super) fn check_extent<'v>(
        &mut self,
        pointers: impl IntoIterator<Item = &'v CValue>,
        size: &CValue,
    ) -> Result<()> {
        let size = self.block(|lowerer| lowerer.load(size)).1?;
        match pointers.into_iter().find(|pointer| self.may_overrun(pointer, &size)) {
            Some(pointer) => unsupported(format!("may run past the end of {}", pointer.at.text)),
            None => Ok(()),
        }
    }

    fn may_overrun(&self, pointer: &CValue, size: &Expr) -> bool {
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
    has_node(
        ir::Node::Expr(size),
        |inner| matches!(inner, ir::Node::Expr(Expr::Pure(name, ..)) if name.starts_with("sizeof ")),
    )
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
