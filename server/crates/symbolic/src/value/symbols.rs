//! What each symbol stands for, and when its value came to be.

use looplens_ir::{IntType, Name, ObjectType};
use rustc_hash::FxHashMap;

use super::{Budget, Constraint, Location, Poly, Root, ScopeId, Step, Sym, Time};
use crate::program::Var;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    Unknown,
    /// A parameter as it was passed.
    Entry(Var),
    /// How many iterations of a loop came before this one.
    Iteration,
    /// What a cell holds after the last write that may have changed it, which was at this time.
    Load(Location, Time),
    /// Rounded down; the divisor is positive.
    Floor(Poly, Poly),
    /// Rounded towards zero.
    Quotient(Poly, Poly),
    Min(Poly, Poly),
    Max(Poly, Poly),
    /// Brought into a type's range, modulo its size.
    Wrapped(Poly, IntType),
    Pure(Name, Vec<Poly>),
}

impl Meaning {
    /// The polynomials that this is computed from by arithmetic.
    pub fn operands(&self) -> Vec<&Poly> {
        match self {
            Self::Floor(a, b) | Self::Quotient(a, b) | Self::Min(a, b) | Self::Max(a, b) => {
                vec![a, b]
            }
            Self::Wrapped(inner, _) => vec![inner],
            Self::Pure(_, operands) => operands.iter().collect(),
            Self::Unknown | Self::Entry(_) | Self::Iteration | Self::Load(..) => Vec::new(),
        }
    }
}

/// The least and the greatest value.
pub type Interval = (i128, i128);

/// A number whose formula has more symbols than this, written out in full, is not followed. Each
/// use of an earlier result can double that size, and so the cost of whatever looks into it.
const MAX_SIZE: usize = 200;

struct Symbol {
    size: usize,
    meaning: Meaning,
    born: Time,
    range: Interval,
    facts: Vec<Constraint>,
}

pub struct Symbols {
    symbols: Vec<Symbol>,
    interned: FxHashMap<(Meaning, Interval), Sym>,
    clock: Time,
    /// The type of the target of each loaded pointer.
    target_types: FxHashMap<Sym, ObjectType>,
    choices: FxHashMap<Sym, [(Poly, ScopeId); 2]>,
    budget: Budget,
}

impl Symbols {
    pub const UNBOUNDED: Interval = (-(1 << 126), 1 << 126);
    /// Lengths and iteration counts: no object is larger, and no loop runs longer.
    pub const COUNT: Interval = (0, 1 << 60);

    pub(crate) fn new() -> Self {
        let any = Symbol {
            size: 1,
            meaning: Meaning::Unknown,
            born: Time::MAX,
            range: Self::UNBOUNDED,
            facts: Vec::new(),
        };
        Self {
            symbols: vec![any],
            interned: FxHashMap::default(),
            clock: 0,
            target_types: FxHashMap::default(),
            choices: FxHashMap::default(),
            budget: Budget::of(Budget::FUNCTION),
        }
    }

