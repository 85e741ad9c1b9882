/* Finds the header row. Wrongly skipping a row as preamble loses data, so skipping requires
 * evidence: a blank line, a leading #, or text cells above numeric columns. Otherwise detection
 * fails and asks for an option. */
#pragma once

#include "formats/csv/csv_sample.h"

typedef struct csv_header {
    uint32_t row;
    bool has_row_names; /* the first column has no header cell */
    bool is_declared;   /* by the option `header` or `skip` */
    bool is_confirmed;  /* by a name that is unlike its column's values */
} csv_header;

/* Finds the header row, below any preamble. Fails if the preamble is ambiguous. */
NODISCARD bool csv_find_header(const csv_sample *sample, const csv_options *options,
                               csv_header *header);

/* Fails if `header` may be data, or a row below it may be a header or hold units. Sets
 * `is_declared` and `is_confirmed`. Call it once the sample has no comments below the header. */
NODISCARD bool csv_check_header(const csv_sample *sample, const csv_options *options,
                                csv_header *header);
