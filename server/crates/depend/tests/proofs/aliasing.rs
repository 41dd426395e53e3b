//! Pointers that may alias.

use crate::{Show, check};

#[test]
fn two_pointers_are_tested_for_overlap() {
    let text = "
        void f(double *a, double *b, int n) {
            for (int i = 0; i < n; i++) a[i] = b[i + 1];
        }";
    check(Show::Verdict, text, "Conditional; tests Disjoint a b; Safe");
}

#[test]
fn restrict_needs_no_test() {
    let text = "
        void f(double *restrict a, double *b, int n) {
            for (int i = 0; i < n; i++) a[i] = b[i + 1];
        }";
    check(Show::Writes, text, "i [Private]; a[i] [Restrict]");
}

#[test]
fn the_callers_prove_two_arrays_apart() {
    let text = "
        static void f(double *a, double *b, int n) {
            for (int i = 0; i < n; i++) a[i] = b[i + 1];
        }
        void g(void) {
            f(A, B, 9);
        }";
    check(Show::Writes, text, "i [Private]; a[i] [Callers]");
}

#[test]
fn one_caller_that_passes_one_array_keeps_the_test() {
    let text = "
        static void f(double *a, double *b, int n) {
            for (int i = 0; i < n; i++) a[i] = b[i + 1];
        }
        void g(void) {
            f(A, B, 9);
            f(A, A, 9);
        }";
    check(Show::Writes, text, "i [Private]; a[i] [Condition]");
}

#[test]
fn pointers_to_different_types_are_apart() {
    let text = "
        void f(double *a, float *b, int n) {
            for (int i = 0; i < n; i++) a[i] = b[i + 1];
        }";
    check(Show::Verdict, text, "Independent; Safe");
}

#[test]
fn a_range_that_comes_from_data_cannot_be_tested() {
    let text = "
        void f(double *a, double *b, int n) {
            for (int i = 0; i < n; i++) a[i] = b[KEY[i]];
        }";
    check(Show::Verdict, text, "Conditional; assumes Disjoint a b; Unsafe");
}

#[test]
fn the_rows_of_a_table_may_be_one() {
    let text = "
        void f(double **a, int n) {
            for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i][j] = 0;
        }";
    check(Show::Verdict, text, "Conditional; assumes RowsDisjoint; Unsafe");
}

#[test]
fn a_rust_mutable_slice_is_exclusive() {
    let text = "fn f(a: &mut [f64], b: &[f64]) { for i in 0..a.len() { a[i] = b[i + 1]; } }";
    check(Show::Verdict, text, "Independent; Safe");
}
