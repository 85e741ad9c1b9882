/* CSV reading. The driver detects each file's layout from its first rows, and tasks parse with that
 * layout. */
#pragma once

#include "base/ffi.h"
#include "io/split_reader.h"
#include "vector/kernel.h"

enum {
    CSV_SAMPLE_ROWS = 1000,
    CSV_MAX_COLUMNS = 100000,
    CSV_DEFAULT_MULTILINE_LIMIT = 2 << 20,
};

typedef struct csv_dialect {
    char separator;
    char decimal;           /* '.' or ',' */
    bool quotes;            /* a cell that starts with " is quoted */
    bool padded;            /* leading spaces are not part of a cell */
    bool all_quoted;        /* quotes do not imply a string, so "" is an empty cell */
    bool quotes_imply_text; /* a quoted NA or 1,200 is a string, as in a job's output */
    bool backslash_escapes; /* \" and \\ are escapes in every quoted cell */
    bool is_binary;         /* cells need not be UTF-8 */
    char comment;           /* if nonzero, each line that starts with it is a comment */

    /* Maximum size in bytes of a quoted cell that contains a line end. It bounds how far back a
     * task scans to determine whether its split starts inside such a cell. */
    uint32_t multiline_limit;

    /* The user's null markers, each followed by LF; or no data for the default markers. */
    slice null_markers;
} csv_dialect;

/* Ordered so that the common type of a column in two files is the maximum. */
typedef enum csv_type {
    CSV_EMPTY,     /* no value was found; read as text */
    CSV_UNDECIDED, /* no value within the scan limit; read as text, but a number is an error */
    CSV_NUMBER,
    CSV_TEXT,
    CSV_ANY_NUMBER, /* declared by the user; also accepts 007 and nan */
} csv_type;

typedef struct csv_column {
    slice name;
    csv_type type;
    bool has_sampled_numbers; /* this file's sample is numeric, whatever `type` is set to later */
} csv_column;

/* Which rows that start with # may be comments: see csv_row_filter.h. */
typedef enum csv_comment_rule {
    CSV_NO_COMMENTS,
    CSV_SPACED_COMMENTS, /* only those with a space or # next, because data such as #12 occurs */
    CSV_ANY_COMMENTS,
} csv_comment_rule;

typedef struct csv_layout {
    csv_dialect dialect;
    uint64_t body;         /* offset of the first line after the preamble and header */
    uint32_t width;        /* number of columns in the file */
    uint32_t absent_count; /* further `columns` that only other files have; their cells are nil */
    uint32_t stride;       /* most common cell count per row; cells past `width` are empty */
    bool named;            /* otherwise rows are lists */
    bool keeps_blank_rows; /* a blank line before the last value is a row with one empty cell */
    bool rejects_footer_row;
    csv_comment_rule comment_rule;
    slice header_line; /* if not empty, a row with this text is a repeated header */
    const csv_column *columns;
} csv_layout;

/* The user's options. A zero field requests detection. */
typedef struct csv_options {
    char separator;
    char decimal;
    char escape; /* '"' or '\\' */
    char comment;
    bool no_comments;
    bool no_quotes;
    bool has_header;
    bool no_header;
    bool keep_footer_row;
    bool is_binary;
    bool exact_skip; /* the table starts after exactly `skip` lines */
    uint32_t skip;
    uint32_t width; /* number of column names that the user gave */
    uint32_t multiline_limit;
    slice null_markers; /* as in csv_dialect; must outlive the detector */
} csv_options;

typedef struct csv_detector csv_detector;

NODISCARD csv_detector *csv_detector_create(const csv_options *options);

/* Detects the layout of the file that `input` has just opened. The result is valid until the next
 * call, and has no columns if the file has no rows. Fails if the file is malformed or ambiguous. */
const csv_layout *csv_detect_layout(csv_detector *detector, split_reader *input);

/* Returns true if the last file has rows beyond its sample. */
bool csv_detector_has_unsampled_rows(const csv_detector *detector);

/* Returns true if the last file is a part of a job's output, and only its position suggests that
 * the header is one. */
bool csv_detector_has_unconfirmed_part_header(const csv_detector *detector);

/* Call after csv_detect_layout. Reads on to infer the type of each CSV_EMPTY column whose entry in
 * `is_requested` is set, and updates the layout. Such a column becomes CSV_UNDECIDED once the
 * detector has read `max_total_size` bytes in all calls. Consumes `input`. */
void csv_detector_infer_empty_columns(csv_detector *detector, split_reader *input,
                                      const bool *is_requested, uint64_t max_total_size);

/* If a column of the last file is text although at least half of its values are numbers, appends
 * the location and text of the first other value to `message`. */
void csv_detector_describe_stray_cell(const csv_detector *detector, const split_reader *input,
                                      uint32_t column_index, byte_buffer *message);

void csv_detector_destroy(csv_detector *detector);

/* Takes ownership of `input`. Copies `layouts`, which has one entry per split. Batches have one
 * COLUMN_TABLES column. */
NODISCARD kernel *csv_reader_create(split_reader *input, const csv_layout *layouts, uint32_t count);
