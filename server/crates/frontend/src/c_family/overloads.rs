//! Chooses among overloads, and refuses where the choice is not plain.

use super::conversions::constant;
use super::emit::{Repr, Val};
use super::functions::{Parameter, Special};
use super::types::{DeclId, Kind, Type};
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
    is_template: bool,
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
            let is_template = written.template.is_some();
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
                    candidates.push(Candidate { decl: *id, fits: vec![Fit::Unknown], is_template });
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
                decl.parameters
                    .get(position)
                    .map_or(Some(Fit::Unknown), |parameter| self.fit(parameter, argument))
            });
            candidates.extend(
                fits.chain([object_fit]).collect::<Option<_>>().map(|fits| Candidate {
                    decl: id,
                    fits,
                    is_template,
                }),
            );
        }
        let beats = |a: &Candidate, b: &Candidate| {
            a.decl == b.decl
                || !b.fits.contains(&Fit::Unknown)
                    && a.fits.iter().zip(&b.fits).all(|(a, b)| a <= b)
                    && (a.fits != b.fits || b.is_template && !a.is_template)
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
}
