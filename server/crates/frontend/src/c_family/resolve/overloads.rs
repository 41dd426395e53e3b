//! Finds the candidates for a call and chooses among them, or refuses where the choice is not
//! plain.
//!
//! Each argument gets a [`ConversionRank`] against each candidate. A candidate is chosen only if it beats all
//! the others: no worse in any argument, and better in one.
//!
//! | `f(1, 2.0f)` | `1` | `2.0f` |
//! |---|---|---|
//! | `f(int, double)` | exact | promoted |
//! | `f(long, double)` | converted | promoted |
//! | `f(long, float)` | converted | exact |
//!
//! Of the first two, the first is chosen. With the third as well, none is, and the call is refused.
//! A candidate with an unknown rank is never beaten, since it may be the compiler's choice.

use looplens_ir::OpaqueConstruct;

use super::scopes::{Entity, NameScopeId, ScopeKind};
use super::signatures::{FunctionDecl, ParameterDecl, Special};
use super::{CallArgument, Resolver, SymbolTable};
use crate::c_family::syntax::CNode;
use crate::c_family::types::{ClassId, DeclId, Kind, Nominal, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// How well an argument converts to a parameter, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ConversionRank {
    Exact,
    /// It gains `const`, or an expiring value is not moved from.
    Qualified,
    Promoted,
    Converted,
    Constructed,
    /// One of the two types is not known.
    Unknown,
}

pub struct Overload {
    pub decl: DeclId,
    /// No argument is converted.
    pub is_exact: bool,
}

struct Candidate {
    decl: DeclId,
    ranks: Vec<ConversionRank>,
    /// The template that it is, or is an instance of.
    template: Option<DeclId>,
}

impl Resolver<'_, '_> {
    /// `None` if no candidate takes these arguments. `object` is the type of a method's `*this`.
    pub fn choose(
        &mut self,
        decls: &[DeclId],
        object: Option<&Type>,
        explicit: &[Type],
        arguments: &[CallArgument],
    ) -> Result<Option<Overload>> {
        if !self.file.is_cpp {
            return Ok(decls.first().map(|decl| Overload { decl: *decl, is_exact: true }));
        }
        let candidates =
            decls.iter().filter_map(|id| self.candidate(*id, object, explicit, arguments));
        let candidates = Vec::from_iter(candidates);
        let Some(first) = candidates.first() else { return Ok(None) };
        match candidates.iter().find(|a| candidates.iter().all(|b| self.beats(a, b))) {
            Some(&Candidate { decl, ref ranks, .. })
                if self[decl].template.is_none() && self[decl].special != Special::Deleted =>
            {
                Ok(Some(Overload {
                    decl,
                    is_exact: ranks.iter().all(|it| *it <= ConversionRank::Qualified),
                }))
            }
            _ => {
                let name = self.name_of(first.decl);
                unsupported(OpaqueConstruct::call(
                    &format!("an overload of {name}"),
                    " that is not resolved",
                ))
            }
        }
    }

    /// `None` if the function cannot take these arguments.
    fn candidate(
        &mut self,
        id: DeclId,
        object: Option<&Type>,
        explicit: &[Type],
        arguments: &[CallArgument],
    ) -> Option<Candidate> {
        let FunctionDecl { parameters, is_variadic, template, .. } = &self[id];
        let needed = parameters.iter().take_while(|it| it.default.is_none()).count();
        if arguments.len() < needed || arguments.len() > parameters.len() && !is_variadic {
            return None;
        }
        let template = template.is_some().then_some(id);
        let Some(decl) = self.instantiate(id, explicit, arguments) else {
            // Deduction is incomplete here, so the template may be what the compiler picks.
            let is_ruled_out = |(parameter, argument): (&ParameterDecl, &CallArgument)| {
                argument.ty.is_arithmetic()
                    && matches!(parameter.ty.referent().kind, Kind::Pattern(..) | Kind::Vector(_))
            };
            let may_fit = !self[id].parameters.iter().zip(arguments).any(is_ruled_out);
            return may_fit.then(|| Candidate {
                decl: id,
                ranks: vec![ConversionRank::Unknown],
                template,
            });
        };
        let object_rank = match object.filter(|_| self[decl].receiver.is_some()) {
            Some(object) if object.is_const != self[decl].is_const => {
                self[decl].is_const.then_some(ConversionRank::Qualified)
            }
            _ => Some(ConversionRank::Exact),
        };
        let ranks = arguments.iter().enumerate().map(|(position, argument)| {
            let Some(parameter) = self[decl].parameters.get(position) else {
                return Some(ConversionRank::Unknown);
            };
            let written = template.and_then(|it| self[it].parameters.get(position));
            let mut argument = argument.clone();
            // One instance serves all the integer types that hold the same values.
            if written.is_some_and(|it| it.ty.is_deduced()) {
                argument.ty.nominal = parameter.ty.referent().nominal.clone();
            }
            self.rank(parameter, &argument)
        });
        Some(Candidate {
            decl,
            ranks: ranks.chain([object_rank]).collect::<Option<_>>()?,
            template,
        })
    }
}

