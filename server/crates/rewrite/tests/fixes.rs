//! Text in, and the text after a fix out.

use std::sync::Arc;

use looplens_depend::{AnalysisLevel, Analyzer, Finding, Safety};
use looplens_frontend::{c_family, rust};
use looplens_ir::Unit;
use looplens_rewrite::{Fix, Refusal, nest, openmp, rayon};
use looplens_source::{Language, SourceFile, apply_edits};
use looplens_symbolic::program::Program;

type Rewrite = fn(&Arc<SourceFile>, &Unit, &Finding) -> Result<Fix, Refusal>;

const OPENMP: Rewrite = |source, unit, finding| openmp::parallelize(source, unit, finding, None);
const RAYON: Rewrite = |source, unit, finding| rayon::parallelize(source, unit, finding, None);

/// Fixes the first loop of a text, which is Rust if it has a `fn`, and C otherwise.
fn fix(rewrite: Rewrite, text: &str) -> Result<Fix, Refusal> {
    let is_rust = text.contains("fn ");
    let source = Arc::new(SourceFile::new(if is_rust { "test.rs" } else { "test.c" }, text));
    let (unit, file) = match is_rust {
        true => rust::Crate::of_file(&source).lower(source.path()).unwrap(),
        false => (c_family::lower_text(Language::C, text), 0),
    };
    let program = Program::alone(&unit);
    let mut analyzer = Analyzer::new(&program, file, AnalysisLevel::All);
    let (findings, _) =
        analyzer.judge(&Vec::from_iter(unit.function_ids()), &mut |_, _, _, _, _| {});
    rewrite(&source, &unit, &findings[0])
}

#[track_caller]
fn check(rewrite: Rewrite, before: &str, after: &str) -> Fix {
    let fix = fix(rewrite, before).unwrap();
    let edited = apply_edits(before.as_bytes(), &fix.files[0].edits).unwrap();
    assert_eq!(String::from_utf8(edited).unwrap(), after);
    fix
}

#[test]
fn roles_become_clauses() {
    let before = "
double f(double *a, int n) {
    double s = 0, t;
    for (int i = 0; i < n; i++) { t = a[i]; s += t * t; }
    return s;
}";
    let after = "
double f(double *a, int n) {
    double s = 0, t;
    #pragma omp parallel for private(t) reduction(+:s)
    for (int i = 0; i < n; i++) { t = a[i]; s += t * t; }
    return s;
}";
    let fix = check(OPENMP, before, after);
    assert_eq!(fix.title, "Parallelize with OpenMP (the rounding of s may change)");
    assert_eq!(fix.safety, Safety::Rounding);
}

#[test]
fn a_macro_with_the_name_of_a_keyword_is_put_aside_for_the_pragma() {
    let before = "
#define max 9
int f(int *a, int best) {
    for (int i = 0; i < 9; i++) if (a[i] > best) best = a[i];
    return best;
}";
    let pragma = "#pragma push_macro(\"max\")
    #undef max
    #pragma omp parallel for reduction(max:best)
    #pragma pop_macro(\"max\")
    for";
    check(OPENMP, before, &before.replace("for", pragma));
    let takes_arguments = before.replace("max 9", "max(a, b) a");
    let plain = "#pragma omp parallel for reduction(max:best)\n    for";
    check(OPENMP, &takes_arguments, &takes_arguments.replace("for", plain));
}

#[test]
fn an_inequality_with_a_longer_step_becomes_an_ordering() {
    let before = "
void f(int *a, int n) {
    for (int i = 0; i != n; i += 2) a[i] = 0;
}";
    let after = "
void f(int *a, int n) {
    #pragma omp parallel for
    for (int i = 0; i < n; i += 2) a[i] = 0;
}";
    check(OPENMP, before, after);
}

#[test]
fn a_test_of_a_size_keeps_the_original_loop() {
    let before = "
void f(double *a, int n, int m, int w) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) a[i * w + j] = 0;
}";
    let after = "
void f(double *a, int n, int m, int w) {
    /* Run in parallel only if m <= w. */
    if (m <= w) {
        #pragma omp parallel for
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) a[i * w + j] = 0;
    } else {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) a[i * w + j] = 0;
    }
}";
    let fix = check(OPENMP, before, after);
    assert_eq!(
        (&*fix.title, fix.safety),
        ("Parallelize with OpenMP (checked at run time)", Safety::Safe)
    );
}

