/* Loose matching of CSV column names, which ignores ASCII letter case and outer whitespace. C and
 * Lua share this definition. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

/* Writes `name` to `output` in lower case and without outer whitespace, and returns the size
 * written. `output` needs a capacity of `size` bytes. */
uint32_t column_name_normalize(const char *name, uint32_t size, uint8_t *output);

/* Returns true if `a` and `b` have the same normalised form. */
bool column_name_matches(slice a, slice b);
