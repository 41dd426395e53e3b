//! The one dependence test: can two accesses have equal indices in two iterations?
//!
//! The equations on the indices, the bounds and guards of both accesses, and the order of the two
//! iterations make one system of integer constraints. The second access is written in primed
//! symbols. For the write and the read of
//!
//! ```c
//! for (int i = 0; i < n; i++) a[2 * i] = a[2 * i + 4];
//! ```
//!
//! the solver is given
//!
//! ```text
//! 2i - (2i' + 4) = 0          the indices are equal
//! i' - i != 0                 the iterations differ
//! 0 <= i < n, 0 <= i' < n     each access is made
//! ```
//!
//! It finds a point, such as `i = 2, i' = 0, n = 3`, so there is a dependence. With `2 * i + 1` as
//! the read's index the first equation has no integer solution, and the pair is independent.

mod coverage;
mod delinearise;
mod system;

use looplens_ir::IntType;
use looplens_symbolic::{
    Constraint, Equation, Event, Location, Meaning, Poly, Satisfiability, ScopeId, Sym,
    path_overlap,
};

use self::coverage::Coverage;
pub(crate) use self::coverage::Executions;
use self::delinearise::Delineariser;
pub(crate) use self::system::Order;
use self::system::PairSystem;
use crate::traced::{Side, TracedLoop};

/// How many questions one proof may put to the solver.
const MAX_QUESTIONS: u32 = 20_000;

/// Something that, if true, keeps two accesses apart.
#[derive(Clone, PartialEq)]
pub(crate) enum Proviso {
    AtMost(Poly, Poly),
    /// A value, of which this is the greatest or the least, does not wrap in its type.
    Fits(Poly, Side, IntType),
    /// The table that this was loaded from holds no value twice.
    NoRepeats(Sym),
}

/// Two accesses, and the equations under which they are the same memory.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'e> {
    pub first: &'e Event,
    pub second: &'e Event,
    pub equations: &'e [Equation],
}

pub(crate) struct DependenceTest {
    questions_left: u32,
    /// Only iterations that are fewer than this apart run together, if there is such a limit.
    window: Option<i128>,
}

impl DependenceTest {
    pub fn new(window: Option<i128>) -> Self {
        Self { questions_left: MAX_QUESTIONS, window }
    }

    /// Whether the pair can be the same memory, with its accesses in the given order.
    pub fn answer(&mut self, traced: &mut TracedLoop, pair: Pair, order: Order) -> Satisfiability {
        let answer = match system::is_plainly_empty(traced, pair.equations, order) {
            true => Satisfiability::Impossible,
            false => self.solve(traced, &PairSystem::new(traced, pair, order, self.window)),
        };
        let is_apart = matches!(answer, Satisfiability::Impossible);
        tracing::trace!(first = %pair.first.text, second = %pair.second.text, ?order, is_apart, "tested");
        answer
    }

    pub fn rules_out(&mut self, traced: &mut TracedLoop, pair: Pair, order: Order) -> bool {
        matches!(self.answer(traced, pair, order), Satisfiability::Impossible)
    }

    /// The two may be the same memory in some iterations, or in one, without two pointers overlapping.
    pub fn may_meet(&mut self, traced: &mut TracedLoop, first: &Event, second: &Event) -> bool {
        traced.overlaps(first, second).iter().filter(|it| it.kind.is_in_one_object()).any(
            |overlap| {
                let pair = Pair { first, second, equations: &overlap.equations };
                !self.rules_out(traced, pair, Order::Any)
            },
        )
    }

    /// How many iterations the second access is after the first when they meet, if that is fixed.
    pub fn distance(&mut self, traced: &mut TracedLoop, pair: Pair) -> Option<i128> {
        let mut system = PairSystem::new(traced, pair, Order::Forward, self.window);
        let Satisfiability::Possible(witness) = self.solve(traced, &system) else { return None };
        let iteration = traced.trace.pass.iteration;
        let distance = witness.value(iteration.primed()) - witness.value(iteration);
        system.facts.push(Constraint::NonZero(traced.iteration_gap().plus(-distance)));
        matches!(self.solve(traced, &system), Satisfiability::Impossible).then_some(distance)
    }

    /// What keeps the two apart, which may be nothing, where they are in the given order and the
    /// constraints on their inner iterations hold too.
    pub fn apart_when(
        &mut self,
        traced: &mut TracedLoop,
        pair: Pair,
        order: Order,
        also: &[Constraint],
    ) -> Option<Vec<Proviso>> {
        if system::is_plainly_empty(traced, pair.equations, order) {
            return Some(Vec::new());
        }
        let system = PairSystem::new(traced, pair, order, self.window).and(also);
        match self.solve(traced, &system) {
            Satisfiability::Impossible => Some(Vec::new()),
            _ => Delineariser::new(traced, &mut self.questions_left).provisos(system),
        }
    }

    /// What would keep the two apart in different iterations.
    pub fn provisos(&mut self, traced: &mut TracedLoop, pair: Pair) -> Option<Vec<Proviso>> {
        let system = PairSystem::new(traced, pair, Order::Different, self.window);
        if let Some(found) = Delineariser::new(traced, &mut self.questions_left).provisos(system) {
            return Some(found);
        }
        let mut alike = pair.equations.iter().filter(|(i, j)| i == j);
        let table = alike.find_map(|(index, _)| table_lookup(traced, index))?;
        let Meaning::Load(entry, _) = traced.cx.symbols.meaning(table) else { return None };
        let equations =
            &[pair.equations, &path_overlap(&entry.steps, &entry.steps)?.equations].concat();
        let is_injective = self.rules_out(traced, Pair { equations, ..pair }, Order::Different);
        is_injective.then(|| vec![Proviso::NoRepeats(table)])
    }

    /// The writes have set all of `location` whenever control gets to `scope`. With `provisos`,
    /// bounds that this needs are added there.
    pub fn is_covered<'e>(
        &mut self,
        traced: &mut TracedLoop,
        (location, scope): (&Location, ScopeId),
        writes: impl Iterator<Item = (&'e Event, Executions)>,
        provisos: Option<&mut Vec<Proviso>>,
    ) -> bool {
        let questions_left = &mut self.questions_left;
        Coverage { traced, questions_left, location, scope }.holds(writes, provisos)
    }

    fn solve(&mut self, traced: &mut TracedLoop, system: &PairSystem) -> Satisfiability {
        Delineariser::new(traced, &mut self.questions_left).solve(system)
    }
}

/// The one varying symbol of `c * table[...] + d`, if the loop leaves the table alone.
fn table_lookup(traced: &TracedLoop, index: &Poly) -> Option<Sym> {
    let symbols = &traced.cx.symbols;
    let entry = index.syms().find(|sym| traced.sym_varies(*sym))?;
    let (scale, rest) = index.in_terms_of(entry)?;
    let Meaning::Load(cell, epoch) = symbols.meaning(entry) else { return None };
    let is_fixed = *epoch < traced.start() && symbols.root_born(&cell.root) < traced.start();
    (is_fixed && scale.as_constant().is_some() && !traced.varies(&rest)).then_some(entry)
}
