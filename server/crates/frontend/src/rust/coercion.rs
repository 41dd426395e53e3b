//! Types that change where values meet: `&[T; 2]` becomes `&[T]`, and `Box<A>` becomes `Box<dyn S>`.

use looplens_ir::syntax::rust::Coercion;

use super::infer::same_head;
use super::items::Items;
use super::types::{Kind, Ty};

impl Ty {
    pub fn is_dyn(&self) -> bool {
        matches!(&self.kind, Kind::Abstract(bounds) if bounds.name.starts_with("dyn "))
    }

    pub fn holds_dyn(&self) -> bool {
        self.any(&mut Ty::is_dyn)
    }

    /// The type of two branches or elements together. Where they differ, neither's may be taken.
    pub fn common(&self, other: &Ty) -> Ty {
        let is_open = |ty: &Ty| ty.is_unknown() || ty.is_scalar() || ty.kind == Kind::Iter;
        let is_unsized = |ty: &Ty| ty.is_dyn() || matches!(ty.kind, Kind::Slice | Kind::Str);
        let kind = match (&self.kind, &other.kind) {
            (Kind::Never, _) => return other.clone(),
            (_, Kind::Never) => return self.clone(),
            (Kind::Array(Some(a)), Kind::Array(Some(b))) if a != b => Kind::Slice,
            (Kind::Array(a), Kind::Array(b)) => Kind::Array(a.and(*b)),
            _ if same_head(self, other) && self.args.len() == other.args.len() => self.kind.clone(),
            _ if other.is_dyn() => return other.clone(),
            _ if is_unsized(self) => return self.clone(),
            _ if is_unsized(other) => return other.clone(),
            (Kind::Abstract(_), Kind::Abstract(_)) => return self.clone(),
            _ if self.is_unknown() || other.is_unknown() || is_open(self) && is_open(other) => {
                return self.clone();
            }
            _ => return Ty::unknown(),
        };
        Ty::new(kind, self.args.iter().zip(&*other.args).map(|(a, b)| a.common(b)))
    }
}

/// A value of another type can become one of this.
fn is_target(ty: &Ty) -> bool {
    let pointee = ty.arg(0);
    match &ty.kind {
        Kind::Abstract(bounds) => bounds.name.starts_with("fn("),
        Kind::Ref(_) if matches!(pointee.kind, Kind::Str | Kind::Slice) => true,
        _ => pointee.is_dyn(),
    }
}

impl Items<'_> {
    pub fn coercion(&self, element: &Ty) -> Option<Coercion> {
        element.any(&mut is_target).then(|| Coercion {
            spelling: self.spelling(element).map(Into::into),
            is_nested: !is_target(element),
        })
    }

    /// The type, with `_` for each part that holds no target of a coercion.
    fn spelling(&self, ty: &Ty) -> Option<String> {
        if !ty.any(&mut is_target) {
            return Some("_".into());
        }
        let parts = |ty: &Ty| {
            Some(ty.args.iter().map(|it| self.spelling(it)).collect::<Option<Vec<_>>>()?.join(", "))
        };
        match (&ty.kind, &ty.arg(0).kind, self.standard_name(ty)) {
            _ if ty.holds_dyn() => None,
            (Kind::Ref(false), Kind::Str, _) => Some("&str".into()),
            (Kind::Ref(false), Kind::Slice, _) => Some(format!("&[{}]", parts(&ty.arg(0))?)),
            (Kind::Ref(true), Kind::Slice, _) => Some(format!("&mut [{}]", parts(&ty.arg(0))?)),
            (Kind::Ref(false), ..) => Some(format!("&{}", parts(ty)?)),
            (Kind::Tuple, ..) if ty.args.len() > 1 => Some(format!("({})", parts(ty)?)),
            (.., Some(name @ ("Option" | "Vec"))) => Some(format!("{name}<{}>", parts(ty)?)),
            _ => None,
        }
    }
}
