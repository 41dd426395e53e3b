//! Reads a formula that a user typed: `n^2 * log(n) + m`, `n*sqrt(n)`, `(n + m) * k`.

use std::str::FromStr;

use super::{Formula, MAX_POWER};

const MAX_LENGTH: usize = 200;
const MAX_TERMS: usize = 64;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}. Write it with + - * / ^, log() and sqrt(), as in `n^2 * log(n) + n`")]
pub struct FormulaError(String);

type Parsed = Result<Formula, FormulaError>;

impl FromStr for Formula {
    type Err = FormulaError;

    fn from_str(text: &str) -> Parsed {
        if text.len() > MAX_LENGTH {
            return Err(FormulaError(format!("it is longer than {MAX_LENGTH} characters")));
        }
        let mut rest = Rest(text);
        let formula = rest.sum()?;
        if formula.terms.iter().any(|term| !term.coefficient.is_finite()) {
            return Err(FormulaError("a number in it is too large".into()));
        }
        if rest.0.trim().is_empty() { Ok(formula) } else { Err(rest.unexpected()) }
    }
}

/// The text that is still to be read.
struct Rest<'t>(&'t str);

impl Rest<'_> {
    fn takes(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn unexpected(&self) -> FormulaError {
        FormulaError(match self.0.trim() {
            "" => "it ends too soon".to_owned(),
            rest => format!("`{rest}` is not expected there"),
        })
    }

    fn sum(&mut self) -> Parsed {
        let mut sum = self.product()?;
        loop {
            let sign = match () {
                _ if self.takes("+") => 1.0,
                _ if self.takes("-") => -1.0,
                _ => return Ok(sum),
            };
            sum = &sum + &self.product()?.scaled(sign);
        }
    }

    fn product(&mut self) -> Parsed {
        let mut product = self.power()?;
        loop {
            let factor = match () {
                _ if self.takes("*") => self.power()?,
                _ if self.takes("/") => raised(&self.power()?, -1.0)?,
                _ => return Ok(product),
            };
            product = &product * &factor;
            if product.terms.len() > MAX_TERMS {
                return Err(too_long());
            }
        }
    }

    fn power(&mut self) -> Parsed {
        let base = self.operand()?;
        if !self.takes("^") {
            return Ok(base);
        }
        let power = self.operand()?.as_constant();
        raised(&base, power.ok_or_else(|| FormulaError("an exponent must be a number".into()))?)
    }

    fn operand(&mut self) -> Parsed {
        if self.takes("(") {
            let inner = self.sum()?;
            return if self.takes(")") { Ok(inner) } else { Err(self.unexpected()) };
        }
        let text = self.0.trim_start();
        let end = text.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        let number = word.parse::<f64>().ok().filter(|it| it.is_finite());
        if number.is_none() && !word.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return Err(self.unexpected());
        }
        self.0 = rest;
        match (word, number) {
            (_, Some(number)) => Ok(number.into()),
            ("log" | "log2" | "ln", _) => Ok(self.operand()?.logarithm()),
            ("sqrt", _) => raised(&self.operand()?, 0.5),
            (name, _) => Ok(Formula::variable(name)),
        }
    }
}

fn raised(base: &Formula, power: f64) -> Parsed {
    if base.terms.len() > 1 && (base.terms.len() as f64).powf(power) > 1e3 {
        return Err(too_long());
    }
    let is_tame = |it: &Formula| {
        it.terms.iter().flat_map(|it| &it.factors).all(|it| f64::from(it.logs).abs() <= MAX_POWER)
    };
    base.raised(power)
        .filter(is_tame)
        .ok_or_else(|| FormulaError(format!("`{base}` cannot be raised to the power {power}")))
}

fn too_long() -> FormulaError {
    FormulaError("it has too many terms".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, String> {
        text.parse::<Formula>().map(|it| it.to_string()).map_err(|it| it.0)
    }

    #[test]
    fn formulas_are_read_and_multiplied_out() {
        assert_eq!(read("n*log n + n^2").unwrap(), "n^2 + n * log(n)");
        assert_eq!(read("(n - 1) * n / 2").unwrap(), "0.5 * n^2 - 0.5 * n");
        assert_eq!(read("n * sqrt(n) * m / k").unwrap(), "m * n^1.5/k");
        assert_eq!("n^2*m + n*log(n)^2 + n".parse::<Formula>().unwrap().big_o(), "O(m·n²)");
    }

    #[test]
    fn faults_are_named() {
        assert_eq!(read("2^n").unwrap_err(), "an exponent must be a number");
        assert_eq!(read("n +").unwrap_err(), "it ends too soon");
        assert_eq!(read("n m").unwrap_err(), "`m` is not expected there");
        assert_eq!(read("1/(n+m)").unwrap_err(), "`m + n` cannot be raised to the power -1");
        assert_eq!(read("1e308 * 1e308 * n").unwrap_err(), "a number in it is too large");
        assert!(read("log(n)^2147483647 * log(m)").unwrap_err().contains("cannot be raised"));
        assert_eq!(read("((a+b+c)^6)^8").unwrap_err(), "it has too many terms");
    }
}
