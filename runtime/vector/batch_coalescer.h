/* Concatenates a reader's small batches, to amortise the per-batch overhead in Lua. */
#pragma once

#include "vector/kernel.h"

/* Returns a kernel that owns `source` and produces its records in order. Only batches with equal
 * column types are concatenated, so the output depends only on the batches of `source`. */
NODISCARD kernel *batch_coalescer_create(kernel *source);
