/* Builds a batch of at most BATCH_ROWS from rows of other batches, chosen by index. Strings are
 * not copied, so the result is valid until the next batch_gather_begin or until a source is freed.
 *
 *   batch_gather_begin(&gather, count);
 *   batch_gather_columns(&gather, left, 0, left_rows);
 *   batch_gather_optional(&gather, right, 1, right_rows);
 *   const batch *joined = batch_gather_end(&gather);
 *
 * The caller must ensure that the total width is at most BATCH_COLUMNS. */
#pragma once

#include "base/arena.h"
#include "base/ffi.h"
#include "vector/batch.h"

/* The index of a missing row, for batch_gather_optional. */
enum {
    GATHER_NO_ROW = 0x7fffffff
};

/* Zero-initialise before use. */
typedef struct batch_gather {
    batch rows;
    bool has_gaps; /* a PACKED_ABSENT may be followed by a value */
    byte_buffer arrays[BATCH_COLUMNS];
    byte_arena bytes;
} batch_gather;

/* Starts a batch of `count` rows and no columns. */
void batch_gather_begin(batch_gather *gather, uint32_t count);

/* Adds the columns of `source` from `first_column` on, taking row i from `rows[i]`. */
void batch_gather_columns(batch_gather *gather, const batch *source, uint32_t first_column,
                          const uint32_t *rows);

/* As batch_gather_columns, but GATHER_NO_ROW produces one nil. `source` may have no columns. */
void batch_gather_optional(batch_gather *gather, const batch *source, uint32_t first_column,
                           const uint32_t *rows);

/* Returns the batch. If a source was ragged, moves each record's PACKED_ABSENT values to its
 * end. */
const batch *batch_gather_end(batch_gather *gather);

/* Gathers whole records from one `source`: begin, columns and end in one call. */
const batch *batch_gather_rows(batch_gather *gather, const batch *source, const uint32_t *rows,
                               uint32_t count);

void batch_gather_free(batch_gather *gather);
