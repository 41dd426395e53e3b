//! Dereferences, fields, indices and the coercions made of them.

use std::rc::Rc;

use looplens_ir::{Expr, IntType, Observed, Place, ValueType};

use super::Lowerer;
use super::stream::Flow;
use super::value::{Location, Value, View, subtract};
use crate::rust::infer::same_head;
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

/// Bounds a chain of `Deref` implementations.
pub(super) const MAX_DEREFS: usize = 8;

impl<'a> Lowerer<'a> {
    /// The value behind all references.
    pub(super) fn peel(&mut self, mut value: Value<'a>, node: &'a Node) -> Value<'a> {
        while matches!(self.type_of(&value).kind, Kind::Ref(_)) {
            value = self.deref(value, false, node);
        }
        value
    }

    /// What `*` gives for a type, without the coercion of an array to a slice.
    pub(super) fn deref_type(&self, ty: &Ty) -> Option<Ty> {
        match self.items.standard_name(ty) {
            _ if matches!(ty.kind, Kind::Ref(_)) || self.items.is_marked(ty, "pointer") => {
                Some(ty.arg(0))
            }
            Some("Vec") => Some(Ty::new(Kind::Slice, [ty.arg(0)])),
            Some("String") => Some(Kind::Str.into()),
            Some(_) => None,
            None if matches!(ty.kind, Kind::Array(_)) => Some(Ty::new(Kind::Slice, [ty.arg(0)])),
            None => self.method_result(ty, "deref").map(|target| target.arg(0)),
        }
    }

    /// `mutable` picks `DerefMut` where the user has written one.
    pub(super) fn deref(&mut self, value: Value<'a>, mutable: bool, node: &'a Node) -> Value<'a> {
        let ty = self.type_of(&value);
        if let Value::Borrow(target, is_mutable) = value {
            return (*target).clone().reached(&|via| via.mutable &= is_mutable);
        }
        let Some(target) = self.deref_type(&ty) else {
            return match ty.kind {
                Kind::RawPointer => {
                    self.discard(value, node);
                    self.opaque(format!("follows the raw pointer in {}", node.summary()), node)
                }
                _ => self.part_of(value, node),
            };
        };
        if matches!(ty.kind, Kind::Adt(adt) if self.items.library_name(adt).is_none()) {
            let name = if mutable { "deref_mut" } else { "deref" };
            let reference = self.call_method(value, name, Vec::new(), node);
            return self.deref(reference, mutable, node);
        }
        if matches!(ty.kind, Kind::Array(_)) || self.is_named(&ty, "Vec") {
            return self.view(value.clone(), node).map_or(value, Value::Slice);
        }
        let mut target = self.locate(value, node).target(target);
        if let Kind::Ref(is_mutable) = ty.kind {
            target.via.mutable = is_mutable;
        }
        Value::Place(target)
    }

    /// Some part of a value whose type cannot be seen.
    fn part_of(&mut self, value: Value<'a>, node: &'a Node) -> Value<'a> {
        let whole = self.locate(value, node);
        let why = format!("the type of {} cannot be seen", whole.via.node.summary());
        let ty = self.fresh(node, "part", Class::Any);
        Value::Place(Location { place: whole.place.part(why), ty, via: whole.via })
    }

    pub(super) fn is_sequence(&self, ty: &Ty) -> bool {
        matches!(ty.kind, Kind::Slice | Kind::Array(_))
            || matches!(self.items.standard_name(ty), Some("Vec" | "VecDeque"))
    }

    /// The elements of a slice, an array, a `Vec` or a `VecDeque`.
    pub(super) fn view(&mut self, value: Value<'a>, node: &'a Node) -> Option<View<'a>> {
        let ty = self.type_of(&value);
        let location = match value {
            Value::Slice(view) => return Some(view),
            _ if self.is_sequence(&ty) => self.locate(value, node),
            _ => return None,
        };
        let (array, length) = match ty.kind {
            Kind::Array(Some(length)) => (location.place.clone(), Expr::Int(length.into())),
            Kind::Array(None) => {
                let length = Expr::Unknown(Ty::usize().value_type(), Vec::new());
                (location.place.clone(), self.settle(length, Ty::usize(), node))
            }
            _ => {
                let length = self.load(&location.field("len()", Ty::usize()));
                (location.target(Ty::unknown()).place, length)
            }
        };
        let first = Expr::AddressOf(Box::new(Place::element(array, Expr::Int(0))));
        Some(View { first, length, element: ty.arg(0), via: location.via })
    }

    /// Dereferences until the type passes the test. Nothing is done if it never would.
    #[expect(clippy::result_large_err, reason = "the value is given back, and is no error")]
    pub(super) fn deref_until(
        &mut self,
        mut value: Value<'a>,
        mutable: bool,
        node: &'a Node,
        test: &dyn Fn(&Self, &Ty) -> bool,
    ) -> Result<Value<'a>, Value<'a>> {
        let types = std::iter::successors(Some(self.type_of(&value)), |ty| self.deref_type(ty));
        let Some(steps) = types.take(MAX_DEREFS).position(|ty| test(self, &ty)) else {
            return Err(value);
        };
        for _ in 0..steps {
            value = self.deref(value, mutable, node);
        }
        Ok(value)
    }

    pub(super) fn field(
        &mut self,
        base: Value<'a>,
        name: &str,
        mutable: bool,
        node: &'a Node,
    ) -> Value<'a> {
        let has_field = |this: &Self, ty: &Ty| this.field_type(ty, name).is_some();
        let base = match self.deref_until(base, mutable, node, &has_field) {
            Ok(base) => base,
            Err(base) => {
                let base = self.peel(base, node);
                return self.part_of(base, node);
            }
        };
        let ty = self.type_of(&base);
        if let Value::Record(_, fields) = self.hold_record(base.clone(), node)
            && let Some((_, part)) = fields.iter().find(|(field, _)| field == name)
        {
            return part.clone();
        }
        let field_type = self.field_type(&ty, name).unwrap_or_else(Ty::unknown);
        let whole = self.locate(base, node);
        if matches!(ty.kind, Kind::Adt(adt) if self.items.adts[adt].node.kind == "union_item") {
            let place = whole.place.part("the fields of a union share their bytes");
            return Value::Place(Location { place, ty: field_type, via: whole.via });
        }
        Value::Place(whole.field_of(self.approximate_size(&ty, 0), name, field_type))
    }

    /// The sum of the sizes of a type's parts, without padding.
    fn approximate_size(&self, ty: &Ty, depth: u32) -> Option<u64> {
        const MAX_DEPTH: u32 = 4;
        let size = |part: &Ty| self.approximate_size(part, depth + 1);
        match (&ty.kind, ty.value_type()) {
            (_, ValueType::Int(IntType { bits, .. }) | ValueType::Float { bits }) => {
                Some(u64::from(bits / 8))
            }
            (Kind::Bool, _) => Some(1),
            (Kind::Ref(_) | Kind::RawPointer, _) => Some(8),
            _ if depth == MAX_DEPTH => None,
            _ if matches!(self.items.standard_name(ty), Some("Vec" | "String")) => Some(24),
            (Kind::Array(length), _) => size(&ty.arg(0))?.checked_mul((*length)?),
            (Kind::Tuple, _) => {
                ty.args.iter().try_fold(0u64, |sum, part| sum.checked_add(size(part)?))
            }
            (Kind::Adt(adt), _) => {
                let fields = self.items.fields(*adt, None, &ty.args);
                let sum =
                    fields.iter().try_fold(0u64, |sum, (_, part)| sum.checked_add(size(part)?));
                sum.filter(|sum| *sum > 0)
            }
            _ => None,
        }
    }

    /// Does the reads of a record's parts, so that some of them can be dropped.
    pub(super) fn hold_record(&mut self, value: Value<'a>, node: &'a Node) -> Value<'a> {
        let Value::Record(ty, fields) = value else { return value };
        let held = fields.iter().cloned().map(|(name, part)| match part {
            Value::Place(_) => (name, part),
            _ => (name, self.hold(part, node)),
        });
        Value::Record(ty, held.collect())
    }

    fn field_type(&self, ty: &Ty, name: &str) -> Option<Ty> {
        match ty.kind {
            Kind::Tuple => ty.args.get(name.parse::<usize>().ok()?).cloned(),
            Kind::Adt(adt) => {
                let mut fields = self.items.fields(adt, None, &ty.args).into_iter();
                fields.find(|(field, _)| field == name).map(|(_, ty)| ty)
            }
            _ => None,
        }
    }

    pub(super) fn index(
        &mut self,
        base: Value<'a>,
        index: Value<'a>,
        mutable: bool,
        node: &'a Node,
    ) -> Value<'a> {
        let is_indexed = |this: &Self, ty: &Ty| {
            this.is_sequence(ty) || this.method_result(ty, "index").is_some()
        };
        let base = match self.deref_until(base, mutable, node, &is_indexed) {
            Ok(base) => base,
            Err(base) => return self.index_other(base, index, node),
        };
        let is_own_index = matches!(self.type_of(&index).kind,
            Kind::Adt(adt) if self.items.library_name(adt).is_none());
        let Some(view) = (!is_own_index).then(|| self.view(base.clone(), node)).flatten() else {
            let name = if mutable { "index_mut" } else { "index" };
            let reference = self.call_method(base, name, vec![index], node);
            return self.deref(reference, mutable, node);
        };
        let index_type = self.type_of(&index);
        if matches!(self.items.standard_name(&index_type), Some("Range" | "RangeInclusive")) {
            return self.subslice(&view, index, node);
        }
        self.inference.unify(&index_type, &Ty::usize());
        let (index, _) = self.scalar(index, node);
        let is_counted = self.pass.counters.contains(&(index.clone(), view.length.clone()));
        let is_fixed = matches!((&index, &view.length), (Expr::Int(_), Expr::Int(_)));
        if !is_counted && !is_fixed {
            self.may_panic(node);
        }
        self.note_iterators_in(&view.element, node);
        let index = self.settle(index, Ty::usize(), node);
        if view.via.mutable {
            self.observe(Observed::Subscript, &index, node.parts().nth(1));
        }
        Value::Place(view.element(index))
    }

    fn subslice(&mut self, view: &View<'a>, range: Value<'a>, node: &'a Node) -> Value<'a> {
        self.may_panic(node);
        self.inference.unify(&self.type_of(&range).arg(0), &Ty::usize());
        let range = self.stream_of(range, node);
        let (start, end) = match &range.flow {
            Flow::Range { start, end, .. } => (start.clone(), end.clone()),
            _ => (Expr::Int(0), None),
        };
        let length = subtract(end.unwrap_or_else(|| view.length.clone()), start.clone());
        let length = self.settle(length, Ty::usize(), node);
        Value::Slice(View { first: view.pointer(start), length, ..view.clone() })
    }

    fn index_other(&mut self, base: Value<'a>, index: Value<'a>, node: &'a Node) -> Value<'a> {
        self.may_panic(node);
        let base = self.peel(base, node);
        let ty = self.type_of(&base);
        self.discard(index, node);
        let part = self.part_of(base, node);
        match self.items.standard_name(&ty) {
            Some("HashMap" | "BTreeMap") => self.unify(&part, &ty.arg(1)),
            _ if ty.kind == Kind::Str || self.is_named(&ty, "String") => {
                self.unify(&part, &Kind::Str.into());
            }
            _ => {
                self.assume(format!("the indexing in {} has no side effects", node.summary()), node)
            }
        }
        part
    }

    /// Makes a value fit a declared type, as the compiler does for an argument or a `let`.
    pub(super) fn coerce(&mut self, value: Value<'a>, to: &Ty, node: &'a Node) -> Value<'a> {
        let to = self.inference.resolve(to);
        let from = self.type_of(&value);
        let Kind::Ref(mutable) = to.kind else {
            self.inference.unify(&from, &to);
            return value;
        };
        let target = to.arg(0);
        let is_open = target.is_unknown() || matches!(target.kind, Kind::Abstract(_));
        let referent = match from.kind {
            Kind::Ref(_) => self.deref(value, mutable, node),
            Kind::Never => return value,
            _ => return self.reborrow_unseen(value, &to, node),
        };
        let fits = |_: &Self, ty: &Ty| is_open || same_head(ty, &target);
        match self.deref_until(referent, mutable, node, &fits) {
            Ok(referent) => {
                self.unify(&referent, &target);
                if mutable {
                    referent.via().inspect(|via| self.note_mutation(*via));
                }
                Value::Borrow(Rc::new(referent), mutable)
            }
            Err(referent) => self.reborrow_unseen(referent, &to, node),
        }
    }

    fn reborrow_unseen(&mut self, value: Value<'a>, to: &Ty, node: &'a Node) -> Value<'a> {
        let borrowed = self.borrow(value, to.kind == Kind::Ref(true), node);
        let (expr, _) = self.release(borrowed, node);
        let holder = self.temporary(expr, to.clone(), node);
        self.read(Value::Place(holder))
    }
}
