//! Types that change where values meet: `&[T; 2]` becomes `&[T]`, `&Box<A>` becomes `&A`, and
//! `Box<A>` becomes `Box<dyn S>`.

use looplens_ir::syntax::rust::Coercion;

use super::TypeResolver;
use super::ty::{Ty, TyKind};

impl Ty {
    pub fn is_dyn(&self) -> bool {
        matches!(&self.kind, TyKind::Abstract(bounds) if bounds.name.starts_with("dyn "))
    }

    pub fn holds_dyn(&self) -> bool {
        self.any(&mut Ty::is_dyn)
    }
}

/// A value of another type can become one of this.
fn is_target(ty: &Ty) -> bool {
    let pointee = ty.arg(0);
    match &ty.kind {
        TyKind::Abstract(bounds) => bounds.name.starts_with("fn("),
        TyKind::Ref(_) => true,
        _ => pointee.is_dyn(),
    }
}

/// It has a target, or is generic over a type without a size and so may have one in a field.
fn holds_target(ty: &Ty) -> bool {
    ty.any(&mut |part| is_target(part) || matches!(part.kind, TyKind::Str | TyKind::Slice))
}

impl TypeResolver<'_> {
    pub fn coercion(&self, element: &Ty) -> Option<Coercion> {
        holds_target(element).then(|| Coercion {
            spelling: self.spelling(element).map(Into::into),
            is_nested: !is_target(element),
        })
    }

    /// The type, with `_` for each part that holds no target of a coercion.
    fn spelling(&self, ty: &Ty) -> Option<String> {
        if !holds_target(ty) {
            return Some("_".into());
        }
        let parts = |ty: &Ty| {
            Some(ty.args.iter().map(|it| self.spelling(it)).collect::<Option<Vec<_>>>()?.join(", "))
        };
        match (&ty.kind, &ty.arg(0).kind, self.standard_name(ty)) {
            _ if ty.holds_dyn() => None,
            (TyKind::Ref(false), TyKind::Str, _) => Some("&str".into()),
            (TyKind::Ref(false), TyKind::Slice, _) => Some(format!("&[{}]", parts(&ty.arg(0))?)),
            (TyKind::Ref(true), TyKind::Slice, _) => Some(format!("&mut [{}]", parts(&ty.arg(0))?)),
            (TyKind::Tuple, ..) if ty.args.len() > 1 => Some(format!("({})", parts(ty)?)),
            (.., Some(name @ ("Option" | "Vec"))) => Some(format!("{name}<{}>", parts(ty)?)),
            _ => None,
        }
    }
}
