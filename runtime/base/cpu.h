/* Run-time CPU feature detection, so that one binary runs on every processor. */
#pragma once

#include "base/prelude.h"

#if defined(__x86_64__)
#define CPU_X86 1

/* Marks a function that may use AVX2 and BMI2 intrinsics. Call it only if cpu_has_avx2(). */
#define CPU_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt,pclmul")))
#else
#define CPU_X86 0
#endif

/* Compiles a function twice, with and without AVX2. Clang does not support this for a function that
 * a header declares. */
#if CPU_X86 && !defined(__clang__)
#define CPU_CLONES __attribute__((target_clones("avx2", "default")))
#else
#define CPU_CLONES
#endif

/* Also returns false if SINTER_DISABLE lists `simd`, so that tests reach the portable code. */
bool cpu_has_avx2();

/* Prefetches the cache line at `address`. Without the asm statement, GCC treats a function that
 * only prefetches as pure, and removes the calls to it. */
static inline void cpu_prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}
