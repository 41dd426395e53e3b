//! What one analysis shares among all the functions that it studies.

use looplens_ir::ValueType;
use rustc_hash::FxHashMap;

use crate::memory::{Aliases, Escapes, MemoryRef, MemoryVersion, Overlap, Timeframe, WriteLog};
use crate::program::{Program, Reliance};
use crate::record::{LoopBounds, Walks};
use crate::value::{
    Budget, Constraint, Location, Meaning, Poly, Root, ScopeId, Scopes, Step, Sym, Symbols, Time,
    Value,
};

/// The tables that give a trace its meaning. Only execution adds to them.
pub struct Context<'p, 'a> {
    pub program: &'p Program<'a>,
    pub symbols: Symbols,
    pub scopes: Scopes,
    /// The bounds of every pass, by the symbol of its iteration number.
    pub loops: FxHashMap<Sym, LoopBounds>,
    pub escapes: Escapes,
    /// The least size of each block for which one is known.
    pub(crate) block_bytes: FxHashMap<Root, Poly>,
    pub(crate) log: WriteLog,
    pub(crate) walks: Walks,
    reliance: Reliance,
}

impl<'p, 'a> Context<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self {
            program,
            symbols: Symbols::new(),
            scopes: Scopes::default(),
            loops: FxHashMap::default(),
            escapes: Escapes::default(),
            block_bytes: FxHashMap::default(),
            log: WriteLog::default(),
            walks: Walks::default(),
            reliance: Reliance::None,
        }
    }

    pub fn budget(&self) -> &Budget {
        self.symbols.budget()
    }

    /// Does some work on a budget of its own, and gives what became of that.
    pub fn within<T>(&mut self, steps: usize, work: impl FnOnce(&mut Self) -> T) -> (T, Budget) {
        let outer = self.symbols.replace_budget(Budget::of(steps));
        let (result, budget) = (work(self), self.symbols.replace_budget(outer));
        if budget.is_exhausted() {
            tracing::debug!(allowed = steps, spent = budget.spent(), "the budget is exhausted");
        }
        (result, budget)
    }

    pub(crate) fn rely_on(&mut self, reliance: Reliance) {
        self.reliance = self.reliance.max(reliance);
    }

    /// How much of the rest of the program has been used since this was last called.
    pub fn take_reliance(&mut self) -> Reliance {
        std::mem::take(&mut self.reliance)
    }

    pub fn proves(&self, scope: ScopeId, goal: &Constraint) -> bool {
        self.symbols.proves(goal, self.scopes.constraints(scope))
    }

    pub fn is_non_negative(&self, scope: ScopeId, value: &Poly) -> bool {
        self.proves(scope, &Constraint::NonNegative(value.clone()))
    }

    pub fn fits(&self, scope: ScopeId, value: &Poly, (low, high): (i128, i128)) -> bool {
        self.is_non_negative(scope, &value.plus(-low))
            && self.is_non_negative(scope, &(-value).plus(high))
    }

    /// What holds in all of the scopes, each fact once.
    pub fn facts_in(&self, scopes: &[ScopeId]) -> Vec<Constraint> {
        let mut facts = Vec::new();
        for fact in scopes.iter().flat_map(|scope| self.scopes.constraints(*scope)) {
            if !facts.contains(fact) {
                facts.push(fact.clone());
            }
        }
        facts
    }

    pub fn may_hold(&self, facts: &[Constraint]) -> bool {
        !self.symbols.rules_out(facts, [])
    }

    pub fn aliases(&self) -> Aliases<'_, 'a> {
        Aliases { program: self.program, symbols: &self.symbols, escapes: &self.escapes }
    }

    /// Empty if the accesses cannot overlap. One of them is taken to be a write.
    pub fn overlaps(&self, a: MemoryRef, b: MemoryRef, timeframe: Timeframe) -> Vec<Overlap> {
        self.aliases().overlaps(a, b, timeframe)
    }

    /// The time of the last write that may have changed what `load` finds, and the value if that is
    /// known. `ignores` may pass over a write that matters only if it aliases the load.
    pub fn look_up(
        &self,
        memory: MemoryVersion,
        load: MemoryRef,
        ignores: impl FnMut(Root, Time) -> bool,
    ) -> (Time, Option<Value>) {
        self.log.look_up(memory, load, self.aliases(), ignores)
    }

    /// A block has at least so many bytes.
    pub fn block_bytes(&self, block: &Root) -> Option<&Poly> {
        self.block_bytes.get(block)
    }

    /// The length of the fixed array that the step `at` indexes.
    pub fn row_length(&self, location: &Location, at: usize) -> Option<u64> {
        let before = &location.steps[..at];
        let depth = before.iter().rev().take_while(|step| matches!(step, Step::Index(_))).count();
        let ty = match (before[..at - depth].last(), &location.root) {
            (Some(Step::Owned(ty)), _) | (None, Root::View(_, ty)) => ty,
            (None, Root::Object(var, _)) => {
                return self.program.variable(*var).extents.get(depth).copied();
            }
            (None, Root::Target(pointer)) => match self.symbols.meaning(*pointer) {
                Meaning::Entry(var) => match &self.program.variable(*var).ty {
                    ValueType::Pointer(ty) => ty,
                    _ => return None,
                },
                _ => self.symbols.target_type(*pointer)?,
            },
            _ => return None,
        };
        ty.extent(depth.checked_sub(1)?)
    }
}
