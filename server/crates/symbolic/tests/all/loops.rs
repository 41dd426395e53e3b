//! Counters, recurrences and ways out.

use crate::check;

#[test]
fn a_counter_is_its_first_value_plus_its_step_for_each_iteration() {
    check(
        "void f(double *a, int n) {
             for (int i = 1; i < n; i += 2) a[i + 1] = a[i];
         }",
        "i0 <= div(n - 2, 2)
         line 2 reads a[i] as a[2 * i0 + 1]
         line 2 writes a[i + 1] as a[2 * i0 + 2]",
    );
}

#[test]
fn a_variable_that_advances_evenly_is_an_affine_recurrence() {
    check(
        "void f(double *a, int n, int k) {
             for (int i = 0; i < n; i++) {
                 a[k] = 0;
                 k += 3;
             }
         }",
        "i0 <= n - 1
         line 3 reads k
         line 3 writes a[k] as a[k + 3 * i0]
         line 4 reads k
         line 4 writes k",
    );
}

#[test]
fn a_variable_that_advances_only_sometimes_is_unknown() {
    check(
        "void f(double *a, int n, int k) {
             for (int i = 0; i < n; i++)
                 if (i > 4) a[k] = 0,
                     k += 3;
         }",
        "i0 <= n - 1
         line 3 reads k if i0 - 5 >= 0
         line 3 writes a[k] as a[?] if i0 - 5 >= 0
         line 4 reads k if i0 - 5 >= 0
         line 4 writes k if i0 - 5 >= 0",
    );
}

#[test]
fn an_inner_loop_has_an_iteration_number_of_its_own() {
    check(
        "void f(double *a, int n) {
             for (int i = 0; i < n; i++)
                 for (int j = 0; j <= i; j++) a[i * n + j] = 0;
         }",
        "i0 <= n - 1
         i1 <= i0
         line 3 writes a[i * n + j] as a[n * i0 + i1]",
    );
}

#[test]
fn a_pointer_that_counts_stays_in_its_array() {
    check(
        "void f(double *a, int n) {
             for (double *p = a; p != a + n; p++) *p = 0;
         }",
        "i0 <= n - 1
         line 2 writes *p as a[i0]",
    );
}

#[test]
fn a_counter_that_may_wrap_before_its_bound_is_not_trusted() {
    check(
        "void f(double *a, int n) {
             for (unsigned char i = 0; i < n; i++) a[i] = 0;
         }",
        "i0 has no known bound
         line 2 writes a[i] as a[?]",
    );
}

#[test]
fn each_way_out_is_noted() {
    check(
        "void f(int n, int k) {
             for (int i = 0; i < n; i++) {
                 if (i == k) return;
                 if (i == 2 * k) break;
             }
         }",
        "i0 <= n - 1
         line 4 may leave the loop by a break or a failed test
         line 3 may leave the loop by return",
    );
}
