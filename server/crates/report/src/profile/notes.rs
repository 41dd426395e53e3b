//! What a reader must know about a run to trust its survey, each with its cause and cure.

use looplens_profile::{Clocks, Run, Sampler, Times};

/// With fewer, a share can be off by five points and more.
const FEW_SAMPLES: u64 = 100;

pub(super) fn about_run(run: &Run, times: &Times) -> Vec<String> {
    let quality = times.quality;
    let mut notes = Vec::from_iter(run.failure.as_ref().map(|failure| {
        format!(
            "The program {failure}. The samples until then were kept, but may not show all its \
             work: survey again when it runs to its end."
        )
    }));
    notes.extend(run.notes.iter().cloned());
    notes.extend(about_sampler(run.sampler).map(str::to_owned));
    if quality.samples < FEW_SAMPLES {
        notes.push(format!(
            "The run was short: with {} samples the shares are rough. Give the program a larger input.",
            quality.samples
        ));
    }
    if run.lost_samples * 20 > quality.samples {
        notes.push(format!(
            "The kernel dropped {} samples. Survey on a quieter machine, or raise `ulimit -l`.",
            run.lost_samples
        ));
    }
    if times.percent(quality.cut) >= 5.0 {
        notes.push(format!(
            "{:.0}% of the stacks were cut short, so outer loops and callers show less than their \
             share. Large local arrays and deep recursion do that; -fno-omit-frame-pointer gets past \
             the first{}.",
            times.percent(quality.cut),
            if run.sampler == Sampler::PerfData { ", and perf needs --call-graph dwarf" } else { "" }
        ));
    }
    if times.percent(quality.idle) >= 20.0 {
        notes.push(format!(
            "Threads spent {:.0}% of the CPU time spinning or scheduling. The parallel loops are \
             short or uneven, or serial code runs between them: parallelise further out.",
            times.percent(quality.idle)
        ));
    }
    // Ranks wait and copy in the kernel, which their own figures explain better.
    let clocks = run.clocks.filter(|_| times.communication.is_none());
    notes.extend(clocks.into_iter().flat_map(|clocks| about_clocks(clocks, run, times)));
    notes
}

fn about_clocks(clocks: Clocks, run: &Run, times: &Times) -> Vec<String> {
    let mut notes = Vec::new();
    if times.total * 4 < clocks.user * 3 && times.quality.samples >= FEW_SAMPLES {
        notes.push(format!(
            "The samples cover {}% of the user time. Threads and processes that live for only a few \
             milliseconds are missed: give each more work, or keep them in a pool.",
            100 * times.total / clocks.user
        ));
    }
    if clocks.blocked * 4 > clocks.wall {
        notes.push(format!(
            "The program was blocked for {}% of its wall time, as on a file, a pipe or a sleep. The \
             shares are of CPU time, and parallel loops will not shorten the wait.",
            100 * clocks.blocked / clocks.wall
        ));
    }
    if clocks.system * 4 > clocks.user + clocks.system {
        notes.push(format!(
            "The kernel took {}% of the CPU time{}. Look for small reads and writes, and for memory \
             that is allocated again and again.",
            100 * clocks.system / (clocks.user + clocks.system),
            if run.sampler == Sampler::PerfEvent { ", which the shares leave out" } else { "" }
        ));
    }
    notes
}

fn about_sampler(sampler: Sampler) -> Option<&'static str> {
    match sampler {
        Sampler::Ptrace => Some(
            "This system refuses perf_event_open, so the program was sampled with ptrace, which \
             slows it a little more. `looplens doctor` says how to allow it.",
        ),
        Sampler::Gprof => Some(
            "gprof knows functions, not loops, and shares time among callers by their call counts. \
             Run `looplens survey` to time the loops.",
        ),
        Sampler::PerfEvent | Sampler::PerfData => None,
    }
}
