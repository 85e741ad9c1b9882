/* A direct-address array from keys to slots, for integer keys in a narrow range, such as ids. It
 * needs no hashing, and less cache than a hash table. */
#pragma once

#include "base/prelude.h"

/* Zero-initialized means that there is no index. */
typedef struct dense_index {
    uint32_t *slots; /* by position; KEY_ABSENT in the gaps and in the sentinel at `size` */
    uint32_t size;
    double min; /* the key at position 0 */
} dense_index;

/* Rebuilds the index so that `keys[i]` maps to slot i, and each of `new_keys` has a position.
 * Returns false, with the index unchanged, if a key is not an integer or the range is too sparse
 * for `expected_count` keys. */
NODISCARD bool dense_index_build(dense_index *index, const double *keys, uint32_t count,
                                 const double *new_keys, uint32_t new_key_count,
                                 uint32_t expected_count);

/* Writes each key's position, or `index->size` if it has none. Returns true if all have one. */
bool dense_index_locate(const dense_index *index, const double *keys, uint32_t count,
                        uint32_t *positions);

/* Writes the slot at each of `positions`. Returns true if no slot is KEY_ABSENT. */
bool dense_index_read_slots(const dense_index *index, const uint32_t *positions, uint32_t count,
                            uint32_t *slots);

void dense_index_clear(dense_index *index);
void dense_index_free(dense_index *index);
