//! What a load sees.

use crate::check;

#[test]
fn a_load_finds_what_was_stored_past_a_write_to_another_field() {
    check(
        "struct G { int n, m; };
         void f(struct G *g, double *a) {
             for (int i = 0; i < 9; i++) {
                 g->n = i + 8;
                 g->m = 0;
                 a[g->n] = 0;
             }
         }",
        "i0 <= 8
         line 4 writes g->n
         line 5 writes g->m
         line 6 reads g->n
         line 6 writes a[g->n] as a[i0 + 8]",
    );
}

#[test]
fn a_load_sees_the_writes_of_earlier_iterations() {
    check(
        "void f(int *count, double *a) {
             for (int i = 0; i < 9; i++) {
                 a[*count] = 0;
                 *count = i;
             }
         }",
        "i0 <= 8
         line 3 reads *count as count[0]
         line 3 writes a[*count] as a[count[0]']
         line 4 writes *count as count[0]",
    );
}

#[test]
fn a_write_that_matters_only_if_two_pointers_alias_is_an_assumption() {
    check(
        "void f(int *out, int *n) {
             for (int i = 0; i < *n; i++) out[i] = 0;
         }",
        "i0 <= n[0] - 1
         line 2 reads *n as n[0]
         line 2 writes out[i] as out[i0]
         assumes that out and n are apart",
    );
}

#[test]
fn a_read_through_a_chosen_pointer_is_a_read_of_each_choice() {
    check(
        "void f(double *a, double *b, double *out, int odd) {
             for (int i = 0; i < 9; i++) {
                 double *in = odd ? a : b;
                 out[i] = in[i];
             }
         }",
        "i0 <= 8
         line 4 reads in[i] as a[i0]
         line 4 reads in[i] as b[i0]
         line 4 writes out[i] as out[i0]",
    );
}
