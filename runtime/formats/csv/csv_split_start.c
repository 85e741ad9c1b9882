/* A line either starts a row or continues a quoted cell. Such a cell is at most `multiline_limit`
 * bytes, so the split's first line starts a row if no quote precedes it within that distance.
 *
 * Otherwise the scan restarts at a line before the last quote, once assuming that the line is
 * inside quotes and once outside. The wrong assumption usually causes a syntax error at the first
 * quote. If both scans succeed and disagree, the scan restarts further back, and finally at the
 * first data row, where the state is known. */
#include "formats/csv/csv_split_start.h"

#include "formats/csv/csv_scanner.h"

#include <stdlib.h>
#include <string.h>

constexpr int LOOKBACK_GROWTH_FACTOR = 8;

constexpr uint64_t NO_OFFSET = UINT64_MAX;

typedef struct row_search {
    split_reader *input;
    csv_scanner scanner;
    csv_scan_status status; /* result of the last row scanned */
} row_search;

static uint64_t get_offset(const row_search *search) {
    return search->input->offset + search->scanner.position;
}

static bool refill_buffer(row_search *search) {
    uint32_t consumed_size = search->scanner.position;
    search->scanner.position = 0;
    return split_reader_refill(search->input, consumed_size);
}

/* Sets `*quote` to the offset of the last quote in [from, to), if there is one. */
static bool find_last_quote(split_reader *input, uint64_t from, uint64_t to, uint64_t *quote) {
    for (bool ok = split_reader_seek(input, from); ok;
         ok = split_reader_refill(input, input->size)) {
        const char *found = memrchr(input->data, '"', MIN_OF(input->size, to - input->offset));
        if (found)
            *quote = input->offset + (uint64_t)(found - input->data);
        if (input->at_end || input->offset + input->size >= to)
            return true;
    }
    return false;
}

/* Moves to the first position from `offset` on that follows a CR or LF, or to the file's end. */
static bool seek_line(split_reader *input, uint64_t offset) {
    for (bool ok = split_reader_seek(input, offset - 1); ok;
         ok = split_reader_refill(input, input->size)) {
        size_t i = 0;
        while (i < input->size && input->data[i] != '\n' && input->data[i] != '\r')
            i++;
        if (i < input->size || input->at_end) {
            split_reader_consume(input, MIN_OF(i + 1, input->size));
            return true;
        }
    }
    return false;
}

/* Skips the lines before both the next quote and `target`; each is a complete row. */
static void skip_unquoted_lines(row_search *search, uint64_t target) {
    const char *cursor = search->input->data + search->scanner.position;
    size_t size =
        MIN_OF(search->input->size - search->scanner.position, target - get_offset(search) - 1);
    const char *quote = memchr(cursor, '"', size);
    const char *line_feed = memrchr(cursor, '\n', quote ? (size_t)(quote - cursor) : size);
    if (line_feed)
        search->scanner.position += (uint32_t)(line_feed + 1 - cursor);
}

/* Scans from the line at the start of the buffer to the first row that starts at or after `target`.
 * Sets `*row` to that row's offset, or to NO_OFFSET after a syntax error. */
static bool scan_to_offset(row_search *search, uint64_t target, bool in_quotes, uint64_t *row) {
    const split_reader *input = search->input;
    search->scanner.position = 0;
    *row = NO_OFFSET;
    while (in_quotes || get_offset(search) < target) {
        if (!in_quotes && input->at_end && search->scanner.position == input->size)
            break;
        if (!in_quotes)
            skip_unquoted_lines(search, target);
        search->scanner.count = 0;
        search->status = csv_scan_row(&search->scanner, in_quotes);
        if (search->status == CSV_SCANNED)
            in_quotes = false;
        else if (search->status != CSV_NEEDS_MORE)
            return true;
        else if (!refill_buffer(search))
            return false;
    }
    *row = get_offset(search);
    return true;
}

static bool scan_from_body(row_search *search, uint64_t body, uint64_t target, uint64_t *row) {
    return split_reader_seek(search->input, body) && scan_to_offset(search, target, false, row) &&
           (*row != NO_OFFSET || csv_scan_report_error(&search->scanner, 0, search->status));
}

static bool resolve_row_start(row_search *search, uint64_t body, uint64_t quote, uint64_t target,
                              uint64_t *row) {
    for (uint64_t lookback = 1; lookback < quote - body; lookback *= LOOKBACK_GROWTH_FACTOR) {
        uint64_t outside, inside;
        if (!seek_line(search->input, quote - lookback))
            return false;
        uint64_t line = search->input->offset;
        if (line > quote)
            continue;
        if (!scan_to_offset(search, target, false, &outside) ||
            !split_reader_seek(search->input, line) ||
            !scan_to_offset(search, target, true, &inside))
            return false;
        *row = MIN_OF(outside, inside);
        if (*row == NO_OFFSET)
            break;
        if (outside == inside || MAX_OF(outside, inside) == NO_OFFSET)
            return true;
    }
    return scan_from_body(search, body, target, row);
}

bool csv_move_to_body(split_reader *input, uint64_t body) {
    while (input->offset + input->size < body && !input->at_end)
        if (!split_reader_refill(input, input->size))
            return false;
    if (body > input->offset)
        split_reader_consume(input, MIN_OF(body - input->offset, input->size));
    return true;
}

bool csv_move_to_first_row(split_reader *input, const csv_layout *layout) {
    uint64_t start = input->split->start, body = layout->body;
    if (start <= body)
        return csv_move_to_body(input, body);
    if (!split_reader_skip_partial_line(input))
        return false;
    uint64_t line = input->offset, quote = NO_OFFSET;
    if (!layout->dialect.quotes || line >= input->limit)
        return true;

    uint64_t max_lookback = MIN_OF((uint64_t)layout->dialect.multiline_limit + 1, line - body);
    if (!find_last_quote(input, line - max_lookback, line, &quote))
        return false;
    row_search search = {input, {.input = input, .dialect = &layout->dialect}, CSV_SCANNED};
    bool ok = quote == NO_OFFSET || resolve_row_start(&search, body, quote, line, &line);
    free(search.scanner.ends);
    return ok && split_reader_seek(input, line);
}
