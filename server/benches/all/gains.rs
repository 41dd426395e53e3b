//! How right `predict` is, and how fast `tune` makes a program beside a version written by hand.
//!
//! The programs are in `fixtures/gains`. A comment there that starts with `by hand:` is a line of
//! the hand-written version, and one that starts with `instead:` replaces the line below it.
//! The versions take turns, and each ratio is the median of the rounds.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::measure::{Wanted, fixture, median, output, report, seconds};

const ROUNDS: usize = 7;
/// A short loop that straddles a cache line can take twice as long, and any edit may move it there.
const ALIGNED: &str = "-falign-loops=64";
const ALIGNED_RUST: &str = "-Cllvm-args=-align-loops=64";

/// A program's text in the folder where looplens and the compilers work on it.
struct Subject {
    name: String,
    serial: String,
}

impl Subject {
    fn write(&self, text: &str) {
        fs::write(&self.name, text).unwrap();
    }

    /// Builds the text as it now is, and puts the serial one back.
    fn build(&self, version: &str) -> PathBuf {
        let (name, executable) = (&self.name, Path::new(".").join(version));
        if name.ends_with(".rs") {
            let manifest = format!(
                "[workspace]\n[package]\nname = 'main'\nedition = '2021'\n\
                 [[bin]]\nname = 'main'\npath = '../{name}'\n[dependencies]\nrayon = '1'\n"
            );
            fs::create_dir_all("package").unwrap();
            fs::write("package/Cargo.toml", manifest).unwrap();
            output(Command::new("cargo").env("RUSTFLAGS", ALIGNED_RUST).args([
                "build",
                "--release",
                "--manifest-path=package/Cargo.toml",
                "--target-dir=target",
            ]));
            fs::copy("target/release/main", &executable).unwrap();
        } else {
            let compiler = if name.ends_with(".c") { "cc" } else { "c++" };
            output(Command::new(compiler).args([
                "-O2",
                ALIGNED,
                "-fno-omit-frame-pointer",
                "-fopenmp",
                name,
                "-lm",
                "-o",
                version,
            ]));
        }
        self.write(&self.serial);
        executable
    }

    /// Applies what the prediction recommends. If that is nothing, it applies the hottest loop's
    /// fix with no threshold, so that the predicted loss is tested too. Returns the prediction.
    fn follow_prediction(&self, tuning: &Value, cores: u64) -> f64 {
        let mut loops = tuning["program"]["loops"].as_array().unwrap().clone();
        let mut predictions = &tuning["program"]["predictions"];
        if loops.is_empty() {
            let all = tuning["loops"].as_array().unwrap();
            let hottest = all.iter().find(|it| it["predictions"].is_array()).unwrap();
            (loops, predictions) = (vec![hottest.clone()], &hottest["predictions"]);
            fs::remove_file(".looplens/predictions.json").unwrap();
        }
        // An import at the top moves the loops that are still to be fixed.
        loops.sort_by_key(|it| std::cmp::Reverse(it["line"].as_u64()));
        for found in loops {
            let text = fs::read_to_string(&self.name).unwrap();
            let line = found["line"].as_u64().unwrap() as usize;
            let header = self.serial.lines().nth(line - 1);
            let moved = text.lines().skip(line - 1).position(|it| Some(it) == header).unwrap();
            report("fix", &[&format!("{}:{}", self.name, line + moved), "--write"]);
        }
        let own = predictions.as_array().unwrap().iter().find(|it| it["threads"] == cores);
        own.unwrap()["program_speedup"].as_f64().unwrap()
    }

    fn by_hand(&self) -> String {
        let (mut lines, mut text) = (self.serial.lines(), String::new());
        while let Some(line) = lines.next() {
            let replacement = line.split_once("// instead: ").filter(|_| lines.next().is_some());
            text += replacement.or(line.split_once("// by hand: ")).map_or(line, |(_, own)| own);
            text += "\n";
        }
        text
    }

    /// Prints the program's row, and returns the prediction's error in per cent.
    fn measure(&self, cores: u64) -> f64 {
        self.write(&self.serial);
        let serial = self.build("serial");
        let tuning = report("tune", &[&self.name, "--write", &format!("--cflags={ALIGNED}")]);
        let tuned = self.build("tuned");
        let predicted = self.follow_prediction(&tuning, cores);
        let followed = self.build("followed");
        self.write(&self.by_hand());
        let versions = [serial, followed, tuned, self.build("by-hand")];

        let rounds = Vec::from_iter(
            (0..ROUNDS).map(|_| versions.each_ref().map(|it| seconds(&mut Command::new(it)))),
        );
        let ratio = |slow: usize, fast: usize| median(rounds.iter().map(|it| it[slow] / it[fast]));
        let error = 100.0 * (predicted / ratio(0, 1) - 1.0);
        let kept =
            tuning["trials"].as_array().unwrap().iter().filter(|it| it["kept"] == true).count();
        println!(
            "{:<14}{predicted:>9.2}×{:>8.2}×{error:>+7.1}%{kept:>6}{:>7.2}×{:>8.2}×{:>9.0}%",
            self.name,
            ratio(0, 1),
            ratio(0, 2),
            ratio(0, 3),
            100.0 * ratio(3, 2)
        );
        error.abs()
    }
}

pub fn run(wanted: &Wanted) {
    let mut names: Vec<_> = fs::read_dir(fixture("gains"))
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap())
        .collect();
    names.retain(|name| wanted.has(name));
    names.sort();
    let cores = std::thread::available_parallelism().unwrap().get() as u64;
    println!("on {cores} cores     predicted measured   error fixes   tuned  by hand  of hand's");
    let errors = names.into_iter().map(|name| {
        let serial = fs::read_to_string(fixture("gains").join(&name)).unwrap();
        Subject { name, serial }.measure(cores)
    });
    let errors: Vec<_> = errors.collect();
    let worst = errors.iter().copied().fold(0.0, f64::max);
    println!("error of the prediction: median {:.1}%, worst {worst:.1}%", median(errors));
}
