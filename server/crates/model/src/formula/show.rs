//! A formula as text: plain, for programs and terminals, and as mathematics, for a lens.

use std::fmt;

use super::{Factor, Formula, FormulaTerm};

/// `2.1e-9 * n^3 - 4 * n * log(n)`
impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let plain = |base: &str, power: f64| match power {
            1.0 => base.to_owned(),
            _ => format!("{base}^{}", number(power)),
        };
        f.write_str(&self.spell(" * ", |name| format!("log({name})"), plain))
    }
}

impl Formula {
    /// `2.1e-9·n³ + n·log n`
    pub fn pretty(&self) -> String {
        let raised = |base: &str, power: f64| {
            let mark = match power {
                0.5 => return format!("√{base}"),
                1.5 => return format!("{base}·√{base}"),
                1.0 => "",
                2.0 => "²",
                3.0 => "³",
                4.0 => "⁴",
                5.0 => "⁵",
                6.0 => "⁶",
                _ => &format!("^{}", number(power)),
            };
            match base.strip_prefix("log ") {
                Some(name) => format!("log{mark} {name}"),
                None => format!("{base}{mark}"),
            }
        };
        self.spell("·", |name| format!("log {name}"), raised)
    }

    /// `O(n²·count_max)`. Of many terms, only the first few are shown.
    pub fn big_o(&self) -> String {
        const SHOWN: usize = 3;
        let terms = self.order().terms;
        let shown: Self = terms.iter().take(SHOWN).cloned().collect();
        format!("O({}{})", shown.pretty(), if terms.len() > SHOWN { " + …" } else { "" })
    }

    fn spell(
        &self,
        times: &str,
        log: impl Fn(&str) -> String,
        raised: impl Fn(&str, f64) -> String,
    ) -> String {
        let mut text = String::new();
        for FormulaTerm { coefficient, factors } in &self.terms {
            let powers = factors.iter().map(|it| (it.name.clone(), it.power));
            let logs =
                factors.iter().map(|Factor { name, logs, .. }| (log(name), f64::from(*logs)));
            let parts: Vec<(String, f64)> = powers.chain(logs).collect();
            let side = |sign: f64| {
                let on_side = parts.iter().filter(|(_, power)| power * sign > 0.0);
                on_side.map(|(base, power)| raised(base, power.abs())).collect::<Vec<_>>()
            };
            let mut above = side(1.0);
            if number(coefficient.abs()) != "1" || above.is_empty() {
                above.insert(0, number(coefficient.abs()));
            }
            text += match (text.is_empty(), *coefficient < 0.0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &above.join(times);
            side(-1.0).iter().for_each(|below| text.extend(["/", below]));
        }
        if text.is_empty() { "0".to_owned() } else { text }
    }
}

/// A whole number in full, and any other to three digits.
fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match value.abs() {
        size if size.fract() == 0.0 && size < 1e9 => value.to_string(),
        0.01..1e4 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}
