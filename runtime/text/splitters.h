/* Kernels that take batches of one COLUMN_STRINGS column, and produce the substrings of each string
 * in order. The substrings are slices of the input: nothing is copied. */
#pragma once

#include "base/ffi.h"
#include "text/pattern.h"
#include "vector/kernel.h"

/* Produces one record per match of string.gmatch. `compiled_pattern` has PATTERN_GMATCH syntax, and
 * must outlive the kernel. A single repeated class, such as %S+, is scanned 64 bytes at a time. */
NODISCARD kernel *splitter_create_gmatch(const pattern *compiled_pattern);

/* Produces the substrings delimited by `separator`, which must not be empty. */
NODISCARD kernel *splitter_create_separator(const char *separator, uint32_t size);
