//! The distinct bytes that a loop touches, and the traffic that a cache lets through.
//!
//! An access sweeps a box, with one side for each dimension of its array. Boxes of one shape that
//! overlap, as those of `a[i - 1]` and `a[i + 1]` do, count once.

use std::collections::BTreeMap;
use std::ops::{Add, Mul};

use super::{MemoryAccess, Stride, Work};

pub const LINE_BYTES: f64 = 64.0;

/// Amounts of memory, each of at least a cache line for each stretch that is touched.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ByteCounts {
    pub read: f64,
    pub written: f64,
    /// Read, written or both.
    pub touched: f64,
}

impl ByteCounts {
    /// What crosses a bus, since a cache fetches a line before it writes to it.
    pub fn moved(&self) -> f64 {
        self.touched + self.written
    }
}

impl Add for ByteCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            read: self.read + other.read,
            written: self.written + other.written,
            touched: self.touched + other.touched,
        }
    }
}

impl Mul<f64> for ByteCounts {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self {
            read: self.read * times,
            written: self.written * times,
            touched: self.touched * times,
        }
    }
}

impl Work {
    /// The distinct bytes of one entry of a loop: 0 for the table's own. `trips` has the mean trip
    /// count of each of [`Work::loops`].
    pub fn footprint(&self, index: usize, trips: &[f64]) -> ByteCounts {
        self.bytes_of(index, trips, |_| true)
    }

    /// What one entry of the table's loop fetches into a cache that starts empty, and writes back.
    /// If the footprint fits, that is all, and a further entry may find it still there.
    pub fn traffic(&self, trips: &[f64], cache_bytes: f64) -> ByteCounts {
        self.traffic_by_loop(trips, cache_bytes).into_iter().fold(ByteCounts::default(), Add::add)
    }

    /// The same, charged to the innermost loops of the accesses that cause it.
    pub fn traffic_by_loop(&self, trips: &[f64], cache_bytes: f64) -> Vec<ByteCounts> {
        let iterations = self.iterations(trips);
        let mut traffic = vec![ByteCounts::default(); self.loops.len()];
        let mut open = Vec::from_iter((!self.loops.is_empty()).then_some(0));
        while let Some(index) = open.pop() {
            if iterations[index] <= 0.0 {
                continue;
            }
            let entries = iterations[index] / trips[index];
            let own = |inner| self.bytes_of(index, trips, |access| access.within == inner);
            let mut once = trips.to_vec();
            once[index] = 1.0;
            // Iterations share what they have in common only if a whole one stays in the cache.
            if self.footprint(index, &once).touched > cache_bytes {
                traffic[index] = own(index) * entries;
                open.extend(self.children(index));
                continue;
            }
            let parts: Vec<ByteCounts> = (0..self.loops.len()).map(own).collect();
            let whole = self.footprint(index, trips) * entries;
            let sum: f64 = parts.iter().map(|part| part.touched).sum();
            for (inner, part) in parts.iter().enumerate().filter(|(_, part)| part.touched > 0.0) {
                traffic[inner] = whole * (part.touched / sum);
            }
        }
        traffic
    }

    pub(crate) fn bytes_of(
        &self,
        index: usize,
        trips: &[f64],
        keep: impl Fn(&MemoryAccess) -> bool,
    ) -> ByteCounts {
        let inside = self.accesses.iter().filter(|it| keep(it) && self.encloses(index, it.within));
        let sweeps: Vec<SweptBox> =
            inside.filter_map(|it| SweptBox::of(it, index, trips)).collect();
        ByteCounts {
            read: union(sweeps.iter().filter(|sweep| !sweep.access.writes)),
            written: union(sweeps.iter().filter(|sweep| sweep.access.writes)),
            touched: union(sweeps.iter()),
        }
    }
}

/// One side of a box: `length` steps of `unit` along an axis.
#[derive(Clone, Copy, PartialEq)]
struct BoxSide {
    axis: usize,
    unit: i64,
    length: f64,
}

/// The box that one access sweeps. Its first side is a stretch of bytes.
struct SweptBox<'a> {
    access: &'a MemoryAccess,
    sides: Vec<BoxSide>,
    /// Where it begins, in steps along each side.
    corner: Vec<i64>,
    /// Its offsets along the axes that no loop moves it on.
    plane: Vec<(usize, i64)>,
    /// How many boxes the data scatter it to.
    copies: f64,
    /// How the loops further out move it: `a[i][k]` and `a[j][k]` are different rows.
    outer: Vec<(usize, usize, i64)>,
}

