//! The survey of every rank, under real launchers.

use std::fs;

use serde_json::{Value, json};

use super::{MPICH, Mpi, OPEN_MPI, marked};
use crate::scratch::{Run, Scratch};

struct Surveyed {
    scratch: Scratch,
    text: String,
    run: Run,
    report: Value,
}

impl Surveyed {
    fn new(mpi: Mpi, file: &str, arguments: &[&str]) -> Self {
        let (scratch, launcher) = (Scratch::new(), mpi.launcher(3));
        scratch.copy(&format!("mpi/{file}"));
        let command = ["survey", file, "--launcher", &launcher, "--format", "json", "--"];
        let run = scratch.looplens(&[&command, arguments].concat()).exits(0);
        let text = fs::read_to_string(scratch.path().join(file)).unwrap();
        Self { report: run.json(), scratch, text, run }
    }

    fn entry(&self, list: &Value, line: u32) -> Value {
        let found = list.as_array().unwrap().iter().find(|entry| entry["line"] == line);
        found.unwrap_or_else(|| panic!("nothing on line {line} in {list:#}")).clone()
    }

    fn site(&self, mark: &str) -> Value {
        self.entry(&self.report["mpi"]["sites"], marked(&self.text, mark).next().unwrap().0)
    }

    fn time_of_loop(&self, mark: &str) -> Value {
        self.entry(&self.report["loops"], marked(&self.text, mark).next().unwrap().0)["time"]
            .clone()
    }
}

fn installed() -> impl Iterator<Item = Mpi> {
    [OPEN_MPI, MPICH].into_iter().filter(|mpi| mpi.is_installed())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn calls_and_bytes_are_exact() {
    for mpi in installed() {
        let surveyed = Surveyed::new(mpi, "calls.c", &[]);
        let all = &surveyed.report["mpi"];
        for (line, wanted) in marked(&surveyed.text, "// count: ") {
            let site = surveyed.entry(&all["sites"], line);
            let calls =
                if wanted.starts_with('-') { "-".into() } else { site["calls"].to_string() };
            assert_eq!(format!("{calls} {}", site["bytes"]), wanted, "{}: {site}", mpi.compiler);
        }
        assert_eq!(
            all["sites"].as_array().unwrap().len(),
            marked(&surveyed.text, "// count: ").count()
        );
        let pair = |from, to, messages, bytes| json!({ "from": from, "to": to, "messages": messages, "bytes": bytes });
        let ring = 12 + 64_000 + 5 + 14 + 4 * 32;
        let traffic = [
            pair(0, 1, 16, ring + 800),
            pair(1, 2, 11, ring),
            pair(2, 0, 11, ring),
            pair(2, 1, 1, 11),
        ];
        assert_eq!((&all["ranks"], &all["traffic"]), (&json!(3), &json!(traffic)));
        assert!(number(&all["overlap_speedup_bound"]) >= number(&all["overlap_speedup_estimate"]));
        assert!(number(&all["overlap_speedup_estimate"]) >= 1.0);

        let again = surveyed.scratch.looplens(&["report", "--format", "json"]).exits(0).json();
        assert_eq!(again["mpi"], *all);
        assert!(surveyed.scratch.looplens(&["report"]).stdout.contains("Would overlap pay?"));
    }
}

#[test]
fn a_late_rank_is_found_and_polling_is_not_the_loops_time() {
    for mpi in installed() {
        let surveyed = Surveyed::new(mpi, "late.c", &[]);
        let measured = surveyed.run.stderr.lines().filter_map(|line| line.strip_prefix("waited "));
        let measured: Vec<Vec<&str>> = measured.map(|line| line.split(' ').collect()).collect();
        assert_eq!(measured.len(), 4, "{}", surveyed.run.stderr);
        for words in measured {
            let [waiter, late, seconds] = [1, 2, 3].map(|at| words[at].parse::<f64>().unwrap());
            let site = surveyed.site(&format!("// late: {}", words[0]));
            let context = format!("{}: {words:?}: {site:#}", mpi.compiler);
            assert_eq!(number(&site["waiting"]["rank"]), waiter, "{context}");
            assert_eq!(number(&site["late"][0]["rank"]), late, "{context}");
            assert!((number(&site["waiting"]["seconds"]) / seconds - 1.0).abs() < 0.1, "{context}");
        }
        let (uneven, rounds) =
            (surveyed.time_of_loop("the uneven loop"), surveyed.time_of_loop("the rounds"));
        assert!(
            number(&rounds["total_seconds"]) < number(&uneven["total_seconds"]) / 5.0,
            "{rounds}"
        );
        let spread = &uneven["spread"];
        assert_eq!(spread["max_rank"], 2);
        assert!(number(&spread["max_seconds"]) > 2.0 * number(&spread["min_seconds"]), "{spread}");
    }
}

#[test]
fn a_rank_that_dies_is_named_and_the_others_are_kept() {
    for (mpi, (ending, how)) in
        installed().zip([("kill", "was ended by signal 9"), ("abort", "called MPI_Abort")])
    {
        let surveyed = Surveyed::new(mpi, "late.c", &[ending]);
        let all = &surveyed.report["mpi"];
        assert_eq!(all["per_rank"][1]["failure"], how, "{all:#}");
        assert!(all["per_rank"][0]["failure"].as_str().unwrap().starts_with("was stopped"));
        assert!(all.get("overlap_speedup_bound").is_none());
        assert_eq!(surveyed.site("// late: receive")["bytes"], 16);
        // MPICH kills the other ranks outright, perhaps before they first save their samples.
        if mpi.compiler == OPEN_MPI.compiler {
            assert!(
                number(&surveyed.time_of_loop("the uneven loop")["spread"]["min_seconds"]) > 0.0
            );
        }
        surveyed.run.says(&format!("Rank 1 {how}."));
    }
}

#[test]
fn a_batch_script_runs_the_ranks_and_import_merges_them() {
    let Some(mpi) = installed().next() else { return };
    let scratch = Scratch::new();
    scratch.copy("mpi/graph.c");
    Run::of(scratch.command(mpi.compiler).args(["-O2", "-g", "graph.c", "-o", "graph", "-lm"]))
        .exits(0);
    let script = format!("{} \"$0\" rank --output ranks -- ./graph 64 10", mpi.launcher(4));
    let job = Run::of(scratch.command("sh").args(["-c", &script, env!("CARGO_BIN_EXE_looplens")]));
    assert!(job.exits(0).stdout.starts_with("checksum"));
    let import = || scratch.looplens(&["import", "ranks", "--format", "json"]);
    let whole = import().exits(0).json();
    assert_eq!(
        whole["mpi"]["traffic"][0],
        json!({ "from": 0, "to": 2, "messages": 10, "bytes": 2560 })
    );

    let files =
        fs::read_dir(scratch.path().join("ranks")).unwrap().map(|entry| entry.unwrap().path());
    let logs: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|it| it == "calls")).collect();
    let of_rank =
        |rank: u8| logs.iter().find(|log| fs::read(log).unwrap()[16] == rank).unwrap().clone();
    let (lost, damaged) = (of_rank(3), of_rank(1));
    [lost.with_extension("samples"), lost].iter().for_each(|file| fs::remove_file(file).unwrap());
    fs::write(damaged, "rubbish").unwrap();
    let rest = import().exits(0).says("Rank 3 left no file").says("was left out, as it is damaged");
    assert_eq!(rest.json()["mpi"]["traffic"][0], whole["mpi"]["traffic"][0]);
    scratch.looplens(&["import", "."]).exits(2).says("holds no rank's file");
}

