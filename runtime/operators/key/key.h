/* Comparison, normalization and error messages for keys in columns of any type. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "operators/cache_size.h"
#include "variant/packed_access.h"
#include "vector/packed_cell.h"

/* Budgets are clamped to this size, which keeps every row and slot index within 31 bits. */
constexpr size_t MAX_OPERATOR_BUDGET = (size_t)16 << 30;

/* Returns the array 0, 1, ..., BATCH_ROWS - 1. */
const uint32_t *key_get_identity_selection();

/* Loads the string and packed bytes of `gathered` into the cache. Useful when the source buffer
 * exceeds CORE_CACHE_BYTES. */
void key_prefetch_payloads(const batch *gathered);

/* Compares two cells, with the result of packed_compare. */
int key_compare(const column *a, uint32_t a_row, const column *b, uint32_t b_row);

/* Appends a cell as packed_describe formats it. */
void key_describe(byte_buffer *out, const column *keys, uint32_t row);

/* Sets an error with the message `before`, the key at `row`, then `after`. Returns false. */
bool key_set_error(error_kind kind, const char *before, const column *keys, uint32_t row,
                   const char *after);

/* Sets an error and returns false if a record has a key and no value. */
bool key_check_has_values(const batch *records);

/* The normalized (memcmp-ordered) encodings of a key column. Zero-initialized means empty. */
typedef struct normalized_keys {
    column strings; /* sort in the same order as the keys */
    uint32_t count;
    byte_buffer slices;
    byte_buffer scratch;
    byte_arena bytes;
} normalized_keys;

/* Appends the normalized keys of rows [`self->count`, `end`). */
void normalized_keys_extend(normalized_keys *self, const column *keys, uint32_t end);

size_t normalized_keys_bytes(const normalized_keys *self);
void normalized_keys_clear(normalized_keys *self);
void normalized_keys_free(normalized_keys *self);

constexpr int KEY_PREFIX_BYTES = 7;

/* Returns an integer that sorts as the string does: KEY_PREFIX_BYTES bytes, then the capped size.
 * Equal prefixes imply equal strings, unless key_prefix_is_truncated. */
static inline uint64_t key_get_prefix(const char *data, uint32_t size) {
    uint32_t prefix_size = MIN_OF(size, (uint32_t)KEY_PREFIX_BYTES);
    uint64_t bytes = __builtin_bswap64(packed_load_u64(data)) & ~(UINT64_MAX >> (8 * prefix_size));
    return bytes | MIN_OF(size, KEY_PREFIX_BYTES + 1U);
}

static inline bool key_prefix_is_truncated(uint64_t prefix) {
    return (prefix & 0xff) > KEY_PREFIX_BYTES;
}
