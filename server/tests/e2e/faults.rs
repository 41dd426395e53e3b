//! Jobs that are killed, that meet a full disk or that run at once leave everything whole.
//!
//! A build or a run waits at a gate until the test has acted, so nothing rests on timing.

use std::cell::OnceCell;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::fixtures;
use crate::scratch::{Run, Scratch};
use crate::tools::have;

const LOOPLENS: &str = env!("CARGO_BIN_EXE_looplens");
const PROGRAM: &str = r#"#include <stdio.h>
#include <stdlib.h>
static double value[3000];
int main(void) {
    if (system("sh \"$OUTSIDE/gate\" run")) return 9;
    for (int i = 0; i < 3000; i++)
        for (int k = 0; k < 20000; k++) value[i] = 1 / (1 + i + value[i]);
    printf("%f\n", value[7]);
}
"#;
const MAKEFILE: &str = "a: a.c\n\tsh \"$$OUTSIDE/gate\" build\n\t$(CC) $(CFLAGS) -o a a.c\n";
/// Starts a daemon, and waits to be opened under a name that the test looks for.
const GATE: &str = r#"[ "$1" = "$STOP_AT" ] || exit 0
(setsid sleep 600 >&- 2>&- &)
exec sh -c 'until [ -e "$OUTSIDE/open" ]; do sleep 0.05; done' at-the-gate
"#;

struct Project {
    files: Scratch,
    /// Holds the gate, and stands for the system's temporary folder.
    outside: Scratch,
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let came = (0..12_000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        holds()
    });
    assert!(came, "waited in vain until {what}");
}

impl Project {
    fn new() -> Option<Self> {
        let project = Self { files: Scratch::new(), outside: Scratch::new() };
        project.files.write("a.c", PROGRAM);
        project.files.write("Makefile", MAKEFILE);
        project.outside.write("gate", GATE);
        (have("cc") && have("make")).then_some(project)
    }

    /// `before` is a line for the shell that becomes looplens.
    fn command(&self, before: &str, job: &str) -> Command {
        let mut command = self.files.command("sh");
        command
            .args(["-c", &format!("{before}\nexec \"$0\" \"$@\""), LOOPLENS])
            .args(job.split(' '));
        if job.starts_with("tune") {
            command.arg("--machine").arg(fixtures::path("machines/two-cores.json"));
        }
        command.env("OUTSIDE", self.outside.path()).env("TMPDIR", self.outside.path());
        command
    }

    fn run(&self, job: &str) -> Run {
        Run::of(&mut self.command("", job))
    }

    /// The job once it is at the gate, and the id of what waits there.
    fn stopped_at(&self, gate: &str, job: &str) -> (Child, String) {
        let mut command = self.command(&format!("export STOP_AT={gate}"), job);
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let group = OnceCell::new();
        eventually(&format!("{job} reached the {gate}"), || {
            let waiting = self.processes().into_iter().find(|it| it.1.contains("at-the-gate"));
            let status =
                waiting.and_then(|it| fs::read_to_string(format!("/proc/{}/stat", it.0)).ok());
            status.is_some_and(|it| group.set(it.split(' ').nth(4).unwrap().to_owned()).is_ok())
        });
        (child, group.into_inner().unwrap())
    }

    fn signal(&self, signal: &str, ids: &str) {
        Run::of(self.files.command("sh").args(["-c", &format!("kill -{signal} {ids}")])).exits(0);
    }

    /// The ids of all that stems from a job, with their command lines.
    fn processes(&self) -> Vec<(String, String)> {
        let read = |path: PathBuf| {
            String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
        };
        let sign = format!("OUTSIDE={}", self.outside.path().display());
        let all = fs::read_dir("/proc").unwrap().flatten();
        all.filter(|it| read(it.path().join("environ")).contains(&sign))
            .map(|it| (it.file_name().into_string().unwrap(), read(it.path().join("cmdline"))))
            .collect()
    }

    /// The sources and the stored results, and whatever else should not be there.
    fn contents(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let own = self.files.path().join(".looplens");
        let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
        let all = [self.files.path(), &own, self.outside.path()].into_iter().flat_map(entries);
        let mut all: Vec<_> =
            all.map(|it| (it.clone(), fs::read(it).unwrap_or_default())).collect();
        all.sort();
        all
    }

    /// Kills looplens, and the build or the program, at each gate.
    fn survives_kills(&self, job: &str) {
        self.run("survey").exits(0);
        let before = self.contents();
        for gate in ["build", "run"] {
            for kills_looplens in [true, false] {
                // A survey builds only what has changed.
                self.files.write("a.c", PROGRAM);
                let (mut looplens, waiting) = self.stopped_at(gate, job);
                self.signal(
                    "KILL",
                    &if kills_looplens { looplens.id().to_string() } else { waiting },
                );
                let status = looplens.wait().unwrap().code();
                assert_eq!(status, (!kills_looplens).then_some(2), "{gate}");
                eventually(&format!("all had ended at the {gate}"), || self.processes().is_empty());
                assert_eq!(self.contents(), before, "{gate}, {status:?}");
            }
        }
    }
}

#[test]
fn a_killed_survey_leaves_nothing_behind() {
    let Some(project) = Project::new() else { return };
    project.survives_kills("survey");
    project.run("survey").exits(0);
}

#[test]
fn a_killed_check_leaves_nothing_behind() {
    let Some(project) = Project::new() else { return };
    project.survives_kills("check a.c:6");
}

#[test]
fn a_killed_tune_leaves_nothing_behind() {
    let Some(project) = Project::new() else { return };
    project.survives_kills("tune --write");
}

#[test]
fn the_next_job_sweeps_up_if_the_warden_was_killed_too() {
    let Some(project) = Project::new() else { return };
    let (mut looplens, _) = project.stopped_at("build", "tune");
    let (wardens, others): (Vec<_>, _) =
        project.processes().into_iter().partition(|it| it.1.starts_with("looplens-warden"));
    for (id, _) in wardens.iter().chain(&others) {
        // The gate's brief sleeps end by themselves.
        Run::of(project.files.command("sh").args(["-c", &format!("kill -KILL {id}")]));
    }
    looplens.wait().unwrap();
    let scratch = project.files.path().join(".looplens/scratch");
    assert!(scratch.exists());
    project.run("survey").exits(0);
    assert!(!scratch.exists());
}

#[test]
fn a_survey_waits_for_another_job() {
    let Some(project) = Project::new() else { return };
    let (mut first, _) = project.stopped_at("run", "survey");
    let mut second = project.command("", "survey");
    let mut second = second.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(second.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("Waiting for another looplens job"));
    project.outside.write("open", "");
    lines.for_each(drop);
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    let stored = fs::read(project.files.path().join(".looplens/survey.json")).unwrap();
    assert!(serde_json::from_slice::<serde_json::Value>(&stored).unwrap()["previous"].is_object());
    assert_eq!(project.processes(), []);
}

#[test]
fn without_room_nothing_is_half_written() {
    let Some(project) = Project::new() else { return };
    project.files.write("Makefile", format!("{MAKEFILE}{}", "# A long file.\n".repeat(100)));
    project.run("survey").exits(0);
    let before = project.contents();
    // 512 bytes hold the source with its pragma, but neither the makefile nor a survey.
    for (job, file) in [("fix a.c:6 --write", "Makefile"), ("survey", "survey.json")] {
        Run::of(&mut project.command("trap '' XFSZ; ulimit -f 1", job)).exits(2).says(file);
        assert_eq!(project.contents(), before, "{job}");
    }
}
