/* Detects a CSV file's layout: preamble, separator, header and column types. */
#include "formats/csv/csv.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/csv/csv_header.h"
#include "formats/csv/csv_index.h"
#include "formats/csv/csv_row_filter.h"
#include "formats/csv/csv_split_start.h"
#include "formats/csv/csv_type_inference.h"
#include "text/value_printer.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

constexpr int EXTRA_SAMPLE_ROWS = 100;
constexpr int MULTILINE_LIMIT_FACTOR = 4;

struct csv_detector {
    csv_options options;
    csv_sample sample;
    csv_layout layout;
    csv_header header;
    bool has_unsampled_rows;
    csv_column *columns;
    size_t column_capacity;
    csv_type_evidence *evidence; /* for each column */
    size_t evidence_capacity;
    byte_arena names;
    uint64_t scanned_size; /* by csv_detector_infer_empty_columns, in all files */
};

csv_detector *csv_detector_create(const csv_options *options) {
    csv_detector *detector = NEW(csv_detector);
    detector->options = *options;
    return detector;
}

void csv_detector_destroy(csv_detector *detector) {
    csv_sample_free(&detector->sample);
    arena_free(&detector->names);
    free(detector->columns);
    free(detector->evidence);
    free(detector);
}

/* Buffers the first line with its complete line end, and sets `*size` to its length. */
static bool measure_line(split_reader *input, size_t *size) {
    for (*size = 0;;) {
        while (*size < input->size && input->data[*size] != '\n' && input->data[*size] != '\r')
            ++*size;
        if (input->at_end || *size + 1 < input->size)
            return true;
        if (!split_reader_refill(input, 0))
            return false;
    }
}

static void consume_line(split_reader *input, size_t size) {
    split_reader_consume(input,
                         MIN_OF(csv_skip_line_end(input->data, (uint32_t)size), input->size));
}

/* In UTF-16, each ASCII character of the first line, and its line end, comes with a zero byte. */
static bool check_not_utf16(split_reader *input) {
    size_t size, zero_count = 0;
    if (!measure_line(input, &size))
        return false;
    const char *text = input->data;
    size_t end = MIN_OF(size + 2, input->size);
    for (size_t i = 0; i < end; i++)
        zero_count += text[i] == '\0';
    if (zero_count < 2)
        return true;
    bool is_big_endian = size < input->size ? size % 2 == 1 && !text[size - 1] : !text[size - 2];
    bool is_little_endian = size % 2 == 0 && !text[end - 1];
    return !(is_big_endian || is_little_endian) ||
           error_set(ERROR_INPUT,
                     "%s seems to be UTF-16 with no byte-order mark; read it with the option "
                     "encoding = \"UTF-16%s\"",
                     input->split->file.path, is_big_endian ? "BE" : "LE");
}

/* Skips `options->skip` lines or, without that option, Excel's separator hint line, such as
 * `sep=;`. */
static bool skip_preamble(const csv_options *options, split_reader *input, char *separator) {
    static const char HINT[] = "sep=";
    size_t size;
    for (uint32_t line = 0; line < options->skip && !(input->at_end && !input->size); line++) {
        if (!measure_line(input, &size))
            return false;
        consume_line(input, size);
    }
    if (options->exact_skip)
        return true;
    if (!measure_line(input, &size))
        return false;
    if (size == strlen(HINT) + 1 && strncasecmp(input->data, HINT, strlen(HINT)) == 0 &&
        input->data[size - 1] != '"') {
        if (!*separator)
            *separator = input->data[size - 1];
        consume_line(input, size);
    }
    return true;
}

/* Excludes trailing columns with neither a name nor a value, which trailing separators produce. */
static uint32_t count_columns(const csv_detector *detector, const csv_sample *sample) {
    uint32_t first = detector->header.row;
    if (detector->options.width)
        return detector->options.width;
    if (detector->options.no_header || detector->header.has_row_names)
        return sample->rows[first].count + detector->header.has_row_names;
    uint32_t extent = 0;
    for (uint32_t row = first; row < sample->count; row++)
        extent = MAX_OF(extent, sample->rows[row].extent);
    return MIN_OF(extent, sample->rows[first].count);
}

