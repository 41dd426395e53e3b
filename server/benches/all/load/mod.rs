//! The language server on large workspaces. The cases are `open`, `edit`, `size`, `memory` and `growth`.

mod editor;
mod projects;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use self::editor::Editor;
use self::projects::{C_FLAGS, LIBRARIES, c_file, lengthen, rust_file};
use crate::measure::{Wanted, median, output, seconds};

const LONG_FILE_LINES: usize = 3_000;
const OPEN_TABS: usize = 8;
const TIMED_EDITS: usize = 20;
const EDITS: usize = 5_000;
const INDEPENDENT: &str = "independent";

struct Language {
    name: &'static str,
    folder: &'static str,
    file: fn(usize, usize) -> PathBuf,
    /// The one that rests on the most others.
    library: usize,
}

const LANGUAGES: [Language; 3] = [
    Language { name: "C", folder: "c", file: c_file, library: LIBRARIES - 2 },
    Language { name: "C++", folder: "c", file: c_file, library: LIBRARIES - 1 },
    Language { name: "Rust", folder: "rust", file: rust_file, library: LIBRARIES - 1 },
];

impl Language {
    fn long_file(&self, lines: usize) -> PathBuf {
        lengthen(self.folder == "rust", self.library, lines)
    }
}

pub fn run(wanted: &Wanted) {
    projects::write_c_family();
    projects::write_rust();
    for folder in ["c", "rust"] {
        let count = "find . -name '*.[ch]*' ! -name '*.json' -o -name '*.rs' | xargs wc -l | awk 'END { print NR - 1, \"files,\", $1, \"lines\" }'";
        print!("{folder}: {}", output(Command::new("sh").args(["-c", count]).current_dir(folder)));
    }
    type Case = (&'static str, fn(&Language));
    let cases: [Case; 5] =
        [("open", open), ("edit", edit), ("size", size), ("memory", memory), ("growth", growth)];
    for (name, case) in cases.into_iter().filter(|(name, _)| wanted.has(name)) {
        for language in &LANGUAGES {
            print!("{name:6} {:4}  ", language.name);
            case(language);
        }
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let result = work();
    (started.elapsed().as_secs_f64(), result)
}

/// The seconds until the first lenses, and until the verdicts of the whole program, in a new server
/// that has just been given `tabs` other files.
fn first_lenses(language: &Language, path: &Path, tabs: usize) -> [f64; 2] {
    let rounds = [(); 3].map(|()| {
        let mut editor = Editor::start(language.folder);
        (0..tabs).for_each(|tab| drop(editor.open(&(language.file)(tab + 5, 30))));
        let (first, lenses) = timed(|| (editor.open(path), editor.lenses(path)).1);
        assert!(lenses.iter().any(|title| title.starts_with(INDEPENDENT)));
        [first, first + timed(|| editor.settle(path)).0]
    });
    [0, 1].map(|moment| median(rounds.map(|round| round[moment])))
}

fn open(language: &Language) {
    let paths = [(language.file)(language.library, 40), language.long_file(LONG_FILE_LINES)];
    let times = paths.map(|path| {
        let [[idle, whole], [busy, _]] = [0, OPEN_TABS].map(|it| first_lenses(language, &path, it));
        format!("first lens {idle:.2} s, beside {OPEN_TABS} tabs {busy:.2} s, whole program {whole:.2} s")
    });
    println!("300 lines: {}; 3,000 lines: {}", times[0], times[1]);
}

/// Edit number `count` adds a line to one of the matrix products. If it is odd, that makes a dependence.
fn edited(text: &str, count: usize) -> String {
    let ends = text.match_indices(" = sum;\n");
    let ends = Vec::from_iter(ends.map(|(start, end)| start + end.len()));
    let (before, after) = text.split_at(ends[count / 2 * 7 % ends.len()]);
    let target = ["sum", "c[0]"][count % 2];
    format!("{before}            {target} = c[i * n + j] + {count}.5;\n{after}")
}

fn count_independent(lenses: &[String]) -> usize {
    lenses.iter().filter(|title| title.starts_with(INDEPENDENT)).count()
}

/// The compiler's check and an edit take turns.
fn edit(language: &Language) {
    let (path, mut editor) = (language.long_file(LONG_FILE_LINES), Editor::start(language.folder));
    let text = editor.open(&path);
    editor.settle(&path);
    let before = count_independent(&editor.lenses(&path));
    let check = || {
        let mut compiler = Command::new("g++");
        compiler.args(["-fsyntax-only", "-fpermissive", "-w"]).args(C_FLAGS).current_dir("c");
        seconds(compiler.arg(Path::new("..").join(&path)))
    };
    let rounds = Vec::from_iter((0..TIMED_EDITS).map(|count| {
        let text = edited(&text, count);
        let (time, lenses) = timed(|| (editor.edit(&path, &text), editor.lenses(&path)).1);
        assert_eq!(count_independent(&lenses) < before, count % 2 == 1);
        (time, (language.folder == "c").then(check))
    }));
    let own = median(rounds.iter().map(|round| round.0));
    let slowest = rounds.iter().map(|round| round.0).fold(0.0, f64::max);
    print!("new verdicts in {own:.3} s (at most {slowest:.3} s)");
    match rounds.iter().map(|round| round.1).collect::<Option<Vec<_>>>().map(median) {
        Some(compiler) => println!(", g++ -fsyntax-only {compiler:.3} s: {:.2}×", own / compiler),
        None => println!(),
    }
}

/// A long file, and one ten times as long.
fn size(language: &Language) {
    let [short, long] = [LONG_FILE_LINES, 10 * LONG_FILE_LINES].map(|lines| {
        let (path, mut editor) = (language.long_file(lines), Editor::start(language.folder));
        let (time, _) = timed(|| (editor.open(&path), editor.settle(&path)));
        (time, editor.memory("VmHWM:"))
    });
    language.long_file(LONG_FILE_LINES);
    let (time, memory) = (long.0 / short.0, long.1 / short.1);
    println!(
        "30,000 lines: {:.1} s and {:.0} MB, {time:.1}× and {memory:.1}× those of 3,000",
        long.0, long.1
    );
}

/// Files of every library are opened, and none is closed.
fn memory(language: &Language) {
    let mut editor = Editor::start(language.folder);
    let libraries =
        (0..LIBRARIES).filter(|it| language.folder == "rust" || it % 2 == language.library % 2);
    let paths = libraries
        .flat_map(|library| (0..50).step_by(7).map(move |it| (language.file)(library, it)));
    let paths = Vec::from_iter(paths);
    for path in &paths {
        editor.open(path);
        editor.settle(path);
    }
    println!("{} files open: at most {:.0} MB", paths.len(), editor.memory("VmHWM:"));
}

/// Every edit is a new text, and is analysed.
fn growth(language: &Language) {
    let (path, mut editor) =
        ((language.file)(language.library % 2, 3), Editor::start(language.folder));
    let text = editor.open(&path);
    let sizes = Vec::from_iter((0..EDITS).map(|count| {
        editor.edit(&path, &edited(&text, count));
        editor.lenses(&path);
        editor.memory("VmRSS:")
    }));
    let fifths = sizes.chunks(EDITS / 5).map(|fifth| format!("{:.1}", median(fifth.to_vec())));
    println!("MB in each fifth of {EDITS} edits: {}", Vec::from_iter(fifths).join(", "));
}
