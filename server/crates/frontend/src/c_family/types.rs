//! The types of C and C++, as far as the analysis needs them.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use looplens_ir::{Field, FunctionId, IntType, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId(pub usize);

/// A declared function, or a template of one. The IR's function has the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeclId(pub usize);

impl From<DeclId> for FunctionId {
    fn from(id: DeclId) -> Self {
        Self(id.0 as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TemplateId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Bool,
    Int(IntType),
    Float(u8),
    Pointer(Rc<Type>),
    /// A container's iterator, which acts as a pointer.
    Iterator(Rc<Type>),
    /// `unique_ptr` or `shared_ptr`.
    Smart(Rc<Type>),
    Reference(Rc<Type>),
    Array(Rc<Type>, Option<u64>),
    StdArray(Rc<Type>, Option<u64>),
    Vector(Rc<Type>),
    String,
    /// A map or a set, with its key and the type of its entries.
    Map(Rc<Type>, Rc<Type>),
    Class(ClassId),
    Closure(DeclId),
    Function,
    Stream,
    /// A random engine, or a distribution with the type that it gives.
    Engine(Name),
    Distribution {
        name: Name,
        result: Rc<Type>,
        has_state: bool,
    },
    /// A value from a system header whose operations touch nothing but their operands.
    Plain(Name),
    Unknown(Name),
    /// A template's argument that is a number.
    Number(i128),
    /// While arguments are deduced: a template parameter, and a class template applied to some.
    Parameter(usize),
    Pattern(TemplateId, Vec<Type>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: Kind,
    pub is_const: bool,
    /// `volatile` or `_Atomic`.
    pub is_volatile: bool,
    pub nominal: Nominal,
}

/// What tells apart types of one [`Kind`]. It bears on overloads, on instances of templates and on
/// what OpenMP accepts. It takes no part in `==`; see [`Type::is_identical`].
#[derive(Clone, Debug, Default, Eq)]
pub enum Nominal {
    #[default]
    Plain,
    /// `long long`, or a `long` that is as wide as `int`.
    Twin,
    Enumeration(Name),
    /// One of several types that are modelled alike: `wchar_t`, `shared_ptr`, `unordered_map`.
    Named(Name),
    /// A model's stand-in for a type that may be another number, or another pointer.
    Inexact,
}

impl Nominal {
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Enumeration(a), Self::Enumeration(b)) | (Self::Named(a), Self::Named(b)) => {
                a == b
            }
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl PartialEq for Nominal {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for Nominal {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        Self { kind, is_const: false, is_volatile: false, nominal: Nominal::Plain }
    }
}

impl From<ClassId> for Type {
    fn from(class: ClassId) -> Self {
        Kind::Class(class).into()
    }
}

impl Kind {
    /// Stands for a type that is past the limits.
    pub fn oversized() -> Self {
        Self::Unknown("(too large to follow)".into())
    }
}

/// A field that is no array. The library's classes name theirs by the call that reads them:
/// `size()`.
pub fn field_of(owner: &Name, name: &str, is_public: bool) -> Field {
    let (owner, public_spelling) = (owner.clone(), is_public.then(|| name.into()));
    let (is_length, elements, owner_bytes) = (name == "size()", None, None);
    Field { owner, name: name.into(), public_spelling, is_length, elements, owner_bytes }
}

pub const fn integer(bits: u8, signed: bool) -> Kind {
    Kind::Int(IntType { bits, signed, wraps: !signed })
}

pub const INT: Kind = integer(32, true);
/// It holds any index, whatever the target.
pub const LONG: Kind = integer(64, true);
/// The build says whether it is signed.
pub const CHAR: Kind = integer(8, true);
/// Nothing is computed in eight bits, so `wraps` is free to tell this from [`CHAR`].
pub const SIGNED_CHAR: Kind = Kind::Int(IntType { bits: 8, signed: true, wraps: true });
pub const DOUBLE: Kind = Kind::Float(64);
/// The `auto` of a declaration, until it is deduced.
pub const AUTO: Kind = Kind::Parameter(usize::MAX);

impl Type {
    pub fn void_pointer() -> Type {
        Type::from(Kind::Void).pointer()
    }

    pub fn class(&self) -> Option<ClassId> {
        if let Kind::Class(class) = self.kind { Some(class) } else { None }
    }

    pub fn pointer(self) -> Type {
        Kind::Pointer(Rc::new(self)).into()
    }

    pub fn reference(&self) -> Type {
        Kind::Reference(Rc::new(self.referent().clone())).into()
    }

    pub fn is_reference(&self) -> bool {
        matches!(self.kind, Kind::Reference(_))
    }

    /// What a reference refers to, or else the type itself.
    pub fn referent(&self) -> &Type {
        if let Kind::Reference(target) = &self.kind { target } else { self }
    }

    pub fn unqualified(&self) -> Type {
        Type { is_const: false, is_volatile: false, ..self.clone() }
    }

    pub fn is_enumeration(&self) -> bool {
        matches!(self.nominal, Nominal::Enumeration(_))
    }

    /// The compiler may give it, or a type within it, another type.
    pub fn is_inexact(&self) -> bool {
        matches!(self.nominal, Nominal::Inexact) || self.inner().any(Type::is_inexact)
    }

    /// The type of a member of an object of type `owner`.
    pub fn within(&self, owner: &Type) -> Type {
        Type {
            is_const: self.is_const || owner.is_const,
            is_volatile: self.is_volatile || owner.is_volatile,
            ..self.clone()
        }
    }

    /// What a pointer or an iterator points to.
    pub fn target(&self) -> Option<&Type> {
        if let Kind::Pointer(target) | Kind::Iterator(target) = &self.kind {
            Some(target)
        } else {
            None
        }
    }

    /// The same, with an array or a function taken as a pointer.
    pub fn pointee(&self) -> Option<Type> {
        self.decayed().target().cloned()
    }

    /// The element type of an array or a sequence.
    pub fn element(&self) -> Option<Type> {
        match &self.kind {
            Kind::Array(element, _) | Kind::StdArray(element, _) | Kind::Vector(element) => {
                Some(element.within(self))
            }
            Kind::String => Some(Type::from(CHAR).within(self)),
            _ => None,
        }
    }

    /// The same, or the type of a map's entries.
    pub fn entry(&self) -> Option<Type> {
        if let Kind::Map(_, entry) = &self.kind { Some(entry.within(self)) } else { self.element() }
    }

    /// The type that a value has when it is passed or copied into an `auto`.
    pub fn decayed(&self) -> Type {
        match &self.kind {
            Kind::Array(element, _) => element.within(self).pointer(),
            Kind::Function => self.clone().pointer(),
            _ => self.unqualified(),
        }
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self.kind, Kind::Bool | Kind::Int(_) | Kind::Float(_))
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.kind, Kind::Bool | Kind::Int(_))
    }

    /// It is held in one value, and not passed by its address.
    pub fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.target().is_some()
    }

