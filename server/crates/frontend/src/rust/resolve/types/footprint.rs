//! What it takes to hold a value of a type: its bytes, and what dropping it does.

use super::TypeResolver;
use super::annotations::TypeScope;
use super::ty::{TraitBounds, Ty, TyKind};
use crate::rust::resolve::items::{Def, ItemData, TraitId, is_standard};
use crate::rust::syntax::{Ast, Syntax};

/// Bounds the constants that one length goes through, and the nesting of types that are measured.
const MAX_DEPTH: u32 = 8;

/// The types of `std` that hold their arguments in themselves.
const INLINE: &str = "Option Result Cell RefCell OnceCell UnsafeCell Mutex RwLock Reverse Bound";

/// The other modelled types whose drop only frees memory and drops what they hold.
const PLAIN_MODELS: &str = "Vec VecDeque String Box Rc Arc Cow LazyLock HashMap BTreeMap HashSet \
    BTreeSet BinaryHeap Entry Range RangeInclusive Duration Instant Path PathBuf Formatter Error \
    ParseError ParseIntError ParseFloatError Ordering Atomic NonNull PhantomData";

/// The same for the modules of `std`, and for other crates.
const PLAIN_MODULES: &str = "num collections ffi time cmp ops marker mem fmt char str string vec \
    array slice iter borrow path hash any convert cell rc error";
const PLAIN_CRATES: &str = "num num_complex num_bigint num_rational num_traits half ordered_float \
    rust_decimal glam nalgebra cgmath euclid ndarray geo geo_types image rgb palette smallvec \
    arrayvec tinyvec indexmap hashbrown rustc_hash fxhash fnv ahash bitvec fixedbitset bytes \
    serde_json chrono uuid regex petgraph either anyhow rand rand_distr rand_chacha rand_pcg";

/// A type with one of these traits has no `Drop`.
const COPY_BOUNDS: &str = "Copy Float FloatCore PrimInt Real Pod";

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

/// What a drop does, besides freeing memory and running the crate's own `Drop`. Each names the type.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Dropping {
    Unseen(String),
    /// It flushes, closes, unlocks or wakes something.
    Effect(String),
}

impl<'a> TypeResolver<'a> {
    /// The length in an array's type, if it is made of numbers and of constants with one definition.
    pub(super) fn length(&self, node: &'a Ast, scope: &TypeScope<'a>, depth: u32) -> Option<u64> {
        let of = |part: Option<&'a Ast>| self.length(part?, scope, depth + 1);
        match node.kind {
            _ if depth > MAX_DEPTH => None,
            Syntax::IntegerLiteral => {
                let digits = Ty::suffix_of(node.text()).1.replace('_', "");
                let hexadecimal = digits.strip_prefix("0x").map(|it| u64::from_str_radix(it, 16));
                hexadecimal.unwrap_or_else(|| digits.parse()).ok()
            }
            Syntax::ParenthesizedExpr => of(node.first()),
            Syntax::TypeCastExpr if node.field_text("type") == "usize" => of(node.field("value")),
            Syntax::BinaryExpr => {
                let (left, right) = (of(node.field("left"))?, of(node.field("right"))?);
                match node.field_text("operator") {
                    "+" => left.checked_add(right),
                    "-" => left.checked_sub(right),
                    "*" => left.checked_mul(right),
                    "/" => left.checked_div(right),
                    "<<" => left.checked_mul(1u64.checked_shl(right.try_into().ok()?)?),
                    _ => None,
                }
            }
            _ if node.is_identifier() && scope.generic(node.text()).is_none() => {
                let [Def::Named(id)] = self.items.resolve(scope.module, &node.segments())[..]
                else {
                    return None;
                };
                let item = &self.items[id];
                self.length(item.node.field("value")?, &TypeScope::of(item.module), depth + 1)
            }
            _ => None,
        }
    }

    /// About how much of a stack a value takes, and whether it is nested.
    pub fn footprint(&self, ty: &Ty) -> (u64, bool) {
        let (TyKind::Adt(adt), []) = (&ty.kind, &*ty.args) else {
            return (self.bytes_below(ty, 0), self.is_nested(ty));
        };
        let known = self.footprints.borrow().get(adt).copied();
        let found = known.unwrap_or_else(|| (self.bytes_below(ty, 0), self.is_nested(ty)));
        self.footprints.borrow_mut().insert(*adt, found);
        found
    }

    /// An array of unknown length is taken to be as long as a generic parameter may make it.
    fn bytes_below(&self, ty: &Ty, depth: u32) -> u64 {
        const HANDLE: u64 = 24;
        let sum = |parts: &mut dyn Iterator<Item = Ty>| {
            parts.map(|part| self.bytes_below(&part, depth + 1)).fold(0, u64::saturating_add)
        };
        match ty.kind {
            _ if depth > MAX_DEPTH => HANDLE,
            TyKind::Array(length) => {
                let length = length.unwrap_or_else(|| self.longest_generic_length());
                self.bytes_below(&ty.arg(0), depth + 1).saturating_mul(length)
            }
            TyKind::Adt(adt) if self.is_own(ty) => {
                let variants = self.items[adt].node.list("body");
                let count = variants.filter(|it| it.kind == Syntax::EnumVariant).count();
                let fields =
                    |variant| self.fields(adt, variant, &ty.args).into_iter().map(|it| it.1);
                let sizes = (0..count).map(Some).chain([None]).map(|it| sum(&mut fields(it)));
                sizes.max().unwrap_or_default()
            }
            TyKind::Adt(_) if !self.standard_name(ty).is_some_and(|it| is_among(it, INLINE)) => {
                HANDLE
            }
            TyKind::Adt(_) | TyKind::Tuple => sum(&mut ty.args.iter().cloned()),
            _ => ty.scalar_bytes().unwrap_or(8),
        }
    }

