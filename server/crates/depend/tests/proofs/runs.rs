//! What the findings of a run mean, and the plans that a clean one suggests.

use looplens_depend::{ObservedAccess, ObservedDependence};

use crate::{Show, check};

/// The read saw what an earlier iteration wrote.
pub fn write_then_read(variable: &str, [write, read]: [u32; 2]) -> ObservedDependence {
    let end = |writes, line| ObservedAccess { writes, line, offset: 0, callee_line: None };
    ObservedDependence {
        ends: [end(true, write), end(false, read)],
        variable: Some(variable.into()),
        is_exposed: true,
        is_consumed: false,
        is_rewritten: true,
    }
}

#[test]
fn a_reduction_explains_what_a_run_saw() {
    let text = "double g(int); double f(int n) { double t = 0; for (int i = 0; i < n; i++)
        t += g(i);
        return t; }";
    check(Show::RemedyForT([2, 2]), text, "Some(Reduction(Sum))");
}

#[test]
fn no_role_explains_a_value_that_is_handed_on() {
    let text = "double g(double); void f(int n) { double t = 0; for (int i = 0; i < n; i++) {
        A[i] = t;
        t = g(B[i]); } }";
    check(Show::RemedyForT([3, 2]), text, "None");
}

#[test]
fn a_suggested_plan_is_no_proof() {
    let text = "double g(int); void f(int n) { for (int i = 0; i < n; i++) A[i] = g(i); }";
    check(Show::AfterCleanRun, text, "Unknown; assumes LikeCheckedRun; Unsafe");
}

#[test]
fn not_even_for_a_loop_that_has_one() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[i] = 0; }";
    check(Show::AfterCleanRun, text, "Unknown; assumes LikeCheckedRun; Unsafe");
}

#[test]
fn a_cheap_test_is_still_made() {
    let text = "
        double g(int);
        void f(double *a, double *b, int n) {
            for (int i = 0; i < n; i++) a[i] = b[i] + g(i);
        }";
    check(Show::AfterCleanRun, text, "Unknown; tests Disjoint a b; assumes LikeCheckedRun; Unsafe");
}

#[test]
fn no_run_excuses_an_early_exit() {
    let text = "int g(int); void f(int n) { for (int i = 0; i < n; i++) if (g(i)) return; }";
    check(Show::AfterCleanRun, text, "Exit");
}
