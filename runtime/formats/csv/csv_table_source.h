/* Exposes the rows of a csv_index as a table_source that converts each column on first access. */
#pragma once

#include "formats/csv/csv_index.h"

typedef struct csv_column_values csv_column_values;

/* Zero-initialise before use. */
typedef struct csv_table_source {
    table_source source;
    const csv_index *index;
    csv_column_values *values; /* for each column */
    size_t capacity;
    column whole;
    bool has_checked_utf8;
    bool is_valid_utf8; /* the whole batch, once checked */
    byte_arena arena;
} csv_table_source;

/* Discards the previous batch, and exposes the current rows of `index`. */
void csv_table_source_reset(csv_table_source *table, const csv_index *index);

void csv_table_source_free(csv_table_source *table);
