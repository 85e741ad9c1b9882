#include "base/cpu.h"

#include "base/switches.h"

static bool has_avx2;

__attribute__((constructor)) static void detect_features() {
#if CPU_X86
    __builtin_cpu_init();
    has_avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && switch_is_on("simd");
#endif
}

bool cpu_has_avx2() {
    return has_avx2;
}
