//! Reads, writes, borrows and temporaries.

use std::rc::Rc;

use looplens_ir::{
    Access, Expr, Node as IrNode, Place, ReductionOp, Statement, Storage, ValueType, VariableId,
};

use super::Lowerer;
use super::value::{Location, Value, Via, View, both, less};
use crate::rust::syntax::Node;
use crate::rust::types::{Bounds, Class, Kind, Ty};

impl<'a> Lowerer<'a> {
    pub(super) fn type_of(&self, value: &Value<'a>) -> Ty {
        let ty = match value {
            Value::Record(Ty { kind: Kind::Tuple, .. }, parts) => {
                Ty::new(Kind::Tuple, parts.iter().map(|(_, part)| self.type_of(part)))
            }
            Value::Computed(_, ty) | Value::Place(Location { ty, .. }) | Value::Record(ty, _) => {
                ty.clone()
            }
            Value::Slice(view) => Ty::new(Kind::Slice, [view.element.clone()]),
            Value::Borrow(target, mutable) => self.type_of(target).reference(*mutable),
            Value::Closure(_) => {
                Kind::Abstract(Rc::new(Bounds { name: "a closure".into(), ..Bounds::default() }))
                    .into()
            }
            Value::Stream(stream) => self.stream_type(stream),
        };
        self.inference.resolve(&ty)
    }

    pub(super) fn unify(&mut self, value: &Value<'a>, ty: &Ty) {
        self.inference.unify(&self.type_of(value), ty);
    }

    pub(super) fn access(&self, location: &Location<'a>) -> Access {
        let node = location.via.node;
        Access {
            place: location.place.clone(),
            ty: self.inference.resolve(&location.ty).value_type(),
            site: self.site(node),
            text: node.summary().trim_start_matches("&mut ").into(),
        }
    }

    pub(super) fn load(&self, location: &Location<'a>) -> Expr {
        Expr::load(self.access(location))
    }

    /// Declares a variable, with no value yet.
    pub(super) fn declare(&mut self, ty: Ty, storage: Storage, node: &'a Node) -> Location<'a> {
        let value_type = self.inference.resolve(&ty).value_type();
        let id = self.variable(&node.summary(), value_type, storage, node);
        self.emit(Statement::Declare(id));
        Location { place: Place::Variable(id), ty, via: Via { node, mutable: true, mention: None } }
    }

    pub(super) fn temporary(&mut self, value: Expr, ty: Ty, node: &'a Node) -> Location<'a> {
        let location = self.declare(ty, Storage::Temporary, node);
        self.initialise(&location, value);
        location
    }

    pub(super) fn initialise(&mut self, location: &Location<'a>, value: Expr) {
        let target = self.access(location);
        self.emit(Statement::Assign { site: target.site, target, value });
    }

    pub(super) fn assign(&mut self, location: &Location<'a>, value: Expr, statement: &'a Node) {
        self.note_mutation(location.via);
        let (target, site) = (self.access(location), self.site(statement));
        self.emit(Statement::Assign { target, value, site });
    }

    pub(super) fn accumulate(
        &mut self,
        to: &Location<'a>,
        op: ReductionOp,
        value: Expr,
        at: &Node,
    ) {
        self.note_mutation(to.via);
        let (target, site) = (self.access(to), self.site(at));
        self.emit(Statement::Accumulate { target, op, value, site });
    }

    /// Gives the place some new value that depends on its old one.
    pub(super) fn modify(&mut self, location: &Location<'a>) {
        let value = Expr::Unknown(self.access(location).ty, vec![self.load(location)]);
        self.assign(location, value, location.via.node);
    }

    /// The integer as it is now, whatever later statements do.
    pub(super) fn settle(&mut self, integer: Expr, ty: Ty, node: &'a Node) -> Expr {
        if self.is_settled(&integer) {
            return integer;
        }
        let ty = if self.inference.resolve(&ty).is_scalar() { ty } else { Kind::Int("i64").into() };
        let location = self.temporary(integer, ty, node);
        self.mark_constant(&location);
        self.load(&location)
    }

    pub(super) fn mark_constant(&mut self, location: &Location<'a>) {
        if let Place::Variable(VariableId(id)) = location.place {
            self.unit.variables[id as usize].is_constant = true;
        }
    }

    fn is_settled(&self, expr: &Expr) -> bool {
        let mut is_settled = true;
        IrNode::Expr(expr).walk(&mut |node| match node {
            IrNode::Place(Place::Variable(id)) => {
                let is_counter = self.pass.open_loops.iter().any(|(first, _)| first == id);
                is_settled &= is_counter || self.unit.variable(*id).is_constant;
            }
            IrNode::Place(_) | IrNode::Expr(Expr::Unknown(..)) => is_settled = false,
            _ => {}
        });
        is_settled
    }

    /// Copies or moves out of a place. A stored reference is borrowed again.
    pub(super) fn read(&mut self, value: Value<'a>) -> Value<'a> {
        let Value::Place(location) = value else { return value };
        let ty = self.inference.resolve(&location.ty);
        match ty.kind {
            Kind::Ref(mutable) => {
                let mut target = location.target(ty.arg(0));
                target.via.mutable = mutable;
                Value::Borrow(Rc::new(Value::Place(target)), mutable)
            }
            _ => Value::Computed(self.load(&location), ty),
        }
    }

    /// Does the reads of a value now, so that it can be kept and used any number of times.
    pub(super) fn hold(&mut self, value: Value<'a>, node: &'a Node) -> Value<'a> {
        match self.read(value) {
            Value::Computed(expr, ty) if ty.is_scalar() || ty.kind == Kind::Never => {
                Value::Computed(self.settle(expr, ty.clone(), node), ty)
            }
            Value::Computed(expr, ty) => Value::Place(self.temporary(expr, ty, node)),
            Value::Record(ty, fields) => {
                let held = fields.iter().cloned().map(|(name, part)| (name, self.hold(part, node)));
                Value::Record(ty, held.collect())
            }
            other => other,
        }
    }

    /// The value in memory, where it was not there already.
    pub(super) fn locate(&mut self, value: Value<'a>, node: &'a Node) -> Location<'a> {
        if let Value::Place(location) = value {
            return location;
        }
        let (expr, ty) = self.release(value, node);
        self.temporary(expr, ty, node)
    }

    pub(super) fn borrow(&mut self, value: Value<'a>, mutable: bool, node: &'a Node) -> Value<'a> {
        let target = match value {
            Value::Computed(..) => Value::Place(self.locate(value, node)),
            Value::Record(..) if mutable => Value::Place(self.locate(value, node)),
            Value::Record(..) => self.hold(value, node),
            other => other,
        };
        if mutable {
            target.via().inspect(|via| self.note_mutation(*via));
        }
        Value::Borrow(Rc::new(target), mutable)
    }

