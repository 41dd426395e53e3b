//! The one dependence test: can two accesses have equal indices in two iterations?
//!
//! The equations, both sets of bounds and guards, and the order of the iterations make one system.
//! An equation such as `n*(i - i') + (j - j') = 0` is first split in two, which is sound once
//! `|j - j'| < n` is proved or required.

use looplens_ir::IntType;
use looplens_symbolic::{
    Constraint, Equation, Event, Meaning, Poly, Satisfiability, Sym, Timeframe, path_overlap,
};

use super::Judge;
use super::bounds::Side;

const MAX_SPLITS: u32 = 5;
/// A smaller constant multiplier is not taken for the length of a row.
const MIN_ROW_LENGTH: i128 = 8;

/// Which pairs of iterations are meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Any,
    Different,
    /// The first access is in the earlier iteration.
    Forward,
}

/// Something that, if true, keeps two accesses apart.
#[derive(Clone, PartialEq)]
pub(super) enum Proviso {
    AtMost(Poly, Poly),
    /// A value, of which this is the greatest or the least, does not wrap in its type.
    Fits(Poly, Side, IntType),
    /// The table that this was loaded from holds no value twice.
    NoRepeats(Sym),
}

/// The equations and facts about two accesses, the second in primed symbols.
#[derive(Clone)]
struct Question {
    zeros: Vec<Poly>,
    order: Vec<Constraint>,
    facts: Vec<Constraint>,
}

