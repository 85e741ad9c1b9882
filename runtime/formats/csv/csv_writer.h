/* The kernel that writes CSV files. */
#pragma once

#include "base/ffi.h"
#include "io/output_stream.h"
#include "vector/kernel.h"

typedef struct csv_writer_options {
    char separator;
    bool header;
    bool spreadsheet;          /* prefixes ' to strings that a spreadsheet would evaluate */
    bool has_explicit_columns; /* otherwise a record with a value that has no column is skipped */
    bool is_keyed;             /* the columns are the keys of the first records */
    bool reports_nil_fields;   /* the report also has the omitted keys of nulls and empty cells */
    uint32_t width;
    const slice *names; /* one for each column */
} csv_writer_options;

/* A keyed table fills the columns by name; a list or multiple values fill them by position. Copies
 * `options`, and borrows `output`. After finishing, emits one report, which is a list of:
 *
 *   1. the keys that had a value but no column;
 *   2. the maximum value count of a record without keys;
 *   3. a string with a byte for each column, which is 1 if some table had its key.
 *
 * Without `has_explicit_columns`, the caller must discard a file whose report shows that it skipped
 * a record. */
NODISCARD kernel *csv_writer_create(output_stream *output, const csv_writer_options *options);
