/* Records in typed columns: the unit that C kernels and generated Lua loops exchange.
 *
 * A batch borrows its memory from its producer. Every slice is readable BYTES_PADDING past its end.
 * A column's type is inferred from the values in the batch, so it may differ between the batches of
 * one partition, and never changes the meaning of a value. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

enum {
    BATCH_ROWS = 2048,  /* maximum records in a batch passed between kernels and loops */
    BATCH_COLUMNS = 40, /* maximum values in a record */
};

typedef enum column_type {
    COLUMN_NUMBERS, /* `numbers` */
    COLUMN_STRINGS, /* `slices` of raw bytes */
    COLUMN_PACKED,  /* `slices` that each hold one value of any type: see packed.h */
    COLUMN_TABLES,  /* `tables`: produced only by file readers; never a kernel input */
} column_type;

typedef struct table_source table_source;

typedef struct column {
    column_type type;
    union {
        const double *numbers;
        const slice *slices;
        table_source *tables;
    };
} column;

/* A lazily parsed column of tables, such as CSV rows. The returned columns are cached, and stay
 * valid as long as the batch. */
struct table_source {
    /* Returns the field `name` of every table, with PACKED_NIL for empty fields. Returns nullptr,
     * with no error set, if any value is not a table or reading its field would raise an error. A
     * field that holds only tables may itself be COLUMN_TABLES. */
    const column *(*get_field)(table_source *source, const char *name, uint32_t name_size);

    /* Returns the fully parsed values, in a column of a type other than COLUMN_TABLES. */
    const column *(*materialize)(table_source *source);
};

typedef struct batch {
    uint32_t count;
    uint32_t width;
    bool ragged; /* some records are narrower than `width`, and end in PACKED_ABSENT values */
    column columns[BATCH_COLUMNS];
} batch;
