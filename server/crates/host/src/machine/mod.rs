//! Measures this machine's parameters. The timed loops are x86-64's.

std::cfg_select! {
    all(target_os = "linux", target_arch = "x86_64") => {
        mod arithmetic;
        mod assembly;
        mod memory;
        mod rounds;
        mod runtimes;
        mod trials;
        pub use rounds::measure_machine;
    }
    _ => {
        pub fn measure_machine(_: &crate::Cancel) -> Result<looplens_model::Machine, MeasureError> {
            Err(MeasureError::Unsupported)
        }
    }
}
mod topology;

pub use topology::Topology;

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
