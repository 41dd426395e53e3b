//! `looplens machine`. Its figures are judged in a benchmark; here, only what any machine must give.

use std::fs;

use serde_json::Value;

use crate::scratch::{Run, Scratch};
use crate::tools::have;

#[test]
fn one_allowed_cpu_and_no_compiler_still_give_a_whole_stored_file() {
    if !have("taskset") {
        return;
    }
    let scratch = Scratch::new();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.split("Cpus_allowed_list:").nth(1).unwrap().trim_start();
    let cpu: String = allowed.chars().take_while(char::is_ascii_digit).collect();
    let mut command = scratch.command("taskset");
    command.args(["-c", &cpu, env!("CARGO_BIN_EXE_looplens"), "machine"]);
    command.args(["--output", "here.json", "--format", "json"]);
    command.env("XDG_CACHE_HOME", scratch.path().join("cache")).env("CC", "false");
    let machine = Run::of(&mut command).exits(0).json()["machine"].take();

    assert_eq!((&machine["cores"], &machine["openmp"]), (&1.into(), &Value::Null));
    for file in ["here.json", "cache/looplens/machine-1.json"] {
        let bytes = fs::read(scratch.path().join(file)).unwrap();
        let read = looplens_model::Machine::from_json(&bytes).unwrap();
        assert_eq!(serde_json::to_value(read).unwrap(), machine, "{file}");
    }
}
