//! The second stage: the counter and the bound.

use crate::{Show, check};

#[test]
fn a_counter_may_step_down() {
    let text = "void f(int n) { for (int i = n; i > 0; i -= 2) A[i] = A[i - 1]; }";
    check(Show::Verdict, text, "Independent; Safe");
}

#[test]
fn the_body_must_leave_the_counter_alone() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) if (A[i] < 0) i++; }";
    check(Show::Verdict, text, "Dependent; ChangesCounter i");
}

#[test]
fn the_body_must_leave_the_bound_alone() {
    let text = "void f(int n) { for (int i = 0; i < n; i++) n--; }";
    check(Show::Verdict, text, "Dependent; ChangesBound n");
}

#[test]
fn a_callee_must_not_see_the_counter() {
    let text = "
        int i;
        void set(void) {
            A[i] = 1;
        }
        void f(int n) {
            for (i = 0; i < n; i++) set();
        }";
    check(Show::Verdict, text, "Dependent; SharesCounter i");
}

#[test]
fn a_narrow_counter_may_wrap() {
    let text = "void f(int n) { for (unsigned char i = 0; i < n; i++) {} }";
    check(Show::Verdict, text, "Unknown; NoTripCount");
}

#[test]
fn a_signed_start_is_tested_against_an_unsigned_bound() {
    let text = "void f(int from, unsigned n) { for (int i = from; i < n; i++) A[i] = 0; }";
    check(Show::Verdict, text, "Conditional; tests 0 <= from; Safe");
}
