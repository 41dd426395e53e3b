//! Joins a loop's counts with the table of its work, to tell what it asks of memory.

use looplens_model::{EntryClass, LoopCounts, LoopWork, Machine, SerialLoop, SizedNest, Threading};

use super::observe::{CountedLoop, CountedRun};

/// `None` if the counted run never entered the loop.
pub fn serial_loop(
    counted: &CountedLoop,
    all: &CountedRun,
    machine: &Machine,
) -> Option<SerialLoop> {
    let (found, counts) = (counted.found.get(), &counted.counts);
    let main = main_class(counts).filter(|main| main.seconds > 0.0 && main.iterations > 0.0)?;
    let trips = trips(counted, main, all);
    let (work, entry_seconds) = (&found.work, main.seconds / main.entries);
    let (bytes_per_second, traffic) =
        SizedNest { work, trips: trips.clone() }.demand(machine, entry_seconds);

    let fix_has = |words: &str| {
        let edits =
            found.fixes.iter().take(1).flat_map(|fix| &fix.files).flat_map(|file| &file.edits);
        edits
            .map(|edit| String::from_utf8_lossy(&edit.replacement).matches(words).count())
            .sum::<usize>()
    };
    let innermost = work.iterations(&trips).into_iter().fold(main.trips(), f64::max) / main.trips();
    let mut classes = counts.classes.clone();
    if fix_has("collapse(") > 0 {
        classes.iter_mut().for_each(|class| class.iterations *= trips.get(1).unwrap_or(&1.0));
    }
    Some(SerialLoop {
        threading: if counted.found.is_rust() { Threading::Rayon } else { Threading::Openmp },
        classes,
        gap_seconds: (all.seconds - counts.seconds()).max(0.0) / counts.entries as f64,
        bytes_per_second,
        traffic,
        atomics: fix_has("omp atomic") as f64 * innermost,
    })
}

fn main_class(counts: &LoopCounts) -> Option<&EntryClass> {
    counts.classes.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

/// The trip count of each loop of the work table, in the entries that take most of the time.
fn trips(counted: &CountedLoop, main: &EntryClass, all: &CountedRun) -> Vec<f64> {
    // Where a nest runs at many sizes, as in multigrid, a mean would be that of the small ones.
    let is_mixed = main.trips() > 1.5 * counted.counts.mean_trips();
    let counted_trips = |inner: &LoopWork| {
        let is_it = |it: &&CountedLoop| {
            *it.found.source().path() == *inner.place.path && it.found.line() == inner.place.line
        };
        let mut on_line = all.loops.iter().filter(is_it).filter(|_| !inner.is_hidden);
        let counts = &on_line
            .clone()
            .find(|it| it.found.get().span.start == inner.place.start)
            .or(on_line.next())?
            .counts;
        Some(main_class(counts).filter(|_| is_mixed).map_or(counts.mean_trips(), EntryClass::trips))
    };
    let loops = &counted.found.get().work.loops;
    let alike = |inner: &LoopWork| {
        loops.iter().filter(|other| other.trips == inner.trips).find_map(counted_trips)
    };
    let inner = loops.iter().skip(1).map(|it| {
        counted_trips(it).or(it.trips.as_constant()).or_else(|| alike(it)).unwrap_or(1.0)
    });
    [main.trips()].into_iter().chain(inner).take(loops.len()).collect()
}
