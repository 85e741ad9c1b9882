#include "formats/csv/csv_header.h"

#include "formats/csv/csv_column_pattern.h"
#include "formats/csv/csv_number.h"
#include "formats/csv/csv_row_filter.h"
#include "variant/packed_access.h"

#include <string.h>

constexpr int MAX_PREAMBLE_ROWS = 30;
constexpr int MIN_DATA_ROWS = 2; /* rows with numbers; a single one may be preamble */
constexpr int MAX_COMPARED_COLUMNS = 256;

typedef struct table_shape {
    uint32_t count;  /* most common cell count per row */
    uint32_t extent; /* maximum extent of the rows with that count */
} table_shape;

static table_shape detect_table_shape(const csv_sample *sample) {
    uint32_t frequency;
    table_shape shape = {csv_sample_find_common_cell_count(sample, 0, 2, &frequency), 1};
    if (frequency * 2 <= sample->count && sample->rows[sample->count - 1].count < 2)
        shape.count = sample->rows[0].count;
    for (uint32_t row = 0; row < sample->count; row++)
        if (sample->rows[row].count == shape.count)
            shape.extent = MAX_OF(shape.extent, sample->rows[row].extent);
    return shape;
}

typedef struct row_statistics {
    uint32_t filled_count;
    uint32_t number_count; /* numeric cells, except quoted ones above unquoted ones */
    uint32_t year_count;   /* those of `number_count` that look like years */
    uint32_t label_count;  /* text cells with only numbers below */
} row_statistics;

static bool is_quoted_as_text(const csv_sample *sample, uint32_t row, uint32_t column_index) {
    csv_cell cell = csv_sample_get_cell(sample, row, column_index);
    return cell.quoted && !memchr(cell.text.data, sample->dialect.separator, cell.text.size) &&
           (row + 1 == sample->count ||
            !csv_sample_get_cell(sample, row + 1, column_index).quoted ||
            csv_sample_is_job_output(sample));
}

static row_statistics compute_row_statistics(const csv_sample *sample, uint32_t row,
                                             uint32_t min_numbers_below) {
    row_statistics statistics = {};
    for (uint32_t column_index = 0; row < sample->count && column_index < sample->rows[row].extent;
         column_index++) {
        if (csv_sample_is_blank(sample, row, column_index))
            continue;
        statistics.filled_count++;
        if (!csv_sample_is_number(sample, row, column_index)) {
            statistics.label_count +=
                !csv_sample_is_missing(sample, row, column_index) &&
                csv_has_numbers_below(sample, row, column_index, min_numbers_below);
        } else if (!is_quoted_as_text(sample, row, column_index)) {
            statistics.number_count++;
            statistics.year_count +=
                csv_is_year(csv_sample_get_cell(sample, row, column_index).text);
        }
    }
    return statistics;
}

static bool labels_numeric_columns(const csv_sample *sample, uint32_t row) {
    row_statistics statistics = compute_row_statistics(sample, row, 1);
    return statistics.label_count > 0 && statistics.number_count == 0;
}

static bool starts_with_hash(const csv_sample *sample, uint32_t row) {
    return row < sample->count && sample->scanner.input->data[sample->rows[row].start] == '#';
}

static bool is_comment(const csv_sample *sample, uint32_t row, table_shape shape) {
    if (!starts_with_hash(sample, row))
        return false;
    if (shape.extent == 1)
        return sample->scanner.input->data[sample->rows[row].start + 1] == ' ';
    return sample->rows[row].count != shape.count || sample->rows[row].extent == 1 ||
           (csv_sample_get_raw_cell(sample, row, 0).data[1] == ' ' &&
            (starts_with_hash(sample, row + 1) || labels_numeric_columns(sample, row + 1)));
}

static bool may_be_preamble(const csv_sample *sample, uint32_t row, table_shape shape) {
    const csv_sample_row *entry = &sample->rows[row];
    if (shape.extent == 1)
        return row + 2 < sample->count && entry[1].follows_blank && !entry[2].follows_blank &&
               !is_comment(sample, row + 1, shape) && labels_numeric_columns(sample, row + 1);
    return entry->extent == 1 || (entry->count < shape.extent && entry->extent < shape.extent);
}

static bool starts_section(const csv_sample *sample, uint32_t row) {
    return sample->rows[row].follows_blank &&
           (row + 1 == sample->count || !sample->rows[row + 1].follows_blank);
}

