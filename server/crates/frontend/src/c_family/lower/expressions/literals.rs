//! Lowers numbers, characters and compound literals.

use looplens_ir::Expr;

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::constants::folded;
use crate::c_family::lower::value::CValue;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{CHAR, DOUBLE, INT, Kind, Nominal, SIZE, Type, integer};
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
        let kind = type_of_integer(value, radix, &rest[digits.len()..]);
        let ty = self.value_type(&kind.clone().into());
        let value = folded(Expr::Convert(ty.clone(), ty, Box::new(Expr::Int(sign * value))));
        let nominal = if rest.contains("ll") { Nominal::LongLong } else { Nominal::Plain };
        Ok(self.at(node).value(value, Type { nominal, ..kind.into() }))
    }

    pub fn compound_literal(&mut self, node: CNode<'t>) -> Result<CValue> {
        let ty = match node.required("type")? {
            written if written.is(TypeDescriptor) => self.resolver().type_descriptor(written),
            written => self.resolver().specifier(written),
        };
        self.listed_object(&ty, node.field("value"), &self.at(node))
    }
}

/// The first type that holds the value, of those that its suffix and its radix allow.
fn type_of_integer(value: i128, radix: u32, suffix: &str) -> Kind {
    let is_unsigned = suffix.ends_with('u') || suffix.contains("ul");
    let fits = |&(bits, signed): &(u8, bool)| {
        (bits == 64 || !suffix.contains(['l', 'z']))
            && if signed { !is_unsigned } else { is_unsigned || radix != 10 }
            && value < 1 << (bits - u8::from(signed))
    };
    let found = [(32, true), (32, false), (64, true), (64, false)].into_iter().find(fits);
    found.map_or(SIZE, |(bits, signed)| integer(bits, signed))
}
