//! Applies the rayon fixes, and holds what they build to the serial program.

use std::fs;
use std::path::Path;

use looplens_analysis::{ANALYSIS_STACK_BYTES, AnalyzedLoop, Settings, Workspace};
use looplens_source::{Edit, apply_edits};

use crate::fixtures;
use crate::scratch::{Run, Scratch};

const SUM: &str = "pub fn total(values: &[u32]) -> u32 {\n    values.iter().sum()\n}\n";
const PACKAGE: &str = "[package]\nname = \"part\"\nedition = \"2021\"\n";

fn copy_of_shapes() -> Scratch {
    let (scratch, shapes) = (Scratch::new(), fixtures::path("rust/shapes"));
    scratch.write("Cargo.toml", fs::read(shapes.join("Cargo.toml")).unwrap());
    for entry in fs::read_dir(shapes.join("src")).unwrap().map(Result::unwrap) {
        scratch.write(
            &format!("src/{}", entry.file_name().display()),
            fs::read(entry.path()).unwrap(),
        );
    }
    scratch
}

/// All runs share one folder of build products, so that rayon is built once.
fn output(scratch: &Scratch) -> String {
    let mut cargo = scratch.command(env!("CARGO"));
    let products = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rayon");
    cargo.args(["run", "--quiet"]).env("CARGO_TARGET_DIR", products).env("RAYON_NUM_THREADS", "4");
    Run::of(cargo.env("CARGO_PROFILE_DEV_DEBUG", "false")).exits(0).stdout
}

/// Fixes, among the loops that have a fix, those that `hides` rules out for no other. Counts them.
fn fix_all(scratch: &Scratch, hides: fn(&AnalyzedLoop, &AnalyzedLoop) -> bool) -> usize {
    let workspace = Workspace::new(scratch.path(), Settings::default());
    let mut files = std::collections::BTreeMap::<_, Vec<Edit>>::new();
    let mut count = 0;
    for path in workspace.sources("src".as_ref()) {
        let analysis = workspace.analyze(&path).unwrap();
        let fixable: Vec<_> =
            analysis.loops.iter().filter(|found| !found.fixes.is_empty()).collect();
        for found in &fixable {
            if fixable.iter().any(|other| other.span != found.span && hides(other, found)) {
                continue;
            }
            count += 1;
            for file in &found.fixes[0].files {
                let edits = files.entry(file.source.path().to_owned()).or_default();
                edits.extend(
                    file.edits
                        .iter()
                        .filter(|edit| !edits.contains(edit))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
            }
        }
    }
    for (path, edits) in files {
        fs::write(&path, apply_edits(&fs::read(&path).unwrap(), &edits).unwrap()).unwrap();
    }
    count
}

#[test]
fn every_fix_builds_and_keeps_the_output() {
    let check = || {
        let serial = output(&copy_of_shapes());
        let outer: fn(&AnalyzedLoop, &AnalyzedLoop) -> bool =
            |other, found| other.span.encloses(found.span);
        for hides in [outer, |other, found| found.span.encloses(other.span)] {
            let scratch = copy_of_shapes();
            assert!(fix_all(&scratch, hides) > 80);
            let parallel = output(&scratch);
            serial
                .lines()
                .zip(parallel.lines())
                .for_each(|(serial, parallel)| assert_eq!(serial, parallel));
            assert_eq!(serial.len(), parallel.len());
        }
    };
    std::thread::Builder::new()
        .stack_size(ANALYSIS_STACK_BYTES)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}

const OLDER_PROGRAM: &str = "#![deny(warnings)]
struct Tank { levels: Vec<i64>, rate: i64, gains: Vec<i64>, peak: i64, span: usize }

impl Tank {
    fn fill(&mut self) {
        for level in &mut self.levels {
            *level *= self.rate;
        }
        for (at, level) in self.levels.iter_mut().enumerate() {
            *level += self.gains[at];
            self.peak = self.peak.max(*level);
        }
        let lent = &mut self.gains;
        for row in 0..3 { for at in 0..self.span {
            let cell = row * self.span + at;
            lent[cell] -= self.rate;
        } }
    }
}

fn main() {
    let mut tank = Tank { levels: vec![1, 5, 2], rate: 3, gains: vec![7, 8, 9], peak: 0, span: 1 };
    tank.fill();
    let mut pair = Vec::new();
    for level in &mut tank.levels {
        pair.clear();
        pair.push(*level);
        *level += pair[0];
    }
    let mut high = Vec::new();
    for level in tank.levels.iter_mut() {
        if *level > 25 {
            high.push(&mut *level);
        }
    }
    #[allow(array_into_iter)]
    let next: Vec<u32> = [1u32, 2].into_iter().map(|n| *n + 1).collect();
    let mut seen = vec![0; 4];
    for &n in &next {
        seen[n as usize] += 1;
    }
    for at in 0..next[0] {
        seen[at as usize] += 2;
    }
    let mut step;
    for at in 1..(seen.len() - 1) {
        let next = at + 1;
        if at > 1 { step = 1 } else { step = 2 }
        seen[next] += step;
    }
    println!(\"{:?} {} {:?}\", high, tank.peak, seen);
}
";

#[test]
fn fixes_build_in_the_2018_edition_with_no_warning() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", PACKAGE.replace("2021", "2018"));
    scratch.write("src/main.rs", OLDER_PROGRAM);
    let serial = output(&scratch);
    let is_loop = |line: &str| line.contains("for ") || line.contains("into_iter()");
    for _ in OLDER_PROGRAM.lines().filter(|line| is_loop(line)) {
        let text = read(&scratch, "src/main.rs");
        let is_original = |line| is_loop(line) && OLDER_PROGRAM.lines().any(|it| it == line);
        let line = text.lines().position(is_original).unwrap() + 1;
        scratch.looplens(&["fix", &format!("src/main.rs:{line}"), "--write"]).exits(0);
    }
    assert_eq!(output(&scratch), serial);
    assert!(!read(&scratch, "src/main.rs").contains("Wrapping"), "a count cannot overflow");
}

fn read(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path().join(name)).unwrap()
}

