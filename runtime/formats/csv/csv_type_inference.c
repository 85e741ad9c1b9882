#include "formats/csv/csv_type_inference.h"

#include "formats/csv/csv_null_marker.h"
#include "formats/csv/csv_number.h"
#include "text/number.h"
#include "text/trim.h"

#include <string.h>

/* With this many more text cells than numbers, a column is text, and has no stray cell to report.
 */
constexpr int MAX_TEXT_SURPLUS = 4;
constexpr int NUMBER_RUN_SIZE = 32;

/* Returns true if every non-empty data cell is quoted, and some quotes are unnecessary. */
static bool are_all_cells_quoted(const csv_sample *sample, uint32_t body) {
    bool has_unnecessary_quotes = false;
    for (uint32_t row = body > 0 ? body - 1 : 0; row < sample->count; row++) {
        for (uint32_t column_index = 0; column_index < sample->rows[row].extent; column_index++) {
            csv_cell cell = csv_sample_get_cell(sample, row, column_index);
            if (!cell.quoted && cell.text.size > 0 && row >= body)
                return false;
            has_unnecessary_quotes =
                has_unnecessary_quotes ||
                (cell.quoted && !csv_needs_quotes(cell.text, sample->dialect.separator));
        }
    }
    return has_unnecessary_quotes;
}

static bool add_if_number(csv_type_evidence *evidence, const csv_dialect *dialect, csv_cell cell) {
    double number;
    bool has_separator = false;
    if (!number_parse_short(&cell.text, 1, dialect->decimal, &number)) {
        bool has_group_commas =
            dialect->decimal == '.' && memchr(cell.text.data, ',', cell.text.size);
        if ((has_group_commas && cell.quoted && dialect->quotes_imply_text) ||
            !csv_parse_number(cell.text, dialect->decimal, &number))
            return false;
        has_separator = has_group_commas && dialect->separator == ',';
        evidence->has_group_commas |= has_group_commas;
        evidence->code_count += csv_number_may_be_code(cell.text, dialect->decimal);
    }
    evidence->number_count++;
    evidence->has_unquoted_number |= !cell.quoted;
    evidence->has_needlessly_quoted_number |= cell.quoted && !has_separator;
    return true;
}

bool csv_type_evidence_add(csv_type_evidence *evidence, const csv_dialect *dialect,
                           const split_reader *input, csv_cell cell) {
    if (csv_is_missing_number(dialect, cell) || add_if_number(evidence, dialect, cell))
        return true;
    if (evidence->text_count++ == 0) {
        evidence->first_text_offset = input->offset + (uint64_t)(cell.text.data - input->data);
        evidence->first_text_size = (uint8_t)MIN_OF(cell.text.size, CSV_MAX_STRAY_CELL_SIZE);
        memcpy(evidence->first_text, cell.text.data, evidence->first_text_size);
    }
    return evidence->text_count < evidence->number_count + MAX_TEXT_SURPLUS;
}

/* Unless the file quotes all cells, a column whose numbers are all quoted without need is text. */
csv_type csv_type_evidence_get_type(const csv_type_evidence *evidence, const csv_dialect *dialect) {
    if (evidence->text_count + evidence->number_count == 0)
        return CSV_EMPTY;
    bool is_quoted_text = !evidence->has_unquoted_number &&
                          evidence->has_needlessly_quoted_number && !dialect->all_quoted &&
                          dialect->decimal != dialect->separator;
    return evidence->text_count > 0 || is_quoted_text ||
                   evidence->code_count == evidence->number_count
               ? CSV_TEXT
               : CSV_NUMBER;
}

/* Returns the number of rows from `row` on whose cells are short unquoted numbers. This is the
 * vectorised equivalent of add_if_number. */
static uint32_t count_short_numbers(const csv_sample *sample, uint32_t row, uint32_t column_index,
                                    char decimal) {
    slice cells[NUMBER_RUN_SIZE];
    double numbers[NUMBER_RUN_SIZE];
    uint32_t count = MIN_OF(sample->count - row, NUMBER_RUN_SIZE);
    for (uint32_t i = 0; i < count; i++)
        cells[i] = csv_sample_get_raw_cell(sample, row + i, column_index);
    return count ? number_parse_short(cells, count, decimal, numbers) : 0;
}

static csv_type infer_column_type(const csv_sample *sample, uint32_t body, uint32_t column_index,
                                  char decimal, csv_type_evidence *evidence) {
    csv_dialect dialect = sample->dialect;
    dialect.decimal = decimal;
    *evidence = (csv_type_evidence){};
    uint32_t row = body;
    for (uint32_t count = NUMBER_RUN_SIZE; count == NUMBER_RUN_SIZE && !dialect.null_markers.data;
         row += count)
        count = count_short_numbers(sample, row, column_index, decimal);
    evidence->number_count = row - body;
    evidence->has_unquoted_number = row > body;
    for (; row < sample->count; row++)
        if (!csv_type_evidence_add(evidence, &dialect, sample->scanner.input,
                                   csv_sample_get_cell(sample, row, column_index)))
            break;
    return csv_type_evidence_get_type(evidence, &dialect);
}

