//! Whether another order of a nest would use the caches better, and how large its tiles should be.

use crate::machine::Cache;
use crate::work::{LINE_BYTES, MemoryAccess, Stride, Work};

/// Unknown sizes are taken to be the first of these at which the data fit in [`ASSUMED_BYTES`].
const ASSUMED_SIZES: [f64; 4] = [16_777_216.0, 4096.0, 256.0, 64.0];
const ASSUMED_BYTES: f64 = 1e9;
/// For a time loop, and for a loop whose data decide its length.
const ASSUMED_ROUNDS: f64 = 100.0;
const TILE_SIDES: [u64; 9] = [256, 192, 128, 96, 64, 48, 32, 24, 16];
/// A change that saves less of the traffic than this is lost in the model's error.
const LEAST_SAVING: f64 = 2.0;
/// A shorter loop cannot fill a vector twice.
const MIN_VECTOR_TRIPS: f64 = 8.0;

/// The bytes that one thread can count on at each level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CacheSizes {
    pub first: f64,
    pub second: f64,
    pub last: f64,
}

impl CacheSizes {
    /// `caches` are from the innermost outwards. Common sizes stand for those that are not known.
    pub fn of(caches: &[Cache]) -> Self {
        let share = |cache: &Cache| cache.usable_bytes as f64 / f64::from(cache.shared_by.max(1));
        let first = caches.first().map_or(32_768.0, share);
        let second = caches.get(1).map_or(524_288.0, share);
        Self { first, second, last: caches.last().map_or(2_097_152.0, share).max(second) }
    }
}

/// Trip counts for a loop that has not been run.
#[derive(Clone, Debug, PartialEq)]
pub struct AssumedSizes {
    pub trips: Vec<f64>,
    /// The value given to the variables in them, if there are any.
    pub assumed: Option<f64>,
}

/// The tile of a stencil: its cells in the two outer dimensions, and the steps that it runs at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeTile {
    pub sides: [u64; 2],
    pub steps: u64,
}

/// The bytes of a cache line that one step of this stride brings in.
fn fetched(access: &MemoryAccess, along: usize) -> f64 {
    match access.stride_along(along) {
        Stride::Invariant => 0.0,
        Stride::Unit => access.bytes as f64,
        Stride::Constant(bytes) => (bytes.abs() as f64).min(LINE_BYTES),
        Stride::Symbolic(_) | Stride::Indirect => LINE_BYTES,
    }
}

impl Work {
    /// With `repeats`, the table's own loop goes over the same data again and again.
    pub fn assumed_sizes(&self, repeats: bool) -> AssumedSizes {
        let at = |size: f64| {
            let trips = self.loops.iter().enumerate().map(|(index, it)| {
                let value = |name: &str| {
                    Some(if name.contains('@') || repeats && index == 0 {
                        ASSUMED_ROUNDS
                    } else {
                        size
                    })
                };
                match it.trips.evaluate(&value).unwrap_or(size) {
                    // As in `n - i`, where the loop around this one takes `i` from 0 to `n`.
                    trips if trips < 1.0 && it.trips.as_constant().is_none() => size / 2.0,
                    trips => trips.max(0.0),
                }
            });
            trips.collect::<Vec<f64>>()
        };
        let deepest = self
            .loops
            .iter()
            .flat_map(|it| it.iterations.terms())
            .map(|it| it.degree().0)
            .fold(0.0, f64::max);
        // A nest that touches little memory is still not run at the size of a single loop.
        let sizes = &ASSUMED_SIZES[usize::from(deepest > 1.0 + f64::from(u8::from(repeats)))..];
        let fits = |size: &f64| self.footprint(0, &at(*size)).touched <= ASSUMED_BYTES;
        let size = sizes.iter().copied().find(fits).unwrap_or(ASSUMED_SIZES[3]);
        let size = self.shortest_row().map_or(size, |row| row.min(size));
        let is_known = self.loops.iter().all(|it| it.trips.as_constant().is_some());
        AssumedSizes { trips: at(size), assumed: (!is_known).then_some(size) }
    }

    /// The elements in the shortest row of fixed length that a loop of unknown length walks along.
    fn shortest_row(&self) -> Option<f64> {
        let is_open = |index: usize| self.loops[index].trips.as_constant().is_none();
        let along_rows = self.accesses.iter().filter(|access| {
            access.strides.iter().any(|(index, stride)| *stride == Stride::Unit && is_open(*index))
        });
        let rows = along_rows.flat_map(|access| {
            access.strides.iter().filter_map(|(_, stride)| match stride {
                Stride::Constant(bytes) => Some(bytes.abs() as f64 / access.bytes as f64),
                _ => None,
            })
        });
        rows.filter(|elements| *elements >= MIN_VECTOR_TRIPS).reduce(f64::min)
    }