    /// Stops following a value: it accounts now for all that can later be done through it.
    pub(super) fn release(&mut self, value: Value<'a>, node: &'a Node) -> (Expr, Ty) {
        let ty = self.type_of(&value);
        let operands = match self.read(value) {
            Value::Computed(expr, _) => return (expr, ty),
            Value::Stream(stream) => return self.release_stream(&stream, node),
            Value::Record(_, fields) => {
                let (parts, types): (_, Vec<Ty>) =
                    fields.iter().map(|(_, part)| self.release(part.clone(), node)).unzip();
                let ty = if ty.kind == Kind::Tuple { Ty::new(Kind::Tuple, types) } else { ty };
                return (Expr::Unknown(ValueType::Whole, parts), ty);
            }
            Value::Closure(closure) => vec![self.call_any_times(&closure, None, node)],
            Value::Borrow(target, mutable) => self.touch(&target, mutable, node),
            place => self.touch(&place, false, node),
        };
        (Expr::Unknown(ValueType::Whole, operands), ty)
    }

    fn touch(&mut self, target: &Value<'a>, mutable: bool, node: &'a Node) -> Vec<Expr> {
        match target {
            Value::Place(location) if mutable => self.modify(location),
            Value::Place(location) => self.emit(Statement::Evaluate(self.load(location))),
            Value::Slice(view) => self.touch_elements(view, mutable),
            Value::Borrow(inner, is_mut) => return self.touch(inner, mutable && *is_mut, node),
            other => return vec![self.release(other.clone(), node).0],
        }
        Vec::new()
    }

    fn touch_elements(&mut self, view: &View<'a>, mutable: bool) {
        let index = self.settle(Expr::any_index(), Ty::unknown(), view.via.node);
        let inside =
            both(less(Expr::Int(-1), index.clone()), less(index.clone(), view.length.clone()));
        let element = Value::Place(view.element(index));
        self.when(inside, |this| drop(this.touch(&element, mutable, view.via.node)));
    }

    pub(super) fn discard(&mut self, value: Value<'a>, node: &'a Node) {
        match self.release(value, node).0 {
            Expr::Int(_) | Expr::Literal(_) => {}
            Expr::Unknown(_, operands) if operands.is_empty() => {}
            expr => self.emit(Statement::Evaluate(expr)),
        }
    }

    /// A number or a truth value, through any references to it.
    pub(super) fn scalar(&mut self, value: Value<'a>, node: &'a Node) -> (Expr, Ty) {
        let value = self.peel(value, node);
        self.release(value, node)
    }

    /// A variable for the value of a construct with several ends.
    pub(super) fn slot(&mut self, node: &'a Node, role: &str) -> Location<'a> {
        let ty = Kind::Infer(self.context_of(node, role), Class::Any).into();
        self.declare(ty, Storage::Temporary, node)
    }

    /// The slot's value, once all its ends have been seen.
    pub(super) fn filled(&self, slot: Location<'a>) -> Value<'a> {
        Value::Place(Location { ty: self.inference.resolve(&slot.ty), ..slot })
    }

    pub(super) fn fill(&mut self, slot: &Location<'a>, value: Value<'a>) {
        let (expr, ty) = self.release(value, slot.via.node);
        if ty.kind != Kind::Never {
            self.inference.widen(&slot.ty, &ty);
            self.initialise(slot, expr);
        }
    }
}
