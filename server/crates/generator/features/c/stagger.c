/* Linked into each fixed program. In a team of three, it holds back the earlier shares of a loop.
   Left alone, threads get through such short loops in the serial order, and no race would show. */
#include <omp.h>
#include <unistd.h>

int __real_omp_get_thread_num(void);

int __wrap_omp_get_thread_num(void) {
    int thread = __real_omp_get_thread_num();
    if (omp_get_num_threads() == 3 && thread < 2) usleep(200 * (2 - thread));
    return thread;
}
