/* Seeded random key-value records, as batches for a kernel and as an array for a reference
 * model. */
#pragma once

#include "record_generator.h"

typedef enum key_family {
    KEYS_SMALL_INTEGERS,
    KEYS_WIDE_NUMBERS,
    KEYS_SHORT_STRINGS,
    KEYS_PREFIXED_STRINGS,
    KEYS_LISTS,
    KEYS_MIXED, /* each batch has one of the families above, or all of them */
    KEY_FAMILY_COUNT,
} key_family;

typedef struct key_generator_options {
    key_family family;
    uint32_t key_count; /* the maximum number of distinct keys per family */
    uint32_t record_count;
    uint32_t max_batch_rows;
    uint32_t min_value_count;
    uint32_t max_value_count;
} key_generator_options;

typedef struct keyed_record {
    byte_buffer key;    /* packed */
    byte_buffer values; /* packed and concatenated */
    uint32_t value_count;
    uint32_t position;
} keyed_record;

typedef struct keyed_sample {
    keyed_record *records;
    uint32_t record_count;
    batch_buffer *batches;
    uint32_t batch_count;
} keyed_sample;

/* Returns options for key-value pairs: `iteration` selects the family, and the sizes are random. */
key_generator_options key_generator_choose_options(uint64_t *seed, uint32_t iteration,
                                                   uint32_t max_record_count);

keyed_sample key_generator_create_sample(uint64_t *seed, key_generator_options options);
void key_generator_free_sample(keyed_sample *sample);

/* Sorts `sample->records` stably by key. */
void key_generator_sort_sample(keyed_sample *sample, bool descending);

/* Returns the end index of the run of sorted records with `key` that starts at `first`. */
uint32_t key_generator_find_run_end(const keyed_sample *sample, uint32_t first, const char *key);

/* Appends `record` in the format of serialize_row. */
void serialize_keyed_record(byte_buffer *serialized, const keyed_record *record);

/* Adds every batch to `target`, and serializes the output after each. */
bool feed_kernel(const keyed_sample *sample, kernel *target, uint32_t input,
                 byte_buffer *serialized);

/* Finishes `target`, and serializes the remaining output. */
bool finish_kernel(kernel *target, byte_buffer *serialized);

/* Asserts that two serializations have the same records in any order, and frees both. */
void assert_same_records_in_any_order(byte_buffer *actual, byte_buffer *expected);

/* Adds one record of concatenated packed `values`, and frees `values`. */
bool add_packed_record(kernel *target, uint32_t input, byte_buffer *values);
