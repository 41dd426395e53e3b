//! Chooses among overloads, and refuses where the choice is not plain.

use looplens_ir::Expr;

use super::conversions::constant;
use super::emit::{Repr, Val};
use super::functions::{Parameter, Special};
use super::types::{DeclId, Kind, Twin, Type};
use super::{Lower, Lowerer, unsupported};

/// How well an argument fits, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// It gains `const`, or an expiring value is not moved from.
    Qualified,
    Promoted,
    Converted,
    Constructed,
    /// One of the two types is not known.
    Unknown,
}

pub(super) struct Choice {
    pub decl: DeclId,
    pub is_exact: bool,
}

struct Candidate {
    decl: DeclId,
    fits: Vec<Fit>,
    /// The template that it is, or is an instance of.
    template: Option<DeclId>,
}

impl Lowerer<'_> {
    fn fit(&self, parameter: &Parameter, argument: &Val) -> Option<Fit> {
        let (wanted, given) = (parameter.ty.referent(), &argument.ty);
        let is_lvalue_only =
            parameter.ty.is_reference() && !wanted.is_const && !parameter.takes_expiring;
        let is_unknown = |ty: &Type| ty.contains(&|kind| matches!(kind, Kind::Unknown(_)));
        if is_unknown(wanted) || is_unknown(given) {
            return Some(Fit::Unknown);
        }
        // `nullptr`, `NULL` and `(void *)0` look alike here, and choose differently.
        let is_null = given.target().is_some_and(|target| target.kind == Kind::Void)
            && matches!(argument.repr, Repr::Value(Expr::Int(0)));
        if is_null && wanted.is_scalar() {
            return Some(Fit::Unknown);
        }
        if is_lvalue_only && (argument.is_expiring || given.is_const)
            || parameter.takes_expiring && !argument.is_expiring && wanted.kind == given.kind
        {
            return None;
        }
        let passed = if matches!(wanted.kind, Kind::Array(..)) {
            given.unqualified()
        } else {
            given.decayed()
        };
        Some(match (&wanted.kind, &passed.kind) {
            (a @ Kind::Int(_), b)
                if passed.is_arithmetic()
                    && !wanted.twin.is_same(&passed.twin)
                    && (a == b || !is_lvalue_only) =>
            {
                match &wanted.twin {
                    // Not every expression keeps its twin, so such a parameter is not ruled out.
                    Twin::Enumeration(_) => Fit::Unknown,
                    Twin::LongLong if a == b => Fit::Unknown,
                    _ if passed.is_enumeration() && *a == passed.promoted().kind => Fit::Promoted,
                    _ => Fit::Converted,
                }
            }
            (a, b) if a == b => {
                let is_qualified = parameter.ty.is_reference()
                    && wanted.is_const
                    && (!given.is_const || argument.is_expiring);
                if is_qualified { Fit::Qualified } else { Fit::Exact }
            }
            (Kind::Class(base), Kind::Class(class)) if self.derives(*class, *base) => {
                Fit::Converted
            }
            _ if is_lvalue_only => return None,
            (Kind::Pointer(a), Kind::Pointer(b)) | (Kind::Iterator(a), Kind::Iterator(b))
                if self.key(a) == self.key(b) =>
            {
                (a.is_const >= b.is_const).then_some(Fit::Qualified)?
            }
            (Kind::Pointer(a), Kind::Pointer(b)) => match (&a.kind, &b.kind) {
                (Kind::Class(base), Kind::Class(class)) => {
                    self.derives(*class, *base).then_some(Fit::Converted)?
                }
                _ => (a.kind == Kind::Void || b.kind == Kind::Void).then_some(Fit::Converted)?,
            },
            (Kind::Pointer(_), Kind::Int(_)) => {
                matches!(&argument.repr, Repr::Value(value) if constant(value) == Some(0))
                    .then_some(Fit::Converted)?
            }
            (Kind::Bool, Kind::Pointer(_)) => Fit::Converted,
            (a, b)
                if *a == passed.promoted().kind && passed.is_arithmetic()
                    || (a, b) == (&Kind::Float(64), &Kind::Float(32)) =>
            {
                Fit::Promoted
            }
            _ if wanted.is_arithmetic() && passed.is_arithmetic() => Fit::Converted,
            (Kind::String, Kind::Pointer(_)) => Fit::Constructed,
            (Kind::Class(class), _) if self.classes[class.0].is_plain => Fit::Constructed,
            (Kind::Class(class), _) => {
                let takes_one = |decl: &DeclId| {
                    let parameters = &self.decls[decl.0].parameters;
                    let takes = |first: &Parameter| {
                        first.ty.is_deduced()
                            || first.ty.referent().kind == passed.kind
                            || first.ty.referent().is_arithmetic() && passed.is_arithmetic()
                    };
                    parameters.first().is_some_and(takes)
                        && parameters[1..].iter().all(|rest| rest.default.is_some())
                };
                self.classes[class.0]
                    .constructors
                    .iter()
                    .any(takes_one)
                    .then_some(Fit::Constructed)?
            }
            _ => return None,
        })
    }

    /// `None` if no candidate takes these arguments.
    pub(super) fn choose(
        &mut self,
        decls: &[DeclId],
        object: Option<&Val>,
        explicit: &[Type],
        arguments: &[Val],
    ) -> Lower<Option<Choice>> {
        if !self.is_cpp {
            return Ok(decls.first().map(|decl| Choice { decl: *decl, is_exact: true }));
        }
        let mut candidates = Vec::new();
        for id in decls {
            let written = &self.decls[id.0];
            let needed = written
                .parameters
                .iter()
                .take_while(|parameter| parameter.default.is_none())
                .count();
            if arguments.len() < needed
                || arguments.len() > written.parameters.len() && !written.is_variadic
            {
                continue;
            }
            let template = written.template.is_some().then_some(*id);
            let Some(id) = self.instantiate(*id, explicit, arguments) else {
                // Deduction is incomplete here, so the template may be what the compiler picks.
                let may_fit = |(parameter, argument): (&Parameter, &Val)| {
                    !argument.ty.is_arithmetic()
                        || !matches!(
                            parameter.ty.referent().kind,
                            Kind::Pattern(..) | Kind::Vector(_)
                        )
                };
                if self.decls[id.0].parameters.iter().zip(arguments).all(may_fit) {
                    candidates.push(Candidate { decl: *id, fits: vec![Fit::Unknown], template });
                }
                continue;
            };
            let decl = &self.decls[id.0];
            let object_fit = match object.filter(|_| decl.receiver.is_some()) {
                Some(object) if object.ty.is_const != decl.is_const => {
                    decl.is_const.then_some(Fit::Qualified)
                }
                _ => Some(Fit::Exact),
            };
            let fits = arguments.iter().enumerate().map(|(position, argument)| {
                let Some(parameter) = decl.parameters.get(position) else {
                    return Some(Fit::Unknown);
                };
                let written = template.and_then(|it| self.decls[it.0].parameters.get(position));
                if !written.is_some_and(|it| it.ty.is_deduced()) {
                    return self.fit(parameter, argument);
                }
                // One instance serves all twins.
                let ty = Type { twin: parameter.ty.referent().twin.clone(), ..argument.ty.clone() };
                self.fit(parameter, &Val { ty, ..argument.clone() })
            });
            candidates.extend(
                fits.chain([object_fit]).collect::<Option<_>>().map(|fits| Candidate {
                    decl: id,
                    fits,
                    template,
                }),
            );
        }
        let wins_tie = |a: &Candidate, b: &Candidate| match (a.template, b.template) {
            (Some(a), Some(b)) => self.is_more_specialised(a, b),
            (a, b) => a.is_none() && b.is_some(),
        };
        let beats = |a: &Candidate, b: &Candidate| {
            a.decl == b.decl
                || !b.fits.contains(&Fit::Unknown)
                    && a.fits.iter().zip(&b.fits).all(|(a, b)| a <= b)
                    && (a.fits != b.fits || wins_tie(a, b))
        };
        match candidates.iter().find(|a| candidates.iter().all(|b| beats(a, b))) {
            Some(best)
                if self.decls[best.decl.0].template.is_none()
                    && self.decls[best.decl.0].special != Special::Deleted =>
            {
                Ok(Some(Choice {
                    decl: best.decl,
                    is_exact: best.fits.iter().all(|fit| *fit <= Fit::Qualified),
                }))
            }
            _ if candidates.is_empty() => Ok(None),
            _ => unsupported(format!(
                "calls an overload of {}() that is not resolved",
                self.unit.function(self.decls[candidates[0].decl.0].id).name
            )),
        }
    }

    /// The templates take the same, but where `b` takes any type at all and `a` does not.
    fn is_more_specialised(&self, a: DeclId, b: DeclId) -> bool {
        let [a, b] =
            [a, b].map(|id| Vec::from_iter(self.decls[id.0].parameters.iter().map(|it| &it.ty)));
        let is_bare = |ty: &Type| matches!(ty.referent().kind, Kind::Parameter(_));
        let takes_any = |ty: &Type| {
            let uses = b.iter().filter(|it| it.contains(&|kind| *kind == ty.referent().kind));
            is_bare(ty) && uses.count() == 1
        };
        a.len() == b.len()
            && a != b
            && a.iter().zip(&b).all(|(a, b)| a == b || takes_any(b) && !is_bare(a))
    }
}
