//! How well one argument fits one parameter. A parameter is ruled out only where that is certain.

use std::cmp::Ordering;
use std::mem::discriminant;

use super::signatures::ParameterDecl;
use super::{CallArgument, SymbolTable};
use crate::c_family::types::{ClassId, DeclId, Kind, Nominal, Type};

/// The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Conversion {
    Exact,
    /// What a pointer leads to gains `const`.
    Qualified,
    Promoted,
    Converted,
    /// Between numbers of which one has an inexact type, so it may be any of those above.
    Numeric,
    /// By a constructor or a conversion operator.
    Constructed,
    /// It may be any of the others.
    Unknown,
}

#[derive(Clone)]
pub(super) struct Rank {
    pub conversion: Conversion,
    /// For a reference to the argument itself: it does not move what expires, and it adds `const`.
    pub looseness: Option<(bool, bool)>,
    /// The parameter is known to take the argument.
    pub is_sure: bool,
    /// The parameter's type, if the conversion is [`Conversion::Numeric`].
    number: Option<Type>,
}

impl Rank {
    /// How a reference binds counts only against another reference.
    /// An inexact number fits two parameters alike if they have one type, and else has no order.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let is_ordered = match (&self.number, &other.number) {
            (None, None) => true,
            (Some(own), Some(other)) => own.is_identical(other) && !own.is_inexact(),
            _ => self.conversion.max(other.conversion) == Conversion::Constructed,
        };
        let bindings = self.looseness.zip(other.looseness);
        let by_binding = bindings.map_or(Ordering::Equal, |(own, other)| own.cmp(&other));
        is_ordered.then(|| self.conversion.cmp(&other.conversion).then(by_binding))
    }
}

impl From<Conversion> for Rank {
    fn from(conversion: Conversion) -> Self {
        let is_sure = conversion < Conversion::Constructed;
        Self { conversion, looseness: None, is_sure, number: None }
    }
}

