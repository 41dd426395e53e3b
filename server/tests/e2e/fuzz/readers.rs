//! Every other file that looplens reads: configuration, build files, profiles and stored results.

use std::fs;
use std::path::Path;

use looplens_analysis::Settings;
use looplens_model::{Formula, Machine};
use looplens_report::Reporter;

use super::mutation::Dice;
use super::{assert_sound, cases, fuzz};
use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::tools::have;

const LOOP: &str = "double a[9999];\nvoid f(void) { for (int i = 0; i < 9999; i++) a[i] = i; }\n";
const CONFIG: &str = "cflags = \"-DN=3 -I 'a b' -include x.h -std=c11\"\nargs = [\"1\", \"2\"]\n\
    timeout = 60\ntolerance = 1e-9\ncompile-commands = \"build\"\n[env]\nA = \"b\"\n";
const DATABASE: &str = r#"[
{"directory": ".", "file": "a.c", "command": "cc -DN=\"3\" -I ../x -isystem y -fopenmp -std=c11 -c a.c"},
{"directory": "build", "file": "../b.c", "arguments": ["cc", "-U", "N", "-fwrapv", "-c", "../b.c"]}
]"#;
const MANIFEST: &str = "[package]\nname = \"a\"\nedition.workspace = true\n\n[lib]\npath = \"a.rs\"\n\n\
    [dependencies]\nb = { path = \"b\" } # beside\n\n[workspace.package]\nedition = \"2021\"\n";

fn sample(name: &str) -> Vec<u8> {
    fs::read(fixtures::path(name)).unwrap()
}

fn figures(sample: &[u8]) -> impl Fn(&mut Dice) -> Vec<u8> {
    |dice| if dice.below(4) == 0 { dice.text(sample) } else { dice.numbers(sample) }
}

/// Analyses `source` beside each damaged copy of the file `name`.
fn beside(scratch: &Scratch, source: &str, name: &str, make: impl Fn(&mut Dice) -> Vec<u8> + Sync) {
    let reporter = Reporter::new(scratch.path(), Settings::default());
    let workspace = &reporter.workspace;
    fuzz(name, 4, make, |bytes| {
        scratch.write(name, bytes);
        workspace.forget(Path::new(source));
        match workspace.analyze(Path::new(source)) {
            Ok(analysis) => assert_sound(&reporter, &analysis),
            Err(error) => assert!(error.to_string().contains(name), "{error}"),
        }
    });
    fs::remove_file(scratch.path().join(name)).unwrap();
}

/// Runs the command on each damaged copy of the file `name`.
fn through(
    scratch: &Scratch,
    command: &str,
    name: &str,
    make: impl Fn(&mut Dice) -> Vec<u8> + Sync,
) {
    fuzz(name, 6, make, |bytes| {
        let _ = fs::remove_dir_all(scratch.path().join(".looplens"));
        scratch.write(name, bytes);
        let run = scratch.looplens(&Vec::from_iter(command.split(' ')));
        let is_refusal = run.status == Some(2) && run.stderr.contains("error: ");
        assert!((run.status == Some(0) || is_refusal) && !run.stderr.contains("panic"), "{run:?}");
    });
}

#[test]
fn configuration_and_build_files() {
    let scratch = Scratch::new();
    scratch.write("a.c", LOOP);
    scratch.write("a.rs", "pub fn f(a: &mut [f64]) { for x in a { *x = x.sin(); } }\n");
    let makefile = ["nbody/Makefile", "common/flags.mk"];
    let makefile = makefile.map(|name| sample(&format!("projects/make-nbody/{name}"))).concat();
    let cmake = sample("projects/cmake-heat/CMakeLists.txt");
    let cmake = String::from_utf8(cmake).unwrap().replace("src/stencil.c", "a.c");
    for (source, name, text) in [
        ("a.c", "looplens.toml", CONFIG.as_bytes()),
        ("a.c", "compile_commands.json", DATABASE.as_bytes()),
        ("a.c", "Makefile", &[&makefile[..], b"a: a.c\n\t$(CC) $(CFLAGS) -o $@ a.c\n"].concat()),
        ("a.c", "CMakeLists.txt", cmake.as_bytes()),
        ("a.rs", "Cargo.toml", MANIFEST.as_bytes()),
    ] {
        beside(&scratch, source, name, |dice| dice.text(text));
    }
    scratch.write("looplens.toml", "device = \"gpu.json\"");
    beside(&scratch, "a.c", "gpu.json", figures(&sample("formats/device-1.json")));
}

