/* Encodes values as JSON. Non-finite numbers are written as NaN, Infinity and -Infinity, which
 * Python and DuckDB read. A CSV row's empty cells are omitted; any other nil is null. */
#pragma once

#include "base/bytes.h"
#include "base/ffi.h"

/* How to handle a value that would not round-trip. */
typedef enum json_fidelity {
    JSON_EXACT, /* fail */
    JSON_LOSSY, /* copy invalid UTF-8, and convert non-string keys to strings */
} json_fidelity;

/* Appends one packed value. Fails on a conversion error, regardless of `fidelity`. */
NODISCARD bool json_append_packed(byte_buffer *text, const char *packed, json_fidelity fidelity);

NODISCARD bool json_append_string(byte_buffer *text, slice string, json_fidelity fidelity);
void json_append_number(byte_buffer *text, double number);
