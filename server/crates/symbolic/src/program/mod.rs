//! The units under analysis, linked by name, and what can be learnt of them without running a loop.

mod calls;
mod digest;
mod fingerprint;
mod forks;
mod habits;
mod handlers;
mod liveness;
mod points_to;
mod unique_blocks;
mod usage;

use std::sync::OnceLock;

use looplens_ir::{
    Aliasing, Field, FieldAccess, Function, FunctionId, Habits, Linkage, Name, Site, Statement,
    Storage, Unit, Variable, VariableId,
};
use rustc_hash::FxHashMap;

pub use calls::CallGraph;
pub use fingerprint::{Fingerprint, Fingerprints, Reliance};
pub use habits::ProgramHabits;
pub use handlers::Catching;
pub use liveness::Liveness;
pub(crate) use points_to::{Pointee, PointerCell, PointsTo, PointsToSet};
use unique_blocks::UniqueBlocks;
pub use usage::Usage;

/// A variable of the program. The declarations of one external global share a `Var`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var {
    pub unit: u32,
    pub id: VariableId,
}

/// A function of the program.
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
    /// Those of the program's code that is not among the units.
    outside: Vec<&'a Habits>,
    is_partial: bool,
    types_differ: bool,
    // What holds of the whole program, each worked out when it is first wanted.
    usage: OnceLock<Usage>,
    calls: OnceLock<CallGraph<'a>>,
    habits: OnceLock<ProgramHabits>,
    unique_blocks: OnceLock<UniqueBlocks>,
    points_to: OnceLock<PointsTo>,
}

impl<'a> Program<'a> {
    pub fn alone(unit: &'a Unit) -> Self {
        Self::linked(unit, &[])
    }

    pub fn linked(unit: &'a Unit, others: &[&'a Unit]) -> Self {
        let units: Vec<&Unit> = std::iter::once(unit).chain(others.iter().copied()).collect();
        let (mut strong, mut weak) = (FxHashMap::default(), FxHashMap::default());
        let mut globals = FxHashMap::default();
        for (unit, code) in (0..).zip(&units) {
            for id in code.function_ids() {
                if let Function {
                    linkage: Linkage::External(key), body: Some(_), is_weak, ..
                } = code.function(id)
                {
                    if *is_weak { &mut weak } else { &mut strong }
                        .entry(key.clone())
                        .and_modify(|found| *found = None)
                        .or_insert(Some(Func { unit, id }));
                }
            }
            for (id, variable) in (0..).map(VariableId).zip(&code.variables) {
                if let Storage::Static(Linkage::External(key)) = &variable.storage {
                    globals.entry(key.clone()).or_insert(Var { unit, id });
                }
            }
        }
        let definitions = weak.into_iter().chain(strong).collect();
        Self {
            types_differ: units.iter().all(|unit| unit.aliasing != Aliasing::AnyType),
            units,
            definitions,
            globals,
            outside: Vec::new(),
            is_partial: false,
            usage: OnceLock::new(),
            calls: OnceLock::new(),
            habits: OnceLock::new(),
            unique_blocks: OnceLock::new(),
            points_to: OnceLock::new(),
        }
    }

    /// Code at the site, outside the field's owner, gets this very field by its name.
    pub fn can_name(&self, field: &Field, unit: u32, at: Site) -> bool {
        let is_shown =
            |it: &FieldAccess| !it.obscured.contains(&(field.owner.clone(), field.name.clone()));
        let is_defined = |it: &FieldAccess| {
            it.defined.get(&field.owner).is_some_and(|it| it.file != at.file || it.line <= at.line)
        };
        // A container's fields stand for its methods.
        field.name.ends_with("()")
            || self.unit(unit).field_access.as_ref().is_none_or(is_defined)
                && self.units.iter().flat_map(|it| &it.field_access).all(is_shown)
    }

    /// States that the program has units that are not here.
    pub fn partial(self) -> Self {
        let (usage, calls, habits, unique_blocks, points_to) = Default::default();
        Self { is_partial: true, usage, calls, habits, unique_blocks, points_to, ..self }
    }

    /// States the habits of the program's code that is not among the units.
    pub fn with_outside(self, outside: impl IntoIterator<Item = &'a Habits>) -> Self {
        Self { outside: outside.into_iter().collect(), habits: OnceLock::new(), ..self }
    }

    pub fn first_unit(&self) -> &'a Unit {
        self.units[0]
    }

    pub fn usage(&self) -> &Usage {
        self.usage.get_or_init(|| Usage::of(self))
    }

    pub fn calls(&self) -> &CallGraph<'a> {
        self.calls.get_or_init(|| CallGraph::of(self))
    }

    pub fn habits(&self) -> &ProgramHabits {
        self.habits.get_or_init(|| ProgramHabits::of(self))
    }

    pub(crate) fn unique_blocks(&self) -> &UniqueBlocks {
        self.unique_blocks.get_or_init(|| UniqueBlocks::of(self))
    }

    pub(crate) fn points_to(&self) -> Option<&PointsTo> {
        self.sees_all_pointer_stores().then(|| self.points_to.get_or_init(|| PointsTo::of(self)))
    }

    fn sees_all_pointer_stores(&self) -> bool {
        self.usage().is_closed && !self.unique_blocks().has_punned_fields
    }

    /// Memory is only ever used as its own type, in every unit whose code a loop may reach.
    pub(crate) fn types_differ(&self) -> bool {
        self.types_differ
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

    /// Empty for a declaration.
    pub fn body(&self, func: Func) -> &'a [Statement] {
        self.function(func).body.as_deref().unwrap_or_default()
    }

    /// The definition that a call from `unit` reaches. A weak one counts only in a whole program.
    pub fn callee(&self, unit: u32, id: FunctionId) -> Option<Func> {
        match self.unit(unit).function(id) {
            Function { linkage: Linkage::External(key), body, is_weak, .. }
                if body.is_none() || *is_weak =>
            {
                let is_whole = || !self.is_partial && self.definitions.contains_key("main");
                self.definitions.get(key)?.filter(|it| !self.function(*it).is_weak || is_whole())
            }
            Function { body, .. } => body.is_some().then_some(Func { unit, id }),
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
