/* Finds the exact first row of a split without coordination between tasks. */
#pragma once

#include "formats/csv/csv.h"

/* Moves forward to offset `body`, without seeking. */
NODISCARD bool csv_move_to_body(split_reader *input, uint64_t body);

/* Call directly after split_reader_open_next. Moves to the first data row that starts in the split,
 * or to the split's limit or beyond if there is none. */
NODISCARD bool csv_move_to_first_row(split_reader *input, const csv_layout *layout);
