//! The dependence test, and what is said of a pair that it cannot keep apart.

use crate::{Show, check};

#[test]
fn a_flow_dependence_has_its_distance() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[i + 3] = A[i]; }";
    check(Show::Verdict, text, "Dependent; Flow A[i + 3] -> A[i] by 3");
}

#[test]
fn an_anti_dependence_starts_at_the_read() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[2 * i] = A[2 * i + 4]; }";
    check(Show::Verdict, text, "Dependent; Anti A[2 * i + 4] -> A[2 * i] by 2");
}

#[test]
fn even_and_odd_elements_never_meet() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[2 * i] = A[2 * i + 1]; }";
    check(Show::Verdict, text, "Independent; Safe");
}

#[test]
fn overlapping_writes_are_an_output_dependence() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) { A[i + 1] = 0; A[i] = 1; } }";
    check(Show::Verdict, text, "Dependent; Output A[i + 1] -> A[i] by 1");
}

#[test]
fn the_bounds_keep_two_halves_apart() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[i + n] = A[i]; }";
    check(Show::Verdict, text, "Independent; Safe");
}

#[test]
fn one_more_iteration_joins_the_halves() {
    let text = "void f(int n) { for (int i = 0; i <= 50; i++) A[i + 50] = A[i]; }";
    check(Show::Verdict, text, "Dependent; Flow A[i + 50] -> A[i] by 50");
}

#[test]
fn a_branch_counts_among_the_facts() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) if (i > 0) A[i] = A[0]; }";
    check(Show::Verdict, text, "Independent; Safe");
}

#[test]
fn a_flat_index_is_split_into_rows() {
    let text = "
        void f(int n, int m) {
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) A[i * m + j] = 0;
        }";
    check(Show::Verdict, text, "Independent; Safe");
}

#[test]
fn rows_of_another_length_need_a_test() {
    let text = "
        void f(int n, int m, int w) {
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) A[i * w + j] = 0;
        }";
    check(Show::Verdict, text, "Conditional; tests m <= w; Safe");
}

#[test]
fn a_table_of_indices_must_not_repeat() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[KEY[i]] = B[i]; }";
    check(Show::Verdict, text, "Conditional; assumes NoRepeats; Unsafe");
}

#[test]
fn an_index_from_memory_is_unknown_and_not_dependent() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[i] = A[KEY[i]]; }";
    check(Show::Verdict, text, "Unknown; UnknownIndex A Loaded");
}

#[test]
fn a_subscript_that_leaves_its_row_meets_the_next() {
    let text = "
        void f(int n) {
            for (int i = 0; i < n; i++) for (int j = 0; j < 100; j++) M[i][j] = 0;
        }";
    check(Show::Verdict, text, "Unknown; LeavesRow M");
}

#[test]
fn rust_slices_are_judged_alike() {
    let text = "fn f(a: &mut [f64]) { for i in 1..a.len() { a[i] = a[i - 1]; } }";
    check(Show::Verdict, text, "Dependent; Flow a[i] -> a[i - 1] by 1");
}