    pub fn promoted(&self) -> Type {
        let promoted = match self.kind {
            Kind::Bool => INT.into(),
            Kind::Int(int) if int.bits < 32 => INT.into(),
            Kind::Int(_) if !matches!(self.nominal, Nominal::Twin) => self.kind.clone().into(),
            _ => self.unqualified(),
        };
        promoted.computed_from(self)
    }

    /// What comes of an inexact type is inexact.
    pub fn computed_from(self, operand: &Type) -> Type {
        if operand.is_inexact() { Type { nominal: Nominal::Inexact, ..self } } else { self }
    }

    /// The usual arithmetic conversions.
    pub fn common(&self, other: &Type) -> Type {
        let kind = match (self.promoted().kind, other.promoted().kind) {
            (Kind::Float(a), Kind::Float(b)) => Kind::Float(a.max(b)),
            (Kind::Int(a), Kind::Int(b)) => {
                Kind::Int(if (a.bits, !a.signed) >= (b.bits, !b.signed) { a } else { b })
            }
            (float @ Kind::Float(_), _) | (_, float) => float,
        };
        let is_twin = |ty: &Type| matches!((&ty.nominal, &kind), (Nominal::Twin, Kind::Int(_)));
        let nominal = if is_twin(self) || is_twin(other) { Nominal::Twin } else { Nominal::Plain };
        Type { nominal, ..kind.into() }.computed_from(self).computed_from(other)
    }

