/* Times the compiler's OpenMP runtime. The arguments are what to time, "hot" or "asleep", and the
   thread counts. Each line of output is one trial: a name, a thread count and seconds. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TRIALS = 5, CHUNKS = 2000, CHUNK_STEPS = 100, WAKE_STEPS = 40000 };

static void __attribute__((noinline)) work(int steps) {
  unsigned long x = 3;
  for (int step = 0; step < steps; step++) {
    x = x * x ^ 5;
    __asm__ volatile("" : "+r"(x));
  }
}

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

static void pause_for(long microseconds) {
  nanosleep(&(struct timespec){0, 1000 * microseconds}, NULL);
}

static double fixed(int threads, int items, int steps) {
  double start = omp_get_wtime();
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int item = 0; item < items; item++) work(steps);
  return omp_get_wtime() - start;
}

static double dynamic(int threads, int items, int steps) {
  double start = omp_get_wtime();
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (int item = 0; item < items; item++) work(steps);
  return omp_get_wtime() - start;
}

static void hot(int threads) {
  for (int trial = 0; trial < TRIALS; trial++) {
    double start = omp_get_wtime(), spent;
    int regions = 0;
    do {
      for (int batch = 0; batch < 8; batch++, regions++) {
#pragma omp parallel for num_threads(threads) schedule(static)
        for (int item = 0; item < threads; item++) work(0);
      }
    } while ((spent = omp_get_wtime() - start) < 2e-3);
    printf("fork_join %d %g\n", threads, spent / regions);
    int items = CHUNKS * threads;
    double extra = dynamic(threads, items, CHUNK_STEPS) - fixed(threads, items, CHUNK_STEPS);
    printf("chunk %d %g\n", threads, extra / CHUNKS);
    /* On a busy machine one region can take a whole time slice. */
    if (spent > 20e-3) return;
  }
}

/* Idle threads use CPU time for as long as they spin. */
static void spin(void) {
  fixed(2, 2, 0);
  double start = seconds(CLOCK_PROCESS_CPUTIME_ID), before, used = 0;
  do {
    before = used;
    pause_for(20000);
    used = seconds(CLOCK_PROCESS_CPUTIME_ID) - start;
  } while (used - before > 2e-3 && used < 0.3);
  printf("spin 1 %g\n", used);
}

static void asleep(int threads) {
  for (int trial = 0; trial < 3 * TRIALS; trial++) {
    pause_for(500);
    double alone = omp_get_wtime();
    work(WAKE_STEPS);
    alone = omp_get_wtime() - alone;
    printf("wake %d %g\n", threads, fixed(threads, threads, WAKE_STEPS) - alone);
  }
}

int main(int count, char **arguments) {
  int is_hot = strcmp(arguments[1], "hot") == 0;
  for (int at = 2; at < count; at++) {
    int threads = atoi(arguments[at]);
    (is_hot ? hot : asleep)(threads);
    if (is_hot && threads == 2) spin();
  }
  return 0;
}
