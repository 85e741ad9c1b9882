/* Tells data rows from the comments and repeated headers between them. The result depends only on
 * the row and the layout.
 *
 * A row that starts with # is data if it has the table's width and fits its numeric columns.
 * Otherwise it is a comment, except that a full-width row such as #3,4 is ambiguous. */
#pragma once

#include "formats/csv/csv_scanner.h"

typedef enum csv_row_kind {
    CSV_DATA_ROW,
    CSV_SKIPPED_ROW,
    CSV_AMBIGUOUS_ROW,
} csv_row_kind;

/* Returns true if `line` equals `header`, ignoring the byte-order mark of a concatenated file. */
bool csv_repeats_header(slice line, slice header);

/* `ends` has the `count` cell ends of the row at `start` in `text`. */
csv_row_kind csv_classify_row(const csv_layout *layout, const char *text, uint32_t start,
                              const uint32_t *ends, uint32_t count);

/* Sets the error for a CSV_AMBIGUOUS_ROW at position `start`, and returns false. */
bool csv_report_ambiguous_row(const split_reader *input, uint32_t start);

/* Returns true if `line` starts with # and then a space or another #. */
static inline bool csv_has_comment_prefix(const char *line) {
    return line[0] == '#' && (line[1] == ' ' || line[1] == '#');
}
