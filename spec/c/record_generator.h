/* Seeded random batches of every shape, and a canonical serialization by which tests compare
 * records. */
#pragma once

#include "vector/batch_buffer.h"
#include "vector/kernel.h"

/* Returns a pseudo-random number below `limit`, and advances `seed`. */
uint32_t random_below(uint64_t *seed, uint32_t limit);

/* Replaces the buffer's rows with `count` records, of a width and types that the seed chooses. */
const batch *generate_batch(uint64_t *seed, uint32_t count, batch_buffer *buffer);

/* Appends an exact serialization of the record, which does not depend on the column types. */
void serialize_row(byte_buffer *serialized, const batch *records, uint32_t row);
void serialize_batch(byte_buffer *serialized, const batch *records);

/* Serializes all output of `reader`, and destroys `reader`. Returns false on a read error. */
bool drain_reader(kernel *reader, byte_buffer *serialized);

/* Asserts that two serializations are equal, and frees both. */
void assert_same_serialization(byte_buffer *actual, byte_buffer *expected);
