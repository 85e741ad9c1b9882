/* Null markers: cells such as NA that stand for a missing value. The default markers apply only to
 * numeric columns, and the user's markers to all columns. */
#pragma once

#include "formats/csv/csv_scanner.h"

bool csv_is_default_null_marker(slice text);

/* Returns true if `text` is one of `dialect->null_markers`. */
bool csv_is_declared_null_marker(const csv_dialect *dialect, slice text);

/* Returns true if `cell` is nil in a numeric column: blank, or a null marker. */
bool csv_is_missing_number(const csv_dialect *dialect, csv_cell cell);