    /// The loop in the table's own text that begins at this offset.
    pub fn loop_at(&self, start: usize) -> Option<usize> {
        let path = &self.loops.first()?.place.path;
        self.loops
            .iter()
            .position(|it| it.place.start == start && it.place.path == *path && !it.is_hidden)
    }

    /// The loop is innermost and long enough, computes, and walks its arrays element by element.
    pub fn suits_vectors(&self) -> bool {
        let [only] = &self.loops[..] else { return false };
        let operations = &only.operations;
        only.trips.as_constant().is_none_or(|trips| trips >= MIN_VECTOR_TRIPS)
            && only.unseen_calls.is_empty()
            && operations.maths_call + operations.integer_divide == 0.0
            && operations.flops() + operations.integer + operations.integer_multiply > 0.0
            && self
                .accesses
                .iter()
                .all(|it| matches!(it.stride(), Stride::Invariant | Stride::Unit))
    }

    /// An access that walks across rows in the innermost loop `inner`, if exchanging that loop with
    /// the table's own would fetch much less.
    pub fn mended_by_interchange(
        &self,
        inner: usize,
        caches: &CacheSizes,
    ) -> Option<&MemoryAccess> {
        let trips = self.assumed_sizes(false).trips;
        let accesses = || self.accesses.iter().filter(move |access| access.within == inner);
        let along =
            |index| accesses().map(|access| fetched(access, index) * access.share).sum::<f64>();
        let pays = self.children(inner).next().is_none()
            && trips[0] >= MIN_VECTOR_TRIPS
            && self.footprint(0, &trips).touched > caches.first
            && along(inner) >= LEAST_SAVING * along(0);
        accesses().find(|it| pays && fetched(it, inner) > fetched(it, 0).max(it.bytes as f64))
    }

    /// The longest side at which a tile of these loops fills half a cache at most, and whether such
    /// tiles would fetch much less into it. That cache is the first level for an innermost pair
    /// that walks across rows, and else the second.
    pub fn tile_side(&self, band: &[usize], caches: &CacheSizes) -> (u64, bool) {
        let whole = self.assumed_sizes(false).trips;
        let crosses_rows =
            |it: &MemoryAccess| it.within == band[1] && fetched(it, band[1]) >= LINE_BYTES;
        let is_flat =
            self.children(band[1]).next().is_none() && self.accesses.iter().any(crosses_rows);
        let cache = if is_flat { caches.first } else { caches.second };
        let tile = |side: u64| {
            let mut trips = whole.clone();
            // What stands beside the band becomes loops of its own.
            self.children(0).filter(|it| !band.contains(it)).for_each(|other| trips[other] = 0.0);
            band.iter().for_each(|index| trips[*index] = whole[*index].min(side as f64));
            let tiles: f64 =
                band.iter().map(|index| whole[*index] / trips[*index].max(1.0)).product();
            (self.footprint(0, &trips).touched, tiles)
        };
        let side = TILE_SIDES.into_iter().find(|side| tile(*side).0 <= cache / 2.0).unwrap_or(8);
        let (bytes, tiles) = tile(side);
        (
            side,
            bytes <= cache && self.traffic(&whole, cache).touched >= LEAST_SAVING * bytes * tiles,
        )
    }

    /// The tile for a time loop whose sweeps have these pairs of outer loops, and whether one step
    /// is too large for the caches, so that the tiles would pay.
    pub fn time_tile(&self, sweeps: &[[usize; 2]], caches: &CacheSizes) -> (TimeTile, bool) {
        let mut step = self.assumed_sizes(true).trips;
        step[0] = 1.0;
        let bytes = |sides: [u64; 2]| {
            let mut trips = step.clone();
            self.children(0).for_each(|sweep| trips[sweep] = 0.0);
            for (index, side) in sweeps.iter().flat_map(|pair| pair.iter().zip(sides)) {
                trips[*index] = side as f64;
            }
            self.footprint(0, &trips).touched
        };
        // Where the second dimension is the innermost, a tile's rows must be long enough to stream.
        let is_flat = sweeps.iter().all(|[_, inner]| self.children(*inner).next().is_none());
        let shape = |side: u64| if is_flat { [side, 512] } else { [side, side] };
        let room = if is_flat { caches.second / 2.0 } else { caches.last / 4.0 };
        let sides = TILE_SIDES.into_iter().map(shape).find(|it| bytes(*it) <= room);
        let tile =
            TimeTile { sides: sides.unwrap_or(shape(8)), steps: if is_flat { 32 } else { 16 } };
        (tile, self.footprint(0, &step).touched > caches.last)
    }
}
