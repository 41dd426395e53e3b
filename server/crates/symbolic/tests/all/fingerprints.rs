//! Which edits a function's findings outlast.

use looplens_symbolic::program::{Fingerprints, Reliance};

use crate::with_loop;

const PROGRAM: &str = "static int n = 8;
    static double at(double *a, int i) { return a[i]; }
    static void f(double *a) { for (int i = 0; i < n; i++) a[i] = at(a, i); }
    void g(double *a) { f(a); }";

fn outlasts(old: &str, new: &str, reliance: Reliance) -> bool {
    assert!(PROGRAM.contains(old));
    let of = |text: &str| {
        with_loop(text, |cx, func, _| Fingerprints::new(cx.program).of(&[func.id], reliance))
    };
    of(PROGRAM) == of(&PROGRAM.replace(old, new))
}

#[test]
fn new_code_above_a_function_changes_nothing() {
    assert!(outlasts(
        "static int n",
        "int other(int x) { return x; }\nstatic int n",
        Reliance::None
    ));
}

#[test]
fn an_edit_to_a_callee_counts() {
    assert!(!outlasts("return a[i];", "return a[i + 1];", Reliance::None));
}

#[test]
fn a_new_fact_about_a_global_counts() {
    assert!(!outlasts("f(a);", "f(a); n = 9;", Reliance::None));
}

#[test]
fn an_edit_to_a_caller_counts_only_once_it_was_asked() {
    assert!(outlasts("f(a);", "f(a + 1);", Reliance::None));
    assert!(!outlasts("f(a);", "f(a + 1);", Reliance::Asked));
}
