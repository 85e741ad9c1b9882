#include "formats/csv/csv_row_filter.h"

#include "formats/csv/csv_null_marker.h"
#include "formats/csv/csv_number.h"

#include <string.h>

static bool fits_numeric_columns(const csv_layout *layout, const char *text, uint32_t start,
                                 const uint32_t *ends) {
    const csv_dialect *dialect = &layout->dialect;
    for (uint32_t i = 0; i < layout->width; i++) {
        csv_cell cell = csv_unquote_cell(dialect, csv_get_raw_cell(text, start, ends, i));
        double number;
        if (layout->columns[i].has_sampled_numbers && !csv_is_missing_number(dialect, cell) &&
            !csv_parse_any_number(cell.text, dialect->decimal, &number))
            return false;
    }
    return true;
}

/* Returns true for a cell such as #DIV/0!, #NAME? or #####. */
static bool is_spreadsheet_error(slice cell) {
    char last = cell.data[cell.size - 1];
    return !memchr(cell.data, ' ', cell.size) &&
           (last == '!' || last == '?' || (last == '#' && cell.size > 1));
}

bool csv_repeats_header(slice line, slice header) {
    uint32_t offset = line.size >= 3 && memcmp(line.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return header.size > 0 && line.size - offset == header.size &&
           memcmp(line.data + offset, header.data, header.size) == 0;
}

csv_row_kind csv_classify_row(const csv_layout *layout, const char *text, uint32_t start,
                              const uint32_t *ends, uint32_t count) {
    const char *line = text + start;
    if (csv_repeats_header((slice){line, ends[count - 1] - start}, layout->header_line) ||
        (layout->dialect.comment && line[0] == layout->dialect.comment))
        return CSV_SKIPPED_ROW;
    if (line[0] != '#' || layout->comment_rule == CSV_NO_COMMENTS)
        return CSV_DATA_ROW;
    bool has_prefix = csv_has_comment_prefix(line);
    if (!has_prefix && layout->comment_rule == CSV_SPACED_COMMENTS)
        return CSV_DATA_ROW;
    if (count < layout->width ||
        csv_get_row_extent(&layout->dialect, text, start, ends, count) > layout->width)
        return CSV_SKIPPED_ROW;
    if (fits_numeric_columns(layout, text, start, ends) ||
        is_spreadsheet_error(csv_get_raw_cell(text, start, ends, 0)))
        return CSV_DATA_ROW;
    return has_prefix ? CSV_SKIPPED_ROW : CSV_AMBIGUOUS_ROW;
}

bool csv_report_ambiguous_row(const split_reader *input, uint32_t start) {
    return split_reader_set_error(
        input, input->offset + start,
        "this row starts with # and has text in a column of numbers, so it may be a comment; "
        "pass comment = \"#\" to skip such lines, or comment = false if they are data");
}
