//! Gives symbolic values the user's names. Unlike a guard's, they need only be understood.

use looplens_ir::Storage;
use looplens_model::Formula;
use looplens_symbolic::{Location, Meaning, Op, Poly, Root, Step, Sym, VisibleVariable};

use crate::WorkTable;
use crate::nest::MotionKind;

/// Stands for the iteration number of a loop of the nest, until it is summed away.
pub(crate) fn iteration_name(level: usize) -> String {
    format!("#{level}")
}

/// The same for the value that a loop doubles or halves.
pub(crate) fn geometric_name(level: usize) -> String {
    format!("#g{level}")
}

/// It has a name of either kind.
pub(crate) fn has_loop_variables(formula: &Formula) -> bool {
    formula.names().iter().any(|name| name.starts_with('#'))
}

impl WorkTable<'_, '_, '_> {
    /// `None` if the value depends on data, or has no name.
    pub(crate) fn formula(&self, poly: &Poly) -> Option<Formula> {
        let is_sum = poly.terms().len() > 1;
        if let Some(whole) = is_sum.then(|| self.held(poly)).flatten() {
            return Some(whole);
        }
        poly.terms().iter().try_fold(
            (poly.constant_term() as f64).into(),
            |sum, (monomial, factor)| {
                let product =
                    monomial.factors().try_fold(Formula::from(*factor as f64), |product, sym| {
                        Some(&product * &self.symbol(sym)?)
                    });
                Some(&sum + &product?)
            },
        )
    }

    fn symbol(&self, sym: Sym) -> Option<Formula> {
        let symbols = &self.cx.symbols;
        if let Some(level) = self.nest.level_of(sym) {
            return Some(Formula::variable(&iteration_name(level)));
        }
        if let Some(motion) = self.nest.motions.get(&sym) {
            return match motion.kind {
                MotionKind::Geometric(_) => Some(Formula::variable(&geometric_name(motion.level))),
                MotionKind::Cursor(_) => None,
            };
        }
        let named = match symbols.meaning(sym) {
            Meaning::Entry(var) => Some(Formula::variable(&self.cx.program.variable(*var).name)),
            Meaning::Load(cell, _) => {
                let is_fixed = cell.indices().all(|index| index.as_constant().is_some())
                    && symbols.location_born(cell) < self.trace.pass.start;
                let spelled = self.spell(cell).filter(|_| is_fixed || is_length(cell));
                self.held(&sym.into())
                    .filter(|_| !cell.steps.is_empty())
                    .or_else(|| Some(Formula::variable(&spelled?)))
            }
            Meaning::Wrapped(inner, _) => self.held(&sym.into()).or_else(|| self.formula(inner)),
            Meaning::Floor(a, b) | Meaning::Quotient(a, b) => self.quotient(a, b),
            Meaning::Min(a, b) | Meaning::Max(a, b) => {
                self.held(&sym.into()).or_else(|| self.extremum(a, b))
            }
            Meaning::Unknown | Meaning::Pure(..) | Meaning::Iteration => None,
        };
        named.or_else(|| self.held(&sym.into())).or_else(|| self.read_as(sym))
    }

    pub(crate) fn quotient(&self, dividend: &Poly, divisor: &Poly) -> Option<Formula> {
        Some(&self.formula(dividend)? * &self.formula(divisor)?.leading().raised(-1.0)?)
    }

    /// The operand that usually wins: that of a tile's end, or the one that is no constant.
    fn extremum(&self, a: &Poly, b: &Poly) -> Option<Formula> {
        let latest = |poly: &Poly| (self.cx.symbols.poly_born(poly), poly.as_constant().is_none());
        self.formula(if latest(b) > latest(a) { b } else { a })
    }

    /// The variables before the loop that it leaves alone.
    fn holders(&self) -> impl Iterator<Item = &VisibleVariable> {
        let counts = |named: &VisibleVariable| {
            let counters =
                self.nest.loops.iter().filter_map(|level| level.repeated.counter.as_ref());
            counters.into_iter().any(|counter| counter.variable.place.variable() == Some(named.id))
        };
        self.trace.visible.iter().filter(move |named| {
            self.cx.program.variable(named.var).storage != Storage::Temporary && !counts(named)
        })
    }

    /// The value as a multiple of a variable, plus a constant.
    fn held(&self, poly: &Poly) -> Option<Formula> {
        let candidates = self.holders().filter_map(|named| {
            let value = named.value.as_int()?;
            let scale = match (poly.as_sym(), value.terms()) {
                (Some(sym), [(_, scale)]) if value.is_linear() && value.mentions(sym) => *scale,
                _ => poly.gap(value).map(|_| 1)?,
            };
            let gap = poly.constant_term() * scale - value.constant_term();
            Some((named, scale, gap))
        });
        let (named, scale, gap) = candidates
            .min_by_key(|(named, scale, gap)| (scale.abs(), !named.is_used_in_loop, gap.abs()))?;
        let name = Formula::variable(&self.cx.program.variable(named.var).name);
        Some((&name + &(gap as f64).into()).scaled(1.0 / scale as f64))
    }

    /// The place in memory from which the loop reads a value that was stored before it.
    fn read_as(&self, sym: Sym) -> Option<Formula> {
        (self.cx.symbols.born(sym) < self.trace.pass.start).then_some(())?;
        self.dataflow.iter().find_map(|operation| match &operation.op {
            Op::Memory(access)
                if access.value.as_ref()?.as_sym() == Some(sym)
                    && access.location.indices().all(|it| it.as_constant().is_some()) =>
            {
                Some(Formula::variable(&self.spell(&access.location)?))
            }
            _ => None,
        })
    }

    /// `grid.rows`, `p->n`, `rows[].len()`
    pub(crate) fn spell(&self, location: &Location) -> Option<String> {
        let (mut text, taken, mut arrow) = self.spell_start(location)?;
        for step in &location.steps[taken..] {
            match step {
                Step::Field(field) if text.is_empty() => text += &field.name,
                Step::Field(field) => text.extend([if arrow { "->" } else { "." }, &field.name]),
                Step::Index(index) => {
                    text += &format!(
                        "[{}]",
                        index.as_constant().map_or(String::new(), |it| it.to_string())
                    )
                }
                Step::Owned(_) | Step::Part(_) => {}
            }
            arrow = false;
        }
        Some(text).filter(|text| !text.is_empty())
    }

    /// The name that a place begins with, the steps that it stands for, and whether it is a pointer.
    fn spell_start(&self, location: &Location) -> Option<(String, usize, bool)> {
        let is_single = matches!(&location.steps[..], [Step::Index(first), Step::Field(_) | Step::Owned(_), ..] if first.is_zero());
        let through = |var| {
            let variable = self.cx.program.variable(var);
            let is_implicit = variable.is_never_null && !variable.is_reference && is_single;
            let name = if is_implicit { String::new() } else { variable.name.to_string() };
            (name, usize::from(is_single), !variable.is_reference)
        };
        let pointer = || {
            self.holders()
                .find(|named| named.value.target().is_some_and(|it| it.root == location.root))
        };
        match &location.root {
            Root::Object(var, _) => {
                let variable = self.cx.program.variable(*var);
                (variable.storage != Storage::Temporary)
                    .then(|| (variable.name.to_string(), 0, false))
            }
            Root::Target(sym) => match self.cx.symbols.meaning(*sym) {
                Meaning::Entry(var) => Some(through(*var)),
                Meaning::Load(cell, _) => Some((self.spell(cell)?, usize::from(is_single), true)),
                _ => pointer().map(|named| through(named.var)),
            },
            _ => pointer().map(|named| through(named.var)),
        }
    }
}

pub(crate) fn is_length(location: &Location) -> bool {
    matches!(location.steps.last(), Some(Step::Field(field)) if field.is_length)
}
