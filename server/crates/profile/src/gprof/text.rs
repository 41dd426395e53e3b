//! Reads what `gprof` prints: the flat profile, the call graph, or both.

use super::GprofGraph;
use crate::library::short_name;

/// gprof's sampling period, unless the text gives another.
const DEFAULT_PERIOD: f64 = 0.01;
const LONGEST_SECONDS: f64 = 1e9;

/// `None` if the text has neither table, or times that no run could have.
pub fn parse_text(text: &str) -> Option<GprofGraph<String>> {
    let mut graph = GprofGraph::default();
    let flat = table(text, "time   seconds");
    let calls = table(text, "index % time");
    if flat.is_none() && calls.is_none() {
        return None;
    }
    for (columns, name) in flat.iter().flatten().map(|row| split(row)) {
        if let Some(seconds) = columns.get(2).and_then(|column| column.parse().ok()) {
            graph.add_time(name, seconds);
        }
    }
    for entry in calls.unwrap_or_default().split(|row| row.starts_with("---")) {
        read_entry(entry, flat.is_none(), &mut graph);
    }
    let period = text.split_once("Each sample counts as ").and_then(|(_, rest)| {
        rest.split(' ').next()?.parse().ok().filter(|period: &f64| *period > 0.0)
    });
    let seconds: f64 = graph.seconds.values().sum();
    graph.samples = (seconds / period.unwrap_or(DEFAULT_PERIOD)).round() as u64;
    (seconds < LONGEST_SECONDS).then_some(graph)
}

fn table<'a>(text: &'a str, heading: &str) -> Option<Vec<&'a str>> {
    let mut lines = text.lines().map(str::trim);
    lines.find(|line| line.starts_with(heading))?;
    Some(lines.take_while(|line| !line.is_empty()).collect())
}

/// An entry is the callers, the function's own row with its index in front, and the callees.
fn read_entry(rows: &[&str], takes_time: bool, graph: &mut GprofGraph<String>) -> Option<()> {
    let own = rows.iter().position(|row| row.starts_with('['))?;
    if rows[own].contains("as a whole>") {
        return None;
    }
    let (columns, function) = split(rows[own].split_once(']')?.1);
    if takes_time {
        graph.add_time(function.clone(), columns.get(1)?.parse().ok()?);
    }
    for (columns, caller) in rows[..own].iter().map(|row| split(row)) {
        let count = columns.last().and_then(|calls| calls.split(['/', '+']).next()?.parse().ok());
        if let Some(count) = count {
            graph.add_calls(caller, function.clone(), count);
        }
    }
    Some(())
}

/// The leading numbers of a row, and the name after them.
fn split(row: &str) -> (Vec<&str>, String) {
    let is_number = |c: char| c.is_ascii_digit() || " ./+".contains(c);
    let (numbers, name) = row.split_at(row.find(|c| !is_number(c)).unwrap_or(row.len()));
    (numbers.split_whitespace().collect(), short_name(name))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::sample::{Code, Origin, SourceFrame};

    const CALL_GRAPH: &str = "\
index % time    self  children    called     name
                0.30    0.00       1/4           main [2]
                0.90    0.00       3/4           Grid::step(int) <cycle 1> [3]
[1]     80.0    1.20    0.00       4         void relax<double>(double*) [1]
-----------------------------------------------
                                                 <spontaneous>
[2]    100.0    0.00    1.50                 main [2]
-----------------------------------------------
                                   7             Grid::step(int) <cycle 1> [3]
                0.30    0.90       1/1           main [2]
[3]     80.0    0.30    0.90       1+7       Grid::step(int) <cycle 1> [3]
";

    #[test]
    fn time_is_shared_among_callers_by_their_calls() {
        let graph = parse_text(&CALL_GRAPH.replace('\n', "\r\n")).unwrap();
        let code = |name: &String| {
            let frames = vec![SourceFrame { function: name.clone(), ..SourceFrame::default() }];
            Arc::new(Code {
                binary: String::new(),
                origin: Origin::WithoutLines,
                frames,
                vectors: None,
            })
        };
        let mut stacks = Vec::new();
        graph.stacks(code, |sample| {
            let names: Vec<_> = sample.stack.iter().map(|c| &*c.frames[0].function).collect();
            stacks.push(format!("{} {}", names.join(">"), sample.weight / 1_000_000));
        });
        stacks.sort();
        assert_eq!(stacks, ["main>Grid::step 300", "main>Grid::step>relax 900", "main>relax 300"]);
        assert_eq!(graph.samples, 150);
        assert_eq!(parse_text("some other text"), None);
        assert_eq!(parse_text(&CALL_GRAPH.replace("1.20", "18446744073709551615")), None);
    }
}
