/* Extracts fields and list items from a column of packed tables, without creating Lua tables. */
#pragma once

#include "base/ffi.h"
#include "variant/packed.h"
#include "vector/kernel.h"

/* An extracted column and its storage. Strings and tables still point into the source column. */
typedef struct extracted_column {
    column values;
    slice slices[BATCH_ROWS];
    double numbers[BATCH_ROWS];
    char packed_numbers[BATCH_ROWS * PACKED_NUMBER_SIZE + BYTES_PADDING];
} extracted_column;

/* As `table_source.get_field`. Returns nullptr unless every value is a MAP, or a ROW that has a
 * column named exactly `name` whose cell is not a CONVERSION_ERROR. */
const column *field_extract_by_name(extracted_column *out, const column *tables, uint32_t count,
                                    const char *name, uint32_t name_size);

/* Returns the item at the 1-based `position` of each list, or PACKED_NIL if out of range. Returns
 * nullptr unless every value is a list. */
const column *field_extract_by_position(extracted_column *out, const column *lists, uint32_t count,
                                        uint32_t position);

/* Returns true if any MAP in `tables` has a nil value, which is a JSON null field. */
bool field_has_nil_value(const column *tables, uint32_t count);

/* Returns true if every value is a list or nil. */
bool field_contains_only_lists(const column *values, uint32_t count);

/* Returns a kernel that takes batches of one column of lists or nils, and produces one record per
 * item. */
NODISCARD kernel *field_create_unnest_kernel();
