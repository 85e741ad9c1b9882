/* Finds long integers: those of 15 to 19 digits that Lua's number format, %.14g, would round. */
#pragma once

#include "base/ffi.h"
#include "vector/batch.h"

bool number_is_long_integer(double number);

/* Whether any of the first `count` values is a long integer, or contains one at any depth as a key
 * or a value. The column must not be COLUMN_TABLES. */
bool column_has_long_integer(const column *values, uint32_t count);
