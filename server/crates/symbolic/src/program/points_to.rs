//! Points-to analysis: follows every pointer of a whole program back to the allocations and
//! variables that it can point into.
//!
//! It is inclusion-based, and ignores the order of statements. A field is one cell for all the
//! objects of its type, and all pointers that are reached by a subscript or by another pointer share
//! one cell, `Tables`.
//!
//! ```c
//! double *a = malloc(n), *b = malloc(n);   // a has allocation 1, and b has allocation 2
//! grid.now = a;                            // an edge from a to the field now
//! double *in = odd ? grid.now : a + 1;     // edges from now and from a to in
//! ```
//!
//! The sets flow along the edges until none grows. Then `in` has only allocation 1, so it is apart
//! from `b`.

use std::collections::BTreeSet;
use std::sync::Arc;

use looplens_ir::{Call, Effect, Expr, Field, Jump, Node, Place, Statement, ValueType};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Func, Program, Var};

/// A pointer with more pointees than these may point anywhere.
const MAX_POINTEES: usize = 256;

/// What holds pointers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum PointerCell {
    Variable(Var),
    Result(Func),
    Field(Arc<Field>),
    Tables,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pointee {
    Anywhere,
    Variable(Var),
    /// An allocation, or a call of a function that only allocates, by its number.
    Allocation(u32),
    /// The storage of any container.
    Container,
    Literal,
}

#[derive(Clone, Default, PartialEq)]
pub struct PointsToSet(BTreeSet<Pointee>);

impl PointsToSet {
    pub fn of(pointee: Pointee) -> Self {
        Self([pointee].into())
    }

    pub fn is_anywhere(&self) -> bool {
        self.0.contains(&Pointee::Anywhere)
    }

    /// A pointer without any pointee has one that was not seen.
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
        if self.is_anywhere() || self.0.len() > MAX_POINTEES {
            *self = Self::of(Pointee::Anywhere);
        }
        true
    }
}

/// How much of a value reaches a cell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Flow {
    Whole,
    /// The value points to a table. If it may point anywhere, code that is not seen may have filled that.
    OnlyAnywhere,
}

#[derive(Default)]
pub struct PointsTo(FxHashMap<PointerCell, PointsToSet>);

impl PointsTo {
    pub fn of(program: &Program) -> Self {
        let mut graph = Graph {
            program,
            sets: FxHashMap::default(),
            edges: FxHashMap::default(),
            allocations: 0,
        };
        for (func, function) in program.functions() {
            let has_unknown_callers = program.calls().all_calls_to(func).is_none();
            for id in function.parameters.iter().filter(|_| has_unknown_callers) {
                graph.point_anywhere(PointerCell::Variable(program.var(func.unit, *id)));
            }
            Node::walk_block(program.body(func), &mut |node| graph.note(func, node));
        }
        Self(graph.solve())
    }

    pub fn of_cell(&self, cell: &PointerCell) -> PointsToSet {
        self.0.get(cell).cloned().unwrap_or(PointsToSet::of(Pointee::Anywhere))
    }
}

struct Graph<'p, 'a> {
    program: &'p Program<'a>,
    /// It has an entry for each cell that is ever set.
    sets: FxHashMap<PointerCell, PointsToSet>,
    edges: FxHashMap<PointerCell, FxHashSet<(PointerCell, Flow)>>,
    allocations: u32,
}

impl Graph<'_, '_> {
    fn note(&mut self, func: Func, node: Node) {
        let unit = func.unit;
        match node {
            Node::Statement(Statement::Assign { target, value, .. })
                if matches!(target.ty, ValueType::Pointer(_)) =>
            {
                self.store(&self.cell(unit, &target.place), unit, value)
            }
            Node::Statement(Statement::Jump(Jump::Return(Some(value)), _)) => {
                self.store(&PointerCell::Result(func), unit, value)
            }
            Node::Statement(Statement::Call(call)) => self.call(unit, call),
            Node::Statement(Statement::Effect(Effect::Opaque(_, named), _)) => {
                named.iter().for_each(|id| {
                    self.point_anywhere(PointerCell::Variable(self.program.var(unit, *id)))
                })
            }
            // What has its address taken is reached as an entry of a table is.
            Node::Expr(Expr::AddressOf(place)) if self.may_hold_pointer(unit, place) => {
                let cell = self.cell(unit, place);
                self.sets.entry(cell.clone()).or_default();
                self.sets.entry(PointerCell::Tables).or_default();
                self.link(cell.clone(), &PointerCell::Tables, Flow::Whole);
                self.link(PointerCell::Tables, &cell, Flow::Whole);
            }
            _ => {}
        }
    }

