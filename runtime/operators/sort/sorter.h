/* A kernel that sorts records stably by their first value, and emits them after kernel_finish.
 * Input that exceeds the budget is spilled as sorted runs, which are then merged. */
#pragma once

#include "base/ffi.h"
#include "vector/kernel.h"

/* Emits only the first `limit` records, or all if `limit` is negative. */
NODISCARD kernel *sorter_create(bool descending, int64_t limit, size_t memory_budget);