impl Judge<'_, '_, '_> {
    fn question(&self, a: &Event, b: &Event, equations: &[Equation], order: Order) -> Question {
        let prime = |poly: &Poly| self.cx.symbols.prime(poly, self.start);
        let second: Vec<&Constraint> = self.cx.scopes.constraints(b.scope).collect();
        let definitions = self.cx.symbols.definitions(
            second.iter().map(|fact| fact.poly()).chain(equations.iter().map(|(_, index)| index)),
        );
        let primed = second
            .into_iter()
            .chain(definitions)
            .filter(|fact| self.varies(fact.poly()))
            .map(|fact| fact.with(prime(fact.poly())));
        let gap = self.iteration_gap();
        Question {
            zeros: equations
                .iter()
                .map(|(i, j)| i - &prime(j))
                .filter(|zero| !zero.is_zero())
                .collect(),
            order: match order {
                Order::Any => Vec::new(),
                Order::Different => {
                    let within = |window: i128| {
                        [gap.clone(), -&gap].map(|gap| Constraint::below(&gap, &window.into()))
                    };
                    let near = self.window.into_iter().flat_map(within);
                    near.chain([Constraint::NonZero(gap.clone())]).collect()
                }
                Order::Forward => vec![Constraint::NonNegative(gap.plus(-1))],
            },
            facts: self
                .cx
                .scopes
                .constraints(a.scope)
                .cloned()
                .chain(primed)
                .chain(self.fixed_facts(b))
                .collect(),
        }
    }

    /// The facts at an access that speak of nothing that varies.
    fn fixed_facts(&self, event: &Event) -> impl Iterator<Item = Constraint> {
        let own = self
            .cx
            .scopes
            .below(event.scope, self.trace.pass.outer)
            .filter_map(|(_, fact)| fact.constraint());
        own.filter(|fact| !self.varies(fact.poly())).cloned()
    }

    /// How many iterations the second access is after the first.
    pub(super) fn iteration_gap(&self) -> Poly {
        let iteration = self.trace.pass.iteration;
        &Poly::from(iteration.primed()) - &iteration.into()
    }

    /// Whether the equations can hold, with the accesses in the given order.
    pub(super) fn clash(
        &mut self,
        a: &Event,
        b: &Event,
        equations: &[Equation],
        order: Order,
    ) -> Satisfiability {
        if self.is_plainly_apart(equations, order) {
            return Satisfiability::Impossible;
        }
        let question = self.question(a, b, equations, order);
        self.answer(&question, MAX_SPLITS, None)
    }

    fn is_plainly_apart(&self, equations: &[Equation], order: Order) -> bool {
        let iteration = self.trace.pass.iteration;
        let is_own_element = |(i, j): &Equation| {
            let split = || {
                i.in_terms_of(iteration).filter(|(step, rest)| {
                    step.as_constant().is_some_and(|step| step != 0) && !self.varies(rest)
                })
            };
            i == j && split().is_some()
        };
        let is_apart = |(i, j): &Equation| i.gap(j).is_some_and(|gap| gap != 0) && !self.varies(i);
        equations.iter().any(is_apart)
            || order != Order::Any && equations.iter().any(is_own_element)
    }

    /// What keeps the two apart, which may be nothing, where they are in the given order and the
    /// constraints on their inner iterations hold too.
    pub(super) fn apart_when(
        &mut self,
        (a, b): (&Event, &Event),
        equations: &[Equation],
        order: Order,
        also: &[Constraint],
    ) -> Option<Vec<Proviso>> {
        if self.is_plainly_apart(equations, order) {
            return Some(Vec::new());
        }
        let mut question = self.question(a, b, equations, order);
        for constraint in also {
            match constraint {
                Constraint::Zero(zero) => question.zeros.push(zero.clone()),
                _ => question.order.push(constraint.clone()),
            }
        }
        match self.answer(&question, MAX_SPLITS, None) {
            Satisfiability::Impossible => Some(Vec::new()),
            _ => self.arithmetic_provisos(question),
        }
    }

    /// The two are the same memory in some iterations, or in one, without two pointers overlapping.
    pub(super) fn meets(&mut self, a: &Event, b: &Event) -> bool {
        let overlaps = self.cx.overlaps(a.memory(), b.memory(), Timeframe::across(self.start));
        let mut direct = overlaps.iter().filter(|overlap| overlap.kind.is_in_one_object());
        direct.any(|overlap| {
            !matches!(self.clash(a, b, &overlap.equations, Order::Any), Satisfiability::Impossible)
        })
    }

    /// How many iterations `b` is after `a` when they clash, if that is always the same.
    pub(super) fn distance(
        &mut self,
        a: &Event,
        b: &Event,
        equations: &[Equation],
    ) -> Option<i128> {
        let mut question = self.question(a, b, equations, Order::Forward);
        let Satisfiability::Possible(witness) = self.answer(&question, MAX_SPLITS, None) else {
            return None;
        };
        let iteration = self.trace.pass.iteration;
        let distance = witness.value(iteration.primed()) - witness.value(iteration);
        question.facts.push(Constraint::NonZero(self.iteration_gap().plus(-distance)));
        matches!(self.answer(&question, MAX_SPLITS, None), Satisfiability::Impossible)
            .then_some(distance)
    }

    /// What would keep the two apart in different iterations.
    pub(super) fn provisos(
        &mut self,
        a: &Event,
        b: &Event,
        equations: &[Equation],
    ) -> Option<Vec<Proviso>> {
        let question = self.question(a, b, equations, Order::Different);
        if let Some(provisos) = self.arithmetic_provisos(question) {
            return Some(provisos);
        }
        let table = equations
            .iter()
            .filter(|(i, j)| i == j)
            .find_map(|(index, _)| self.table_lookup(index))?;
        let Meaning::Load(entry, _) = self.cx.symbols.meaning(table) else { return None };
        let same_entry = [equations, &path_overlap(&entry.steps, &entry.steps)?.equations].concat();
        let is_injective =
            matches!(self.clash(a, b, &same_entry, Order::Different), Satisfiability::Impossible);
        is_injective.then(|| vec![Proviso::NoRepeats(table)])
    }

    fn arithmetic_provisos(&mut self, mut question: Question) -> Option<Vec<Proviso>> {
        let mut provisos = Vec::new();
        let is_refuted = self.is_refuted(&question, &mut provisos)
            || self.unwrap(&mut question, &mut provisos).is_some()
                && self.is_refuted(&question, &mut provisos);
        is_refuted.then_some(provisos)
    }

    fn is_refuted(&mut self, question: &Question, provisos: &mut Vec<Proviso>) -> bool {
        matches!(self.answer(question, MAX_SPLITS, Some(provisos)), Satisfiability::Impossible)
    }

    /// The one varying symbol of `c * table[...] + d`, if the loop leaves the table alone.
    fn table_lookup(&self, index: &Poly) -> Option<Sym> {
        let entry = index.syms().find(|sym| self.cx.symbols.born(*sym) >= self.start)?;
        let (scale, rest) = index.in_terms_of(entry)?;
        let Meaning::Load(cell, epoch) = self.cx.symbols.meaning(entry) else { return None };
        let is_fixed = *epoch < self.start && self.cx.symbols.root_born(&cell.root) < self.start;
        (is_fixed && scale.as_constant().is_some() && !self.varies(&rest)).then_some(entry)
    }

    /// Takes the values that could wrap in a wide type not to, and says what that needs.
    fn unwrap(&mut self, question: &mut Question, provisos: &mut Vec<Proviso>) -> Option<()> {
        let inner = |judge: &Self, sym: Sym| match judge.cx.symbols.meaning(sym) {
            Meaning::Wrapped(inner, ty) if ty.bits >= 32 => Some((
                if sym.is_primed() {
                    judge.cx.symbols.prime(inner, judge.start)
                } else {
                    inner.clone()
                },
                *ty,
            )),
            _ => None,
        };
        let in_bounds = question
            .facts
            .iter()
            .filter(|fact| self.varies(fact.poly()))
            .flat_map(|fact| fact.poly().syms());
        let fixed = in_bounds.filter(|sym| self.cx.symbols.born(*sym) < self.start);
        let mut wrapped: Vec<Sym> =
            question.zeros.iter().flat_map(Poly::syms).chain(fixed).collect();
        wrapped.retain(|sym| inner(self, *sym).is_some());
        wrapped.first()?;
        for sym in &wrapped {
            let (value, ty) = inner(self, sym.unprimed())?;
            for side in [Side::Low, Side::High] {
                provisos.push(Proviso::Fits(self.extreme(&value, side, None)?, side, ty));
            }
        }
        let plain = |poly: &Poly| {
            poly.substitute(|sym| {
                wrapped.contains(&sym).then(|| inner(self, sym))?.map(|(value, _)| value)
            })
        };
        question.zeros = question.zeros.iter().map(plain).collect::<Option<_>>()?;
        question.facts = question
            .facts
            .iter()
            .map(|fact| Some(fact.with(plain(fact.poly())?)))
            .collect::<Option<_>>()?;
        Some(())
    }

    /// With `provisos`, a split that cannot be proved is required instead.
    fn answer(
        &mut self,
        question: &Question,
        splits: u32,
        mut provisos: Option<&mut Vec<Proviso>>,
    ) -> Satisfiability {
        if self.budget == 0 {
            self.cx.budget().give_up();
            return Satisfiability::Undecided;
        }
        self.budget -= 1;
        let goals: Vec<_> = question
            .zeros
            .iter()
            .cloned()
            .map(Constraint::Zero)
            .chain(question.order.clone())
            .collect();
        let answer = self.cx.symbols.satisfy(&goals, &question.facts);
        if matches!(answer, Satisfiability::Impossible) || splits == 0 {
            return answer;
        }
        if let Some(simpler) = with_twins_merged(question) {
            return self.answer(&simpler, splits - 1, provisos);
        }
        for (position, zero) in question.zeros.iter().enumerate() {
            for stride in self.strides(zero, provisos.is_some()) {
                let Some((rows, columns)) = zero.divide(&stride) else { continue };
                let mut needed = Vec::new();
                let mut fits = |columns: &Poly| {
                    self.cx.symbols.proves(&Constraint::below(columns, &stride), &question.facts)
                        || provisos.is_some()
                            && self.require_below(columns, &stride, question, &mut needed).is_some()
                };
                if rows.is_zero() || !fits(&columns) || !fits(&-&columns) {
                    continue;
                }
                let mut split = question.clone();
                split.zeros.splice(
                    position..=position,
                    [rows, columns].into_iter().filter(|zero| !zero.is_zero()),
                );
                let is_free = needed.is_empty();
                match (
                    self.answer(&split, splits - 1, provisos.is_some().then_some(&mut needed)),
                    &mut provisos,
                ) {
                    (Satisfiability::Impossible, Some(provisos)) => {
                        provisos.append(&mut needed);
                        return Satisfiability::Impossible;
                    }
                    (answer, _) if is_free => return answer,
                    _ => {}
                }
            }
        }
        // A point found with products taken as unknowns may not be a real one.
        if question.zeros.iter().all(Poly::is_linear) { answer } else { Satisfiability::Undecided }
    }

    /// What could be the length of a row in this equation, the simplest first.
    fn strides(&self, zero: &Poly, with_constants: bool) -> Vec<Poly> {
        let mut strides = Vec::new();
        for sym in zero.syms() {
            let Some((stride, _)) =
                zero.in_terms_of(sym).filter(|(stride, _)| !self.varies(stride))
            else {
                continue;
            };
            match (stride.as_constant(), stride.terms()) {
                (Some(length), _) if with_constants && length.abs() >= MIN_ROW_LENGTH => {
                    strides.push(length.abs().into())
                }
                (_, [(_, scale), ..]) => {
                    strides.extend(
                        stride
                            .divide(&(*scale).into())
                            .filter(|(_, rest)| rest.is_zero())
                            .map(|(unit, _)| unit),
                    );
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

    fn require_below(
        &mut self,
        columns: &Poly,
        stride: &Poly,
        question: &Question,
        needed: &mut Vec<Proviso>,
    ) -> Option<()> {
        let mut signs = Vec::new();
        let width = self.extreme(columns, Side::High, Some(&mut signs))?.plus(1);
        if self.cx.symbols.rules_out(&[Constraint::at_most(&width, stride)], &question.facts) {
            return None;
        }
        needed.extend(signs.into_iter().map(|sign| Proviso::AtMost(Poly::default(), sign)));
        needed.push(Proviso::AtMost(width, stride.clone()));
        Some(())
    }
}

/// Where one equation says that a symbol equals its twin, uses that inside the products of the others.
fn with_twins_merged(question: &Question) -> Option<Question> {
    let (position, twin) = question.zeros.iter().enumerate().find_map(|(position, zero)| {
        let twin = zero.syms().find(|sym| sym.is_primed())?;
        let difference = &Poly::from(twin) - &twin.unprimed().into();
        let is_in_product =
            question.zeros.iter().any(|other| !other.is_linear() && other.mentions(twin));
        (is_in_product && (*zero == difference || *zero == -&difference))
            .then_some((position, twin))
    })?;
    let mut merged = question.clone();
    for (_, zero) in merged.zeros.iter_mut().enumerate().filter(|(other, _)| *other != position) {
        *zero = zero.rename(|sym| if sym == twin { sym.unprimed() } else { sym });
    }
    Some(merged)
}
