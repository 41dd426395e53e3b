//! Measures this machine's parameters. The timed loops are x86-64's.

#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), path = "linux/mod.rs")]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "unsupported.rs")]
mod system;
mod topology;

pub use self::system::measure_machine;
pub use self::topology::{Topology, allowed_cpus, online_cpus};

#[derive(Debug, thiserror::Error)]
pub enum MeasureError {
    #[error(
        "only x86-64 Linux can be measured. On the command line, give a machine file with --machine"
    )]
    Unsupported,
    #[error(
        "cannot get {} MiB of memory to measure with. Raise the limit, or on the command line give a machine file with --machine",
        .0 >> 20
    )]
    Memory(u64),
    #[error("cannot start threads to measure with. Raise the limit on processes (`ulimit -u`)")]
    Threads,
    #[error("cancelled")]
    Cancelled,
}
