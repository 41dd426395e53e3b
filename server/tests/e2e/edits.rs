//! After an edit only some functions are judged again. The result must be that of a fresh start.

use std::path::Path;

use looplens_analysis::{ANALYSIS_STACK_BYTES, FileAnalysis, Need, Settings, Workspace};

use crate::scratch::Scratch;
use crate::tools::have;

const HEADER: &str = "#pragma once\n#include \"../detail/step.h\"\nint next(int i);\n";
const STEP: &str = "#define STEP 0\n";
const OTHER: &str = "int next(int i) { return i; }\n";
const PROGRAM: &str = "#include \"grid.h\"
static double a[200], b[200], own[99], *row, *other;
static int shift = 0;
static double half(double x) { return x / 2; }
void apart(void) {
    double sum = 0;
    for (int i = 1; i < 99; i++) own[i] = own[i - 1];
#pragma omp parallel for
    for (int i = 0; i < 99; i++) sum += own[i];
    own[0] = sum;
}
void by_callee(void) { for (int i = 0; i < 99; i++) a[i] = half(a[i]); }
void by_global(void) { for (int i = 0; i < 99; i++) a[i + shift] = a[i]; }
void by_header(void) { for (int i = 0; i < 99; i++) a[i + STEP] = a[i]; }
void by_other_file(void) { for (int i = 0; i < 99; i++) a[next(i)] = a[i]; }
void by_blocks(void) { for (int i = 0; i < 99; i++) row[i] = other[i + 1]; }
static void by_caller(double *to, double *from) { for (int i = 0; i < 99; i++) to[i] = from[i + 1]; }
static double *chosen(void) { return b; }
void call(void) { by_caller(a, chosen()); }
void *malloc(unsigned long);
void prepare(void) { row = malloc(800); other = malloc(800); /* more */ }
";

/// A file, what is replaced in it and by what, and the function whose loop then loses its proof.
const EDITS: &[(&str, &str, &str, &str)] = &[
    ("a.c", "return x / 2;", "\n\nreturn b[0] = x;", "by_callee"),
    ("a.c", "/* more */", "shift = 1;", "by_global"),
    ("a.c", "/* more */", "int *leak = &shift; *leak = 1;", "by_global"),
    ("a.c", "/* more */", "other = row;", "by_blocks"),
    ("a.c", "by_caller(a, chosen())", "by_caller(a, a)", "by_caller"),
    ("a.c", "return b;", "return a;", "by_caller"),
    ("a.c", "/* more */", "by_caller(b, b);", "by_caller"),
    ("detail/step.h", "0", "1", "by_header"),
    ("other.c", "return i;", "return i + 1;", "by_other_file"),
];

/// All that a lens, a hint or a diagnostic is made from.
fn shown(analysis: &FileAnalysis) -> Vec<String> {
    let loops = analysis.loops.iter().map(|it| {
        let titles = Vec::from_iter(it.fixes.iter().chain(&it.transformations).map(|it| &it.title));
        format!("{:?}", (it.span, &it.summary, &it.reasons, &it.conditions, &it.hints, titles))
    });
    loops
        .chain(analysis.diagnostics.iter().map(|it| format!("{:?} {}", it.span, it.message)))
        .collect()
}

fn check_edits(scratch: &Scratch) {
    let settings = Settings { cflags: vec!["-Iinclude".into()], ..Settings::default() };
    let start = || Workspace::new(scratch.path(), settings.clone());
    let (editing, file) = (start(), Path::new("a.c"));
    let analyze = |need| editing.analyze_for(file, &need, None).unwrap();
    let is_proved = |analysis: &FileAnalysis, function| {
        analysis
            .loops
            .iter()
            .any(|it| it.function == function && it.summary == "independent iterations")
    };
    for (name, old, new, function) in EDITS {
        assert!(is_proved(&analyze(Need::Verdicts), *function), "{function}");
        let saved = std::fs::read_to_string(scratch.path().join(name)).unwrap();
        let text = saved.replace(old, new);
        editing.open(Path::new(name), text.clone().into());
        let after = analyze(Need::Verdicts);
        assert!(!is_proved(&after, *function), "{new}");
        assert!(after.diagnostics[0].fix.as_ref().unwrap().files.is_empty(), "{new}: not carried");
        let wanted = analyze(Need::Lines(9..=9));

        scratch.write(name, text);
        let fresh = start().analyze(file).unwrap();
        assert_eq!(shown(&after), shown(&fresh), "{new}");
        assert_eq!(wanted.diagnostics[0].fix, fresh.diagnostics[0].fix);
        scratch.write(name, &saved);
        editing.open(Path::new(name), saved.into());
    }
}

#[test]
fn an_edit_reaches_every_loop_whose_proof_rests_on_it() {
    let Some(scratch) = have("cc").then(Scratch::new) else { return };
    let files =
        [("a.c", PROGRAM), ("other.c", OTHER), ("include/grid.h", HEADER), ("detail/step.h", STEP)];
    files.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
    let worker = std::thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES);
    worker.spawn(move || check_edits(&scratch)).unwrap().join().unwrap();
}

#[test]
fn a_store_anywhere_reaches_a_proof_by_origins() {
    let Some(scratch) = have("cc").then(Scratch::new) else { return };
    let text = "struct { double *to, *from; } pair; double a[99], b[99];
        void copy(void) { for (int i = 0; i < 98; i++) pair.to[i] = pair.from[i + 1]; }
        void start(void) { pair.to = a; pair.from = b; }
        void (*hook)(void) = copy;
        int main(void) { start(); hook(); }";
    let file = scratch.write("a.c", text);
    let worker = std::thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(move || {
        let editing = Workspace::new(scratch.path(), Settings::default());
        [text.to_owned(), text.replace("from = b", "from = a")].map(|text| {
            editing.open(&file, text.into());
            let analysis = editing.analyze_for(&file, &Need::Verdicts, None).unwrap();
            analysis.loops[0].conditions.len()
        })
    });
    assert_eq!(worker.unwrap().join().unwrap(), [0, 1]);
}

#[test]
fn a_cure_outside_the_function_brings_its_fix() {
    let scratch = Scratch::new();
    let text = "pub struct Table { by: std::rc::Rc<i64> }
        pub fn scale(values: &mut [i64], table: &Table) {
            for value in values.iter_mut() { *value *= *table.by; }
        }";
    let file = scratch.write("a.rs", text);
    let worker = std::thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES).spawn(move || {
        let editing = Workspace::new(scratch.path(), Settings::default());
        [text.to_owned(), text.replace("rc::Rc", "sync::Arc")].map(|text| {
            editing.open(&file, text.into());
            editing.analyze_for(&file, &Need::Verdicts, None).unwrap().loops[0].fixes.len()
        })
    });
    assert_eq!(worker.unwrap().join().unwrap(), [0, 1]);
}
