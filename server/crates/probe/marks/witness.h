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
#define looplens_worker() (-1)
#define LOOPLENS_HAS_OPENMP 0
#endif

#ifdef __cplusplus
}
#endif
#endif
