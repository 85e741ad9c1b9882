#include "key_generator.h"
#include "operators/key/key_hash.h"
#include "operators/partition/partition_functions.h"
#include "variant/packed.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void hash_function_agrees_with_key_hash_to_partition(void **state) {
    (void)state;
    uint64_t seed = 1;
    partition_function *partitioning = partition_function_create_hash(0);
    for (uint32_t iteration = 0; iteration < 18; iteration++) {
        keyed_sample sample = key_generator_create_sample(
            &seed, key_generator_choose_options(&seed, iteration, 3000));
        uint32_t bucket_count = 1 + random_below(&seed, 1000);
        const keyed_record *record = sample.records;
        for (uint32_t i = 0; i < sample.batch_count; i++) {
            uint32_t buckets[BATCH_ROWS];
            assert_true(partitioning->assign_buckets(partitioning, &sample.batches[i].rows,
                                                     bucket_count, buckets));
            for (uint32_t row = 0; row < sample.batches[i].rows.count; row++, record++)
                assert_int_equal(buckets[row],
                                 key_hash_to_partition(record->key.data, bucket_count));
        }
        key_generator_free_sample(&sample);
    }
    partition_function_destroy(partitioning);
}

static void levels_spread_regular_keys_independently(void **state) {
    (void)state;
    constexpr int BUCKETS = 8;
    constexpr int BATCHES = 32;
    constexpr int MEAN = BATCHES * BATCH_ROWS / BUCKETS / BUCKETS;
    const double steps[] = {1, 8, 1000, 0x1p32, 0.01};
    partition_function *levels[] = {partition_function_create_hash(0),
                                    partition_function_create_hash(1)};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        uint32_t counts[BUCKETS * BUCKETS] = {};
        for (uint32_t first = 0; first < BATCHES * BATCH_ROWS; first += BATCH_ROWS) {
            double keys[BATCH_ROWS];
            uint32_t buckets[2][BATCH_ROWS];
            for (uint32_t row = 0; row < BATCH_ROWS; row++)
                keys[row] = (first + row) * steps[i];
            batch records = {BATCH_ROWS, 1, false, {{.type = COLUMN_NUMBERS, .numbers = keys}}};
            for (int level = 0; level < 2; level++)
                levels[level]->assign_buckets(levels[level], &records, BUCKETS, buckets[level]);
            for (uint32_t row = 0; row < BATCH_ROWS; row++)
                counts[buckets[0][row] * BUCKETS + buckets[1][row]]++;
        }
        for (size_t cell = 0; cell < COUNT_OF(counts); cell++)
            assert_in_range(counts[cell], MEAN * 85 / 100, MEAN * 115 / 100);
    }
    partition_function_destroy(levels[0]);
    partition_function_destroy(levels[1]);
}

/* Sorts the sample, and copies its keys in order. */
static void sort_bounds(keyed_sample *bounds, bool descending, batch_buffer *sorted) {
    batch_buffer all = {};
    for (uint32_t i = 0; i < bounds->batch_count; i++)
        batch_buffer_append(&all, &bounds->batches[i].rows);
    key_generator_sort_sample(bounds, descending);
    for (uint32_t i = 0; i < bounds->record_count; i++)
        batch_buffer_append_rows(sorted, &all.rows, &bounds->records[i].position, 1);
    batch_buffer_free(&all);
}

static uint32_t count_bounds_before(const keyed_sample *bounds, const char *key, bool descending) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < bounds->record_count; i++) {
        int order = packed_compare(bounds->records[i].key.data, key);
        count += descending ? order > 0 : order < 0;
    }
    return count;
}

static void range_function_counts_the_bounds_before_a_key(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (uint32_t iteration = 0; iteration < 120; iteration++) {
        bool descending = random_below(&seed, 2);
        key_generator_options options = key_generator_choose_options(&seed, iteration, 400);
        keyed_sample sample = key_generator_create_sample(&seed, options);
        options.record_count = random_below(&seed, 18);
        options.family =
            random_below(&seed, 4) ? options.family : random_below(&seed, KEY_FAMILY_COUNT);
        keyed_sample bounds = key_generator_create_sample(&seed, options);
        batch_buffer sorted = {};
        sort_bounds(&bounds, descending, &sorted);
        partition_function *partitioning =
            partition_function_create_range(&sorted.rows.columns[0], sorted.rows.count, descending);
        batch_buffer_free(&sorted);

        const keyed_record *record = sample.records;
        for (uint32_t i = 0; i < sample.batch_count; i++) {
            uint32_t buckets[BATCH_ROWS];
            const batch *records = &sample.batches[i].rows;
            assert_false(
                partitioning->assign_buckets(partitioning, records, bounds.record_count, buckets));
            assert_true(partitioning->assign_buckets(partitioning, records, bounds.record_count + 1,
                                                     buckets));
            for (uint32_t row = 0; row < records->count; row++, record++)
                assert_int_equal(buckets[row],
                                 count_bounds_before(&bounds, record->key.data, descending));
        }
        partition_function_destroy(partitioning);
        key_generator_free_sample(&bounds);
        key_generator_free_sample(&sample);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hash_function_agrees_with_key_hash_to_partition),
        cmocka_unit_test(levels_spread_regular_keys_independently),
        cmocka_unit_test(range_function_counts_the_bounds_before_a_key),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
