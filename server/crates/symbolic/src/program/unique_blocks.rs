//! Finds the cells that only ever receive a newly allocated block.
//!
//! If every store to the global `a`, or to any element of type `double *`, is a fresh `malloc`, then
//! two such cells never point to the same block. That tells apart the rows of a `double **`.

use std::collections::BTreeSet;
use std::sync::Arc;

use looplens_ir::{
    Access, Effect, Expr, Field, IntType, Jump, Loop, Node, ObjectType, Place, Statement, Storage,
    ValueType,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Func, Program, Var};

/// Where a stored pointer comes from.
#[derive(Clone, Copy)]
enum PointerSource {
    /// An allocation or null.
    Fresh,
    Variable(Var),
    Result(Func),
    Other,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Cell {
    Variable(Var),
    Result(Func),
    /// That field of every object.
    Field(Arc<Field>),
    /// Every array element that holds a pointer to this type.
    Elements(ObjectType),
}

#[derive(Default)]
pub struct UniqueBlocks {
    stores: FxHashMap<Cell, Vec<PointerSource>>,
    /// How often a variable's pointer is copied elsewhere.
    copies: FxHashMap<Var, u32>,
    /// Pointer types whose cells can be written by a store that is not in `stores`.
    exposed_types: FxHashSet<ObjectType>,
    field_types: FxHashMap<Arc<Field>, ObjectType>,
    exposed_fields: FxHashSet<Arc<Field>>,
    has_untyped_stores: bool,
    /// The pointers that are converted to reach bytes, and between tables of pointers and other types.
    viewed_as_bytes: Vec<PointerSource>,
    viewed_as_table: Vec<PointerSource>,
    /// Something other than a constant is stored through a pointer to bytes.
    stores_bytes: bool,
    /// A field may be set or read by other means than its name: as bytes, or as part of a table.
    pub(super) has_punned_fields: bool,
    /// The result: the cells whose blocks no other cell points to.
    unique: FxHashSet<Cell>,
}

impl UniqueBlocks {
    pub(super) fn of(program: &Program) -> Self {
        let usage = program.usage();
        let mut blocks = Self { has_untyped_stores: !program.types_differ(), ..Self::default() };
        for (func, function) in program.functions() {
            for parameter in &function.parameters {
                blocks.stores.insert(
                    Cell::Variable(program.var(func.unit, *parameter)),
                    vec![PointerSource::Other],
                );
            }
            Node::walk_block(program.body(func), &mut |node| blocks.note(program, func, node));
        }
        let has_old = |sources: &[PointerSource]| {
            sources.iter().any(|it| !blocks.is_fresh_source(program, *it, false, 0))
        };
        let copies_bytewise = blocks.stores_bytes && has_old(&blocks.viewed_as_bytes)
            || program.units.iter().any(|unit| unit.hidden_stores.as_bytes);
        blocks.has_punned_fields = copies_bytewise || has_old(&blocks.viewed_as_table);
        blocks.has_untyped_stores |= copies_bytewise;
        blocks.exposed_types.extend(
            blocks.exposed_fields.iter().filter_map(|field| blocks.field_types.get(field)).cloned(),
        );
        let candidates = blocks.stores.keys().filter(|cell| match cell {
            Cell::Elements(ty) => {
                usage.is_whole() && !blocks.has_untyped_stores && !blocks.exposed_types.contains(ty)
            }
            Cell::Field(field) => {
                usage.is_closed
                    && !blocks.has_punned_fields
                    && !blocks.has_untyped_stores
                    && !usage.hidden_fields.contains(&field.name)
                    && !blocks.exposed_fields.contains(field)
            }
            Cell::Variable(var) => matches!(program.variable(*var).storage, Storage::Static(_)),
            Cell::Result(_) => true,
        });
        blocks.unique =
            candidates.filter(|cell| blocks.is_fresh(program, cell, 0)).cloned().collect();
        blocks
    }

