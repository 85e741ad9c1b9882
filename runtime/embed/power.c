/* Overrides the C library's `pow`, which LuaJIT's interpreter calls for `^` and `math.pow`.
 *
 * Compiled traces and vectorised expressions compute x ^ 2 as x * x, which is correctly rounded.
 * glibc's `pow` differs from that in the last bit for about one x in 1,200, so a result would
 * depend on whether its loop had been compiled yet. */
#include <dlfcn.h>
#include <math.h>

typedef double power_function(double, double);

static power_function *library_pow;

__attribute__((constructor)) static void find_library_pow(void) {
    library_pow = (power_function *)dlsym(RTLD_NEXT, "pow");
}

double pow(double x, double y) {
    return y == 2 ? x * x : library_pow(x, y);
}
