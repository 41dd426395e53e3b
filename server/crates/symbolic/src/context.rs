//! What one analysis run shares among all the functions that it studies.

use std::rc::Rc;

use looplens_ir::{ObjectType, ValueType};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::execute::{Log, LoopRecord, Walk};
use crate::program::{CallGraph, Facts, Func, OwnBlocks, Program, Reliance, Usage};
use crate::values::{
    Constraint, Effort, Location, Meaning, Poly, Root, ScopeId, Scopes, Step, Sym, Symbols, Time,
};

pub struct Context<'p, 'a> {
    pub program: &'p Program<'a>,
    /// Memory is only ever used as its own type.
    pub types_differ: bool,
    pub usage: &'p Usage,
    pub calls: &'p CallGraph<'a>,
    pub blocks: &'p OwnBlocks,
    pub symbols: Symbols,
    pub scopes: Scopes,
    pub log: Log,
    /// Each pass over a loop, by its iteration number.
    pub loops: FxHashMap<Sym, LoopRecord>,
    /// The target type of each loaded pointer.
    pub pointer_types: FxHashMap<Sym, ObjectType>,
    /// Locals and blocks, by the time they were made, that an unknown pointer may reach.
    pub escaped: FxHashSet<Time>,
    /// Locals that may have taken over the storage of an older container.
    pub adoptive: FxHashSet<Time>,
    /// The indices by which a library function reaches an unknown stretch of an array.
    pub open_indices: FxHashSet<Sym>,
    /// The values that a symbol was chosen from, each with the scope in which it was.
    pub choices: FxHashMap<Sym, [(Poly, ScopeId); 2]>,
    pub walks: FxHashMap<Func, Rc<Walk>>,
    /// How many functions are being walked, each called by the one before.
    pub walk_depth: usize,
    /// Code that cannot be seen is taken to leave a traced loop's memory alone. That proves nothing.
    pub trusts_unseen_code: bool,
    /// What callers have told since this was last taken.
    pub reliance: Reliance,
}

impl<'p, 'a> Context<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        let Facts { usage, calls, blocks } = program.facts();
        Self {
            program,
            types_differ: !program.any_type_aliases(),
            calls,
            blocks,
            usage,
            symbols: Symbols::new(),
            scopes: Scopes::default(),
            log: Log::default(),
            loops: FxHashMap::default(),
            pointer_types: FxHashMap::default(),
            escaped: FxHashSet::default(),
            adoptive: FxHashSet::default(),
            open_indices: FxHashSet::default(),
            choices: FxHashMap::default(),
            walks: FxHashMap::default(),
            walk_depth: 0,
            trusts_unseen_code: false,
            reliance: Reliance::None,
        }
    }

    /// Does some work on a budget of its own, and gives what became of that.
    pub fn within<T>(&mut self, steps: usize, work: impl FnOnce(&mut Self) -> T) -> (T, Effort) {
        let outer = std::mem::replace(&mut self.symbols.effort, Effort::of(steps));
        (work(self), std::mem::replace(&mut self.symbols.effort, outer))
    }

    pub fn proves(&self, scope: ScopeId, goal: &Constraint) -> bool {
        self.symbols.proves(goal, self.scopes.constraints(scope))
    }

    pub fn is_non_negative(&self, scope: ScopeId, value: &Poly) -> bool {
        self.proves(scope, &Constraint::NonNegative(value.clone()))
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
                _ => self.pointer_types.get(pointer)?,
            },
            _ => return None,
        };
        ty.extent(depth.checked_sub(1)?)
    }

    pub fn fits(&self, scope: ScopeId, value: &Poly, (low, high): (i128, i128)) -> bool {
        self.is_non_negative(scope, &value.plus(-low))
            && self.is_non_negative(scope, &(-value).plus(high))
    }
}

/// The values of this type are followed through memory.
pub fn is_tracked(ty: &ValueType) -> bool {
    matches!(ty, ValueType::Int(_) | ValueType::Bool | ValueType::Pointer(_))
}