#[test]
fn a_launcher_that_starts_no_rank_is_explained() {
    let scratch = Scratch::new();
    scratch.write("mpirun", "#!/bin/sh\n");
    Run::of(scratch.command("chmod").args(["+x", "mpirun"])).exits(0);
    scratch
        .looplens(&["survey", "/bin/true", "--launcher", "./mpirun"])
        .exits(2)
        .says("no rank left a file");
}

#[test]
fn scale_sets_arithmetic_against_communication() {
    let Some(mpi) = installed().next() else { return };
    let scratch = Scratch::new();
    scratch.copy("mpi/graph.c");
    scratch.write("looplens.toml", format!("launcher = '{}'\n", mpi.launcher(4)));
    let command = "scale graph.c --sizes n=64,4096,262144 --repeat 1 --format json -- {n} 10";
    let report = scratch.looplens(&command.split(' ').collect::<Vec<_>>()).exits(0).json();
    let found = &report["scaling"]["mpi"];
    let sizes: Vec<_> =
        found["points"].as_array().unwrap().iter().map(|it| number(&it["size"])).collect();
    assert_eq!(sizes, [64.0, 4096.0, 262_144.0]);
    let last = &found["points"][2];
    let is_ahead = number(&last["compute_seconds"]) >= number(&last["transfer_seconds"]);
    assert_eq!(
        found["overtakes_at"].as_f64().is_some_and(|size| size <= 262_144.0),
        is_ahead,
        "{found}"
    );
}

#[test]
fn files_of_the_first_format_still_open() {
    let scratch = Scratch::new();
    scratch.copy("formats/ranks-1");
    let imported = scratch.looplens(&["import", "ranks-1", "--format", "json"]).exits(0).json();
    let traffic = json!({ "from": 0, "to": 2, "messages": 2, "bytes": 512 });
    assert_eq!((&imported["mpi"]["ranks"], &imported["mpi"]["traffic"][0]), (&json!(4), &traffic));

    let stored = fs::read(crate::fixtures::path("formats/survey-1-mpi.json")).unwrap();
    scratch.write(".looplens/survey.json", stored);
    let report = scratch.looplens(&["report", "--format", "json"]).exits(0).json();
    assert_eq!(report["mpi"]["traffic"], imported["mpi"]["traffic"]);
    assert_eq!(report["mpi"]["per_rank"], imported["mpi"]["per_rank"]);
}
