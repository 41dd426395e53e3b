//! What one analysis run shares among all the functions that it studies.

use std::rc::Rc;

use looplens_ir::{Name, ValueType};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::execute::{Log, LoopRecord, Walk};
use crate::program::{CallGraph, Func, OwnBlocks, Program, Usage};
use crate::symbolic::{Constraint, Poly, ScopeId, Scopes, Sym, Symbols, Time};

pub(crate) struct Context<'p, 'a> {
    pub program: &'p Program<'a>,
    pub usage: Usage,
    pub calls: CallGraph<'a>,
    pub blocks: OwnBlocks,
    pub symbols: Symbols,
    pub scopes: Scopes,
    pub log: Log,
    /// Each pass over a loop, by its iteration number.
    pub loops: FxHashMap<Sym, LoopRecord>,
    /// The target type of each loaded pointer.
    pub pointer_types: FxHashMap<Sym, Name>,
    /// Locals and blocks, by the time they were made, that an unknown pointer may reach.
    pub escaped: FxHashSet<Time>,
    /// Locals that may have taken over the storage of an older container.
    pub adoptive: FxHashSet<Time>,
    pub walks: FxHashMap<Func, Rc<Walk>>,
    /// The functions being walked, each called by the one before.
    pub walking: Vec<Func>,
}

impl<'p, 'a> Context<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        let usage = Usage::of(program);
        Self {
            program,
            calls: CallGraph::of(program, &usage),
            blocks: OwnBlocks::of(program, &usage),
            usage,
            symbols: Symbols::new(),
            scopes: Scopes::default(),
            log: Log::default(),
            loops: FxHashMap::default(),
            pointer_types: FxHashMap::default(),
            escaped: FxHashSet::default(),
            adoptive: FxHashSet::default(),
            walks: FxHashMap::default(),
            walking: Vec::new(),
        }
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
}

/// The values of this type are followed through memory.
pub(crate) fn is_tracked(ty: &ValueType) -> bool {
    matches!(ty, ValueType::Int(_) | ValueType::Bool | ValueType::Pointer(_))
}
