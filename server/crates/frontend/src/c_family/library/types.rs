//! The library's types, by name.

use std::rc::Rc;
use std::sync::Arc;

use looplens_ir::{Field, Name};

use crate::c_family::Lowerer;
use crate::c_family::classes::Member;
use crate::c_family::limits;
use crate::c_family::scope::Entity;
use crate::c_family::types::{
    CHAR, DOUBLE, INT, Kind, LONG, SIGNED_CHAR, SIZE, Twin, Type, integer,
};

fn scalar(name: &str) -> Option<Kind> {
    Some(match name {
        "void" => Kind::Void,
        "bool" | "_Bool" => Kind::Bool,
        "char" => CHAR,
        "int8_t" => SIGNED_CHAR,
        "uint8_t" | "u_char" | "char8_t" => integer(8, false),
        "long" => LONG,
        "unsigned" => integer(32, false),
        "int16_t" | "short" => integer(16, true),
        "uint16_t" | "ushort" | "char16_t" => integer(16, false),
        "int" | "int32_t" | "wchar_t" => INT,
        "uint32_t" | "uint" | "char32_t" => integer(32, false),
        "int64_t" | "ssize_t" | "ptrdiff_t" | "intptr_t" | "intmax_t" | "off_t" | "time_t"
        | "clock_t" | "streamsize" => LONG,
        "size_t" | "uint64_t" | "uintptr_t" | "uintmax_t" | "ulong" | "uint_fast32_t"
        | "uint_fast64_t" => SIZE,
        "__int128" | "__int128_t" => integer(128, true),
        "__uint128_t" => integer(128, false),
        "float" => Kind::Float(32),
        "double" => DOUBLE,
        _ => return None,
    })
}

const ENGINES: &str = "mt19937 mt19937_64 minstd_rand minstd_rand0 default_random_engine ranlux24 ranlux48 ranlux24_base ranlux48_base knuth_b";
const STREAMS: &str = "ostream istream iostream ofstream ifstream fstream random_device";
const PLAIN: &str = "FILE timeval timespec rusage tm div_t plus minus multiplies less greater";
/// With the type that they give by default, and whether a draw changes them.
const DISTRIBUTIONS: &[(&str, Kind, bool)] = &[
    ("uniform_real exponential cauchy weibull", DOUBLE, false),
    ("normal lognormal gamma chi_squared student_t", DOUBLE, true),
    ("uniform_int geometric", INT, false),
    ("poisson binomial", INT, true),
    ("bernoulli", Kind::Bool, false),
];

pub(super) fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

impl Lowerer<'_> {
    pub(in crate::c_family) fn library_type(
        &mut self,
        name: &str,
        arguments: &[Type],
    ) -> Option<Type> {
        let own = |ty: &Type| Rc::new(ty.clone());
        let kind = match (name, arguments) {
            ("byte", _) => {
                return Some(Type {
                    twin: Twin::Enumeration(name.into()),
                    ..integer(8, false).into()
                });
            }
            _ if let Some(kind) = scalar(name) => kind,
            _ if let Some(kind) = self.mpi_type(name) => kind,
            _ if lists(PLAIN, name) && (self.is_cpp || name.contains("time") || name == "FILE") => {
                Kind::Plain(name.into())
            }
            _ if !self.is_cpp => return None,
            ("string", []) => Kind::String,
            ("vector", [element]) => Kind::Vector(own(element)),
            ("array", [element, length]) => Kind::StdArray(
                own(element),
                if let Kind::Number(length) = length.kind { length.try_into().ok() } else { None },
            ),
            ("unique_ptr" | "shared_ptr", [owned]) => {
                Kind::Smart(own(&if let Kind::Array(..) = owned.kind {
                    owned.element()?
                } else {
                    owned.clone()
                }))
            }
            ("pair", [first, second]) => {
                self.library_class("pair", &[("first", first), ("second", second)])
            }
            ("tuple", _) => self.tuple_type(arguments)?,
            ("span", [element] | [element, _]) => self.span_type(element),
            ("complex", [part]) => {
                self.library_class("complex", &[("real()", part), ("imag()", part)])
            }
            ("map" | "unordered_map", [key, value]) if !self.is_users(key) => Kind::Table(
                own(key),
                own(&self.library_type("pair", &[key.clone(), value.clone()])?),
            ),
            ("set" | "unordered_set", [key]) if !self.is_users(key) => {
                Kind::Table(own(key), own(key))
            }
            ("numeric_limits", [ty]) if ty.is_arithmetic() => return Some(ty.clone()),
            _ if lists(ENGINES, name) => Kind::Engine(name.into()),
            _ if lists(STREAMS, name) => Kind::Stream,
            _ if name.starts_with("chrono::") && !name.ends_with("_cast")
                || name.ends_with("_clock")
                || lists("milli micro nano", name) =>
            {
                Kind::Plain("chrono".into())
            }
            _ => {
                let family = name.strip_suffix("_distribution")?;
                let (_, result, has_state) =
                    DISTRIBUTIONS.iter().find(|(names, ..)| lists(names, family))?;
                Kind::Distribution {
                    name: name.into(),
                    result: own(arguments.first().unwrap_or(&result.clone().into())),
                    has_state: *has_state,
                }
            }
        };
        Some(kind.into())
    }

    pub(super) fn library_class(&mut self, template: &str, members: &[(&str, &Type)]) -> Kind {
        let types = Vec::from_iter(members.iter().map(|(_, ty)| self.key(ty)));
        let name: Name = format!("{template}<{}>", types.join(", ")).into();
        if limits::is_oversized_name(&name) {
            return limits::oversized();
        }
        if members.iter().any(|(_, ty)| ty.is_deduced()) {
            return Kind::Unknown(name);
        }
        self.plain_class(name, members)
    }

    /// A class of the library whose members are all public.
    pub(super) fn plain_class(&mut self, name: Name, members: &[(&str, &Type)]) -> Kind {
        if !self.library_classes.contains_key(&name) {
            let class =
                self.in_scope(Default::default(), |lowerer| lowerer.new_class(name.clone()));
            for (field, ty) in members {
                let field = Arc::new(Field {
                    owner: name.clone(),
                    name: (*field).into(),
                    public_spelling: (!field.starts_with('<')).then(|| (*field).into()),
                    is_length: *field == "size()",
                    elements: None,
                    owner_bytes: None,
                });
                self.add_member(
                    class,
                    Member {
                        field,
                        ty: ty.unqualified(),
                        initializer: None,
                        sharing: None,
                        is_mutable: false,
                    },
                );
            }
            self.classes[class.0].is_known = true;
            self.classes[class.0].is_plain = members.iter().all(|(_, ty)| !self.is_users(ty));
            self.library_classes.insert(name.clone(), class);
        }
        Kind::Class(self.library_classes[&name])
    }

    /// `T::name`, for a type of the library. `numeric_limits<T>` stands for `T`.
    pub(in crate::c_family) fn library_member(&self, ty: &Type, name: &str) -> Entity {
        match (name, ty.element(), &ty.kind) {
            ("size_type", Some(_), _) => Entity::Type(SIZE.into()),
            ("value_type", Some(element), _) => Entity::Type(element),
            ("iterator" | "const_iterator", Some(element), _) => Entity::Type(
                Kind::Iterator(Rc::new(Type { is_const: name != "iterator", ..element })).into(),
            ),
            ("npos", ..) => Entity::Constant(u64::MAX.into(), SIZE.into()),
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
