//! The first stage: what a loop does besides computing.

use crate::{Show, check};

#[test]
fn a_loop_that_only_computes_is_independent() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[i] = sqrt(B[i]); }";
    check(Show::Verdict, text, "Independent; Safe");
}

#[test]
fn output_is_ordered() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) printf(\"%d\", i); }";
    check(Show::Verdict, text, "Dependent; InputOutput");
}

#[test]
fn one_effect_is_told_once() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) { puts(\"a\"); puts(\"b\"); } }";
    check(Show::Verdict, text, "Dependent; InputOutput");
}

#[test]
fn unseen_code_hides_what_the_accesses_say() {
    let text = "
        void g(void);
        void f(int n) {
            for (int i = 0; i < n; i++) {
                g();
                A[i + 1] = A[i];
            }
        }";
    check(Show::Verdict, text, "Unknown; Opaque");
}

#[test]
fn a_callee_with_a_body_is_followed() {
    let text = "
        void set(int k) {
            A[k] = 1;
        }
        void f(int n) {
            for (int i = 0; i < n; i++) set(i);
        }";
    check(Show::Verdict, text, "Independent; Safe");
}

#[test]
fn a_break_orders_the_iterations() {
    let text = "
        void f(int n) {
            for (int i = 0; i < n; i++) {
                if (A[i] < 0) break;
                B[i] = 1;
            }
        }";
    check(Show::Verdict, text, "Dependent; Exit");
}

#[test]
fn a_continue_does_not() {
    let text = "
        void f(int n) {
            for (int i = 0; i < n; i++) {
                if (A[i] < 0) continue;
                B[i] = 1;
            }
        }";
    check(Show::Verdict, text, "Independent; Safe");
}

#[test]
fn random_numbers_leave_an_unsafe_plan() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[i] = rand(); }";
    check(Show::Verdict, text, "Dependent; RandomStream; Unsafe");
}

#[test]
fn a_draw_in_a_callee_leaves_no_plan() {
    let text = "
        int draw(void) {
            return rand();
        }
        void f(int n) {
            for (int i = 0; i < n; i++) A[i] = draw();
        }";
    check(Show::Verdict, text, "Dependent; Draw");
}

#[test]
fn random_numbers_do_not_excuse_a_dependence() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) A[i + 1] = A[i] + rand(); }";
    check(Show::Verdict, text, "Dependent; RandomStream; Flow A[i + 1] -> A[i] by 1");
}
