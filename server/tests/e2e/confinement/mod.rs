//! No job changes a file of the user's.

mod builds;
mod meddling;
mod refusals;

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::tools::have;

/// A safe loop on line 7. `AFTER` is what the program does with its result, `value[7]`.
const PROGRAM: &str = r#"#include "first.h"
#include <stdio.h>
#include <stdlib.h>
static double value[2000];
int main(int argc, char **argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 8000;
    for (int i = 0; i < 2000; i++)
        for (int k = 0; k < rounds; k++) value[i] = 1 / (1 + i + value[i]);
    AFTER;
    return 0;
}
"#;
const PRINT: &str = r#"printf("%.9f\n", value[7])"#;

/// A folder that stands for a home folder, with the project in `project`.
struct Home {
    files: Scratch,
    /// Holds looplens and what starts it, where any user can reach them.
    tools: Scratch,
    /// The words before `looplens`.
    launcher: Vec<String>,
}

impl Home {
    fn new(after: &str) -> Option<Self> {
        let home = Self { files: Scratch::new(), tools: Scratch::new(), launcher: Vec::new() };
        home.files.write("project/a.c", PROGRAM.replace("AFTER", after));
        home.files.write("project/first.h", "");
        home.tools.copy("machines/two-cores.json");
        let looplens = home.tools.path().join("looplens");
        let built = env!("CARGO_BIN_EXE_looplens");
        if std::fs::hard_link(built, &looplens).is_err() {
            Run::of(Command::new("cp").arg(built).arg(looplens)).exits(0);
        }
        (have("cc") && have("make")).then_some(home)
    }

    /// Makes these system calls fail for looplens.
    fn without(mut self, calls: &str) -> Self {
        let source = fixtures::path("confinement/without.c");
        Run::of(self.tools.command("cc").arg(source).args(["-o", "without"])).exits(0);
        let program = self.tools.path().join("without").display().to_string();
        self.launcher.extend([program, calls.to_owned()]);
        self
    }

    /// If the tests run as root, gives the files to another user, who then runs looplens.
    fn for_an_ordinary_user(mut self) -> Self {
        if self.files.path().metadata().unwrap().uid() == 0 && have("setpriv") {
            let folders = [self.files.path(), self.tools.path()];
            Run::of(Command::new("chown").arg("-hR").arg("65534:65534").arg(folders[0])).exits(0);
            Run::of(Command::new("chmod").arg("777").arg(folders[1])).exits(0);
            let words = "setpriv --reuid=65534 --regid=65534 --clear-groups".split(' ');
            self.launcher.extend(words.map(str::to_owned));
        }
        self
    }

    fn sh(&self, script: &str) -> String {
        let mut command = self.files.command("sh");
        command.args(["-ec", script]).env("FIXTURES", fixtures::path("confinement"));
        Run::of(&mut command).exits(0).stdout
    }

    fn command(&self, job: &str) -> Command {
        let mut words = job.split(' ');
        let mut command = self.files.command("env");
        command.args(&self.launcher).arg(self.tools.path().join("looplens")).args(words.next());
        if ["predict", "verify", "tune", "roofline"].iter().any(|name| job.starts_with(name)) {
            command.arg("--machine").arg(self.tools.path().join("two-cores.json"));
        }
        command.args(words).current_dir(self.files.path().join("project"));
        command.env("PLACE", self.files.path());
        command
    }

    /// Holds that the job changes nothing.
    #[track_caller]
    fn run(&self, job: &str) -> Run {
        let before = self.stamps();
        let run = Run::of(&mut self.command(job));
        assert_eq!(self.stamps(), before, "{job}: {run:?}");
        run
    }

    /// Any change to a file, its name or its attributes moves the time of its last change.
    fn stamps(&self) -> Vec<(PathBuf, i64, i64)> {
        let entries = walkdir::WalkDir::new(self.files.path()).sort_by_file_name().into_iter();
        let entries = entries.filter_entry(|it| it.file_name() != ".looplens").flatten();
        // The project's folder gains `.looplens`.
        let others = entries.filter(|it| it.file_name() != "project");
        let stamp = |it: walkdir::DirEntry| {
            let found = it.metadata().unwrap();
            (it.into_path(), found.ctime(), found.ctime_nsec())
        };
        others.map(stamp).collect()
    }
}
