/* Restores the order of records that a kernel has spilled by hash. The kernel numbers its input,
 * and carries those sequence numbers through to its output. */
#pragma once

#include "vector/kernel.h"

/* Makes `out` a view of `records` with a column of `sequences` inserted at `index`. The caller
 * ensures that `records` has fewer than BATCH_COLUMNS columns. `out` may be `records`. */
void sequence_insert_column(batch *out, const batch *records, uint32_t index,
                            const double *sequences);

/* Makes `out` a view of `records` without the column at `index`. `out` may be `records`. */
void sequence_remove_column(batch *out, const batch *records, uint32_t index);

/* Creates a reader of the records of `source`, stably sorted by their first value, which it drops.
 * The reader owns `source`, and consumes all of `source` before it emits a record.
 * Without `is_ordered`, it only drops that value, and streams the records in their own order. */
NODISCARD kernel *sequence_order_create(kernel *source, bool is_ordered, size_t memory_budget);
