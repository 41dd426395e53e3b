//! Argument-dependent lookup: the functions that a call can mean through its arguments' types.
//!
//! For `weight(v)` with a `std::vector<geo::Point>`, whose `Point` derives from `base::Shape`, those
//! are the functions called `weight` in `geo`, in `base` and in `std`, and the classes' friends.

use looplens_ir::OpaqueConstruct;

use super::SymbolTable;
use super::lookup::Found;
use super::scopes::{Entity, NameScopeId};
use crate::c_family::headers::ANY_NAMESPACE;
use crate::c_family::syntax::NodeKind::TemplateDeclaration;
use crate::c_family::types::{ClassId, DeclId, Kind, Nominal, Type};
use crate::c_family::unsupported::{Result, unsupported};

#[derive(Default)]
pub struct Associated {
    pub decls: Vec<DeclId>,
    /// Those that are declared after the call. Only a call in a template can mean them.
    pub late: Vec<DeclId>,
    /// Where headers that are not parsed may declare more.
    pub namespaces: Vec<String>,
}

#[derive(Default)]
struct Homes {
    classes: Vec<ClassId>,
    scopes: Vec<NameScopeId>,
    outside: Vec<String>,
}

impl SymbolTable<'_> {
    /// For a call at the offset `at`. It fails if one of the functions is not understood.
    pub fn associated_with<'a>(
        &self,
        name: &str,
        types: impl Iterator<Item = &'a Type>,
        at: usize,
    ) -> Result<Associated> {
        let (mut homes, mut found) = (Homes::default(), Found::default());
        types.filter(|_| self.file.is_cpp).for_each(|ty| self.add_homes(ty, &mut homes));
        homes.scopes.iter().for_each(|scope| self.search(*scope, name, usize::MAX, &mut found));
        let all = match found.own {
            Some(Entity::Functions(decls)) => decls,
            Some(Entity::Unknown) => {
                return unsupported(OpaqueConstruct::call(name, ", which is not understood"));
            }
            _ => Vec::new(),
        };
        let (decls, late) =
            all.into_iter().partition(|it| self[*it].is_friend || self[*it].offset <= at);
        Ok(Associated { decls, late, namespaces: [homes.outside, found.namespaces].concat() })
    }

    /// The arguments' types lead to some function of the program's with this name.
    pub fn has_associated<'a>(&self, name: &str, types: impl Iterator<Item = &'a Type>) -> bool {
        !self.associated_with(name, types, usize::MAX).is_ok_and(|it| it.decls.is_empty())
    }

    /// The function that is being read is an instance of a template, or lies within one.
    pub fn is_in_template(&self) -> bool {
        let own = self.function().map(|own| &self[own]);
        own.is_some_and(|own| {
            let mut outer = own.definition.into_iter().flat_map(|(node, _)| node.ancestors());
            own.offset == 0 || outer.any(|it| it.is(TemplateDeclaration))
        })
    }

    fn add_homes(&self, ty: &Type, homes: &mut Homes) {
        if let Nominal::Enumeration(name) = &ty.nominal {
            let scopes = self.enumeration_homes.get(name).into_iter().flatten();
            scopes.for_each(|scope| self.add_namespace(*scope, homes));
        }
        match &ty.kind {
            Kind::Class(class) => self.add_class(*class, homes),
            Kind::Closure(decl) => self.add_namespace(self[*decl].scope, homes),
            Kind::Unknown(_) => {
                homes.scopes.clone_from(&self.namespaces);
                homes.outside.push(ANY_NAMESPACE.to_owned());
            }
            Kind::Void | Kind::Bool | Kind::Int(_) | Kind::Float(_) | Kind::Number(_) => {}
            Kind::Pointer(_) | Kind::Reference(_) | Kind::Array(..) | Kind::Function => {}
            _ => homes.outside.push("std".to_owned()),
        }
        ty.inner().for_each(|inner| self.add_homes(inner, homes));
    }

    fn add_class(&self, id: ClassId, homes: &mut Homes) {
        if homes.classes.contains(&id) {
            return;
        }
        homes.classes.push(id);
        let class = &self[id];
        if class.is_of_library {
            homes.outside.push("std".to_owned());
            return class.members.iter().for_each(|member| self.add_homes(&member.ty, homes));
        }
        self.add_namespace(class.scope, homes);
        class.bases.iter().for_each(|base| self.add_class(*base, homes));
        class.instance_of.iter().flat_map(|it| &it.1).for_each(|it| self.add_homes(it, homes));
        if self[class.scope].is_uncertain {
            self.add_homes(&Kind::Unknown(class.name.clone()).into(), homes);
        }
    }

    /// The namespace around the scope, and those in which that one is inline.
    fn add_namespace(&self, scope: NameScopeId, homes: &mut Homes) {
        let mut scope = self.namespace_around(scope);
        while let Some(outer) = self[scope].parent
            && self[outer].imports.contains(&scope)
            && !self[scope].is_internal
        {
            scope = outer;
        }
        if !homes.scopes.contains(&scope) {
            homes.scopes.push(scope);
        }
    }
}