/* Returns true if the rows above `header`, none of which has the table's shape, are certainly
 * preamble. */
static bool is_preamble_certain(const csv_sample *sample, uint32_t header, table_shape shape) {
    bool only_comments = true, only_single_cells = true;
    for (uint32_t row = 0; row < header; row++) {
        bool comment = is_comment(sample, row, shape);
        only_comments &= comment;
        only_single_cells &= comment || sample->rows[row].extent == 1;
    }
    return only_comments || labels_numeric_columns(sample, header) ||
           (starts_section(sample, header) &&
            (only_single_cells || compute_row_statistics(sample, header, 1).number_count == 0));
}

static bool report_ambiguous_preamble(const csv_sample *sample, table_shape shape) {
    if (sample->rows[0].count >= shape.extent)
        return csv_sample_report_error(
            sample, 0,
            "this row fills only its first cell, so it may be a title, or a header "
            "with unnamed columns; pass skip with the number of lines above the "
            "header, which is 0 if this is it");
    return csv_sample_report_error(
        sample, 0,
        "this row has fewer cells than those below, so it may be a title or the "
        "header; pass skip with the number of lines above the header, or the right "
        "separator");
}

static uint32_t count_compared_columns(const csv_sample *sample, uint32_t row) {
    return row < sample->count ? MIN_OF(sample->rows[row].extent, MAX_COMPARED_COLUMNS) : 0;
}

static uint32_t count_pattern_matches(const csv_sample *sample, uint32_t row,
                                      csv_pattern_match match) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < count_compared_columns(sample, row); i++)
        count += csv_match_column_pattern(sample, row, i) == match;
    return count;
}

/* Returns true if all cells of `row` recur in their columns, or half of them recur repeatedly. */
static bool recurs_as_data(const csv_sample *sample, uint32_t row) {
    uint32_t filled_count = 0, recurring_count = 0, frequent_count = 0;
    for (uint32_t i = 0; i < count_compared_columns(sample, row); i++) {
        if (csv_sample_is_blank(sample, row, i))
            continue;
        uint32_t count = csv_count_recurrences(sample, row, i);
        filled_count++;
        recurring_count += count > 0;
        frequent_count += count > 1;
    }
    return recurring_count > 0 &&
           (recurring_count == filled_count || 2 * frequent_count >= filled_count);
}

static bool is_integer_cell(const csv_sample *sample, uint32_t row, uint32_t column_index,
                            uint32_t expected) {
    double number;
    return csv_parse_number(csv_sample_get_cell(sample, row, column_index).text, '.', &number) &&
           number == expected;
}

/* Returns true for `,0,1,2`, which pandas writes above its index and unnamed columns. */
static bool is_positional_header(const csv_sample *sample, uint32_t row) {
    for (uint32_t i = 1; i < sample->rows[row].extent; i++)
        if (!is_integer_cell(sample, row, i, i - 1))
            return false;
    for (uint32_t other = row; other < sample->count; other++)
        if (csv_sample_is_blank(sample, other, 0) != (other == row))
            return false;
    return true;
}

/* Returns true if `row` has a null marker or an empty cell above numbers. An empty first cell is
 * exempt, since pandas and R write one above their index. */
static bool has_missing_number(const csv_sample *sample, uint32_t row) {
    uint32_t end = MIN_OF(sample->rows[row].count, MAX_COMPARED_COLUMNS);
    for (uint32_t i = csv_sample_is_blank(sample, row, 0) ? 1 : 0; i < end; i++)
        if (csv_sample_is_missing(sample, row, i) && csv_has_numbers_below(sample, row, i, 1))
            return true;
    return false;
}

static bool check_not_data(const csv_sample *sample, csv_header *header) {
    uint32_t row = header->row;
    row_statistics statistics = compute_row_statistics(sample, row, 1);
    header->is_confirmed = statistics.label_count > 0 || is_positional_header(sample, row);
    if (header->is_confirmed)
        return true;
    header->is_confirmed = count_pattern_matches(sample, row, CSV_BREAKS_PATTERN) > 0;
    const char *reason = nullptr;
    if (statistics.number_count == statistics.filled_count ||
        statistics.number_count > statistics.year_count)
        reason = "has numbers";
    else if (!header->is_confirmed && count_pattern_matches(sample, row, CSV_FITS_PATTERN) > 0)
        reason = "has the same form as the rows below";
    else if (!header->is_confirmed && recurs_as_data(sample, row))
        reason = "has values that recur in the rows below";
    else if (!header->is_confirmed && has_missing_number(sample, row))
        reason = "has a missing value above numbers";
    const split_reader *input = sample->scanner.input;
    return !reason ||
           split_reader_set_error(input, input->offset + sample->rows[row].start,
                                  "this row %s, so it may not be a header; pass header = false "
                                  "or columns = {...} if it is data, or header = true",
                                  reason);
}

