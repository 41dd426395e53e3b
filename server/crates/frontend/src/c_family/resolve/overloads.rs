//! Chooses among the candidates for a call, or refuses where the choice is not plain.
//!
//! Each argument gets a [`Rank`] against each candidate. A candidate is chosen only if it beats all
//! the others: no worse in any argument, and better in one.
//!
//! | `f(1, 2.0f)` | `1` | `2.0f` |
//! |---|---|---|
//! | `f(int, double)` | exact | promoted |
//! | `f(long, double)` | converted | promoted |
//! | `f(long, float)` | converted | exact |
//!
//! Of the first two, the first is chosen. With the third as well, none is, and the call is refused.
//! A candidate with an unknown rank is never beaten, since it may be the compiler's choice. One that
//! the compiler may rule out, by a constraint or for want of a conversion, beats no other.

use std::cmp::Ordering;

use looplens_ir::OpaqueConstruct;

use super::ranks::{Conversion, Rank};
use super::scopes::{Entity, NameScopeId};
use super::signatures::{FunctionDecl, ParameterDecl, Special};
use super::{CallArgument, Resolver, SymbolTable};
use crate::c_family::models::declarations::ALLOCATORS;
use crate::c_family::types::{DeclId, Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// How the chosen function would fare against one of the library's, which is not among the candidates.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    /// It takes each argument as it is, and is written for those types.
    Best,
    /// The library's may take the arguments better.
    Beatable,
    /// An argument goes through a constructor.
    Constructed,
}

pub struct Overload {
    pub decl: DeclId,
    pub fit: Fit,
    /// The template that it is an instance of, or else the function itself.
    pub declared: DeclId,
    /// The other candidates that may take the arguments.
    pub beaten: Vec<DeclId>,
}

struct Candidate {
    decl: DeclId,
    declared: DeclId,
    /// That of a method's object comes first.
    ranks: Vec<Rank>,
}

impl Resolver<'_, '_> {
    /// `None` if no candidate takes these arguments. `object` is a method's `*this`.
    pub fn choose(
        &mut self,
        decls: &[DeclId],
        object: Option<&CallArgument>,
        explicit: &[Type],
        arguments: &[CallArgument],
    ) -> Result<Option<Overload>> {
        if !self.file.is_cpp {
            // The compiler may call an inline definition, or else the one in another file.
            let is_replaced = |id: &&DeclId| {
                self[**id].definition.is_some()
                    && self.file.headers.is_replaced(&self.name_of(**id))
            };
            if let Some(id) = decls.iter().find(is_replaced) {
                let why = ", which another file defines too";
                return unsupported(OpaqueConstruct::call(&self.name_of(*id), why));
            }
            let only =
                |&decl| Overload { decl, fit: Fit::Best, declared: decl, beaten: Vec::new() };
            return Ok(decls.first().map(only));
        }
        let candidates =
            decls.iter().filter_map(|id| self.candidate(*id, object, explicit, arguments));
        let candidates = Vec::from_iter(candidates);
        self.best_of(&candidates)
    }

    /// The same for an operator, whose first operand is the object of those that are members.
    pub fn choose_operator(
        &mut self,
        decls: &[DeclId],
        operands: &[CallArgument],
    ) -> Result<Option<Overload>> {
        let candidates = decls.iter().filter_map(|id| self.operator_candidate(*id, operands));
        let candidates = Vec::from_iter(candidates);
        self.best_of(&candidates)
    }

