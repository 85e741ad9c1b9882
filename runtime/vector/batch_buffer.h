/* A batch that owns its values, and grows to any number of rows.
 *
 * A column becomes COLUMN_PACKED once values of different column types are appended to it.
 * Records of different widths are padded with PACKED_ABSENT, which makes the batch ragged. */
#pragma once

#include "base/arena.h"
#include "base/ffi.h"
#include "vector/batch.h"

/* A zero-initialised buffer is empty. */
typedef struct batch_buffer {
    /* The appended records; read-only. An append may move the column arrays and change their types,
     * but the bytes that a slice points to do not move until the buffer is cleared. */
    batch rows;

    byte_buffer arrays[BATCH_COLUMNS];
    byte_arena bytes;
} batch_buffer;

/* Appends a copy of every record. `records` may have any number of rows. */
void batch_buffer_append(batch_buffer *buffer, const batch *records);

/* Appends copies of the `count` records whose indexes are in `rows`, in that order. */
void batch_buffer_append_rows(batch_buffer *buffer, const batch *records, const uint32_t *rows,
                              uint32_t count);

/* Returns the bytes that the rows use. The result depends only on the records appended. */
size_t batch_buffer_bytes(const batch_buffer *buffer);

/* Resets the rows, the width and the column types, and keeps the memory for reuse. */
void batch_buffer_clear(batch_buffer *buffer);

/* Frees the memory, and leaves the buffer empty. */
void batch_buffer_free(batch_buffer *buffer);

/* Points `view` at `count` rows of `source`, starting at row `first`. */
void batch_view_rows(batch *view, const batch *source, uint32_t first, uint32_t count);

/* Points `view` at the columns of `source` from index `first` on. The width may be 0. */
void batch_view_columns(batch *view, const batch *source, uint32_t first);
