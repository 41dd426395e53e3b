//! Reads, writes, borrows and temporaries.

use looplens_ir::{Access, Expr, Node, Place, ReductionOp, Statement, Storage};

use super::lowerer::Lowerer;
use super::value::{Lvalue, SliceView, Val, aggregate, both, less};
use crate::rust::resolve::{Ty, TyKind};
use crate::rust::syntax::Ast;

impl<'a> Lowerer<'a> {
    pub fn access(&self, lvalue: &Lvalue<'a>) -> Access {
        let node = lvalue.via.node;
        Access {
            place: lvalue.place.clone(),
            ty: self.inference.resolve(&lvalue.ty).value_type(),
            site: self.site(node),
            text: node.summary().trim_start_matches("&mut ").into(),
        }
    }

    pub fn load(&self, lvalue: &Lvalue<'a>) -> Expr {
        Expr::load(self.access(lvalue))
    }

    /// Declares a variable, with no value yet.
    pub fn declare(&mut self, ty: Ty, storage: Storage, node: &'a Ast) -> Lvalue<'a> {
        let value_type = self.inference.resolve(&ty).value_type();
        let id = self.ir.add_variable(&node.summary(), value_type, storage, self.site(node));
        self.emit(Statement::Declare(id));
        Lvalue::variable(id, ty, node, true)
    }

    pub fn temporary(&mut self, value: Expr, ty: Ty, node: &'a Ast) -> Lvalue<'a> {
        let lvalue = self.declare(ty, Storage::Temporary, node);
        self.initialise(&lvalue, value);
        lvalue
    }

    pub fn initialise(&mut self, lvalue: &Lvalue<'a>, value: Expr) {
        let target = self.access(lvalue);
        self.emit(Statement::Assign { site: target.site, target, value });
    }

    pub fn assign(&mut self, lvalue: &Lvalue<'a>, value: Expr, statement: &'a Ast) {
        self.mentions.note_mutation(lvalue.via);
        let (target, site) = (self.access(lvalue), self.site(statement));
        self.emit(Statement::Assign { target, value, site });
    }

    pub fn accumulate(&mut self, to: &Lvalue<'a>, op: ReductionOp, value: Expr, at: &Ast) {
        self.mentions.note_mutation(to.via);
        let (target, site) = (self.access(to), self.site(at));
        self.emit(Statement::Accumulate { target, op, value, site });
    }

    /// Gives the place some new value that depends on its old one.
    pub fn modify(&mut self, lvalue: &Lvalue<'a>) {
        let value = Expr::Unknown(self.access(lvalue).ty, vec![self.load(lvalue)]);
        self.assign(lvalue, value, lvalue.via.node);
    }

    /// The integer as it is now, whatever later statements do.
    pub fn settle(&mut self, integer: Expr, ty: Ty, node: &'a Ast) -> Expr {
        if self.is_settled(&integer) {
            return integer;
        }
        let ty =
            if self.inference.resolve(&ty).is_scalar() { ty } else { TyKind::Int("i64").into() };
        let lvalue = self.temporary(integer, ty, node);
        self.ir.newest_variable().1.is_constant = true;
        self.load(&lvalue)
    }

    fn is_settled(&self, expr: &Expr) -> bool {
        let mut is_settled = true;
        Node::Expr(expr).walk(&mut |node| match node {
            Node::Place(Place::Variable(id)) => {
                is_settled &= self.loops.is_counter(*id) || self.ir.variable(*id).is_constant;
            }
            Node::Place(_) | Node::Expr(Expr::Unknown(..)) => is_settled = false,
            _ => {}
        });
        is_settled
    }

    /// Copies or moves out of a place. A stored reference is borrowed again.
    pub fn read(&mut self, value: Val<'a>) -> Val<'a> {
        let Val::Place(lvalue) = value else { return value };
        let ty = self.inference.resolve(&lvalue.ty);
        match ty.kind {
            TyKind::Ref(mutable) => {
                let mut target = lvalue.target(ty.arg(0));
                target.via.mutable = mutable;
                Val::Place(target).borrowed(mutable)
            }
            _ => Val::Computed(self.load(&lvalue), ty),
        }
    }

    /// Does the reads of a value now, so that it can be kept and used any number of times.
    pub fn hold(&mut self, value: Val<'a>, node: &'a Ast) -> Val<'a> {
        match self.read(value) {
            Val::Computed(expr, ty) if ty.is_scalar() || ty.kind == TyKind::Never => {
                Val::Computed(self.settle(expr, ty.clone(), node), ty)
            }
            Val::Computed(expr, ty) => {
                self.note_held(&ty, node);
                Val::Place(self.temporary(expr, ty, node))
            }
            Val::Record(ty, fields) => {
                let held = fields.iter().cloned().map(|(name, part)| (name, self.hold(part, node)));
                Val::Record(ty, held.collect())
            }
            other => other,
        }
    }

    /// Does the reads of a record's parts, so that some of them can be dropped.
    pub fn hold_record(&mut self, value: Val<'a>, node: &'a Ast) -> Val<'a> {
        let Val::Record(ty, fields) = value else { return value };
        let held = fields.iter().cloned().map(|(name, part)| match part {
            Val::Place(_) => (name, part),
            _ => (name, self.hold(part, node)),
        });
        Val::Record(ty, held.collect())
    }

    /// The value in memory, where it was not there already.
    pub fn locate(&mut self, value: Val<'a>, node: &'a Ast) -> Lvalue<'a> {
        if let Val::Place(lvalue) = value {
            return lvalue;
        }
        let (expr, ty) = self.release(value, node);
        self.temporary(expr, ty, node)
    }