impl<'a> SweptBox<'a> {
    /// Over one entry of the loop `from`. `None` if it never happens.
    fn of(access: &'a MemoryAccess, from: usize, trips: &[f64]) -> Option<Self> {
        let inner = || access.strides.iter().filter(|(index, _)| *index >= from);
        inner().all(|(index, _)| trips[*index] > 0.0).then_some(())?;
        let scattering = inner().filter(|(_, stride)| *stride == Stride::Indirect);
        let mut sweep = Self {
            access,
            sides: vec![BoxSide { axis: 0, unit: 1, length: access.bytes as f64 }],
            corner: vec![0],
            plane: Vec::new(),
            copies: scattering.map(|(index, _)| trips[*index].max(1.0)).product(),
            outer: Vec::new(),
        };
        for coordinate in &access.position {
            let (steps, outer): (Vec<_>, Vec<_>) =
                coordinate.steps.iter().partition(|(index, _)| *index >= from);
            sweep.outer.extend(outer.iter().map(|(index, step)| (coordinate.axis, *index, *step)));
            let moves = steps.iter().map(|(index, step)| (step.abs(), trips[*index]));
            sweep.extend(coordinate.axis, coordinate.offset, moves.collect());
        }
        Some(sweep)
    }

    /// A move that is no longer than the side so far stretches it, and a longer one begins another.
    fn extend(&mut self, axis: usize, mut offset: i64, mut moves: Vec<(i64, f64)>) {
        moves.retain(|(_, trips)| *trips > 1.0);
        moves.sort_by_key(|(step, _)| *step);
        let mut own = Vec::from_iter((axis == 0).then_some(0));
        for (step, trips) in moves {
            let reach = |at: usize| self.sides[at].length * self.sides[at].unit as f64;
            let least = |at: usize| if at == 0 { LINE_BYTES } else { 0.0 };
            match own.last().copied().filter(|at| step as f64 <= reach(*at).max(least(*at))) {
                Some(at) => {
                    self.sides[at].length +=
                        (trips - 1.0) * step as f64 / self.sides[at].unit as f64
                }
                None => {
                    own.push(self.sides.len());
                    self.sides.push(BoxSide { axis, unit: step, length: trips });
                    self.corner.push(0);
                }
            }
        }
        for at in own.into_iter().rev() {
            self.corner[at] = (offset as f64 / self.sides[at].unit as f64).round() as i64;
            offset -= self.corner[at] * self.sides[at].unit;
        }
        self.plane.extend((offset != 0).then_some((axis, offset)));
    }

    fn is_scattered(&self) -> bool {
        self.copies > 1.0
    }

    fn is_near(&self, other: &SweptBox) -> bool {
        let reach = |at: usize| self.sides[at].length.max(if at == 0 { LINE_BYTES } else { 0.0 });
        let gap = |at: usize| (self.corner[at] - other.corner[at]).abs() as f64;
        self.plane == other.plane && (0..self.sides.len()).all(|at| gap(at) < reach(at))
    }
}

/// Boxes of different shapes in one array are taken to cover one another.
fn union<'a>(sweeps: impl Iterator<Item = &'a SweptBox<'a>>) -> f64 {
    let mut arrays: BTreeMap<_, Vec<Vec<&SweptBox>>> = BTreeMap::new();
    for sweep in sweeps {
        let shapes = arrays.entry((sweep.access.array, &sweep.outer)).or_default();
        let is_alike = |other: &SweptBox| {
            other.sides == sweep.sides && other.is_scattered() == sweep.is_scattered()
        };
        match shapes.iter_mut().find(|shape| is_alike(shape[0])) {
            Some(shape) => shape.push(sweep),
            None => shapes.push(vec![sweep]),
        }
    }
    let largest = |shapes: &Vec<Vec<&SweptBox>>| {
        let of_kind =
            |is_scattered| shapes.iter().filter(move |it| it[0].is_scattered() == is_scattered);
        let [even, scattered] =
            [false, true].map(|kind| of_kind(kind).map(|it| covered(it)).fold(0.0, f64::max));
        // An even sweep shows how large the array is, which the scattered accesses do not.
        if even > 4.0 * LINE_BYTES { even } else { even.max(scattered) }
    };
    arrays.values().map(largest).fold(0.0, Add::add)
}

/// The bytes that boxes of one shape cover.
fn covered(sweeps: &[&SweptBox]) -> f64 {
    let mut clusters: Vec<Vec<&SweptBox>> = Vec::new();
    for sweep in sweeps {
        match clusters.iter_mut().find(|cluster| cluster.iter().any(|it| it.is_near(sweep))) {
            Some(cluster) => cluster.push(sweep),
            None => clusters.push(vec![sweep]),
        }
    }
    let bytes = |cluster: &Vec<&SweptBox>| {
        let length = |at: usize| {
            let corners = || cluster.iter().map(|sweep| sweep.corner[at]);
            let spread = corners().max().unwrap_or(0) - corners().min().unwrap_or(0);
            cluster[0].sides[at].length + spread as f64
        };
        let copies = cluster.iter().map(|sweep| sweep.copies).fold(1.0, f64::max);
        let record = cluster[0].access.record_bytes.unwrap_or(0) as f64;
        // Scattered elements are taken to fill the lines that they lie in between them.
        let stretch = (length(0).max(record.min(LINE_BYTES)) * copies).max(LINE_BYTES);
        let all = stretch * (1..cluster[0].sides.len()).map(length).product::<f64>();
        cluster[0].access.range_bytes.map_or(all, |most| all.min((most as f64).max(LINE_BYTES)))
    };
    clusters.iter().map(bytes).sum()
}
