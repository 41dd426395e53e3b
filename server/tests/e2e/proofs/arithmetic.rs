//! Counts and sums that overflow only in a parallel form, and maxima in unusual builds.

use crate::scratch::{Run, Scratch};
use crate::tools;

/// Fixes the loops on these lines, the last first, and runs the program before and after.
fn check(program: &str, lines: &[u32], flags: &str) {
    let Some(scratch) = tools::have("gcc").then(Scratch::new) else { return };
    let file = if flags.contains("++") { "main.cpp" } else { "main.c" };
    let output = || {
        let mut gcc = scratch.command("gcc");
        Run::of(gcc.args(["-fopenmp", flags, file, "-o", "main", "-lstdc++"])).exits(0);
        let mut main = scratch.command(scratch.path().join("main"));
        Run::of(main.env("OMP_NUM_THREADS", "2")).exits(0).stdout
    };
    scratch.write(file, program);
    let serial = output();
    for line in lines.iter().rev() {
        let place = format!("{file}:{line}");
        scratch.looplens(&["fix", &place, "--write", &format!("--cflags={flags}")]).exits(0);
    }
    assert_eq!(output(), serial);
}

#[test]
fn a_range_may_be_longer_than_its_counter_can_count() {
    let program = r#"#include <limits.h>
#include <stdio.h>
long wide(int low, int high) {
    long sum = 0;
    for (int i = low; i < high; i += 1000000) sum += i / 1000 + 1;
    return sum;
}
long empty(int low, int high) {
    long count = 0;
    for (int i = low; i <= high; i++) count++;
    return count;
}
long laps(unsigned end, unsigned step) {
    long count = 0;
    for (unsigned i = 0; i < end; i += step) count++;
    return count;
}
int main(void) {
    printf("%ld %ld ", wide(-2000000000, 2000000000), empty(INT_MAX, INT_MIN));
    printf("%ld\n", laps(4000000000u, 3000000000u));
}
"#;
    check(program, &[5, 10, 15], "-O0");
}

#[test]
fn no_share_traps_where_the_running_total_does_not() {
    let program = r#"#include <stdio.h>
static const int steps[] = {-700000000, -700000000, 1400000000, 1400000000};
int main(void) {
    int total = 0;
    for (int i = 0; i < 4; i++) total += steps[i];
    printf("%d\n", total);
}
"#;
    check(program, &[5], "-ftrapv");
}

const MAXIMA: &str = r#"#include <omp.h>
#include <stdio.h>
/* #include <math.h> */
#define INFINITY 99
typedef double real;
static const real values[] = {-4024, -5000, -4500, -6000};
int main(void) {
    real top = values[1], last = values[3], changes[4] = {0};
    int i;
    for (i = 0; i < 4; i++) if (values[i] > top) top = values[i];
    for (i = 0; i < 4; i++) last = last > values[i] ? last : values[i];
    for (i = 0; i < 4; i++) { last = last > changes[i] - 1 ? last : changes[i] - 1; changes[i]++; }
    printf("%g %g\n", top, last);
    return 0;
}
"#;

#[test]
fn a_maximum_needs_no_macro_and_no_recent_standard() {
    check(MAXIMA, &[10, 11, 12], "-ansi");
    check(MAXIMA, &[10, 11, 12], "-std=c++98");
}

#[test]
fn nor_does_a_pointer_or_an_iterator_that_is_set_before_its_loop() {
    let pointer = r#"#include <stdio.h>
void twice(double *__restrict p, const double *end) {
    for (; p < end; p++) *p *= 2;
}
int main(void) {
    double a[] = {1, 2, 3};
    twice(a + 1, a + 3);
    return printf("%g %g %g", a[0], a[1], a[2]) < 0;
}
"#;
    check(pointer, &[3], "-ansi");
    let iterator = r#"#include <cstdio>
#include <vector>
int main() {
    std::vector<int> v(9, 1);
    std::vector<int>::iterator it;
    for (it = v.begin(); it != v.end(); ++it) *it += 2;
    for (it = v.begin() + 2; it < v.end(); ++it) *it *= 2;
    std::printf("%d %d %d", v[0], v[8], int(it - v.begin()));
}
"#;
    check(iterator, &[6, 7], "-std=c++98");
}

#[test]
fn shares_that_are_merged_in_order_link_without_openmp() {
    let scratch = Scratch::new();
    scratch.write("a.c", MAXIMA);
    scratch.looplens(&["fix", "a.c:12", "--write"]).exits(0);
    Run::of(scratch.command("cc").arg("a.c")).exits(0);
    assert_eq!(Run::of(&mut scratch.command("./a.out")).exits(0).stdout, "-4024 -1\n");
}