    pub fn borrow(&mut self, value: Val<'a>, mutable: bool, node: &'a Ast) -> Val<'a> {
        let target = match value {
            Val::Computed(..) => Val::Place(self.locate(value, node)),
            Val::Record(..) if mutable => Val::Place(self.locate(value, node)),
            Val::Record(..) => self.hold(value, node),
            other => other,
        };
        if mutable {
            self.mentions.note_mutation(target.via());
        }
        target.borrowed(mutable)
    }

    /// Stops following a value: it accounts now for all that can later be done through it.
    pub fn release(&mut self, value: Val<'a>, node: &'a Ast) -> (Expr, Ty) {
        let ty = self.type_of(&value);
        let operands = match self.read(value) {
            Val::Computed(expr, _) => {
                self.note_held(&ty, node);
                return (expr, ty);
            }
            Val::Iter(iter) => return self.release_iter(&iter, node),
            Val::Record(_, fields) => {
                let (parts, types): (_, Vec<Ty>) =
                    fields.iter().map(|(_, part)| self.release(part.clone(), node)).unzip();
                let ty = if ty.kind == TyKind::Tuple { Ty::tuple(types) } else { ty };
                return (aggregate(parts), ty);
            }
            Val::Closure(closure) => vec![self.call_any_times(&closure, None, node)],
            Val::Borrow(target, mutable) => self.touch(&target, mutable, node),
            place => self.touch(&place, false, node),
        };
        (aggregate(operands), ty)
    }

    /// The value as one whole, whose parts are no longer followed.
    pub fn collapse(&mut self, value: Val<'a>, node: &'a Ast) -> Val<'a> {
        let (expr, ty) = self.release(value, node);
        Val::Computed(expr, ty)
    }

    pub fn release_each(&mut self, values: Vec<Val<'a>>, node: &'a Ast) -> Vec<Expr> {
        values.into_iter().map(|value| self.release(value, node).0).collect()
    }

    /// Reads what a reference leads to, and writes it too if the reference is mutable.
    fn touch(&mut self, target: &Val<'a>, mutable: bool, node: &'a Ast) -> Vec<Expr> {
        match target {
            Val::Place(lvalue) if mutable => self.modify(lvalue),
            Val::Place(lvalue) => self.emit(Statement::Evaluate(self.load(lvalue))),
            Val::Slice(view) => self.touch_elements(view, mutable),
            Val::Borrow(inner, is_mut) => return self.touch(inner, mutable && *is_mut, node),
            other => return vec![self.release(other.clone(), node).0],
        }
        Vec::new()
    }

    fn touch_elements(&mut self, view: &SliceView<'a>, mutable: bool) {
        let index = self.settle(Expr::any_index(), Ty::unknown(), view.via.node);
        let inside =
            both(less(Expr::Int(-1), index.clone()), less(index.clone(), view.length.clone()));
        let element = Val::Place(view.element(index));
        self.when(inside, |this| drop(this.touch(&element, mutable, view.via.node)));
    }

    pub fn discard(&mut self, value: Val<'a>, node: &'a Ast) {
        match self.release(value, node).0 {
            Expr::Int(_) | Expr::Literal(_) => {}
            Expr::Unknown(_, operands) if operands.is_empty() => {}
            expr => self.emit(Statement::Evaluate(expr)),
        }
    }

    /// A number or a truth value, through any references to it.
    pub fn scalar(&mut self, value: Val<'a>, node: &'a Ast) -> (Expr, Ty) {
        let value = self.peel(value, node);
        self.release(value, node)
    }
}
