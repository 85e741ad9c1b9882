/* A partition function chooses the bucket of each record that a block writer receives. */
#pragma once

#include "base/ffi.h"
#include "vector/batch.h"

typedef struct partition_function partition_function;

/* The first member of each implementation's struct. */
struct partition_function {
    /* Writes a bucket below `bucket_count` for each of at most BATCH_ROWS records, or fails. */
    bool (*assign_buckets)(partition_function *self, const batch *records, uint32_t bucket_count,
                           uint32_t *buckets);

    void (*destroy)(partition_function *self);

    /* The number of leading columns that only select the bucket, and are not written. */
    uint32_t dropped_column_count;
};

/* Assigns buckets cyclically. The first record goes to bucket `start % bucket_count`. */
partition_function *partition_function_create_round_robin(uint32_t start);

/* Uses each record's first value as its bucket, counted from 0, and drops that value. */
partition_function *partition_function_create_first_column();

/* Calls the method of the same name. */
bool partition_function_assign_buckets(partition_function *self, const batch *records,
                                       uint32_t bucket_count, uint32_t *buckets);

/* Accepts nullptr. */
void partition_function_destroy(partition_function *self);
