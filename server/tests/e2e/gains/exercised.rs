//! A trial shows that the fix is in the program and ran on several threads, or says why not.

use serde_json::Value;

use super::{assert_rejected, looplens, program, trial, words};
use crate::scratch::Run;
use crate::tools::have;

/// Its loop, on line 2, gets a guard.
const SHIFT: &str = "void shift(double *to, double *from, int n) {\n    \
    for (int i = 0; i < n; i++) to[i] = 1 / (1 + from[i]);\n}\n";

#[track_caller]
fn assert_cause(trial: &Value, cause: &str, words: &str) {
    assert_rejected(trial, "not-exercised", words);
    assert_eq!(trial["cause"], cause);
    assert!(!trial["notes"].to_string().contains("busy"), "{trial:#}");
}

#[test]
fn a_file_outside_the_program_is_named() {
    let Some(scratch) = program("rounds = 1", "") else { return };
    scratch.write("shift.c", SHIFT);
    let trial = trial(&scratch, "verify shift.c:2 --target a.c", 1);
    assert_cause(&trial, "not-compiled", "shift.c is not compiled into the program");
}

#[test]
fn a_build_without_openmp_is_named() {
    let Some(scratch) = program("rounds = 1", "").filter(|_| have("make")) else { return };
    scratch.write(
        "Makefile",
        "app: a.c\n\t$(CC) -U_OPENMP -E a.c | grep -v 'pragma omp' > a.i\n\t$(CC) -O2 -o app a.i\n",
    );
    assert_cause(&trial(&scratch, "verify a.c:9 --target .", 1), "openmp-off", "-fopenmp");
}

#[test]
fn a_loop_that_is_not_reached_is_named() {
    let Some(scratch) = program("if (argc < 9) return puts(\"usage\") < 0", "") else { return };
    assert_cause(&trial(&scratch, "verify a.c:9", 1), "never-ran", "a.c:9 never ran");
}

#[test]
fn a_guard_that_chooses_the_serial_branch_is_named() {
    let Some(scratch) = program("", "") else { return };
    let call = |to: &str| {
        let main = format!(
            "#include <stdio.h>\nvoid (*volatile call)(double *, double *, int) = shift;\n\
             static double a[400000];\n\
             int main(void) {{ call({to}, a, 200000); printf(\"%f\\n\", ({to})[7]); }}\n"
        );
        scratch.write("a.c", format!("{SHIFT}{main}"));
    };
    call("a + 1");
    assert_cause(&trial(&scratch, "verify a.c:2", 1), "serial-branch", "guard");
    call("a + 200000");
    assert_eq!(trial(&scratch, "verify a.c:2", 0)["verified"], true);
}

#[test]
fn one_thread_is_named_with_its_cause() {
    let Some(scratch) = program("rounds = 20000", "") else { return };
    let report =
        Run::of(looplens(&scratch, "tune a.c").env("OMP_NUM_THREADS", "1")).exits(0).json();
    assert_cause(&report["trials"][0], "one-thread", "OMP_NUM_THREADS is 1");
    assert!(report["edit"].is_null());

    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let (_, cores) = status.split_once("Cpus_allowed_list:").unwrap();
    let core = cores.trim_start().split(|it: char| !it.is_ascii_digit()).next().unwrap();
    if have("taskset") {
        let mut command = scratch.command("taskset");
        command.args(["-c", core, env!("CARGO_BIN_EXE_looplens")]).args(words("verify a.c:9"));
        let report = Run::of(command.env_remove("OMP_NUM_THREADS")).exits(1).json();
        assert_cause(&report["trials"][0], "one-thread", "only one core");
    }
}

#[test]
fn other_kinds_of_fix_are_shown_to_run_too() {
    let text = "#include <stdio.h>\nstatic float m[64][64];\nint main(int n, char **v) {\n    \
        if (n > 1)\n    for (int j = 0; j < 64; j++)\n        \
        for (int i = 0; i < 64; i++) m[i][j] = m[i][j] / 2 + n;\n    \
        printf(\"%f\\n\", m[5][7]);\n}\n";
    let Some(scratch) = program("", "") else { return };
    scratch.write("a.c", text);
    for kind in ["interchange", "tile", "offload"] {
        let command = format!("verify a.c:5 --kind {kind}");
        assert_cause(&trial(&scratch, &command, 1), "never-ran", "a.c:5");
        assert_eq!(trial(&scratch, &format!("{command} -- go"), 0)["verified"], true);
    }
}
