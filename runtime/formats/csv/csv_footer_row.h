/* Detects a spreadsheet's footer row of totals, which would double every sum if read as data. */
#pragma once

#include "formats/csv/csv_index.h"

/* Returns true if the last row of `index` has a cell such as Total. */
bool csv_last_row_has_total_label(const csv_index *index);

/* Call at the end of a split whose last row has a total label. Fails if that is the file's last
 * row, and has the sum of a column, which takes a pass over the whole file. Consumes `input`. */
NODISCARD bool csv_check_no_footer_row(csv_index *index, split_reader *input);
