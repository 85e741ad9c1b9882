/* The messages for cells that cannot be converted to their column's type. */
#pragma once

#include "formats/csv/csv_index.h"

/* Appends the location of the cell, why its conversion failed, and the option that helps. */
void csv_format_cell_error(const csv_index *index, uint32_t row, uint32_t column_index,
                           byte_buffer *out);
