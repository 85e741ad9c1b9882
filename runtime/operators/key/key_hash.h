/* Hashes of one packed key. They depend only on the key's content and must never change, because
 * object files store their hash partitioners. */
#pragma once

#include "base/ffi.h"

/* All 64 bits are well mixed, as HyperLogLog needs. */
uint64_t key_hash64(const char *packed);

/* The hash of the hash partitioner: with n partitions, a key is in floor(hash * n / 2^32). */
uint32_t key_hash(const char *packed);

/* Returns the key's partition index, counted from 0. */
uint32_t key_hash_to_partition(const char *packed, uint32_t partition_count);
