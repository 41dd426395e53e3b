//! The units under analysis, linked by name, and what can be learnt of them without running a loop.

mod blocks;
mod calls;
mod digest;
mod fingerprint;
mod liveness;
mod origins;
mod usage;

use std::sync::OnceLock;

use looplens_ir::{
    Aliasing, Function, FunctionId, Linkage, Name, Storage, Unit, Variable, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub use blocks::OwnBlocks;
pub use calls::CallGraph;
pub use fingerprint::{Fingerprint, Fingerprints, Reliance};
pub use liveness::Liveness;
pub use origins::{Holder, Origin, OriginSet, Origins};
pub use usage::Usage;

/// A variable of the program. The declarations of one external global share a `Var`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var {
    pub unit: u32,
    pub id: VariableId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Func {
    pub unit: u32,
    pub id: FunctionId,
}

/// The unit whose loops are wanted, with the other units of its program.
pub struct Program<'a> {
    units: Vec<&'a Unit>,
    /// `None` where several units define the name, so that the linker's choice is not known.
    definitions: FxHashMap<Name, Option<Func>>,
    globals: FxHashMap<Name, Var>,
    /// The names that several units give to a static of their own.
    repeated_statics: FxHashSet<Name>,
    is_partial: bool,
    facts: OnceLock<Facts<'a>>,
    origins: OnceLock<Origins>,
}

/// What holds of the whole program.
pub struct Facts<'a> {
    pub usage: Usage,
    pub calls: CallGraph<'a>,
    pub blocks: OwnBlocks,
}

impl<'a> Program<'a> {
    pub fn alone(unit: &'a Unit) -> Self {
        Self::linked(unit, &[])
    }

    pub fn linked(unit: &'a Unit, others: &[&'a Unit]) -> Self {
        let units: Vec<&Unit> = std::iter::once(unit).chain(others.iter().copied()).collect();
        let mut definitions = FxHashMap::default();
        let mut globals = FxHashMap::default();
        let (mut homes, mut repeated_statics) = (FxHashMap::default(), FxHashSet::default());
        for (unit, code) in (0..).zip(&units) {
            for id in code.function_ids() {
                if let Function { linkage: Linkage::External(key), body: Some(_), .. } =
                    code.function(id)
                {
                    definitions
                        .entry(key.clone())
                        .and_modify(|found| *found = None)
                        .or_insert(Some(Func { unit, id }));
                }
            }
            for (id, variable) in (0..).map(VariableId).zip(&code.variables) {
                if let Storage::Static(Linkage::External(key)) = &variable.storage {
                    globals.entry(key.clone()).or_insert(Var { unit, id });
                } else if variable.storage == Storage::Static(Linkage::Internal)
                    && *homes.entry(&variable.name).or_insert(unit) != unit
                {
                    repeated_statics.insert(variable.name.clone());
                }
            }
        }
        let (facts, origins) = Default::default();
        Self { units, definitions, globals, repeated_statics, is_partial: false, facts, origins }
    }

    /// States that the program has units that are not here.
    pub fn partial(self) -> Self {
        Self { is_partial: true, facts: OnceLock::new(), ..self }
    }

    pub fn first_unit(&self) -> &'a Unit {
        self.units[0]
    }

    pub fn facts(&self) -> &Facts<'a> {
        self.facts.get_or_init(|| {
            let usage = Usage::of(self);
            Facts { calls: CallGraph::of(self, &usage), blocks: OwnBlocks::of(self, &usage), usage }
        })
    }

    /// There are none unless every store of a pointer is accounted for.
    pub fn origins(&self) -> Option<&Origins> {
        let Facts { usage, blocks, .. } = self.facts();
        (usage.is_closed && !blocks.mixes_fields_up)
            .then(|| self.origins.get_or_init(|| Origins::of(self)))
    }

    /// Types tell nothing about which pointers differ, in some unit whose code a loop may reach.
    pub fn any_type_aliases(&self) -> bool {
        self.units.iter().any(|unit| unit.aliasing == Aliasing::AnyType)
    }

    pub fn unit(&self, unit: u32) -> &'a Unit {
        self.units[unit as usize]
    }

    pub fn function(&self, func: Func) -> &'a Function {
        self.unit(func.unit).function(func.id)
    }

    pub fn variable(&self, var: Var) -> &'a Variable {
        self.unit(var.unit).variable(var.id)
    }

    pub fn var(&self, unit: u32, id: VariableId) -> Var {
        match &self.unit(unit).variable(id).storage {
            Storage::Static(Linkage::External(key)) => self.globals[key],
            _ => Var { unit, id },
        }
    }

    /// The definition that a call from `unit` reaches.
    pub fn callee(&self, unit: u32, id: FunctionId) -> Option<Func> {
        match self.unit(unit).function(id) {
            Function { body: Some(_), .. } => Some(Func { unit, id }),
            Function { linkage: Linkage::External(key), .. } => *self.definitions.get(key)?,
            _ => None,
        }
    }

    /// Every function and declaration.
    pub fn functions(&self) -> impl Iterator<Item = (Func, &'a Function)> {
        let units = (0..).zip(self.units.iter().copied());
        units.flat_map(|(unit, code)| {
            code.function_ids().map(move |id| (Func { unit, id }, code.function(id)))
        })
    }
}
