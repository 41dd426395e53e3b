//! Small C and C++ texts in, and what symbolic execution makes of them out.

mod aliasing;
mod calls;
mod fingerprints;
mod loops;
mod memory;

use looplens_frontend::c_family::lower_text;
use looplens_ir::Loop;
use looplens_source::Language;
use looplens_symbolic::Context;
use looplens_symbolic::program::{Func, Program};

/// Runs `test` on the first loop of the function `f`.
fn with_loop<T>(
    text: &str,
    test: impl for<'a> FnOnce(&mut Context<'_, 'a>, Func, &'a Loop) -> T,
) -> T {
    let language = if text.contains("std::") { Language::Cpp } else { Language::C };
    let unit = lower_text(language, text);
    let program = Program::alone(&unit);
    let (func, function) =
        program.functions().find(|(_, it)| &*it.name == "f").expect("f is defined");
    test(&mut Context::new(&program), func, function.loops()[0])
}

#[track_caller]
fn assert_lines(found: &str, expected: &str) {
    let expected: Vec<&str> = expected.trim().lines().map(str::trim).collect();
    assert_eq!(found.trim(), expected.join("\n"), "\n{found}");
}

/// Compares the trace of the first loop of `f` with `expected`, line by line.
#[track_caller]
fn check(text: &str, expected: &str) {
    let found = with_loop(text, |cx, func, repeated| {
        let (trace, _) = cx.trace(func, repeated);
        cx.describe(&trace).join("\n")
    });
    assert_lines(&found, expected);
}
