/* Prints values on one line in Lua syntax, with control characters escaped and long strings, wide
 * tables and deep tables truncated. This is the only definition of that syntax and its limits:
 * packed_describe drives it for packed values, and lua/sinter/value/format.lua for Lua values. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

/* The state for printing one value. Set `out` and `max_size`, and zero the other fields. */
typedef struct value_printer {
    byte_buffer *out;
    size_t max_size; /* truncate once `out` has this size; 0 for no limit */
    uint32_t depth;
    uint32_t item_count; /* in all tables so far */
    bool needs_separator;
} value_printer;

/* Appends `text` unquoted and untruncated, with control characters escaped. */
void value_printer_append_escaped(byte_buffer *out, const char *text, size_t size);

/* Prints a string literal. Bytes that are not valid UTF-8 are escaped too. */
void value_printer_write_string(value_printer *self, const char *text, size_t size);

/* Returns true if the caller must print the items and then call value_printer_end_table. Returns
 * false if the table is already complete, because it is empty or too deep. */
bool value_printer_begin_table(value_printer *self, bool is_empty);
void value_printer_end_table(value_printer *self);

/* Returns false if a limit is reached, in which case the caller must end the table. */
bool value_printer_begin_item(value_printer *self);

/* `name` is the key if that is a string, and otherwise nullptr. Returns true if the caller must
 * print the key as a value and then call value_printer_end_key, or false if the key is complete. */
bool value_printer_begin_key(value_printer *self, const char *name, size_t size);
void value_printer_end_key(value_printer *self);

/* Append about 100 bytes at most of a packed value or a string, for an error message. */
void packed_describe(byte_buffer *out, const char *value);
void packed_describe_string(byte_buffer *out, slice text);
