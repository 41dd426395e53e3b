//! The ways in which two accesses can touch the same memory.

use looplens_ir::{Aliasing, Field, Name, ObjectType, ValueType};

use crate::context::Context;
use crate::values::{Location, Meaning, Poly, Root, Step, Sym, Time};

/// An index of the first access and one of the second, which must be equal.
pub type Equation = (Poly, Poly);

#[derive(Clone, Debug, PartialEq)]
pub enum Contact {
    /// They are the same memory whenever the equations hold.
    Direct,
    /// They are in one object, but which bytes each touches is not known. The text says why.
    Blurred(Name),
    /// Two different pointers would have to reach one object.
    Aliased,
    /// Two containers reached by different names would have to be one.
    SameContainer,
    /// Two entries of one table of pointers would have to reach one block.
    SharedRows,
}

/// One way to overlap, with equations that it needs.
#[derive(Debug)]
pub struct Overlap {
    pub contact: Contact,
    pub equations: Vec<Equation>,
}

#[derive(Clone, Copy)]
pub struct Touch<'t> {
    pub location: &'t Location,
    pub ty: &'t ValueType,
}

/// How the two accesses stand in time.
#[derive(Clone, Copy)]
pub struct Horizon {
    /// A symbol born from now on may have another value at each access.
    pub varies_from: Time,
    /// Pointers older than this are all in use together, so that exclusive ones differ.
    pub live_before: Time,
}

impl Horizon {
    /// Both accesses are in one pass through the code.
    pub const SAME_PASS: Self = Self { varies_from: Time::MAX, live_before: 1 };

    /// The accesses are in any iterations of the loop that started at `start`.
    pub fn across(start: Time) -> Self {
        Self { varies_from: start, live_before: start }
    }
}

