/* The scalar CSV scanner.
 *
 * A cell that starts with a quote extends to the next quote that is not doubled; only spaces may
 * follow before the separator or line end. In any other cell a quote is an ordinary byte. Lines end
 * in LF, CRLF or CR. A row with only empty cells and spaces is blank.
 *
 * A quoted cell on one line that is malformed under those rules may use backslash escapes instead.
 * That choice depends only on the text from the cell's start, so it is the same for all splits. */
#pragma once

#include "base/arena.h"
#include "formats/csv/csv.h"
#include "text/trim.h"

typedef enum csv_scan_status {
    CSV_SCANNED,
    CSV_NEEDS_MORE,
    CSV_UNCLOSED_QUOTE,
    CSV_TEXT_AFTER_QUOTE,
    CSV_CELL_TOO_LONG,
    CSV_ROW_TOO_WIDE,
} csv_scan_status;

/* Positions are relative to input->data. The owner frees `ends`. */
typedef struct csv_scanner {
    const split_reader *input;
    const csv_dialect *dialect;
    uint32_t position; /* the start of the next row */
    uint32_t *ends;    /* position of each scanned cell's separator or line end */
    size_t count;
    size_t capacity;
    bool has_used_backslash_fallback;
} csv_scanner;

/* Appends the cell ends of the next row, and advances `position`. On failure, `position` is
 * unchanged and `ends` includes the cells before the invalid cell. `in_quotes` means that
 * `position` is inside a quoted cell. A line that starts with the dialect's `comment` is one cell.
 */
csv_scan_status csv_scan_row(csv_scanner *scanner, bool in_quotes);

/* Sets the error for the row that just failed, whose cells start at `ends[first]`, and returns
 * false. */
bool csv_scan_report_error(const csv_scanner *scanner, size_t first, csv_scan_status status);

/* Returns cell `index`, with its quotes and padding, of the row at `start`. */
static inline slice csv_get_raw_cell(const char *text, uint32_t start, const uint32_t *ends,
                                     uint32_t index) {
    start = index ? ends[index - 1] + 1 : start;
    return (slice){text + start, ends[index] - start};
}

/* The position after the line end at `end`, which may be past the end of the text. */
static inline uint32_t csv_skip_line_end(const char *text, uint32_t end) {
    return end + 1 + (text[end] == '\r' && text[end + 1] == '\n');
}

typedef struct csv_cell {
    slice text; /* still escaped */
    bool quoted;
} csv_cell;

/* Strips the padding and outer quotes from a scanned cell. */
static inline csv_cell csv_unquote_cell(const csv_dialect *dialect, slice raw) {
    for (; dialect->padded && raw.size > 0 && raw.data[0] == ' '; raw.size--)
        raw.data++;
    if (raw.size == 0 || raw.data[0] != '"' || !dialect->quotes)
        return (csv_cell){raw, false};
    while (raw.data[raw.size - 1] == ' ')
        raw.size--;
    return (csv_cell){{raw.data + 1, raw.size - 2}, true};
}

static inline bool csv_is_nil(const csv_dialect *dialect, csv_cell cell) {
    return cell.text.size == 0 && (!cell.quoted || dialect->all_quoted);
}

static inline bool csv_is_blank(const csv_dialect *dialect, slice raw) {
    csv_cell cell = csv_unquote_cell(dialect, raw);
    return cell.quoted ? csv_is_nil(dialect, cell) : trim_spaces(cell.text).size == 0;
}

/* Returns a row's cell count without trailing blank cells. */
uint32_t csv_get_row_extent(const csv_dialect *dialect, const char *text, uint32_t start,
                            const uint32_t *ends, uint32_t count);

/* Resolves the escapes in a quoted cell's `text`, copying it to `arena` if needed. */
slice csv_unescape(const csv_dialect *dialect, slice text, byte_arena *arena);

/* Returns true if `text`, written unquoted, might read back as a different value. */
bool csv_needs_quotes(slice text, char separator);
