//! Which traits a type has: `Send` and `Sync`, and those that run where the text shows no call.

use super::TypeResolver;
use super::ty::{Ty, TyKind};
use crate::rust::resolve::items::{AdtId, FnId, Mark};
use crate::rust::syntax::Syntax;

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

    /// Whether the text has an `impl` of the trait for this type.
    pub fn implements(&self, ty: &Ty, name: &str) -> bool {
        let mut implementations = self.items.implementations(name).iter();
        !ty.is_unknown() && implementations.any(|id| self.self_type(*id).kind == ty.kind)
    }

    /// What may run when the traits are used on a value of the type, and so on all that it holds.
    pub fn implicit_calls(&self, ty: &Ty, traits: &[&str]) -> ImplicitCalls {
        let (items, is_drop) = (self.items, traits == ["Drop"]);
        let mut owners = Vec::from_iter(traits.iter().flat_map(|name| items.implementations(name)));
        let mut calls = ImplicitCalls::default();
        if owners.is_empty() && !items.unseen().may_implement_implicit_traits() || ty.is_scalar() {
            return calls;
        }
        let mut held = Vec::new();
        self.walk_type(ty, &mut |part| {
            held.push(part.kind.clone());
            if let TyKind::Adt(adt) = part.kind {
                calls.own_types.extend(self.is_own(part).then_some(adt));
            }
            !is_drop || !part.is_reference()
        });
        let hides_drop = is_drop && held.iter().any(|kind| matches!(kind, TyKind::Abstract(_)));
        owners.retain(|id| hides_drop || held.contains(&self.self_type(**id).kind));
        let functions = items.functions().take_while(|_| !owners.is_empty());
        let functions =
            functions.filter(|(_, it)| it.owner.is_some_and(|id| owners.contains(&&id)));
        calls.functions.extend(functions.map(|(id, _)| id));
        calls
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
}
