#include "vector/gather.h"

#include "variant/packed.h"
#include "vector/column_copy.h"

/* Adds a column, and returns its uninitialised items. The array is always sized for slices, so that
 * a number column can be packed in place. */
static void *add_column(batch_gather *gather, column_type type) {
    uint32_t index = gather->rows.width++;
    void *items = byte_buffer_reserve(&gather->arrays[index], gather->rows.count * sizeof(slice));
    gather->rows.columns[index] = (column){.type = type, .numbers = items};
    return items;
}

void batch_gather_begin(batch_gather *gather, uint32_t count) {
    gather->rows.count = count;
    gather->rows.width = 0;
    gather->rows.ragged = false;
    gather->has_gaps = false;
    arena_clear(&gather->bytes);
}

void batch_gather_columns(batch_gather *gather, const batch *source, uint32_t first_column,
                          const uint32_t *rows) {
    if (first_column >= source->width)
        return;
    gather->has_gaps |= gather->rows.ragged;
    gather->rows.ragged |= source->ragged;
    for (uint32_t index = first_column; index < source->width; index++) {
        const column *values = &source->columns[index];
        column_copy_items(add_column(gather, values->type), values, rows, gather->rows.count);
    }
}

static bool has_every_row(const uint32_t *rows, uint32_t count) {
    uint32_t missing = 0;
    for (uint32_t i = 0; i < count; i++)
        missing += rows[i] == GATHER_NO_ROW;
    return missing == 0;
}

/* Adds a packed column with `filler` for each missing row. If `values` is nullptr, every row is
 * missing. */
static void add_optional_column(batch_gather *gather, const column *values, const uint32_t *rows,
                                slice filler) {
    slice *slices = add_column(gather, COLUMN_PACKED);
    for (uint32_t i = 0; i < gather->rows.count; i++) {
        bool present = values && rows[i] != GATHER_NO_ROW;
        slices[i] = present ? column_pack_cell(values, rows[i], &gather->bytes) : filler;
    }
}

void batch_gather_optional(batch_gather *gather, const batch *source, uint32_t first_column,
                           const uint32_t *rows) {
    if (has_every_row(rows, gather->rows.count)) {
        batch_gather_columns(gather, source, first_column, rows);
        return;
    }
    gather->has_gaps |= gather->rows.ragged;
    gather->rows.ragged |= source->ragged || source->width > first_column + 1;
    const column *first = first_column < source->width ? &source->columns[first_column] : nullptr;
    add_optional_column(gather, first, rows, column_get_nil_cell());
    for (uint32_t index = first_column + 1; index < source->width; index++)
        add_optional_column(gather, &source->columns[index], rows, column_get_absent_cell());
}

static slice *get_slices(batch_gather *gather, uint32_t index) {
    return (slice *)gather->arrays[index].data;
}

/* Iterates backwards, so that a slice overwrites only numbers that are already packed. */
static void pack_in_place(batch_gather *gather, uint32_t index) {
    column *values = &gather->rows.columns[index];
    for (uint32_t row = gather->rows.count; row-- > 0;)
        get_slices(gather, index)[row] = column_pack_cell(values, row, &gather->bytes);
    values->type = COLUMN_PACKED;
}

/* Only packed columns can hold PACKED_ABSENT, so the columns before the first are unchanged. */
static void compact_records(batch_gather *gather) {
    const batch *rows = &gather->rows;
    uint32_t first = 0;
    while (first < rows->width && rows->columns[first].type != COLUMN_PACKED)
        first++;
    for (uint32_t index = first; index < rows->width; index++)
        pack_in_place(gather, index);

    for (uint32_t row = 0; row < rows->count; row++) {
        uint32_t next_column = first;
        for (uint32_t index = first; index < rows->width; index++) {
            slice value = get_slices(gather, index)[row];
            get_slices(gather, index)[row] = column_get_absent_cell();
            if (value.data[0] != PACKED_ABSENT)
                get_slices(gather, next_column++)[row] = value;
        }
    }
}

const batch *batch_gather_end(batch_gather *gather) {
    if (gather->has_gaps)
        compact_records(gather);
    return &gather->rows;
}

const batch *batch_gather_rows(batch_gather *gather, const batch *source, const uint32_t *rows,
                               uint32_t count) {
    batch_gather_begin(gather, count);
    batch_gather_columns(gather, source, 0, rows);
    return batch_gather_end(gather);
}

void batch_gather_free(batch_gather *gather) {
    for (uint32_t index = 0; index < BATCH_COLUMNS; index++)
        byte_buffer_free(&gather->arrays[index]);
    arena_free(&gather->bytes);
}
