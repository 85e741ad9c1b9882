/* Exact, locale-independent conversion between doubles and decimal text. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

/* The buffer size that number_format requires. */
enum {
    NUMBER_TEXT_SIZE = 32
};

/* Reads the longest prefix of [text, end) that has the form
 *
 *     [+-] digits [. digits] [(e|E) [+-] digits]
 *
 * where the digits on one side of the point may be missing, and rounds it to the nearest double.
 * Returns the end of the prefix, or nullptr if there is no such prefix. */
const char *number_parse_prefix(const char *text, const char *end, double *value);

/* As number_parse_prefix, but returns false unless the number is the whole of `text`. */
NODISCARD bool number_parse(const char *text, size_t size, double *value);

/* Parses a leading run of `texts` that are short plain decimals, such as 0, -12.5 or 1700000000 but
 * not 007, with `decimal` as the decimal point. Returns the count parsed; it may stop at any text,
 * and may overwrite later `values`. The texts must be padded. */
uint32_t number_parse_short(const slice *texts, uint32_t count, char decimal, double *values);

/* Writes the shortest text that round-trips to `value`, with no terminator, and returns its size.
 * Integers of up to 19 digits are written in full, and non-finite values as nan, inf and -inf. */
uint32_t number_format(double value, char *text);

void number_append(byte_buffer *buffer, double value);
void number_append_int64(byte_buffer *buffer, int64_t value);
void number_append_uint64(byte_buffer *buffer, uint64_t value);