    /// C++20 may rewrite the comparison as a call of one of `rivals`, if that takes the operands
    /// better than `own` does. Without `own`, the library's operator is the one to beat.
    pub fn may_rewrite(
        &mut self,
        own: Option<DeclId>,
        rivals: &[DeclId],
        operands: &[CallArgument],
        is_reversed: bool,
    ) -> bool {
        let own = own.and_then(|id| self.operator_candidate(id, operands));
        let mut passed = operands.to_vec();
        passed.rotate_left(is_reversed.into());
        rivals.iter().any(|id| {
            let Some(mut rival) = self.operator_candidate(*id, &passed) else { return false };
            rival.ranks.rotate_left(is_reversed.into());
            let has = |conversion| rival.ranks.iter().any(|it| it.conversion == conversion);
            let Some(own) = &own else { return !has(Conversion::Constructed) };
            let orders = || rival.ranks.iter().zip(&own.ranks).map(|(a, b)| a.compare(b));
            rival.decl != own.decl
                && (has(Conversion::Unknown)
                    || !orders().any(|it| it == Some(Ordering::Greater))
                        && (orders().any(|it| it != Some(Ordering::Equal))
                            || self.wins_tie(&rival, own)))
        })
    }

    fn operator_candidate(&mut self, id: DeclId, operands: &[CallArgument]) -> Option<Candidate> {
        match self.is_member(id) {
            true => self.candidate(id, operands.first(), &[], &operands[1..]),
            false => self.candidate(id, None, &[], operands),
        }
    }

    /// `None` if the function cannot take these arguments.
    fn candidate(
        &mut self,
        id: DeclId,
        object: Option<&CallArgument>,
        explicit: &[Type],
        arguments: &[CallArgument],
    ) -> Option<Candidate> {
        let FunctionDecl { parameters, is_variadic, template, .. } = &self[id];
        let needed = parameters.iter().take_while(|it| it.default.is_none()).count();
        if arguments.len() < needed
            || arguments.len() > parameters.len() && !is_variadic
            || template.is_none() && !explicit.is_empty()
        {
            return None;
        }
        let Some(decl) = self.instantiate(id, explicit, arguments) else {
            // Deduction is incomplete here, so the template may be what the compiler picks.
            let is_ruled_out = |(parameter, argument): (&ParameterDecl, &CallArgument)| {
                argument.ty.is_arithmetic()
                    && explicit.is_empty()
                    && matches!(parameter.ty.referent().kind, Kind::Pattern(..) | Kind::Vector(_))
            };
            let may_fit = !self[id].parameters.iter().zip(arguments).any(is_ruled_out);
            let ranks = vec![Conversion::Unknown.into()];
            return may_fit.then_some(Candidate { decl: id, declared: id, ranks });
        };
        let ranks = arguments.iter().enumerate().map(|(position, argument)| {
            let Some(parameter) = self[decl].parameters.get(position) else {
                return Some(Conversion::Unknown.into());
            };
            // `auto &&` takes anything as it is.
            let written = self[id].parameters.get(position).unwrap_or(parameter);
            let is_forwarded = written.takes_expiring && written.takes_anything();
            let takes_expiring =
                if is_forwarded { argument.is_expiring } else { parameter.takes_expiring };
            self.rank(&ParameterDecl { takes_expiring, ..parameter.clone() }, argument)
        });
        let ranks = object.map(|it| self.object_rank(decl, it)).into_iter().chain(ranks);
        Some(Candidate { decl, declared: id, ranks: ranks.collect::<Option<_>>()? })
    }
}