static bool has_empty_cell_below(const csv_sample *sample, uint32_t row, uint32_t column_index) {
    while (++row < sample->count)
        if (csv_sample_is_blank(sample, row, column_index))
            return true;
    return false;
}

/* Returns true if the row below `header` is empty above a column of ids, and has a subheading: a
 * cell that never recurs below, and that follows an equal cell or an unnamed column's header. */
static bool has_subheadings(const csv_sample *sample, uint32_t header) {
    uint32_t row = header + 1;
    if (!csv_sample_is_blank(sample, row, 0) || !csv_has_numbers_below(sample, row, 0, 2) ||
        has_empty_cell_below(sample, row, 0))
        return false;
    for (uint32_t i = 1; i < count_compared_columns(sample, row); i++) {
        bool is_repeated = packed_compare_bytes(csv_sample_get_cell(sample, row, i).text,
                                                csv_sample_get_cell(sample, row, i - 1).text) == 0;
        if (!csv_sample_is_missing(sample, row, i) &&
            (is_repeated || csv_sample_is_blank(sample, header, i) ||
             csv_match_column_pattern(sample, row, i) == CSV_BREAKS_PATTERN) &&
            csv_count_recurrences(sample, row, i) == 0)
            return true;
    }
    return false;
}

/* Returns true if two cells of `row` are unlike their columns, or one is a unit above numbers. */
static bool has_units(const csv_sample *sample, uint32_t row) {
    uint32_t mismatch_count = 0;
    for (uint32_t i = 0; i < count_compared_columns(sample, row); i++) {
        if (csv_sample_is_missing(sample, row, i) || csv_sample_is_number(sample, row, i))
            continue;
        bool is_label = csv_has_numbers_below(sample, row, i, 1);
        if (is_label && csv_is_unit(csv_sample_get_cell(sample, row, i).text))
            return true;
        mismatch_count +=
            row + MIN_DATA_ROWS < sample->count &&
            (is_label || csv_match_column_pattern(sample, row, i) == CSV_BREAKS_PATTERN) &&
            csv_count_recurrences(sample, row, i) == 0;
    }
    return mismatch_count >= 2;
}

static bool check_next_row(const csv_sample *sample, uint32_t header) {
    uint32_t row = header + 1;
    row_statistics next_row = compute_row_statistics(sample, row, MIN_DATA_ROWS);
    if (row == sample->count || next_row.number_count > 0 || csv_sample_is_job_output(sample))
        return true;
    row_statistics header_row = compute_row_statistics(sample, header, 1);
    if (starts_with_hash(sample, header) && !starts_with_hash(sample, row) &&
        header_row.label_count == 0 &&
        (next_row.label_count > 0 ||
         (csv_has_comment_prefix(csv_sample_get_line(sample, header).data) &&
          count_pattern_matches(sample, header, CSV_BREAKS_PATTERN) == 0)))
        return csv_sample_report_error(
            sample, header,
            "this row may be a comment or the header; pass comment = \"#\" if "
            "it is a comment, or skip with the number of lines above the "
            "header, even if that is 0");
    if (next_row.label_count > 0 && (header_row.filled_count + 1 < next_row.filled_count ||
                                     (header_row.filled_count < next_row.filled_count &&
                                      !csv_sample_is_blank(sample, header, 0))))
        return csv_sample_report_error(
            sample, header,
            "the header seems to take two rows; pass skip with the number of lines "
            "above the row of column names, even if that is 0");
    bool has_only_labels = next_row.label_count > 0 &&
                           next_row.label_count == next_row.filled_count &&
                           next_row.filled_count < header_row.filled_count;
    return !(has_only_labels || has_subheadings(sample, header) ||
             (has_units(sample, row) &&
              count_pattern_matches(sample, row, CSV_FITS_PATTERN) == 0)) ||
           csv_sample_report_error(
               sample, row,
               "this row seems to hold units or a second header, not data; pass "
               "columns = {...} and skip with the number of lines above the data, or "
               "skip = 0 if it is data");
}