#[test]
fn a_wrapper_keeps_its_own_par_iter_and_the_lints_of_the_manifest_hold() {
    let program = "struct Readings(Vec<u8>);
impl Readings { fn par_iter(&self) -> usize { self.0.len() } }
impl std::ops::Deref for Readings {
    type Target = [u8];
    fn deref(&self) -> &[u8] { &self.0 }
}
fn main() {
    let mut all = Readings(vec![1, 2, 3]);
    let mut step = all[0];
    println!(\"{step}\");
    for it in &mut all.0 { step = *it + 1; *it *= step; }
    let high = all.iter().filter(|it| **it > 2).count();
    println!(\"{high} {}\", all.par_iter());
}
";
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", format!("{PACKAGE}[lints.rust]\nwarnings = \"deny\"\n"));
    scratch.write("src/main.rs", program);
    for start in ["let high", "for it"] {
        let line = read(&scratch, "src/main.rs").lines().position(|it| it.contains(start)).unwrap();
        scratch.looplens(&["fix", &format!("src/main.rs:{}", line + 1), "--write"]).exits(0);
    }
    assert_eq!(output(&scratch), "1\n2 3\n");
}

#[test]
fn a_syntax_error_costs_no_other_function_its_loops() {
    let broken = "mod first {
    fn label(n: usize, text: &mut String) {
        for i in 0..n {
            *text += if Outer { size: (i as i64), ..Default::default() }.size > 40 { \"a\" } else { \"b\" };
        }
        show(&(text, n));
    }
}
";
    let scratch = Scratch::new();
    let sound = |name| format!("mod {name} {{\n{SUM}}}\n");
    scratch.write("lone.rs", broken.to_owned() + &sound("second") + &sound("third"));
    let run = scratch.looplens(&["analyze", "lone.rs"]).exits(0);
    assert_eq!(run.stdout.matches("independent iterations").count(), 2, "{}", run.stdout);
    assert!(run.stdout.contains("lone.rs:3:9: unknown"), "{}", run.stdout);
}

#[test]
fn the_import_and_the_dependency_are_added_once() {
    let scratch = Scratch::new();
    scratch.write(
        "Cargo.toml",
        format!("{PACKAGE}\n[dependencies]\nlog = \"0.4\" # why\nserde = \"1\"\n"),
    );
    let inner = "mod inner {\n    use std::fmt;\n\n    fn count(v: &[u8]) -> usize {\n        v.iter().count()\n    }\n}\n";
    scratch.write("src/lib.rs", format!("//! Sums.\n\n/// Adds.\n{SUM}{SUM}{inner}"));
    for line in ["src/lib.rs:14", "src/lib.rs:8", "src/lib.rs:7"] {
        scratch.looplens(&["fix", line, "--write"]).exits(0);
    }
    let fixed = read(&scratch, "src/lib.rs");
    assert!(fixed.starts_with("//! Sums.\n\nuse rayon::prelude::*;\n\n/// Adds.\n"), "{fixed}");
    assert!(
        fixed.contains("mod inner {\n    use rayon::prelude::*;\n    use std::fmt;\n"),
        "{fixed}"
    );
    assert_eq!((fixed.matches("use rayon").count(), fixed.matches("par_iter").count()), (2, 3));
    assert!(
        read(&scratch, "Cargo.toml")
            .ends_with("log = \"0.4\" # why\nrayon = \"1\"\nserde = \"1\"\n")
    );
}

