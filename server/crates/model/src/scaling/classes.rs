//! The time of an iteration on any machine, from its operations by class and its memory traffic.

use crate::machine::{Instruction, Machine, MemoryLevel, Traffic};
use crate::work::{LINE_BYTES, LoopWork, MemoryAccess, Operations, Stride, Work};

/// How often a branch that turns on data is guessed wrongly: half of them never, and half by chance.
const MISPREDICTED: f64 = 0.25;
/// Instructions that a core holds in flight, by which the chain of one entry overlaps the next.
const WINDOW: f64 = 64.0;
/// A cache begins to miss before it is full. Its traffic is the mean over these shares of its size.
const FILLINGS: [f64; 3] = [0.5, 0.8, 1.3];
/// The pages whose addresses a typical core keeps. Misses begin at three quarters of them.
const TRANSLATIONS: f64 = 2048.0;
/// A buffered call of input or output, in calls of an empty function.
const CALLS_FOR_INPUT_OUTPUT: f64 = 20.0;

/// A table of work with the mean trip count of each of its loops.
pub struct SizedNest<'a> {
    pub work: &'a Work,
    pub trips: Vec<f64>,
}

/// The seconds of one iteration, without the loops inside it.
#[derive(Clone, Copy, Debug, Default)]
pub struct IterationCost {
    pub compute: f64,
    /// For what does not come from the innermost cache.
    pub memory: f64,
}

impl IterationCost {
    /// The two overlap, though not fully where they are alike.
    pub fn seconds(self) -> f64 {
        self.compute.hypot(self.memory)
    }
}

impl SizedNest<'_> {
    /// The bytes that a cache must hold for a loop to find its data there: those of one iteration
    /// of the outermost loop that repeats its accesses, or else those of the whole nest.
    pub fn working_set(&self, index: usize) -> f64 {
        let (work, trips) = (self.work, &self.trips[..]);
        let around = (0..=index).filter(|outer| work.encloses(*outer, index));
        let mut repeating = around.filter_map(|outer| {
            let mut once = trips.to_vec();
            once[outer] = 1.0;
            let own = |trips: &[f64]| {
                work.bytes_of(outer, trips, |it| work.encloses(index, it.within)).touched
            };
            let repeats = outer < index && own(&once) * trips[outer] > 1.5 * own(trips);
            repeats.then(|| work.footprint(outer, &once).touched)
        });
        match work.accesses.iter().any(|it| work.encloses(index, it.within)) {
            true => repeating.next().unwrap_or_else(|| work.footprint(0, trips).touched),
            false => 0.0,
        }
    }

    /// For each level, the bytes that a second of the nest takes from there, and their mix.
    pub fn demand(&self, machine: &Machine, entry_seconds: f64) -> (Vec<f64>, Traffic) {
        let (work, trips) = (self.work, &self.trips[..]);
        let footprint =
            if trips.is_empty() { Default::default() } else { work.footprint(0, trips) };
        // A level serves what does not fit the one inside it.
        let inner_sizes = machine.levels.iter().filter_map(|level| machine.capacity(level, 1));
        let served = inner_sizes.map(|size| match footprint.touched > size {
            true => work.traffic(trips, size),
            false => Default::default(),
        });
        let rates = served.map(|bytes| (bytes.read + bytes.written) / entry_seconds);
        let traffic = match footprint {
            _ if footprint.written < 0.1 * footprint.read => Traffic::Read,
            _ if footprint.read + footprint.written > 1.8 * footprint.touched => Traffic::Update,
            _ if footprint.read < 1.5 * footprint.written => Traffic::Copy,
            _ => Traffic::Triad,
        };
        ([0.0].into_iter().chain(rates).collect(), traffic)
    }

    /// A loop's own cost, with that of the library loops that it runs.
    pub fn cost(&self, index: usize, machine: &Machine) -> IterationCost {
        let (it, trips) = (&self.work.loops[index], self.trips[index].max(1.0));
        let own = IterationCost {
            compute: computing(it, trips, machine),
            memory: self.fetching(index, machine),
        };
        let hidden = self.work.children(index).filter(|child| self.work.loops[*child].is_hidden);
        hidden.fold(own, |sum, child| {
            let (cost, times) =
                (self.cost(child, machine), self.trips[child] * self.work.loops[child].share);
            // The library moves memory with the widest vectors.
            let lanes = f64::from(machine.vector_peak().bits / 64);
            IterationCost {
                compute: sum.compute + cost.compute * times / lanes,
                memory: sum.memory + cost.memory * times,
            }
        })
    }

    fn fetching(&self, index: usize, machine: &Machine) -> f64 {
        let (work, trips) = (self.work, &self.trips[..]);
        let (iterations, whole) = (work.iterations(trips)[index], work.footprint(0, trips).touched);
        let own: Vec<&MemoryAccess> =
            work.accesses.iter().filter(|it| it.within == index).collect();
        if iterations <= 0.0 || own.is_empty() {
            return 0.0;
        }
        // The bytes of an iteration that come from beyond each level. A nest that fits is still there.
        let past = |bytes: f64| match whole > bytes {
            true => work.traffic_by_loop(trips, bytes)[index].touched / iterations,
            false => 0.0,
        };
        let beyond = |level: &MemoryLevel| {
            let each = machine
                .capacity(level, 1)
                .into_iter()
                .flat_map(|it| FILLINGS.map(|share| past(it * share)));
            each.sum::<f64>() / FILLINGS.len() as f64
        };
        let beyond: Vec<f64> = machine.levels.iter().map(beyond).collect();
        let (leaping, writes) = (
            share_of_leaps(&own),
            own.iter().any(|it| it.writes && *it.stride() != Stride::Invariant),
        );
        let swept = machine.levels[1..].iter().zip(beyond.windows(2)).map(|(level, pair)| {
            // The bandwidth of an update counts each byte twice.
            let (traffic, counted) =
                if writes { (Traffic::Update, 2.0) } else { (Traffic::Read, 1.0) };
            let streamed = counted / machine.bandwidth(level, traffic, 1);
            // A long stride is prefetched in part, so it costs between a stream and a gather.
            let leapt = (streamed * level.scattered / LINE_BYTES).sqrt().max(streamed);
            (pair[0] - pair[1]).max(0.0) * (streamed + leaping * (leapt - streamed))
        });
        swept.sum::<f64>()
            + self.gathering(index, &own, machine)
            + self.translating(index, &own, machine)
    }

    /// A walk down a column meets more pages than the core keeps addresses for, even where its lines
    /// are cached. Looking one up costs about a load from the second level.
    fn translating(&self, index: usize, own: &[&MemoryAccess], machine: &Machine) -> f64 {
        let (trips, mut seen) = (self.trips[index].max(1.0), Vec::new());
        let pages = own.iter().filter_map(|access| {
            let bytes = match access.stride() {
                Stride::Constant(bytes) => bytes.abs() as f64,
                Stride::Symbolic(_) => {
                    self.work.bytes_of(0, &self.trips, |it| it.array == access.array).touched
                        / trips
                }
                _ => return None,
            };
            let is_new = !seen.contains(&(access.array, &access.position));
            seen.push((access.array, &access.position));
            is_new.then_some((bytes / machine.page_bytes as f64).min(1.0))
        });
        let pages: f64 = pages.sum();
        let missed = (pages * trips / TRANSLATIONS - 0.75).clamp(0.0, 1.0);
        pages * missed * machine.levels.get(1).map_or(0.0, |it| it.latency)
    }

    /// Accesses that the data direct hit each level as often as it holds a part of their array.
    fn gathering(&self, index: usize, own: &[&MemoryAccess], machine: &Machine) -> f64 {
        let is_chased = self.work.loops[index].recurrence.load > 0.0;
        let mut arrays: Vec<&&MemoryAccess> =
            own.iter().filter(|it| *it.stride() == Stride::Indirect).collect();
        arrays.sort_by_key(|it| it.array);
        arrays.dedup_by_key(|it| it.array);
        let each = arrays.into_iter().map(|access| {
            let range = self.work.bytes_of(0, &self.trips, |it| it.array == access.array).touched;
            let mut held = 0.0;
            let hits = machine.levels.iter().map(|level| {
                let share = machine
                    .capacity(level, 1)
                    .map_or(1.0, |it| (it / range.min(self.working_set(index))).min(1.0));
                (share - std::mem::replace(&mut held, share))
                    * if is_chased { level.latency } else { level.scattered }
            });
            hits.skip(1).sum::<f64>() * access.share
        });
        each.sum()
    }
}

