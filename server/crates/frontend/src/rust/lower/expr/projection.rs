//! Dereferences, fields and indices.

use looplens_ir::{Expr, Observed, Place};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{IterKind, Lvalue, MethodCall, SliceView, Val, subtract};
use crate::rust::resolve::{KEY_TRAITS, Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax};

impl<'a> Lowerer<'a> {
    /// The value behind all references.
    pub fn peel(&mut self, mut value: Val<'a>, node: &'a Ast) -> Val<'a> {
        while self.type_of(&value).is_reference() {
            value = self.deref(value, false, node);
        }
        value
    }

    /// `mutable` picks `DerefMut` where the user has written one.
    pub fn deref(&mut self, value: Val<'a>, mutable: bool, node: &'a Ast) -> Val<'a> {
        let ty = self.type_of(&value);
        if let Val::Borrow(target, is_mutable) = value {
            return (*target).clone().reached(&|via| via.mutable &= is_mutable);
        }
        let Some(target) = self.types.deref_type(&ty) else {
            return match ty.kind {
                TyKind::RawPointer => {
                    self.discard(value, node);
                    self.opaque(format!("follows the raw pointer in {}", node.summary()), node)
                }
                _ => {
                    self.note_unseen_deref(&ty, node);
                    self.part_of(value, node)
                }
            };
        };
        if self.types.is_own(&ty) {
            let name = if mutable { "deref_mut" } else { "deref" };
            let reference = self.call_operator(MethodCall::bare(value, name, node));
            return self.deref(reference, mutable, node);
        }
        if matches!(ty.kind, TyKind::Array(_)) || self.types.is_named(&ty, "Vec") {
            return self.view(value.clone(), node).map_or(value, Val::Slice);
        }
        self.note_forced(&ty, node);
        let mut target = self.locate(value, node).target(target);
        if let TyKind::Ref(is_mutable) = ty.kind {
            target.via.mutable = is_mutable;
        }
        Val::Place(target)
    }

    fn note_unseen_deref(&mut self, ty: &Ty, node: &'a Ast) {
        if ty.is_unknown()
            || ty.is_abstract()
            || matches!(ty.kind, TyKind::Foreign(_))
            || self.types.is_own(ty)
        {
            self.call_implicit(ty, &["Deref", "DerefMut"], node);
        }
    }

    /// Some part of a value whose type cannot be seen.
    fn part_of(&mut self, value: Val<'a>, node: &'a Ast) -> Val<'a> {
        let whole = self.locate(value, node);
        let why = format!("the type of {} cannot be seen", whole.via.node.summary());
        let ty = self.fresh(node, "part");
        Val::Place(Lvalue { place: whole.place.part(why), ty, ..whole })
    }

    /// The elements of a slice, an array, a `Vec` or a `VecDeque`.
    pub fn view(&mut self, value: Val<'a>, node: &'a Ast) -> Option<SliceView<'a>> {
        let ty = self.type_of(&value);
        let lvalue = match value {
            Val::Slice(view) => return Some(view),
            _ if self.types.is_sequence(&ty) => self.locate(value, node),
            _ => return None,
        };
        let (array, length) = match ty.kind {
            TyKind::Array(Some(length)) => (lvalue.place.clone(), Expr::Int(length.into())),
            TyKind::Array(None) => {
                let length = Expr::Unknown(Ty::usize().value_type(), Vec::new());
                (lvalue.place.clone(), self.settle(length, Ty::usize(), node))
            }
            _ => {
                let length = self.load(&lvalue.field("len()", Ty::usize()));
                (lvalue.target(Ty::unknown()).place, length)
            }
        };
        let first = Expr::AddressOf(Box::new(Place::element(array, Expr::Int(0))));
        Some(SliceView { first, length, element: ty.arg(0), via: lvalue.via })
    }

    /// Dereferences until the type passes the test. If it never would, the value is left as it is.
    pub fn deref_until(
        &mut self,
        value: &mut Val<'a>,
        mutable: bool,
        node: &'a Ast,
        test: impl Fn(&Ty) -> bool,
    ) -> bool {
        let steps = self.types.autoderef(self.type_of(value)).position(|ty| test(&ty));
        for _ in 0..steps.unwrap_or(0) {
            *value = self.deref(value.clone(), mutable, node);
        }
        steps.is_some()
    }

    pub fn field(
        &mut self,
        mut base: Val<'a>,
        name: &str,
        mutable: bool,
        node: &'a Ast,
    ) -> Val<'a> {
        let types = self.types;
        if !self.deref_until(&mut base, mutable, node, |ty| types.field_type(ty, name).is_some()) {
            let base = self.peel(base, node);
            return self.part_of(base, node);
        }
        let ty = self.type_of(&base);
        if let Val::Record(_, fields) = self.hold_record(base.clone(), node)
            && let Some((_, part)) = fields.iter().find(|(field, _)| field == name)
        {
            return part.clone();
        }
        let field_type = self.types.field_type(&ty, name).unwrap_or_else(Ty::unknown);
        let whole = self.locate(base, node);
        if matches!(ty.kind, TyKind::Adt(adt) if self.items[adt].node.kind == Syntax::UnionItem) {
            let place = whole.place.part("the fields of a union share their bytes");
            return Val::Place(Lvalue { place, ty: field_type, via: whole.via });
        }
        Val::Place(whole.field_of(self.types.approximate_size(&ty, 0), name, field_type))
    }

    pub fn index(
        &mut self,
        mut base: Val<'a>,
        index: Val<'a>,
        mutable: bool,
        node: &'a Ast,
    ) -> Val<'a> {
        let types = self.types;
        let is_indexed =
            |ty: &Ty| types.is_sequence(ty) || types.method_result(ty, "index").is_some();
        if !self.deref_until(&mut base, mutable, node, is_indexed) {
            return self.index_other(base, index, node);
        }
        let is_own_index = self.types.is_own(&self.type_of(&index));
        let Some(view) = (!is_own_index).then(|| self.view(base.clone(), node)).flatten() else {
            let name = if mutable { "index_mut" } else { "index" };
            let call = MethodCall { receiver: base, name, arguments: vec![index], node };
            let reference = self.call_operator(call);
            return self.deref(reference, mutable, node);
        };
        let index_type = self.type_of(&index);
        if matches!(self.types.standard_name(&index_type), Some("Range" | "RangeInclusive")) {
            return self.subslice(&view, index, node);
        }
        self.inference.unify(&index_type, &Ty::usize());
        let (index, _) = self.scalar(index, node);
        let is_counted = self.loops.bounds_of(&index).any(|bound| *bound == view.length);
        let is_fixed = matches!((&index, &view.length), (Expr::Int(_), Expr::Int(_)));
        if !is_counted && !is_fixed {
            self.may_panic(node);
        }
        self.note_iterators_in(&view.element, node);
        let index = self.settle(index, Ty::usize(), node);
        if view.via.mutable {
            self.observe(Observed::Subscript, &index, node.parts().nth(1));
        }
        Val::Place(view.element(index))
    }

    fn subslice(&mut self, view: &SliceView<'a>, range: Val<'a>, node: &'a Ast) -> Val<'a> {
        self.may_panic(node);
        self.inference.unify(&self.type_of(&range).arg(0), &Ty::usize());
        let range = self.iter_of(range, node);
        let (start, end) = match &range.kind {
            IterKind::Range { start, end, .. } => (start.clone(), end.clone()),
            _ => (Expr::Int(0), None),
        };
        let length = subtract(end.unwrap_or_else(|| view.length.clone()), start.clone());
        let length = self.settle(length, Ty::usize(), node);
        Val::Slice(SliceView { first: view.pointer(start), length, ..view.clone() })
    }

    fn index_other(&mut self, base: Val<'a>, index: Val<'a>, node: &'a Ast) -> Val<'a> {
        self.may_panic(node);
        let base = self.peel(base, node);
        let ty = self.type_of(&base);
        let sought = self.type_of(&index).peeled();
        self.discard(index, node);
        let part = self.part_of(base, node);
        match self.types.standard_name(&ty) {
            Some("HashMap" | "BTreeMap") => {
                self.call_implicit(&ty.arg(0), &KEY_TRAITS, node);
                self.unify(&part, &ty.arg(1));
                if sought.is_int() {
                    self.inference.unify(&sought, &ty.arg(0));
                }
            }
            _ if ty.kind == TyKind::Str || self.types.is_named(&ty, "String") => {
                self.unify(&part, &TyKind::Str.into());
            }
            _ => {
                self.assume(format!("the indexing in {} has no side effects", node.summary()), node)
            }
        }
        part
    }
}
