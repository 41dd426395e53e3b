//! Follows every pointer of a whole program back to the allocations and variables that it can
//! point into.
//!
//! The order of statements is ignored. A field is one holder for all the objects of its type, and
//! every pointer that is reached by a subscript or by another pointer is in one holder, `Tables`.

use std::collections::BTreeSet;
use std::sync::Arc;

use looplens_ir::{
    Call, Effect, Expr, Field, Jump, Linkage, Node, Place, Statement, Storage, ValueType,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Facts, Func, Program, Var};

/// A pointer with more origins than these may point anywhere.
const MAX_ORIGINS: usize = 256;

/// What holds pointers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Holder {
    Variable(Var),
    Result(Func),
    Field(Arc<Field>),
    Tables,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Anywhere,
    Variable(Var),
    /// An allocation, or a call of a function that only allocates, by its number.
    Allocation(u32),
    /// The storage of any container.
    Container,
    Literal,
}

#[derive(Clone, Default, PartialEq)]
pub struct OriginSet(BTreeSet<Origin>);

impl OriginSet {
    pub fn of(origin: Origin) -> Self {
        Self([origin].into())
    }

    pub fn is_anywhere(&self) -> bool {
        self.0.contains(&Origin::Anywhere)
    }

    /// A pointer without any origin has one that was not seen.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let is_known = |set: &Self| !set.0.is_empty() && !set.is_anywhere();
        is_known(self) && is_known(other) && self.0.is_disjoint(&other.0)
    }

    /// Says whether it grew.
    pub fn absorb(&mut self, other: &Self) -> bool {
        if self.is_anywhere() || other.0.is_subset(&self.0) {
            return false;
        }
        self.0.extend(&other.0);
        if self.is_anywhere() || self.0.len() > MAX_ORIGINS {
            *self = Self::of(Origin::Anywhere);
        }
        true
    }
}

/// How much of a value reaches a holder.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Flow {
    Whole,
    /// The value points to a table. If it may point anywhere, code that is not seen may have filled that.
    Doubt,
}

#[derive(Default)]
pub struct Origins(FxHashMap<Holder, OriginSet>);

impl Origins {
    pub fn of(program: &Program) -> Self {
        let mut graph = Graph {
            program,
            facts: program.facts(),
            sets: FxHashMap::default(),
            edges: FxHashMap::default(),
            allocations: 0,
        };
        for (func, function) in program.functions() {
            let has_unknown_callers = graph.facts.calls.all_calls_to(func).is_none();
            for id in function.parameters.iter().filter(|_| has_unknown_callers) {
                graph.lose(Holder::Variable(program.var(func.unit, *id)));
            }
            let body = function.body.as_deref().unwrap_or_default();
            Node::walk_block(body, &mut |node| graph.note(func, node));
        }
        Self(graph.solve())
    }

    pub fn held_by(&self, holder: &Holder) -> OriginSet {
        self.0.get(holder).cloned().unwrap_or(OriginSet::of(Origin::Anywhere))
    }
}

impl Program<'_> {
    pub fn origin_of(&self, var: Var) -> Origin {
        if self.may_have_twins(var) { Origin::Anywhere } else { Origin::Variable(var) }
    }

    /// Each unit has its own `Var` for a static of an inline function.
    fn may_have_twins(&self, var: Var) -> bool {
        let variable = self.variable(var);
        variable.storage == Storage::Static(Linkage::Internal)
            && self.repeated_statics.contains(&variable.name)
    }
}

struct Graph<'p, 'a> {
    program: &'p Program<'a>,
    facts: &'p Facts<'a>,
    /// It has an entry for each holder that is ever set.
    sets: FxHashMap<Holder, OriginSet>,
    edges: FxHashMap<Holder, FxHashSet<(Holder, Flow)>>,
    allocations: u32,
}

impl Graph<'_, '_> {
    fn note(&mut self, func: Func, node: Node) {
        let unit = func.unit;
        match node {
            Node::Statement(Statement::Assign { target, value, .. })
                if matches!(target.ty, ValueType::Pointer(_)) =>
            {
                self.store(&self.holder(unit, &target.place), unit, value)
            }
            Node::Statement(Statement::Jump(Jump::Return(Some(value)), _)) => {
                self.store(&Holder::Result(func), unit, value)
            }
            Node::Statement(Statement::Call(call)) => self.call(unit, call),
            Node::Statement(Statement::Effect(Effect::Opaque(_, named), _)) => {
                named.iter().for_each(|id| self.lose(Holder::Variable(self.program.var(unit, *id))))
            }
            // What has its address taken is reached as an entry of a table is.
            Node::Expr(Expr::AddressOf(place)) if self.may_hold_pointer(unit, place) => {
                let holder = self.holder(unit, place);
                self.sets.entry(holder.clone()).or_default();
                self.sets.entry(Holder::Tables).or_default();
                self.link(holder.clone(), &Holder::Tables, Flow::Whole);
                self.link(Holder::Tables, &holder, Flow::Whole);
            }
            _ => {}
        }
    }

    fn may_hold_pointer(&self, unit: u32, place: &Place) -> bool {
        match place {
            Place::Variable(id) => self.is_pointer(self.program.var(unit, *id)),
            Place::Field(_, field) => self.facts.blocks.holds_pointers(field),
            _ => false,
        }
    }

