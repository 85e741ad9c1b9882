/* Compiled Lua patterns, with exactly the matching semantics of LuaJIT's string library.
 *
 * A pattern compiles only if it cannot make that library raise an error. Callers fall back to the
 * library for all other patterns, so error messages come from LuaJIT. */
#pragma once

#include "base/ffi.h"

enum {
    PATTERN_MAX_CAPTURES = 32,
    PATTERN_MAX_MARKS = 2 * PATTERN_MAX_CAPTURES + 2,
};

typedef enum pattern_syntax {
    PATTERN_MATCH,  /* as in string.match */
    PATTERN_GMATCH, /* as in string.gmatch, where a leading ^ is an ordinary character */
    PATTERN_PLAIN,  /* every character is a literal */
} pattern_syntax;

typedef struct pattern pattern;

/* Returns nullptr, with no error set, if `source` is malformed, too long or contains a zero
 * byte. */
pattern *pattern_compile(const char *source, size_t size, pattern_syntax syntax);
void pattern_destroy(pattern *self);

uint32_t pattern_capture_count(const pattern *self);

/* Returns true if the 1-based `capture` is a position capture: `()`. */
bool pattern_is_position(const pattern *self, uint32_t capture);

/* Finds the first match that starts at offset `from` or later; `from` is at most `size`. Writes the
 * start and end offsets of the match to `marks`, followed by the offsets of each capture. */
bool pattern_search(const pattern *self, const char *text, int32_t size, int32_t from,
                    int32_t *marks);
