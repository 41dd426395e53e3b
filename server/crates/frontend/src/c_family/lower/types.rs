//! Lowers types: what the IR keeps of one, and its size.

use looplens_ir::{BinaryOp, Expr, IntType, ObjectType, ValueType};

use super::Lowerer;
use super::constants::folded;
use super::value::{CValue, Excerpt, any_value};
use crate::c_family::types::{CHAR, Kind, Type, integer};
use crate::c_family::unsupported::{Result, unsupported};

impl Lowerer<'_> {
    pub fn value_type(&self, ty: &Type) -> ValueType {
        let semantics = &self.file.semantics;
        match &ty.kind {
            &CHAR if semantics.char_is_unsigned => {
                ValueType::Int(IntType { bits: 8, signed: false, wraps: true })
            }
            Kind::Int(int) => {
                ValueType::Int(IntType { wraps: int.wraps || semantics.signed_wraps, ..*int })
            }
            Kind::Bool => ValueType::Bool,
            Kind::Float(bits) => ValueType::Float { bits: *bits },
            Kind::Pointer(target) | Kind::Iterator(target) | Kind::Reference(target) => {
                ValueType::Pointer(self.object_type(target))
            }
            _ => ValueType::Whole,
        }
    }

    pub fn object_type(&self, ty: &Type) -> ObjectType {
        match &ty.kind {
            Kind::Int(int) => ObjectType::Int { bits: int.bits, signed: int.signed },
            Kind::Float(bits) => ObjectType::Float { bits: *bits },
            Kind::Pointer(target) | Kind::Iterator(target) => {
                ObjectType::Pointer(self.object_type(target).into())
            }
            Kind::Array(row, length) | Kind::StdArray(row, length) => {
                ObjectType::Array(self.object_type(row).into(), length.filter(|it| *it > 0))
            }
            _ => ObjectType::Named(self.symbols.key(ty)),
        }
    }

    pub fn size_of(&self, ty: &Type) -> Expr {
        let size = self.value_type(&self.file.size_type().into());
        match (&ty.kind, self.symbols.approximate_size(ty)) {
            _ if ty.is_inexact() => any_value(size),
            (Kind::Float(128), _) => match self.file.semantics.sizes.long_double {
                Some(bits) => Expr::Int((bits / 8).into()),
                None => self.symbolic("sizeof long double", integer(16, false)),
            },
            (_, Some(bytes)) if ty.is_scalar() => Expr::Int(bytes.into()),
            (Kind::Array(element, Some(length)), _) => {
                let length = Expr::Int((*length).into());
                folded(Expr::binary(BinaryOp::Multiply, size, length, self.size_of(element)))
            }
            (Kind::Class(_), _) => {
                self.symbolic(&format!("sizeof {}", self.symbols.key(ty)), integer(16, false))
            }
            _ => any_value(size),
        }
    }

    /// A constant that is known only by its name.
    pub fn symbolic(&self, name: &str, kind: Kind) -> Expr {
        Expr::Pure(name.into(), self.value_type(&kind.into()), Vec::new())
    }

    pub fn unknown(&self, kind: impl Into<Type>, operands: Vec<Expr>, at: &Excerpt) -> CValue {
        let ty = kind.into();
        at.value(Expr::Unknown(self.value_type(&ty), operands), ty)
    }

    /// Refuses a use of a value that its type does not allow.
    pub fn refuse<T>(&self, verb: &str, at: &Excerpt, ty: &Type) -> Result<T> {
        unsupported(format!("{verb} {}, of type {}", at.text, self.symbols.key(ty)))
    }
}
