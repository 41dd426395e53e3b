//! Privates, reductions and inductions, each beside its near miss.

use crate::{Show, check};

#[test]
fn a_temporary_is_private() {
    let text = "
        void f(int n) {
            double t;
            for (int i = 0; i < n; i++) {
                t = A[i];
                B[i] = t * t;
            }
        }";
    check(Show::Verdict, text, "Independent; private t; Safe");
}

#[test]
fn a_temporary_that_is_read_later_keeps_its_last_value() {
    let text = "
        double f(int n) {
            double t = 0;
            for (int i = 0; i < n; i++) {
                t = A[i];
                B[i] = t;
            }
            return t;
        }";
    check(Show::Verdict, text, "Independent; firstlastprivate t; Safe");
}

#[test]
fn a_read_before_the_write_is_carried() {
    let text = "
        void f(int n) {
            double t = 0;
            for (int i = 0; i < n; i++) {
                B[i] = t;
                t = A[i];
            }
        }";
    check(Show::Verdict, text, "Dependent; Flow t -> t");
}

#[test]
fn a_last_value_that_is_set_in_a_branch_is_carried() {
    let text = "
        double f(int n) {
            double t = 0;
            for (int i = 0; i < n; i++) if (A[i] > 0) t = A[i];
            return t;
        }";
    check(Show::Verdict, text, "Dependent; Output t -> t LastValue");
}

#[test]
fn a_scratch_array_that_is_filled_first_is_private() {
    let text = "
        void f(int n) {
            double t[9];
            for (int i = 0; i < n; i++) {
                for (int j = 0; j < 9; j++) t[j] = M[i][j];
                A[i] = t[8];
            }
        }";
    check(Show::Verdict, text, "Independent; private t; Safe");
}

#[test]
fn a_scratch_array_that_is_filled_in_part_needs_a_test() {
    let text = "
        void f(int n, int m, int w) {
            double t[99];
            for (int i = 0; i < n; i++) {
                for (int j = 0; j < w; j++) t[j] = M[i][j];
                for (int k = 0; k < m; k++) N[i][k] = t[k];
            }
        }";
    check(Show::Verdict, text, "Conditional; private t; tests m <= w; Safe");
}

#[test]
fn scratch_space_behind_a_pointer_has_no_name_for_a_clause() {
    let text = "
        void f(int n, double *t) {
            for (int i = 0; i < n; i++) {
                *t = A[i];
                B[i] = *t;
            }
        }";
    check(Show::Verdict, text, "Dependent; Anti *t -> *t UnnamedScratch");
}

#[test]
fn a_floating_point_sum_changes_rounding() {
    let text = "
        double f(int n) {
            double s = 0;
            for (int i = 0; i < n; i++) s += A[i];
            return s;
        }";
    check(Show::Verdict, text, "Independent; Sum into Variable s; Rounding");
}

#[test]
fn an_integer_sum_does_not() {
    let text = "
        double f(int n) {
            int s = 0;
            for (int i = 0; i < n; i++) s += KEY[i];
            return s;
        }";
    check(Show::Verdict, text, "Independent; Sum into Variable s; Safe");
}

#[test]
fn a_maximum_is_exact() {
    let text = "
        double f(int n) {
            int m = 0;
            for (int i = 0; i < n; i++) if (KEY[i] > m) m = KEY[i];
            return m;
        }";
    check(Show::Verdict, text, "Independent; Max into Variable m; Safe");
}

#[test]
fn a_running_total_is_no_reduction() {
    let text = "
        void f(int n) {
            double s = 0;
            for (int i = 0; i < n; i++) {
                s += A[i];
                B[i] = s;
            }
        }";
    check(Show::Verdict, text, "Dependent; Flow s -> s RunningValueUsed");
}

#[test]
fn two_operators_are_no_reduction() {
    let text = "
        double f(int n) {
            double s = 0;
            for (int i = 0; i < n; i++) {
                s += A[i];
                s *= B[i];
            }
            return s;
        }";
    check(Show::Verdict, text, "Dependent; Flow s -> s MixedOperators");
}

#[test]
fn a_histogram_reduces_into_elements() {
    let text = "
        double f(int n) {
            int h[9] = {0};
            for (int i = 0; i < n; i++) h[KEY[i]] += 1;
            return h[0];
        }";
    check(Show::Verdict, text, "Independent; Sum into Elements h; Safe");
}

#[test]
fn a_second_counter_is_an_induction() {
    let text = "
        void f(int n) {
            int k = 0;
            for (int i = 0; i < n; i++) {
                B[k] = A[i];
                k += 2;
            }
        }";
    check(Show::Verdict, text, "Independent; induction k by 2; Safe");
}

#[test]
fn a_rust_sum_is_a_reduction() {
    let text = "
        fn f(a: &[f64]) -> f64 {
            let mut s = 0.0;
            for i in 0..a.len() {
                s += a[i];
            }
            s
        }";
    check(Show::Verdict, text, "Independent; Sum into Variable s; Rounding");
}
