//! Fixes of every kind in builds that take less than gcc does by default, and on empty input.

use crate::scratch::{Run, Scratch};
use crate::tools;

/// Applies in turn each fix that a `/* fix: KIND... */` comment names, and holds the program to its
/// serial output. A `no-KIND` must not be on offer.
fn check(file: &str, program: &str, compiler: &str, flags: &str) {
    let Some(scratch) = tools::have(compiler).then(Scratch::new) else { return };
    let makefile = format!("main: {file}\n\t{compiler} {flags} -o main {file}\n");
    let output = |openmp: &str| {
        let mut build = scratch.command(compiler);
        Run::of(build.args(flags.split(' ')).args([openmp, file, "-o", "main"])).exits(0);
        let mut main = scratch.command("timeout");
        Run::of(main.args(["20", "./main"]).env("OMP_NUM_THREADS", "2")).exits(0).stdout
    };
    let reset = || {
        scratch.write("Makefile", &makefile);
        scratch.write(file, program);
    };
    reset();
    let serial = output("-g0");
    let report = scratch.looplens(&["analyze", file, "--format=json"]).exits(0).json();
    for (line, code) in (1..).zip(program.lines()) {
        let Some((_, kinds)) = code.split_once("/* fix: ") else { continue };
        let found =
            report["loops"].as_array().unwrap().iter().find(|it| it["line"] == line).unwrap();
        for kind in kinds.trim_end_matches(" */").split(' ') {
            if let Some(absent) = kind.strip_prefix("no-") {
                assert!(
                    found["fixes"].as_array().unwrap().iter().all(|it| it["kind"] != absent),
                    "{code}"
                );
                continue;
            }
            let place = format!("{file}:{line}:{}", found["column"]);
            scratch.looplens(&["fix", &place, "--kind", kind, "--write"]).exits(0);
            assert_eq!(output("-fopenmp"), serial, "{kind} on {code}");
            reset();
        }
    }
}

#[test]
fn c89_with_warnings_as_errors() {
    let program = r#"#include <stdio.h>
static double m[40][40], sums[40], one[1600], two[1600];
static void columns(int n) {
    int i, j;
    double s;
    sums[0] = 1;
    for (j = 0; j < n; j++) {s=0;for (i = 0; i < n; i++) s += m[i][j];sums[j] = s;} /* fix: interchange tile */
}
static void backwards(unsigned n) {
    unsigned i;
    for (i = n; i-- > 0;) one[i] = m[i / 40][i % 40] = i % 7; /* fix: openmp simd */
}
static void shift(double *x, const double *y, int n) {
    int i;
    x[0] = 1;
    for (i = 0; i < n; i++) x[i] = y[i + 1]; /* fix: openmp */
}
static void relax(double *u, double *v, int n) {
    int t, i, j;
    double *w;
    for (t = 0; t < 9; t++) { /* fix: time-tile */
        for (i = 1; i < n - 1; i++)
            for (j = 1; j < n - 1; j++) v[i * n + j] = u[(i - 1) * n + j] + u[i * n + j + 1];
        w = u; u = v; v = w;
    }
}
int main(void) {
    backwards(1600), columns(40), relax(one, two, 40), shift(two, one, 99), shift(one, one, 9);
    return printf("%g %g %g %g", sums[0], sums[39], one[820], two[50]) < 0;
}
"#;
    check("main.c", program, "gcc", "-std=gnu89 -pedantic -Wall -Wextra -Wshadow -Werror");
}

#[test]
fn cpp98() {
    let program = r#"#include <cstdio>
void shift(double *x, const double *y, int n) {
    for (int i = 0; i < n; i++) x[i] = y[i + 1]; /* fix: openmp */
}
int main() {
    double a[] = {1, 2, 3, 4};
    shift(a, a, 3);
    std::printf("%g %g", a[0], a[2]);
}
"#;
    check("main.cpp", program, "g++", "-std=c++98");
}

