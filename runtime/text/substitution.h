/* string.gsub, for a compiled pattern and a replacement that is a string. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"
#include "text/pattern.h"

/* Returns true if each % in `replacement` is followed by % or by the number of a capture that is
 * not a position capture. Callers fall back to string.gsub for any other replacement. */
bool substitution_is_simple(const pattern *compiled_pattern, const char *replacement,
                            uint32_t size);

/* Sets `out` to `text` with its matches replaced, and returns the match count. If the count is 0,
 * `out` is unspecified. Returns -1 if the replacement is not simple, `text` is over 64 KB, or
 * backtracking or output size exhausts the budget. */
int32_t substitution_run(const pattern *compiled_pattern, const char *text, uint32_t size,
                         const char *replacement, uint32_t replacement_size, byte_buffer *out);