/* Returns true if `row` has no number and no numeric code such as 02134. */
static bool has_only_words(const csv_sample *sample, uint32_t row) {
    for (uint32_t column_index = 0; column_index < sample->rows[row].extent; column_index++) {
        double number;
        if (csv_sample_is_number(sample, row, column_index) ||
            csv_parse_any_number(csv_sample_get_cell(sample, row, column_index).text, '.', &number))
            return false;
    }
    return true;
}

/* Preamble rows may have the table's width and resemble a small table, so a later row before the
 * data may be the real header. Fails if such a row meets two of three conditions: it follows a
 * blank line, is wider than all rows above, or has text cells above numeric columns. */
static bool check_no_later_header(const csv_sample *sample, uint32_t header) {
    uint32_t max_extent = 0, data_rows = 0,
             end = MIN_OF(sample->count - 1, header + MAX_PREAMBLE_ROWS);
    for (uint32_t row = header + 1; row < end && data_rows < MIN_DATA_ROWS; row++) {
        max_extent = MAX_OF(max_extent, sample->rows[row - 1].extent);
        if (!has_only_words(sample, row)) {
            data_rows++;
            continue;
        }
        row_statistics statistics = compute_row_statistics(sample, row, 1);
        int evidence_count = starts_section(sample, row) + (statistics.filled_count > max_extent) +
                             (statistics.label_count > 0);
        if (evidence_count >= 2)
            return csv_sample_report_error(
                sample, row,
                "this row may be the header, with titles above it; pass skip with "
                "the number of lines above the header, even if that is 0");
    }
    return true;
}

/* Returns true if each row below `header` starts with an extra cell that names it, as R writes: a
 * distinct label, or the row's number. */
static bool has_row_names(const csv_sample *sample, const csv_options *options, uint32_t header) {
    uint32_t first = header + 1, count = sample->rows[header].count, extent = 0;
    if (first == sample->count || options->width || sample->rows[header].extent != count ||
        starts_with_hash(sample, header))
        return false;
    bool are_numbered = true, are_labelled = true;
    for (uint32_t row = first; row < sample->count; row++) {
        if (sample->rows[row].count != count + 1 || csv_sample_is_blank(sample, row, 0))
            return false;
        extent = MAX_OF(extent, sample->rows[row].extent);
        are_numbered &= is_integer_cell(sample, row, 0, row - header);
        are_labelled = are_labelled && (csv_sample_get_cell(sample, row, 0).quoted ||
                                        !csv_sample_is_number(sample, row, 0));
    }
    for (uint32_t row = first; !are_numbered && row < MIN_OF(sample->count, MAX_PREAMBLE_ROWS);
         row++)
        are_labelled = are_labelled && csv_count_recurrences(sample, row, 0) == 0;
    if (extent <= count || !(are_numbered || are_labelled))
        return false;
    /* Otherwise the first row may be a title, and the next the header. */
    row_statistics next_row = compute_row_statistics(sample, first, 1);
    return options->exact_skip || are_numbered ||
           (next_row.label_count == 0 && next_row.number_count > next_row.year_count &&
            !sample->rows[first].follows_blank);
}

bool csv_find_header(const csv_sample *sample, const csv_options *options, csv_header *header) {
    *header = (csv_header){.has_row_names = has_row_names(sample, options, 0)};
    if (options->exact_skip || header->has_row_names)
        return true;
    table_shape shape = detect_table_shape(sample);
    uint32_t row = 0, last = MIN_OF(sample->count - 1, MAX_PREAMBLE_ROWS);
    for (uint32_t preamble_count = 0; row < sample->count - 1; row++) {
        if (is_comment(sample, row, shape))
            continue;
        if (row > 0 && preamble_count == 0 && has_row_names(sample, options, row)) {
            *header = (csv_header){row, .has_row_names = true};
            return true;
        }
        if (preamble_count++ >= last || !may_be_preamble(sample, row, shape))
            break;
    }
    header->row = row;
    return row == 0 || is_preamble_certain(sample, row, shape) ||
           report_ambiguous_preamble(sample, shape);
}

bool csv_check_header(const csv_sample *sample, const csv_options *options, csv_header *header) {
    header->is_declared = options->exact_skip || options->has_header;
    header->is_confirmed = header->has_row_names;
    if (options->exact_skip || header->has_row_names)
        return true;
    return (options->has_header || check_not_data(sample, header)) &&
           check_next_row(sample, header->row) && check_no_later_header(sample, header->row);
}