/// Of the lines that these accesses bring in, the share that a long stride takes one by one.
fn share_of_leaps(accesses: &[&MemoryAccess]) -> f64 {
    let lines = accesses.iter().map(|access| match access.stride() {
        Stride::Invariant | Stride::Indirect => 0.0,
        Stride::Unit => access.bytes as f64 / LINE_BYTES,
        Stride::Constant(bytes) => (bytes.abs() as f64 / LINE_BYTES).min(1.0),
        Stride::Symbolic(_) => 1.0,
    });
    let (leaps, all) =
        lines.fold((0.0, 0.0), |(leaps, all), lines: f64| (leaps + lines.floor(), all + lines));
    if all > 0.0 { leaps / all } else { 0.0 }
}

/// The longer of the busiest unit's time and the recurrence's, with what stalls them both.
fn computing(it: &LoopWork, trips: f64, machine: &Machine) -> f64 {
    use Instruction::*;
    let (operations, issue) = (&it.operations, |class| machine.cost(class).issue);
    let instructions: f64 = by_class(operations).map(|(_, count)| count).sum();
    let units = [
        instructions * issue(Integer),
        operations.float_divide * issue(FloatDivide) + operations.square_root * issue(SquareRoot),
        issue(Branch),
    ];
    let each = by_class(operations)
        .filter(|(class, _)| !matches!(class, Branch | Exp))
        .map(|(class, count)| count * issue(class));
    let busiest = each.chain(units).fold(0.0, f64::max);
    let chain: f64 =
        by_class(&it.recurrence).map(|(class, count)| count * machine.cost(class).latency).sum();
    // The end of a loop whose length changes is a surprise, and the next entry cannot start early.
    let is_uneven = it.may_stop_early || it.trips.names().iter().any(|name| name.contains('@'));
    let exposed =
        if is_uneven { 1.0 } else { trips * instructions / (trips * instructions + WINDOW) };
    let surprises =
        operations.data_branch * MISPREDICTED + if is_uneven { MISPREDICTED / trips } else { 0.0 };
    let library = [Exp, Log, Sin].map(issue).iter().sum::<f64>() / 3.0;
    (busiest + operations.maths_call * library).max(chain * exposed)
        + surprises * issue(Mispredict)
        + operations.input_output * CALLS_FOR_INPUT_OUTPUT * issue(Call)
}

fn by_class(it: &Operations) -> impl Iterator<Item = (Instruction, f64)> {
    use Instruction::*;
    [
        (Integer, it.integer),
        (IntegerMultiply, it.integer_multiply),
        (IntegerDivide, it.integer_divide),
        (FloatAdd, it.float_add),
        (FloatMultiply, it.float_multiply),
        (FloatDivide, it.float_divide),
        (SquareRoot, it.square_root),
        (Exp, it.maths_call),
        (Branch, it.branch),
        (Load, it.load),
        (Store, it.store),
    ]
    .into_iter()
}