/// Compares candidates.
impl SymbolTable<'_> {
    fn best_of(&self, candidates: &[Candidate]) -> Result<Option<Overload>> {
        let Some(first) = candidates.first() else { return Ok(None) };
        let is_usable = |it: &&Candidate| {
            self[it.decl].template.is_none() && self[it.decl].special != Special::Deleted
        };
        let best = candidates.iter().find(|a| candidates.iter().all(|b| self.beats(a, b)));
        let Some(best) = best.filter(is_usable).filter(|it| !self[it.declared].has_unknown_rivals)
        else {
            let what = format!("an overload of {}", self.name_of(first.decl));
            return unsupported(OpaqueConstruct::call(&what, " that is not resolved"));
        };
        let beaten =
            candidates.iter().map(|it| it.declared).filter(|it| *it != best.declared).collect();
        Ok(Some(Overload { decl: best.decl, fit: self.fit(best), declared: best.declared, beaten }))
    }

    fn fit(&self, candidate: &Candidate) -> Fit {
        let FunctionDecl { template, parameters, is_constrained, .. } = &self[candidate.declared];
        let is_specific = |it: &ParameterDecl| {
            it.ty.contains(&|kind| {
                matches!(
                    kind,
                    Kind::Class(_) | Kind::Pattern(..) | Kind::Vector(_) | Kind::StdArray(..)
                )
            })
        };
        let conversions = || candidate.ranks.iter().map(|it| it.conversion);
        if conversions().any(|it| it == Conversion::Constructed) {
            Fit::Constructed
        } else if conversions().all(|it| it <= Conversion::Qualified)
            && (template.is_none() || !is_constrained && parameters.iter().any(is_specific))
        {
            Fit::Best
        } else {
            Fit::Beatable
        }
    }

    fn wins_tie(&self, a: &Candidate, b: &Candidate) -> bool {
        match (a.decl != a.declared, b.decl != b.declared) {
            (true, true) => self.is_more_specialised(a.declared, b.declared),
            (a, b) => !a && b,
        }
    }

    fn beats(&self, a: &Candidate, b: &Candidate) -> bool {
        let orders = || a.ranks.iter().zip(&b.ranks).map(|(a, b)| a.compare(b));
        a.decl == b.decl
            || !self[a.declared].is_constrained
                && a.ranks.iter().all(|it| it.is_sure)
                && b.ranks.iter().all(|it| it.conversion != Conversion::Unknown)
                && orders().all(|it| it.is_some_and(Ordering::is_le))
                && (orders().any(|it| it == Some(Ordering::Less)) || self.wins_tie(a, b))
    }

    /// The templates take the same, but where `b` takes any type at all and `a` does not.
    fn is_more_specialised(&self, a: DeclId, b: DeclId) -> bool {
        let [a, b] = [a, b].map(|id| Vec::from_iter(self[id].parameters.iter().map(|it| &it.ty)));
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

/// What the candidates say before one is chosen.
impl SymbolTable<'_> {
    /// The type that all the overloads have at this position.
    pub fn agreed_type(&self, decls: &[DeclId], position: usize) -> Option<Type> {
        let parameters = decls.iter().filter_map(|decl| self[*decl].parameters.get(position));
        let mut types = parameters.map(|parameter| parameter.ty.referent().unqualified());
        let first = types.next()?;
        types.all(|other| other == first).then_some(first)
    }

    pub fn overloads_address(&self, ty: &Type) -> bool {
        let (name, Some(class)) = ("operator&", ty.class()) else { return false };
        let Ok(associated) = self.associated_with(name, [ty].into_iter(), usize::MAX) else {
            return true;
        };
        let mut decls = associated.decls;
        for entity in self.meanings(name).chain(self.class_member(class, name)) {
            if let Entity::Functions(found) = entity {
                decls.extend(found);
            }
        }
        let mut decls = decls.iter().map(|decl| &self[*decl]);
        decls.any(|decl| decl.parameters.len() + usize::from(decl.receiver.is_some()) == 1)
    }

    /// Only the library's `new` and `delete` are understood, for an object or for a container.
    pub fn check_allocator(&self, ty: &Type) -> Result<()> {
        let scopes =
            ty.class().map(|class| self[class].scope).into_iter().chain([NameScopeId::GLOBAL]);
        let is_own = |name: &str| {
            self.file.headers.is_replaced(name)
                || scopes.clone().any(|it| self.member(it, name).is_some())
        };
        match ALLOCATORS.into_iter().find(|name| is_own(name)) {
            Some(name) => {
                let word = name.trim_start_matches("operator").trim_end_matches("[]");
                unsupported(format!("uses the program's own operator {word}"))
            }
            None => Ok(()),
        }
    }
}
