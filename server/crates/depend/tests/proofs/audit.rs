//! Loops that have a directive already.

use crate::{Show, check};

#[test]
fn a_shared_temporary_is_a_race() {
    let text = "
        void f(int n) {
            double t;
            #pragma omp parallel for
            for (int i = 0; i < n; i++) {
                t = A[i];
                B[i] = t;
            }
        }";
    check(Show::Races, text, "Private needs a clause");
}

#[test]
fn its_clause_ends_the_race() {
    let text = "
        void f(int n) {
            double t;
            #pragma omp parallel for private(t)
            for (int i = 0; i < n; i++) {
                t = A[i];
                B[i] = t;
            }
        }";
    check(Show::Races, text, "");
}

#[test]
fn a_shared_sum_is_a_race() {
    let text = "
        void f(int n) {
            double s = 0;
            #pragma omp parallel for
            for (int i = 0; i < n; i++) s += A[i];
        }";
    check(Show::Races, text, "Reduction needs a clause");
}

#[test]
fn no_clause_mends_a_carried_dependence() {
    let text = "
        void f(int n) {
            #pragma omp parallel for
            for (int i = 0; i < n; i++) A[i + 1] = A[i];
        }";
    check(Show::Races, text, "Carried");
}