static uint32_t choose_multiline_limit(const csv_detector *detector) {
    uint32_t limit = detector->options.multiline_limit;
    if (limit)
        return limit;
    const csv_sample *sample = &detector->sample;
    for (uint32_t row = 0; row < sample->count; row++)
        limit = MAX_OF(limit, sample->rows[row].next - sample->rows[row].start);
    return MAX_OF(MIN_OF(limit * MULTILINE_LIMIT_FACTOR, SPLIT_READER_MAX_RECORD_SIZE),
                  CSV_DEFAULT_MULTILINE_LIMIT);
}

static uint32_t get_body_row(const csv_detector *detector) {
    return detector->header.row + !detector->options.no_header;
}

static slice copy_text(csv_detector *detector, slice text) {
    char *copy = arena_allocate(&detector->names, text.size + 1);
    return (slice){memcpy(copy, text.data, text.size), text.size};
}

static slice get_column_name(csv_detector *detector, uint32_t column_index) {
    const csv_header *header = &detector->header;
    if (detector->options.no_header || column_index < header->has_row_names)
        return (slice){"", 0};
    const csv_sample *sample = &detector->sample;
    csv_cell cell = csv_sample_get_cell(sample, header->row, column_index - header->has_row_names);
    return cell.quoted
               ? csv_unescape(&sample->dialect, copy_text(detector, cell.text), &detector->names)
               : copy_text(detector, cell.text);
}

/* Sets the layout's width, columns and dialect from the first CSV_SAMPLE_ROWS data rows. */
static bool infer_columns(csv_detector *detector, csv_sample sample) {
    csv_layout *layout = &detector->layout;
    uint32_t body = get_body_row(detector);
    sample.count = MIN_OF(sample.count, body + CSV_SAMPLE_ROWS);
    layout->width = count_columns(detector, &sample);
    layout->columns = RESERVE(detector->columns, detector->column_capacity, layout->width);
    RESERVE(detector->evidence, detector->evidence_capacity, layout->width);
    if (!csv_infer_types(&sample, body, detector->options.decimal, detector->columns,
                         detector->evidence, layout->width))
        return false;
    layout->dialect = sample.dialect;
    return true;
}

/* A row that equals the header is certainly no data if the header is confirmed, or has a name
 * in a numeric column. */
static void set_header_line(csv_detector *detector) {
    const csv_sample *sample = &detector->sample;
    csv_layout *layout = &detector->layout;
    uint32_t row = detector->header.row;
    bool has_label = detector->header.is_confirmed;
    for (uint32_t i = 0; i < layout->width && !detector->options.no_header; i++)
        has_label = has_label || (layout->columns[i].has_sampled_numbers &&
                                  !csv_sample_is_missing(sample, row, i) &&
                                  !csv_sample_is_number(sample, row, i));
    if (has_label && !csv_sample_is_job_output(sample))
        layout->header_line = copy_text(detector, csv_sample_get_line(sample, row));
}

static csv_row_kind classify_row(const csv_detector *detector, uint32_t row) {
    const csv_scanner *scanner = &detector->sample.scanner;
    const csv_sample_row *entry = &detector->sample.rows[row];
    return csv_classify_row(&detector->layout, scanner->input->data, entry->start,
                            scanner->ends + entry->first, entry->count);
}

/* Sets the layout's comment rule, and removes the rows that it skips from the sample. */
static bool remove_skipped_rows(csv_detector *detector) {
    csv_sample *sample = &detector->sample;
    uint32_t body = get_body_row(detector), count = body;
    for (uint32_t row = body; row < sample->count; row++) {
        const char *line = csv_sample_get_line(sample, row).data;
        if (detector->layout.comment_rule == CSV_ANY_COMMENTS && line[0] == '#' &&
            !csv_has_comment_prefix(line) && classify_row(detector, row) == CSV_DATA_ROW)
            detector->layout.comment_rule = CSV_SPACED_COMMENTS;
    }
    for (uint32_t row = body; row < sample->count; row++) {
        csv_row_kind kind = classify_row(detector, row);
        if (kind == CSV_AMBIGUOUS_ROW)
            return csv_report_ambiguous_row(sample->scanner.input, sample->rows[row].start);
        if (kind == CSV_DATA_ROW)
            sample->rows[count++] = sample->rows[row];
    }
    sample->count = count;
    return true;
}

/* Infers the columns from the rows that are certainly data. If there are others, that result
 * decides which of them are data too. */
