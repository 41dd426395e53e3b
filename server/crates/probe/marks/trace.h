/* The inline half of the trace runtime, for C and C++. trace.rs is its twin. */
#ifndef __ASSEMBLER__
#pragma GCC system_header
#ifdef __cplusplus
extern "C" {
#endif

typedef volatile unsigned long *looplens_clock;
looplens_clock looplens_enter(unsigned long) __attribute__((nothrow));
void looplens_variable(looplens_clock, unsigned long, const volatile void *, unsigned long) __attribute__((nothrow));
void looplens_leave(looplens_clock) __attribute__((nothrow));

/* No access may be moved across a mark, or kept in a register over it. */
#define looplens_fence() __asm__ __volatile__("" ::: "memory")

static __inline__ __attribute__((always_inline)) looplens_clock looplens_begin_body(looplens_clock clock) {
    looplens_fence();
    clock[0] = clock[0] + 1;
    looplens_fence();
    return clock;
}

static __inline__ __attribute__((always_inline)) void looplens_end_body(looplens_clock *clock) {
    looplens_fence();
    (*clock)[1] = 0;
    looplens_fence();
}

static __inline__ __attribute__((always_inline)) void looplens_end_entry(looplens_clock *clock) {
    looplens_leave(*clock);
}

#ifdef __cplusplus
}
#endif
#endif
