/* Assigns each record to a bucket by the salted hash of its key. */
#include "operators/partition/partition_functions.h"

#include "base/memory.h"
#include "operators/key/inline_key.h"

#include <stdlib.h>

constexpr int CHUNK_ROWS = 256;

typedef struct hash_partition_function {
    partition_function base;
    uint64_t salt;
} hash_partition_function;

static bool assign_buckets(partition_function *self, const batch *records, uint32_t bucket_count,
                           uint32_t *buckets) {
    for (uint32_t first = 0; first < records->count; first += CHUNK_ROWS) {
        inline_key encoded_keys[CHUNK_ROWS];
        uint32_t count = MIN_OF(records->count - first, (uint32_t)CHUNK_ROWS);
        inline_key_encode_column(&records->columns[0], first, count,
                                 ((hash_partition_function *)self)->salt, encoded_keys);
        for (size_t i = 0; i < count; i++)
            buckets[first + i] = inline_key_scale_hash(encoded_keys[i].hash, bucket_count);
    }
    return true;
}

static void destroy(partition_function *self) {
    free(self);
}

partition_function *partition_function_create_hash(uint32_t level) {
    hash_partition_function *self = NEW(hash_partition_function);
    *self = (hash_partition_function){{.assign_buckets = assign_buckets, .destroy = destroy},
                                      inline_key_get_salt(level)};
    return &self->base;
}
