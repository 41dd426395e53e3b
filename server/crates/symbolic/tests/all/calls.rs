//! Callees that are expanded, summarised or not seen.

use crate::{assert_lines, check, with_loop};

#[test]
fn a_small_callee_is_expanded_in_the_callers_terms() {
    check(
        "static void set(double *m, int n, int r, int c) { m[r * n + c] = 0; }
         void f(double *a, int w) {
             for (int i = 0; i < 9; i++) set(a, w, i, 2);
         }",
        "i0 <= 8
         line 3 writes m[r * n + c] as a[w * i0 + 2], in set()
         line 3 expands set()",
    );
}

#[test]
fn a_recursive_callee_acts_through_its_summary() {
    check(
        "struct G { double cells[8]; int count; };
         static void clear(struct G *g, int n) { g->cells[n] = 0; if (n) clear(g, n - 1); }
         void f(struct G *grids) {
             for (int i = 0; i < 9; i++) clear(&grids[i], 7);
         }",
        "i0 <= 8
         line 4 writes g->cells[n] as grids[i0].cells[?], in clear()
         line 4 applies the summary of clear()",
    );
}

const UNSEEN: &str = "void report(void);
    int n;
    void f(double *a) {
        for (int i = 0; i < n; i++) { a[i] = 0; report(); }
    }";

#[test]
fn unseen_code_may_change_what_it_can_reach() {
    check(
        UNSEEN,
        "i0 <= n' - 1
         line 4 reads n
         line 4 writes a[i] as a[i0]
         line 4 calls report(), and may do anything",
    );
}

#[test]
fn an_optimistic_trace_lets_unseen_code_change_nothing_but_still_notes_it() {
    let found = with_loop(UNSEEN, |cx, func, repeated| {
        let (trace, _) = cx.trace_optimistically(func, repeated);
        cx.describe(trace.as_unproved()).join("\n")
    });
    assert_lines(
        &found,
        "i0 <= n - 1
         line 4 reads n
         line 4 writes a[i] as a[i0]
         line 4 calls report(), and may do anything",
    );
}
