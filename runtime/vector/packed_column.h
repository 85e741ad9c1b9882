/* Reads the cells of a column of any type as packed values. */
#pragma once

#include "base/ffi.h"
#include "vector/batch.h"

/* Returns true if the first `count` values of a packed column all start with `prefix`. */
bool packed_column_has_prefix(const column *values, uint32_t count, const char *prefix,
                              uint32_t size);

/* Returns true if any of the first `count` values of a packed column is nil. */
bool packed_column_has_nil(const column *values, uint32_t count);

/* Appends the cell at `row` to `out` as a packed value. */
void packed_append_cell(byte_buffer *out, const column *values, uint32_t row);

/* Exports the inline batch_get_record_width to Lua. */
uint32_t packed_get_record_width(const batch *records, uint32_t row);