static bool infer_columns_from_data_rows(csv_detector *detector) {
    csv_sample *sample = &detector->sample, certain = *sample;
    certain.rows = memory_duplicate(sample->rows, sample->count * sizeof *sample->rows);
    certain.count = get_body_row(detector);
    slice header = csv_sample_get_line(sample, detector->header.row);
    for (uint32_t row = certain.count; row < sample->count; row++) {
        slice line = csv_sample_get_line(sample, row);
        bool repeats_header = !detector->options.no_header && csv_repeats_header(line, header);
        if (line.data[0] != '#' && !repeats_header)
            certain.rows[certain.count++] = sample->rows[row];
    }
    bool is_all_data = certain.count == sample->count;
    bool succeeded = infer_columns(detector, certain.count > 0 ? certain : *sample);
    free(certain.rows);
    if (!succeeded)
        return false;
    set_header_line(detector);
    return is_all_data || (remove_skipped_rows(detector) && infer_columns(detector, *sample));
}

/* Python's csv module on Windows may end lines in CR CR LF, which is no blank row. */
static bool has_doubled_line_ends(const csv_sample *sample) {
    slice line = csv_sample_get_line(sample, 0);
    return sample->count > 1 && strncmp(line.data + line.size, "\r\r\n", 3) == 0;
}

static bool build_layout(csv_detector *detector, const split_reader *input) {
    const csv_options *options = &detector->options;
    csv_sample *sample = &detector->sample;
    csv_layout *layout = &detector->layout;
    bool has_header = !options->no_header, is_job_output = csv_sample_is_job_output(sample);
    layout->comment_rule = options->comment || options->no_comments || is_job_output
                               ? CSV_NO_COMMENTS
                               : CSV_ANY_COMMENTS;
    if ((has_header && !csv_find_header(sample, options, &detector->header)) ||
        !infer_columns_from_data_rows(detector) ||
        (has_header && !csv_check_header(sample, options, &detector->header)))
        return false;
    if (layout->header_line.size == 0)
        set_header_line(detector);
    uint32_t body = get_body_row(detector), frequency;
    detector->has_unsampled_rows = !input->at_end || sample->scanner.position < input->size ||
                                   sample->count > body + CSV_SAMPLE_ROWS;
    sample->count = MIN_OF(sample->count, body + CSV_SAMPLE_ROWS);

    layout->named = has_header || options->width > 0;
    layout->body = input->offset + (has_header ? sample->rows[detector->header.row].next : 0);
    layout->stride =
        MAX_OF(csv_sample_find_common_cell_count(sample, body, 1, &frequency), layout->width);
    layout->keeps_blank_rows = layout->stride == 1 && !has_doubled_line_ends(sample);
    layout->rejects_footer_row = !options->keep_footer_row && !is_job_output;
    layout->dialect.multiline_limit = choose_multiline_limit(detector);
    for (uint32_t column_index = 0; column_index < layout->width; column_index++)
        detector->columns[column_index].name = get_column_name(detector, column_index);
    return true;
}

static uint32_t count_irregular_rows(const csv_sample *sample) {
    uint32_t frequency, common_count = csv_sample_find_common_cell_count(sample, 0, 1, &frequency);
    uint32_t count = (sample->status != CSV_SCANNED) + sample->scanner.has_used_backslash_fallback;
    for (uint32_t row = 0; row < sample->count; row++)
        count += sample->rows[row].count != common_count;
    return count;
}

/* Reads the sample, with backslash escapes if it parses better with them. */
static bool read_sample(csv_sample *sample, split_reader *input, bool detects_escape) {
    constexpr uint32_t ROW_COUNT = CSV_SAMPLE_ROWS + EXTRA_SAMPLE_ROWS;
    if (!csv_sample_read(sample, input, ROW_COUNT))
        return false;
    bool may_have_escapes = detects_escape && memchr(input->data, '\\', input->size);
    uint32_t irregular_count = may_have_escapes ? count_irregular_rows(sample) : 0;
    if (irregular_count == 0)
        return true;
    sample->dialect.backslash_escapes = true;
    if (!csv_sample_read(sample, input, ROW_COUNT))
        return false;
    sample->dialect.backslash_escapes =
        sample->status == CSV_SCANNED && count_irregular_rows(sample) < irregular_count;
    return sample->dialect.backslash_escapes || csv_sample_read(sample, input, ROW_COUNT);
}

