#include "formats/csv/csv_index.h"

#include "base/memory.h"
#include "formats/csv/csv_row_filter.h"

constexpr int MAX_BATCH_CELLS = 1 << 16;

static bool report_cell_count_mismatch(const csv_index *index, uint32_t start, uint32_t count) {
    const csv_layout *layout = index->layout;
    const split_reader *input = index->scanner.input;
    uint64_t offset = input->offset + start;
    if (count > layout->width)
        return split_reader_set_error(
            input, offset,
            "this row has %u cells, but the table ends at column %u; put quotes "
            "around a cell that holds the separator, or pass separator or skip "
            "if the table was misread",
            count, layout->width);
    slice name = layout->columns[count].name;
    return split_reader_set_error(
        input, offset,
        "this row has %u of the table's %u cells, and ends before column %u%s%.*s%s"
        "; add a separator for each empty cell, or remove the line",
        count, layout->width, count + 1, name.size ? " (" : "", (int)name.size, name.data,
        name.size ? ")" : "");
}

typedef enum row_result {
    ROW_CONSUMED, /* added or skipped */
    ROW_NEEDS_MORE,
    ROW_WRONG_WIDTH,
    ROW_AMBIGUOUS,
} row_result;

/* Returns true if the buffer has anything but blank lines from position `start` on. */
static bool has_content_from(csv_index *index, uint32_t start) {
    const split_reader *input = index->scanner.input;
    if (input->offset + start < index->content_offset)
        return true;
    for (size_t i = start; i < input->size; i++) {
        char byte = input->data[i];
        if (byte != '\n' && byte != '\r' && byte != ' ' &&
            byte != index->layout->dialect.separator) {
            index->content_offset = input->offset + i;
            return true;
        }
    }
    return false;
}

/* Adds the row just scanned to the index, if it is a data row. */
static row_result add_row(csv_index *index, uint32_t start) {
    csv_scanner *scanner = &index->scanner;
    const csv_layout *layout = index->layout;
    const split_reader *input = scanner->input;
    size_t first = (size_t)index->row_count * layout->stride;
    const uint32_t *ends = scanner->ends + first;
    uint32_t count = (uint32_t)(scanner->count - first);
    csv_row_kind kind = csv_classify_row(layout, input->data, start, ends, count);
    if (kind == CSV_AMBIGUOUS_ROW)
        return ROW_AMBIGUOUS;
    if (kind == CSV_DATA_ROW) {
        uint32_t extent = csv_get_row_extent(&layout->dialect, input->data, start, ends, count);
        if (extent > 0 && (count < layout->width || extent > layout->width))
            return ROW_WRONG_WIDTH;
        bool may_be_empty_cell = extent == 0 && layout->keeps_blank_rows && count == 1;
        if (extent > 0 || (may_be_empty_cell && has_content_from(index, start)))
            index->starts[index->row_count++] = start;
        else if (may_be_empty_cell && !input->at_end)
            return ROW_NEEDS_MORE;
        else if (may_be_empty_cell)
            scanner->position = (uint32_t)input->size;
    }
    scanner->count = (size_t)index->row_count * layout->stride;
    return ROW_CONSUMED;
}

static bool scan_rows(csv_index *index, uint32_t max_rows, uint32_t stop) {
    csv_scanner *scanner = &index->scanner;
    RESERVE(scanner->ends, scanner->capacity, (size_t)max_rows * index->layout->stride);
    scanner->count = index->row_count = 0;
    index->is_plain = index->has_no_escapes = index->is_ascii = false;
    while (index->row_count < max_rows && scanner->position < stop) {
        uint32_t start = scanner->position;
        csv_scan_status status = csv_scan_row(scanner, false);
        if (status != CSV_SCANNED)
            return index->row_count > 0 || status == CSV_NEEDS_MORE ||
                   csv_scan_report_error(scanner, 0, status);
        row_result result = add_row(index, start);
        if (result == ROW_CONSUMED)
            continue;
        scanner->position = start;
        if (index->row_count > 0 || result == ROW_NEEDS_MORE)
            break;
        return result == ROW_AMBIGUOUS
                   ? csv_report_ambiguous_row(scanner->input, start)
                   : report_cell_count_mismatch(index, start, (uint32_t)scanner->count);
    }
    return true;
}

static bool index_buffered_rows(csv_index *index) {
    const split_reader *input = index->scanner.input;
    uint32_t max_rows = MAX_OF(MIN_OF(MAX_BATCH_CELLS / index->layout->stride, BATCH_ROWS), 1);
    uint32_t stop = (uint32_t)MIN_OF(input->limit - input->offset, input->size);
    return csv_index_regular_rows(index, max_rows, stop) || scan_rows(index, max_rows, stop);
}

static bool is_split_done(const csv_index *index) {
    const split_reader *input = index->scanner.input;
    uint32_t position = index->scanner.position;
    return input->offset + position >= input->limit || (input->at_end && position == input->size);
}

void csv_index_start(csv_index *index, const split_reader *input, const csv_layout *layout) {
    index->layout = layout;
    index->scanner.input = input;
    index->scanner.dialect = &layout->dialect;
    index->scanner.position = 0;
    index->content_offset = 0;
}

bool csv_index_next_rows(csv_index *index, split_reader *input) {
    index->row_count = 0;
    while (!is_split_done(index)) {
        if (!index_buffered_rows(index))
            return false;
        if (index->row_count > 0 || is_split_done(index))
            break;
        if (!split_reader_refill(input, index->scanner.position))
            return false;
        index->scanner.position = 0;
    }
    return true;
}
