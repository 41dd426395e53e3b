//! The plans that a clean run suggests.

use crate::{Show, check};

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