const csv_layout *csv_detect_layout(csv_detector *detector, split_reader *input) {
    const csv_options *options = &detector->options;
    csv_sample *sample = &detector->sample;
    char separator = options->separator;
    sample->dialect = (csv_dialect){.quotes = !options->no_quotes,
                                    .backslash_escapes = options->escape == '\\',
                                    .is_binary = options->is_binary,
                                    .comment = options->comment,
                                    .multiline_limit = SPLIT_READER_MAX_RECORD_SIZE,
                                    .null_markers = options->null_markers};
    detector->layout = (csv_layout){};
    detector->header = (csv_header){};
    detector->has_unsampled_rows = false;
    arena_clear(&detector->names);
    if (!(options->is_binary || check_not_utf16(input)) ||
        !skip_preamble(options, input, &separator) ||
        !csv_choose_separator(sample, input, separator) ||
        !read_sample(sample, input, !options->escape))
        return nullptr;
    if (sample->count == 0 && sample->status != CSV_SCANNED) {
        csv_scan_report_error(&sample->scanner, 0, sample->status);
        return nullptr;
    }
    return sample->count == 0 || build_layout(detector, input) ? &detector->layout : nullptr;
}

bool csv_detector_has_unsampled_rows(const csv_detector *detector) {
    return detector->has_unsampled_rows;
}

bool csv_detector_has_unconfirmed_part_header(const csv_detector *detector) {
    const csv_header *header = &detector->header;
    return detector->layout.width > 0 && !detector->options.no_header && !header->is_declared &&
           !header->is_confirmed && csv_sample_is_job_output(&detector->sample);
}

/* Adds a column's indexed cells to its evidence. `*row_count` counts the rows from its first value
 * on. Returns true once its type is decided. */
static bool add_indexed_cells(const csv_index *index, uint32_t column_index,
                              csv_type_evidence *evidence, uint32_t *row_count) {
    for (uint32_t row = 0; row < index->row_count && *row_count < CSV_SAMPLE_ROWS; row++) {
        csv_cell cell = csv_index_get_cell(index, row, column_index);
        if (cell.text.size > 0 &&
            !csv_type_evidence_add(evidence, &index->layout->dialect, index->scanner.input, cell))
            return true;
        *row_count += evidence->number_count + evidence->text_count > 0;
    }
    return *row_count == CSV_SAMPLE_ROWS;
}

/* Ignores errors in the rows, which the tasks report. */
void csv_detector_infer_empty_columns(csv_detector *detector, split_reader *input,
                                      const bool *is_requested, uint64_t max_total_size) {
    const csv_layout *layout = &detector->layout;
    struct {
        uint32_t column_index, row_count;
    } *pending = memory_allocate((layout->width + 1) * sizeof *pending);
    uint32_t pending_count = 0;
    for (uint32_t i = 0; i < layout->width; i++)
        if (is_requested[i] && layout->columns[i].type == CSV_EMPTY)
            pending[pending_count++] = (typeof(*pending)){i, 0};

    csv_index *index = NEW(csv_index);
    csv_index_start(index, input, layout);
    bool is_readable = csv_move_to_body(input, layout->body), is_over_limit = false;
    while (is_readable && pending_count > 0 && csv_index_next_rows(index, input) &&
           index->row_count > 0) {
        is_over_limit = detector->scanned_size > max_total_size;
        if (is_over_limit)
            break;
        detector->scanned_size += index->scanner.position - index->starts[0];
        for (uint32_t i = pending_count; i-- > 0;) {
            uint32_t column_index = pending[i].column_index;
            csv_type_evidence *evidence = &detector->evidence[column_index];
            if (add_indexed_cells(index, column_index, evidence, &pending[i].row_count))
                pending[i] = pending[--pending_count];
            detector->columns[column_index].type =
                csv_type_evidence_get_type(evidence, &layout->dialect);
        }
    }
    for (uint32_t i = 0; is_over_limit && i < pending_count; i++) {
        csv_column *definition = &detector->columns[pending[i].column_index];
        definition->type = MAX_OF(definition->type, CSV_UNDECIDED);
    }
    free(index->scanner.ends);
    free(index);
    free(pending);
}

void csv_detector_describe_stray_cell(const csv_detector *detector, const split_reader *input,
                                      uint32_t column_index, byte_buffer *message) {
    const csv_type_evidence *evidence = &detector->evidence[column_index];
    if (evidence->text_count == 0 || evidence->text_count > evidence->number_count)
        return;
    byte_buffer_format(message, "the cell ");
    packed_describe_string(message, (slice){evidence->first_text, evidence->first_text_size});
    byte_buffer_format(message, " at ");
    split_reader_format_location(input, evidence->first_text_offset, message);
}
