//! Reads what the programs in `fixtures/timed` say of their own times. The benchmark uses it too.

use serde_json::Value;

/// The numbers on each line that starts with `timer KIND`.
pub fn timer_lines(output: &str, kind: &str) -> Vec<Vec<f64>> {
    let lines = output.lines().filter_map(|line| line.strip_prefix(&format!("timer {kind} ")));
    lines.map(|line| line.split(' ').map(|number| number.parse().unwrap()).collect()).collect()
}

/// The largest difference, in points, between a timed loop's share and the survey's.
pub fn worst_error(output: &str, report: &Value) -> f64 {
    let total = timer_lines(output, "run")[0][0];
    let errors = timer_lines(output, "loop").into_iter().map(|timer| {
        let loops = report["loops"].as_array().unwrap();
        let surveyed = loops.iter().find(|entry| entry["line"].as_f64() == Some(timer[0]));
        let share = surveyed.and_then(|entry| entry["time"]["total_percent"].as_f64());
        (share.unwrap_or(0.0) - 100.0 * timer[1] / total).abs()
    });
    errors.reduce(f64::max).unwrap()
}
