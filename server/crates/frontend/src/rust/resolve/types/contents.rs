//! What a value of a type holds: its fields, its size, and what it dereferences to.

use super::TypeResolver;
use super::annotations::TypeScope;
use super::infer::may_equal;
use super::ty::{Ty, TyKind};
use crate::rust::resolve::items::{AdtId, Def, Mark, ModuleId, NamedId};
use crate::rust::syntax::{Ast, Syntax};

/// Bounds a chain of `Deref` implementations.
const MAX_DEREFS: usize = 8;
/// Any more count as unknown.
const MAX_HELD_TYPES: usize = 200;

/// A struct, or an enum and the index of one of its variants.
pub type Constructor = (AdtId, Option<usize>);

/// In some builds, a `cfg` moves the fields of a tuple or the type's parameters, or gives a
/// variant other fields. `holder` is the variant, or the type itself.
fn has_rival_layout(adt: &Ast, holder: &Ast) -> bool {
    let is_twin = |it: &&Ast| {
        it.kind == Syntax::EnumVariant && it.field_text("name") == holder.field_text("name")
    };
    holder.field("body").is_some_and(|it| it.has_token("(") && it.has_condition())
        || adt.leftover().is_some()
        || adt
            .field("body")
            .is_some_and(|it| it.has_condition() && it.parts().filter(is_twin).count() > 1)
}