impl SymbolTable<'_> {
    /// The rank of a method's own object. `None` if the method cannot be called on it.
    pub(super) fn object_rank(&self, method: DeclId, object: &CallArgument) -> Option<Rank> {
        let (is_const, takes_expiring) =
            (self[method].is_const, self[method].takes_expiring_object);
        let fits = match takes_expiring {
            _ if self[method].receiver.is_none() => return Some(Conversion::Exact.into()),
            Some(takes) => takes == object.is_expiring || is_const && !takes,
            None => true,
        };
        let looseness =
            (takes_expiring == Some(!object.is_expiring), is_const != object.ty.is_const);
        let rank = Rank { looseness: Some(looseness), ..Conversion::Exact.into() };
        (fits && (is_const || !object.ty.is_const)).then_some(rank)
    }

    /// `None` if the parameter cannot take the argument.
    pub(super) fn rank(&self, parameter: &ParameterDecl, argument: &CallArgument) -> Option<Rank> {
        let (wanted, given) = (parameter.ty.referent(), &argument.ty);
        // `nullptr`, `NULL` and `(void *)0` look alike here, and choose differently.
        let is_null = argument.is_zero && given.target().is_some_and(|it| it.kind == Kind::Void);
        if wanted.has_unknown() || given.has_unknown() || is_null && wanted.is_scalar() {
            return Some(Conversion::Unknown.into());
        }
        let is_reference = parameter.ty.is_reference();
        let passed = if is_reference && matches!(wanted.kind, Kind::Array(..) | Kind::Function) {
            given.unqualified()
        } else {
            given.decayed()
        };
        let conversion = self.conversion(wanted, &passed, argument.is_zero)?;
        // An enumeration may be scoped, and then converts to nothing.
        let is_sure = match conversion {
            Conversion::Constructed => wanted.kind == Kind::String && passed.target().is_some(),
            _ => {
                conversion == Conversion::Exact
                    || conversion != Conversion::Unknown && !passed.is_enumeration()
            }
        };
        let is_numeric = conversion == Conversion::Numeric;
        let number = is_numeric.then(|| parameter.ty.unqualified());
        let mut rank = Rank { conversion, looseness: None, is_sure, number };
        if !is_reference {
            return Some(rank);
        }
        let derives = given.class().zip(wanted.class()).is_some_and(|(a, b)| self.derives(a, b));
        let is_direct = wanted.kind == given.kind || derives;
        let fits = match parameter.takes_expiring {
            _ if is_direct && given.is_const && !wanted.is_const => false,
            true => argument.is_expiring || !is_direct || conversion != Conversion::Exact,
            false if wanted.is_const => true,
            false if is_direct => !argument.is_expiring,
            false => is_numeric || conversion == Conversion::Unknown || self.converts_itself(given),
        };
        if conversion == Conversion::Exact {
            let is_moved = argument.is_expiring == parameter.takes_expiring;
            rank.looseness = Some((!is_moved, wanted.is_const != given.is_const));
        }
        rank.is_sure &= wanted.is_volatile == given.is_volatile && (!is_numeric || wanted.is_const);
        fits.then_some(rank)
    }

    fn conversion(&self, wanted: &Type, passed: &Type, is_zero: bool) -> Option<Conversion> {
        self.standard_conversion(wanted, passed, is_zero).or_else(|| {
            self.may_construct(wanted, passed, is_zero).then_some(Conversion::Constructed)
        })
    }

    fn standard_conversion(
        &self,
        wanted: &Type,
        passed: &Type,
        is_zero: bool,
    ) -> Option<Conversion> {
        let is_inexact = |ty: &Type| {
            let instance = ty.class().and_then(|class| self[class].instance_of.as_ref());
            ty.is_inexact() || instance.is_some_and(|it| it.1.iter().any(Type::is_inexact))
        };
        let is_in_doubt = is_inexact(wanted) || is_inexact(passed);
        Some(match (&wanted.kind, &passed.kind) {
            _ if is_in_doubt && wanted.is_arithmetic() && passed.is_arithmetic() => {
                if wanted.is_enumeration() { Conversion::Unknown } else { Conversion::Numeric }
            }
            (a, b) if is_in_doubt && discriminant(a) == discriminant(b) => Conversion::Unknown,
            _ if wanted.unqualified().is_identical(passed) => Conversion::Exact,
            (Kind::Stream, Kind::Stream) => Conversion::Exact,
            _ if wanted.is_arithmetic() && passed.is_arithmetic() => arithmetic(wanted, passed),
            (a, b) if a == b => Conversion::Unknown,
            (Kind::Class(base), Kind::Class(own)) if self.derives(*own, *base) => {
                Conversion::Converted
            }
            (Kind::Pointer(_) | Kind::Iterator(_), Kind::Pointer(_) | Kind::Iterator(_)) => {
                self.pointer_conversion(wanted, passed)?
            }
            (Kind::Pointer(_), Kind::Int(_)) if is_zero => Conversion::Converted,
            (Kind::Bool, Kind::Pointer(_)) => Conversion::Converted,
            // A string literal is an array, though it has a pointer's type here.
            (Kind::Array(..), Kind::Pointer(_)) => Conversion::Unknown,
            (Kind::Array(..), Kind::Array(..)) if self.key(wanted) == self.key(passed) => {
                Conversion::Qualified
            }
            _ => return None,
        })
    }

    fn pointer_conversion(&self, wanted: &Type, passed: &Type) -> Option<Conversion> {
        let (to, from) = (wanted.target()?, passed.target()?);
        let are_alike = discriminant(&wanted.kind) == discriminant(&passed.kind);
        let derives = from.class().zip(to.class()).is_some_and(|(a, b)| self.derives(a, b));
        let conversion = if are_alike && to.unqualified().is_identical(&from.unqualified()) {
            Conversion::Qualified
        } else if self.key(to) == self.key(from) {
            Conversion::Unknown
        } else if derives || to.kind == Kind::Void {
            if are_alike { Conversion::Converted } else { Conversion::Unknown }
        } else {
            // A model may give `void *` for any pointer, and a class may have a base that is not known.
            let is_vague =
                from.kind == Kind::Void || from.class().is_some_and(|it| !self[it].is_known);
            is_vague.then_some(Conversion::Unknown)?
        };
        // `stdout` passes for a string literal.
        (to.is_const || !from.is_const || conversion == Conversion::Unknown).then_some(conversion)
    }

    fn converts_itself(&self, ty: &Type) -> bool {
        ty.class().is_some_and(|class| self[class].has_conversions || !self[class].is_known)
    }

    /// A constructor or a conversion operator may make the one type of the other.
    fn may_construct(&self, wanted: &Type, passed: &Type, is_zero: bool) -> bool {
        match (&wanted.kind, &passed.kind) {
            _ if self.converts_itself(passed) => true,
            (Kind::Class(class), _) => self.is_made_from(*class, passed, is_zero),
            (Kind::String, Kind::Pointer(_)) | (Kind::Smart(_), Kind::Smart(_)) => true,
            (Kind::String | Kind::Smart(_), _) => is_zero,
            (Kind::Pointer(_) | Kind::Bool, Kind::Closure(_)) => true,
            (Kind::Pointer(target), Kind::Pointer(_)) => matches!(target.kind, Kind::Plain(_)),
            _ => false,
        }
    }

    fn is_made_from(&self, id: ClassId, passed: &Type, is_zero: bool) -> bool {
        let takes = |ty: &Type| {
            ty.is_deduced()
                || ty.has_unknown()
                || self.standard_conversion(ty, passed, is_zero).is_some()
        };
        let takes_one = |decl: &DeclId| match &self[*decl].parameters[..] {
            _ if self[*decl].is_explicit => false,
            [first, rest @ ..] => {
                takes(first.ty.referent()) && rest.iter().all(|it| it.default.is_some())
            }
            [] => self[*decl].is_variadic,
        };
        let class = &self[id];
        class.is_of_library
            || !class.is_known
            || class.has_unknown_makers
            || class.constructors.iter().any(takes_one)
    }
}

/// Between two numeric types that are not known to be identical.
fn arithmetic(wanted: &Type, passed: &Type) -> Conversion {
    let is_plain = |ty: &Type| matches!(ty.nominal, Nominal::Plain);
    match (&wanted.kind, &passed.kind) {
        // Not every expression keeps its nominal type, so such a parameter is not ruled out.
        _ if wanted.is_enumeration() => Conversion::Unknown,
        (a, b) if a == b && !is_plain(wanted) => Conversion::Unknown,
        (Kind::Float(64), Kind::Float(32)) => Conversion::Promoted,
        (a, _)
            if *a == passed.promoted().kind && is_plain(wanted) && is_plain(&passed.promoted()) =>
        {
            Conversion::Promoted
        }
        _ => Conversion::Converted,
    }
}
