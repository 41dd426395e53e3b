//! Whether the read and the write of `... = ...` can be the same memory.

use looplens_symbolic::program::{Func, Reliance};
use looplens_symbolic::{Context, Event, OverlapKind, Time, Timeframe};

use crate::with_loop;

/// Runs `test` on the last read and the last write of a `double` in the loop, and the loop's start.
fn with_pair<T>(text: &str, test: impl FnOnce(&mut Context, Func, [&Event; 2], Time) -> T) -> T {
    with_loop(text, |cx, func, repeated| {
        let (trace, _) = cx.trace(func, repeated);
        let floats = || {
            trace.events.iter().filter(|it| matches!(it.ty, looplens_ir::ValueType::Float { .. }))
        };
        let pair = [false, true].map(|writes| floats().rfind(|it| it.writes == writes).unwrap());
        test(cx, func, pair, trace.pass.start)
    })
}

/// Each overlap of the statement's two sides, with the number of its equations.
fn overlaps(parameters: &str, statement: &str) -> Vec<(OverlapKind, usize)> {
    let text = format!(
        "struct P {{ double x, y; }};
         union U {{ double d; float f; }};
         void f({parameters}) {{ for (int i = 0; i < 9; i++) {statement}; }}"
    );
    with_pair(&text, |cx, _, [read, write], start| {
        let found = cx.overlaps(read.memory(), write.memory(), Timeframe::across(start));
        found.into_iter().map(|it| (it.kind, it.equations.len())).collect()
    })
}

#[test]
fn one_path_overlaps_where_its_indices_are_equal() {
    assert_eq!(overlaps("struct P *p", "p[i].x = p[i + 1].x"), [(OverlapKind::Exact, 1)]);
}

#[test]
fn different_fields_never_overlap() {
    assert_eq!(overlaps("struct P *p", "p[i].x = p[i + 1].y"), []);
    assert_eq!(overlaps("struct P *p, struct P *q", "p[i].x = q[i].y"), []);
}

#[test]
fn two_pointers_may_alias_only_if_their_types_agree() {
    assert_eq!(overlaps("double *a, double *b", "a[i] = b[i]"), [(OverlapKind::MayAlias, 0)]);
    assert_eq!(overlaps("double *a, float *b", "a[i] = b[i]"), []);
}

#[test]
fn the_members_of_a_union_overlap_inexactly() {
    let found = overlaps("union U *u", "u[i].d = u[i + 1].f");
    assert!(matches!(found[..], [(OverlapKind::Inexact(_), 1)]), "{found:?}");
}

#[test]
fn the_rows_of_a_table_may_be_shared() {
    assert_eq!(
        overlaps("double **rows", "rows[i][i] = rows[i + 1][i]"),
        [(OverlapKind::Exact, 2), (OverlapKind::SharedRows, 0)]
    );
}

#[test]
fn two_vectors_overlap_only_if_they_are_one() {
    let found = overlaps("std::vector<double> &a, std::vector<double> &b", "a[i] = b[i + 1]");
    assert_eq!(found, [(OverlapKind::SameContainer, 1)]);
}

/// A program in which `main` sets the fields `in` and `out` as given.
fn with_fields(stores: &str) -> String {
    format!(
        "struct G {{ double *in, *out; }};
         void f(struct G *g) {{ for (int i = 0; i < 9; i++) g->out[i] = g->in[i]; }}
         int main(void) {{
             double *a = malloc(80), *b = malloc(80);
             struct G g;
             {stores}
             f(&g);
         }}"
    )
}

fn points_to_separates(text: &str) -> (bool, Reliance) {
    with_pair(text, |cx, _, pair, _| {
        (cx.points_to_separates(pair.map(|it| vec![it])), cx.take_reliance())
    })
}

#[test]
fn points_to_sets_separate_two_allocations() {
    let text = with_fields("g.in = a + 1; g.out = b;");
    assert_eq!(points_to_separates(&text), (true, Reliance::Program));
}

#[test]
fn points_to_sets_ignore_the_order_of_stores() {
    let text = with_fields("g.in = a; g.out = a; g.out = b;");
    assert_eq!(points_to_separates(&text), (false, Reliance::None));
}

#[test]
fn points_to_sets_need_the_whole_program() {
    let text = with_fields("g.in = a; g.out = b;").replace("main", "start");
    assert_eq!(points_to_separates(&text), (false, Reliance::None));
}

#[test]
fn callers_separate_two_parameters_only_if_every_call_does() {
    let ask = |calls: &str| {
        let text = format!(
            "static void f(double *a, double *b) {{ for (int i = 0; i < 9; i++) a[i] = b[i]; }}
             void g(void) {{ double x[20], y[20]; {calls} }}"
        );
        with_pair(&text, |cx, func, pair, _| {
            let [read, write] = pair.map(|it| (it.location.shape(), it.ty.clone()));
            (cx.callers_separate(func, &read, &write), cx.take_reliance())
        })
    };
    assert_eq!(ask("f(x, y); f(y, x);"), (true, Reliance::Proof));
    assert_eq!(ask("f(x, y); f(x, x + 1);"), (false, Reliance::Asked));
}
