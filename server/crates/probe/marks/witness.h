/* Declares the witness runtime for C and C++. */
#ifndef __ASSEMBLER__
#pragma GCC system_header
#ifdef __cplusplus
extern "C" {
#endif

void looplens_linked(int site, int has_openmp) __attribute__((nothrow));
void looplens_ran(int site) __attribute__((nothrow));
void looplens_ran_on(int site, int worker) __attribute__((nothrow));
int looplens_skips(int site) __attribute__((nothrow));

#ifdef _OPENMP
/* Under a name of its own, which cannot clash with what omp.h declares. */
int looplens_worker(void) __asm__("omp_get_thread_num");
#define LOOPLENS_HAS_OPENMP 1
#else
/* A fix may turn OpenMP on and hide its macro. Only a pragma that is heeded shows that. */
int looplens_thread(void) __asm__("omp_get_thread_num") __attribute__((weak));
#define looplens_worker() (looplens_thread ? looplens_thread() : -1)
static __inline__ int looplens_heeds_pragmas(void) {
    int looplens_kept = 1;
#pragma omp parallel num_threads(1) firstprivate(looplens_kept)
    looplens_kept = 0;
    return looplens_kept;
}
#define LOOPLENS_HAS_OPENMP looplens_heeds_pragmas()
#endif

#ifdef __cplusplus
}
#endif
#endif
