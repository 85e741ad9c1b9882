#include "formats/csv/csv_sample.h"

#include "base/memory.h"
#include "formats/csv/csv_null_marker.h"
#include "formats/csv/csv_number.h"
#include "text/trim.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

constexpr int MAX_SAMPLE_SIZE = 32 << 20;
constexpr int MAX_FREQUENCY_ROWS = 64;

/* Adds the row just scanned to the sample, unless it is blank or starts with the dialect's
 * `comment`. Returns true if it is blank. */
static bool add_row_unless_blank(csv_sample *sample, csv_sample_row row) {
    csv_scanner *scanner = &sample->scanner;
    row.next = scanner->position;
    row.count = (uint32_t)(scanner->count - row.first);
    row.extent = csv_get_row_extent(&sample->dialect, scanner->input->data, row.start,
                                    scanner->ends + row.first, row.count);
    char comment = sample->dialect.comment;
    if (row.extent == 0 || (comment && scanner->input->data[row.start] == comment)) {
        scanner->count = row.first;
        return row.extent == 0;
    }
    RESERVE(sample->rows, sample->capacity, sample->count + 1);
    sample->rows[sample->count++] = row;
    return false;
}

bool csv_sample_read(csv_sample *sample, split_reader *input, uint32_t max_rows) {
    csv_scanner *scanner = &sample->scanner;
    scanner->input = input;
    scanner->dialect = &sample->dialect;
    scanner->count = scanner->position = sample->count = 0;
    scanner->has_used_backslash_fallback = false;
    sample->status = CSV_SCANNED;
    bool is_blank = false;
    while (sample->count < max_rows && !(input->at_end && scanner->position == input->size) &&
           (scanner->position < MAX_SAMPLE_SIZE || sample->count < 2)) {
        csv_sample_row row = {scanner->position, .first = (uint32_t)scanner->count,
                              .follows_blank = is_blank};
        csv_scan_status status = csv_scan_row(scanner, false);
        if (status == CSV_NEEDS_MORE) {
            scanner->count = row.first;
            if (!split_reader_refill(input, 0))
                return false;
        } else if (status == CSV_SCANNED) {
            is_blank = add_row_unless_blank(sample, row);
        } else {
            sample->status = status;
            break;
        }
    }
    return true;
}

void csv_sample_free(csv_sample *sample) {
    free(sample->scanner.ends);
    free(sample->rows);
}

csv_cell csv_sample_get_cell(const csv_sample *sample, uint32_t row, uint32_t column_index) {
    return csv_unquote_cell(&sample->dialect, csv_sample_get_raw_cell(sample, row, column_index));
}

bool csv_sample_is_blank(const csv_sample *sample, uint32_t row, uint32_t column_index) {
    return trim_spaces(csv_sample_get_cell(sample, row, column_index).text).size == 0;
}

bool csv_sample_is_missing(const csv_sample *sample, uint32_t row, uint32_t column_index) {
    return csv_is_missing_number(&sample->dialect, csv_sample_get_cell(sample, row, column_index));
}

bool csv_sample_report_error(const csv_sample *sample, uint32_t row, const char *message) {
    const split_reader *input = sample->scanner.input;
    return split_reader_set_error(input, input->offset + sample->rows[row].start, "%s", message);
}

bool csv_sample_is_number(const csv_sample *sample, uint32_t row, uint32_t column_index) {
    slice text = csv_sample_get_cell(sample, row, column_index).text;
    double number;
    return csv_parse_number(text, '.', &number) ||
           (sample->dialect.separator == ';' && csv_parse_number(text, ',', &number));
}

bool csv_sample_is_job_output(const csv_sample *sample) {
    const char *path = sample->scanner.input->split->file.path, *slash = strrchr(path, '/');
    return fnmatch("part-[0-9][0-9][0-9][0-9][0-9]*", slash ? slash + 1 : path, 0) == 0;
}

uint32_t csv_sample_find_common_cell_count(const csv_sample *sample, uint32_t first,
                                           uint32_t min_count, uint32_t *frequency) {
    uint32_t common_count = 0, end = MIN_OF(sample->count, first + MAX_FREQUENCY_ROWS);
    *frequency = 0;
    for (uint32_t row = first; row < end; row++) {
        uint32_t count = sample->rows[row].count, match_count = 0;
        if (count < min_count || count == common_count)
            continue;
        for (uint32_t other = first; other < end; other++)
            match_count += sample->rows[other].count == count;
        if (match_count > *frequency || (match_count == *frequency && count > common_count)) {
            common_count = count;
            *frequency = match_count;
        }
    }
    return common_count;
}
