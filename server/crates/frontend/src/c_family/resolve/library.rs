//! The library's types, by name. A pair, a tuple, a span and a complex number are classes, made
//! here when they are first named.

use std::rc::Rc;

use looplens_ir::{Name, Site};

use super::SymbolTable;
use super::classes::Member;
use super::scopes::{Entity, NameScopeId};
use crate::c_family::models::mpi::{HANDLE, HANDLE_TYPES, LONG_TYPES};
use crate::c_family::models::standard::{DISTRIBUTIONS, ENGINES, PLAIN, STREAMS};
use crate::c_family::models::{self, lists};
use crate::c_family::types::{INT, Kind, LONG, Nominal, Type, field_of, integer};

/// Each level of nested templates can multiply the length of a name.
const MAX_NAME_BYTES: usize = 4_096;
const MAX_TUPLE_MEMBERS: usize = 32;

impl SymbolTable<'_> {
    pub fn library_type(&mut self, name: &str, arguments: &[Type]) -> Option<Type> {
        if self.may_be_specialised(name, arguments) {
            return None;
        }
        let mut ty = self.modelled_type(name, arguments)?;
        if matches!(ty.kind, Kind::Smart(_) | Kind::Map(..) | Kind::Stream)
            || self.file.is_cpp && lists("wchar_t char8_t char16_t char32_t", name)
        {
            ty.nominal = Nominal::Named(name.into());
        }
        Some(ty)
    }

    /// The program has put a template or a function of this name in `std`, for such arguments.
    pub fn may_be_specialised<'a>(
        &self,
        name: &str,
        arguments: impl IntoIterator<Item = &'a Type>,
    ) -> bool {
        let mut reopened = self[NameScopeId::GLOBAL].imports.iter().map(|it| &self[*it]);
        let is_added = self.specialised_in_std.contains(name)
            || reopened.any(|it| it.prefix == "std::" && it.names.contains_key(name));
        let is_basic = |ty: &Type| {
            ty.is_arithmetic() && !ty.is_enumeration() || matches!(ty.kind, Kind::String)
        };
        is_added && !arguments.into_iter().all(is_basic)
    }

    /// Comparing or hashing such keys runs none of the program's code.
    fn is_plain_key(&self, key: &Type) -> bool {
        !self.is_user_defined(key)
            && !["less", "hash", "equal_to"].iter().any(|it| self.may_be_specialised(it, [key]))
    }

    fn modelled_type(&mut self, name: &str, arguments: &[Type]) -> Option<Type> {
        let kind = match name {
            "byte" if self.file.is_cpp => {
                let nominal = Nominal::Enumeration(name.into());
                return Some(Type { nominal, ..integer(8, false).into() });
            }
            _ if let Some(ty) = self.file.integer_named(name) => return Some(ty),
            _ if let Some(kind) = models::standard::scalar(name) => kind,
            _ if let Some(kind) = self.mpi_type(name) => kind,
            _ if lists(PLAIN, name)
                && (self.file.is_cpp || name.contains("time") || name == "FILE") =>
            {
                Kind::Plain(name.into())
            }
            _ if !self.file.is_cpp => return None,
            "numeric_limits"
                if let [ty] = arguments
                    && ty.is_arithmetic() =>
            {
                return Some(ty.clone());
            }
            _ => self.standard_type(name, arguments)?,
        };
        Some(kind.into())
    }

    fn standard_type(&mut self, name: &str, arguments: &[Type]) -> Option<Kind> {
        let own = |ty: &Type| Rc::new(ty.clone());
        let constant = |ty: &Type| Type { is_const: true, ..ty.clone() };
        let is_chrono = name.starts_with("chrono::") && !name.ends_with("_cast")
            || lists("steady_clock system_clock high_resolution_clock", name);
        Some(match (name, arguments) {
            ("string", []) => Kind::String,
            ("vector", [element]) => Kind::Vector(own(element)),
            ("array", [element, length]) => match length.kind {
                Kind::Number(length) => Kind::StdArray(own(element), length.try_into().ok()),
                _ => Kind::StdArray(own(element), None),
            },
            ("unique_ptr" | "shared_ptr", [owned]) => match owned.kind {
                Kind::Array(..) => Kind::Smart(owned.element()?.into()),
                _ => Kind::Smart(own(owned)),
            },
            ("pair", [a, b]) => self.library_class("pair", &[("first", a), ("second", b)]),
            ("tuple", _) => self.tuple_type(arguments)?,
            ("span", [element] | [element, _]) => self.span_type(element),
            ("complex", [ty]) => self.library_class("complex", &[("real()", ty), ("imag()", ty)]),
            ("map" | "unordered_map", [key, value]) if self.is_plain_key(key) => {
                let entry = [constant(key), value.clone()];
                Kind::Map(own(key), self.library_type("pair", &entry)?.into())
            }
            ("set" | "unordered_set", [key]) if self.is_plain_key(key) => {
                Kind::Map(own(key), constant(key).into())
            }
            _ if lists(ENGINES, name) => Kind::Engine(name.into()),
            _ if lists(STREAMS, name) => Kind::Stream,
            _ if is_chrono || lists("milli micro nano", name) => Kind::Plain("chrono".into()),
            _ => {
                let family = name.strip_suffix("_distribution")?;
                let (_, usual, has_state) = DISTRIBUTIONS.iter().find(|it| lists(it.0, family))?;
                let result = own(arguments.first().unwrap_or(&usual.clone().into()));
                Kind::Distribution { name: name.into(), result, has_state: *has_state }
            }
        })
    }

    fn mpi_type(&mut self, name: &str) -> Option<Kind> {
        let int = &Type::from(INT);
        let status = [("MPI_SOURCE", int), ("MPI_TAG", int), ("MPI_ERROR", int)];
        match name.strip_prefix("MPI_")? {
            "Status" => Some(self.plain_class(name.into(), &status)),
            short if lists(HANDLE_TYPES, short) => Some(HANDLE),
            "Aint" => Some(self.file.difference_type()),
            short => lists(LONG_TYPES, short).then_some(LONG),
        }
    }

    /// One of references assigns through them, and one of a single member converts in two ways.
    fn tuple_type(&mut self, members: &[Type]) -> Option<Kind> {
        let is_modelled = (2..=MAX_TUPLE_MEMBERS).contains(&members.len())
            && !members.iter().any(Type::is_reference);
        let names = Vec::from_iter((0..members.len()).map(|position| format!("<{position}>")));
        let members = Vec::from_iter(names.iter().map(String::as_str).zip(members));
        is_modelled.then(|| self.library_class("tuple", &members))
    }

    /// It is an instance of the library's template of this name.
    pub fn is_library_class(&self, ty: &Type, template: &str) -> bool {
        let class = ty.class().map(|class| &self[class]);
        class.is_some_and(|it| it.is_of_library && it.name.starts_with(template))
    }

    pub fn is_tuple(&self, ty: &Type) -> bool {
        self.is_library_class(ty, "tuple") || self.is_library_class(ty, "pair")
    }

    fn span_type(&mut self, element: &Type) -> Kind {
        let template = if element.is_const { "span const" } else { "span" };
        let (pointer, size) = (element.clone().pointer(), self.file.size_type().into());
        let kind = self.library_class(template, &[("data()", &pointer), ("size()", &size)]);
        // It runs none of its elements' code.
        if let Kind::Class(class) = kind {
            self.class_mut(class).is_plain = true;
        }
        kind
    }

    pub fn is_span(&self, ty: &Type) -> bool {
        self.is_library_class(ty, "span")
    }

    /// `Grid<float64, 3>`, unless that is too long.
    pub(super) fn instance_name<'a>(
        &self,
        template: &str,
        arguments: impl IntoIterator<Item = &'a Type>,
    ) -> Option<Name> {
        let keys = Vec::from_iter(arguments.into_iter().map(|argument| self.identity(argument)));
        let name = format!("{template}<{}>", keys.join(", "));
        (name.len() <= MAX_NAME_BYTES).then(|| name.into())
    }

    fn library_class(&mut self, template: &str, members: &[(&str, &Type)]) -> Kind {
        match self.instance_name(template, members.iter().map(|(_, ty)| *ty)) {
            None => Kind::oversized(),
            Some(name) if members.iter().any(|(_, ty)| ty.is_deduced()) => Kind::Unknown(name),
            Some(name) => self.plain_class(name, members),
        }
    }

    /// A class of the library whose members are all public.
    fn plain_class(&mut self, name: Name, members: &[(&str, &Type)]) -> Kind {
        if !self.library_classes.contains_key(&name) {
            let class = self.new_class(NameScopeId::GLOBAL, name.clone());
            for (field, ty) in members {
                let field = field_of(&name, field, !field.starts_with('<')).into();
                let (ty, initializer, sharing) = (Type::clone(ty), None, None);
                self.add_member(
                    class,
                    Member { field, ty, initializer, sharing, is_mutable: false },
                );
            }
            self.class_mut(class).is_known = true;
            self.class_mut(class).definition = Some(Site::default());
            self.class_mut(class).is_of_library = true;
            self.class_mut(class).is_plain =
                members.iter().all(|(_, ty)| !self.is_user_defined(ty));
            self.library_classes.insert(name.clone(), class);
        }
        Kind::Class(self.library_classes[&name])
    }

    /// `T::name`, for a type of the library. `numeric_limits<T>` stands for `T`.
    pub(super) fn library_member(&self, ty: &Type, name: &str) -> Entity {
        match (name, ty.element(), &ty.kind) {
            ("size_type", Some(_), _) => Entity::Type(self.file.size_type().into()),
            ("value_type", Some(element), _) => Entity::Type(element),
            ("iterator" | "const_iterator", Some(element), _) => Entity::Type(
                Kind::Iterator(Rc::new(Type { is_const: name != "iterator", ..element })).into(),
            ),
            ("npos", ..) => Entity::Constant(
                (1 << self.file.semantics.sizes.pointer) - 1,
                self.file.size_type().into(),
            ),
            (_, _, Kind::Plain(key)) if &**key == "chrono" => {
                Entity::Library(format!("chrono::{name}"))
            }
            ("min" | "max", _, Kind::Engine(_)) => Entity::Library("engine limit".to_owned()),
            (_, _, Kind::Int(int)) => {
                Entity::Library(format!("limit {name} {} {}", int.bits, int.signed))
            }
            (_, _, Kind::Float(bits)) => Entity::Library(format!("limit {name} {bits} float")),
            _ => Entity::Unknown,
        }
    }
}