#[test]
fn clang_gives_lanes_no_arrays_and_links_no_libatomic() {
    let program = r#"#include <stdio.h>
extern double table[];
int x[256], y[256];
static int pick(int a) { int t[4] = {a, a + 1, a * 2, a * 3}; return t[a & 3]; }
int main(void) {
    long double sum = 0, top = 0;
    for (int i = 0; i < 256; i++) { int t[2] = {i, 7}; x[i] = t[0] * t[1] % 31; } /* fix: simd */
    for (int i = 0; i < 256; i++) y[i] = pick(x[i]); /* fix: no-simd */
    for (int i = 0; i < 256; i++) { sum += y[i]; if (x[i] > top) top = x[i]; } /* fix: openmp */
    printf("%Lg %Lg", sum, top);
}
static inline void unused(void) {
    for (int i = 0; i < 256; i++) { table[0] = i; y[i] = table[0]; } /* fix: no-openmp */
}
"#;
    check("main.c", program, "clang-14", "-O2");
}

#[test]
fn an_inner_bound_that_wraps_where_the_outer_loop_is_empty() {
    let program = r#"#include <stddef.h>
#include <stdio.h>
static double m[40][40], p[40][40];
void pairs(size_t n) {
    const size_t last = n - 1;
    for (size_t i = 0; i < n; i++) for (size_t j = 0; j < n - 1; j++) m[j][i] = i + j; /* fix: interchange */
    for (size_t i = 0; i < n; i++) for (size_t j = 0; j < last; j++) p[j][i] = i * j; /* fix: interchange */
}
void relax(unsigned n) {
    for (int t = 0; t < 9; t++) { /* fix: time-tile */
        for (unsigned i = 1; i < n; i++) for (unsigned j = 1; j < n - 1; j++) p[i][j] = m[i - 1][j] + m[i][j + 1];
        for (unsigned i = 1; i < n; i++) for (unsigned j = 1; j < n - 1; j++) m[i][j] = p[i][j];
    }
}
int main(int count, char **words) {
    pairs(count - 1), relax(count - 1), pairs(40), relax(40);
    printf("%g %d", m[20][20], !words);
}
"#;
    check("main.c", program, "gcc", "-O0");
}

#[test]
fn an_array_of_the_librarys_arrays_is_not_reduced_by_a_clause() {
    let program = r#"#include <array>
#include <cstdio>
int main() {
    std::array<int, 3> centres[4] = {};
    for (int i = 0; i < 99; i++) centres[i * i % 4][i % 3] += i; /* fix: openmp */
    std::printf("%d", centres[1][2]);
}
"#;
    check("main.cpp", program, "g++", "-O0");
}

#[test]
fn a_header_that_c_includes_too_stays_c() {
    let Some(scratch) = tools::have("g++").then(Scratch::new) else { return };
    let header = "static inline void shift(double *x, const double *y, int n) {
    for (int i = 0; i < n; i++) x[i] = y[i + 1];
}
";
    scratch.write("shift.h", header);
    scratch.write("a.c", "#include \"shift.h\"\n");
    scratch.write("b.cpp", "#include \"shift.h\"\n");
    scratch.looplens(&["fix", "shift.h:2", "--write"]).exits(0);
    Run::of(scratch.command("gcc").args(["-fopenmp", "-fsyntax-only", "a.c", "b.cpp"])).exits(0);
}

#[test]
fn narrow_counters_and_register_variables() {
    let program = r#"#include <stdint.h>
#include <stdio.h>
#include <string.h>
#define AT (row + j)
static int image[16][32], line[400], sums[32], old[400], new[400];
void around(int8_t low, int8_t high) {
    for (int8_t i = low; i < high; i++) line[i + 200] = old[i + 200] = i; /* fix: openmp offload */
}
int main(int count, char **words) {
    register long total = !words;
    uint16_t at;
    for (uint8_t y = 0; y < 16; y++) for (uint8_t x = 0; x < 32; x++) image[y][x] = x + y; /* fix: openmp offload */
    around(-101, 100 + count);
    for (at = 0; at < 65535; at++) for (int k = 0; k < at % 5; k++) total += at; /* fix: openmp no-offload */
    for (int x = 0; x < 32; x++) { /* fix: interchange tile */
        register int sum = 0;
        for (int y = 0; y < 16; y++) sum += image[y][x];
        sums[x] = sum;
    }
    for (int t = 0; t < 5; t++) { /* fix: time-tile */
        for (int i = 1; i < 19; i++) {
            register const int row = i * 20;
            for (int j = 1; j < 19; j++) new[AT] = old[AT - 1] + old[AT + 20];
        }
        memcpy(old, new, sizeof old);
    }
    printf("%d %d %ld %d %d %d", image[15][31], line[299], total, at, sums[31], old[210]);
}
"#;
    check("main.c", program, "gcc", "-foffload=disable");
}

