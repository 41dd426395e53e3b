//! The HTML page is passed on, so it has no command line unless that is asked for.

use std::fs;

use super::*;
use crate::fixtures;
use crate::tools::have;

/// The page as it is by default. With the option it has each of the secrets.
#[track_caller]
fn page_without(scratch: &Scratch, secrets: &[&str]) -> String {
    let page = |more: &[&str]| {
        scratch.looplens(&[&["report", "--html", "page.html"], more].concat()).exits(0);
        fs::read_to_string(scratch.path().join("page.html")).unwrap()
    };
    let (plain, full) = (page(&[]), page(&["--include-arguments"]));
    for secret in secrets {
        assert!(full.contains(secret), "{secret} was asked for");
        assert!(!plain.contains(secret), "{secret} is in the page");
    }
    plain
}

/// Stores a sample of a format, with a secret as the command at the JSON pointer.
fn store(scratch: &Scratch, sample: &str, name: &str, pointer: &str, command: &str) {
    let sample = fs::read(fixtures::path(&format!("formats/{sample}"))).unwrap();
    let mut stored: Value = serde_json::from_slice(&sample).unwrap();
    *stored.pointer_mut(pointer).unwrap() = command.into();
    scratch.write(&format!(".looplens/{name}"), stored.to_string());
}

#[test]
fn arguments_of_surveys_and_checks_and_their_launcher() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.write("spin.c", SPIN);
    let survey = ["survey", "spin.c", "--launcher", "env KEY=secret1", "--", "100", "secret2"];
    scratch.looplens(&survey).exits(0);
    scratch.looplens(&survey).exits(0);
    scratch.looplens(&["check", "spin.c:10", "--", "2", "secret3"]).exits(0);
    let page = page_without(&scratch, &["secret1", "secret2", "secret3"]);
    assert_eq!(page.matches(r#""command":"spin""#).count(), 2);
}

#[test]
fn a_run_command_with_its_variables() {
    let Some(scratch) = have("gcc").then(Scratch::new) else { return };
    scratch.write("spin.c", SPIN);
    let config = "build = 'gcc -O2 -g spin.c -o spin'\nrun = 'KEY=secret1 ./spin 100 secret2'\n";
    scratch.write("looplens.toml", config);
    scratch.looplens(&["survey"]).exits(0);
    assert!(page_without(&scratch, &["secret1", "secret2"]).contains(r#""command":"spin""#));
}

#[test]
fn the_commands_of_ranks_and_of_a_scaling() {
    let scratch = Scratch::new();
    store(&scratch, "survey-1-mpi.json", "survey.json", "/run/command", "mpirun -x K=secret1 a");
    page_without(&scratch, &["secret1"]);

    scratch.write("spin.c", SPIN);
    store(&scratch, "survey-1.json", "survey.json", "/run/command", "perf record ./spin secret2");
    store(&scratch, "scaling-1.json", "scaling.json", "/scaling/command", "spin {n} secret3");
    let path = scratch.path().join(".looplens/scaling.json");
    let mut stored: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let source = scratch.path().join("spin.c").canonicalize().unwrap();
    stored["scaling"]["items"][0]["file"] = source.to_str().into();
    fs::write(path, stored.to_string()).unwrap();
    page_without(&scratch, &["secret2", "secret3"]);
}