/// Compares candidates.
impl SymbolTable<'_> {
    fn beats(&self, a: &Candidate, b: &Candidate) -> bool {
        let wins_tie = || match (a.template, b.template) {
            (Some(a), Some(b)) => self.is_more_specialised(a, b),
            (a, b) => a.is_none() && b.is_some(),
        };
        a.decl == b.decl
            || !b.ranks.contains(&ConversionRank::Unknown)
                && a.ranks.iter().zip(&b.ranks).all(|(a, b)| a <= b)
                && (a.ranks != b.ranks || wins_tie())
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

    /// `None` if the parameter cannot take the argument.
    fn rank(&self, parameter: &ParameterDecl, argument: &CallArgument) -> Option<ConversionRank> {
        let (wanted, given) = (parameter.ty.referent(), &argument.ty);
        // `nullptr`, `NULL` and `(void *)0` look alike here, and choose differently.
        let is_null = argument.is_zero && given.target().is_some_and(|it| it.kind == Kind::Void);
        if wanted.has_unknown() || given.has_unknown() || is_null && wanted.is_scalar() {
            return Some(ConversionRank::Unknown);
        }
        let is_reference = parameter.ty.is_reference();
        let is_lvalue_only = is_reference && !wanted.is_const && !parameter.takes_expiring;
        if is_lvalue_only && (argument.is_expiring || given.is_const)
            || parameter.takes_expiring && !argument.is_expiring && wanted.kind == given.kind
        {
            return None;
        }
        let is_array = matches!(wanted.kind, Kind::Array(..));
        let passed = if is_array { given.unqualified() } else { given.decayed() };
        let is_other_integer = passed.is_arithmetic() && !wanted.nominal.is_same(&passed.nominal);
        let gains_const =
            is_reference && wanted.is_const && (!given.is_const || argument.is_expiring);
        Some(match (&wanted.kind, &passed.kind) {
            (a @ Kind::Int(_), b) if is_other_integer && (a == b || !is_lvalue_only) => {
                match &wanted.nominal {
                    // Not every expression keeps its nominal type, so such a parameter is not ruled
                    // out.
                    Nominal::Enumeration(_) => ConversionRank::Unknown,
                    Nominal::Twin if a == b => ConversionRank::Unknown,
                    _ if passed.is_enumeration() && *a == passed.promoted().kind => {
                        ConversionRank::Promoted
                    }
                    _ => ConversionRank::Converted,
                }
            }
            (a, b) if a == b && gains_const => ConversionRank::Qualified,
            (a, b) if a == b => ConversionRank::Exact,
            (Kind::Class(base), Kind::Class(own)) if self.derives(*own, *base) => {
                ConversionRank::Converted
            }
            _ if is_lvalue_only => return None,
            (Kind::Pointer(_), Kind::Int(_)) => {
                argument.is_zero.then_some(ConversionRank::Converted)?
            }
            _ => self.conversion_rank(wanted, &passed)?,
        })
    }

    /// The rank of making a new value of another type.
    fn conversion_rank(&self, wanted: &Type, passed: &Type) -> Option<ConversionRank> {
        match (&wanted.kind, &passed.kind) {
            (Kind::Pointer(a), Kind::Pointer(b)) | (Kind::Iterator(a), Kind::Iterator(b))
                if self.key(a) == self.key(b) =>
            {
                (a.is_const >= b.is_const).then_some(ConversionRank::Qualified)
            }
            (Kind::Pointer(a), Kind::Pointer(b)) => match a.class().zip(b.class()) {
                Some((base, class)) => {
                    self.derives(class, base).then_some(ConversionRank::Converted)
                }
                None => (a.kind == Kind::Void || b.kind == Kind::Void)
                    .then_some(ConversionRank::Converted),
            },
            (Kind::Bool, Kind::Pointer(_)) => Some(ConversionRank::Converted),
            (Kind::Float(64), Kind::Float(32)) => Some(ConversionRank::Promoted),
            (a, _) if *a == passed.promoted().kind && passed.is_arithmetic() => {
                Some(ConversionRank::Promoted)
            }
            _ if wanted.is_arithmetic() && passed.is_arithmetic() => {
                Some(ConversionRank::Converted)
            }
            (Kind::String, Kind::Pointer(_)) => Some(ConversionRank::Constructed),
            (Kind::Class(class), _) => {
                self.is_made_from(*class, passed).then_some(ConversionRank::Constructed)
            }
            _ => None,
        }
    }

    fn is_made_from(&self, class: ClassId, passed: &Type) -> bool {
        let takes = |ty: &Type| {
            ty.is_deduced()
                || ty.kind == passed.kind
                || ty.is_arithmetic() && passed.is_arithmetic()
        };
        let takes_one = |decl: &DeclId| match &self[*decl].parameters[..] {
            [first, rest @ ..] => {
                takes(first.ty.referent()) && rest.iter().all(|it| it.default.is_some())
            }
            [] => false,
        };
        self[class].is_plain || self[class].constructors.iter().any(takes_one)
    }
}

