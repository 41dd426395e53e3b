//! May-alias analysis: the ways in which two accesses can access the same memory.
//!
//! It compares roots, paths and types. Indices are left to the caller, as equations. With
//! `struct P { double x, y; } *p, *q` and `double **rows`:
//!
//! | First        | Second       | Overlaps                                                     |
//! | ------------ | ------------ | ------------------------------------------------------------ |
//! | `p[i].x`     | `p[j].x`     | `Exact`, if `i = j`                                          |
//! | `p[i].x`     | `p[j].y`     | None: the paths part at a field                              |
//! | `p[i].x`     | `q[j].x`     | `MayAlias`: `p` and `q` may point into one array             |
//! | `p[i].x`     | `q[j].y`     | None: two objects of one type are the same or apart          |
//! | `rows[i][k]` | `rows[j][l]` | `Exact`, if `i = j` and `k = l`. Also `SharedRows`, unless   |
//! |              |              | the program is known to give each row a block of its own     |

use looplens_ir::{Aliasing, Field, Name, ObjectType, ValueType};

use super::Escapes;
use crate::program::Program;
use crate::value::{Location, Meaning, Poly, Root, Step, Sym, Symbols, Time};

/// An index of the first access and one of the second, which must be equal.
pub type Equation = (Poly, Poly);

#[derive(Clone, Debug, PartialEq)]
pub enum OverlapKind {
    /// They are the same memory whenever the equations hold.
    Exact,
    /// They are in one object, but which bytes each touches is not known. The text says why.
    Inexact(Name),
    /// Two different pointers would have to reach one object.
    MayAlias,
    /// Two containers reached by different names would have to be one.
    SameContainer,
    /// Two entries of one table of pointers would have to reach one block.
    SharedRows,
}

impl OverlapKind {
    /// It needs no two pointers or containers to alias.
    pub fn is_in_one_object(&self) -> bool {
        matches!(self, Self::Exact | Self::Inexact(_))
    }
}

/// One way to overlap, with equations that it needs.
#[derive(Debug)]
pub struct Overlap {
    pub kind: OverlapKind,
    pub equations: Vec<Equation>,
}

/// The memory of one access, and the type that it is used as.
#[derive(Clone, Copy)]
pub struct MemoryRef<'t> {
    pub location: &'t Location,
    pub ty: &'t ValueType,
}

impl<'t> MemoryRef<'t> {
    /// All that is in the location, whatever its type.
    pub fn whole(location: &'t Location) -> Self {
        Self { location, ty: &ValueType::Whole }
    }
}

/// How the two accesses stand in time.
#[derive(Clone, Copy)]
pub struct Timeframe {
    /// A symbol born from now on may have another value at each access.
    pub varies_from: Time,
    /// Pointers older than this are all in use together, so that exclusive ones differ.
    pub live_before: Time,
}

impl Timeframe {
    /// Both accesses are in one pass through the code.
    pub const SAME_ITERATION: Self = Self { varies_from: Time::MAX, live_before: 1 };

    /// The accesses are in any iterations of the loop that started at `start`.
    pub fn across(start: Time) -> Self {
        Self { varies_from: start, live_before: start }
    }
}

/// What the analysis consults.
#[derive(Clone, Copy)]
pub struct Aliases<'m, 'a> {
    pub(crate) program: &'m Program<'a>,
    pub(crate) symbols: &'m Symbols,
    pub(crate) escapes: &'m Escapes,
}