#[test]
fn what_a_lambda_captures_is_not_left_on_a_device() {
    let program = r#"#include <cstdio>
int x[9] = {1, 2};
int main() {
    int sum = 0, *cells = x;
    [&] {
        for (int t = 0; t < 3; t++) /* fix: no-offload */
            for (int i = 0; i < 9; i++) cells[i] += t; /* fix: offload */
        for (int i = 0; i < 9; i++) sum += x[i]; /* fix: openmp no-offload */
    }();
    std::printf("%d", sum);
}
"#;
    check("main.cpp", program, "g++", "-foffload=disable");
}

#[test]
fn text_around_the_loop_stays_in_its_place() {
    let program = r#"#include <stdio.h>
#include <string.h>
static int m[400], next[400], sums[20];
int main(void) {
#ifdef FAST
#pragma omp parallel for
#endif
    for (int i = 0; i < 400; i++) m[i] = 1; /* fix: no-openmp no-simd */
#if 0
#pragma omp parallel for
#endif
    for (int i = 0; i < 400; i++) m[i] = i % 7; /* fix: openmp */
    for (int t = 0; t < 5; t++) { /* fix: time-tile */
        for (int i = 1; i < 19; i++) { // rows
            int above = i * 20 - 20; int row = i * 20;
            for (int j = 1; j < 19; j++) next[row + j] = m[row + j - 1] + m[above + j];
        }
        memcpy(m, next, sizeof m);
    }
    for (int i = 0; i < 20; i++) {int c=i;int s=0;for (int j = 0; j < 20; j++) s+=m[j*20+c];sums[i]=s;} /* fix: interchange */
    printf("%d", sums[9]);
}
"#;
    check("main.c", program, "gcc", "-O0");
}

#[test]
fn a_static_member_of_a_template_and_a_large_argument() {
    let program = r#"#include <cstdio>
template <class T> struct Stats {
    static long total;
    static void add(const T *values) {
        for (int i = 0; i < 4; i++) total += values[i]; /* fix: openmp */
    }
};
template <class T> long Stats<T>::total = 0;
struct Grid { double cells[400000]; } grid;
double score(Grid copy, int k) { return copy.cells[k]; }
int main() {
    int whole[] = {1, 2, 3, 4};
    char small[] = {5, 6, 7, 8};
    Stats<int>::add(whole), Stats<char>::add(small);
    for (int i = 0; i < 4; i++) whole[i] = score(grid, i); /* fix: no-openmp */
    std::printf("%ld %ld", Stats<int>::total, Stats<char>::total);
}
"#;
    check("main.cpp", program, "g++", "-O0");
}

#[test]
fn a_reduction_keeps_its_subscripts_effect_and_names_no_static_member() {
    let program = r#"#include <cstdio>
long sums[4];
int next(int *k) { return (*k)++; }
struct Stats {
    static int counts[4];
    static void add() {
        for (int i = 0; i < 999; i++) counts[i % 4]++; /* fix: openmp */
    }
};
int Stats::counts[4];
int main() {
    for (int i = 0; i < 99; i++) { int k = 0; sums[k++] += 1; for (int d = 0; d < 3; d++) sums[k++] += d; } /* fix: openmp */
    for (int i = 0; i < 99; i++) { int k = 0; sums[next(&k)] += 1; for (int d = 0; d < 3; d++) sums[k++] += d; } /* fix: openmp */
    Stats::add();
    std::printf("%ld %ld %ld %d", sums[0], sums[1], sums[3], Stats::counts[1]);
}
"#;
    check("main.cpp", program, "clang++-14", "-O0");
}