/* Evidence for one decimal mark, from the columns that are numeric under that mark. */
typedef struct mark_evidence {
    uint32_t unambiguous_count; /* cells in which the mark cannot be a thousands separator */
    slice unambiguous_example;  /* the first such cell */
    slice ambiguous_example;    /* the first cell in which it can be either */
} mark_evidence;

static mark_evidence collect_mark_evidence(const csv_sample *sample, uint32_t body, uint32_t width,
                                           char mark) {
    mark_evidence evidence = {};
    for (uint32_t column_index = 0; column_index < width; column_index++) {
        csv_type_evidence values;
        if (infer_column_type(sample, body, column_index, mark, &values) != CSV_NUMBER)
            continue;
        for (uint32_t row = body; row < sample->count; row++) {
            slice text = csv_sample_get_cell(sample, row, column_index).text;
            bool has_mark = memchr(text.data, mark, text.size);
            if (!has_mark && !(values.has_group_commas && memchr(text.data, ',', text.size)))
                continue;
            bool is_unambiguous = !csv_number_is_ambiguous(text);
            if ((!has_mark && !is_unambiguous) || csv_sample_is_missing(sample, row, column_index))
                continue;
            slice *first =
                is_unambiguous ? &evidence.unambiguous_example : &evidence.ambiguous_example;
            *first = first->data ? *first : text;
            evidence.unambiguous_count += is_unambiguous;
        }
    }
    return evidence;
}

static bool report_ambiguous_mark(const csv_sample *sample, slice cell, const char *other_meaning) {
    const split_reader *input = sample->scanner.input;
    return split_reader_set_error(
        input, input->offset + (uint64_t)(cell.data - input->data),
        "the mark in %.*s may start decimals or %s; pass decimal = \",\" or "
        "decimal = \".\" to say which mark starts decimals",
        (int)cell.size, cell.data, other_meaning);
}

/* In a tab- or pipe-separated file, a comma is as likely to separate list items as to be a decimal
 * mark, and 1,234 has two readings. */
static bool check_no_decimal_commas(const csv_sample *sample, uint32_t body, uint32_t width) {
    mark_evidence comma = collect_mark_evidence(sample, body, width, ',');
    if (comma.unambiguous_count == 0 && !comma.ambiguous_example.data)
        return true;
    mark_evidence point = collect_mark_evidence(sample, body, width, '.');
    return point.unambiguous_count > 0 ||
           (comma.unambiguous_count > 0
                ? report_ambiguous_mark(sample, comma.unambiguous_example, "separate two numbers")
                : report_ambiguous_mark(sample, comma.ambiguous_example, "group thousands"));
}

static bool choose_decimal(csv_sample *sample, uint32_t body, uint32_t width) {
    if (sample->dialect.separator != ';')
        return sample->dialect.separator == ',' || check_no_decimal_commas(sample, body, width);
    mark_evidence comma = collect_mark_evidence(sample, body, width, ',');
    mark_evidence point = collect_mark_evidence(sample, body, width, '.');
    sample->dialect.decimal =
        comma.unambiguous_count > 0 && comma.unambiguous_count >= point.unambiguous_count ? ','
                                                                                          : '.';
    slice ambiguous_example =
        comma.ambiguous_example.data ? comma.ambiguous_example : point.ambiguous_example;
    return comma.unambiguous_count > 0 || point.unambiguous_count > 0 || !ambiguous_example.data ||
           report_ambiguous_mark(sample, ambiguous_example, "group thousands");
}

bool csv_infer_types(csv_sample *sample, uint32_t body, char decimal, csv_column *columns,
                     csv_type_evidence *evidence, uint32_t width) {
    csv_dialect *dialect = &sample->dialect;
    dialect->all_quoted = are_all_cells_quoted(sample, body);
    dialect->quotes_imply_text = !dialect->all_quoted && csv_sample_is_job_output(sample);
    dialect->decimal = (char)(decimal ? decimal : '.');
    if (!decimal && !choose_decimal(sample, body, width))
        return false;
    bool has_group_commas = false;
    for (uint32_t i = 0; i < width; i++) {
        columns[i].type = infer_column_type(sample, body, i, dialect->decimal, &evidence[i]);
        has_group_commas |= evidence[i].has_group_commas;
    }
    /* Next to a column of 12,5 or 1,25, the comma in 1,234 is no thousands separator. */
    bool has_decimal_commas =
        has_group_commas && !decimal &&
        collect_mark_evidence(sample, body, width, ',').unambiguous_count > 0 &&
        collect_mark_evidence(sample, body, width, '.').unambiguous_count == 0;
    for (uint32_t i = 0; i < width; i++) {
        if (has_decimal_commas && evidence[i].has_group_commas)
            columns[i].type = CSV_TEXT;
        columns[i].has_sampled_numbers = columns[i].type == CSV_NUMBER;
    }
    return true;
}
