/* The standard types. Headers take them from here, so that they also preprocess into plain
 * declarations for LuaJIT's FFI, which has these types built in. */
#pragma once

#ifdef SINTER_FFI
#define NODISCARD
#define PRINTF_LIKE(format_index)
#else
#include <stddef.h>
#include <stdint.h>

/* Marks a function that can fail, or whose result the caller owns. The FFI rejects attributes. */
#define NODISCARD [[nodiscard]]
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#endif
