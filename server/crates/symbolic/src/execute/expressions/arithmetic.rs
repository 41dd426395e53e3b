//! Integer arithmetic on polynomials, with the wrapping and narrowing of real types.
//!
//! A polynomial equals the program's value, except in a 64-bit type that wraps. There it is only
//! congruent to it, which is enough for a subscript; a comparison or a division proves the rest.

use looplens_ir::{BinaryOp, IntType, ValueType};

use crate::execute::{Executor, Mode};
use crate::value::{
    Constraint, Fact, FloatFacts, Location, Meaning, Poly, Root, Sym, Symbols, Value,
};

/// With a larger multiplier, 64-bit arithmetic is taken to be hashing, which wraps on purpose.
const MAX_STRIDE: i128 = 1 << 32;

impl<'a, M: Mode<'a>> Executor<'_, '_, 'a, M> {
    /// The polynomial, or an unknown if there is none or it is too large.
    pub(super) fn tame(&mut self, poly: Option<Poly>) -> Value {
        Value::Int(poly.filter(Poly::is_tame).unwrap_or_else(|| self.unknown_index()))
    }

    fn symbol(&mut self, meaning: Meaning, range: (i128, i128)) -> Poly {
        self.cx.symbols.intern(meaning, range).into()
    }

    /// The value that `poly` has in the type.
    pub(crate) fn wrap(&mut self, poly: Poly, ty: IntType) -> Poly {
        let (range, scope) = (ty.range(), self.state.scope);
        if let Some(value) = poly.as_constant().filter(|_| ty.bits <= 64) {
            return ((value - range.0).rem_euclid(1 << ty.bits) + range.0).into();
        }
        if self.cx.fits(scope, &poly, range) {
            return poly;
        }
        let plain = self.cx.symbols.modulo(&poly, ty.bits);
        if plain != poly && self.cx.fits(scope, &plain, range) {
            return plain;
        }
        self.symbol(Meaning::Wrapped(plain, ty), range)
    }

    /// The true value of an operand, for an operation that a congruence does not settle.
    pub(super) fn exact(&mut self, poly: &Poly, ty: &ValueType) -> Poly {
        match ty {
            ValueType::Int(int) if int.wraps && int.bits == 64 => self.wrap(poly.clone(), *int),
            _ => poly.clone(),
        }
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        ty: &ValueType,
        left: &Value,
        right: &Value,
    ) -> Value {
        let (ValueType::Int(int), Value::Int(a), Value::Int(b)) = (ty, left, right) else {
            self.escape(left);
            self.escape(right);
            return match ty {
                ValueType::Float { .. } => {
                    Value::Float(left.as_float().combined(op, right.as_float()))
                }
                _ => self.unknown(ty),
            };
        };
        let shift =
            b.as_constant().filter(|bits| (0..64).contains(bits)).map(|bits| Poly::from(1 << bits));
        let result = match (op, shift) {
            (BinaryOp::Add, _) => self.in_type(Some(a + b), *int),
            (BinaryOp::Subtract, _) => self.in_type(Some(a - b), *int),
            (BinaryOp::Multiply, _) => self.in_type(a.times(b), *int),
            // Bits shifted out are lost without a fault in any type but a signed one that does not wrap.
            (BinaryOp::ShiftLeft, Some(factor)) => {
                self.in_type(a.times(&factor), IntType { wraps: int.wraps || !int.signed, ..*int })
            }
            (BinaryOp::ShiftRight, Some(divisor)) => {
                let dividend = self.exact(a, ty);
                Some(self.floor(dividend, divisor))
            }
            (BinaryOp::Divide | BinaryOp::Remainder | BinaryOp::Min | BinaryOp::Max, _) => {
                let (a, b) = (self.exact(a, ty), self.exact(b, ty));
                match op {
                    BinaryOp::Divide => Some(self.quotient(a, b)),
                    BinaryOp::Remainder => {
                        self.quotient(a.clone(), b.clone()).times(&b).map(|multiple| &a - &multiple)
                    }
                    _ => Some(self.extremum(op, a, b)),
                }
            }
            (BinaryOp::BitAnd, _) => self.mask(a, b).or_else(|| self.mask(b, a)),
            _ => None,
        };
        match result.filter(Poly::is_tame) {
            Some(poly) => Value::Int(poly),
            None => self.pure(format!("{op:?}").into(), ty, Some(vec![a.clone(), b.clone()])),
        }
    }

    /// The result of an operation that is carried out in the type.
    fn in_type(&mut self, poly: Option<Poly>, ty: IntType) -> Option<Poly> {
        let poly = poly.filter(Poly::is_tame)?;
        let is_subscript = poly.terms().iter().all(|(_, c)| c.abs() < MAX_STRIDE)
            && poly.constant_term().abs() < 1 << 62;
        Some(if !ty.wraps || ty.bits == 64 && is_subscript { poly } else { self.wrap(poly, ty) })
    }

    pub(crate) fn floor(&mut self, dividend: Poly, divisor: Poly) -> Poly {
        if let Some((a, b)) = dividend.as_constant().zip(divisor.as_constant()) {
            return a.div_euclid(b).into();
        }
        if let Some((quotient, _)) = dividend.divide(&divisor).filter(|(_, rest)| rest.is_zero()) {
            return quotient;
        }
        let (low, high) = self.cx.symbols.interval(&dividend);
        let by = divisor.as_constant().unwrap_or(1);
        let range = (
            low.max(Symbols::UNBOUNDED.0).div_euclid(by).min(0),
            high.min(Symbols::UNBOUNDED.1).div_euclid(by).max(0),
        );
        self.symbol(Meaning::Floor(dividend, divisor), range)
    }

    fn quotient(&mut self, dividend: Poly, divisor: Poly) -> Poly {
        if let Some(value) =
            dividend.as_constant().zip(divisor.as_constant()).and_then(|(a, b)| a.checked_div(b))
        {
            return value.into();
        }
        if let Some((quotient, _)) = dividend.divide(&divisor).filter(|(_, rest)| rest.is_zero()) {
            return quotient;
        }
        // A division by zero is a fault, so a divisor that is not negative is positive.
        let scope = self.state.scope;
        if !divisor.is_zero()
            && self.cx.is_non_negative(scope, &divisor)
            && self.cx.is_non_negative(scope, &dividend)
        {
            return self.floor(dividend, divisor);
        }
        self.symbol(Meaning::Quotient(dividend, divisor), Symbols::UNBOUNDED)
    }

    /// A quotient that is known to be positive here was rounded down.
    pub(crate) fn assume_rounds_down(&mut self, sym: Sym) {
        let Meaning::Quotient(dividend, divisor) = self.cx.symbols.meaning(sym).clone() else {
            return;
        };
        let is_positive = |value: &Poly| self.cx.is_non_negative(self.state.scope, &value.plus(-1));
        if let Some(multiple) =
            divisor.times(&sym.into()).filter(|_| is_positive(&divisor) && is_positive(&sym.into()))
        {
            self.assume(Fact::Implied(Constraint::at_most(&multiple, &dividend)));
        }
    }

    /// `value & (2^k - 1)` is the remainder by `2^k`, in two's complement.
    fn mask(&mut self, value: &Poly, mask: &Poly) -> Option<Poly> {
        let size = mask
            .as_constant()
            .map(|mask| mask + 1)
            .filter(|size| *size > 0 && size.count_ones() == 1)?;
        Some(value - &self.floor(value.clone(), size.into()).times(&size.into())?)
    }

    pub(crate) fn extremum(&mut self, op: BinaryOp, a: Poly, b: Poly) -> Poly {
        let is_min = op == BinaryOp::Min;
        for (small, large) in [(&a, &b), (&b, &a)] {
            if self.cx.proves(self.state.scope, &Constraint::at_most(small, large)) {
                return if is_min { small.clone() } else { large.clone() };
            }
        }
        let (p, q) = (self.cx.symbols.interval(&a), self.cx.symbols.interval(&b));
        let pick = if is_min { i128::min } else { i128::max };
        let range =
            (pick(p.0, q.0).max(Symbols::UNBOUNDED.0), pick(p.1, q.1).min(Symbols::UNBOUNDED.1));
        self.symbol(if is_min { Meaning::Min(a, b) } else { Meaning::Max(a, b) }, range)
    }

    pub(super) fn convert(&mut self, value: Value, from: &ValueType, to: &ValueType) -> Value {
        match (value, to) {
            (value, _) if from == to => value,
            (Value::Int(poly), ValueType::Int(int)) => {
                let (low, high) =
                    if let ValueType::Int(source) = from { source.range() } else { (0, 1) };
                let is_congruent = int.wraps && int.bits == 64 && poly.as_constant().is_none();
                let is_wider = int.range().0 <= low && high <= int.range().1;
                Value::Int(if is_congruent || is_wider { poly } else { self.wrap(poly, *int) })
            }
            (Value::Int(poly), &ValueType::Float { bits }) => {
                let poly = self.exact(&poly, from);
                Value::Float(match poly.as_constant() {
                    Some(whole) => FloatFacts::exactly(whole as f64).rounded(bits),
                    None => FloatFacts::of_integer(self.cx.symbols.interval(&poly).0 >= 0),
                })
            }
            (Value::Float(facts), &ValueType::Float { bits }) => {
                let is_wider = matches!(*from, ValueType::Float { bits: own } if own <= bits);
                Value::Float(if is_wider { facts } else { facts.rounded(bits) })
            }
            (Value::Int(poly), ValueType::Bool) => {
                let poly = self.exact(&poly, from);
                self.truth_of(Constraint::NonZero(poly))
            }
            (Value::Pointer(mut address), ValueType::Pointer(target)) => {
                if !matches!(address.location.root, Root::Null | Root::Constant) {
                    address.location =
                        Location::first(Root::View(Box::new(address.location), target.clone()));
                }
                Value::Pointer(address)
            }
            (Value::Pointer(_), ValueType::Bool) => self.unknown(to),
            (value, _) => self.as_type(value, to),
        }
    }
}