impl<'a> TypeResolver<'a> {
    /// What a path in an expression or a pattern builds. `annotated` reads a node as a type.
    pub fn constructor(
        &self,
        path: &'a Ast,
        module: ModuleId,
        annotated: impl Fn(Option<&'a Ast>) -> Ty,
    ) -> Option<Constructor> {
        let segments = path.segments();
        if let [Def::Variant(adt, index)] = self.items.resolve(module, &segments)[..] {
            return Some((adt, Some(index)));
        }
        let adt_of =
            |node| if let TyKind::Adt(adt) = annotated(node).kind { Some(adt) } else { None };
        let of_alias = adt_of(path.field("path"))
            .and_then(|adt| Some((adt, Some(self.items.variant(adt, segments.last()?)?))));
        of_alias.or_else(|| Some((adt_of(Some(path))?, None)))
    }

    /// The names and types of the fields of a struct, or of one variant of an enum.
    pub fn fields(&self, adt: AdtId, variant: Option<usize>, args: &[Ty]) -> Vec<(String, Ty)> {
        let item = &self.items[adt];
        let Some(mut scope) = TypeScope::of(item.module).inside(item, args) else {
            return Vec::new();
        };
        scope.generics.push(("Self", Ty::new(TyKind::Adt(adt), args.to_vec())));
        let holder = variant.map_or(Some(item.node), |index| item.node.list("body").nth(index));
        let fields = holder.into_iter().flat_map(|holder| holder.list("body")).enumerate();
        let field = |(index, node): (usize, &'a Ast)| match node.kind {
            Syntax::EnumVariant => None,
            Syntax::FieldDeclaration => Some((node.field_text("name").into(), node.field("type"))),
            _ => Some((index.to_string(), Some(node))),
        };
        let fields = fields.filter_map(field).map(|(name, ty)| (name, self.ty(ty, &scope)));
        let mut fields: Vec<(String, Ty)> = fields.collect();
        let body = holder.and_then(|it| it.field("body"));
        if item.rewriter.is_some() || holder.is_some_and(|it| has_rival_layout(item.node, it)) {
            fields.iter_mut().for_each(|(_, ty)| *ty = Ty::unknown());
        } else if body.is_some_and(Ast::has_condition) {
            // A `cfg` may give a field several types.
            let all = fields.clone();
            for (name, ty) in &mut fields {
                if all.iter().any(|other| other.0 == *name && other.1 != *ty) {
                    *ty = Ty::unknown();
                }
            }
        }
        fields
    }

    /// The constants and statics that a path may mean: those among `defs`, and those of `owner`.
    pub fn constants(&self, defs: &[Def], owner: &Ty, name: &str) -> Vec<NamedId> {
        let free =
            defs.iter().filter_map(|def| if let Def::Named(id) = def { Some(*id) } else { None });
        let associated = self.items.associated(name).iter().copied().filter(|id| {
            let holder = self.items[*id].owner.map(|holder| self.self_type(holder));
            !owner.is_unknown() && holder.is_some_and(|holder| may_equal(&holder, owner))
        });
        free.chain(associated).filter(|id| self.items[*id].node.kind != Syntax::TypeItem).collect()
    }

    pub fn field_type(&self, ty: &Ty, name: &str) -> Option<Ty> {
        match ty.kind {
            TyKind::Tuple => ty.args.get(name.parse::<usize>().ok()?).cloned(),
            TyKind::Adt(adt) => {
                let mut fields = self.fields(adt, None, &ty.args).into_iter();
                fields.find(|(field, _)| field == name).map(|(_, ty)| ty)
            }
            _ => None,
        }
    }

    /// Visits a type and each type that a value of it can hold. Where `visit` returns false, the
    /// contents of that type are passed over.
    pub fn walk_type(&self, ty: &Ty, visit: &mut dyn FnMut(&Ty) -> bool) {
        self.walk_once(ty, &mut Vec::new(), visit);
    }

    fn walk_once(&self, ty: &Ty, seen: &mut Vec<Ty>, visit: &mut dyn FnMut(&Ty) -> bool) {
        if seen.len() > MAX_HELD_TYPES && !seen.contains(ty) {
            visit(&Ty::unknown());
            return;
        }
        if seen.contains(ty) || !visit(ty) {
            return;
        }
        seen.push(ty.clone());
        ty.args.iter().for_each(|arg| self.walk_once(arg, seen, visit));
        if let TyKind::Adt(adt) = ty.kind {
            let variants =
                self.items[adt].node.list("body").filter(|n| n.kind == Syntax::EnumVariant);
            for variant in (0..variants.count()).map(Some).chain([None]) {
                for (_, field) in self.fields(adt, variant, &ty.args) {
                    self.walk_once(&field, seen, visit);
                }
            }
        }
    }

    /// The sum of the sizes of a type's parts, without padding.
    pub fn approximate_size(&self, ty: &Ty, depth: u32) -> Option<u64> {
        const MAX_DEPTH: u32 = 4;
        let size = |part: &Ty| self.approximate_size(part, depth + 1);
        let sum = |parts: &[Ty]| parts.iter().try_fold(0u64, |sum, it| sum.checked_add(size(it)?));
        match ty.kind {
            _ if ty.is_scalar() => ty.scalar_bytes(),
            TyKind::Ref(_) | TyKind::RawPointer => Some(8),
            _ if depth == MAX_DEPTH => None,
            _ if matches!(self.standard_name(ty), Some("Vec" | "String")) => Some(24),
            TyKind::Array(length) => size(&ty.arg(0))?.checked_mul(length?),
            TyKind::Tuple => sum(&ty.args),
            TyKind::Adt(adt) => {
                let fields = self.fields(adt, None, &ty.args).into_iter().map(|(_, part)| part);
                sum(&Vec::from_iter(fields)).filter(|sum| *sum > 0)
            }
            _ => None,
        }
    }

    /// What `*` gives for a type, without the coercion of an array to a slice.
    pub fn deref_type(&self, ty: &Ty) -> Option<Ty> {
        match self.standard_name(ty) {
            _ if ty.is_reference() || self.is_marked(ty, Mark::Pointer) => Some(ty.arg(0)),
            Some("Vec") => Some(ty.arg(0).slice()),
            Some("String") => Some(TyKind::Str.into()),
            Some(_) => None,
            None if matches!(ty.kind, TyKind::Array(_)) => Some(ty.arg(0).slice()),
            None => self.method_result(ty, "deref").map(|target| target.arg(0)),
        }
    }

    /// The type, and then each that one more dereference gives.
    pub fn autoderef(&self, ty: Ty) -> impl Iterator<Item = Ty> {
        std::iter::successors(Some(ty), |ty| self.deref_type(ty)).take(MAX_DEREFS)
    }
}
