//! Source text in, and the printed IR out.

mod callees;
mod expressions;
mod library;
mod marks;
mod refusals;
mod statements;

use looplens_ir::{Printer, verify};
use looplens_source::Language;

use crate::c_family::lower_text;

/// `expected` is the body of the function `f`, at any indentation.
#[track_caller]
fn check(language: Language, source: &str, expected: &str) {
    let unit = lower_text(language, source);
    assert_eq!(verify(&unit), Ok(()));
    let function = unit.functions.iter().find(|it| &*it.name == "f").expect("there is an f");
    let printed = Printer::new(&unit).statements(function.body.as_ref().expect("f has a body"));
    let lines = |text: &str| Vec::from_iter(text.trim().lines().map(str::trim)).join("\n");
    assert!(lines(&printed) == lines(expected), "the IR is:\n{printed}");
}
