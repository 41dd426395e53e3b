//! Types, as far as they can be told from the crate's own text.

use std::rc::Rc;

use looplens_ir::{IntType, ValueType};

use crate::rust::resolve::items::{AdtId, OwnerId};

/// A larger type is unknown. One that is made of earlier ones can double at each step.
const MAX_NODES: usize = 256;
const INTEGERS: [&str; 12] =
    ["usize", "isize", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "u128", "i128"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ty {
    pub kind: TyKind,
    pub args: Rc<[Ty]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum TyKind {
    Int(&'static str),
    Float(&'static str),
    Bool,
    Char,
    Str,
    Never,
    /// Mutable or not.
    Ref(bool),
    RawPointer,
    Slice,
    Array(Option<u64>),
    Tuple,
    Adt(AdtId),
    /// A type parameter, a `dyn Trait` or an `impl Trait`.
    Abstract(Rc<TraitBounds>),
    /// An iterator whose making was seen, of the one argument.
    Iter,
    /// A type of a crate whose text is not at hand, by its path.
    Foreign(Rc<str>),
    Infer(u64, InferKind),
    #[default]
    Unknown,
}

/// What an inference variable can become.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InferKind {
    Any,
    Int,
    Float,
}

#[derive(Debug, Default, PartialEq)]
pub struct TraitBounds {
    pub name: String,
    /// Those of the library and of other crates, supertraits included.
    pub names: Vec<String>,
    /// Those whose text is at hand.
    pub traits: Vec<OwnerId>,
    /// The parameters and then the result, for a bound `Fn(..) -> ..`.
    pub signature: Option<Vec<Ty>>,
    /// The `Item` of an iterator bound.
    pub item: Option<Ty>,
}

impl TraitBounds {
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|bound| bound == name)
    }
}

impl From<TyKind> for Ty {
    fn from(kind: TyKind) -> Self {
        Self::new(kind, [])
    }
}

impl Ty {
    pub fn new(kind: TyKind, args: impl IntoIterator<Item = Ty>) -> Self {
        let (ty, mut nodes) = (Self { kind, args: args.into_iter().collect() }, 0);
        let is_oversized = ty.any(&mut |_| {
            nodes += 1;
            nodes > MAX_NODES
        });
        if is_oversized { Self::unknown() } else { ty }
    }

    pub fn unknown() -> Self {
        TyKind::Unknown.into()
    }

    pub fn unit() -> Self {
        TyKind::Tuple.into()
    }

    pub fn usize() -> Self {
        TyKind::Int("usize").into()
    }

    pub fn slice(self) -> Self {
        Self::new(TyKind::Slice, [self])
    }

    pub fn tuple(parts: impl IntoIterator<Item = Ty>) -> Self {
        Self::new(TyKind::Tuple, parts)
    }

    pub fn foreign(path: &str) -> Self {
        TyKind::Foreign(path.into()).into()
    }

    pub fn primitive(name: &str) -> Option<Self> {
        let kind = match name {
            "f32" => TyKind::Float("f32"),
            "f64" => TyKind::Float("f64"),
            "bool" => TyKind::Bool,
            "char" => TyKind::Char,
            "str" => TyKind::Str,
            _ => TyKind::Int(INTEGERS.into_iter().find(|integer| *integer == name)?),
        };
        Some(kind.into())
    }

    /// The type that a number's suffix names, and the number without it.
    pub fn suffix_of(literal: &str) -> (Option<Self>, &str) {
        let floats = ["f32", "f64"].into_iter().filter(|_| !literal.starts_with("0x"));
        let suffix = INTEGERS.into_iter().chain(floats).find(|suffix| literal.ends_with(suffix));
        (suffix.and_then(Self::primitive), &literal[..literal.len() - suffix.map_or(0, str::len)])
    }

    pub fn reference(self, mutable: bool) -> Self {
        Self::new(TyKind::Ref(mutable), [self])
    }

    pub fn arg(&self, index: usize) -> Ty {
        self.args.get(index).cloned().unwrap_or_else(Self::unknown)
    }

    /// The type behind all references.
    pub fn peeled(&self) -> Ty {
        if self.is_reference() { self.arg(0).peeled() } else { self.clone() }
    }

    /// For a reference, whether it is mutable.
    pub fn mutability(&self) -> Option<bool> {
        if let TyKind::Ref(mutable) = self.kind { Some(mutable) } else { None }
    }

    pub fn is_reference(&self) -> bool {
        self.mutability().is_some()
    }

    pub fn is_abstract(&self) -> bool {
        matches!(self.kind, TyKind::Abstract(_))
    }

    pub fn is_int(&self) -> bool {
        matches!(self.kind, TyKind::Int(_) | TyKind::Infer(_, InferKind::Int))
    }

    pub fn is_float(&self) -> bool {
        matches!(self.kind, TyKind::Float(_) | TyKind::Infer(_, InferKind::Float))
    }

    pub fn is_scalar(&self) -> bool {
        self.is_int() || self.is_float() || matches!(self.kind, TyKind::Bool | TyKind::Char)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.kind, TyKind::Unknown | TyKind::Infer(_, InferKind::Any))
    }

    /// Whether this type or one of its arguments passes the test.
    pub fn any(&self, test: &mut impl FnMut(&Ty) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    pub fn value_type(&self) -> ValueType {
        match self.kind {
            TyKind::Int(name) => ValueType::Int(IntType {
                bits: name[1..].parse().unwrap_or(64),
                signed: name.starts_with('i'),
                wraps: false,
            }),
            TyKind::Infer(_, InferKind::Int) => ValueType::Int(IntType::INDEX),
            TyKind::Char => ValueType::Int(IntType { bits: 32, signed: false, wraps: false }),
            TyKind::Float("f32") => ValueType::Float { bits: 32 },
            TyKind::Float(_) | TyKind::Infer(_, InferKind::Float) => ValueType::Float { bits: 64 },
            TyKind::Bool => ValueType::Bool,
            _ => ValueType::Whole,
        }
    }

    /// The size of a number or a truth value.
    pub fn scalar_bytes(&self) -> Option<u64> {
        match self.value_type() {
            ValueType::Int(IntType { bits, .. }) | ValueType::Float { bits } => {
                Some(u64::from(bits / 8))
            }
            ty => (ty == ValueType::Bool).then_some(1),
        }
    }

    /// The least size of an array, taking an element of unknown size as one word.
    pub fn array_bytes(&self) -> Option<u64> {
        let (TyKind::Array(length), element) = (&self.kind, self.arg(0)) else { return None };
        let each = element.scalar_bytes().or_else(|| element.array_bytes());
        Some((*length)?.saturating_mul(each.unwrap_or(8)))
    }

    /// The value type of arithmetic that wraps round.
    pub fn wrapping(&self) -> ValueType {
        match self.value_type() {
            ValueType::Int(int) => ValueType::Int(IntType { wraps: true, ..int }),
            other => other,
        }
    }
}