    fn note(&mut self, program: &Program, func: Func, node: Node) {
        let var = |id| program.var(func.unit, id);
        match node {
            Node::Statement(Statement::Assign { target, value, .. }) => {
                self.assignment(program, func, target, value)
            }
            Node::Statement(Statement::Loop(model)) if model.is_synthetic => {
                self.library_loop(model)
            }
            Node::Statement(Statement::Jump(Jump::Return(Some(value)), _)) => {
                self.store(program, func, Cell::Result(func), value)
            }
            Node::Statement(Statement::Call(call)) => {
                call.arguments.iter().for_each(|argument| self.copy(program, func, argument));
                let source = program
                    .callee(func.unit, call.callee)
                    .map_or(PointerSource::Other, PointerSource::Result);
                call.result.iter().for_each(|id| {
                    self.stores.entry(Cell::Variable(var(*id))).or_default().push(source)
                });
            }
            Node::Statement(Statement::Effect(Effect::Opaque(_, named), _)) => {
                let reaches_memory = |id| {
                    matches!(program.variable(var(id)).ty, ValueType::Pointer(_) | ValueType::Whole)
                };
                self.has_untyped_stores |= named.iter().copied().any(reaches_memory);
            }
            Node::Expr(Expr::Convert(
                ValueType::Pointer(from),
                ValueType::Pointer(to),
                pointer,
            )) => {
                let source = source_of(program, func, pointer);
                self.viewed_as_bytes.extend((to.is_byte() && !from.is_number()).then_some(source));
                let mixes = from.is_pointer() != to.is_pointer() && !to.is_byte();
                self.viewed_as_table.extend(mixes.then_some(source));
            }
            Node::Expr(Expr::AddressOf(place)) => match &**place {
                Place::Field(_, field) => self.exposed_fields.extend([field.clone()]),
                Place::Variable(id) => {
                    if let ValueType::Pointer(ty) = &program.variable(var(*id)).ty {
                        self.exposed_types.insert(ty.clone());
                    }
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn assignment(&mut self, program: &Program, func: Func, target: &Access, value: &Expr) {
        match (&target.ty, &target.place) {
            (ValueType::Pointer(_), Place::Variable(id)) => {
                self.store(program, func, Cell::Variable(program.var(func.unit, *id)), value)
            }
            (ValueType::Pointer(ty), Place::Field(_, field)) => {
                self.field_types.insert(field.clone(), ty.clone());
                self.store(program, func, Cell::Field(field.clone()), value)
            }
            // A library function, which stores one value in any number of elements.
            (ValueType::Pointer(ty), Place::Element(_, index)) if **index == Expr::any_index() => {
                self.copy(program, func, value);
                self.spread(ty, value)
            }
            (ValueType::Pointer(ty), _) => {
                self.store(program, func, Cell::Elements(ty.clone()), value)
            }
            (ValueType::Whole, Place::Deref(_) | Place::Part(..)) => self.has_untyped_stores = true,
            (ValueType::Int(IntType { bits: 8, .. }), Place::Deref(_)) => {
                self.stores_bytes |= !matches!(value, Expr::Int(_))
            }
            _ => {}
        }
    }

    /// The model of a function such as `std::fill`, which computes a value once for all its stores.
    fn library_loop(&mut self, model: &Loop) {
        Node::walk_iteration(model, &mut |node| {
            if let Node::Statement(Statement::Assign { target, value, .. }) = node
                && let (ValueType::Pointer(ty), None) = (&target.ty, target.place.variable())
            {
                self.spread(ty, value);
                if let Place::Field(_, field) = &target.place
                    && *value.unconverted() != Expr::Int(0)
                {
                    self.exposed_fields.insert(field.clone());
                }
            }
        })
    }

    fn store(&mut self, program: &Program, func: Func, cell: Cell, value: &Expr) {
        self.copy(program, func, value);
        self.stores.entry(cell).or_default().push(source_of(program, func, value));
    }

    /// Several cells may get this one value.
    fn spread(&mut self, ty: &ObjectType, value: &Expr) {
        if *value.unconverted() != Expr::Int(0) {
            self.exposed_types.insert(ty.clone());
        }
    }

    /// Counts the variables whose pointers may live on in `value`.
    fn copy(&mut self, program: &Program, func: Func, value: &Expr) {
        Node::Expr(value).walk(&mut |node| {
            if let Node::Place(Place::Variable(id)) = node {
                *self.copies.entry(program.var(func.unit, *id)).or_default() += 1;
            }
        });
    }

    fn is_fresh(&self, program: &Program, cell: &Cell, depth: u32) -> bool {
        const MAX_DEPTH: u32 = 8;
        if depth > MAX_DEPTH || matches!(cell, Cell::Variable(var) if !program.is_sealed(*var)) {
            return false;
        }
        let is_returned = matches!(cell, Cell::Result(_));
        let mut sources = self.stores.get(cell).into_iter().flatten();
        sources.all(|source| self.is_fresh_source(program, *source, is_returned, depth))
    }

    fn is_fresh_source(
        &self,
        program: &Program,

        source: PointerSource,
        is_returned: bool,
        depth: u32,
    ) -> bool {
        match source {
            PointerSource::Fresh => true,
            PointerSource::Result(callee) => {
                self.is_fresh(program, &Cell::Result(callee), depth + 1)
            }
            // A block handed on once, by a temporary or by a `return`, has still one holder.
            PointerSource::Variable(var) => {
                let handed_on = program.variable(var).storage == Storage::Temporary || is_returned;
                handed_on
                    && program.is_register(var)
                    && self.copies.get(&var) == Some(&1)
                    && self.is_fresh(program, &Cell::Variable(var), depth + 1)
            }
            PointerSource::Other => false,
        }
    }

    /// No other cell points to the same block as this global.
    pub fn in_variable(&self, var: Var) -> bool {
        self.unique.contains(&Cell::Variable(var))
    }

    /// The same for this field of any object.
    pub fn in_field(&self, field: &Arc<Field>) -> bool {
        self.unique.contains(&Cell::Field(field.clone()))
    }

    /// The same for any element that points to `target`.
    pub fn in_elements(&self, target: &ObjectType) -> bool {
        self.unique.contains(&Cell::Elements(target.clone()))
    }

    pub(super) fn holds_pointers(&self, field: &Arc<Field>) -> bool {
        self.field_types.contains_key(field)
    }

    /// The types of the elements, and the owners and names of the fields, that have unique blocks.
    pub(super) fn kinds_of_cell(&self) -> (BTreeSet<&ObjectType>, BTreeSet<(&str, &str)>) {
        let (mut elements, mut fields) = (BTreeSet::new(), BTreeSet::new());
        for cell in &self.unique {
            match cell {
                Cell::Elements(ty) => _ = elements.insert(ty),
                Cell::Field(field) => _ = fields.insert((&*field.owner, &*field.name)),
                Cell::Variable(_) | Cell::Result(_) => {}
            }
        }
        (elements, fields)
    }

    pub fn returns_new_block(&self, func: Func) -> bool {
        self.unique.contains(&Cell::Result(func))
    }
}

fn source_of(program: &Program, func: Func, value: &Expr) -> PointerSource {
    match value.unconverted() {
        Expr::Allocate(_) | Expr::Int(0) => PointerSource::Fresh,
        Expr::Load(access) => match access.place {
            Place::Variable(id) => PointerSource::Variable(program.var(func.unit, id)),
            _ => PointerSource::Other,
        },
        _ => PointerSource::Other,
    }
}
