/* Inline accessors that treat a cell of any column type as a packed value, for inner loops. */
#pragma once

#include "variant/packed_access.h"
#include "vector/batch.h"

static inline size_t packed_cell_size(const column *values, uint32_t row) {
    if (values->type == COLUMN_NUMBERS)
        return PACKED_NUMBER_SIZE;
    return (size_t)values->slices[row].size +
           (values->type == COLUMN_STRINGS ? PACKED_HEADER_SIZE : 0);
}

static inline char *packed_write_cell(char *out, const column *values, uint32_t row) {
    if (values->type == COLUMN_NUMBERS)
        return packed_write_number(out, values->numbers[row]);
    slice cell = values->slices[row];
    if (values->type == COLUMN_STRINGS)
        out = packed_write_header(out, PACKED_STRING, cell.size);
    memcpy(out, cell.data, cell.size);
    return out + cell.size;
}

static inline packed_tag packed_cell_tag(const column *values, uint32_t row) {
    if (values->type == COLUMN_PACKED)
        return packed_get_tag(values->slices[row].data);
    return values->type == COLUMN_NUMBERS ? PACKED_NUMBER : PACKED_STRING;
}

/* The cell's tag must be PACKED_NUMBER. */
static inline double packed_cell_number(const column *values, uint32_t row) {
    return values->type == COLUMN_NUMBERS ? values->numbers[row]
                                          : packed_get_number(values->slices[row].data);
}

/* Returns the number of values in the record at `row`, excluding its PACKED_ABSENT padding. */
static inline uint32_t batch_get_record_width(const batch *records, uint32_t row) {
    uint32_t width = records->width;
    while (records->ragged && width > 0 &&
           packed_cell_tag(&records->columns[width - 1], row) == PACKED_ABSENT)
        width--;
    return width;
}
