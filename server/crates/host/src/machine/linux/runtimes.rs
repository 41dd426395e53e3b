//! Times forks, joins and chunks: OpenMP's as the user's compiler gives it, and rayon's.

use std::process::Command;
use std::thread;
use std::time::Duration;

use looplens_gauge::{self as gauge, Pool};
use looplens_model::Runtime;

use super::trials::{Trials, by_threads, figure, time};
use crate::cancel::Cancel;
use crate::files::Temporary;
use crate::process::{Input, capture, compiler_from};

const PROGRAM: &str = "openmp";
const WAIT_POLICY: &str = "OMP_WAIT_POLICY";
/// These are as in `openmp.c`: a chunk works for about 0.1 µs, and a woken thread for 50 µs.
const CHUNKS: usize = 2000;
const CHUNK_STEPS: usize = 100;
const WAKE_STEPS: usize = 40_000;
const CALLS: usize = 40;
/// Enough for rayon to split a range as it does a real one.
const ITEMS_PER_THREAD: usize = 16;

/// `openmp.c`, built.
pub struct OpenMp(Temporary);

impl OpenMp {
    /// `None` if the compiler cannot build it.
    pub fn build(cancel: &Cancel) -> Option<Self> {
        let folder = Temporary::folder().ok()?;
        let mut command = compiler_from("CC", "cc");
        command.args(["-O2", "-fopenmp", "-x", "c", "-", "-o"]).arg(folder.path().join(PROGRAM));
        let built = capture(&mut command, Input::Bytes(include_bytes!("openmp.c").into()), cancel);
        built.ok()?.exit.status.success().then_some(Self(folder))
    }

    /// A run that fails records nothing.
    pub fn try_once(&self, trials: &mut Trials, counts: &[u32], cancel: &Cancel) {
        for (mode, policy) in [("hot", None), ("asleep", Some("passive"))] {
            let mut command = Command::new(self.0.path().join(PROGRAM));
            command.arg(mode).args(counts.iter().map(u32::to_string));
            command.env_remove(WAIT_POLICY).envs(policy.map(|policy| (WAIT_POLICY, policy)));
            let output = capture(&mut command, Input::None, cancel).map(|done| done.stdout);
            for line in String::from_utf8_lossy(&output.unwrap_or_default()).lines() {
                if let [name, threads, seconds] = line.split(' ').collect::<Vec<_>>()[..]
                    && let (Ok(threads), Ok(seconds)) = (threads.parse(), seconds.parse())
                {
                    trials.record(&format!("openmp {name}"), threads, seconds);
                }
            }
        }
    }
}

pub fn try_rayon(trials: &mut Trials, threads: u32) {
    let Some(pool) = Pool::new(threads as usize) else { return };
    let mut record =
        |name: &str, seconds| trials.record(&format!("rayon {name}"), threads, seconds);
    let items = ITEMS_PER_THREAD * threads as usize;
    let overhead = |steps: usize| {
        let each = steps / ITEMS_PER_THREAD;
        let alone = time(|| gauge::work(steps));
        time(|| pool.run(items, usize::MAX, each)) - alone
    };
    // With no work at all, the first thread would finish before a second joined in.
    let steps = WAKE_STEPS / 10;
    let alone = time(|| gauge::work(CALLS * steps));
    let calls =
        time(|| (0..CALLS).for_each(|_| pool.run(items, usize::MAX, steps / ITEMS_PER_THREAD)));
    record("fork_join", (calls - alone) / CALLS as f64);
    let chunks = |longest| time(|| pool.run(4 * CHUNKS * threads as usize, longest, CHUNK_STEPS));
    record("chunk", (chunks(1) - chunks(usize::MAX)) / (4 * CHUNKS) as f64);
    for _ in 0..3 {
        thread::sleep(Duration::from_micros(500));
        record("wake", overhead(WAKE_STEPS));
    }
}

/// `None` if it was not timed.
pub fn runtime(trials: &Trials, name: &str, counts: &[u32]) -> Option<Runtime> {
    let usual = |what: &str, threads| trials.usual(&format!("{name} {what}"), threads);
    trials.has(&format!("{name} fork_join")).then(|| Runtime {
        fork_join: by_threads(counts, |threads| usual("fork_join", threads)),
        wake: by_threads(counts, |threads| usual("wake", threads).max(usual("fork_join", threads))),
        spin: figure(usual("spin", 1)),
        chunk: by_threads(counts, |threads| usual("chunk", threads)),
    })
}