#[test]
fn a_header_is_brought_into_canonical_form() {
    let before = "
void f(double *a, int n) {
    for (int i = 0; i + 1 < n; i++) a[i] = 0;
}";
    let after = "
void f(double *a, int n) {
    #pragma omp parallel for
    for (int i = 0; i < n - 1; i++) a[i] = 0;
}";
    check(OPENMP, before, after);
}

#[test]
fn a_condition_without_a_guard_is_named_in_the_title() {
    let text = "void f(double *a, int *key, int n) { for (int i = 0; i < n; i++) a[key[i]] = 0; }";
    let fix = fix(OPENMP, text).unwrap();
    assert_eq!(fix.title, "Parallelize with OpenMP (unsafe unless key has no repeats)");
    assert_eq!(fix.safety, Safety::Unsafe);
}

#[test]
fn a_copy_that_would_overflow_a_stack_is_refused() {
    let text = "void f(double *a, int n) {
        for (int i = 0; i < n; i++) { double big[900000]; big[0] = i; a[i] = big[0]; }
    }";
    let Refusal(why) = fix(OPENMP, text).unwrap_err();
    assert!(why.starts_with("each thread needs its own big"), "{why}");
}

#[test]
fn a_pragma_gets_the_clause_that_it_lacks() {
    let before = "
void f(int *a, int n) {
    int t;
    #pragma omp parallel for shared(t)
    for (int i = 0; i < n; i++) { t = a[i]; a[i] = t * t; }
}";
    let mend: Rewrite =
        |source, unit, finding| Ok(openmp::mend_directive(source, unit, finding).unwrap());
    check(mend, before, &before.replace("shared(t)", "private(t)"));
}

#[test]
fn vectors_are_no_wider_than_a_dependence_allows() {
    let before = "
void f(float *a, int n) {
    for (int i = 0; i < n; i++) a[i + 8] = a[i];
}";
    let after = "
void f(float *a, int n) {
    #pragma omp simd safelen(8)
    for (int i = 0; i < n; i++) a[i + 8] = a[i];
}";
    check(openmp::vectorize, before, after);
}

#[test]
fn interchange_swaps_the_headers() {
    let before = "
void f(double a[9][9]) {
    for (int j = 0; j < 8; j++)
        for (int i = 0; i < 9; i++) a[i][j] = 0;
}";
    let after = "
void f(double a[9][9]) {
    for (int i = 0; i < 9; i++)
        for (int j = 0; j < 8; j++) a[i][j] = 0;
}";
    check(nest::interchange, before, after);
}

#[test]
fn an_indexed_write_becomes_an_iterator_over_the_slice() {
    let before = "use rayon::prelude::*;
fn f(a: &mut [f64]) {
    for i in 0..a.len() {
        a[i] = 1.0;
    }
}";
    let after = "use rayon::prelude::*;
fn f(a: &mut [f64]) {
    a.par_iter_mut().for_each(|a_item| {
        *a_item = 1.0;
    });
}";
    check(RAYON, before, after);
}

#[test]
fn a_chain_keeps_its_shape_and_its_order() {
    let before = "use rayon::prelude::*;
fn f(a: &[u32]) -> Option<&u32> {
    a.iter().find(|x| **x > 9)
}";
    check(RAYON, before, &before.replace("iter().find", "par_iter().find_first"));
}

#[test]
fn a_comment_beside_a_pushed_value_stays() {
    let text = "fn f(v: &[i32], out: &mut Vec<i32>) {
    for x in v {
        out.push(
            x * 2, // doubled
        );
    }
}";
    let edited = apply_edits(text.as_bytes(), &fix(RAYON, text).unwrap().files[0].edits).unwrap();
    assert!(String::from_utf8(edited).unwrap().contains("// doubled"));
}

#[test]
fn the_pushes_that_a_fix_leaves_get_no_fix_of_their_own() {
    let text = "fn f(values: Vec<String>, all: &mut Vec<String>) { for value in values { all.push(value); } }";
    assert!(fix(RAYON, text).is_err_and(|refusal| refusal.0.contains("only moves")));
}

#[test]
fn errno_is_not_kept_where_the_serial_loop_skips_calls() {
    let safety = |update: &str| {
        let text = format!(
            "double a[99];
            int main(void) {{
                int found = 0;
                for (int i = 0; i < 99; i++) {update};
                perror(0);
                return found;
            }}"
        );
        fix(OPENMP, &text).unwrap().safety
    };
    assert_eq!(safety("found += sqrt(a[i]) > 2"), Safety::Safe);
    assert_eq!(safety("found = found || sqrt(a[i]) > 2"), Safety::Unsafe);
}