#[test]
fn stored_results_of_loops() {
    for (kind, folder, source) in [
        ("checks", "check", "update.c"),
        ("predictions", "gains", "levels.c"),
        ("roofline", "roofline", "kernels.c"),
        ("scaling", "scaling", "overtaken.c"),
    ] {
        let (scratch, stored) = (Scratch::new(), sample(&format!("formats/{kind}-1.json")));
        scratch.copy(&format!("{folder}/{source}"));
        beside(&scratch, source, &format!(".looplens/{kind}.json"), figures(&stored));
    }
}

#[test]
fn stored_surveys() {
    let scratch = Scratch::new();
    scratch.write("spin.c", crate::survey::SPIN);
    for stored in ["formats/survey-1.json", "formats/survey-1-mpi.json"].map(sample) {
        for command in ["report", "report --html out.html"] {
            through(&scratch, command, ".looplens/survey.json", figures(&stored));
        }
    }
}

#[test]
fn files_of_ranks() {
    let scratch = Scratch::new();
    scratch.copy("formats/ranks-1");
    let [calls, samples] = ["ranks-1/node-2.calls", "ranks-1/node-1.samples"];
    let [log, sums] = [calls, samples].map(|name| sample(&format!("formats/{name}")));
    through(&scratch, "import ranks-1", calls, |dice| dice.binary(&log));
    scratch.write(calls, log);
    through(&scratch, "import ranks-1", samples, figures(&sums));
}

#[test]
fn profiles_of_other_tools() {
    let scratch = Scratch::new();
    let text = sample("formats/gprof.txt");
    through(&scratch, "import gprof.txt", "gprof.txt", figures(&text));
    if !have("gcc") {
        return;
    }
    let sh = |line: &str| Run::of(scratch.command("sh").args(["-c", line]));
    scratch.write("spin.c", crate::survey::SPIN);
    sh("gcc -O1 -g -pg spin.c -o spin && ./spin 30 && rm spin.c").exits(0);
    let gmon = fs::read(scratch.path().join("gmon.out")).unwrap();
    through(&scratch, "import gmon.out --program spin", "gmon.out", |dice| dice.binary(&gmon));
    let perf = "perf record -q --no-buildid-cache -e cpu-clock:u -F 500 --call-graph dwarf,256";
    // No two recordings are alike, so these cases run only when some are asked for.
    if !cases(0).is_empty()
        && have("perf")
        && sh(&format!("{perf} -o perf.data ./spin 10")).status == Some(0)
    {
        let data = fs::read(scratch.path().join("perf.data")).unwrap();
        through(&scratch, "import perf.data", "perf.data", |dice| dice.binary(&data));
    }
}

#[test]
fn machine_files() {
    fuzz("machine.json", 30, figures(&sample("machines/two-cores.json")), |bytes| {
        if let Ok(machine) = Machine::from_json(bytes) {
            Machine::from_json(&serde_json::to_vec(&machine).unwrap()).unwrap();
        }
    });
}

#[test]
fn formulas() {
    let make =
        |dice: &mut Dice| dice.text(b"(n - 1)^2 * log(n)^3 * log(m)^2 / sqrt(k) + (2.5 * m)^3");
    fuzz("formula", 500, make, |text| match String::from_utf8_lossy(text).parse::<Formula>() {
        Ok(formula) => {
            assert!(formula.big_o().starts_with("O("));
            assert!(formula.terms().iter().all(|term| term.coefficient.is_finite()), "{formula}");
        }
        Err(error) => assert!(error.to_string().contains("Write it with")),
    });
}
