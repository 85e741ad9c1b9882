/* A branchless merge sort for arrays of doubles. */
#pragma once

#include "base/ffi.h"

/* `scratch` must hold `count` numbers. Returns false, with `numbers` unchanged, if there is a NaN
 * or a -0, since the result would then depend on the sort algorithm. */
NODISCARD bool number_sort(double *numbers, double *scratch, size_t count);
