//! After a fix, the time on worker threads still belongs to the loop and to its callers.

use super::*;
use crate::tools::have;

const OPENMP: &str = "\
#include <math.h>
static double cells[20000];
__attribute__((noinline)) static void sweep(int passes) {
    #pragma omp parallel for num_threads(3)
    for (int i = 0; i < 20000; i++)
        for (int pass = 0; pass < passes; pass++) cells[i] = sin(cells[i] + i);
}
int main(void) {
    for (int step = 0; step < 4; step++) sweep(300);
    for (int step = 0; step < 4; step++) sweep(100);
    return cells[1] > 2;
}
";

const RAYON: &str = "\
use rayon::prelude::*;
fn sweep(cells: &mut [f64], passes: u32) {
    cells.par_iter_mut().for_each(|cell| {
        for pass in 0..passes { *cell = (*cell + pass as f64).sin(); }
    });
}
fn main() {
    let mut cells = vec![0.5; 20000];
    for _ in 0..4 { sweep(&mut cells, 300); }
    for _ in 0..4 { sweep(&mut cells, 100); }
    println!(\"{}\", cells[1]);
}
";

fn check_both_samplers(scratch: &Scratch, target: &str, file: &str, parallel_line: u64) {
    let command = format!("survey {target}");
    let command = as_json(&command);
    for survey in
        [scratch.looplens(&command), scratch.refused("perf_event_open", &command)].map(Surveyed::of)
    {
        let busy = 100.0 - survey.number("/quality/idle_percent");
        above(survey.number("/threads"), 1.0);
        above(survey.share(file, parallel_line), 0.9 * busy);
        above(survey.share(file, 9), 0.6 * busy);
        above(survey.share(file, 10), 0.12 * busy);
        assert_eq!(survey.best_place()["action"], "already-parallel");
    }
}

#[test]
fn openmp() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.write("sweep.c", OPENMP);
    check_both_samplers(&scratch, "sweep.c", "sweep.c", 5);
}

#[test]
fn rayon() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    let manifest = "[package]\nname = 'sweep'\nedition = '2021'\n[dependencies]\nrayon = '1'\n";
    scratch.write("Cargo.toml", manifest);
    scratch.write("looplens.toml", "env = { RAYON_NUM_THREADS = '3' }");
    scratch.write("src/main.rs", RAYON);
    check_both_samplers(&scratch, ".", "src/main.rs", 3);
}
