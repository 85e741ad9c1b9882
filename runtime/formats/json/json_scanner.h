/* Validates JSON text, and records the positions of a record's members. The grammar is RFC 8259
 * plus NaN, Infinity and -Infinity. The text must be padded and zero-terminated. */
#pragma once

#include "base/arena.h"

typedef struct json_member {
    slice key; /* unescaped */
    slice value;
} json_member;

/* A zero-initialised scanner reads JSON Lines. */
typedef struct json_scanner {
    bool multiline; /* line ends are white space */
    json_member *members;
    size_t count;
    size_t capacity;
    byte_arena keys;            /* storage for keys that contained escapes */
    const char *error_position; /* position of the last syntax error */
    const char *error_message;
} json_scanner;

/* Returns the end of the value at `text`, or nullptr on a syntax error. Appends an object's members
 * to `members`. */
const char *json_scan_record(json_scanner *scanner, const char *text);

/* Returns true if the last error may be caused by the text being truncated at `end`. */
bool json_scan_may_be_truncated(const json_scanner *scanner, const char *end);

/* Records a syntax error, and returns nullptr. */
const char *json_scan_fail(json_scanner *scanner, const char *error_position,
                           const char *error_message);

void json_scanner_free(json_scanner *scanner);

static inline const char *json_skip_space(const char *text, bool multiline) {
    while ((uint8_t)*text <= ' ' &&
           (*text == ' ' || *text == '\t' || (multiline && (*text == '\n' || *text == '\r'))))
        text++;
    return text;
}
