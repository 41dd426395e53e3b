// Small programs for the tests that need no sample.

import { fixture } from "./project.js";

/** Files that name an idle machine. Measured beside other tests, this one may show no gain. */
export const idleMachine = {
  "looplens.toml": 'machine = "machine.json"\n',
  "machine.json": fixture("machines/two-cores.json"),
};

/** An independent loop at `i < N`, a reduction at `j < N`, and a dependent loop at `k < N`. */
export const loopsInC = `#include <stdio.h>
#define N 1000
static long squares[N];

int main(void) {
    /* é😀 */ for (int i = 0; i < N; i++) {
        squares[i] = (long)i * i;
    }
    long sum = 0;
    for (int j = 0; j < N; j++) {
        sum += squares[j];
    }
    for (int k = 1; k < N; k++) {
        squares[k] += squares[k - 1];
    }
    printf("%ld %ld\\n", sum, squares[N - 1]);
    return 0;
}
`;

/** Spends a third of a second of CPU time in the loop at `i < N`, and none in the one at `c < 4`. */
export const busyInC = `#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#define N 20000
static double values[N];
static int cold[4];

__attribute__((noinline)) static void work(void) {
    for (int i = 0; i < N; i++) {
        values[i] = 1 / (1 + 1 / (2 + 1 / (3 + values[i])));
    }
}

int main(int argc, char **argv) {
    for (int c = 0; c < 4; c++) {
        cold[c] = c * argc;
    }
    while (clock() < CLOCKS_PER_SEC / 3) {
        work();
    }
    printf("done with %s\\n", argc > 1 ? argv[1] : "nothing");
    return argc > 2 ? atoi(argv[2]) : cold[0];
}
`;

/** Prints its process id and that of a child, and both then run until they are ended. */
export const endlessInC = `#include <stdio.h>
#include <unistd.h>
static volatile long turns;

int main(void) {
    int child = fork();
    if (child == 0) pause();
    printf("pids %d %d\\n", getpid(), child);
    fflush(stdout);
    for (;;) turns++;
}
`;

/** Builds a C or C++ file of the project with OpenMP, and returns what it prints. */
export function buildAndRun(project, file, ...args) {
  project.run(file.endsWith(".c") ? "cc" : "c++", "-O2", "-fopenmp", file, "-o", "../program");
  return project.run("../program", ...args);
}

/**
 * A long loop and a tiny one. It sleeps unless built with OpenMP, so a fix gains under any load.
 * The tiny loop strides, or it would get a trial of vectors, which noise could win.
 */
export const gainingInC = `#include <stdio.h>
#include <unistd.h>
#define N 2000
static double values[N], state[8][8];

int main(int argc, char **argv) {
    double drive = argc;
    state[0][0] = 1;
    for (int i = 0; i < N; i++) {
        for (int k = 0; k < 30000; k++) values[i] = 1 / (1 + i + values[i]);
    }
    for (int step = 0; step < 2000000; step++) {
        for (int j = 0; j < 8; j++) state[j][0] = state[j][0] / (2 + drive) + 1;
        drive = state[step % 8][0];
    }
#if !__has_builtin(__builtin_omp_get_thread_num)
    usleep(600000);
#endif
    printf("%f %f\\n", values[1], drive);
}
`;
