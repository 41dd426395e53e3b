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
    scratch.looplens(&["analyze", "notes.txt"]).exits(2).says("not a C, C++ or Rust file");
}

#[test]
fn an_empty_file_has_no_loops() {
    let scratch = Scratch::new();
    scratch.write("empty.c", "");
    let report = scratch.looplens(&["analyze", "empty.c", "--format", "json"]).exits(0).json();
    assert_eq!(report["schema"], 1);
    assert_eq!(report["loops"], serde_json::json!([]));
}