impl<'m> Aliases<'m, '_> {
    /// Empty if the accesses cannot overlap. One of them is taken to be a write.
    pub fn overlaps(&self, a: MemoryRef, b: MemoryRef, timeframe: Timeframe) -> Vec<Overlap> {
        let (root_a, root_b) = (&a.location.root, &b.location.root);
        if self.is_read_only(root_a) || self.is_read_only(root_b) {
            return Vec::new();
        }
        if root_a == root_b && self.symbols.root_born(root_a) < timeframe.varies_from {
            return path_overlap(&a.location.steps, &b.location.steps).into_iter().collect();
        }
        match (root_a, root_b) {
            (Root::View(..), _) | (_, Root::View(..)) => self.through_views(a, b, timeframe),
            (Root::Target(p), Root::Target(q)) => {
                self.through_pointers((*p, a), (*q, b), timeframe)
            }
            (Root::Target(pointer), _)
                if self.may_reach((*pointer, a.location), b.location, timeframe) =>
            {
                by_type(a, b, self.program.types_differ()).into_iter().collect()
            }
            (_, Root::Target(pointer))
                if self.may_reach((*pointer, b.location), a.location, timeframe) =>
            {
                by_type(a, b, self.program.types_differ()).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    /// Code that is not seen can change it.
    pub fn unseen_code_reaches(&self, root: &Root) -> bool {
        match root.base() {
            Root::Object(var, 0) => !self.program.variable(*var).is_constant,
            root => root.made().is_none_or(|made| self.escapes.contains(made)),
        }
    }

    fn is_read_only(&self, root: &Root) -> bool {
        match root.base() {
            Root::Null | Root::Constant => true,
            Root::Object(var, 0) => self.program.variable(*var).is_constant,
            _ => false,
        }
    }

    fn through_views(&self, a: MemoryRef, b: MemoryRef, timeframe: Timeframe) -> Vec<Overlap> {
        let (beneath_a, beneath_b) = (beneath_views(a.location), beneath_views(b.location));
        let found =
            self.overlaps(MemoryRef::whole(&beneath_a), MemoryRef::whole(&beneath_b), timeframe);
        let through_view = |overlap: Overlap| match overlap.kind {
            OverlapKind::Exact => Some(Overlap {
                kind: OverlapKind::Inexact("the memory is viewed as another type".into()),
                ..overlap
            }),
            OverlapKind::MayAlias | OverlapKind::SameContainer => {
                may_share_type(a, b, self.program.types_differ())
                    .then(|| Overlap { kind: OverlapKind::MayAlias, equations: Vec::new() })
            }
            _ => Some(overlap),
        };
        found.into_iter().filter_map(through_view).collect()
    }

    /// Can an unknown pointer reach into a variable or a known block?
    fn may_reach(
        &self,
        (pointer, through): (Sym, &Location),
        object: &Location,
        timeframe: Timeframe,
    ) -> bool {
        let made = self.symbols.root_born(&object.root);
        let may_be_older_storage =
            object.is_owned() && !through.is_owned() && self.escapes.may_own_older_storage(made);
        let is_younger = made > self.symbols.pointer_age(pointer) && !may_be_older_storage;
        let is_hidden = match object.root {
            Root::Object(var, 0) => self.program.is_sealed(var),
            _ => !self.escapes.contains(made),
        };
        let is_variable = matches!(object.root, Root::Object(..));
        !(is_younger
            || is_hidden
            || self.is_exclusive(pointer, timeframe)
            || is_variable && self.unique_cell(pointer).is_some())
    }

    fn is_exclusive(&self, pointer: Sym, timeframe: Timeframe) -> bool {
        self.program.unit(0).aliasing == Aliasing::Exclusive
            && self.symbols.pointer_age(pointer) < timeframe.live_before
    }

    /// The cell that this pointer was read from, if no other cell points to its block.
    pub(crate) fn unique_cell(&self, pointer: Sym) -> Option<&'m Location> {
        let Meaning::Load(cell, _) = self.symbols.meaning(pointer) else { return None };
        let (blocks, target) = (self.program.unique_blocks(), self.symbols.target_type(pointer)?);
        let is_unique = match (&cell.root, cell.steps.last()) {
            (Root::Object(var, _), None) => blocks.in_variable(*var),
            (_, Some(Step::Field(field))) => blocks.in_field(field),
            (_, Some(Step::Index(_))) => blocks.in_elements(target),
            _ => false,
        };
        is_unique.then_some(cell)
    }

    fn through_pointers(
        &self,
        (p, a): (Sym, MemoryRef),
        (q, b): (Sym, MemoryRef),
        timeframe: Timeframe,
    ) -> Vec<Overlap> {
        let are_unique = self.unique_cell(p).is_some() && self.unique_cell(q).is_some();
        let cells = self.cell_overlaps(p, q, are_unique, timeframe);
        let are_rows = cells.iter().any(|cell| cell.kind == OverlapKind::Exact);
        // Where the cells are one cell, the pointers are one pointer.
        let in_one_block = |cell: Overlap| {
            let within = path_overlap(&a.location.steps, &b.location.steps)?;
            let kind = if cell.kind == OverlapKind::Exact { within.kind } else { cell.kind };
            Some(Overlap { kind, equations: [cell.equations, within.equations].concat() })
        };
        let mut found: Vec<Overlap> = cells.into_iter().filter_map(in_one_block).collect();
        let are_exclusive = self.is_exclusive(p, timeframe) && self.is_exclusive(q, timeframe);
        if !are_unique
            && !are_exclusive
            && let Some(Overlap { kind, equations }) = by_type(a, b, self.program.types_differ())
        {
            let kind = if are_rows { OverlapKind::SharedRows } else { kind };
            found.push(Overlap { kind, equations });
        }
        found
    }

    /// The ways in which two loaded pointers can have come from one cell, with one value.
    fn cell_overlaps(
        &self,
        p: Sym,
        q: Sym,
        are_unique: bool,
        timeframe: Timeframe,
    ) -> Vec<Overlap> {
        let (Meaning::Load(cell_p, epoch_p), Meaning::Load(cell_q, epoch_q)) =
            (self.symbols.meaning(p), self.symbols.meaning(q))
        else {
            return Vec::new();
        };
        let is_unchanged = epoch_p == epoch_q && *epoch_p < timeframe.varies_from;
        if !are_unique && !is_unchanged {
            return Vec::new();
        }
        let ty = ValueType::POINTER;
        let [cell_p, cell_q] = [cell_p, cell_q].map(|location| MemoryRef { location, ty: &ty });
        let mut cells = self.overlaps(cell_p, cell_q, timeframe);
        cells.retain(|cell| are_unique || cell.kind == OverlapKind::Exact);
        cells
    }
}

/// The array, or the lone value, that a view can reach all of.
fn beneath_views(location: &Location) -> Location {
    match &location.root {
        Root::View(viewed, _) => beneath_views(viewed).block(),
        _ => location.clone(),
    }
}

/// Follows two paths from one object. A shorter path covers all that lies beneath it.
pub fn path_overlap(a: &[Step], b: &[Step]) -> Option<Overlap> {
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
        return Some(Overlap { kind: OverlapKind::Inexact(why), equations });
    }
    Some(Overlap { kind: OverlapKind::Exact, equations })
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
fn is_untyped(access: MemoryRef) -> bool {
    *access.ty == ValueType::Whole || access.location.is_partial()
}

/// What types say about accesses from two roots that may reach one object.
fn by_type(a: MemoryRef, b: MemoryRef, types_differ: bool) -> Option<Overlap> {
    if !may_share_type(a, b, types_differ) {
        return None;
    }
    let aliased = |equations| Some(Overlap { kind: OverlapKind::MayAlias, equations });
    let (steps_a, steps_b) = (&a.location.steps[..], &b.location.steps[..]);
    let (in_container_a, in_container_b) =
        (last_owner(steps_a).is_some(), last_owner(steps_b).is_some());
    // An access to all of a container's storage covers that block; what its elements own is stated apart.
    let is_block = |access: MemoryRef| {
        matches!(
            access.location.steps[..],
            [.., Step::Owned(_)] | [.., Step::Owned(_), Step::Part(_)]
        )
    };
    let is_typed = |access: MemoryRef| is_block(access) || !is_untyped(access);
    if in_container_a && in_container_b && is_typed(a) && is_typed(b) {
        return Some(Overlap {
            kind: OverlapKind::SameContainer,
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
    let is_plain = |access: MemoryRef| access.location.root.made().is_some();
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
            Some([align(before_a, before_b)?, path_overlap(tail_a, tail_b)?.equations].concat())
        }
        (_, Some(((f, tail_a), (g, tail_b)))) => {
            Some(path_overlap(tail_a, tail_b).filter(|_| is_same_field(f, g))?.equations)
        }
        _ => Some(Vec::new()),
    }
}

/// Bytes read through a bare pointer can be those of any object.
fn is_bytes(access: MemoryRef) -> bool {
    matches!(access.ty, ValueType::Int(ty) if ty.bits == 8)
        && matches!(access.location.root, Root::Target(_) | Root::View(..))
        && access.location.steps.iter().all(|step| matches!(step, Step::Index(_)))
}

fn is_length(access: MemoryRef) -> bool {
    last_field(&access.location.steps).is_some_and(|(field, _)| field.is_length)
}

fn may_share_type(a: MemoryRef, b: MemoryRef, types_differ: bool) -> bool {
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
