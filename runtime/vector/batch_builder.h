/* Collects records from a Lua loop into a batch.
 *
 * For each record, the loop writes the values at row `count` of their columns, then increments
 * `count`. A number is stored in `numbers`. Any other value is packed onto `bytes`, with its end
 * offset in `ends`. A value passed through from an input column is not written: the loop stores the
 * input row in `selection`, and batch_builder_select_column later gathers the column. */
#pragma once

#include "base/ffi.h"
#include "vector/batch.h"

typedef struct column_builder {
    byte_buffer bytes;
    uint32_t ends[BATCH_ROWS]; /* 0 for a number */
    double numbers[BATCH_ROWS];
    slice slices[BATCH_ROWS];
} column_builder;

typedef struct batch_builder {
    int32_t count;
    int32_t limit;         /* the loop flushes the builder before writing this row */
    uint32_t column_count; /* columns beyond `output.width` hold table fields */
    int32_t selection[BATCH_ROWS];
    batch output;
    column_builder *columns[BATCH_COLUMNS];
} batch_builder;

/* Returns a builder with `limit` 0 and `output.width` equal to `column_count`. */
NODISCARD batch_builder *batch_builder_create(uint32_t column_count);
void batch_builder_destroy(batch_builder *self);

/* Writes a string at row `count`. */
void batch_builder_write_string(batch_builder *self, column_builder *target, const char *data,
                                size_t size);

/* Records the end offset of the value just packed onto `target->bytes` for row `count`. */
void batch_builder_end_value(batch_builder *self, column_builder *target);

/* Sets output column `index` to the values written, using the most specific column type. */
void batch_builder_finish_column(batch_builder *self, uint32_t index);

/* Sets output column `index` to the rows of `source` listed in `selection`. If `consecutive`, the
 * selection must increase by one per row, and nothing is copied. */
void batch_builder_select_column(batch_builder *self, uint32_t index, const column *source,
                                 bool consecutive);

/* Sets output column `index` to `number` in every row. */
void batch_builder_fill_column(batch_builder *self, uint32_t index, double number);

/* Sets output column `index` to tables whose values come from the `count` output columns listed in
 * `field_columns`. `keys` are the packed keys in sort order: all strings, or 1 to `count`. */
NODISCARD bool batch_builder_compose_column(batch_builder *self, uint32_t index,
                                            const uint32_t *field_columns, uint32_t count,
                                            const char *keys, uint32_t keys_size);

/* Removes all records. Call it after `output` has been consumed. */
void batch_builder_clear(batch_builder *self);
