/* The cell positions of a batch of rows in a split_reader's buffer. No cell is converted or copied.
 */
#pragma once

#include "formats/csv/csv_scanner.h"

typedef struct csv_index {
    csv_scanner scanner; /* scanner.ends has `stride` entries per row */
    const csv_layout *layout;
    uint32_t row_count;
    bool is_plain;           /* no cell is quoted or padded */
    bool has_no_escapes;     /* no cell has a doubled quote */
    bool is_ascii;           /* known to have no byte above 0x7F */
    uint64_t content_offset; /* blank lines before this file offset are known not to be trailing */
    uint32_t starts[BATCH_ROWS];
} csv_index;

/* Prepares to index the rows from the start of the buffer of `input`. */
void csv_index_start(csv_index *index, const split_reader *input, const csv_layout *layout);

/* Indexes the next data rows that start before the split's limit, refilling `input` as needed.
 * Leaves the index empty only at the end of the split. Stops before a malformed row, and fails if
 * that row is the first. */
NODISCARD bool csv_index_next_rows(csv_index *index, split_reader *input);

/* SIMD fast path of csv_index_next_rows, for up to `max_rows` buffered rows that start before
 * position `stop`. Returns false, so that the scalar scanner runs, unless each row is a data row
 * with `stride` cells, and each quote opens a cell, closes a cell or is doubled. */
NODISCARD bool csv_index_regular_rows(csv_index *index, uint32_t max_rows, uint32_t stop);

static inline slice csv_index_get_raw_cell(const csv_index *index, uint32_t row,
                                           uint32_t column_index) {
    const uint32_t *ends = index->scanner.ends + (size_t)row * index->layout->stride;
    return csv_get_raw_cell(index->scanner.input->data, index->starts[row], ends, column_index);
}

static inline csv_cell csv_index_get_cell(const csv_index *index, uint32_t row,
                                          uint32_t column_index) {
    return csv_unquote_cell(&index->layout->dialect,
                            csv_index_get_raw_cell(index, row, column_index));
}
