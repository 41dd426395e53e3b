//! Lowers numbers, characters and compound literals.

use looplens_ir::{BinaryOp, Expr};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::constants::folded;
use crate::c_family::lower::value::CValue;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{CHAR, DOUBLE, INT, Kind, Type, integer};
use crate::c_family::unsupported::{Result, unsupported};

impl<'t> Lowerer<'t> {
    pub fn character(&mut self, node: CNode<'t>) -> Result<CValue> {
        let at = self.at(node);
        let code = match node.bytes() {
            [b'\'', letter @ ..0x80, b'\''] => Expr::Int((*letter).into()),
            b"'\\0'" => Expr::Int(0),
            _ => self.symbolic(&at.text, CHAR),
        };
        let value = at.value(code, CHAR);
        if self.file.is_cpp { Ok(value) } else { self.cast(value, &INT.into(), &at) }
    }

    pub fn number(&self, node: CNode<'t>) -> Result<CValue> {
        let spelling = node.spelling().to_lowercase().replace('\'', "");
        let (sign, unsigned) = spelling
            .strip_prefix('-')
            .map_or((1, spelling.trim_start_matches('+')), |rest| (-1, rest));
        let (radix, rest) = match unsigned.trim().as_bytes() {
            [b'0', b'x', rest @ ..] => (16, rest),
            [b'0', b'b', rest @ ..] => (2, rest),
            all @ [b'0', _, ..] => (8, all),
            all => (10, all),
        };
        let rest = String::from_utf8_lossy(rest);
        if rest.contains(['.', 'p']) || radix != 16 && rest.contains('e') {
            let kind = match rest.chars().last() {
                Some('f') => Kind::Float(32),
                Some('l') => Kind::Float(128),
                _ => DOUBLE,
            };
            return Ok(self.at(node).value(Expr::Literal(spelling.into()), kind));
        }
        let digits = rest.trim_end_matches(['u', 'l', 'z']);
        let Ok(value) = i128::from_str_radix(digits, radix) else {
            return unsupported(format!("has the number {spelling}"));
        };
        let own = self.type_of_integer(value, radix, &rest[digits.len()..]);
        let ty = self.value_type(&own);
        let value =
            match self.file.doubts.number(node).map(|it| self.symbolic(it, own.kind.clone())) {
                Some(name) if sign < 0 => Expr::binary(BinaryOp::Subtract, ty, Expr::Int(0), name),
                Some(name) => name,
                None => folded(Expr::Convert(ty.clone(), ty, Box::new(Expr::Int(sign * value)))),
            };
        Ok(self.at(node).value(value, own))
    }

    /// The first type that holds the value, of those that its suffix and its radix allow.
    fn type_of_integer(&self, value: i128, radix: u32, suffix: &str) -> Type {
        let is_unsigned = suffix.contains('u');
        let of_rank = |longs, signed| match longs {
            _ if suffix.contains('z') => integer(self.file.semantics.sizes.pointer, signed).into(),
            0 => integer(32, signed).into(),
            _ => self.file.long_type(longs, signed),
        };
        let fits = |ty: &Type| {
            matches!(ty.kind, Kind::Int(int) if value <= int.range().1
                && if int.signed { !is_unsigned } else { is_unsigned || radix != 10 })
        };
        let ranks = suffix.matches('l').count()..=2;
        let mut types = ranks.flat_map(|longs| [of_rank(longs, true), of_rank(longs, false)]);
        types.find(fits).unwrap_or_else(|| integer(64, false).into())
    }

    pub fn compound_literal(&mut self, node: CNode<'t>) -> Result<CValue> {
        let ty = match node.required("type")? {
            written if written.is(TypeDescriptor) => self.resolver().type_descriptor(written),
            written => self.resolver().specifier(written),
        };
        self.listed_object(&ty, node.field("value"), &self.at(node))
    }
}