    /// The greatest number that the program gives a generic parameter.
    fn longest_generic_length(&self) -> u64 {
        *self.longest_generic.get_or_init(|| {
            let mut longest = 1;
            for (id, function) in self.items.functions().filter(|(_, it)| !it.is_model) {
                let scope = TypeScope::of(self.items.body_module(id));
                function.node.walk(&mut |node| {
                    let given = node.list("type_arguments").filter_map(|it| self.given(it, &scope));
                    longest = given.fold(longest, u64::max);
                });
            }
            longest
        })
    }

    fn given(&self, argument: &'a Ast, scope: &TypeScope<'a>) -> Option<u64> {
        match argument.kind {
            Syntax::Block => self.length(argument.first()?, scope, 0),
            _ => self.length(argument, scope, 0),
        }
    }

    /// A value of the type owns one of a type that holds itself, as a list or a tree does.
    fn is_nested(&self, ty: &Ty) -> bool {
        let holds = |outer: &Ty, wanted: &TyKind| {
            let (mut found, mut is_first) = (false, true);
            self.walk_type(outer, &mut |part| {
                let is_inner = !std::mem::take(&mut is_first);
                found |= is_inner
                    && part.args.iter().any(|held| held.kind == *wanted)
                    && !part.is_reference();
                !part.is_reference()
            });
            found
        };
        let mut found = false;
        self.walk_type(ty, &mut |part| {
            found |= self.is_own(part) && holds(part, &part.kind);
            !found && !part.is_reference()
        });
        found
    }

    /// The worst that dropping a value of the type may do.
    pub fn dropping(&self, ty: &Ty) -> Option<Dropping> {
        self.dropping_below(ty, 0)
    }

    fn dropping_below(&self, ty: &Ty, depth: u32) -> Option<Dropping> {
        let mut worst = None;
        self.walk_type(ty, &mut |part| {
            let found = match (&part.kind, self.standard_name(part)) {
                (TyKind::Ref(_), _) | (_, Some("PhantomData" | "NonNull")) => return false,
                (TyKind::Adt(_), None) if self.derives_copy(part) => return false,
                (TyKind::Adt(_), Some(name))
                    if !is_among(name, PLAIN_MODELS) && !is_among(name, INLINE) =>
                {
                    Some(Dropping::Effect(name.to_owned()))
                }
                (TyKind::Foreign(path), _) => dropping_of_path(path),
                (TyKind::Abstract(bounds), _) => self.dropping_of_bounds(bounds, depth),
                _ => None,
            };
            worst = worst.take().max(found);
            true
        });
        worst
    }

    fn derives_copy(&self, ty: &Ty) -> bool {
        let TyKind::Adt(adt) = ty.kind else { return false };
        let mut derives =
            self.items[adt].attributes.iter().filter(|it| it.text().starts_with("derive"));
        ty.args.is_empty() && derives.any(|it| it.any(&mut |name| name.text() == "Copy"))
    }

    /// With one of the crate's traits, the type is one of those that implement it.
    fn dropping_of_bounds(&self, bounds: &TraitBounds, depth: u32) -> Option<Dropping> {
        let is_copy = bounds.names.iter().any(|name| is_among(name, COPY_BOUNDS));
        if is_copy || bounds.name.starts_with("fn(") || bounds.name == "a closure" || depth > 2 {
            return None;
        }
        let is_closed =
            |it: &ItemData| !it.is_model && !self.items.may_have_unseen_implementations(it);
        let closed = bounds.traits.iter().find(|id| is_closed(&self.items[**id]));
        let types = closed.map(|id| self.items.implementations_of(&TraitId::Own(*id)));
        let types = types.map(|all| Vec::from_iter(all.iter().map(|id| self.self_type(*id))));
        match types.filter(|all| !all.iter().any(Ty::is_unknown)) {
            Some(all) => all.iter().filter_map(|ty| self.dropping_below(ty, depth + 1)).max(),
            None => Some(Dropping::Unseen(bounds.name.clone())),
        }
    }

    /// Two values of the type that compare as equal are the same, and all ways of comparing agree.
    pub fn compares_plainly(&self, ty: &Ty) -> bool {
        let mut is_plain = true;
        self.walk_type(ty, &mut |part| {
            let is_written = |name| self.implements(part, name);
            is_plain &= match part.kind {
                TyKind::Adt(_) if self.is_own(part) => {
                    !["Ord", "PartialOrd", "PartialEq"].into_iter().any(is_written)
                }
                // Paths are equal if their components are.
                TyKind::Adt(_) => !matches!(self.standard_name(part), Some("Path" | "PathBuf")),
                TyKind::Abstract(_) | TyKind::Foreign(_) | TyKind::Iter => false,
                _ => !part.is_unknown(),
            };
            is_plain
        });
        is_plain
    }
}

fn dropping_of_path(path: &str) -> Option<Dropping> {
    let mut segments = path.split("::");
    let (first, second) = (segments.next()?, segments.next().unwrap_or_default());
    let name = path.rsplit("::").next()?;
    match is_standard(path) {
        true if is_among(second, PLAIN_MODULES)
            || name.ends_with("Addr")
            || name.starts_with("Atomic") =>
        {
            None
        }
        true => Some(Dropping::Effect(name.to_owned())),
        false if is_among(first, PLAIN_CRATES) => None,
        false => Some(Dropping::Unseen(path.to_owned())),
    }
}
