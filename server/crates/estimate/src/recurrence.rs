//! Finds the chain of operations that binds each iteration of an innermost loop to the one before.
//!
//! The dataflow is played several times over, and each value keeps the longest chain that leads to it.
//! What a chain gains in each round is the recurrence: one addition for `sum += a[i] * b[i]`.

use looplens_model::Operations;
use looplens_symbolic::{Location, Op, Root, Step, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::WorkTable;

/// Rounds to reach a steady state, and as many again to measure it.
const ROUNDS: i128 = 2;
/// An iteration longer than this is bound by throughput.
const MAX_OPERATIONS: usize = 600;

#[derive(Clone, PartialEq, Eq, Hash)]
enum ValueHolder {
    Register(Time),
    Memory(Location),
}

#[derive(Clone, Copy, Default)]
struct LatencyChain {
    cycles: f64,
    operations: Operations,
}

struct CostedBody<'t> {
    level: usize,
    /// For each of its own operations.
    costs: Vec<Operations>,
    /// No chain leads through any other memory.
    written: FxHashSet<&'t Root>,
}

impl WorkTable<'_, '_, '_> {
    pub(crate) fn recurrence(&self, level: usize) -> Operations {
        let own = &self.nest.loops[level].own;
        let is_innermost =
            self.nest.loops.get(level + 1).is_none_or(|next| next.parent != Some(level));
        if !is_innermost || own.len() > MAX_OPERATIONS {
            return Operations::default();
        }
        let costs: Vec<Operations> =
            own.iter().map(|(at, _)| self.cost(level, &self.dataflow[*at].op)).collect();
        let written = own.iter().filter_map(|(at, _)| match &self.dataflow[*at].op {
            Op::Memory(access) if access.writes => Some(&access.location.root),
            _ => None,
        });
        let body = CostedBody { level, costs, written: written.collect() };
        let mut cells = FxHashMap::default();
        let mut play = |rounds: std::ops::Range<i128>| {
            rounds.map(|round| self.play(&body, round, &mut cells)).last().unwrap_or_default()
        };
        let (early, late) = (play(0..ROUNDS), play(ROUNDS..2 * ROUNDS));
        let grown = early.iter().zip(&late).filter(|(early, late)| late.cycles > early.cycles);
        let longest =
            grown.max_by(|a, b| (a.1.cycles - a.0.cycles).total_cmp(&(b.1.cycles - b.0.cycles)));
        longest.map_or_else(Operations::default, |(early, late)| {
            (late.operations + early.operations * -1.0) * (1.0 / ROUNDS as f64)
        })
    }

    /// The chain of each of the loop's own operations in one round.
    fn play(
        &self,
        &CostedBody { level, ref costs, ref written }: &CostedBody,
        round: i128,
        cells: &mut FxHashMap<ValueHolder, LatencyChain>,
    ) -> Vec<LatencyChain> {
        let own = &self.nest.loops[level].own;
        let mut chains: Vec<LatencyChain> = Vec::with_capacity(own.len());
        for ((at, share), cost) in own.iter().zip(costs) {
            let operation = &self.dataflow[*at];
            let index = |at: usize| own.partition_point(|(other, _)| *other < at);
            let inputs =
                chains[index(operation.inputs.start)..index(operation.inputs.end)].iter().copied();
            let (cell, writes) = match &operation.op {
                Op::Get(register) => (Some(ValueHolder::Register(*register)), false),
                Op::Set(register, _) => (Some(ValueHolder::Register(*register)), true),
                Op::Memory(access) if written.contains(&access.location.root) => {
                    (Some(self.cell(level, &access.location, round)), access.writes)
                }
                _ => (None, false),
            };
            let stored =
                cell.as_ref().filter(|_| !writes).and_then(|cell| cells.get(cell)).copied();
            let input = inputs
                .chain(stored)
                .max_by(|a, b| a.cycles.total_cmp(&b.cycles))
                .unwrap_or_default();
            let chain = LatencyChain {
                cycles: input.cycles + latency(cost),
                operations: input.operations + *cost,
            };
            if let Some(cell) = cell.filter(|_| writes && *share > 0.0) {
                cells.insert(cell, chain);
            }
            chains.push(chain);
        }
        chains
    }

    /// The location with all that varies set to the round's number.
    fn cell(&self, level: usize, location: &Location, round: i128) -> ValueHolder {
        let start = self.nest.loops[level].start;
        let mut cell = location.clone();
        for step in &mut cell.steps {
            if let Step::Index(index) = step
                && let Some(fixed) = index
                    .substitute(|sym| (self.cx.symbols.born(sym) >= start).then(|| round.into()))
            {
                *index = fixed;
            }
        }
        ValueHolder::Memory(cell)
    }
}

/// Typical cycles, which serve only to choose between chains.
fn latency(it: &Operations) -> f64 {
    it.integer
        + 3.0 * (it.integer_multiply + it.float_add + it.float_multiply)
        + 4.0 * it.load
        + 14.0 * (it.integer_divide + it.float_divide)
        + 18.0 * it.square_root
        + 40.0 * it.maths_call
}
