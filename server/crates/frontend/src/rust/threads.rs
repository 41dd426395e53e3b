//! Whether a type is `Send` or `Sync`.

use super::items::Items;
use super::types::{Kind, Ty};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Marker {
    Send,
    Sync,
}

/// Ordered from the best. Each text names the type at fault.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Crossing {
    Allowed,
    Unseen,
    Forbidden(String),
}

impl Items<'_> {
    pub fn crossing(&self, ty: &Ty, marker: Marker) -> Crossing {
        self.crossing_within(ty, marker, 0)
    }

    fn crossing_within(&self, ty: &Ty, marker: Marker, depth: usize) -> Crossing {
        let (name, mark) = match marker {
            Marker::Send => ("Send", "not_send"),
            Marker::Sync => ("Sync", "not_sync"),
        };
        let forbidden = |what: &str| Crossing::Forbidden(format!("{what} is not {name}"));
        let mut worst = Crossing::Allowed;
        self.walk_type(ty, &mut Vec::new(), &mut |part| {
            let inner = |marker| match depth {
                // A type that holds itself adds nothing new the second time.
                3.. => Crossing::Allowed,
                _ => self.crossing_within(&part.arg(0), marker, depth + 1),
            };
            let found = match &part.kind {
                Kind::Ref(false) if marker == Marker::Send => inner(Marker::Sync),
                Kind::RawPointer => forbidden("a raw pointer"),
                Kind::Abstract(bounds) if bounds.has(name) => Crossing::Allowed,
                Kind::Abstract(bounds) => Crossing::Forbidden(format!(
                    "{} is not {name}. Add `{name}` to its bounds, or to its trait's",
                    bounds.name
                )),
                Kind::Foreign(_) | Kind::Iter => Crossing::Unseen,
                _ if part.is_unknown() => Crossing::Unseen,
                Kind::Adt(_) if self.standard_name(part) == Some("Rc") => {
                    Crossing::Forbidden(format!("Rc is not {name}. Use Arc in its place"))
                }
                Kind::Adt(adt) if self.is_marked(part, mark) => forbidden(self.adts[*adt].name()),
                Kind::Adt(_) if self.is_marked(part, "shared") => {
                    inner(Marker::Send).max(inner(Marker::Sync))
                }
                Kind::Adt(_) if self.standard_name(part) == Some("Mutex") => inner(Marker::Send),
                Kind::Adt(_) if self.implements(part, name) => Crossing::Allowed,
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
        self.implementations
            .get(name)
            .filter(|_| !ty.is_unknown())
            .is_some_and(|ids| ids.iter().any(|id| self.self_type(*id).kind == ty.kind))
    }
}
