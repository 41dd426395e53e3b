//! Input that cannot be analysed gets its cause and its cure.

use crate::scratch::Scratch;

#[test]
fn files_that_cannot_be_read_are_named_with_the_cause() {
    let scratch = Scratch::new();
    scratch.write("wide.c", b"\xFF\xFEi\0n\0t\0");
    scratch.write("huge.c", vec![b' '; 9 << 20]);
    scratch.write("old.c", "int a;\rint b;\r");
    scratch.looplens(&["analyze", "old.c"]).exits(2).says("CR alone");
    scratch.write("notes.txt", "for");
    scratch.looplens(&["analyze", "absent.c"]).exits(2).says("absent.c: No such file");
    scratch.looplens(&["analyze", "wide.c"]).exits(2).says("Save it as UTF-8");
    scratch.looplens(&["analyze", "huge.c"]).exits(2).says("larger than the 8 MiB");
    scratch.looplens(&["analyze", "notes.txt"]).exits(2).says("not a C, C++, Rust or OpenCL file");
}

#[test]
fn a_rust_file_that_is_not_utf8_is_named_with_its_line_and_left_alone() {
    let scratch = Scratch::new();
    let text = b"fn f(v: &mut [u8]) { for x in v { *x = 0; } }\n// caf\xE9\n";
    let path = scratch.write("lib.rs", text);
    let run = scratch.looplens(&["fix", "lib.rs:1", "--write"]);
    run.exits(2).says("lib.rs:2 is not UTF-8, which rustc needs");
    assert_eq!(std::fs::read(path).unwrap(), text);
}

#[test]
fn extensions_in_capitals_mean_what_they_do_to_the_compiler() {
    let scratch = Scratch::new();
    scratch.write("HALF.HPP", "inline double half(double &x) { return x / 2; }");
    let text = "#include \"HALF.HPP\"
        void f(double *a, int n) { for (int i = 0; i < n; i++) a[i] = half(a[i]); }";
    scratch.write("MAIN.CPP", text);
    let report = scratch.looplens(&["analyze", ".", "--format", "json"]).exits(0).json();
    assert_eq!(report["loops"][0]["verdict"], "independent");
}

#[test]
fn an_empty_file_has_no_loops() {
    let scratch = Scratch::new();
    scratch.write("empty.c", "");
    let report = scratch.looplens(&["analyze", "empty.c", "--format", "json"]).exits(0).json();
    assert_eq!(report["schema"], 1);
    assert_eq!(report["loops"], serde_json::json!([]));
}

#[test]
fn a_command_that_cannot_be_split_is_named() {
    let scratch = Scratch::new();
    scratch.write("a.c", "");
    let entry = r#"[{"directory": ".", "file": "a.c", "command": "cc -DNAME='x a.c"}]"#;
    scratch.write("compile_commands.json", entry);
    let output = scratch.looplens(&["analyze", "a.c"]).exits(0).stdout;
    assert!(output.contains("a.c is wrong: a quotation mark is not closed"), "{output}");
}

#[test]
fn a_section_of_perf_data_that_claims_terabytes_is_damage() {
    let scratch = Scratch::new();
    // A header with no data and one feature, then that feature's offset and size.
    let words: [u64; 14] = [104, 144, 104, 0, 104, 0, 0, 0, 4, 0, 0, 0, 120, 1 << 48];
    scratch.write(
        "perf.data",
        [&b"PERFILE2"[..], words.map(u64::to_le_bytes).as_flattened()].concat(),
    );
    scratch.looplens(&["import", "perf.data"]).exits(2).says("a section lies past its end");
}

#[test]
fn messages_in_a_loop_whose_bound_is_its_own_counter() {
    let scratch = Scratch::new();
    let text = "void f(int *values) {
        MPI_Request request;
        for (int p = 0; p < 2 * p + 1; p++) MPI_Isend(&values[p], 1, MPI_INT, p, 0, MPI_COMM_WORLD, &request);
        values[0] = 1;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }";
    scratch.write("a.c", text);
    let report = scratch.looplens(&["analyze", "a.c", "--format", "json"]).exits(0).json();
    assert_eq!(report["loops"][0]["verdict"], "dependent");
}
