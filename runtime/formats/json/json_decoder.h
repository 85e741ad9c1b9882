/* Decodes validated JSON text to packed values. For duplicate object keys, the last value wins. */
#pragma once

#include "base/arena.h"

typedef struct json_entry json_entry;

/* Zero-initialise before use. */
typedef struct json_decoder {
    byte_buffer packed;
    json_entry *entries; /* members of the objects being decoded */
    size_t count;
    size_t capacity;
    byte_arena *arena;
} json_decoder;

/* Decodes `text` to a packed value allocated in `arena`. */
slice json_decode(json_decoder *decoder, slice text, byte_arena *arena);

/* Returns false if `text` is not a numeric literal, or is a 64-bit integer that a double would
 * round. */
NODISCARD bool json_to_double(slice text, double *number);

void json_decoder_free(json_decoder *decoder);
