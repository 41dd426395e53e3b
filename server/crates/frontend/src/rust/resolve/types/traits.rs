//! Which traits a type has: `Send` and `Sync`, and those that run where the text shows no call.

use super::TypeResolver;
use super::ty::{Ty, TyKind};
use crate::rust::resolve::items::{AdtId, FnId, Mark, OwnerId};
use crate::rust::syntax::Syntax;

/// The traits by which a collection places its keys.
pub const KEY_TRAITS: [&str; 5] = ["Hash", "PartialEq", "PartialOrd", "Ord", "Borrow"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AutoTrait {
    Send,
    Sync,
}

/// Ordered from the best. Each text names the type at fault.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadSafety {
    Safe,
    Unknown,
    Violated(String),
}

impl TypeResolver<'_> {
    pub fn thread_safety(&self, ty: &Ty, marker: AutoTrait) -> ThreadSafety {
        self.thread_safety_within(ty, marker, 0)
    }

    fn thread_safety_within(&self, ty: &Ty, marker: AutoTrait, depth: usize) -> ThreadSafety {
        let (name, mark) = match marker {
            AutoTrait::Send => ("Send", Mark::NotSend),
            AutoTrait::Sync => ("Sync", Mark::NotSync),
        };
        let forbidden = |what: &str| ThreadSafety::Violated(format!("{what} is not {name}"));
        let mut worst = ThreadSafety::Safe;
        self.walk_type(ty, &mut |part| {
            let inner = |marker| match depth {
                // A type that holds itself adds nothing new the second time.
                3.. => ThreadSafety::Safe,
                _ => self.thread_safety_within(&part.arg(0), marker, depth + 1),
            };
            let found = match &part.kind {
                TyKind::Ref(false) if marker == AutoTrait::Send => inner(AutoTrait::Sync),
                TyKind::RawPointer => forbidden("a raw pointer"),
                TyKind::Abstract(bounds) if bounds.has(name) => ThreadSafety::Safe,
                TyKind::Abstract(bounds) => ThreadSafety::Violated(format!(
                    "{} is not {name}. Add `{name}` to its bounds, or to its trait's",
                    bounds.name
                )),
                TyKind::Foreign(_) | TyKind::Iter => ThreadSafety::Unknown,
                _ if part.is_unknown() => ThreadSafety::Unknown,
                TyKind::Adt(_) if self.standard_name(part) == Some("Rc") => {
                    ThreadSafety::Violated(format!("Rc is not {name}. Use Arc in its place"))
                }
                TyKind::Adt(adt) if self.is_marked(part, mark) => {
                    forbidden(self.items[*adt].name())
                }
                TyKind::Adt(_) if self.is_marked(part, Mark::Shared) => {
                    inner(AutoTrait::Send).max(inner(AutoTrait::Sync))
                }
                TyKind::Adt(_) if self.standard_name(part) == Some("Mutex") => {
                    inner(AutoTrait::Send)
                }
                TyKind::Adt(_) if self.implements(part, name) => ThreadSafety::Safe,
                _ => return true,
            };
            if found > worst {
                worst = found;
            }
            false
        });
        worst
    }

    /// Whether the text has an `impl` of the library's trait for this type.
    pub fn implements(&self, ty: &Ty, name: &str) -> bool {
        let mut implementations = self.items.implementations(name).iter();
        !ty.is_unknown()
            && implementations.any(|id| {
                self.self_type(*id).kind == ty.kind && self.items[*id].node.leftover().is_none()
            })
    }

    /// What may run when the traits are used on a value of the type, and so on all that it holds.
    pub fn implicit_calls(&self, ty: &Ty, traits: &[&str]) -> ImplicitCalls {
        let (items, is_drop) = (self.items, traits == ["Drop"]);
        let mut owners = Vec::from_iter(traits.iter().flat_map(|name| items.implementations(name)));
        // A map's hasher is not among the arguments of its model.
        let hashers = ["Hasher", "BuildHasher"].iter().filter(|_| traits.contains(&"Hash"));
        let hashers = Vec::from_iter(hashers.flat_map(|name| items.implementations(name)));
        let mut calls = ImplicitCalls::default();
        let may_run =
            !owners.is_empty() || traits.iter().any(|it| items.unseen().may_implement(it));
        let mut held = Vec::new();
        self.walk_type(ty, &mut |part| {
            held.push(part.clone());
            calls.is_open |= may_run && part.is_unknown();
            if let TyKind::Adt(adt) = part.kind {
                calls.own_types.extend(self.is_own(part).then_some(adt));
            }
            may_run && !(is_drop && part.is_reference())
        });
        let hides_drop = is_drop && held.iter().any(Ty::is_abstract);
        // A `?` may convert by any of the crate's own, which seldom do more than wrap an error.
        let tries_all =
            calls.is_open && traits == ["From"] && !items.unseen().may_implement("From");
        calls.is_open &= !tries_all;
        owners.retain(|id| hides_drop || tries_all || self.concerns(**id, &held));
        owners.extend(hashers);
        let functions = items.functions().take_while(|_| !owners.is_empty());
        let functions =
            functions.filter(|(_, it)| it.owner.is_some_and(|id| owners.contains(&&id)));
        calls.functions.extend(functions.map(|(id, _)| id));
        calls
    }

    /// An `impl` of the library's trait names one of the crate's types or traits: as its own type,
    /// as in `Display for &Cell`, or else in an argument, as in `From<Cell> for f64`.
    fn concerns(&self, id: OwnerId, held: &[Ty]) -> bool {
        let is_held = |ty: &Ty| match ty.kind {
            TyKind::Abstract(_) => held.iter().any(Ty::is_abstract),
            _ => self.is_own(ty) && held.iter().any(|it| it.kind == ty.kind),
        };
        let (owner, own) = (&self.items[id], self.self_type(id).peeled());
        if own.is_unknown() {
            return held.iter().any(|it| self.is_own(it));
        }
        if self.is_own(&own) {
            return is_held(&own);
        }
        let scope = self.scope_of(owner, &mut |_, _, _| Ty::unknown());
        let arguments =
            owner.node.field("trait").into_iter().flat_map(|it| it.list("type_arguments"));
        let mut named = arguments.map(|it| self.ty(Some(it), &scope)).chain([own]);
        named.any(|ty| ty.any(&mut |part| is_held(part)))
    }

    /// An `impl Sum<f64> for Mean` lets a sum or a product have another type than its items.
    pub fn has_sum_of_primitives(&self) -> bool {
        let owners = ["Sum", "Product"].into_iter().flat_map(|it| self.items.implementations(it));
        let mut traits = owners.filter_map(|id| self.items[*id].node.field("trait"));
        traits.any(|it| it.any(&mut |part| part.kind == Syntax::PrimitiveType))
    }
}

#[derive(Default)]
pub struct ImplicitCalls {
    pub functions: Vec<FnId>,
    /// The types for which unseen code may implement the traits too.
    pub own_types: Vec<AdtId>,
    /// Some part's type is unknown, and may be one with code for the traits.
    pub is_open: bool,
}
