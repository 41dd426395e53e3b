//! A position in an array as coordinates, so that accesses can be compared without knowing its sizes.

use std::cmp::Reverse;

use looplens_model::Coordinate;
use looplens_symbolic::Sym;

/// What one step along an axis is.
#[derive(Clone, PartialEq)]
pub(crate) struct Axis {
    /// The subscript, if that counts in rows which lie anywhere. Otherwise the axis counts in bytes.
    pub row: Option<usize>,
    /// The symbols that scale it.
    pub scale: Vec<Sym>,
}

impl Axis {
    pub const BYTES: Self = Self { row: None, scale: Vec::new() };

    pub fn coarseness(&self) -> impl Ord + use<> {
        (self.row, self.scale.len())
    }
}

/// All the axes of one table. The first is [`Axis::BYTES`].
pub(crate) type Axes = Vec<Axis>;

/// Each iteration of the loop at `level` moves an access by this amount.
pub(crate) struct Move {
    pub level: usize,
    pub axis: Axis,
    pub amount: i64,
}

pub(crate) struct ArrayPosition<'x> {
    axes: &'x mut Axes,
    pub coordinates: Vec<Coordinate>,
}

impl<'x> ArrayPosition<'x> {
    pub fn new(axes: &'x mut Axes) -> Self {
        Self { axes, coordinates: vec![Coordinate { axis: 0, offset: 0, steps: Vec::new() }] }
    }

    pub fn on(&mut self, axis: &Axis) -> &mut Coordinate {
        let axis = intern(self.axes, axis.clone());
        let at = self.coordinates.iter().position(|it| it.axis == axis).unwrap_or_else(|| {
            self.coordinates.push(Coordinate { axis, offset: 0, steps: Vec::new() });
            self.coordinates.len() - 1
        });
        &mut self.coordinates[at]
    }

    /// With rows of `n + 2` elements, `a[at + n + 2]` is one row on, and not two columns as well. So
    /// each whole step along a loop's coarsest axis takes its share of the finer offsets with it.
    pub fn square_up(&mut self, moves: &[Move]) {
        let mut moves: Vec<_> = moves.iter().filter(|it| it.amount != 0).collect();
        moves.sort_by_key(|it| Reverse(it.axis.coarseness()));
        for (at, coarsest) in moves.iter().enumerate() {
            if moves[..at].iter().any(|other| other.level == coarsest.level) {
                continue;
            }
            for finer in moves[at + 1..].iter().filter(|other| other.level == coarsest.level) {
                let steps = self.on(&coarsest.axis).offset / coarsest.amount;
                let offset = &mut self.on(&finer.axis).offset;
                *offset = offset.saturating_sub(steps.saturating_mul(finer.amount));
            }
        }
    }
}

/// The item's position in `known`, to which it is added if it is new.
pub(crate) fn intern<T: PartialEq>(known: &mut Vec<T>, item: T) -> usize {
    known.iter().position(|other| *other == item).unwrap_or_else(|| {
        known.push(item);
        known.len() - 1
    })
}
