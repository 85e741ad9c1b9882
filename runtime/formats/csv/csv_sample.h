/* The first non-blank rows of a file, scanned with one dialect, and the layout detection steps that
 * use them. */
#pragma once

#include "formats/csv/csv_scanner.h"

typedef struct csv_sample_row {
    uint32_t start;
    uint32_t next;   /* start of the following line */
    uint32_t first;  /* index of the row's first entry in scanner.ends */
    uint32_t count;  /* number of cells */
    uint32_t extent; /* `count` without trailing blank cells */
    bool follows_blank;
} csv_sample_row;

/* Zero-initialise before use. */
typedef struct csv_sample {
    csv_dialect dialect;
    csv_scanner scanner;
    csv_sample_row *rows;
    uint32_t count;
    size_t capacity;
    csv_scan_status status; /* the error that ended sampling, or CSV_SCANNED */
} csv_sample;

/* Scans up to `max_rows` rows from the start of `input`, whose buffer grows to hold them. Stops
 * early at a malformed row or after MAX_SAMPLE_SIZE bytes. Fails only on a read error. */
NODISCARD bool csv_sample_read(csv_sample *sample, split_reader *input, uint32_t max_rows);

void csv_sample_free(csv_sample *sample);

/* Returns a cell with its quotes and padding, or an empty slice past the end of the row. */
static inline slice csv_sample_get_raw_cell(const csv_sample *sample, uint32_t row,
                                            uint32_t column_index) {
    const csv_sample_row *entry = &sample->rows[row];
    const char *text = sample->scanner.input->data;
    if (column_index >= entry->count)
        return (slice){text, 0};
    return csv_get_raw_cell(text, entry->start, sample->scanner.ends + entry->first, column_index);
}

csv_cell csv_sample_get_cell(const csv_sample *sample, uint32_t row, uint32_t column_index);
bool csv_sample_is_blank(const csv_sample *sample, uint32_t row, uint32_t column_index);

/* Returns true if the cell is blank or a null marker. */
bool csv_sample_is_missing(const csv_sample *sample, uint32_t row, uint32_t column_index);

/* Returns the text of a row, without its line end. */
static inline slice csv_sample_get_line(const csv_sample *sample, uint32_t row) {
    const csv_sample_row *entry = &sample->rows[row];
    uint32_t end = sample->scanner.ends[entry->first + entry->count - 1];
    return (slice){sample->scanner.input->data + entry->start, end - entry->start};
}

/* Returns true if the cell is a number under any decimal mark that the separator permits. */
bool csv_sample_is_number(const csv_sample *sample, uint32_t row, uint32_t column_index);

/* Returns true if the file is named like a job's output, which has no preamble or footer row. */
bool csv_sample_is_job_output(const csv_sample *sample);

/* Returns the most common cell count of at least `min_count` in the rows from `first` on, and sets
 * `*frequency` to its number of rows. The greater count wins a tie. Both are 0 if no row qualifies.
 */
uint32_t csv_sample_find_common_cell_count(const csv_sample *sample, uint32_t first,
                                           uint32_t min_count, uint32_t *frequency);

/* Sets the error `message` at the line of `row`, and returns false. */
bool csv_sample_report_error(const csv_sample *sample, uint32_t row, const char *message);

/* Detects the separator, unless `requested_separator` is nonzero, and whether cells are padded. */
NODISCARD bool csv_choose_separator(csv_sample *sample, split_reader *input,
                                    char requested_separator);