    /// What proofs are charged to.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    pub(crate) fn replace_budget(&mut self, budget: Budget) -> Budget {
        std::mem::replace(&mut self.budget, budget)
    }

    pub(crate) fn tick(&mut self) -> Time {
        self.clock += 1;
        self.clock
    }

    fn add(&mut self, meaning: Meaning, born: Time, range: Interval) -> Sym {
        let sym = Sym::new(self.symbols.len());
        let is_pointer = matches!(meaning, Meaning::Load(..)) && range == Self::UNBOUNDED;
        let (meaning, size) = match self.size(&meaning) {
            size if size > MAX_SIZE && !is_pointer => (Meaning::Unknown, 1),
            size => (meaning, size),
        };
        let facts = self.definition(sym, &meaning);
        self.symbols.push(Symbol { size, meaning, born, range, facts });
        sym
    }

    fn size(&self, meaning: &Meaning) -> usize {
        let operands = match meaning {
            Meaning::Load(cell, _) => cell.indices().collect(),
            computed => computed.operands(),
        };
        let syms = operands.into_iter().flat_map(Poly::syms);
        syms.fold(1, |size, sym| size.saturating_add(self.symbols[sym.index()].size))
    }

    pub(crate) fn unknown(&mut self, range: Interval) -> Sym {
        let now = self.tick();
        self.add(Meaning::Unknown, now, range)
    }

    pub(crate) fn iteration(&mut self) -> Sym {
        let now = self.tick();
        self.add(Meaning::Iteration, now, Self::COUNT)
    }

    /// The one symbol with this meaning.
    pub fn intern(&mut self, meaning: Meaning, range: Interval) -> Sym {
        let key = (meaning, range);
        if let Some(sym) = self.interned.get(&key) {
            return *sym;
        }
        let born = match &key.0 {
            Meaning::Load(cell, epoch) => self.location_born(cell).max(*epoch),
            computed => computed
                .operands()
                .into_iter()
                .map(|operand| self.poly_born(operand))
                .max()
                .unwrap_or(0),
        };
        let sym = self.add(key.0.clone(), born, range);
        self.interned.insert(key, sym);
        sym
    }

    /// The pointer to `target` that `cell` holds after the write at `epoch`.
    pub(crate) fn loaded_pointer(
        &mut self,
        cell: Location,
        epoch: Time,
        target: ObjectType,
    ) -> Sym {
        let pointer = self.intern(Meaning::Load(cell, epoch), Self::UNBOUNDED);
        self.target_types.insert(pointer, target);
        pointer
    }

    /// A pointer of the same type as the loaded pointer `like`, from another cell.
    pub fn loaded_like(&mut self, like: Sym, cell: Location, epoch: Time) -> Option<Sym> {
        Some(self.loaded_pointer(cell, epoch, self.target_type(like)?.clone()))
    }

    /// Known for the pointers that were loaded from memory.
    pub(crate) fn target_type(&self, pointer: Sym) -> Option<&ObjectType> {
        self.target_types.get(&pointer)
    }

    pub(crate) fn set_choices(&mut self, sym: Sym, choices: [(Poly, ScopeId); 2]) {
        self.choices.insert(sym, choices);
    }

    /// The values that a condition chose the symbol from, each with the scope in which it did.
    pub fn choices(&self, sym: Sym) -> Option<&[(Poly, ScopeId); 2]> {
        self.choices.get(&sym)
    }

    fn definition(&self, sym: Sym, meaning: &Meaning) -> Vec<Constraint> {
        let value = Poly::from(sym);
        match meaning {
            Meaning::Floor(dividend, divisor) => {
                divisor.times(&value).map_or_else(Vec::new, |multiple| {
                    vec![
                        Constraint::at_most(&multiple, dividend),
                        Constraint::below(dividend, &(&multiple + divisor)),
                    ]
                })
            }
            Meaning::Min(a, b) => {
                vec![Constraint::at_most(&value, a), Constraint::at_most(&value, b)]
            }
            Meaning::Max(a, b) => {
                vec![Constraint::at_most(a, &value), Constraint::at_most(b, &value)]
            }
            Meaning::Wrapped(inner, _) if self.interval(inner).0 >= 0 => {
                vec![Constraint::at_most(&value, inner)]
            }
            _ => Vec::new(),
        }
    }

    pub fn meaning(&self, sym: Sym) -> &Meaning {
        &self.symbols[sym.index()].meaning
    }

    pub fn range(&self, sym: Sym) -> Interval {
        self.symbols[sym.index()].range
    }

    pub(super) fn facts(&self, sym: Sym) -> &[Constraint] {
        &self.symbols[sym.index()].facts
    }

    pub fn born(&self, sym: Sym) -> Time {
        self.symbols[sym.index()].born
    }

    pub fn poly_born(&self, poly: &Poly) -> Time {
        poly.syms().map(|sym| self.born(sym)).max().unwrap_or(0)
    }

    pub fn root_born(&self, root: &Root) -> Time {
        match root {
            Root::Object(_, born) | Root::Heap(born) => *born,
            Root::Target(pointer) => self.born(*pointer),
            Root::View(viewed, _) => self.location_born(viewed),
            Root::Null | Root::Constant => 0,
        }
    }

    pub fn location_born(&self, location: &Location) -> Time {
        location
            .indices()
            .map(|index| self.poly_born(index))
            .fold(self.root_born(&location.root), Time::max)
    }

    /// A time by which a pointer's value existed, so that it reaches no younger object.
    pub fn pointer_age(&self, pointer: Sym) -> Time {
        match self.meaning(pointer) {
            Meaning::Load(_, epoch) => *epoch,
            _ => self.born(pointer),
        }
    }

    /// The same value in a second iteration of the loop that started at `since`.
    pub fn prime(&self, poly: &Poly, since: Time) -> Poly {
        poly.rename(|sym| if self.born(sym) >= since { sym.primed() } else { sym })
    }

    /// Bounds that follow from the symbols' own ranges.
    pub fn interval(&self, poly: &Poly) -> Interval {
        poly.terms().iter().fold(
            (poly.constant_term(), poly.constant_term()),
            |sum, (monomial, coefficient)| {
                let term = monomial.factors().fold((*coefficient, *coefficient), |(a, b), sym| {
                    let (low, high) = self.range(sym);
                    let corners = [
                        a.saturating_mul(low),
                        a.saturating_mul(high),
                        b.saturating_mul(low),
                        b.saturating_mul(high),
                    ];
                    corners.iter().fold((i128::MAX, i128::MIN), |(least, most), c| {
                        (least.min(*c), most.max(*c))
                    })
                });
                (sum.0.saturating_add(term.0), sum.1.saturating_add(term.1))
            },
        )
    }

    /// A pattern for every location that this one can be from `since` on.
    pub fn widen(&self, location: &Location, since: Time) -> Location {
        let root = match &location.root {
            Root::Target(pointer) if self.born(*pointer) >= since => Root::Target(Sym::ANY),
            Root::View(viewed, ty) => Root::View(Box::new(self.widen(viewed, since)), ty.clone()),
            root => root.clone(),
        };
        let steps = location.steps.iter().map(|step| match step {
            Step::Index(index) if self.poly_born(index) >= since => Step::Index(Sym::ANY.into()),
            step => step.clone(),
        });
        Location { root, steps: steps.collect() }
    }

    /// A polynomial that equals this one modulo `2^bits`, with the wrapping inside it undone.
    pub fn modulo(&self, poly: &Poly, bits: u8) -> Poly {
        let unwrapped = poly.substitute(|sym| match self.meaning(sym) {
            Meaning::Wrapped(inner, ty) if ty.bits >= bits => Some(inner.clone()),
            _ => None,
        });
        unwrapped.unwrap_or_else(|| poly.clone())
    }

    /// The first symbol within `poly`, at any depth, that is born from `since` on and is not plain
    /// arithmetic on iteration numbers.
    pub fn data_in(&self, poly: &Poly, since: Time) -> Option<Sym> {
        poly.syms().filter(|sym| self.born(*sym) >= since).find_map(|sym| match self.meaning(sym) {
            Meaning::Unknown | Meaning::Load(..) | Meaning::Pure(..) => Some(sym),
            computed => {
                computed.operands().into_iter().find_map(|operand| self.data_in(operand, since))
            }
        })
    }
}
