/* A kernel that groups the records of several inputs by their first value. After kernel_finish it
 * emits one record per key: the key, then one packed list per input.
 *
 * A list has one item per record, in arrival order: the record's value, or a list if the record has
 * several values. Every record must have a value. Keys are emitted in order of first appearance,
 * provided that each input is added completely before the next. A single group that exceeds the
 * budget is an ERROR_MEMORY. */
#pragma once

#include "base/ffi.h"
#include "operators/hash_table/key_table.h"
#include "vector/kernel.h"

/* `input_count` is from 1 to BATCH_COLUMNS - 1. */
NODISCARD kernel *grouper_create(uint32_t input_count, size_t memory_budget);

/* Returns the grouper's own key table, to reserve or count keys, or nullptr after a spill. */
key_table *grouper_get_key_table(kernel *base);

/* Whether output that has spilled is sorted into the unspilled order, as it is by default. Call
 * this before kernel_finish. */
void grouper_set_ordered(kernel *base, bool is_ordered);
