//! Runs each loop of `fixtures/verdicts` that is expected to be independent: as written, and with
//! its default fix under the race detector. One that does not make two iterations fails the test.
//!
//! A fixture's own `main` must reach its loops. If it has none, the test calls each function without
//! parameters that has such a loop, and then the `main` of the file with the same name in
//! `fixtures/drivers`. That file includes the fixture, and stands apart so as to bear on no verdict.
//! Loops with other expectations are taken out, since they may overrun or call what does not exist.

use std::fs;
use std::path::Path;

use looplens_analysis::{AnalyzedLoop, FileAnalysis};
use looplens_depend::{Safety, Verdict};
use looplens_source::{Edit, apply_edits};

use crate::expectations::MARK;
use crate::openmp_fixes::{analyze, clang};
use crate::scratch::{Run, Scratch};
use crate::{fixtures, tools};

const COUNTING: &str = "static int looplens_turns[9999];
static int looplens_reached(int line) {
    if (++looplens_turns[line] == 2) __builtin_printf(\"<reached %d>\", line);
    return 0;
}";

#[test]
fn independent_loops_run_without_a_race() {
    let mut failures = Vec::new();
    for path in fixtures::sources("verdicts") {
        if let Err(why) = check(&path) {
            failures.push(format!("{}: {why}", path.display()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn a_loop_that_is_not_reached_or_races_fails() {
    let Some(scratch) = clang(false).map(|_| Scratch::new()) else { return };
    let check = |text: &str| check(&scratch.write("a.c", text)).unwrap_err();
    let unreached = "int a[9];\nvoid f(int n) {\nfor (int i = 0; i < n; i++) a[i] = 1; // expect: independent\n}";
    assert!(check(unreached).contains("lines [3]"));
    // The callers break the promise of `restrict`, so the proof holds and the run races.
    let racing = "void f(long *restrict to, long *restrict from) {
        for (int i = 0; i < 99; i++) to[i] = from[i] + 1; // expect: independent
    }
    long a[100];
    int main(void) { long *volatile next = a + 1; f(next, a); }";
    assert!(check(racing).contains("data race"));
}

fn check(path: &Path) -> Result<(), String> {
    let is_cpp = path.extension().is_some_and(|it| it != "c");
    let gcc = if is_cpp { "g++" } else { "gcc" };
    let (true, Some(clang)) = (tools::have(gcc), clang(is_cpp)) else { return Ok(()) };
    let analysis = analyze(path);
    let fixture = Fixture::new(&analysis);
    if fixture.wanted.is_empty() {
        return Ok(());
    }

    let counters = fixture.wanted.iter().map(|found| fixture.counter(found));
    let mut serial = fixture.run(&[gcc, "-fopenmp"], counters.collect(), "1")?;
    let mut lines = Vec::from_iter(fixture.wanted.iter().map(|found| fixture.line(found)));
    lines.dedup();
    lines.retain(|line| {
        let (mark, length) = (format!("<reached {line}>"), serial.len());
        serial = serial.replace(&mark, "");
        serial.len() == length
    });
    if !lines.is_empty() {
        return Err(format!("no loop makes two iterations on the lines {lines:?}"));
    }
    for edits in fixture.batches() {
        let parallel = fixture.run(&[&clang[..], &["-O0"]].concat(), edits, "4")?;
        if parallel != serial {
            return Err(format!("the fixes turn {serial:?} into {parallel:?}"));
        }
    }
    Ok(())
}

struct Fixture<'a> {
    analysis: &'a FileAnalysis,
    text: String,
    wanted: Vec<&'a AnalyzedLoop>,
    skipped: Vec<&'a AnalyzedLoop>,
}

impl<'a> Fixture<'a> {
    fn new(analysis: &'a FileAnalysis) -> Self {
        let text = String::from_utf8_lossy(analysis.source.bytes()).into_owned();
        let line = |found: &AnalyzedLoop| analysis.source.position(found.span.start).line as usize;
        let (mut wanted, mut skipped) = (Vec::new(), Vec::<&AnalyzedLoop>::new());
        for loops in analysis.loops.chunk_by(|a, b| line(a) == line(b)) {
            let comment = text.lines().nth(line(&loops[0]) - 1).and_then(|it| it.split_once(MARK));
            let expectations = comment.into_iter().flat_map(|(_, comment)| comment.split(" | "));
            for (found, expectation) in loops.iter().zip(expectations) {
                match found.verdict {
                    _ if expectation.contains("not-run") => {}
                    Verdict::Independent => wanted.push(found),
                    _ => skipped.push(found),
                }
            }
        }
        skipped.retain(|it| !it.is_parallel && !wanted.iter().any(|other| are_nested(it, other)));
        skipped.dedup_by(|inner, outer| outer.span.encloses(inner.span));
        Self { analysis, text, wanted, skipped }
    }

    fn line(&self, found: &AnalyzedLoop) -> u32 {
        self.analysis.source.position(found.span.start).line
    }

    /// Goes between the header and the body.
    fn counter(&self, found: &AnalyzedLoop) -> Edit {
        let (bytes, mut depth) = (self.analysis.source.bytes(), 0);
        let closes = |at: &usize| {
            depth += i32::from(bytes[*at] == b'(') - i32::from(bytes[*at] == b')');
            bytes[*at] == b')' && depth == 0
        };
        let end = (found.span.start..found.span.end).find(closes).unwrap();
        Edit::insert(end + 1, format!(" if (looplens_reached({})) {{}} else", self.line(found)))
    }

    /// The edits of the default fixes, in sets that neither nest nor declare a name twice.
    fn batches(&self) -> Vec<Vec<Edit>> {
        let mut batches = Vec::<(Vec<&AnalyzedLoop>, Vec<Edit>)>::new();
        for found in &self.wanted {
            let Some(fix) = found.fixes.first().filter(|it| it.safety != Safety::Unsafe) else {
                continue;
            };
            let clashes = |other: &&AnalyzedLoop| {
                let shares_a_name =
                    assigned(other).any(|name| assigned(found).any(|it| it == name));
                are_nested(other, found) || other.function == found.function && shares_a_name
            };
            let has_room = |(loops, _): &(Vec<_>, _)| !loops.iter().any(clashes);
            let index = batches.iter().position(has_room).unwrap_or_else(|| {
                batches.push(Default::default());
                batches.len() - 1
            });
            let (loops, edits) = &mut batches[index];
            loops.push(found);
            let new = Vec::from_iter(fix.files[0].edits.iter().filter(|it| !edits.contains(it)));
            edits.extend(new.into_iter().cloned());
        }
        batches.into_iter().map(|(_, edits)| edits).collect()
    }

    /// What makes a program of the fixture.
    fn ending(&self, has_driver: bool) -> String {
        if self.analysis.functions.iter().any(|function| function.name == "main") {
            return String::new();
        }
        let names = self.wanted.iter().map(|found| found.function.trim_end_matches("::lambda"));
        let mut names = Vec::from_iter(names);
        names.dedup();
        let takes_nothing = |name: &&str| {
            let opens = |line: &str| {
                ["() ", "(void) "].iter().any(|it| line.contains(&format!("{name}{it}")))
            };
            self.text.lines().any(|line| !line.starts_with(' ') && opens(line))
        };
        let calls = String::from_iter(
            names.into_iter().filter(takes_nothing).map(|it| format!("{it}(); ")),
        );
        let start = match self.is_cpp() {
            true => format!("static const int looplens_start = [] {{ {calls}return 0; }}();"),
            false => format!(
                "__attribute__((constructor)) static void looplens_start(void) {{ {calls}}}"
            ),
        };
        format!("\n{start}\n{}\n", if has_driver { "" } else { "int main(void) { return 0; }" })
    }

    fn is_cpp(&self) -> bool {
        self.analysis.source.path().extension().is_some_and(|it| it != "c")
    }

    /// What the program prints.
    fn run(
        &self,
        compiler: &[&str],
        mut edits: Vec<Edit>,
        threads: &str,
    ) -> Result<String, String> {
        let (scratch, path) = (Scratch::new(), self.analysis.source.path());
        let name = path.file_name().unwrap().display();
        let driver = fs::read(fixtures::path(&format!("drivers/{name}"))).ok();
        edits.extend(self.skipped.iter().map(|found| Edit::replace(found.span, "{}")));
        let mut text = apply_edits(self.analysis.source.bytes(), &edits).unwrap();
        text.extend(self.ending(driver.is_some()).bytes());
        let fixture = scratch.write(&format!("verdicts/{name}"), text);
        let program = driver.map_or(fixture, |it| scratch.write(&format!("drivers/{name}"), it));

        let mut build = scratch.command(compiler[0]);
        build.args(&compiler[1..]).args(self.is_cpp().then_some("-std=c++20"));
        build.arg("-include").arg(scratch.write("counting.h", COUNTING));
        build.arg("-iquote").arg(path.parent().unwrap()).arg(program);
        build.args([
            "-w",
            "-lm",
            "-no-pie",
            "-Wl,--unresolved-symbols=ignore-all",
            "-o",
            "program",
        ]);
        let mut run = scratch.command(scratch.path().join("program"));
        // The arguments give `argc` the look of a size.
        run.args(["1"; 7]).env("OMP_NUM_THREADS", threads).env("OMP_WAIT_POLICY", "passive");
        run.env("TSAN_OPTIONS", "ignore_noninstrumented_modules=1");
        let output = |mut command| match Run::of(&mut command) {
            Run { status: Some(0), stdout, .. } => Ok(stdout),
            Run { status, stderr, .. } => {
                Err(format!("{}, status {status:?}\n{stderr}", compiler[0]))
            }
        };
        output(build).and_then(|_| output(run))
    }
}

fn are_nested(a: &AnalyzedLoop, b: &AnalyzedLoop) -> bool {
    a.span.encloses(b.span) || b.span.encloses(a.span)
}

/// The names that a loop's fix gives a value to, on the lines that it adds.
fn assigned(found: &AnalyzedLoop) -> impl Iterator<Item = &str> {
    let texts = found.fixes[0].files[0].edits.iter().flat_map(|it| str::from_utf8(&it.replacement));
    texts.flat_map(str::lines).filter_map(|line| line.split_once(" = ")?.0.rsplit(' ').next())
}