    fn may_hold_pointer(&self, unit: u32, place: &Place) -> bool {
        match place {
            Place::Variable(id) => self.is_pointer(self.program.var(unit, *id)),
            Place::Field(_, field) => self.program.unique_blocks().holds_pointers(field),
            _ => false,
        }
    }

    fn is_pointer(&self, var: Var) -> bool {
        matches!(self.program.variable(var).ty, ValueType::Pointer(_))
    }

    fn cell(&self, unit: u32, place: &Place) -> PointerCell {
        match place {
            Place::Variable(id) => PointerCell::Variable(self.program.var(unit, *id)),
            Place::Field(_, field) => PointerCell::Field(field.clone()),
            _ => PointerCell::Tables,
        }
    }

    fn call(&mut self, unit: u32, call: &Call) {
        let Some(callee) = self.program.callee(unit, call.callee) else { return };
        let mut arguments = call.arguments.iter();
        for id in &self.program.function(callee).parameters {
            let parameter = self.program.var(callee.unit, *id);
            match arguments.next() {
                Some(_) if !self.is_pointer(parameter) => {}
                Some(argument) => self.store(&PointerCell::Variable(parameter), unit, argument),
                None => self.point_anywhere(PointerCell::Variable(parameter)),
            }
        }
        let Some(result) = call.result else { return };
        let result = PointerCell::Variable(self.program.var(unit, result));
        self.sets.entry(result.clone()).or_default();
        if self.program.unique_blocks().returns_new_block(callee) {
            self.allocate(&result, Flow::Whole);
        } else {
            self.link(PointerCell::Result(callee), &result, Flow::Whole);
        }
    }

    fn store(&mut self, to: &PointerCell, unit: u32, value: &Expr) {
        self.sets.entry(to.clone()).or_default();
        self.flow_value(to, unit, value, Flow::Whole);
    }

    fn flow_value(&mut self, to: &PointerCell, unit: u32, value: &Expr, flow: Flow) {
        match value {
            Expr::Int(0) => {}
            Expr::Literal(_) => self.add(to, Pointee::Literal, flow),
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
                let from = self.cell(unit, &access.place);
                if from == PointerCell::Tables {
                    self.flow_address(to, unit, &access.place, Flow::OnlyAnywhere);
                }
                self.link(from, to, flow);
            }
            _ => self.point_anywhere(to.clone()),
        }
    }

    fn flow_address(&mut self, to: &PointerCell, unit: u32, place: &Place, flow: Flow) {
        match place {
            Place::Variable(id) => {
                self.add(to, Pointee::Variable(self.program.var(unit, *id)), flow)
            }
            Place::Deref(pointer) => self.flow_value(to, unit, pointer, flow),
            Place::Owned(..) => self.add(to, Pointee::Container, flow),
            Place::Field(base, _) | Place::Element(base, _) | Place::Part(base, _) => {
                self.flow_address(to, unit, base, flow)
            }
        }
    }

    fn allocate(&mut self, to: &PointerCell, flow: Flow) {
        self.allocations += 1;
        self.add(to, Pointee::Allocation(self.allocations), flow);
    }

    fn point_anywhere(&mut self, cell: PointerCell) {
        self.add(&cell, Pointee::Anywhere, Flow::Whole);
    }

    fn add(&mut self, to: &PointerCell, pointee: Pointee, flow: Flow) {
        if flow == Flow::Whole || pointee == Pointee::Anywhere {
            self.sets.entry(to.clone()).or_default().absorb(&PointsToSet::of(pointee));
        }
    }

    fn link(&mut self, from: PointerCell, to: &PointerCell, flow: Flow) {
        self.edges.entry(from).or_default().insert((to.clone(), flow));
    }

    fn has_unseen_stores(&self, cell: &PointerCell) -> bool {
        let usage = self.program.usage();
        let is_hidden = match cell {
            PointerCell::Variable(var) => !self.program.sees_all_names_of(*var),
            PointerCell::Result(_) => false,
            PointerCell::Field(field) => usage.hidden_fields.contains(&field.name),
            PointerCell::Tables => usage.hides_stores_in_tables,
        };
        is_hidden || !self.sets.contains_key(cell)
    }

    fn solve(mut self) -> FxHashMap<PointerCell, PointsToSet> {
        let cells = self.sets.keys().chain(self.edges.keys());
        let unseen = Vec::from_iter(cells.filter(|it| self.has_unseen_stores(it)).cloned());
        unseen.into_iter().for_each(|cell| self.point_anywhere(cell));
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
