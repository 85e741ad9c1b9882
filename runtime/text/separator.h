/* Splits text at a literal separator. */
#pragma once

#include "base/bytes.h"

#include <string.h>

/* Returns the piece of `text` that starts at `*offset`. Advances `*offset` to the next piece, or
 * past `text.size` after the last piece. `separator` must not be empty. */
static inline slice separator_next_piece(slice separator, slice text, uint32_t *offset) {
    const char *start = text.data + *offset;
    uint32_t remaining = text.size - *offset;
    const char *found = separator.size == 1
                            ? memchr(start, *separator.data, remaining)
                            : memmem(start, remaining, separator.data, separator.size);
    uint32_t size = found ? (uint32_t)(found - start) : remaining;
    *offset += size + separator.size;
    return (slice){start, size};
}