/// Finds candidates.
impl SymbolTable<'_> {
    /// Code can call only what was declared before it, unless it is in a class or a template.
    pub fn is_declared_before(&self, decl: DeclId, call: CNode) -> bool {
        let is_late =
            self.body.class.is_some() || self.function().is_some_and(|own| self[own].offset == 0);
        !self.file.is_cpp || is_late || self[decl].offset <= call.start_byte()
    }

    /// Argument-dependent lookup: the functions of this name in the namespaces of these types.
    pub fn associated<'a>(&self, name: &str, types: impl Iterator<Item = &'a Type>) -> Vec<DeclId> {
        let mut found = Vec::new();
        for class in types.filter_map(|ty| ty.target().unwrap_or(ty).class()) {
            let home =
                self.enclosing(self[class].scope).find(|it| self[*it].kind == ScopeKind::Namespace);
            if let Some(Entity::Functions(decls)) = home.and_then(|home| self.member(home, name)) {
                found.extend(decls);
            }
        }
        found
    }

    /// The type that all the overloads have at this position.
    pub fn agreed_type(&self, decls: &[DeclId], position: usize) -> Option<Type> {
        let parameters = decls.iter().filter_map(|decl| self[*decl].parameters.get(position));
        let mut types = parameters.map(|parameter| parameter.ty.referent().unqualified());
        let first = types.next()?;
        types.all(|other| other == first).then_some(first)
    }

    pub fn overloads_address(&self, ty: &Type) -> bool {
        let (name, Some(class)) = ("operator&", ty.class()) else { return false };
        let mut decls = self.associated(name, [ty].into_iter());
        for entity in self.meanings(name).chain(self.class_member(class, name)) {
            if let Entity::Functions(found) = entity {
                decls.extend(found);
            }
        }
        let mut decls = decls.iter().map(|decl| &self[*decl]);
        decls.any(|decl| decl.parameters.len() + usize::from(decl.receiver.is_some()) == 1)
    }

    /// Only the library's `new` and `delete` are understood.
    pub fn check_allocator(&self, ty: &Type, word: &str) -> Result<()> {
        let scopes =
            ty.class().map(|class| self[class].scope).into_iter().chain([NameScopeId::GLOBAL]);
        let is_declared = |name: String| scopes.clone().any(|it| self.member(it, &name).is_some());
        if ["", "[]"].into_iter().any(|form| is_declared(format!("operator{word}{form}"))) {
            return unsupported(format!("uses the program's own operator {word}"));
        }
        Ok(())
    }
}