    /// The types that it is made of directly.
    pub fn inner(&self) -> impl Iterator<Item = &Type> {
        let (first, rest) = match &self.kind {
            Kind::Pointer(inner)
            | Kind::Iterator(inner)
            | Kind::Smart(inner)
            | Kind::Reference(inner)
            | Kind::Vector(inner)
            | Kind::Array(inner, _)
            | Kind::StdArray(inner, _) => (Some(&**inner), &[][..]),
            Kind::Map(key, entry) => (Some(&**key), std::slice::from_ref(&**entry)),
            Kind::Pattern(_, arguments) => (None, &arguments[..]),
            _ => (None, &[][..]),
        };
        first.into_iter().chain(rest)
    }

    /// Some type within this one, itself included, passes the test.
    pub fn contains(&self, test: &impl Fn(&Kind) -> bool) -> bool {
        test(&self.kind) || self.inner().any(|inner| inner.contains(test))
    }

    /// The compiler too takes them for one type.
    pub fn is_identical(&self, other: &Type) -> bool {
        self == other
            && self.nominal.is_same(&other.nominal)
            && self.inner().zip(other.inner()).all(|(a, b)| a.is_identical(b))
    }

    /// It has an `auto` or a template's parameter in it.
    pub fn is_deduced(&self) -> bool {
        self.contains(&|kind| matches!(kind, Kind::Parameter(_)))
    }

    pub fn has_unknown(&self) -> bool {
        self.contains(&|kind| matches!(kind, Kind::Unknown(_)))
    }

    /// As [`Self::key`], but it differs for types that are not identical: `int64 long const`.
    pub fn identity(&self, class: &impl Fn(ClassId) -> Name) -> String {
        let inner = Vec::from_iter(self.inner().map(|it| it.identity(class))).join(", ");
        let mut name = match &self.kind {
            Kind::Int(IntType { signed: true, wraps: true, .. }) => {
                format!("signed {}", self.key(class))
            }
            Kind::Pointer(_) => format!("{inner}*"),
            Kind::Reference(_) => format!("{inner}&"),
            Kind::Iterator(_) => format!("iterator<{inner}>"),
            Kind::Smart(_) => format!("ptr<{inner}>"),
            Kind::Vector(_) => format!("vector<{inner}>"),
            Kind::Map(..) => format!("map<{inner}>"),
            Kind::Array(_, length) => format!("{inner}[{}]", length.unwrap_or(0)),
            Kind::StdArray(_, length) => format!("array<{inner}, {}>", length.unwrap_or(0)),
            _ => self.key(class),
        };
        match &self.nominal {
            Nominal::Plain => {}
            Nominal::Twin => name += " long",
            Nominal::Inexact => name += " or so",
            Nominal::Enumeration(own) | Nominal::Named(own) => name += &format!(" {own}"),
        }
        name += if self.is_const { " const" } else { "" };
        name + if self.is_volatile { " volatile" } else { "" }
    }

    /// A name that is the same for this type in every unit, given such names for classes.
    pub fn key(&self, class: &impl Fn(ClassId) -> Name) -> String {
        match &self.kind {
            Kind::Int(int) => format!("{}int{}", if int.signed { "" } else { "u" }, int.bits),
            Kind::Float(bits) => format!("float{bits}"),
            Kind::Pointer(inner) | Kind::Iterator(inner) => format!("{}*", inner.key(class)),
            Kind::Reference(inner) => format!("{}&", inner.key(class)),
            Kind::Smart(inner) => format!("ptr<{}>", inner.key(class)),
            Kind::Array(inner, length) | Kind::StdArray(inner, length) => {
                format!("{}[{}]", inner.key(class), length.unwrap_or(0))
            }
            Kind::Vector(inner) => format!("vector<{}>", inner.key(class)),
            Kind::Map(key, entry) => format!("map<{}, {}>", key.key(class), entry.key(class)),
            Kind::Class(id) => class(*id).to_string(),
            Kind::Engine(name)
            | Kind::Distribution { name, .. }
            | Kind::Plain(name)
            | Kind::Unknown(name) => name.to_string(),
            Kind::Number(value) => value.to_string(),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}