#[test]
fn a_member_inherits_rayon_and_sees_the_crates_beside_it() {
    let scratch = Scratch::new();
    let root = "[workspace]\nmembers = [\"*\"]\n\n[workspace.dependencies]\nlow-level = { path = \"low\" }\n";
    scratch.write("Cargo.toml", root);
    scratch.write("low/Cargo.toml", "[package]\nname = \"low-level\"\n");
    scratch.write(
        "low/src/lib.rs",
        "pub fn pure(x: u32) -> u32 { x }\npub fn loud(x: u32) -> u32 { dbg!(x); x }\n",
    );
    scratch
        .write("app/Cargo.toml", format!("{PACKAGE}[dependencies]\nlow-level.workspace = true\n"));
    scratch.write("app/src/main.rs", "use low_level as low;\nmod work;\nfn main() {}\n");
    let sum = |function| {
        format!("fn {function}() -> u32 {{ (0..9).map(super::low::{function}).sum() }}\n")
    };
    scratch.write("app/src/work/mod.rs", sum("pure") + &sum("loud"));
    scratch.looplens(&["fix", "app/src/work/mod.rs:2"]).exits(1).says("dbg!");
    scratch.looplens(&["fix", "app/src/work/mod.rs:1", "--write"]).exits(0);
    assert_eq!(read(&scratch, "Cargo.toml"), format!("{root}rayon = \"1\"\n"));
    assert!(
        read(&scratch, "app/Cargo.toml")
            .ends_with("low-level.workspace = true\nrayon.workspace = true\n")
    );
}

#[test]
fn a_test_target_gets_a_dev_dependency_and_a_lone_file_a_reminder() {
    let scratch = Scratch::new();
    scratch.write("part/Cargo.toml", PACKAGE);
    scratch.write("part/tests/sums.rs", SUM);
    scratch.looplens(&["fix", "part/tests/sums.rs:2", "--write"]).exits(0);
    assert_eq!(
        read(&scratch, "part/Cargo.toml"),
        format!("{PACKAGE}\n[dev-dependencies]\nrayon = \"1\"\n")
    );
    scratch.write("lone.rs", SUM);
    scratch.looplens(&["fix", "lone.rs:2"]).exits(0).says("Add `rayon = \"1\"`");
}

#[test]
fn a_crate_that_must_build_without_rayon_gets_no_fix() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", PACKAGE);
    scratch.write("src/lib.rs", "#![no_std]\nmod sums;\n");
    scratch.write("src/sums.rs", SUM);
    scratch.looplens(&["fix", "src/sums.rs:2"]).exits(1).says("no_std");
    scratch.write("src/lib.rs", "mod sums;\n");
    scratch.write(
        "Cargo.toml",
        format!("{PACKAGE}[dependencies]\nrayon = {{ version = \"1\", optional = true }}\n"),
    );
    scratch.looplens(&["fix", "src/sums.rs:2"]).exits(1).says("optional");
}

#[test]
fn a_file_keeps_its_mark_line_ends_tabs_and_comments() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", PACKAGE.replace('\n', "\r\n"));
    let before = b"\xEF\xBB\xBFfn f(v: &mut [u8]) {\r\n\tfor x in v {\r\n\t\t// d\xC3\xA9j\xC3\xA0\r\n\t\t*x = 0;\r\n\t}\r\n}\r\n";
    let path = scratch.write("src/lib.rs", before);
    scratch.looplens(&["fix", "src/lib.rs:2", "--write"]).exits(0);
    let after = b"\xEF\xBB\xBFuse rayon::prelude::*;\r\n\r\nfn f(v: &mut [u8]) {\r\n\tv.par_iter_mut().for_each(|x| {\r\n\
        \t\t// d\xC3\xA9j\xC3\xA0\r\n\t\t*x = 0;\r\n\t});\r\n}\r\n";
    assert_eq!(
        fs::read(path).unwrap().escape_ascii().to_string(),
        after.escape_ascii().to_string()
    );
    assert!(read(&scratch, "Cargo.toml").ends_with("\r\n\r\n[dependencies]\r\nrayon = \"1\"\r\n"));
}

#[test]
fn a_formatted_file_stays_formatted() {
    if !crate::tools::have("rustfmt") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", PACKAGE);
    scratch.write("rustfmt.toml", "max_width = 50\n");
    let body = "    for i in 0..n {\n        out[i] = first_input[i] + (n - i) * 1000;\n    }\n";
    let head = "fn f(\n    out: &mut [usize],\n    first_input: &[usize],\n    n: usize,\n) {\n";
    scratch.write("src/lib.rs", format!("{head}{body}}}\n"));
    let check = || Run::of(scratch.command("rustfmt").args(["--check", "src/lib.rs"])).exits(0);
    check();
    scratch.looplens(&["fix", "src/lib.rs:6", "--write"]).exits(0);
    check();
}

#[test]
fn a_half_typed_loop_is_unknown_and_the_rest_is_judged() {
    let scratch = Scratch::new();
    scratch.write(
        "a.rs",
        format!(
            "fn f(v: &mut [u8]) {{\n    for i in 1..9 {{\n        v[i] = v[i - ;\n    }}\n}}\n{SUM}"
        ),
    );
    let report = scratch.looplens(&["analyze", "a.rs", "--format", "json"]).exits(0).json();
    let verdicts: Vec<_> =
        report["loops"].as_array().unwrap().iter().map(|found| &found["verdict"]).collect();
    assert_eq!(verdicts, ["unknown", "independent"]);
}
