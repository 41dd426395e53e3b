//! A build that only looplens's own changes break is not blamed on the user's code.

use super::program::{PROGRAM, makefile, project, run};
use crate::scratch::Run;

#[track_caller]
fn is_ours(run: Run) {
    let said = run.stdout + &run.stderr;
    assert!(said.contains("looplens's fault") && !said.contains("Mend the error"), "{said}");
}

#[test]
fn our_flags_are_blamed_only_if_the_program_builds_without_them() {
    let text = format!("{PROGRAM}#ifdef __OPTIMIZE__\n#error this needs -O0\n#endif\n");
    let Some(scratch) = project(&[], &[("main.c", &text), ("Makefile", &makefile("-O0"))]) else {
        return;
    };
    for job in
        ["survey", "predict", "tune", "roofline", "check main.c:16", "scale --sizes=n=1,2,4 -- {n}"]
    {
        is_ours(run(&scratch, job).exits(2).says("flags that looplens adds"));
    }
    scratch.write("main.c", format!("{PROGRAM}#error broken\n"));
    for job in ["survey", "check main.c:16"] {
        let failed = run(&scratch, job).exits(2).says("Mend the error");
        assert!(!failed.stderr.contains("fault"), "{failed:?}");
    }
}

#[test]
fn marks_and_fixes_that_do_not_build_are_ours() {
    let picky = makefile("-O1")
        .replace("\t-echo", "\t! grep -q -e looplens_ -e 'pragma omp' main.c\n\t-echo");
    let Some(scratch) = project(&[], &[("Makefile", &picky)]) else { return };
    for job in ["predict", "roofline", "check main.c:16"] {
        is_ours(run(&scratch, job).exits(2));
    }
    scratch.write("Makefile", picky.replace("-e looplens_ ", ""));
    is_ours(run(&scratch, "verify main.c:16").exits(1));
}
