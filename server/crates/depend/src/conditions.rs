//! What a proof still needs, with the run-time tests that make sure of it where there are any.

use looplens_ir::Name;
use looplens_symbolic::{Constraint, Event, Meaning, Poly, Step};

use crate::dependence::Proviso;
use crate::list::push_new;
use crate::term::{Guard, Term};
use crate::traced::{Side, TracedLoop};

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub claim: Claim,
    /// Tests that together imply the claim, if it can be checked just before the loop.
    pub guards: Option<Vec<Guard>>,
    /// It concerns a bound or a variable with a role, so when it fails the original loop must run:
    /// the parallel loop on one thread will not do.
    pub needs_original: bool,
}

/// What must be true for a plan to be right.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// A clause that the front end put in the IR.
    Stated(Name),
    /// The construct does not panic in the iterations after a search has stopped.
    NoPanicPastStop(Name),
    /// This call of the library throws no exception, which a handler might get.
    DoesNotThrow(Name),
    /// An operand of `&&` or `||` can be read where the serial loop skips it.
    ExistsWhenSettled {
        operand: Name,
        flag: Name,
    },
    /// No operand that the serial loop skips, once this flag is settled, divides by zero.
    NoFaultWhenSettled(Name),
    BoundNotNegative,
    /// The step that takes the counter past its bound leaves it within its type.
    CounterFits,
    AtMost(Term, Term),
    /// An inequality between constants, which only a wrapping index brings about.
    NoWrapping,
    /// An inequality that code before the loop cannot spell.
    IndicesWithinRow,
    IndexFits {
        array: Name,
        bits: u8,
    },
    /// A table of indices, by its name if it has one, holds no value twice.
    NoRepeats(Option<Name>),
    Disjoint(NamedMemory, NamedMemory),
    /// The entries of one table of pointers lead to blocks that do not overlap.
    RowsDisjoint(Name),
    /// Two containers are not one.
    DistinctObjects(Name, Name),
    /// The array has `count` elements from `first` on.
    HasElements {
        array: Name,
        first: Term,
        count: Term,
    },
    /// The call that copies a stencil's buffer back takes in all that the sweep writes.
    CopyCoversSweep,
    /// The loops run, so that what they would read can be read beforehand.
    HasWork,
    /// No input has more dependences than the one that a run was checked on.
    LikeCheckedRun,
}

/// The memory that a name leads to.
#[derive(Clone, Debug, PartialEq)]
pub enum NamedMemory {
    Array(Name),
    /// The blocks that a table of pointers points to.
    Rows(Name),
}

impl Condition {
    pub(crate) fn untestable(claim: Claim) -> Self {
        Self { claim, guards: None, needs_original: false }
    }

    /// A condition without which only the original loop will do.
    pub(crate) fn essential(claim: Claim, guards: Option<Vec<Guard>>) -> Self {
        Self { claim, guards, needs_original: true }
    }
}

/// The conditions of one proof, each claim once.
#[derive(Default)]
pub(crate) struct Conditions(Vec<Condition>);

impl Conditions {
    pub fn all(&self) -> &[Condition] {
        &self.0
    }

    pub fn add(&mut self, condition: Condition) {
        let Some(known) = self.0.iter_mut().find(|known| known.claim == condition.claim) else {
            return self.0.push(condition);
        };
        known.needs_original |= condition.needs_original;
        known.guards = known.guards.take().zip(condition.guards).map(|(mut guards, more)| {
            more.into_iter().for_each(|guard| push_new(&mut guards, guard));
            guards
        });
    }

    /// For a condition whose guards make it safe to evaluate those of the others.
    pub fn add_first(&mut self, condition: Condition) {
        self.0.insert(0, condition);
    }

    /// For a new order of execution, which is wrong even on one thread if a condition fails.
    pub fn make_all_essential(&mut self) {
        self.0.iter_mut().for_each(|condition| condition.needs_original = true);
    }

    /// Drops the conditions after the first `kept` that have no guards.
    pub fn drop_untestable_after(&mut self, kept: usize) {
        self.0.extract_if(kept.., |condition| condition.guards.is_none()).for_each(drop);
    }

