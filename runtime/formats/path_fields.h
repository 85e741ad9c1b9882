/* Adds fields that are constant within each file, such as Hive partition keys, to the records of a
 * CSV or JSON reader. The fields are lazy columns, like the reader's own. */
#pragma once

#include "base/ffi.h"
#include "io/split_reader.h"
#include "variant/packed.h"
#include "vector/kernel.h"

/* The fields of one split. `record_tag` gives the type of its records:
 *
 *   PACKED_ROW    CSV rows: the fields follow the columns, and names match loosely
 *   PACKED_LIST   CSV rows with no names: the values are appended
 *   PACKED_MAP    JSON: `names` must be sorted, and records that are not objects are unchanged
 *
 * A field replaces a column or member of the same name. */
typedef struct split_fields {
    packed_tag record_tag;
    slice values; /* consecutive packed values, one per name */
} split_fields;

/* Takes ownership of `reader`, which owns `input` and reads each batch from a single split. Copies
 * `names`, which is `name_count` consecutive packed strings, and `splits`. */
NODISCARD kernel *path_fields_reader_create(kernel *reader, const split_reader *input,
                                            const char *names, uint32_t name_count,
                                            const split_fields *splits, uint32_t split_count);
