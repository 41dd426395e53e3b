//! Performance models: numbers in, numbers out. Nothing here knows a program or starts one.

mod counts;
mod crossover;
mod device;
mod formula;
mod locality;
mod machine;
pub mod roofline;
mod scaling;
mod speedup;
mod timing;
mod work;

pub use counts::{EntryClass, LoopCounts};
pub use crossover::{Crossover, crossover};
pub use device::{Core, Device, DeviceFormatError, DeviceLimit, OffloadGain, Shipment};
pub use formula::{Factor, Formula, FormulaError, FormulaTerm};
pub use locality::{AssumedSizes, CacheSizes, TimeTile};
pub use machine::{
    Bandwidths, ByThreads, Cache, Cost, Instruction, Machine, MachineFormatError, MemoryLevel,
    Peak, Runtime, Traffic,
};
pub use scaling::{
    Estimate, FittedFormula, IterationCost, Measurement, MemoryRegion, RegionFit, SizedNest, Sizes,
};
pub use speedup::{
    Limit, ParallelTime, Schedule, SerialLoop, Speedup, Threading, Threshold, Tuning, amdahl_bound,
};
pub use timing::{Measured, Pairs};
pub use work::{
    ByteCounts, CodeSite, Coordinate, LINE_BYTES, LoopWork, MemoryAccess, Operations, Stride, Work,
};
