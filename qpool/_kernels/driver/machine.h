/* What the driver asks of the CPU and of OpenMP. Compiled for the baseline only. */

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
/* Cython declares a prange's index both firstprivate and lastprivate, and for that pair OpenMP puts a barrier before
 * the loop, which costs a system call. No prange here reads a private variable before setting it, or after the loop. */
#define firstprivate(...)
#define lastprivate(...) private(__VA_ARGS__)
#else
#define HAS_OPENMP 0
#define omp_get_max_threads() 1
#define omp_get_num_procs() 1
#endif

#define touch(address) ((void)*(const volatile char *)(address)) /* Measured: a prefetch is slower. */
#define count_atomically(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED) /* Gives the count before. */

/* For waking.pxi. OpenMP keeps a set of workers for each thread that calls it. */
typedef struct {
    int64_t effort, stalls;
    int64_t cost, alone;   /* What starting the workers took in this phase, and what one thread would take for it. */
    int64_t credit;        /* The time that workers have saved so far. */
    int64_t noted, rested; /* When the clock was last read, and when the workers' rest ends. */
} Spell;
static _Thread_local Spell spell;

#ifdef __x86_64__
#include <xmmintrin.h>

/* 0 for the baseline, 1 for x86-64-v3, 2 for x86-64-v4. These checks include the operating system's support.
 * Clang cannot name F16C, LZCNT or MOVBE here; every CPU with AVX2 and BMI2 has them. */
static int cpu_level(void) {
#ifdef QPOOL_EMULATE_INTRINSICS /* See tests/toolchains/emulated_avx512.h. */
    return 2;
#endif
#define HAS(feature) __builtin_cpu_supports(feature)
    if (!(HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))) return 0;
    return HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") && HAS("avx512vl") ? 2 : 1;
}

/* x86's max and min instructions drop a NaN, but raise the invalid-operation flag when they meet one, even a quiet
 * one. That makes watching for NaN free. Returns whether the flag was raised, and lowers it. */
static inline int take_nan_flag(void) {
    unsigned status = _mm_getcsr();
    if (status & _MM_EXCEPT_INVALID) _mm_setcsr(status & ~_MM_EXCEPT_INVALID);
    return status & _MM_EXCEPT_INVALID;
}

/* Emulators such as Valgrind do not keep the flag. */
static int nan_flag_works(void) {
    __m128 operand = _mm_set1_ps(__builtin_nanf(""));
    take_nan_flag();
    __asm__ volatile("maxps %0, %0" : "+x"(operand));
    return take_nan_flag();
}

#else

static int cpu_level(void) { return 0; }
static inline int take_nan_flag(void) { return 0; }
static int nan_flag_works(void) { return 0; }

#endif