    fn is_pointer(&self, var: Var) -> bool {
        matches!(self.program.variable(var).ty, ValueType::Pointer(_))
    }

    fn holder(&self, unit: u32, place: &Place) -> Holder {
        match place {
            Place::Variable(id) => Holder::Variable(self.program.var(unit, *id)),
            Place::Field(_, field) => Holder::Field(field.clone()),
            _ => Holder::Tables,
        }
    }

    fn call(&mut self, unit: u32, call: &Call) {
        let Some(callee) = self.program.callee(unit, call.callee) else { return };
        let mut arguments = call.arguments.iter();
        for id in &self.program.function(callee).parameters {
            let parameter = self.program.var(callee.unit, *id);
            match arguments.next() {
                Some(_) if !self.is_pointer(parameter) => {}
                Some(argument) => self.store(&Holder::Variable(parameter), unit, argument),
                None => self.lose(Holder::Variable(parameter)),
            }
        }
        let Some(result) = call.result else { return };
        let result = Holder::Variable(self.program.var(unit, result));
        self.sets.entry(result.clone()).or_default();
        if self.facts.blocks.returns_own_block(callee) {
            self.allocate(&result, Flow::Whole);
        } else {
            self.link(Holder::Result(callee), &result, Flow::Whole);
        }
    }

    fn store(&mut self, to: &Holder, unit: u32, value: &Expr) {
        self.sets.entry(to.clone()).or_default();
        self.flow_value(to, unit, value, Flow::Whole);
    }

    fn flow_value(&mut self, to: &Holder, unit: u32, value: &Expr, flow: Flow) {
        match value {
            Expr::Int(0) => {}
            Expr::Literal(_) => self.add(to, Origin::Literal, flow),
            Expr::Allocate(_) => self.allocate(to, flow),
            Expr::AddressOf(place) => self.flow_address(to, unit, place, flow),
            Expr::Offset(pointer, _) | Expr::Convert(_, ValueType::Pointer(_), pointer) => {
                self.flow_value(to, unit, pointer, flow)
            }
            Expr::Select(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(|it| self.flow_value(to, unit, it, flow))
            }
            Expr::Load(access)
                if matches!(access.ty, ValueType::Pointer(_)) && !access.place.is_in_part() =>
            {
                let from = self.holder(unit, &access.place);
                if from == Holder::Tables {
                    self.flow_address(to, unit, &access.place, Flow::Doubt);
                }
                self.link(from, to, flow);
            }
            _ => self.lose(to.clone()),
        }
    }

    fn flow_address(&mut self, to: &Holder, unit: u32, place: &Place, flow: Flow) {
        match place {
            Place::Variable(id) => {
                self.add(to, self.program.origin_of(self.program.var(unit, *id)), flow)
            }
            Place::Deref(pointer) => self.flow_value(to, unit, pointer, flow),
            Place::Owned(..) => self.add(to, Origin::Container, flow),
            Place::Field(base, _) | Place::Element(base, _) | Place::Part(base, _) => {
                self.flow_address(to, unit, base, flow)
            }
        }
    }

    fn allocate(&mut self, to: &Holder, flow: Flow) {
        self.allocations += 1;
        self.add(to, Origin::Allocation(self.allocations), flow);
    }

    fn lose(&mut self, holder: Holder) {
        self.add(&holder, Origin::Anywhere, Flow::Whole);
    }

    fn add(&mut self, to: &Holder, origin: Origin, flow: Flow) {
        if flow == Flow::Whole || origin == Origin::Anywhere {
            self.sets.entry(to.clone()).or_default().absorb(&OriginSet::of(origin));
        }
    }

    fn link(&mut self, from: Holder, to: &Holder, flow: Flow) {
        self.edges.entry(from).or_default().insert((to.clone(), flow));
    }

    fn has_unseen_stores(&self, holder: &Holder) -> bool {
        let usage = &self.facts.usage;
        let is_hidden = match holder {
            Holder::Variable(var) => {
                self.program.may_have_twins(*var) || !usage.sees_all_names_of(self.program, *var)
            }
            Holder::Result(_) => false,
            Holder::Field(field) => usage.hides_stores_in(field),
            Holder::Tables => usage.hides_stores_in_tables,
        };
        is_hidden || !self.sets.contains_key(holder)
    }

    fn solve(mut self) -> FxHashMap<Holder, OriginSet> {
        let holders = self.sets.keys().chain(self.edges.keys());
        let unseen = Vec::from_iter(holders.filter(|it| self.has_unseen_stores(it)).cloned());
        unseen.into_iter().for_each(|holder| self.lose(holder));
        let mut grown = Vec::from_iter(self.sets.keys().cloned());
        while let Some(from) = grown.pop() {
            let set = self.sets[&from].clone();
            for (to, flow) in self.edges.get(&from).into_iter().flatten() {
                if (*flow == Flow::Whole || set.is_anywhere())
                    && self.sets.entry(to.clone()).or_default().absorb(&set)
                {
                    grown.push(to.clone());
                }
            }
        }
        self.sets
    }
}
