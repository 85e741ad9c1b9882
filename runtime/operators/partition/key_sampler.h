/* A kernel that draws a uniform sample of its records' first values. After kernel_finish it emits
 * `count` keys, or all if there were fewer, each with a weight: the number of records that the key
 * represents. The sample depends on `seed` and the records, but not on batch boundaries. */
#pragma once

#include "base/ffi.h"
#include "vector/kernel.h"

NODISCARD kernel *key_sampler_create(uint32_t count, uint64_t seed);
