use std::path::Path;
use std::sync::Arc;

use looplens_source::{Position, SourceFile, Span};

use crate::*;

const TEXT: &str = "\
main {
  repeat { walk(); }
  other();
}
walk {
  rows { columns { sin(); } sum(); }
  children { walk(); }
}
";

struct OneFile;

impl Outlines for OneFile {
    fn outline(&mut self, recorded: &Path) -> Option<Outline> {
        let region = |name: &str, end: &str| {
            let start = TEXT.find(&format!("{name} {{")).unwrap();
            let span = Span::new(start, start + TEXT[start..].find(end).unwrap() + end.len());
            OutlineEntry { name: name.into(), span, code_start: start }
        };
        (recorded == "a.c").then(|| Outline {
            source: Arc::new(SourceFile::new("a.c", TEXT)),
            functions: vec![region("main", "\n}"), region("walk", "\n}")],
            loops: [("repeat", "}"), ("rows", "}\n"), ("columns", "}"), ("children", "}")]
                .map(|(name, end)| region(name, end))
                .into(),
        })
    }
}

/// Frames are `LINE:COLUMN` in the file, or a library's function.
fn sample(thread: i32, weight: Nanos, stack: &str) -> Sample {
    let code = |word: &str| {
        let position = word.split_once(':').and_then(|(line, column)| {
            Some(Position { line: line.parse().ok()?, column: column.parse().ok()? })
        });
        let frame =
            SourceFrame { function: word.into(), file: position.map(|_| "a.c".into()), position };
        Arc::new(Code {
            binary: "a".into(),
            origin: Origin::WithLines,
            frames: vec![frame],
            vectors: None,
        })
    };
    Sample { thread, weight, stack: stack.split(' ').map(code).collect(), ..Sample::default() }
}

fn convert(samples: &[Sample]) -> Times {
    let mut sources = OneFile;
    let mut converter = Converter::new(&mut sources);
    samples.iter().for_each(|sample| converter.add(sample));
    converter.finish()
}

fn total_and_own(times: &Times, name: &str) -> (Nanos, Nanos) {
    times.items.iter().find(|item| item.name == name).map(|item| (item.total, item.own)).unwrap()
}

fn path_of_last_node(times: &Times) -> String {
    let nodes = std::iter::successors(times.nodes.last(), |n| n.parent.map(|p| &times.nodes[p]));
    let mut names: Vec<_> = nodes.map(|node| &*times.items[node.item].name).collect();
    names.reverse();
    names.join(" > ")
}

#[test]
fn loops_on_one_line_are_told_apart_and_library_time_goes_to_the_caller() {
    let times = convert(&[
        sample(1, 1, "_start 3:3"),
        sample(1, 10, "_start 2:12 6:29"),
        sample(1, 100, "_start 2:12 6:20 wrapper sin kernel"),
    ]);
    assert_eq!(path_of_last_node(&times), "main > repeat > walk > rows > columns > sin");
    assert_eq!(total_and_own(&times, "main"), (111, 1));
    assert_eq!(total_and_own(&times, "repeat"), (110, 0));
    assert_eq!(total_and_own(&times, "walk"), (110, 110));
    assert_eq!(total_and_own(&times, "rows"), (110, 10));
    assert_eq!(total_and_own(&times, "columns"), (100, 100));
    assert_eq!(times.files[0].lines[0], Line { line: 2, total: 110, own: 0 });
}

#[test]
fn recursion_counts_once_and_keeps_the_loop_that_recurses() {
    let times = convert(&[sample(1, 5, "2:12 7:14 7:14 7:14 6:29")]);
    assert_eq!(total_and_own(&times, "walk"), (5, 5));
    assert_eq!(total_and_own(&times, "children"), (5, 0));
    assert_eq!(times.nodes.len(), 5);
}

#[test]
fn workers_are_charged_to_the_callers_of_their_loop_and_spinning_stands_apart() {
    let times = convert(&[
        sample(2, 7, "start_thread gomp_thread_start gomp_barrier_wait"),
        sample(2, 10, "start_thread gomp_thread_start 6:20"),
        sample(1, 0, "3:3 GOMP_parallel"),
        sample(1, 20, "2:12 6:3 GOMP_parallel 6:20"),
    ]);
    assert_eq!((times.quality.idle, times.quality.threads, times.quality.samples), (7, 2, 3));
    assert_eq!(total_and_own(&times, "main").0, 30);
    assert_eq!(total_and_own(&times, "repeat").0, 30);
}

#[test]
fn cut_and_unplaced_stacks_are_counted() {
    let cut = |weight, stack| Sample { is_cut: true, ..sample(1, weight, stack) };
    let times = convert(&[sample(1, 1, "_dl_start"), cut(10, "3:3"), cut(100, "7:14")]);
    assert_eq!((times.quality.unplaced, times.quality.cut), (1, 100));
    assert_eq!(path_of_last_node(&times), "[callers unknown] > walk > children");
}

#[test]
fn a_cut_stack_takes_its_callers_from_a_recent_look_at_the_same_thread() {
    let cut =
        |thread, time, weight| Sample { is_cut: true, time, ..sample(thread, weight, "6:29") };
    let look = sample(1, 0, "2:12 7:14 6:20");
    let times = convert(&[look, cut(1, 0, 1), cut(2, 0, 10), cut(1, 1_000_000_000, 100)]);
    assert_eq!((total_and_own(&times, "repeat").0, times.quality.cut), (1, 110));
}
