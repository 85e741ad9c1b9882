/* Separates the partition fields of a partitioned save from the fields that its files hold. */
#pragma once

#include "base/ffi.h"
#include "vector/kernel.h"

typedef struct partition_field {
    slice name;
    int32_t position; /* the 0-based index in a list or multi-value record, or -1 to reject those */
} partition_field;

/* Returns a kernel that maps each record to (key, table without the partition fields). The key is a
 * string that holds "SIZE:TEXT" for each field's value, where nil is the empty text. Copies
 * `fields`. */
NODISCARD kernel *partition_splitter_create(const partition_field *fields, uint32_t field_count);

/* For a batch of the splitter's records, sets `key` to the key at `first_row`, and `run` to a view
 * of the tables in the consecutive rows that have that key. */
void partition_splitter_get_run(const batch *records, uint32_t first_row, slice *key, batch *run);
