//! Surveys of real programs. The shares are of CPU time, so they hold on a busy machine.

mod accuracy;
mod executables;
mod failures;
mod import;
mod page;
mod projects;
mod samples;
mod stored;
mod threads;
mod timers;
mod undisturbed;

use serde_json::Value;

use crate::scratch::{Run, Scratch};

/// Spends its time in the loop on line 5, called from the loop on line 10.
pub const SPIN: &str = "\
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) double spin(int n) {
    double sum = 0;
    for (int i = 1; i < n; i++) sum += 1.0 / i;
    return sum;
}
int main(int argc, char **argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 200;
    for (int round = 0; round < rounds; round++) { if (spin(1000000 + round) < 0) puts(\"?\"); }
    /* end */
    return 0;
}
";

struct Surveyed(Value);

impl Scratch {
    /// Runs a command that prints a survey. Its words are split at spaces.
    #[track_caller]
    fn surveyed(&self, command: &str) -> Surveyed {
        Surveyed::of(self.looplens(&as_json(command)))
    }

    #[track_caller]
    fn sh(&self, script: &str) -> Run {
        Run::of(self.command("sh").args(["-ec", script])).exits(0)
    }

    /// Runs looplens where these system calls are refused.
    fn refused(&self, calls: &str, arguments: &[&str]) -> Run {
        self.copy("confinement/without.c");
        self.sh("gcc without.c -o without");
        let mut command = self.command(self.path().join("without"));
        Run::of(command.args([calls, env!("CARGO_BIN_EXE_looplens")]).args(arguments))
    }
}

fn as_json(command: &str) -> Vec<&str> {
    let mut words: Vec<_> = command.split(' ').collect();
    words.insert(1, "--format=json");
    words
}

impl Surveyed {
    #[track_caller]
    fn of(run: Run) -> Self {
        Self(run.exits(0).json())
    }

    #[track_caller]
    fn find(&self, list: &str, is_wanted: impl Fn(&Value) -> bool) -> &Value {
        let found = self.0[list].as_array().unwrap().iter().find(|entry| is_wanted(entry));
        found.unwrap_or_else(|| panic!("not among the {list}: {:#}", self.0))
    }

    #[track_caller]
    fn loop_at(&self, file: &str, line: u64) -> &Value {
        self.find("loops", |entry| entry["line"] == line && entry["file"] == file)
    }

    #[track_caller]
    fn share(&self, file: &str, line: u64) -> f64 {
        self.loop_at(file, line)["time"]["total_percent"].as_f64().unwrap()
    }

    #[track_caller]
    fn function_share(&self, name: &str) -> f64 {
        self.find("functions", |entry| entry["name"] == name)["total_percent"].as_f64().unwrap()
    }

    /// A number under `survey`, by its JSON pointer.
    #[track_caller]
    fn number(&self, pointer: &str) -> f64 {
        let number = self.0["survey"].pointer(pointer).and_then(Value::as_f64);
        number.unwrap_or_else(|| panic!("no {pointer} in {:#}", self.0["survey"]))
    }

    fn best_place(&self) -> &Value {
        &self.0["survey"]["places"][0]
    }

    #[track_caller]
    fn notes(&self, words: &str) {
        let notes = self.0["survey"]["notes"].to_string();
        assert!(notes.contains(words), "no {words:?} in {notes}");
    }
}

#[track_caller]
fn above(value: f64, least: f64) {
    assert!(value > least, "{value} is not above {least}");
}
