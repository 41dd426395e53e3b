//! The static check. It needs no MPI installed.

use super::marked;
use crate::fixtures;
use crate::scratch::Scratch;

fn holds_to_its_comments(name: &str, flags: &[&str]) {
    let (scratch, fixture) = (Scratch::new(), format!("mpi/{name}"));
    scratch.copy(&fixture);
    let report = scratch.looplens(&[&["analyze", name, "--format", "json"], flags].concat()).json();
    let text = std::fs::read_to_string(fixtures::path(&fixture)).unwrap();
    let (found, wanted) = (report["diagnostics"].as_array().unwrap(), marked(&text, "// fault: "));
    let wanted: Vec<_> = wanted.collect();
    let lines: Vec<_> = found.iter().map(|it| it["line"].as_u64().unwrap() as u32).collect();
    assert_eq!(lines, wanted.iter().map(|it| it.0).collect::<Vec<_>>(), "{found:#?}");
    for (diagnostic, (_, words)) in found.iter().zip(wanted) {
        assert_eq!(diagnostic["code"], "mpi-buffer-in-flight");
        assert!(diagnostic["message"].as_str().unwrap().contains(words), "{words}: {diagnostic}");
    }
    assert!(report.get("notes").is_none(), "{}", report["notes"]);
}

#[test]
fn faults_are_found_and_correct_uses_are_not() {
    holds_to_its_comments("faults.c", &[]);
    holds_to_its_comments("faults.cpp", &[]);
}

#[test]
fn an_installed_header_changes_nothing() {
    let folder = "/usr/include/x86_64-linux-gnu/mpich";
    if crate::tools::available("MPICH's header", std::path::Path::new(folder).is_dir()) {
        holds_to_its_comments("faults.c", &["--cflags", &format!("-I{folder}")]);
    }
}

#[test]
fn a_wait_in_another_file_counts() {
    let scratch = Scratch::new();
    scratch.write(
        "main.c",
        "#include <mpi.h>\nvoid begin(int *, MPI_Request *), end(MPI_Request *);\nint main(void) {\n\
         int x = 0; MPI_Request r;\nbegin(&x, &r);\nx = 1;\nend(&r);\nx = 2;\n}\n",
    );
    scratch.write(
        "wire.c",
        "#include <mpi.h>\nvoid end(MPI_Request *r) { MPI_Wait(r, MPI_STATUS_IGNORE); }\n\
         void begin(int *x, MPI_Request *r) { MPI_Isend(x, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, r); }\n",
    );
    let report = scratch.looplens(&["analyze", "--format", "json"]).json();
    let [only] = &report["diagnostics"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&only["file"], &only["line"]), (&"main.c".into(), &6.into()));
}

#[test]
fn a_loop_is_never_independent_of_its_messages() {
    let scratch = Scratch::new();
    scratch.write(
        "a.c",
        "#include <mpi.h>\nint main(void) {\n  int step = 1, a[64]; MPI_Request r;\n\
         MPI_Recv_init(&step, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &r);\n\
         step = 1; MPI_Start(&r); MPI_Wait(&r, MPI_STATUS_IGNORE);\n\
         for (int i = 0; i < 8; i++) a[i * step] = i;\n\
         for (int i = 0; i < 8; i++) MPI_Send(&a[i], 1, MPI_INT, i, 0, MPI_COMM_WORLD);\n\
         for (int i = 0; i < 8; i++) a[i] = 0;\n}\n",
    );
    let report = scratch.looplens(&["analyze", "--format", "json"]).json();
    let verdict = |index: usize| report["loops"][index]["verdict"].as_str().unwrap();
    assert_ne!(verdict(0), "independent");
    assert_eq!((verdict(1), verdict(2)), ("dependent", "independent"));
}
