//! Sums up all that a function's findings rest on, so that they can outlast an edit elsewhere.
//!
//! That is its IR, the IR of all that it calls, and what the whole program says of each function and
//! variable among those. A new kind of fact about the program must be added here.
//!
//! Say that `main` calls `scale`, which calls `at` and reads the global `n`. The fingerprint of
//! `scale` changes when `at` does, or when any function takes the address of `n`. It stays the same
//! when `scale` moves down the file. An edit to `main` changes it only if the judging of `scale`
//! asked what its callers pass, which its [`Reliance`] says.

use std::hash::Hash;
use std::rc::Rc;

use looplens_ir::{Effect, FieldAccess, FunctionId, Node, Statement, Storage};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::digest::Digest;
use super::{Func, Program, Var};

/// What the judging of a function has learnt from its callers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    #[default]
    None,
    /// They were asked, and proved nothing. Only a change to their own text is looked for, since a
    /// proof that is missed makes no verdict wrong.
    Asked,
    /// A proof rests on them, and so on all that they call.
    Proof,
    /// A proof rests on every store of a pointer in the program.
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(u128);

/// One function, without what it calls.
struct Own {
    hash: u128,
    callees: Vec<Func>,
    /// The variables that other functions can name too.
    shared: Vec<Var>,
}

pub struct Fingerprints<'p, 'a> {
    program: &'p Program<'a>,
    own: FxHashMap<Func, Rc<Own>>,
    whole: Option<u128>,
}

/// Numbers things in the order in which they are met.
struct Ranking<T> {
    met: Vec<T>,
    ranks: FxHashMap<T, usize>,
}

impl<T: Copy + Eq + Hash> Ranking<T> {
    fn of(first: impl IntoIterator<Item = T>) -> Self {
        let met = Vec::from_iter(first);
        Self { ranks: met.iter().copied().zip(0..).collect(), met }
    }

    fn ranks(&mut self, things: impl Iterator<Item = T>) -> Vec<usize> {
        let rank = |thing| {
            *self.ranks.entry(thing).or_insert_with(|| {
                self.met.push(thing);
                self.met.len() - 1
            })
        };
        things.map(rank).collect()
    }
}

impl<'p, 'a> Fingerprints<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self { program, own: FxHashMap::default(), whole: None }
    }

    /// For functions of the program's first unit.
    pub fn of(&mut self, functions: &[FunctionId], reliance: Reliance) -> Fingerprint {
        let (program, mut state) = (self.program, Xxh3Default::new());
        (program.unit(0).aliasing as u8, program.types_differ()).hash(&mut state);
        program.unit(0).overflow_is_silent.hash(&mut state);
        program.unique_blocks().kinds_of_cell().hash(&mut state);
        if reliance == Reliance::Program {
            self.of_program().hash(&mut state);
        }
        let mut order = Ranking::of(functions.iter().map(|id| Func { unit: 0, id: *id }));
        let mut next = 0;
        while let Some(func) = order.met.get(next).filter(|_| reliance > Reliance::None) {
            let calls = program.calls().all_calls_to(*func);
            calls.map(|all| order.ranks(all.iter().map(|(caller, _)| *caller))).hash(&mut state);
            next += 1;
        }
        if reliance == Reliance::Asked {
            order.met.iter().for_each(|caller| self.own(*caller).hash.hash(&mut state));
            order = Ranking::of(order.met[..functions.len()].to_vec());
        }
        let (mut variables, mut next) = (Ranking::of([]), 0);
        while let Some(func) = order.met.get(next) {
            let own = self.own(*func);
            let callees = order.ranks(own.callees.iter().copied());
            (own.hash, callees, variables.ranks(own.shared.iter().copied())).hash(&mut state);
            next += 1;
        }
        Fingerprint(state.digest128())
    }

    fn of_program(&mut self) -> u128 {
        if let Some(whole) = self.whole {
            return whole;
        }
        let (program, mut state) = (self.program, Xxh3Default::new());
        program.sees_all_pointer_stores().hash(&mut state);
        for unit in &program.units {
            let hidden = &unit.hidden_stores;
            (&unit.unseen_names, hidden.in_tables, &hidden.in_fields).hash(&mut state);
            if let Some(FieldAccess { defined, obscured }) = &unit.field_access {
                (Vec::from_iter(defined.keys()), obscured).hash(&mut state);
            }
        }
        for (func, _) in program.functions() {
            let own = self.own(func);
            (own.hash, &own.callees, &own.shared).hash(&mut state);
        }
        *self.whole.insert(state.digest128())
    }

    fn own(&mut self, func: Func) -> Rc<Own> {
        self.own.entry(func).or_insert_with(|| Rc::new(Own::of(self.program, func))).clone()
    }
}

impl Own {
    fn of(program: &Program, func: Func) -> Self {
        let (usage, calls, blocks) = (program.usage(), program.calls(), program.unique_blocks());
        let (function, mut digest) = (program.function(func), Digest::default());
        digest.add(function);
        digest.add(&(calls.is_called_in_parallel(func), blocks.returns_new_block(func)));
        Node::walk_block(program.body(func), &mut |node| {
            match node {
                Node::Statement(Statement::Effect(Effect::Message(_), _)) => {
                    digest.add(&usage.may_prepare_tracked_buffer())
                }
                // The titles of fixes are kept with the verdicts.
                Node::Statement(Statement::Loop(it)) => {
                    digest.add(&program.unit(func.unit).syntax.of_loop(it));
                    digest.add(&program.habits().bearing_on(func, it))
                }
                _ => {}
            }
        });
        let (mut shared, mut next) = (Vec::new(), 0);
        while let Some(id) = digest.variables.get(next).copied() {
            let var = program.var(func.unit, id);
            let variable = program.variable(var);
            digest.add(&(variable, program.fixed_value(var), blocks.in_variable(var)));
            digest.add(&(program.is_sealed(var), usage.is_captured(var)));
            let is_shared =
                matches!(variable.storage, Storage::Static(_)) || usage.is_captured(var);
            shared.extend(is_shared.then_some(var));
            next += 1;
        }
        let mut callees = Vec::new();
        for id in std::mem::take(&mut digest.callees) {
            callees.push(program.callee(func.unit, id).unwrap_or(Func { unit: func.unit, id }));
        }
        Self { hash: xxh3_128(&digest.bytes), callees, shared }
    }
}
