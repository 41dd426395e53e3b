//! The little that is followed of a floating-point value: enough to say whether a minimum or a
//! maximum can meet a NaN, an infinity or a zero with a sign.

use looplens_ir::BinaryOp;

/// The default is that nothing is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FloatFacts {
    /// It is never NaN.
    pub constant: Option<f64>,
    /// It is not NaN.
    pub is_number: bool,
    /// It is neither below zero nor `-0.0`.
    pub has_no_sign: bool,
    /// If it is zero, it is `+0.0`.
    pub has_plain_zero: bool,
}

impl FloatFacts {
    const WITHOUT_SIGN: Self =
        Self { constant: None, is_number: false, has_no_sign: true, has_plain_zero: true };

    pub(crate) fn exactly(value: f64) -> Self {
        let has_no_sign = value.is_sign_positive();
        let has_plain_zero = has_no_sign || value != 0.0;
        Self { constant: Some(value), is_number: true, has_no_sign, has_plain_zero }
    }

    pub(crate) fn of_integer(has_no_sign: bool) -> Self {
        Self { constant: None, is_number: true, has_no_sign, has_plain_zero: true }
    }

    /// Reads a decimal number with any suffix. One that an `f64` would turn into zero or infinity is left unread.
    pub(crate) fn of_literal(text: &str) -> Option<Self> {
        let text = text.replace('_', "").to_lowercase();
        let (digits, suffix) = text.split_at(text.find(['f', 'l']).unwrap_or(text.len()));
        let value = digits.parse().ok().filter(|value: &f64| value.is_finite())?;
        let is_zero = digits.split('e').next()?.chars().all(|c| "+-0.".contains(c));
        let bits = if matches!(suffix, "f" | "f32") { 32 } else { 64 };
        (is_zero == (value == 0.0)).then(|| Self::exactly(value).rounded(bits))
    }

    /// The result of a function of the library, by its name in any precision.
    pub(crate) fn of_function(name: &str, operands: &[Self]) -> Self {
        let name = name.trim_start_matches("__builtin_");
        let is = |names: &[&str]| {
            names.iter().any(|it| matches!(name.strip_prefix(it), Some("" | "f" | "l")))
        };
        match operands {
            [] if is(&["inf", "huge_val"]) => Self::exactly(f64::INFINITY),
            _ if is(&["abs", "fabs", "cabs", "hypot", "exp", "exp2"]) => Self::WITHOUT_SIGN,
            [radicand] if is(&["sqrt"]) && radicand.has_plain_zero => Self::WITHOUT_SIGN,
            [_, exponent] if is(&["pow"]) && exponent.constant == Some(2.0) => Self::WITHOUT_SIGN,
            _ => Self::default(),
        }
    }

    pub(crate) fn square() -> Self {
        Self::WITHOUT_SIGN
    }

    /// After a conversion to a narrower type, in which a tiny value becomes a zero of its sign.
    pub(crate) fn rounded(self, bits: u8) -> Self {
        match self.constant {
            Some(value) if bits == 32 => Self::exactly(f64::from(value as f32)),
            Some(_) if bits > 32 => self,
            _ => Self { constant: None, has_plain_zero: self.has_no_sign, ..self },
        }
    }

    pub(crate) fn combined(self, op: BinaryOp, other: Self) -> Self {
        use BinaryOp::*;
        match (op, self.constant, other.constant) {
            // This is how a negation is lowered, so a result of zero may have either sign.
            (Subtract, Some(0.0), Some(value)) if value != 0.0 => Self::exactly(-value),
            (Min | Max | Lesser | Greater, ..) => self.or(other),
            (Add | Multiply | Divide, ..) if self.has_no_sign && other.has_no_sign => {
                Self::WITHOUT_SIGN
            }
            _ => Self::default(),
        }
    }

    /// What is known of a value that is one of the two.
    pub fn or(self, other: Self) -> Self {
        let bits = |facts: Self| facts.constant.map(f64::to_bits);
        Self {
            constant: self.constant.filter(|_| bits(self) == bits(other)),
            is_number: self.is_number && other.is_number,
            has_no_sign: self.has_no_sign && other.has_no_sign,
            has_plain_zero: self.has_plain_zero && other.has_plain_zero,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_is_read_only_if_its_class_is_sure() {
        let read = |text| FloatFacts::of_literal(text).and_then(|it| it.constant);
        assert_eq!(read("-1e30"), Some(-1e30));
        assert_eq!(read("1_000.5_f64"), Some(1000.5));
        assert_eq!(read("1e-60f"), Some(0.0));
        for text in ["1e-400L", "1e400L", "inf", "nan", "\"1.0\"", "0x1p3"] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn the_two_zeros_stay_apart() {
        let [plus, minus] = [0.0, -0.0].map(FloatFacts::exactly);
        assert!(plus.has_plain_zero && !minus.has_plain_zero);
        assert_eq!(plus.or(minus).constant, None);
        assert!(!plus.combined(BinaryOp::Subtract, plus).has_plain_zero);
        assert!(!FloatFacts::of_function("sqrtf", &[minus]).has_plain_zero);
    }
}