impl Context<'_, '_> {
    /// Empty if the accesses cannot overlap. One of them is taken to be a write.
    pub fn overlaps(&self, a: Touch, b: Touch, horizon: Horizon) -> Vec<Overlap> {
        let (root_a, root_b) = (&a.location.root, &b.location.root);
        if self.is_read_only(root_a) || self.is_read_only(root_b) {
            return Vec::new();
        }
        if root_a == root_b && self.symbols.root_born(root_a) < horizon.varies_from {
            return along(&a.location.steps, &b.location.steps).into_iter().collect();
        }
        match (root_a, root_b) {
            (Root::View(..), _) | (_, Root::View(..)) => self.through_views(a, b, horizon),
            (Root::Target(p), Root::Target(q)) => self.through_pointers((*p, a), (*q, b), horizon),
            (Root::Target(pointer), _)
                if self.may_reach((*pointer, a.location), b.location, horizon) =>
            {
                by_type(a, b, self.types_differ).into_iter().collect()
            }
            (_, Root::Target(pointer))
                if self.may_reach((*pointer, b.location), a.location, horizon) =>
            {
                by_type(a, b, self.types_differ).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn is_read_only(&self, root: &Root) -> bool {
        match root.base() {
            Root::Null | Root::Constant => true,
            Root::Object(var, 0) => self.program.variable(*var).is_constant,
            _ => false,
        }
    }

    fn through_views(&self, a: Touch, b: Touch, horizon: Horizon) -> Vec<Overlap> {
        let (beneath_a, beneath_b) = (beneath_views(a.location), beneath_views(b.location));
        let whole = |location| Touch { location, ty: &ValueType::Whole };
        let found = self.overlaps(whole(&beneath_a), whole(&beneath_b), horizon);
        let blurred = |overlap: Overlap| match overlap.contact {
            Contact::Direct => Some(Overlap {
                contact: Contact::Blurred("the memory is viewed as another type".into()),
                ..overlap
            }),
            Contact::Aliased | Contact::SameContainer => may_share_type(a, b, self.types_differ)
                .then(|| Overlap { contact: Contact::Aliased, equations: Vec::new() }),
            _ => Some(overlap),
        };
        found.into_iter().filter_map(blurred).collect()
    }

    /// Can an unknown pointer reach into a variable or a known block?
    fn may_reach(
        &self,
        (pointer, through): (Sym, &Location),
        object: &Location,
        horizon: Horizon,
    ) -> bool {
        let made = self.symbols.root_born(&object.root);
        let is_younger = made > self.symbols.pointer_age(pointer)
            && !(object.is_owned() && !through.is_owned() && self.adoptive.contains(&made));
        let is_hidden = match object.root {
            Root::Object(var, 0) => self.usage.is_sealed(self.program, var),
            _ => !self.escaped.contains(&made),
        };
        let is_variable = matches!(object.root, Root::Object(..));
        !(is_younger
            || is_hidden
            || self.is_exclusive(pointer, horizon)
            || is_variable && self.own_cell(pointer).is_some())
    }

    fn is_exclusive(&self, pointer: Sym, horizon: Horizon) -> bool {
        self.program.unit(0).aliasing == Aliasing::Exclusive
            && self.symbols.pointer_age(pointer) < horizon.live_before
    }

    /// The cell that this pointer was read from, if no other cell points to its block.
    pub fn own_cell(&self, pointer: Sym) -> Option<&Location> {
        let Meaning::Load(cell, _) = self.symbols.meaning(pointer) else { return None };
        self.blocks.has_own_block(cell, self.pointer_types.get(&pointer)?).then_some(cell)
    }

    fn through_pointers(
        &self,
        (p, a): (Sym, Touch),
        (q, b): (Sym, Touch),
        horizon: Horizon,
    ) -> Vec<Overlap> {
        let are_exclusive = self.is_exclusive(p, horizon) && self.is_exclusive(q, horizon);
        let mut contact = Contact::Aliased;
        let mut found = Vec::new();
        if let (Meaning::Load(cell_p, epoch_p), Meaning::Load(cell_q, epoch_q)) =
            (self.symbols.meaning(p), self.symbols.meaning(q))
        {
            let pointer = ValueType::POINTER;
            let cells = self.overlaps(
                Touch { location: cell_p, ty: &pointer },
                Touch { location: cell_q, ty: &pointer },
                horizon,
            );
            let have_own_blocks = self.own_cell(p).is_some() && self.own_cell(q).is_some();
            let is_settled = epoch_p == epoch_q && *epoch_p < horizon.varies_from;
            if have_own_blocks || is_settled {
                // Where the cells are one cell, the pointers are one pointer.
                for cell in cells
                    .into_iter()
                    .filter(|cell| have_own_blocks || cell.contact == Contact::Direct)
                {
                    if cell.contact == Contact::Direct {
                        contact = Contact::SharedRows;
                    }
                    found.extend(along(&a.location.steps, &b.location.steps).map(|within| {
                        Overlap {
                            contact: if cell.contact == Contact::Direct {
                                within.contact
                            } else {
                                cell.contact
                            },
                            equations: [cell.equations, within.equations].concat(),
                        }
                    }));
                }
            }
            if have_own_blocks {
                return found;
            }
        }
        if !are_exclusive {
            found.extend(by_type(a, b, self.types_differ).map(|overlap| {
                if contact == Contact::Aliased { overlap } else { Overlap { contact, ..overlap } }
            }));
        }
        found
    }
}

/// The array, or the lone value, that a view can reach all of.
fn beneath_views(location: &Location) -> Location {
    let Root::View(viewed, _) = &location.root else { return location.clone() };
    let mut beneath = beneath_views(viewed);
    let kept = beneath
        .steps
        .iter()
        .rposition(|step| matches!(step, Step::Owned(_)))
        .map_or(0, |owned| owned + 1);
    beneath.steps.truncate(kept);
    beneath
}

/// Follows two paths from one object. A shorter path covers all that lies beneath it.
pub fn along(a: &[Step], b: &[Step]) -> Option<Overlap> {
    let mut equations = Vec::new();
    for pair in a.iter().zip(b) {
        let why = match pair {
            (Step::Index(i), Step::Index(j)) => {
                if i.as_constant().zip(j.as_constant()).is_some_and(|(i, j)| i != j) {
                    return None;
                }
                equations.push((i.clone(), j.clone()));
                continue;
            }
            (Step::Field(f), Step::Field(g)) if is_same_field(f, g) => continue,
            (Step::Owned(_), Step::Owned(_)) => continue,
            (Step::Part(why), _) | (_, Step::Part(why)) => why.clone(),
            (Step::Field(_), Step::Field(_) | Step::Owned(_))
            | (Step::Owned(_), Step::Field(_)) => return None,
            _ => "the memory is used as two different types".into(),
        };
        return Some(Overlap { contact: Contact::Blurred(why), equations });
    }
    Some(Overlap { contact: Contact::Direct, equations })
}

fn is_same_field(f: &Field, g: &Field) -> bool {
    f.name == g.name && f.owner == g.owner
}

/// Splits a path at the last container that it enters.
fn last_owner(steps: &[Step]) -> Option<(&[Step], &ObjectType, &[Step])> {
    steps.iter().enumerate().rev().find_map(|(at, step)| match step {
        Step::Owned(element) => Some((&steps[..at], element, &steps[at + 1..])),
        _ => None,
    })
}

/// The innermost field of a path within its last block, and the steps after it.
fn last_field(steps: &[Step]) -> Option<(&Field, &[Step])> {
    let tail = last_owner(steps).map_or(steps, |(_, _, tail)| tail);
    tail.iter().enumerate().rev().find_map(|(at, step)| match step {
        Step::Field(field) => Some((&**field, &tail[at + 1..])),
        _ => None,
    })
}

/// It covers memory of several types.
fn is_untyped(touch: Touch) -> bool {
    *touch.ty == ValueType::Whole || touch.location.is_partial()
}

/// What types say about accesses from two roots that may reach one object.
fn by_type(a: Touch, b: Touch, types_differ: bool) -> Option<Overlap> {
    if !may_share_type(a, b, types_differ) {
        return None;
    }
    let aliased = |equations| Some(Overlap { contact: Contact::Aliased, equations });
    let (steps_a, steps_b) = (&a.location.steps[..], &b.location.steps[..]);
    let (in_container_a, in_container_b) =
        (last_owner(steps_a).is_some(), last_owner(steps_b).is_some());
    // An access to all of a container's storage covers that block; what its elements own is stated apart.
    let is_block = |touch: Touch| {
        matches!(
            touch.location.steps[..],
            [.., Step::Owned(_)] | [.., Step::Owned(_), Step::Part(_)]
        )
    };
    let is_typed = |touch: Touch| is_block(touch) || !is_untyped(touch);
    if in_container_a && in_container_b && is_typed(a) && is_typed(b) {
        return Some(Overlap {
            contact: Contact::SameContainer,
            equations: align(steps_a, steps_b)?,
        });
    }
    // Whoever writes a block also writes each scalar in it, so other accesses are compared with those.
    if [(a, b), (b, a)].iter().any(|(block, other)| {
        is_block(*block)
            && !is_untyped(*other)
            && (other.location.root.made().is_some() || last_field(&other.location.steps).is_some())
    }) {
        return None;
    }
    if is_untyped(a) || is_untyped(b) || is_bytes(a) || is_bytes(b) {
        return aliased(Vec::new());
    }
    // A variable or a known block is not in a container's storage, nor a field unless its path says so.
    let is_plain = |touch: Touch| touch.location.root.made().is_some();
    if in_container_a && is_plain(b) || in_container_b && is_plain(a) {
        return None;
    }
    match (last_field(steps_a), last_field(steps_b)) {
        _ if !types_differ && !is_length(a) && !is_length(b) => aliased(Vec::new()),
        (Some((field, _)), None) if field.is_length || is_plain(b) || in_container_b => None,
        (None, Some((field, _))) if field.is_length || is_plain(a) || in_container_a => None,
        _ => aliased(align(steps_a, steps_b)?),
    }
}

/// Objects of one type are the same or apart, so paths that overlap agree from their ends backwards.
fn align(a: &[Step], b: &[Step]) -> Option<Vec<Equation>> {
    match (last_owner(a).zip(last_owner(b)), last_field(a).zip(last_field(b))) {
        (Some(((before_a, element_a, tail_a), (before_b, element_b, tail_b))), _) => {
            (element_a == element_b).then_some(())?;
            Some([align(before_a, before_b)?, along(tail_a, tail_b)?.equations].concat())
        }
        (_, Some(((f, tail_a), (g, tail_b)))) => {
            Some(along(tail_a, tail_b).filter(|_| is_same_field(f, g))?.equations)
        }
        _ => Some(Vec::new()),
    }
}

/// Bytes read through a bare pointer can be those of any object.
fn is_bytes(touch: Touch) -> bool {
    matches!(touch.ty, ValueType::Int(ty) if ty.bits == 8)
        && matches!(touch.location.root, Root::Target(_) | Root::View(..))
        && touch.location.steps.iter().all(|step| matches!(step, Step::Index(_)))
}

fn is_length(touch: Touch) -> bool {
    last_field(&touch.location.steps).is_some_and(|(field, _)| field.is_length)
}

fn may_share_type(a: Touch, b: Touch, types_differ: bool) -> bool {
    if is_untyped(a) || is_untyped(b) {
        return true;
    }
    if is_bytes(a) || is_bytes(b) {
        // Only a container's own operations change its length.
        return !is_length(a) && !is_length(b);
    }
    match (a.ty, b.ty) {
        _ if !types_differ && !is_length(a) && !is_length(b) => true,
        (ValueType::Int(x), ValueType::Int(y)) => x.bits == y.bits,
        (ValueType::Pointer(_), ValueType::Pointer(_)) => true,
        (x, y) => x == y,
    }
}
