//! Solves a system whose indices are flattened, by splitting them into rows and columns.
//!
//! The solver is linear, and takes a product for a new unknown. For the write of
//!
//! ```c
//! for (int i = 0; i < rows; i++)
//!     for (int j = 0; j < m; j++) a[i * n + j] = 0;
//! ```
//!
//! with itself, the equation is `n(i - i') + (j - j') = 0`. Dividing by the stride `n` gives the
//! rows `i - i'` and the columns `j - j'`. If `|j - j'| < n`, both must be zero, and `i = i'`
//! contradicts that the iterations differ. Where `m` is `n`, the bounds prove that inequality.
//! Here they do not, so the greatest `j - j'`, which is `m - 1`, gives the proviso `m <= n`.

use looplens_symbolic::{Constraint, Poly, Satisfiability};

use super::Proviso;
use super::system::PairSystem;
use crate::traced::{Side, TracedLoop};

const MAX_SPLITS: u32 = 5;
/// A smaller constant multiplier is not taken for the length of a row.
const MIN_ROW_LENGTH: i128 = 8;

pub(super) struct Delineariser<'d, 't, 'p, 'a> {
    traced: &'d mut TracedLoop<'t, 'p, 'a>,
    questions_left: &'d mut u32,
    /// If present, a split that cannot be proved is required, and what that needs is added here.
    provisos: Option<Vec<Proviso>>,
}

impl<'d, 't, 'p, 'a> Delineariser<'d, 't, 'p, 'a> {
    pub fn new(traced: &'d mut TracedLoop<'t, 'p, 'a>, questions_left: &'d mut u32) -> Self {
        Self { traced, questions_left, provisos: None }
    }

    pub fn solve(mut self, system: &PairSystem) -> Satisfiability {
        self.answer(system, MAX_SPLITS)
    }

    /// Bounds on sizes under which the system has no solution.
    pub fn provisos(mut self, system: PairSystem) -> Option<Vec<Proviso>> {
        self.provisos = Some(Vec::new());
        if !matches!(self.answer(&system, MAX_SPLITS), Satisfiability::Impossible) {
            let exact = system.without_wrapping(self.traced, self.provisos.as_mut()?)?;
            matches!(self.answer(&exact, MAX_SPLITS), Satisfiability::Impossible).then_some(())?;
        }
        self.provisos
    }

    fn answer(&mut self, system: &PairSystem, splits_left: u32) -> Satisfiability {
        if *self.questions_left == 0 {
            self.traced.cx.budget().give_up();
            return Satisfiability::Undecided;
        }
        *self.questions_left -= 1;
        let zeros = system.zeros.iter().cloned().map(Constraint::Zero);
        let goals: Vec<_> = zeros.chain(system.order.clone()).collect();
        let answer = self.traced.cx.symbols.satisfy(&goals, &system.facts);
        if matches!(answer, Satisfiability::Impossible) || splits_left == 0 {
            return answer;
        }
        if let Some(simpler) = system.with_twins_merged() {
            return self.answer(&simpler, splits_left - 1);
        }
        for (position, zero) in system.zeros.iter().enumerate() {
            for stride in self.strides(zero) {
                let Some((split, needed)) = self.split(system, position, &stride) else { continue };
                let (is_exact, known) =
                    (needed.is_empty(), self.provisos.as_ref().map_or(0, Vec::len));
                self.provisos.iter_mut().for_each(|all| all.extend_from_slice(&needed));
                let answer = self.answer(&split, splits_left - 1);
                if matches!(answer, Satisfiability::Impossible) || is_exact {
                    return answer;
                }
                self.provisos.iter_mut().for_each(|all| all.truncate(known));
            }
        }
        // A point found with products taken as unknowns may not be a real one.
        if system.zeros.iter().all(Poly::is_linear) { answer } else { Satisfiability::Undecided }
    }

    /// The system with one equation replaced by its rows and its columns, and what that needs.
    fn split(
        &mut self,
        system: &PairSystem,
        position: usize,
        stride: &Poly,
    ) -> Option<(PairSystem, Vec<Proviso>)> {
        let (rows, columns) = system.zeros[position].divide(stride).filter(|it| !it.0.is_zero())?;
        let mut needed = self.keep_below(&columns, stride, system)?;
        needed.extend(self.keep_below(&-&columns, stride, system)?);
        let mut split = system.clone();
        let parts = [rows, columns].into_iter().filter(|zero| !zero.is_zero());
        split.zeros.splice(position..=position, parts);
        Some((split, needed))
    }

    /// What makes `columns < stride` true, which is nothing if that is proved.
    fn keep_below(
        &mut self,
        columns: &Poly,
        stride: &Poly,
        system: &PairSystem,
    ) -> Option<Vec<Proviso>> {
        if self.traced.cx.symbols.proves(&Constraint::below(columns, stride), &system.facts) {
            return Some(Vec::new());
        }
        self.provisos.as_ref()?;
        let mut signs = Vec::new();
        let width = self.traced.extreme(columns, Side::High, Some(&mut signs))?.plus(1);
        if self.traced.cx.symbols.rules_out(&[Constraint::at_most(&width, stride)], &system.facts) {
            return None;
        }
        let signs = signs.into_iter().map(|sign| Proviso::AtMost(Poly::default(), sign));
        Some(signs.chain([Proviso::AtMost(width, stride.clone())]).collect())
    }

    /// What could be the length of a row in this equation, the simplest first.
    fn strides(&self, zero: &Poly) -> Vec<Poly> {
        let mut strides = Vec::new();
        let multipliers = zero.syms().filter_map(|sym| Some(zero.in_terms_of(sym)?.0));
        for stride in multipliers.filter(|stride| !self.traced.varies(stride)) {
            match (stride.as_constant(), stride.terms()) {
                (Some(length), _) if self.provisos.is_some() && length.abs() >= MIN_ROW_LENGTH => {
                    strides.push(length.abs().into())
                }
                (_, [(_, scale), ..]) => {
                    let unit = stride.divide(&(*scale).into()).filter(|(_, rest)| rest.is_zero());
                    strides.extend(unit.map(|(unit, _)| unit));
                    strides.push(if *scale < 0 { -&stride } else { stride });
                }
                _ => {}
            }
        }
        let degree = |stride: &Poly| {
            stride.terms().iter().map(|(monomial, _)| monomial.degree()).max().unwrap_or(usize::MAX)
        };
        strides.sort_by_cached_key(|stride| (degree(stride), stride.clone()));
        strides.dedup();
        strides
    }
}