    /// Makes each proviso a condition. False, and nothing is added, if one cannot hold.
    pub fn require_all(
        &mut self,
        traced: &mut TracedLoop,
        provisos: &[Proviso],
        write: &Event,
    ) -> bool {
        let cannot_hold = |(small, large)| {
            let facts = traced.cx.scopes.constraints(traced.trace.pass.inner);
            traced.cx.symbols.rules_out(&[Constraint::at_most(&small, &large)], facts)
        };
        if provisos.iter().filter_map(inequality).any(cannot_hold) {
            return false;
        }
        for proviso in provisos {
            let claim = match proviso {
                Proviso::AtMost(..) => None,
                Proviso::Fits(_, _, ty) => {
                    Some(Claim::IndexFits { array: traced.display_name(write), bits: ty.bits })
                }
                Proviso::NoRepeats(entry) => {
                    let Meaning::Load(cell, _) = traced.cx.symbols.meaning(*entry) else {
                        continue;
                    };
                    let read = traced.events().find(|(_, event)| event.location == *cell);
                    let table = read.map(|(_, event)| entries_name(traced, event));
                    self.add(Condition::untestable(Claim::NoRepeats(table)));
                    continue;
                }
            };
            if let Some((small, large)) = inequality(proviso) {
                self.require_at_most(traced, &small, &large, claim);
            }
        }
        true
    }

    /// Requires `small <= large`, unless the facts or the callers prove it. The claim is that
    /// inequality, unless another is given.
    pub fn require_at_most(
        &mut self,
        traced: &mut TracedLoop,
        small: &Poly,
        large: &Poly,
        claim: Option<Claim>,
    ) {
        let slack = large - small;
        if traced.cx.is_non_negative(traced.trace.pass.inner, &slack)
            || traced.cx.callers_prove(traced.func, &slack)
        {
            return;
        }
        let mut prelude = Some(Vec::new());
        let terms = traced.name_int(small, &mut prelude).zip(traced.name_int(large, &mut prelude));
        let claim = claim.unwrap_or_else(|| match terms.clone() {
            Some((Term::Int(_), Term::Int(_))) => Claim::NoWrapping,
            Some((small, large)) => Claim::AtMost(small, large),
            None => Claim::IndicesWithinRow,
        });
        let guards = (terms.zip(prelude))
            .map(|((small, large), first)| [first, vec![Guard::AtMost(small, large)]].concat());
        self.add(Condition::essential(claim, guards));
    }
}

/// What to call the values that a read takes from a table. The table's name will do only if they
/// are its whole elements: `points` may have no repeats while `points[i].group` has many.
fn entries_name(traced: &TracedLoop, read: &Event) -> Name {
    let has_fields = read.location.steps.iter().any(|step| matches!(step, Step::Field(_)));
    match (part_of_element(traced, read), &read.at.callee) {
        (Some(part), _) => part,
        (None, Some(callee)) if has_fields => format!("{} in {callee}()", read.text).into(),
        (None, _) => traced.display_name(read),
    }
}

/// The name of what a read takes, if that is a member of an array's element.
pub(crate) fn part_of_element(traced: &TracedLoop, read: &Event) -> Option<Name> {
    let is_moving = |step: &&Step| matches!(step, Step::Index(index) if traced.varies(index));
    let inner = read.location.steps.iter().skip_while(|step| !is_moving(step));
    let fields = Vec::from_iter(inner.filter_map(|step| match step {
        Step::Field(field) => Some(&*field.name),
        _ => None,
    }));
    let is_own = read.at.callee.is_none();
    match fields.last() {
        _ if is_own && (read.text.contains("].") || read.text.contains("]->")) => {
            Some(read.text.clone())
        }
        Some(field) if is_own && read.text.contains(field) => Some(read.text.clone()),
        Some(_) => Some(format!("{}[..].{}", traced.display_name(read), fields.join(".")).into()),
        None => None,
    }
}

/// The smaller and the larger side, if the proviso is an inequality.
fn inequality(proviso: &Proviso) -> Option<(Poly, Poly)> {
    match proviso {
        Proviso::AtMost(small, large) => Some((small.clone(), large.clone())),
        Proviso::Fits(least, Side::Low, ty) => Some((ty.range().0.into(), least.clone())),
        Proviso::Fits(most, Side::High, ty) => Some((most.clone(), ty.range().1.into())),
        Proviso::NoRepeats(_) => None,
    }
}
