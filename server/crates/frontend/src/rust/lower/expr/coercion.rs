//! Makes values fit the types that are declared for them.

use looplens_ir::{Expr, ValueType};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::Val;
use crate::rust::resolve::{Ty, TyKind, same_head};
use crate::rust::syntax::Ast;

impl<'a> Lowerer<'a> {
    /// Makes a value fit a declared type, as the compiler does for an argument or a `let`.
    pub fn coerce(&mut self, value: Val<'a>, to: &Ty, node: &'a Ast) -> Val<'a> {
        let to = self.inference.resolve(to);
        let from = self.type_of(&value);
        let TyKind::Ref(mutable) = to.kind else {
            self.inference.unify(&from, &to);
            return value;
        };
        let target = to.arg(0);
        let is_open = target.is_unknown() || target.is_abstract();
        let mut referent = match from.kind {
            TyKind::Ref(_) => self.deref(value, mutable, node),
            TyKind::Never => return value,
            _ => return self.reborrow_unseen(value, &to, node),
        };
        if !self.deref_until(&mut referent, mutable, node, |ty| is_open || same_head(ty, &target)) {
            return self.reborrow_unseen(referent, &to, node);
        }
        self.unify(&referent, &target);
        if mutable {
            self.mentions.note_mutation(referent.via());
        }
        referent.borrowed(mutable)
    }

    fn reborrow_unseen(&mut self, value: Val<'a>, to: &Ty, node: &'a Ast) -> Val<'a> {
        let borrowed = self.borrow(value, to.kind == TyKind::Ref(true), node);
        self.retype(borrowed, to.clone(), node)
    }

    /// Stops following a value, and goes on with a copy that has another type.
    fn retype(&mut self, value: Val<'a>, ty: Ty, node: &'a Ast) -> Val<'a> {
        let (expr, _) = self.release(value, node);
        let holder = self.temporary(expr, ty, node);
        self.read(Val::Place(holder))
    }

    /// Takes the declared type for a value, as after `Box<T>` becomes `Box<dyn Trait>`.
    pub fn with_type(&mut self, value: Val<'a>, declared: Ty, node: &'a Ast) -> Val<'a> {
        let value = self.erase(value, &declared, node);
        match self.read(value) {
            Val::Computed(expr, ty) if ty.is_unknown() => {
                Val::Computed(Expr::Unknown(declared.value_type(), vec![expr]), declared)
            }
            Val::Computed(expr, Ty { kind: known @ TyKind::Array(Some(_)), .. }) => {
                Val::Computed(expr, Ty::new(known, [declared.arg(0)]))
            }
            Val::Computed(expr, _) => Val::Computed(expr, declared),
            other => other,
        }
    }

    /// Forgets the type of a value that becomes a trait object, since another may take its place.
    pub fn erase(&mut self, value: Val<'a>, declared: &Ty, node: &'a Ast) -> Val<'a> {
        let (declared, own) = (self.inference.resolve(declared), self.type_of(&value));
        let changes =
            declared.holds_dyn() && own.common(&declared) != own && own.kind != TyKind::Never;
        if changes { self.retype(value, declared, node) } else { value }
    }

    pub fn cast(&mut self, node: &'a Ast) -> Val<'a> {
        let value = self.optional(node.field("value"));
        let to = self.annotated(node.field("type"));
        if to.is_reference() {
            let value = self.coerce(value, &to, node);
            return self.erase(value, &to, node);
        }
        let (expr, from) = self.release(value, node);
        let ValueType::Int(target) = to.value_type() else { return Val::derived(to, vec![expr]) };
        let (least, greatest) = target.range();
        let converted = match (from.value_type(), expr) {
            (_, Expr::Int(known)) if (least..=greatest).contains(&known) => Expr::Int(known),
            (ValueType::Int(source), expr) if source == target => expr,
            (source @ ValueType::Int(_), expr) => {
                Expr::Convert(source, to.wrapping(), Box::new(expr))
            }
            (_, expr) => return Val::derived(to, vec![expr]),
        };
        Val::Computed(converted, to)
    }
}
