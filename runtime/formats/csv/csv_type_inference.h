/* Infers column types and the decimal mark from the first values of a CSV file. */
#pragma once

#include "formats/csv/csv_sample.h"

enum {
    CSV_MAX_STRAY_CELL_SIZE = 80
};

/* A summary of one column's values. Zero-initialise before use. */
typedef struct csv_type_evidence {
    uint32_t number_count;
    uint32_t code_count; /* those of `number_count` that may be codes, such as +44 */
    uint32_t text_count;
    bool has_unquoted_number;
    bool has_needlessly_quoted_number;
    bool has_group_commas;
    uint8_t first_text_size;
    uint64_t first_text_offset; /* in the file */
    char first_text[CSV_MAX_STRAY_CELL_SIZE];
} csv_type_evidence;

/* Adds `cell`, which is in the buffer of `input`. Returns false once more cells cannot matter. */
bool csv_type_evidence_add(csv_type_evidence *evidence, const csv_dialect *dialect,
                           const split_reader *input, csv_cell cell);

csv_type csv_type_evidence_get_type(const csv_type_evidence *evidence, const csv_dialect *dialect);

/* Infers the types of `columns`, and the dialect's `decimal`, `all_quoted` and `quotes_imply_text`,
 * from the rows from `body` on. Fills `evidence` for each column. `decimal` is 0 unless the user
 * set it. Fails if a number is ambiguous. */
NODISCARD bool csv_infer_types(csv_sample *sample, uint32_t body, char decimal, csv_column *columns,
                               csv_type_evidence *evidence, uint32_t width);
